"""How much each column tells about each other one, whatever the shape of their link."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.association.overview import check_size
from ogive.association.pair_results import PairResult, pair_table
from ogive.engine.batch import Batch
from ogive.engine.columns import quantiles
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.errors import ColumnError, LimitError
from ogive.findings import Finding
from ogive.formatting import format_number, format_percent, pluralize, quoted
from ogive.plots.spec import Chart
from ogive.results import apa
from ogive.results.result import result
from ogive.results.wording import infinite_values
from ogive.stats.entropy import chance_information, entropy, mutual_information
from ogive.stats.wald import chi_squared_p_value
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.pairwise import all_pairs
from ogive.table.kinds import PRIVATE_KINDS
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import check_count, checked

_BINS = (3, 20)
_MOST_BINS = 1000
_MOST_CELLS = 10_000_000
_CELLS_AT_ONCE = 2**17
_NOMINAL = 0.05
_CLEAR_BIAS = 0.1  # Of the smaller entropy.


@result
class Information(PairResult):
    """`.table` also has `bias` (the mean by chance), `corrected` (less that) and `p_value`."""

    _measures: dict[str, Any]

    def sentences(self) -> list[str]:
        return [text for code in self.described_groups() if (text := self._reading(code))]

    def _reading(self, code: int) -> str:
        found = {name: values[code] for name, values in self._measures.items()}
        real = found["p_value"] * len(self.pairs) < _NOMINAL
        sizes = np.where(real, found["corrected"], np.nan) if real.any() else found["corrected"]
        if not len(ranked := self.strongest(sizes, 1)):
            return ""
        best = {name: values[ranked[0]] for name, values in found.items()}
        x, y = self.pair_names(ranked[0])
        if x == y:
            return self.opening(code, f"'{x}' has an entropy of {_bits(best['entropy_x'], 3)}.")
        if not best["mutual_information"] and not np.nanmax(found["mutual_information"]):
            return self.opening(code, "no two columns share any information.")
        among = f", the clearest link of {len(self.pairs):,} pairs" if len(self.pairs) > 1 else ""
        text = (
            f"'{x}' and '{y}' share {_bits(best['mutual_information'], 3)}{among}. Unrelated "
            f"columns would seem to share {format_number(best['bias'], 2)} in so many rows"
        )
        if not real.any():
            return self.opening(code, f"{text}, and chance could explain the rest.")
        share = format_percent(best["corrected"] / (best["entropy_y"] - best["bias"]), 0)
        return self.opening(
            code, f"{text}; beyond that, '{x}' settles {share} of the uncertainty in '{y}'."
        )

    @property
    def apa(self) -> str:
        """A line for each pair: 'MI = 0.42 bits, p < .001'."""

        def line(row: Mapping[str, Any]) -> str:
            bits = apa.number(row["mutual_information"])
            return f"MI = {bits} bits, {apa.p_value(row['p_value'])}"

        return self.quoted(line)

    def charts(self) -> list[Chart]:
        if len(self._names) == 1:
            return []
        return self.heat_maps(
            self._measures["corrected"], "Bits shared beyond chance", signed=False
        )


@checked
def information(
    data: Data,
    columns: Names = None,
    *,
    bins: int | None = None,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
) -> Information:
    """Entropy and mutual information in bits, for each pair over the rows that have both values.

    `mutual_information` is as observed, which is too high in a small sample. `bias` is its mean
    for unrelated columns with the same counts, and `corrected` is what remains.

    Args:
        data: A path, frame, dict, array or `Table`.
        columns: By default all but identifiers and free text. One alone gives its entropy.
        bins: Numbers and dates are cut into this many bins of about equal weight: by default the
            cube root of the rows in a group, from 3 to 20. Whole numbers with few values are
            labels, unless this is given.
        by: One or more columns whose labels form groups. They share the bins.
        weights: A column of relative weights, such as survey weights or populations.
        counts: A column saying how many identical rows each row stands for.

    Returns:
        A result whose `.table` has `x y entropy_x entropy_y mutual_information`, in bits.

    >>> coins = {"first": ["H", "H", "T", "T"], "copy": ["h", "h", "t", "t"]}
    >>> information(coins).table.row(0)[:5]
    ('first', 'copy', 1.0, 1.0, 1.0)
    """
    check_count("bins", bins, 2, _MOST_BINS)
    rows = Rows.of(data, by, weights, counts).about(columns)
    names = _choose(rows, columns)
    check_size(rows, len(names) * (len(names) - 1) // 2)
    pairs = all_pairs(len(names)) if len(names) > 1 else np.zeros((1, 2), np.int64)
    size = rows.groups.weight.sum() if rows.counted else rows.size
    count = bins or int(np.clip(np.cbrt(size / len(rows.groups)) + 1e-9, *_BINS))
    coders = _coders(rows, names, count, forced=bins is not None)
    _check_cells(rows, coders, pairs)
    unit = rows.groups.weight.sum() / rows.size if rows.weighted else None
    shelves = _shelves(coders, pairs, len(rows.groups))
    count_cells = partial(_count, coders, [pairs[shelf] for shelf in shelves], unit)
    tables, infinities = rows.fold(count_cells, names)
    measures = _measure(tables, np.concatenate(shelves))
    binned = [coder.name for coder in coders if coder.edges is not None]
    findings = [
        f for name, n in zip(names, infinities, strict=True) for f in infinite_values(name, n)
    ]
    return Information.from_rows(
        rows,
        title=rows.title("Information"),
        table=pair_table(rows.groups, names, pairs, measures),
        findings=(*findings, *_caveats(names, pairs, measures)),
        conventions={"unit": "bits", "rows": "pairwise complete"}
        | ({"bins": f"up to {count}, of about equal weight"} if binned else {}),
        methods=(
            "Mutual information was computed in bits from each pair's contingency table"
            f"{f', with numbers cut into up to {count} bins' if binned else ''}, and corrected "
            "by subtracting its mean under independence."
        ),
        groups=rows.groups,
        _names=tuple(names),
        pairs=pairs,
        _measures=measures,
    )


def _bits(amount: float, digits: int) -> str:
    text = format_number(amount, digits)
    return f"{text} bit{'s' if text != '1' else ''}"


def _choose(rows: Rows, columns: Names) -> list[str]:
    table = rows.table
    if columns is not None:
        names = table.resolve(columns)
    else:
        names = [name for name in rows.unused_columns() if table.kind(name) not in PRIVATE_KINDS]
    if not names:
        raise ColumnError("There is no column but identifiers and free text. Name those to use.")
    return names


@dataclass(frozen=True)
class _Coder:
    """Turns a column into codes from 1 up, with 0 for a gap."""

    name: str
    levels: Levels | None = None
    edges: Floats | None = None
    """The inner edges of its bins, which are closed on the left."""

    @property
    def size(self) -> int:
        return len(self.levels or ()) + 1 if self.edges is None else len(self.edges) + 2

    def codes(self, batch: Batch) -> tuple[NDArray[Any], int]:
        """With how many of the gaps are infinite."""
        infinite = 0
        if self.edges is not None or batch.frame.schema[self.name].is_float():
            finite = np.isfinite(values := batch.values(self.name))
            infinite = 0 if finite.all() else int(np.count_nonzero(np.isinf(values)))
        if self.levels is not None:
            return self.levels.codes(batch.frame) + 1, infinite
        assert self.edges is not None
        if len(self.edges) > 100:
            return (self.edges.searchsorted(values, "right") + 1) * finite, infinite
        # Comparisons vectorise, and a binary search does not.
        passed = (values >= self.edges[:, None]).view(np.int8).sum(axis=0, dtype=np.int8)
        return (passed + 1) * finite, infinite


def _coders(rows: Rows, names: list[str], bins: int, forced: bool) -> list[_Coder]:
    whole = rows.grouped(None)
    table = rows.table
    kinds = ("continuous", "date", *(["discrete"] * forced))
    numeric = [
        n
        for n in names
        if table.schema[n].is_numeric() or table.schema[n] in (pl.Date, pl.Datetime, pl.Null)
    ]
    binned = [name for name in numeric if table.kind(name) in kinds]
    coders = {}
    if binned:
        # Values of the data itself, so that counts, weights and rounding all cut alike.
        cuts = quantiles(whole, binned, (np.arange(bins) / bins).tolist(), "inverted_cdf")
        for name, (values,) in zip(binned, cuts, strict=True):
            coders[name] = _Coder(name, edges=_edges(values))
    for name in names:
        if name not in coders:
            coders[name] = _Coder(name, whole.complete([name]).levels([name]))
    return [coders[name] for name in names]


def _edges(cuts: Floats) -> Floats:
    """Just above each quantile but the minimum, and below one that repeats: it gets its own bin."""
    repeated = cuts[1:][cuts[1:] == cuts[:-1]]
    edges = np.array(sorted({*np.nextafter(cuts[1:], np.inf).tolist(), *repeated.tolist()}))
    return edges[edges > cuts[0]]


def _check_cells(rows: Rows, coders: list[_Coder], pairs: Integers) -> None:
    sizes = np.array([coder.size for coder in coders], np.float64)
    if (cells := len(rows.groups) * sizes[pairs].prod(axis=1).sum()) > _MOST_CELLS:
        widest = coders[sizes.argmax()]
        raise LimitError(
            f"These columns make {cells:,.0f} combinations of labels, past the limit of "
            f"{_MOST_CELLS:,}; '{widest.name}' alone has {widest.size - 1:,}. Name fewer columns "
            "or groups, or derive coarser labels."
        )


def _shelves(coders: list[_Coder], pairs: Integers, n_groups: int) -> list[Integers]:
    """The pairs in sets whose tables have one shape, to be counted and measured together."""
    sizes = np.array([coder.size for coder in coders])
    shapes = sizes[pairs] @ [sizes.max() + 1, 1]
    shelves = []
    for shape in set(shapes.tolist()):
        alike = np.flatnonzero(shapes == shape)
        step = max(_CELLS_AT_ONCE // (n_groups * sizes[pairs[alike[0]]].prod()), 1)
        shelves += [alike[start : start + step] for start in range(0, len(alike), step)]
    return shelves


def _count(
    coders: list[_Coder], shelves: list[Integers], unit: float | None, batch: Batch
) -> tuple[list[Floats], tuple[int, ...]]:
    """Each shelf's tables, by layer, pair and group, and each column's infinite values.

    The layers are of weight, and given a `unit` of rows and squared weight too.
    """
    each, infinities = zip(*(coder.codes(batch) for coder in coders), strict=True)
    codes = np.array(each)
    layers = [batch.weights]
    if unit is not None and batch.weights is not None:
        layers = [batch.weights / unit, None, (batch.weights / unit) ** 2]
    step = max(_CELLS_AT_ONCE // 4 // max(len(batch), 1), 1)

    def tables(pairs: Integers) -> Floats:
        down, across = (coders[at].size for at in pairs[0])
        size = batch.n_groups * down * across
        found = []
        starts = batch.codes * (down * across) if batch.n_groups > 1 else 0
        for first in range(0, len(pairs), step):
            i, j = pairs[first : first + step].T
            kind = np.int16 if len(i) * size < 2**15 else np.int32
            cells = codes[i].astype(kind) * kind(across) + codes[j]
            cells += starts + np.arange(0, len(i) * size, size, dtype=kind)[:, None]
            tiled = (None if layer is None else np.tile(layer, len(i)) for layer in layers)
            found.append([np.bincount(cells.ravel(), layer, len(i) * size) for layer in tiled])
        counts = np.concatenate(found, axis=1, dtype=np.float64)
        return counts.reshape(len(layers), len(pairs), -1, down, across)

    return list(in_parallel(tables, shelves, worthwhile=step == 1)), infinities


def _measure(tables: list[Floats], places: Integers) -> dict[str, Any]:
    """Arrays by group and pair, from the tables of the pairs at these places."""
    cells = (each.reshape(len(each), -1, *each.shape[3:])[..., 1:, 1:] for each in tables)
    large = sum(each.size for each in tables) > _CELLS_AT_ONCE
    found = list(in_parallel(_statistics, list(cells), worthwhile=large))
    order = places.argsort()
    return {
        name: np.concatenate([each[name] for each in found]).reshape(len(order), -1)[order].T
        for name in found[0]
    }


@np.errstate(all="ignore")
def _statistics(layers: Floats) -> dict[str, Any]:
    layers = np.ascontiguousarray(layers.transpose(0, 2, 3, 1))  # Sums then run along the tables.
    weight, rows = layers[0], layers[min(1, len(layers) - 1)]
    down, across = rows.sum(axis=1), rows.sum(axis=0)
    n = effective = down.sum(axis=0)
    if len(layers) > 1:
        effective = weight.sum(axis=(0, 1)) ** 2 / layers[2].sum(axis=(0, 1))
    shared = np.where(n > 0, mutual_information(weight), np.nan)
    entropies = entropy(weight.sum(axis=1)), entropy(weight.sum(axis=0))
    df = ((down > 0).sum(axis=0) - 1) * ((across > 0).sum(axis=0) - 1)
    bias = np.minimum(chance_information(down, across) * n / effective, np.minimum(*entropies))
    # The G test, scaled to have the right mean in a sparse table.
    p_values = chi_squared_p_value(df * shared / bias, df)
    # If no label of a column repeats, every shuffle of the rows shares as much.
    p_values[(df > 0) & ((down <= 1).all(axis=0) | (across <= 1).all(axis=0))] = 1.0
    return {
        "entropy_x": entropies[0],
        "entropy_y": entropies[1],
        "mutual_information": shared,
        "n": n.astype(np.int64),
        "bias": bias,
        "corrected": np.maximum(shared - bias, 0),
        "p_value": p_values,
    }


def _caveats(names: list[str], pairs: Integers, measures: dict[str, Any]) -> Iterator[Finding]:
    entropies = np.stack([measures["entropy_x"], measures["entropy_y"]], axis=-1)
    if flat := [names[at] for at in np.unique(pairs[(entropies == 0).any(axis=0)])]:
        always = all(
            (np.nan_to_num(entropies[:, pairs == names.index(name)]) == 0).all() for name in flat
        )
        message = (
            f"{quoted(flat)} {'has' if len(flat) == 1 else 'have'} one value"
            f"{'' if always else ' in the rows of some pairs or groups'}, and so no information."
        )
        yield Finding("constant", "note", message, tuple(flat))
    if len(empty := pairs[(measures["n"] == 0).any(axis=0)]):
        first = tuple(names[at] for at in empty[0])
        message = (
            f"{pluralize(len(empty), 'pair')}, such as {quoted(first)}, had no row with both "
            "values."
        )
        yield Finding("small_sample", "note", message, first)
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(measures["bias"] / entropies.min(axis=-1)) * (len(names) > 1)
    if shares.max() > _CLEAR_BIAS:
        code, at = np.unravel_index(shares.round(9).argmax(), shares.shape)
        worst = tuple(names[i] for i in pairs[at])
        message = (
            f"With {pluralize(measures['n'][code, at], 'row')}, {quoted(worst)} would seem to "
            f"share {_bits(measures['bias'][code, at], 2)} even if unrelated. Compare pairs by "
            "the corrected column."
        )
        yield Finding("small_sample", "note", message, worst)
