"""How a reader wants a result shown: its decimals, and the words for its columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ogive.caching import cached_property
from ogive.errors import OptionError
from ogive.results.advice import for_python
from ogive.table.table import Table
from ogive.validation import check_count

if TYPE_CHECKING:
    from ogive.plots.spec import Chart

LONGEST_DESCRIPTION = 60
"""A longer description, such as a survey's question, goes in a footnote."""
_MOST_DIGITS = 15

# Where a name stands in a title, and in a model's term. Elsewhere it may be an ordinary word.
_BEFORE = (
    *(", ", " of ", " by ", " to ", " for ", " from ", " and ", " against ", " over ", " minus "),
    *("fitted ", "difference in ", "the group "),
)
_AFTER = "by|and|against|in|beside|minus|out of|that is|within|below|about|under|="
_IN_TITLE = (
    rf"(?:^|(?<=\w\()|{'|'.join(f'(?<={words})' for words in _BEFORE)})"
    rf"({{names}})(?=$|[,;:)]|\.(?: |$)| (?:{_AFTER}) | \()"
)
_IN_TERM = r"(?:^|(?<=[:(]))({names})(?=$|[:)^\[])(?![^\[]*\])"


@dataclass(frozen=True)
class Style:
    digits: int | None = None
    """Decimals in tables. By default each column gets those that its values need."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    columns: Collection[str] = ()
    """The user's own column names, which a heading never respells."""
    advice: Callable[[str], str] = for_python
    """Puts the options that a message advises in the syntax of the interface in use."""

    @classmethod
    def of(cls, table: Table) -> "Style":
        return cls(descriptions=table.descriptions, columns=frozenset(table.columns))

    @classmethod
    def asked(cls, digits: int | None, descriptions: Mapping[str, str] | None) -> "Style":
        """From a user's options."""
        given = {} if descriptions is None else descriptions
        is_mapping = isinstance(given, Mapping)
        if not (
            is_mapping and all(isinstance(text, str) for pair in given.items() for text in pair)
        ):
            raise OptionError(
                "descriptions gives a text for each column's name, such as "
                f"{{'bwt': 'Birth weight (g)'}}; got {descriptions!r}."
            )
        places = None if digits is None else check_count("digits", digits, 0, _MOST_DIGITS)
        return cls(places, dict(given))

    def updated(self, other: "Style") -> "Style":
        """With the digits and descriptions that `other` states."""
        return replace(
            self,
            digits=self.digits if other.digits is None else other.digits,
            descriptions={**self.descriptions, **other.descriptions},
            columns=other.columns or self.columns,
        )

    @cached_property
    def labels(self) -> dict[str, str]:
        """The descriptions that can stand for a name: short, and of one column only."""
        uses = Counter(self.descriptions.values())
        return {
            name: text
            for name, text in self.descriptions.items()
            if 0 < len(text) <= LONGEST_DESCRIPTION and uses[text] == 1
        }

    def label(self, column: str) -> str:
        return self.labels.get(column, column)

    def title(self, text: str) -> str:
        """'Histogram of bwt' as 'Histogram of Birth weight'."""
        return self._relabelled(_IN_TITLE, text)

    def term(self, text: str) -> str:
        """'race[black]' as 'Ethnicity[black]'."""
        return self._relabelled(_IN_TERM, text)

    def chart(self, chart: "Chart") -> "Chart":
        if not self.labels:
            return chart
        from ogive.plots.figure import relabelled

        return relabelled(chart, self.title, self.term)

    def names_in(self, term: str) -> list[str]:
        """The described columns in a model's term."""
        if term in self.descriptions:
            return [term]
        pattern = _pattern(_IN_TERM, self.descriptions, term)
        return re.findall(pattern, term) if pattern else []

    def _relabelled(self, places: str, text: str) -> str:
        if text in self.labels:
            return self.labels[text]
        pattern = _pattern(places, self.labels, text)
        return re.sub(pattern, lambda found: self.labels[found[1]], text) if pattern else text


def _pattern(places: str, names: Collection[str], text: str) -> str:
    present = sorted((name for name in names if name and name in text), key=len, reverse=True)
    return places.format(names="|".join(map(re.escape, present))) if present else ""
