"""Whether a questionnaire's items form one scale: Cronbach's alpha."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.engine.columns import effective_sizes
from ogive.engine.complete_comoments import complete_comoments
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.errors import ColumnError, DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_estimate, format_level, format_number, pluralize, quoted
from ogive.modelling.usable import left_out
from ogive.plots.diverging_chart import diverging_bars
from ogive.plots.interval_chart import dot_plot
from ogive.plots.spec import Chart
from ogive.results import apa
from ogive.results.document import Section
from ogive.results.result import Result, further_table, result, tidy
from ogive.results.wording import after_group, described_groups, in_group, in_groups
from ogive.stats import reliability as scales
from ogive.summaries.kernel import Floats
from ogive.table.columns import col
from ogive.table.expressions import Expression
from ogive.table.names import Names, as_names
from ogive.table.reading import Data
from ogive.validation import check_level, checked

_MOST_ANSWERS = 11
_WEAK_R = 0.3
_UNEQUAL_SD = 4


@result
class Reliability(Result):
    """An item's `mean` and `sd` are of its answers as given, before any reversal."""

    _groups: Levels
    _summary: dict[str, Any]

    @further_table("Scale")
    def summary(self) -> pl.DataFrame:
        """`n alpha ci_low ci_high standardized_alpha mean_r` for each group."""
        return self._groups.attach(tidy(self._summary))

    def sections(self) -> list[Section]:
        items, *others = super().sections()
        return [replace(items, headings={"column": "Item"}), *others]

    @property
    def alpha(self) -> float:
        """Cronbach's alpha."""
        return self._only("alpha")

    @property
    def alpha_ci(self) -> tuple[float, float]:
        """Feldt's interval."""
        return self._only("ci_low"), self._only("ci_high")

    def _only(self, name: str) -> float:
        if len(self._groups) > 1:
            raise OptionError("Each group has an alpha of its own; they are in .summary.")
        return float(self._summary[name][0])


@dataclass(frozen=True)
class _Items:
    """Rows whose items are all numbers. An ordered category's labels count 1, 2, 3 and so on."""

    rows: Rows
    names: list[str]
    labels: dict[str, list[str]]

    @classmethod
    def of(cls, rows: Rows, columns: Names) -> Self:
        table = rows.table
        if columns is None:
            numbers = rows.numbers()
            free = rows.unused_columns()
            names = [name for name in free if name in numbers or table.schema[name] == pl.Enum]
        else:
            names = table.resolve(columns)
        if len(names) < 2:
            raise ColumnError("A scale needs at least two items.")
        if grouping := [name for name in names if name not in rows.unused_columns()]:
            raise ColumnError(f"{quoted(grouping)} cannot both be an item and group or weigh rows.")
        labels = _scales_of({name: table.schema[name] for name in names})
        for name in names:
            if name in labels:
                score = col(name).cast(pl.String).cast(pl.Enum(labels[name])).to_physical()
                expression = Expression(score.cast(pl.Float64) + 1, pl.Float64(), (name,))
                table = table.with_column(name, expression)
            elif table.schema[name] in (pl.String, pl.Categorical):
                raise ColumnError(
                    f"'{name}' holds labels with no order. Give their order in levels= when "
                    "reading, from the lowest answer to the highest."
                )
            elif not table.holds_codes(name):
                rows.number(name)
        return cls(replace(rows, table=table) if labels else rows, names, labels)


def _scales_of(dtypes: dict[str, pl.DataType]) -> dict[str, list[str]]:
    """Each ordered category's labels, with those that it skips and a like item has."""
    own = {
        name: each.categories.to_list()
        for name, each in dtypes.items()
        if isinstance(each, pl.Enum)
    }
    longest_first = sorted(own.values(), key=len, reverse=True)
    return {
        name: next(each for each in longest_first if [x for x in each if x in labels] == labels)
        for name, labels in own.items()
    }


