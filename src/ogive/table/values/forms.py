"""The forms that a cell's text can take. A column's type follows from how often each occurs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

EXAMPLES = 3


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

    def add(self, form: Form, count: int) -> None:
        self.counts[form] = self.counts.get(form, 0) + count

    def absorb(self, other: "Evidence") -> None:
        """Add the evidence of later rows."""
        for form, count in other.counts.items():
            self.add(form, count)
        for form, later in other.examples.items():
            earlier = self.examples.setdefault(form, [])
            known = {example.text for example in earlier}
            earlier += [example for example in later if example.text not in known]
            del earlier[EXAMPLES:]

    def seen(self) -> "Evidence":
        """The same forms, with nothing counted."""
        return Evidence(dict.fromkeys(self.counts, 0))

    def of(self, *kinds: str) -> Mapping[Form, int]:
        return {form: count for form, count in self.counts.items() if form.kind in kinds}

    def count(self, *kinds: str) -> int:
        return sum([count for form, count in self.counts.items() if form.kind in kinds])

    def weight(self, *kinds: str) -> int:
        """The count, in which a form that was only seen counts once."""
        return sum([count or 1 for form, count in self.counts.items() if form.kind in kinds])


BLANK, MARK, TRIMMED = "blank", "mark", "trimmed"
GAPS = (BLANK, MARK, TRIMMED)
"""Forms that say nothing of a column's type. TRIMMED counts cells that have another form too."""
