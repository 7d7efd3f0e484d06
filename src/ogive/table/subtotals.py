"""Finds rows that sum other rows, and a condition that counts everything once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.findings import Finding
from ogive.formatting import format_number, listed, pluralize
from ogive.table.columns import unnamed
from ogive.table.kinds import names_a_code
from ogive.table.names import as_term

Mask = NDArray[np.bool_]

_SHUFFLES = 19
_MANY_LABELLED = 30
_MOST_COLUMNS = 8
_MOST_LEVELS = 8
_MOST_LEVEL_COLUMNS = 4
_SURE_DIGITS = 4
"""Sums must agree to this many digits more than chance would give in a table of this length."""
# "All ages" is a total, and "All Wheel Drive" is not.
_TOTAL = (
    r"(?i)\b(?:sub-?|grand )?totals?\b|^(?:all|both)(?: \S+)?(?: combined| groups| \(.*\))?$"
    r"|^(?:overall|sum|summe|\w*gesamt)$"
)


def find_subtotals(frame: pl.DataFrame, is_whole: bool) -> list[Finding]:
    """`frame` has a table's rows or, if it is not whole, the first of them."""
    if frame.height < 3 or not (amounts := _amounts(frame)):
        return []
    texts = [column for column in frame if column.dtype == pl.String]
    sums = _Amounts(np.array(list(amounts.values())), _labelled(texts, frame.height))
    totals = sums.beyond_chance() | sums.by_label(texts)
    if not totals.any():
        return []
    levels = _levels(texts)
    totals = _all_layers(sums, totals, levels)
    name, values = next(iter(amounts.items()))
    rows = listed((f"{row + 1:,}" for row in np.flatnonzero(totals)), 3)
    one = totals.sum() == 1
    among = "" if is_whole else f" of the first {frame.height:,}"
    message = (
        f"{pluralize(totals.sum(), 'row')}{among} "
        f"({'row' if one else 'rows'} {rows}) {'is a sum' if one else 'are sums'} of other rows, "
        "so statistics count the same things more than once"
    )
    if is_whole:
        message += (
            f": '{name}' adds up to {format_number(values.sum())} with {'it' if one else 'them'}"
        )
        message += f" and {format_number(values[~totals].sum())} without"
    condition = _condition(~totals, levels, texts)
    way_out = f' Keep the others with where "{condition}".' if condition else ""
    return [Finding("subtotals", "warning", f"{message}.{way_out}")]


def _amounts(frame: pl.DataFrame) -> dict[str, NDArray[np.float64]]:
    """The largest columns that could be counts or amounts, with no two alike."""
    found = {}
    for column in frame:
        if column.dtype.is_numeric():
            values = column.cast(pl.Float64).to_numpy()
            if not (finite := np.isfinite(values)).all():
                values = np.where(finite, values, 0)
            if values.min() >= 0 and 0 < values.max() < 1e100 and not names_a_code(column.name):
                found[values.sum()] = column.name, values
    return dict(found[total] for total in sorted(found, reverse=True)[:_MOST_COLUMNS])


def _labelled(texts: list[pl.Series], height: int) -> Mask:
    labelled = np.zeros(height, np.bool_)
    if texts:
        cells = unnamed(pl.concat(texts))
        if _is_total(cells.unique()).any():
            labelled |= _is_total(cells).reshape(len(texts), height).any(axis=0)
        labelled[-1] |= texts[0].null_count() == 1 and texts[0][-1] is None  # A bare row of sums.
    return labelled


def _is_total(text: pl.Series) -> Mask:
    return unnamed(text).str.contains(_TOTAL).fill_null(False).to_numpy()


