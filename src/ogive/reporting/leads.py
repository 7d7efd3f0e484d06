"""Findings that compete for a report's first screen, and how they are ranked and folded."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ogive.errors import ClusterError, FileError, OgiveError
from ogive.findings import Finding
from ogive.formatting import listed, quoted
from ogive.plots.spec import Chart
from ogive.results.document import Document
from ogive.results.result import Result

T = TypeVar("T")

# What makes every number wrong comes first, then what misleads, then what the table says.
_IMPORTANCE = {
    **dict.fromkeys(("subtotals", "total_row", "unreadable_values", "missing_codes"), 100),
    **dict.fromkeys(("predictors", "separation"), 85),
    "reversal": 75,
    "multimodal": 70,
    "seasonal": 66,
    "influential": 55,
    "trend": 52,
    "skewed": 48,
    "nonlinear": 45,
    **dict.fromkeys(("difference", "association", "relationship"), 40),
    "mostly_missing": 38,
    "outliers": 35,
    "heaping": 20,
}
_OTHER_WARNING = 90
_OTHER_NOTE = 10
_MILD_FORM = 30
_WARNINGS_BY_NATURE = ("total_row", "multimodal", "reversal", "influential")
# "Likewise" would claim the first one's direction, count or months for the rest.
_ALSO = {
    "skewed": "Also skewed:",
    "trend": "Also rising or falling:",
    "seasonal": "Also seasonal:",
    "outliers": "Also with outlying values:",
    "multimodal": "Also with several peaks:",
    "nonlinear": "Also curved:",
    "relationship": "Also correlated:",
    "reversal": "Also changed by grouping:",
    "heaping": "Also heaped:",
    "difference": "Likewise",
    "association": "Likewise",
}
_MOST_LEADING = 7
_LEAST_TO_LEAD = 30


@dataclass(frozen=True)
class Lead:
    finding: Finding
    command: str
    chart: Chart | Callable[[], Chart] | None = None
    """Its chart, or what draws one if the lead reaches the first screen."""
    size: float = 0.5
    """How large the effect is: 0.5 is usual, and each unit is worth 10 of importance."""
    mention: str = ""
    """How to name it when it is folded into another. By default, its first column."""

    @property
    def drawn(self) -> list[Chart]:
        return [self.chart] if isinstance(self.chart, Chart) else []

    def importance(self, prominence: Mapping[str, float]) -> float:
        code = self.finding.code
        warning = self.finding.severity == "warning"
        base = _IMPORTANCE.get(code, _OTHER_WARNING if warning else _OTHER_NOTE)
        if not warning and code in _WARNINGS_BY_NATURE:
            base = _MILD_FORM
        known = [prominence[name] for name in self.finding.columns if name in prominence]
        return round(base + 10 * self.size + 10 * sum(known) / max(len(known), 1), 6)


@dataclass(frozen=True)
class Topic:
    """One section of the page, and what it puts forward for the first screen."""

    document: Document | None = None
    leads: Sequence[Lead] = ()
    prominence: Mapping[str, float] = field(default_factory=dict)
    """How much of the table each column speaks for, from 0 to 1."""


def ranked(leads: Iterable[Lead], prominence: Mapping[str, float]) -> list[Lead]:
    """Most important first, each standing for its near-repeats too."""
    unique = {lead.finding: lead for lead in leads}.values()
    families: dict[object, list[Lead]] = {}
    for lead in sorted(unique, key=lambda lead: -lead.importance(prominence)):
        finding = lead.finding
        # A finding about the whole table, or about a list of columns, repeats nothing.
        repeats = finding.code in _ALSO or len(finding.columns) == 1 or lead.mention
        alone = "" if repeats else finding.message
        families.setdefault((finding.code, finding.severity, alone), []).append(lead)
    return [_folded(*family) for family in families.values()]


def leading(leads: Sequence[Lead]) -> list[Lead]:
    """Those of the ranked leads that open the page. Subtotals spoil whatever else would."""
    spoiled = any(lead.finding.code == "subtotals" for lead in leads)
    least = _OTHER_WARNING if spoiled else _LEAST_TO_LEAD
    return [lead for lead in leads[:_MOST_LEADING] if lead.importance({}) >= least]


def _folded(first: Lead, *others: Lead) -> Lead:
    if not others:
        return first
    mentions = dict.fromkeys(
        mention
        for lead in others
        for mention in (
            [lead.mention] if lead.mention else map("'{}'".format, lead.finding.columns)
        )
    )
    columns = dict.fromkeys(name for lead in (first, *others) for name in lead.finding.columns)
    also = _ALSO.get(first.finding.code, "Findings of this kind also concern")
    message = f"{first.finding.message} {also} {listed(mentions, 4)}."
    return replace(first, finding=replace(first.finding, message=message, columns=tuple(columns)))


def main_chart(found: Result) -> Chart:
    return found.charts()[0]


def attempt(what: str, work: Callable[[], T], columns: Sequence[str] = ()) -> T | Finding:
    """The work's result, or a note to stand in its place. Only unreadable data stops a report."""
    try:
        return work()
    except (FileError, ClusterError, MemoryError):
        raise
    except Exception as error:
        # Another library's message could quote a value that the page must not show.
        cause = str(error) if isinstance(error, OgiveError) else f"{type(error).__name__}."
        return Finding("skipped", "note", f"Left out {what}: {cause}", tuple(columns))


def topic_or_note(title: str, search: Callable[[], Topic]) -> Topic:
    found = attempt(f"the section '{title}'", search)
    if isinstance(found, Finding):
        return Topic(Document(title, {}, [], [], [found]), [Lead(found, "")])
    return found


def each_column(
    what: str, work: Callable[[list[str]], T], columns: Sequence[str]
) -> tuple[list[T], list[Finding]]:
    """The work on all columns at once or, if that fails, on halves until the odd ones are found."""
    if not columns:
        return [], []
    found = attempt(f"{what} of {quoted(columns)}", lambda: work(list(columns)), columns)
    if not isinstance(found, Finding):
        return [found], []
    if len(columns) == 1:
        return [], [found]
    half = len(columns) // 2
    first, second = each_column(what, work, columns[:half]), each_column(what, work, columns[half:])
    return first[0] + second[0], first[1] + second[1]