@checked
def reliability(
    data: Data,
    columns: Names = None,
    *,
    reverse: Names = None,
    level: float = 0.95,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
) -> Reliability:
    """Measure how consistently items form one scale (Cronbach, 1951), on the complete rows.

    Args:
        data: A path, frame, dict, array or `Table`.
        columns: The items: numbers, yes/no or ordered categories. By default every number column
            and ordered category.
        reverse: The items that are worded the other way round.
        level: The confidence level.
        by: One or more columns whose groups each get an alpha of their own.
        weights: A column of relative weights.
        counts: A column saying how many identical rows each row stands for.

    Returns:
        A result whose `.table` has `column item_rest_r alpha_if_dropped mean sd`, with `.alpha`,
        `.alpha_ci` and `.summary`.

    >>> round(reliability({"a": [1, 2, 3, 4], "b": [2, 1, 4, 3]}).alpha, 2)
    0.75
    """
    level = check_level(level)
    items = _Items.of(Rows.of(data, by, weights, counts).about(columns), columns)
    names = items.names
    turned = items.rows.table.resolve(as_names(reverse))
    if strays := [name for name in turned if name not in names]:
        raise OptionError(f"reverse names {quoted(strays)}, and the items are {quoted(names, 12)}.")
    rows, comoments = complete_comoments(items.rows, names)
    findings = [*items.rows.findings, *left_out(items.rows, rows.size, names)]
    groups = rows.groups
    covariance = scales.with_reversed(comoments.covariance(1, rows.counted), np.isin(names, turned))
    n = comoments.n(rows.counted)
    sd = np.sqrt(covariance.diagonal(axis1=1, axis2=2))
    if not np.isfinite(sd[n > 1]).all():
        raise DataError("Some values are too large to square; divide their columns by a constant.")
    summary = _summary(covariance, n, effective_sizes(rows) if rows.weighted else n, level)
    alpha = summary["alpha"]
    undefined = list(_undefined(groups, n, alpha))
    if np.isnan(alpha).all():
        raise DataError(" ".join(finding.message for finding in undefined))
    item_rest_r, if_dropped = scales.item_statistics(covariance)
    table = {
        "column": names * len(groups),
        "item_rest_r": item_rest_r.ravel(),
        "alpha_if_dropped": if_dropped.ravel(),
        "mean": comoments.mean.ravel(),
        "sd": sd.ravel(),
    }
    reversed_items = list(_seemingly_reversed(groups, names, turned, covariance, alpha))
    weak_items = _weak_items(groups, names, item_rest_r, if_dropped, alpha)
    return Reliability.from_rows(
        rows,
        title=rows.title(f"Reliability of {pluralize(len(names), 'item')}"),
        table=groups.attach(tidy(table), np.arange(len(groups)).repeat(len(names))),
        findings=[
            *findings,
            *undefined,
            *(reversed_items or weak_items),
            *_spread_findings(groups, names, sd),
        ],
        conventions={
            "reversed": turned or None,
            "scores": "1, 2, 3, ... in the order of the labels" if items.labels else None,
            "interval": "Feldt, at the effective size" if rows.weighted else "Feldt",
            "level": level,
        },
        sentences=partial(_sentences, groups, summary, level),
        charts=partial(_charts, replace(items, rows=rows), turned, item_rest_r),
        apa=partial(_apa, groups, summary, level),
        methods=(
            f"Internal consistency was measured by Cronbach's alpha on the complete rows, with "
            f"Feldt's {format_level(level)} confidence interval."
        ),
        _groups=groups,
        _summary=summary,
    )


def _summary(covariance: Floats, n: Floats, effective: Floats, level: float) -> dict[str, Any]:
    items = covariance.shape[1]
    alpha = scales.cronbach_alpha(covariance)
    correlations = scales.correlations(covariance)
    low, high = scales.feldt_interval(alpha, effective, items, level)
    return {
        "n": n.astype(np.int64),
        "alpha": alpha,
        "ci_low": low,
        "ci_high": high,
        "standardized_alpha": scales.cronbach_alpha(correlations),
        "mean_r": correlations[:, ~np.eye(items, dtype=bool)].mean(axis=1),
    }


def _undefined(groups: Levels, n: Floats, alpha: Floats) -> Iterator[Finding]:
    if (few := n < 2).any():
        message = f"There is only one complete row{in_groups(groups, few)}, so there is no alpha."
        yield Finding("small_sample", "warning", message)
    if (constant := np.isnan(alpha) & ~few).any():
        message = (
            f"The items add up to the same total in every row{in_groups(groups, constant)}, so "
            "there is no alpha."
        )
        yield Finding("constant", "warning", message)


def _seemingly_reversed(
    groups: Levels, names: list[str], turned: list[str], covariance: Floats, alpha: Floats
) -> Iterator[Finding]:
    opposed = scales.opposed_items(covariance)
    corrected = scales.cronbach_alpha(scales.with_reversed(covariance, opposed))
    if not (gains := corrected > alpha).any():
        return
    code = int(np.where(gains, groups.weight, 0).argmax())
    suspects = [name for name, is_opposed in zip(names, opposed[code], strict=True) if is_opposed]
    where = in_group(groups, code)
    advised = [name for name in names if (name in suspects) != (name in turned)]
    advice = f"with reverse={advised!r}" if advised else "without reverse"
    message = (
        f"{quoted(suspects)} {'runs' if len(suspects) == 1 else 'run'} against the other items"
        f"{where}, as if worded the other way round. Check the wording: {advice}, alpha would be "
        f"{format_number(corrected[code], 3)}."
    )
    yield Finding("reversed_item", "warning", message, tuple(suspects))