class _Amounts(NamedTuple):
    """`values` is columns by rows; `labelled` marks the rows with a word such as Total."""

    values: NDArray[np.float64]
    labelled: Mask

    def among(self, rows: Mask) -> Mask:
        """The rows that equal the sum of a run of the next of these rows, or of those before."""
        found = np.zeros_like(rows)
        picks = np.flatnonzero(rows)
        for order in (picks, picks[::-1]) if len(picks) > 2 else ():
            found[order] |= _opens_run(
                self.values.take(order, axis=1), self.labelled[order], len(rows)
            )
        return found

    def beyond_chance(self) -> Mask:
        """The rows that sum a run of others, unless the same rows in random order do so too."""
        everyone = np.ones_like(self.labelled)
        found = self.among(everyone)
        # Where few of many rows so labelled are sums, the label is of something else.
        if self.labelled.sum() >= _MANY_LABELLED and found[self.labelled].mean() < 0.4:
            found &= ~self.labelled
        unlabelled = int((found & ~self.labelled).sum())
        # A short table has few orders, and some of them keep its total at one end.
        if not unlabelled or len(found) < 20:
            return found
        rng = np.random.default_rng(0)
        by_chance: list[int] = []
        # Many sums need fewer shuffles to stand out.
        for _ in range(min(max(100 // unlabelled, 2), _SHUFFLES)):
            order = np.concatenate([[0], 1 + rng.permutation(len(found) - 2), [len(found) - 1]])
            shuffled = _Amounts(self.values[:, order], ~everyone).among(everyone)
            by_chance.append(int(shuffled[1:-1].sum()))
        return found if unlabelled > 20 * np.mean(by_chance) else found & self.labelled

    def by_label(self, texts: list[pl.Series]) -> Mask:
        """Rows labelled as totals that, wherever they stand, add up to the rest."""
        found = np.zeros_like(self.labelled)
        for text in texts if self.labelled.any() else ():
            totals = _is_total(text)
            theirs, rest = (self.values[:, rows].sum(axis=1) for rows in (totals, ~totals))
            agree = (abs(theirs - rest) <= 1e-3 * rest) & (rest > 0)
            if 0 < 2 * totals.sum() <= (~totals).sum() and 2 * agree.sum() >= len(agree):
                found |= totals
        return found


def _opens_run(values: NDArray[np.float64], labelled: Mask, table_rows: int) -> Mask:
    """Each column proposes where the run after a row ends; all columns then vote."""
    height = values.shape[1]
    running = np.cumsum(values, axis=1)
    slack = 1e-12 * running[:, -1:]
    found = np.zeros(height, np.bool_)
    # A total is no less than the next two rows, which rules out most rows at once.
    possible = running[:, 2:] - running[:, :-2] - values[:, :-2] <= slack
    for at in np.flatnonzero(possible.any(axis=1)):
        column = values[at]
        sums = running[at]
        margin = slack[at, 0]
        rows = possible[at].nonzero()[0]
        ends = sums.searchsorted(sums[rows] + column[rows] + margin, side="right") - 1
        if not (met := abs(sums[ends] - sums[rows] - column[rows]) <= margin).any():
            continue
        rows = rows[met]
        ends = ends[met]
        terms = np.cumsum(column > 0)
        totals = values[:, rows]
        agree = (abs(running[:, ends] - running[:, rows] - totals) <= slack) & (totals > 0)
        most = 2 * agree.sum(axis=0) >= (totals > 0).sum(axis=0)
        kept = (terms[ends] - terms[rows] > 1) & (most | labelled[rows])
        if not kept.any():
            continue
        rows, ends, most = rows[kept], ends[kept], most[kept]
        totals = totals[:, kept]
        agree = agree[:, kept]
        # A sum meets some run by chance about once in as many steps as a term is large.
        each = np.minimum(_digits(totals / (ends - rows), totals), _variety(values)[:, None])
        apart = agree & _is_own_evidence(values[:, rows + 1], values[:, ends], totals, agree)
        digits = (apart * each).sum(axis=0)
        spread = np.where(apart.sum(axis=0) > 1, 0, 3)
        sure = digits >= np.log10(table_rows) + _SURE_DIGITS + spread
        alike = column[rows + 1] * (ends - rows) == column[rows]
        found[rows[(sure & ~alike & most) | (labelled[rows] & (most | (digits > 2)))]] = True
    return found


def _is_own_evidence(
    firsts: NDArray[np.float64],
    lasts: NDArray[np.float64],
    totals: NDArray[np.float64],
    agree: Mask,
) -> Mask:
    """False for a column that splits its total as an earlier one does, as gross follows net."""
    shares = np.stack([firsts, lasts]) / np.where(agree, totals, np.nan)
    alike = np.isclose(shares[:, :, None], shares[:, None], rtol=1e-3, atol=0).all(axis=0)
    earlier = np.tri(len(totals), k=-1, dtype=np.bool_)[:, :, None]
    return np.logical_not((alike & earlier).any(axis=1))


def _variety(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The digits that chance needs to match in each column: few where values often repeat."""
    digits = np.full(len(values), np.inf)
    for at, column in enumerate(values):
        counts = np.unique(column[column > 0], return_counts=True)[1]
        if 2 * len(counts) < counts.sum():
            digits[at] = -np.log10(counts @ (counts - 1) / counts.sum() ** 2)
    return digits


def _digits(terms: NDArray[np.float64], totals: NDArray[np.float64]) -> NDArray[np.float64]:
    """The significant digits of a typical term, at the last digit that its total uses."""
    steps = np.full(totals.shape, 1e-4)
    for step in 10.0 ** np.arange(-3, 10):
        multiples = totals / step
        steps[(abs(multiples - np.round(multiples)) < 1e-6) & (multiples > 0.5)] = step
    return np.log10(np.maximum(terms / steps, 1))


class _Level(NamedTuple):
    """One label of a column that has few."""

    column: str
    label: str
    rows: Mask
    others: Mask


def _levels(texts: list[pl.Series]) -> list[_Level]:
    few = [text for text in texts if 1 < text.n_unique() <= _MOST_LEVELS]
    few.sort(key=lambda text: not _is_total(text).any())
    return [
        _Level(
            text.name,
            label,
            *(
                test(label).fill_null(False).to_numpy()
                for test in (unnamed(text).eq, unnamed(text).ne)
            ),
        )
        for text in few[:_MOST_LEVEL_COLUMNS]
        for label in unnamed(text).drop_nulls().unique(maintain_order=True)
    ]


def _all_layers(sums: _Amounts, totals: Mask, levels: list[_Level]) -> Mask:
    """Peel off totals until none is left: a district's, then its state's, then the nation's."""
    for _ in range(_MOST_LEVELS):
        before = totals
        for level in levels:
            # A state with one district only repeats it, but is a state like the others.
            if totals[level.rows].mean() >= 0.8:
                totals = totals | level.rows
        for rows in (~totals, *(level.rows & ~totals for level in levels)):
            totals = totals | sums.among(rows)
        if (totals == before).all() or totals.all():
            return before
    return totals


def _condition(keep: Mask, levels: list[_Level], texts: list[pl.Series]) -> str | None:
    return next(
        (text for text, rows in _conditions(keep, levels, texts) if (rows == keep).all()), None
    )


def _conditions(
    keep: Mask, levels: list[_Level], texts: list[pl.Series]
) -> Iterator[tuple[str, Any]]:
    tests = [(f"{as_term(level.column)} == {level.label!r}", level.rows) for level in levels]
    tests += [(f"{as_term(level.column)} != {level.label!r}", level.others) for level in levels]
    yield from tests
    for text in texts:
        name = as_term(text.name)
        text = unnamed(text)
        labels = text.filter(~keep).drop_nulls().unique(maintain_order=True)
        if 0 < len(labels) <= 12:
            rows = (~text.is_in(labels.implode())).fill_null(False).to_numpy()
            test = f"!= {labels[0]!r}" if len(labels) == 1 else f"not in {labels.to_list()!r}"
            tests.append((f"{name} {test}", rows))
            yield tests[-1]
        tests.append((f"{name} is not None", text.is_not_null().to_numpy()))
        yield tests[-1]
    wider = [test for test in tests if test[1][keep].all()]
    narrower = [test for test in tests if keep[test[1]].all()]
    yield from ((f"{a} and {b}", x & y) for a, x in wider for b, y in wider)
    yield from ((f"{a} or {b}", x | y) for a, x in narrower for b, y in narrower)
