"""One analysis of several columns at once, with p-values adjusted for their number."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np
import polars as pl

from ogive.engine.rows import Rows
from ogive.errors import ColumnError
from ogive.findings import Finding
from ogive.formatting import listed, pluralize, quoted, titled
from ogive.inference.results import Inference, by_outcome
from ogive.plots.spec import Chart
from ogive.results import apa
from ogive.results.result import tidy
from ogive.stats.multiplicity import ADJUSTMENTS, Adjustment, adjusted
from ogive.summaries.kernel import Floats
from ogive.table.names import Names, as_names

R = TypeVar("R", bound=Inference)

_MOST_DESCRIBED = 10
_MOST_DRAWN = 24


def for_each_outcome(
    rows: Rows,
    columns: Names,
    analyse: Callable[[str | None], R],
    subject: str,
    adjust: Adjustment | None = None,
) -> R:
    """One column's own result, or several columns' as one. Each keeps all the rows that it has.

    `subject` starts the title, as "t tests". All the tests that are made are one family.
    """
    names = _outcome_names(rows, columns)
    if len(names) < 2:
        return analyse(names[0] if names else None)
    each = {name: analyse(name) for name in names}
    first, *others = each.values()
    tables = {name: found.table for name, found in each.items()}
    conventions = {
        name: value
        for name, value in first.conventions.items()
        if all(found.conventions.get(name) == value for found in others)
    }
    methods = _methods(each)
    p_adjusted = _adjusted_by_outcome(each, adjust) if adjust else {}
    if adjust:
        tables = {name: _with_adjusted(each[name], p) for name, p in p_adjusted.items()}
        conventions["p_adjusted"] = ADJUSTMENTS[adjust]
        count = pluralize(sum(map(len, p_adjusted.values())), "test")
        methods.append(f"P-values were adjusted for {count} by the {ADJUSTMENTS[adjust]} method.")
    return replace(
        first,
        title=titled(f"{subject} of {listed(names)}", rows.by, pluralize(len(names), "column")),
        _content=by_outcome(tables),
        findings=_findings(each),
        conventions=conventions,
        outcomes=each,
        _sentences=partial(_sentences, each, p_adjusted, adjust),
        _charts=partial(_charts, each),
        _apa=partial(_apa, each, p_adjusted),
        _methods=" ".join(methods),
    )


def _outcome_names(rows: Rows, columns: Any) -> list[str]:
    if isinstance(columns, Iterable) and not isinstance(columns, str):
        given = list(columns)
        is_values = not all(isinstance(x, str) or str(x) in rows.table.schema for x in given)
        if is_values or isinstance(columns, pl.Series | pl.DataFrame):
            raise ColumnError(
                f"For column, names are needed here, not a {type(columns).__name__} of values. To "
                "use values, put them in the table as a column, and name that."
            )
        columns = given
    return rows.table.resolve(as_names(columns))


def _findings(each: Mapping[str, Inference]) -> tuple[Finding, ...]:
    """Each finding once. One that is not about all outcomes alike names its own."""
    owners: dict[Finding, list[str]] = {}
    for name, found in each.items():
        for finding in dict.fromkeys(found.findings):
            owners.setdefault(finding, []).append(name)
    findings = []
    for finding, names in owners.items():
        is_named = all(f"'{name}'" in finding.message for name in names)
        if not is_named and len(names) < len(each):
            finding = replace(finding, message=_for_outcomes(names, finding.message))
        findings.append(finding)
    return tuple(findings)


def _methods(each: Mapping[str, Inference]) -> list[str]:
    """Each sentence once. The first, and any that is not true of all outcomes, names its own."""
    own = {name: re.split(r"(?<=\.) (?=[A-Z])", found.methods) for name, found in each.items()}
    in_turn = (sentence for same in zip_longest(*own.values()) for sentence in same if sentence)
    said: list[str] = []
    for sentence in dict.fromkeys(in_turn):
        names = [name for name, sentences in own.items() if sentence in sentences]
        said.append(
            sentence if said and len(names) == len(each) else _for_outcomes(names, sentence)
        )
    return said


def _for_outcomes(names: list[str], text: str) -> str:
    """The text after "For 'a' and 'b'". A method that is named for a person keeps its capital."""
    if text.startswith("For "):
        return f"In {quoted(names, _MOST_DESCRIBED)}, f{text[1:]}"
    starts_plainly = re.match(r"[A-Z][a-z]* (?!and [A-Z])", text)
    rest = text[0].lower() + text[1:] if starts_plainly else text
    return f"For {quoted(names, _MOST_DESCRIBED)}, {rest}"


def _adjusted_by_outcome(each: Mapping[str, Inference], method: str) -> dict[str, Floats]:
    """The adjusted p-value of each outcome's tests."""
    own = []
    for found in each.values():
        tests, first_rows = np.unique(found.tests_of_rows(), return_index=True)
        own.append(found.table["p_value"].to_numpy()[first_rows[tests >= 0]])
    ends = np.cumsum([len(p) for p in own])[:-1]
    return dict(zip(each, np.split(adjusted(np.concatenate(own), method), ends), strict=True))


def _with_adjusted(found: Inference, p: Floats) -> pl.DataFrame:
    tests = found.tests_of_rows()
    column = tidy({"p_adjusted": np.where(tests >= 0, p[tests], np.nan)}).to_series()
    return found.table.clone().insert_column(found.table.columns.index("p_value") + 1, column)


def _sentences(
    each: Mapping[str, Inference], p_adjusted: Mapping[str, Floats], method: str | None
) -> Iterator[str]:
    if len(each) <= _MOST_DESCRIBED:
        for found in each.values():
            yield from found.sentences()[:1]
    if method:
        p = np.concatenate(list(p_adjusted.values()))
        clear = [name for name, own in p_adjusted.items() if (own < 0.05).any()]
        where = f", for {quoted(clear, _MOST_DESCRIBED)}" if clear else ""
        yield (
            f"After the {ADJUSTMENTS[method]} adjustment, p is below .05 in {(p < 0.05).sum():,} "
            f"of {pluralize(np.isfinite(p).sum(), 'test')}{where}."
        )


def _charts(each: Mapping[str, Inference]) -> list[Chart]:
    return [
        replace(chart, name=f"{chart.name}-{column}")
        for column, found in list(each.items())[:_MOST_DRAWN]
        for chart in found.charts()[:1]
    ]


def _apa(each: Mapping[str, Inference], p_adjusted: Mapping[str, Floats]) -> Iterator[str]:
    for name, found in each.items():
        for at, line in enumerate(found.apa_lines()):
            p = p_adjusted[name][at] if p_adjusted else np.nan
            yield f"{name}: {line}" + ("" if np.isnan(p) else f", adjusted {apa.p_value(p)}")
