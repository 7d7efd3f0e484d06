"""Finds the charts that a user asks for by name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ogive.errors import OptionError
from ogive.formatting import nearest, quoted
from ogive.plots.figure import names_of, spelling
from ogive.plots.spec import Chart
from ogive.table.names import Names

if TYPE_CHECKING:
    from ogive.results.result import Result

ChartChoice = Names | Mapping[Any, Names]
"""Names for all results, or for each result."""

_MOST_LISTED = 20


def chosen(results: Sequence["Result"], names: ChartChoice) -> list[list[Chart]]:
    """Each result's charts with these names or titles. Every name must be some result's."""
    if isinstance(names, Mapping):
        return [chosen([result], names[result])[0] for result in results]
    if names is None:
        return [result.charts() for result in results]
    wanted = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not wanted:
        return [[] for _ in results]
    offered = [dict(zip(names_of(own := each.charts()), own, strict=True)) for each in results]
    found = [{name: _find(charts, str(name)) for name in wanted} for charts in offered]
    for name in wanted:
        if not any(each[name] for each in found):
            known = list(dict.fromkeys(own for charts in offered for own in charts))
            if not known:
                raise OptionError("This result has nothing to draw.")
            raise OptionError(
                f"There is no chart '{name}'; the charts are {quoted(known, _MOST_LISTED)}. "
                f"{nearest(str(name), known)}".rstrip()
            )
    return [[chart for charts in each.values() for chart in charts] for each in found]


def drawn(results: Sequence["Result"], names: ChartChoice) -> list[Chart]:
    """The charts of one figure, in their readers' words."""
    pairs = zip(results, chosen(results, names), strict=True)
    if not (charts := [result.style.chart(chart) for result, own in pairs for chart in own]):
        raise OptionError("This result has nothing to draw.")
    return charts


def _find(charts: dict[str, Chart], wanted: str) -> list[Chart]:
    """Where each column has a chart, as in `box-age` and `box-height`, `box` is all of them."""
    if wanted in charts:
        return [charts[wanted]]
    titled = [chart for chart in charts.values() if chart.title == wanted]
    spelled = [chart for name, chart in charts.items() if spelling(name) == spelling(wanted)]
    of_kind = [chart for name, chart in charts.items() if name.startswith(f"{wanted}-")]
    return [*titled, *spelled][:1] or of_kind
