"""What a result tells its reader beyond the numbers, and the phrases that messages share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["note", "warning"]


@dataclass(frozen=True)
class Finding:
    """A plain sentence about this data. A warning means that the numbers could mislead."""

    code: str
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "columns": list(self.columns)}


def figure(value: float, digits: int = 4) -> str:
    """Round for a reader: at least `digits` significant digits, and every whole one."""
    grouping = "," if abs(value) >= 10_000 else ""  # A shorter number may be a year.
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:{grouping}.0f}"
    return f"{value + 0.0:{grouping}.{digits}g}"


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 5) -> str:
    """'a, b and c', cut short past `most` items."""
    words = list(items)
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(names: Iterable[object], most: int = 5) -> str:
    """Users' names in a sentence: 'a', 'b' and 'c'."""
    return listed((f"'{name}'" for name in names), most)


def shortened(text: str, most: int = 50) -> str:
    """Users' text on one line, cut to a length that suits a message."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def titled(subject: str, by: Sequence[str], size: str) -> str:
    """A result's title: 'Histogram of age by sex, 150 values'."""
    return f"{subject}{f' by {listed(by)}' if by else ''}, {size}"
