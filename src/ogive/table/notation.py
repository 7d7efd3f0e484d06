"""How a file wrote a column, so that a model's new rows can be read in the same way."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, TypedDict

from ogive.findings import Finding

if TYPE_CHECKING:
    from ogive.table.options import Options
    from ogive.table.values.rules import Rule


class Notation(TypedDict, total=False):
    missing: list[str]
    decimal: str
    day_first: bool
    unit: str


def notation_of(rule: "Rule") -> Notation:
    from ogive.table.values.dates import Moment
    from ogive.table.values.numbers import Number

    if isinstance(rule, Number):
        found = Notation(unit=rule.unit) if rule.unit else Notation()
        return found | Notation(decimal=rule.mark) if rule.mark else found
    if isinstance(rule, Moment) and any(text[:2] in ("%d", "%m") for text in rule.spellings):
        return Notation(day_first=rule.order == "dmy")
    return Notation()


def with_marks(
    notations: Mapping[str, Notation], columns: list[str], options: "Options"
) -> dict[str, Notation]:
    """The notations, with the missing marks that the user declared."""
    found = dict(notations)
    for name in columns if options.missing else ():
        if marks := options.marks(name):
            known = found.get(name, Notation())
            found[name] = known | Notation(missing=[*known.get("missing", ()), *marks])
    return found


def other_unit(column: str, fitted: Notation, given: Notation) -> Iterator[Finding]:
    """Bare numbers are taken to be in the model's unit, but a bare share may be no percent."""
    known = fitted.get("unit")
    own = given.get("unit")
    if known and own != known and (own or (known == "%" and given.get("decimal"))):
        message = (
            f"The model was fitted on '{column}' in '{known}', and the new rows have it "
            f"{f'in {own!r}' if own else 'with no unit'}. The numbers were taken as printed."
        )
        yield Finding("mixed_units", "warning", message, (column,))
