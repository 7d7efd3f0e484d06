"""Says what reading did: findings where it bears on the numbers, notes for `check` elsewhere."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from ogive.findings import Finding, counted, listed, quoted
from ogive.table.files.assembly import Assembly
from ogive.table.files.blocks import Aside, Opened
from ogive.table.values import dates
from ogive.table.values.dates import DATES, Moment
from ogive.table.values.forms import EXAMPLES, MARK, TRIMMED, Evidence, Example, Form
from ogive.table.values.labels import NA, Label
from ogive.table.values.numbers import EITHER, NUMBERS, SURE, Number
from ogive.table.values.rules import Rule, filled, unread

_MOST_COLUMNS = 10
_MOST_FILES = 3


def findings_of(assembly: Assembly) -> list[Finding]:
    findings = list(dict.fromkeys(f for file in assembly.files for f in file.findings))
    for file in [file for file in assembly.files if file.above or file.below or file.headers][
        :_MOST_FILES
    ]:
        findings += _set_aside(file, assembly.survey.ends[id(file)], len(assembly.files) > 1)
    for name, message in unsettled(assembly).items():
        if assembly.choices[name].reason == "decimal":
            findings.append(Finding("ambiguous_numbers", "warning", message, (name,)))
    return [*findings, *_na_choice(assembly), *_stray_values(assembly), *_mixed_marks(assembly)]


def _set_aside(file: Opened, end: int, name_file: bool) -> Iterator[Finding]:
    below = [Aside(end + aside.line, aside.text) for aside in file.below]
    for place, asides in (("above", file.above), ("below", below)):
        if asides:
            lines = [
                f"{file.line_word} {aside.line:,} ('{_short(aside.text)}')" for aside in asides
            ]
            message = (
                f"Set aside {counted(len(asides), file.line_word)} {place} the data"
                f"{f' in {file.name!r}' * name_file}: {listed(lines, 12)}."
            )
            hint = " If the header is elsewhere, set header= to its line." * (place == "above")
            yield Finding("lines_set_aside", "note", message + hint)
    if file.headers:
        repeats = listed(f"line {line:,}" for line in file.headers)
        message = (
            f"Set aside {repeats}{f' of {file.name!r}' * name_file}, where the header comes again."
        )
        yield Finding("lines_set_aside", "note", message)


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 50 else text[:49] + "…"


def _na_choice(assembly: Assembly) -> Iterator[Finding]:
    cells: dict[bool, dict[str, int]] = defaultdict(dict)
    options = assembly.survey.options
    for name, choice in assembly.choices.items():
        count = assembly.survey.evidence[name].counts.get(Form(MARK, NA))
        is_settled = choice.reason or options.keeps_labels(name)
        if count and isinstance(choice.rule, Label) and not is_settled:
            cells[NA in choice.rule.marks][name] = count
    for is_missing, counts in sorted(cells.items()):
        where = f"{quoted(counts, 3)} ({counted(sum(counts.values()), 'cell')})"
        if is_missing:
            message = f"Read NA as missing in {where}. If it is a label there, set missing=''."
        else:
            message = f"Kept NA as a label in {where}. If it means missing, set missing='NA'."
        yield Finding("na_missing" if is_missing else "na_label", "note", message, tuple(counts))


def _stray_values(assembly: Assembly) -> Iterator[Finding]:
    strays = {}
    for name, choice in assembly.choices.items():
        rule = choice.rival if choice.reason == "mixed" and choice.rival else choice.rule
        if forms := unread(rule, assembly.survey.evidence[name]):
            strays[name] = rule, forms
    for name, (rule, forms) in list(strays.items())[:_MOST_COLUMNS]:
        yield _strays_in(assembly, name, rule, forms)
    if rest := list(strays)[_MOST_COLUMNS:]:
        count = sum(sum(strays[name][1].values()) for name in rest)
        message = f"{counted(count, 'more value')} in {quoted(rest)} could not be read either."
        yield Finding("unreadable_values", "warning", message, tuple(rest))


def _strays_in(assembly: Assembly, name: str, rule: Rule, forms: dict[Form, int]) -> Finding:
    found, count = assembly.survey.evidence[name], sum(forms.values())
    examples = sorted(example for form in forms for example in found.examples.get(form, ()))
    shown = listed(_located(assembly, examples[:EXAMPLES]))
    noun, kind = {Number: ("number", "continuous"), Moment: ("date", "date")}.get(
        type(rule), ("yes or no", "boolean")
    )
    are_not = f"is not a {noun}" if count == 1 else f"are not {noun}s"
    facts = f"{count:,} of the {filled(found):,} values in '{name}' {are_not}"
    facts += f" ({'such as ' * (count > min(len(examples), EXAMPLES))}{shown})" * bool(shown)
    if isinstance(assembly.choices[name].rule, Label):
        way_out = f"To read the rest as {noun}s, set kinds={{{name!r}: {kind!r}}}."
        return Finding("mixed_values", "warning", f"{facts}, so it is text. {way_out}", (name,))
    message = (
        f"{facts} and {'is' if count == 1 else 'are'} left out as missing. Correct the file, "
        f"list the marks in missing=, or keep the text with kinds={{{name!r}: 'category'}}."
    )
    if count == 1 and examples and examples[0][:2] == (0, 0):
        first = assembly.survey.parts[0]
        line = first.first_line + first.block.lines_of([0])[0]
        message += f" If that {first.file.line_word} holds the names, set header={line}."
    return Finding("unreadable_values", "warning", message, (name,))


def _located(assembly: Assembly, examples: Sequence[Example]) -> Iterator[str]:
    for number, row, text in examples:
        part = assembly.survey.parts[number]
        line = part.first_line + part.block.lines_of([row])[0]
        of_file = f" of '{part.file.name}'" * (len(assembly.files) > 1)
        yield f"'{_short(text)}' in {part.file.line_word} {line:,}{of_file}"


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
        name: f"In '{name}', {explain[choice.reason](assembly.survey.evidence[name])}"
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
    return min(example for form in forms for example in found.examples[form]).text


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
    choice, found = assembly.choices[name], assembly.survey.evidence[name]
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
        yield "date_format", f"Read the dates in \0 {'day' if rule.day_first else 'month'} first."
    if isinstance(rule, Moment) and any("%y" in text for text in rule.spellings):
        years = "1930 to 2029" if rule.are_births else "1970 to 2069"
        yield "date_format", f"Read the two-digit years in \0 as {years}."
    if rule.dtype == pl.Datetime("us", "UTC"):
        yield "date_format", "Converted the times in \0 to UTC."