def _weak_items(
    groups: Levels, names: list[str], item_rest_r: Floats, if_dropped: Floats, alpha: Floats
) -> Iterator[Finding]:
    is_weak = (item_rest_r < _WEAK_R) & (if_dropped > alpha[:, None])
    if weak := np.compress(is_weak.any(axis=0), names).tolist():
        where = in_groups(groups, is_weak.sum(axis=1) > 0)
        message = (
            f"The correlation with the other items is below {_WEAK_R} for {quoted(weak)}"
            f"{where}, and alpha is higher without such an item."
        )
        yield Finding("weak_item", "note", message, tuple(weak))


def _spread_findings(groups: Levels, names: list[str], sd: Floats) -> Iterator[Finding]:
    if constant := np.compress((sd == 0).any(axis=0), names).tolist():
        message = (
            f"There is no spread in {quoted(constant)}{in_groups(groups, (sd == 0).any(axis=1))}. "
            "Such an item tells no rows apart, and lowers alpha only by being counted."
        )
        yield Finding("constant", "warning", message, tuple(constant))
    narrowest = np.where(sd > 0, sd, np.inf).min(axis=1)
    if (unequal := sd.max(axis=1) > _UNEQUAL_SD * narrowest).any():
        widest = names[int(sd[unequal.argmax()].argmax())]
        message = (
            f"The SD of '{widest}' is over {_UNEQUAL_SD} times another item's"
            f"{in_groups(groups, unequal)}, so it outweighs that in the total. Look for a code for "
            "missing answers. If the items have different units, quote standardized_alpha."
        )
        yield Finding("unequal_spread", "warning", message, (widest,))


def _sentences(groups: Levels, summary: dict[str, Any], level: float) -> Iterator[str]:
    for code, where in described_groups(groups, ~np.isnan(summary["alpha"])):
        alpha, low, high = (summary[name][code] for name in ("alpha", "ci_low", "ci_high"))
        yield f"Cronbach's alpha{where} is {format_estimate(alpha, low, high, level)}."
    yield (
        "By convention 0.7 is enough to compare groups. Alpha rises with the number of items, and "
        "does not show that they measure only one thing."
    )


def _apa(groups: Levels, summary: dict[str, Any], level: float) -> Iterator[str]:
    for code in np.flatnonzero(~np.isnan(summary["alpha"])).tolist():
        alpha, low, high = (_bounded(summary[key][code]) for key in ("alpha", "ci_low", "ci_high"))
        line = f"Cronbach's α = {alpha}, {format_level(level)} CI [{low}, {high}]"
        yield after_group(groups, code, line)


def _bounded(alpha: float) -> str:
    """Alpha has no lower limit."""
    return apa.bounded(alpha) if alpha > -1 else apa.number(alpha)


def _charts(items: _Items, turned: list[str], item_rest_r: Floats) -> list[Chart]:
    titles = [f"{name} (reversed)" if name in turned else name for name in items.names]
    charts = list(_answers_chart(items))
    codes, _ = items.rows.groups.largest(1)
    where = in_group(items.rows.groups, codes[0])
    spec = dot_plot(
        titles, item_rest_r[codes[0]], "correlation with the other items' total", null=0
    )
    description = "Each item's correlation with the total of the others."
    return [*charts, Chart(f"Item-rest correlations{where}", spec, description, "items")]


def _answers_chart(items: _Items) -> Iterator[Chart]:
    """The answers as they were given, if the items have few enough."""
    rows = items.rows
    if any(rows.table.kind(name) == "continuous" for name in items.names):
        return
    tallies = rows.levels_of_each([[name] for name in items.names])
    scores = [each.labels.to_series().cast(pl.Float64).to_numpy() for each in tallies]
    scale = np.unique(np.concatenate(scores))
    words = next(iter(items.labels.values()), [])
    if all(items.labels.get(name) == words for name in items.names):
        scale = np.arange(1.0, len(words) + 1)
    else:
        if np.ptp(scale) < _MOST_ANSWERS:  # An answer that no one gave still sets the middle.
            scale = np.union1d(scale, np.arange(scale[0], scale[-1]))
        words = [f"{score:g}" for score in scale]
    if len(scale) > _MOST_ANSWERS:
        return
    answers = pl.concat(
        tidy(
            {
                "item": name,
                "place": scale.searchsorted(own),
                "percent": 100 * tally.weight / tally.weight.sum(),
            }
        )
        for name, own, tally in zip(items.names, scores, tallies, strict=True)
    )
    pooled = ", all groups together" if rows.by else ""
    description = "Each item's answers, with the lower ones to the left of the scale's middle."
    yield Chart(f"Answers as given{pooled}", diverging_bars(answers, words), description, "answers")
