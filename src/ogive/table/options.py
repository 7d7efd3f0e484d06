"""The reading options, checked once at the door."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from ogive.errors import OptionError
from ogive.formatting import folded
from ogive.table.kinds import KINDS, Kind
from ogive.table.names import as_names, match_column
from ogive.validation import check_choice

Marks = str | float | Iterable[str | float]
Missing = Marks | Mapping[str, Marks]

WHITESPACE = " "
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "whitespace": WHITESPACE}
_SEPARATOR_SPELLINGS = {**SEPARATORS, "\\t": "\t", "pipe": "|", "space": " ", r"\s+": " "}


@dataclass(frozen=True)
class Options:
    """What the user said about a file. None leaves a choice to the evidence."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | int | None = None
    day_first: bool | None = None
    year_first: bool = False
    missing: Mapping[str | None, tuple[str, ...]] = field(default_factory=dict)
    """Marks by column name; those under None hold in every column."""
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    labels: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Columns that a fitted model knows as text, each with the labels that it saw."""

    @classmethod
    def of(
        cls, separator: str | None, missing: Missing | None, kinds: Any, **rest: Any
    ) -> "Options":
        options = cls(
            separator=_separator(separator), missing=_missing(missing), kinds=_kinds(kinds), **rest
        )
        if options.decimal is not None:
            check_choice("decimal", options.decimal, (".", ","))
        if options.year_first and options.day_first is not None:
            raise OptionError("Give year_first or day_first, not both.")
        header = options.header
        if not (header is None or header is False or (isinstance(header, int) and header > 0)):
            raise OptionError(
                f"header is {header!r}; give the header's line, counting from 1, or False for none."
            )
        try:
            "".encode(options.encoding or "utf-8")
        except LookupError:
            raise OptionError(
                f"'{options.encoding}' is not an encoding; give one such as cp1251 or shift_jis."
            ) from None
        return options

    def as_arguments(self) -> list[str]:
        """The same choices, as the command takes them."""
        plain = ("sheet", "separator", "decimal", "encoding", "header")
        words = [f"--{name}={value}" for name in plain if (value := getattr(self, name))]
        words += ["--no-header"] if self.header is False else []
        words += {None: [], True: ["--day-first"], False: ["--month-first"]}[self.day_first]
        if self.year_first:
            words.append("--year-first")
        for column, marks in self.missing.items():
            words.append(f"--missing={f'{column}=' if column else ''}{','.join(marks)}")
        return words + [f"--kinds={column}={kind}" for column, kind in self.kinds.items()]

    def marks(self, column: str) -> tuple[str, ...]:
        """The values that the user calls missing in this column."""
        return (*self.missing.get(None, ()), *(_entry(self.missing, column) or ()))

    def keeps_labels(self, column: str) -> bool:
        """An empty list of marks says that labels such as NA are real."""
        return () in (self.missing.get(None), _entry(self.missing, column))

    def kind(self, column: str) -> Kind | None:
        return _entry(self.kinds, column)

    def known_labels(self, column: str) -> frozenset[str] | None:
        return _entry(self.labels, column)

    def declared_kinds(self, columns: Collection[str]) -> dict[str, Kind]:
        """The kinds under the table's own names. Any name that it lacks is an error."""
        for name in filter(None, self.missing):
            match_column(name, columns)
        return {match_column(name, columns): kind for name, kind in self.kinds.items()}


def _entry(settings: Mapping[Any, Any], column: str) -> Any:
    if not settings:
        return None
    if column in settings:
        return settings[column]
    alike = (value for key, value in settings.items() if key and folded(key) == folded(column))
    return next(alike, None)


def _separator(separator: str | None) -> str | None:
    if separator is None:
        return None
    separator = _SEPARATOR_SPELLINGS.get(separator, separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise OptionError(
            f"separator is {separator!r}; give one ASCII character, 'tab' or 'whitespace'."
        )
    return separator


def _missing(missing: Missing | None) -> dict[str | None, tuple[str, ...]]:
    if missing is None:
        return {}
    lists: Mapping[Any, Any] = missing if isinstance(missing, Mapping) else {None: missing}
    return {
        name: tuple(filter(None, map(str.strip, as_names(marks)))) for name, marks in lists.items()
    }


def _kinds(kinds: Any) -> dict[str, Kind]:
    if not isinstance(kinds, Mapping | None):
        raise OptionError("kinds maps column names to kinds, as in {'zip': 'identifier'}.")
    return {
        str(name): cast(Kind, check_choice("a kind", kind, KINDS))
        for name, kind in (kinds or {}).items()
    }
