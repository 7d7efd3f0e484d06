"""The forms that a cell's text can take. A column's type follows from how often each occurs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

EXAMPLES = 3
MOST_TEXTS = 5000


class Form(NamedTuple):
    """`detail` is a number's unit, a date's formats or a missing mark's spelling."""

    kind: str
    detail: str = ""


class Example(NamedTuple):
    block: int
    row: int
    text: str


@dataclass
class Evidence:
    """The forms in one column. A count of 0 means seen, but counted under another form."""

    counts: dict[Form, int] = field(default_factory=dict)
    examples: dict[Form, list[Example]] = field(default_factory=dict)
    texts: dict[str, None] = field(default_factory=dict)
    """The first distinct cells of those forms whose reading depends on their exact spelling."""

    def add(self, form: Form, count: int) -> None:
        self.counts[form] = self.counts.get(form, 0) + count

    def add_texts(self, texts: Iterable[str]) -> None:
        new = (text for text in texts if text not in self.texts)
        self.texts |= dict.fromkeys(islice(new, MOST_TEXTS - len(self.texts)))

    def absorb(self, other: "Evidence") -> None:
        """Add the evidence of later rows."""
        for form, count in other.counts.items():
            self.add(form, count)
        for form, later in other.examples.items():
            earlier = self.examples.setdefault(form, [])
            known = {example.text for example in earlier}
            earlier += [example for example in later if example.text not in known]
            del earlier[EXAMPLES:]
        self.add_texts(other.texts)

    def seen(self) -> "Evidence":
        """The same forms, with nothing counted."""
        return Evidence(dict.fromkeys(self.counts, 0), texts=dict(self.texts))

    def of(self, *kinds: str) -> Mapping[Form, int]:
        return {form: count for form, count in self.counts.items() if form.kind in kinds}

    def shown(self, forms: Iterable[Form]) -> list[str]:
        """The examples of these forms, in the order of the rows."""
        examples = sorted(example for form in forms for example in self.examples.get(form, ()))
        return [example.text for example in examples]

    def count(self, *kinds: str) -> int:
        return sum([count for form, count in self.counts.items() if form.kind in kinds])

    def weight(self, *kinds: str) -> int:
        """The count, in which a form that was only seen counts once."""
        return sum([count or 1 for form, count in self.counts.items() if form.kind in kinds])


BLANK = "blank"
MARK = "mark"
TRIMMED = "trimmed"
FLAGGED = "flagged"
GAPS = (BLANK, MARK, TRIMMED, FLAGGED)
"""Forms that say nothing of a column's type. The last two count cells that have another too."""
