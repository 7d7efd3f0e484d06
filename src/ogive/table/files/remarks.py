"""Says what reading did: findings where it bears on the numbers, notes for `check` elsewhere."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

from ogive.findings import Finding
from ogive.formatting import listed, pluralize, quoted, shortened
from ogive.table.files.assembly import Assembly
from ogive.table.files.blocks import Aside, Opened
from ogive.table.files.losses import located, not_of_kind, reading_of
from ogive.table.personal import without_contacts
from ogive.table.values import dates
from ogive.table.values.dates import DATES, Moment
from ogive.table.values.durations import DURATION
from ogive.table.values.forms import EXAMPLES, MARK, TRIMMED, Evidence, Form
from ogive.table.values.labels import NA, Label
from ogive.table.values.numbers import EITHER, NUMBERS, OTHER_MARK, SURE, Number
from ogive.table.values.rules import Choice, filled, unread

_MOST_COLUMNS = 10
_MOST_FILES = 3


def findings_of(assembly: Assembly) -> list[Finding]:
    findings = list(dict.fromkeys(f for file in assembly.files for f in file.findings))
    trimmed = [file for file in assembly.files if file.above or file.below or file.headers]
    for file in trimmed[:_MOST_FILES]:
        findings += _set_aside(file, assembly.inspection.ends[id(file)], len(assembly.files) > 1)
    if rest := trimmed[_MOST_FILES:]:
        count = sum(len(file.above) + len(file.below) + len(file.headers) for file in rest)
        message = (
            f"Set aside {pluralize(count, 'line')} in {pluralize(len(rest), 'more file')} too."
        )
        findings.append(Finding("lines_set_aside", "note", message))
    for name, message in unsettled(assembly).items():
        if assembly.choices[name].reason == "decimal":
            findings.append(Finding("ambiguous_numbers", "warning", message, (name,)))
    for tell in (_na_choice, _mixed_values, _mixed_marks, _doubts, _flags, _mixed_offsets):
        findings += tell(assembly)
    return findings


def _set_aside(file: Opened, end: int, name_file: bool) -> Iterator[Finding]:
    below = [Aside(end + aside.line, aside.text) for aside in file.below]
    for place, asides in (("above", file.above), ("below", below)):
        if asides:
            lines = [
                f"{file.line_word} {aside.line:,} ('{shortened(without_contacts(aside.text))}')"
                for aside in asides
            ]
            message = (
                f"Set aside {pluralize(len(asides), file.line_word)} {place} the data"
                f"{f' in {file.shown!r}' if name_file else ''}: {listed(lines, 12)}."
            )
            hint = (
                " If the header is elsewhere, set header= to its line." if place == "above" else ""
            )
            yield Finding("lines_set_aside", "note", message + hint)
    if file.headers:
        repeats = listed(f"{file.line_word} {line:,}" for line in file.headers)
        message = (
            f"Set aside {repeats}{f' of {file.shown!r}' if name_file else ''}, where the header "
            "comes again."
        )
        yield Finding("lines_set_aside", "note", message)


def _na_choice(assembly: Assembly) -> Iterator[Finding]:
    cells: dict[bool, dict[str, int]] = defaultdict(dict)
    options = assembly.inspection.options
    for name, choice in assembly.choices.items():
        count = assembly.inspection.evidence[name].counts.get(Form(MARK, NA))
        is_settled = choice.reason or options.keeps_labels(name)
        if count and isinstance(choice.rule, Label) and not is_settled:
            cells[NA in choice.rule.marks][name] = count
    for is_missing, counts in sorted(cells.items()):
        where = f"{quoted(counts, 3)} ({pluralize(sum(counts.values()), 'cell')} of the file)"
        if is_missing:
            message = f"Read NA as missing in {where}. If it is a label there, set missing=''."
        else:
            message = f"Kept NA as a label in {where}. If it means missing, set missing='NA'."
        yield Finding("na_missing" if is_missing else "na_label", "note", message, tuple(counts))


def _mixed_values(assembly: Assembly) -> Iterator[Finding]:
    rivals = {
        name: choice.rival
        for name, choice in assembly.choices.items()
        if choice.reason == "mixed" and choice.rival
    }
    for at, (name, rule) in enumerate(rivals.items()):
        found = assembly.inspection.evidence[name]
        forms = unread(rule, found)
        examples = sorted(example for form in forms for example in found.examples.get(form, ()))
        shown = [located(assembly, each) for each in examples[:EXAMPLES] if at < _MOST_COLUMNS]
        noun, kind = reading_of(rule)
        facts = not_of_kind(name, noun, sum(forms.values()), filled(found), shown)
        way_out = f"To read the rest as {noun}s, set kinds={{{name!r}: {kind!r}}}."
        yield Finding("mixed_values", "warning", f"{facts}, so it is text. {way_out}", (name,))


def _doubts(assembly: Assembly) -> Iterator[Finding]:
    """Each guess that another reading rivals, with the option that settles it."""
    for name, choice in assembly.choices.items():
        if choice.doubt:
            code, sentence = _doubt(name, choice, assembly.inspection.evidence[name])
            yield Finding(code, "warning", f"In '{name}', {sentence}", (name,))


def _doubt(name: str, choice: Choice, found: Evidence) -> tuple[str, str]:
    rule = choice.rule
    as_labels, as_amounts = (f"kinds={{{name!r}: {kind!r}}}" for kind in ("category", "continuous"))
    match choice.doubt, rule:
        case "thousands", Number(mark=mark):
            shown = _example(found, found.of(*EITHER["."], *EITHER[","]))
            value = rule.read(pl.Series([shown]))[0]
            return "ambiguous_numbers", (
                f"{shown} beside {_example(found, found.of('whole'))} could have a decimal mark or "
                f"a thousands separator, and was read as {value:g}. Set decimal={mark!r} to "
                f"confirm that, or decimal={OTHER_MARK[mark]!r}."
            )
        case "lists", _:
            return "ambiguous_numbers", (
                f"{_example(found, found.of(*SURE[',']))} was read with a decimal comma, which the "
                f"rest of the file does not use. If it is a list, set {as_labels}; if it is a "
                f"number, {as_amounts}."
            )
        case "scales", Number(unit=unit):
            return "mixed_units", (
                f"some values have '{unit}' and others have no unit, so they may be on two scales. "
                f"All were read as printed, without the '{unit}'. Correct the file, or set "
                f"{as_amounts} to confirm that, or {as_labels} to keep the text."
            )
        case "rounded", _:
            return "rounded_integers", (
                f"whole numbers such as {next(iter(found.texts))} stand beside others "
                "with a point or an exponent, so all were rounded to about 16 digits. To keep "
                f"them as written, set kinds={{{name!r}: 'identifier'}}."
            )
        case "year_first", Moment(order=order):
            return "ambiguous_dates", (
                f"{next(iter(found.texts))} could have its year first or last, and was read with "
                f"it {'first' if order == 'ymd' else 'last'}. Set year_first=True, or "
                "day_first=True or False (--year-first, --day-first, --month-first)."
            )
    return "ambiguous_dates", (
        f"{_example(found, found.of(DURATION))} was read as hours and minutes, and could be "
        f"minutes and seconds. Set {as_amounts} to confirm that, or {as_labels} to keep the text."
    )


def _flags(assembly: Assembly) -> Iterator[Finding]:
    rules = assembly.reading.rules.items()
    if names := [name for name, rule in rules if isinstance(rule, Number) and rule.flagged]:
        message = (
            f"Some values in {quoted(names)} have a flag after them, such as p for provisional. "
            f"The numbers were read without it; to keep it, set kinds={{{names[0]!r}: 'category'}}."
        )
        yield Finding("flagged_values", "note", message, tuple(names))


def _mixed_offsets(assembly: Assembly) -> Iterator[Finding]:
    rules = assembly.reading.rules.items()
    dated = {name: rule.spellings for name, rule in rules if isinstance(rule, Moment)}
    if names := [name for name, spellings in dated.items() if len(dates.offsets_of(spellings)) > 1]:
        message = (
            f"The times in {quoted(names)} are at several offsets, so they were converted to UTC, "
            "and their days and months are UTC's. A time with no offset was taken as UTC."
        )
        yield Finding("mixed_offsets", "note", message, tuple(names))


def _mixed_marks(assembly: Assembly) -> Iterator[Finding]:
    rules = assembly.reading.rules.items()
    if names := [name for name, rule in rules if isinstance(rule, Number) and rule.either_mark]:
        message = (
            f"In {quoted(names)} some numbers have a decimal point and some a decimal comma. Each "
            "was read as written, and one such as 1,234 as most of its column. Set decimal= to "
            "allow one mark only."
        )
        yield Finding("mixed_decimals", "warning", message, tuple(names))


def unsettled(assembly: Assembly) -> dict[str, str]:
    """Why each ambiguous column was left as text, and the option that settles it."""
    explain = {"decimal": _which_mark, "order": _which_order}
    return {
        name: f"In '{name}', {explain[choice.reason](assembly.inspection.evidence[name])}"
        for name, choice in assembly.choices.items()
        if choice.reason in explain
    }


def _which_mark(found: Evidence) -> str:
    return (
        f"{_example(found, found.of(*EITHER['.'], *EITHER[',']))} could have a decimal mark or a "
        "thousands separator, so the column was left as text. Set decimal= to the file's decimal "
        "mark, '.' or ','."
    )


def _which_order(found: Evidence) -> str:
    forms = found.of(*DATES)
    days, months = ([f for f in forms if dates.order_of(f) is order] for order in (True, False))
    if days and months:
        cause = f"{_example(found, days)} has its day first and {_example(found, months)} its month"
    else:
        shown = _example(found, filter(dates.needs_order, forms))
        cause = f"{shown} could have its day or its month first, and no other date tells"
    return f"{cause}. Set day_first=True or False (--day-first, --month-first)."


def _example(found: Evidence, forms: Iterable[Form]) -> str:
    return next(iter(found.shown(forms)), "a value")


def notes_of(assembly: Assembly) -> list[Finding]:
    """How values were spelled. Columns that share a remark share its note."""
    columns: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in assembly.names:
        for remark in _remarks_on(assembly, name):
            columns[remark].append(name)
    notes = list(dict.fromkeys(note for file in assembly.files for note in file.notes))
    notes += [
        Finding(code, "note", sentence.replace("\0", quoted(names)), tuple(names))
        for (code, sentence), names in columns.items()
    ]
    for name, message in unsettled(assembly).items():
        if assembly.choices[name].reason == "order":
            notes.append(Finding("ambiguous_dates", "warning", message, (name,)))
    return notes


def _remarks_on(assembly: Assembly, name: str) -> Iterator[tuple[str, str]]:
    """Each code and sentence, with a NUL in place of the columns."""
    choice, found = assembly.choices[name], assembly.inspection.evidence[name]
    rule = choice.rule
    marks = sorted(form.detail for form in found.of(MARK))
    if isinstance(rule, Label):
        marks = [mark for mark in rule.marks if mark != NA or choice.reason]
        if found.of(TRIMMED):
            yield "trimmed_labels", "Removed the spaces around labels in \0."
        if choice.reason == "codes":
            yield "codes", "Kept \0 as codes, digit for digit. Set kinds= to read one as numbers."
    if marks:
        yield "missing_marks", f"Read {quoted(marks)} as missing in \0."
    if isinstance(rule, Number) and found.of(*NUMBERS):
        if rule.mark == ",":
            yield "number_format", "Read \0 with a decimal comma and any points as thousands."
        elif found.of(*EITHER[","], SURE["."][1]):
            yield "number_format", "Read the commas in \0 as thousands separators."
        if rule.unit:
            yield "units", f"Dropped '{rule.unit}' from the numbers in \0, leaving them as printed."
    if isinstance(rule, Moment) and any(re.match("%[dm].%[dm]", text) for text in rule.spellings):
        yield (
            "date_format",
            f"Read the dates in \0 {'day' if rule.order == 'dmy' else 'month'} first.",
        )
    if isinstance(rule, Moment) and any("%y" in text for text in rule.spellings):
        years = "1930 to 2029" if rule.are_births else "1970 to 2069"
        yield "date_format", f"Read the two-digit years in \0 as {years}."
