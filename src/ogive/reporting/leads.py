"""Findings that compete for a report's first screen, and how they are ranked."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from ogive.errors import ClusterError, FileError, OgiveError
from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.plots.spec import Chart
from ogive.results.document import Document, Section
from ogive.results.result import Result

T = TypeVar("T")

# What makes every number wrong comes first, then what was asked, then what the table says.
_IMPORTANCE = {
    "leak": 96,
    **dict.fromkeys(("predictors", "separation"), 85),
    "driver": 80,
    "survival": 62,
    "reversal": 58,
    **dict.fromkeys(("seasonal", "trend", "interaction", "course"), 50),
    **dict.fromkeys(("difference", "association", "relationship", "nonlinear"), 50),
    **dict.fromkeys(("uneven_missing", "range", "correlates", "paired", "trends"), 50),
    "no_difference": 46,
    **dict.fromkeys(("multimodal", "influential"), 42),
    **dict.fromkeys(("skewed", "na_missing"), 30),
}
_SHAPES = ("skewed", "multimodal")  # These lead only where little else does.
_FAULT = 100
_OTHER_NOTE = 10
_LEAST_TO_LEAD = 45
_MOST_LEADING = 7
_MOST_UNASKED = 5
_ASKED = 75
_MOST_OF_A_KIND = {
    "driver": 5,
    "difference": 4,
    "association": 4,
    "relationship": 4,
    "trend": 2,
    "course": 2,
}

ASKED = 3.0
"""The size to add to a lead that answers `by` or `target`."""
FILLER = -0.45
"""The size of a lead that reaches the first screen only if nothing else does."""
BENEATH = -3.0
"""The size of a lead that belongs in its section, and not on the first screen."""


@dataclass(frozen=True)
class Lead:
    finding: Finding
    command: str
    chart: Chart | Callable[[], Chart] | None = None
    """Its chart, or what draws one if it is shown."""
    size: float = 0.5
    """How much it matters: 0.5 is usual, and each unit is worth 10 of importance."""
    headline: str = ""
    evidence: str = ""
    p_value: float | None = None
    """That of its own analysis of all rows, where a search's verdict is checked against it."""

    @classmethod
    def told(
        cls,
        code: str,
        columns: Sequence[str],
        headline: str,
        *,
        detail: str,
        evidence: str,
        command: str,
        chart: Callable[[], Chart] | None = None,
        p_value: float | None = None,
    ) -> Self:
        """A note whose message is its headline and then the detail."""
        finding = Finding(code, "note", f"{headline} {detail}".strip(), tuple(columns))
        return cls(finding, command, chart, 0.5, headline, evidence, p_value)

    def drawn(self) -> list[Chart]:
        chart = attempt("", self.chart) if callable(self.chart) else self.chart
        return [chart] if isinstance(chart, Chart) else []

    def adding(self, sentence: str) -> Self:
        message = f"{self.finding.message} {sentence}"
        return replace(self, finding=replace(self.finding, message=message))

    def as_unclear(self) -> Self:
        """The same figures, told as no more than chance could give."""
        headline = f"{self.headline.removesuffix('.')}, but that could be chance."
        if self.finding.code == "relationship":
            x, y = self.finding.columns
            headline = f"'{y}' does not clearly rise or fall with '{x}'."
        finding = Finding("no_difference", "note", headline, self.finding.columns)
        return replace(self, finding=finding, headline=headline)

    @property
    def importance(self) -> float:
        other = _FAULT if self.finding.severity == "warning" else _OTHER_NOTE
        return round(_IMPORTANCE.get(self.finding.code, other) + 10 * self.size, 6)

    @property
    def is_fault(self) -> bool:
        """Whether it is about how the table was made or read, and not about what it shows."""
        return self.finding.code in ("leak", "na_missing") or self.finding.code not in _IMPORTANCE


@dataclass(frozen=True)
class Topic:
    """One section of the page, and what it puts forward for the first screen."""

    document: Document | None = None
    leads: Sequence[Lead] = ()
    lists_leads: bool = False

    @classmethod
    def of(
        cls,
        title: str,
        said: Sequence[str],
        leads: Sequence[Lead],
        sections: Sequence[Section] = (),
        command: str = "",
    ) -> Self:
        """A section that will list those of its leads that do not reach the first screen."""
        return cls(Document(title, {}, said, sections, [], command=command), leads, True)


def ranked(leads: Iterable[Lead]) -> list[Lead]:
    """Most important first, and each once."""
    unique: dict[Finding, Lead] = {}
    for lead in sorted(leads, key=lambda lead: -lead.importance):
        unique.setdefault(lead.finding, lead)
    return list(unique.values())


def leading(leads: Sequence[Lead]) -> list[Lead]:
    """Those of the ranked leads that open the page. Subtotals spoil whatever else would."""
    spoiled = any(lead.finding.code == "subtotals" for lead in leads)
    told: Counter[str] = Counter()
    chosen: list[Lead] = []
    for lead in leads:
        code = lead.finding.code
        is_full = lead.importance < _ASKED and sum(not e.is_fault for e in chosen) >= _MOST_UNASKED
        if lead.importance < (_FAULT if spoiled else _LEAST_TO_LEAD) or is_full:
            break
        if code in _SHAPES and sum(not each.is_fault for each in chosen) >= 2:
            continue
        if lead.size == FILLER and any(not each.is_fault for each in chosen):
            continue
        if told[code] < _MOST_OF_A_KIND.get(code, 1):
            told[code] += 1
            chosen.append(lead)
    return chosen[:_MOST_LEADING]


def confirmed(work: Callable[[], Lead | None]) -> Lead | None:
    """A search's hint is simply not told if the analysis of all rows refuses it."""
    try:
        return work()
    except (FileError, ClusterError):
        raise
    except OgiveError:
        return None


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
