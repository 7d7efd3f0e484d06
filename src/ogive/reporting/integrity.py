"""The report's section on whether the table can be trusted."""

import re
from dataclasses import replace

from ogive.descriptive.check import Check
from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.plots.spec import Chart
from ogive.reporting.brief import Brief
from ogive.reporting.leads import Lead, Topic
from ogive.results.document import Document
from ogive.table.kinds import PRIVATE_KINDS

_QUOTE_NO_VALUES = {
    "repeated_keys",
    "label_variants",
    "empty",
    "constant",
    "mostly_missing",
    "na_label",
    "na_missing",
    "codes",
    "trimmed_labels",
    "repeated_names",
}
# Text from outside its column, which may have slipped out of a private one.
_STRAY_TEXT = {
    "lines_set_aside": r"(?<=\d) \('.*?'\)(?=(?:,| and) \w+ \d| and \d|\.(?: If the|$))",
    "total_row": r"(?<=the last row \()'(?!(?i:grand )?\w+:?', ).*', ",
    "unreadable_values": (
        r"(?:(?<=\()|(?<=such as )|(?<=[\d'], )|(?<=[\d'] and ))'.*?' in (?=\w+ \d)"
        r"|(?<='): '(?!category'}).*(?=\.$)"
    ),
}
_ABOUT_GAPS = {"mostly_missing", "empty", "missing_weights"}


def integrity(brief: Brief, checked: Check, notes: list[Finding], drawn: dict[str, Chart]) -> Topic:
    """`drawn` has each column's chart."""
    unchecked = (f for f in brief.rows.findings if f.code != "missing_codes")
    found = dict.fromkeys([*unchecked, *checked.findings])
    findings = [*(_discreet(brief, finding) for finding in found), *notes]
    gaps = checked.charts() if checked.complete_rows < checked.rows else []
    command = brief.command("check", weighted=False)

    def chart(finding: Finding) -> Chart | None:
        if finding.code in _ABOUT_GAPS:
            return gaps[0] if gaps else None
        return drawn.get(finding.columns[0]) if finding.columns else None

    document = Document(
        "Integrity",
        {},
        checked.sentences()[1:],
        checked.sections(),
        findings,
        gaps,
        command=command,
    )
    return Topic(document, [Lead(f, command, chart(f), _size(brief, f)) for f in findings])


def _size(brief: Brief, finding: Finding) -> float:
    """Spellings in a column that is never analysed change no number."""
    idle = finding.code == "label_variants" and {*finding.columns} <= {
        *brief.of_kind(*PRIVATE_KINDS)
    }
    return -7 if idle else 0.5


def _discreet(brief: Brief, finding: Finding) -> Finding:
    """The finding, without any example that it quotes from an identifier or free text."""
    table = brief.table
    if finding.code == "subtotals":
        found, _, condition = finding.message.partition(" Keep the others with where ")
        tested = [
            n for n in table.schema if re.search(rf"{re.escape(n)}`? (==|!=|not) ", condition)
        ]
        if any(table.kind(name) in PRIVATE_KINDS for name in tested):
            return replace(finding, message=f"{found} The check command says how to drop them.")
    private = [n for n in finding.columns if n in table.schema and table.kind(n) in PRIVATE_KINDS]
    if not private and finding.code in _STRAY_TEXT and brief.of_kind(*PRIVATE_KINDS):
        return _without_stray_text(finding)
    if not private or finding.code in _QUOTE_NO_VALUES:
        return finding
    message = (
        f"Reading {quoted(private)} needs a look ({finding.code.replace('_', ' ')}). The details "
        "quote its values, so they are shown by the check command and not here."
    )
    return replace(finding, message=message)


def _without_stray_text(finding: Finding) -> Finding:
    message = re.sub(_STRAY_TEXT[finding.code], "", finding.message, flags=re.DOTALL)
    return replace(finding, message=message)
