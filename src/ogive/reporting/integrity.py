"""The report's section on whether the table can be trusted."""

import re
from dataclasses import replace
from functools import partial

import polars as pl

from ogive.descriptive.check import Check
from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.plots.spec import Chart
from ogive.reporting.brief import Brief
from ogive.reporting.leads import Lead, Topic
from ogive.reporting.pictures import grouped_bars
from ogive.results.document import Document
from ogive.table.kinds import NUMBER_KINDS, PRIVATE_KINDS
from ogive.table.names import unused
from ogive.table.screening import SCREENED_ROWS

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
_DOUBT = 4.5
_HARMLESS = -7
_MOST_ROWS_DRAWN = 20
_ABOUT_GAPS = {"na_missing", "mostly_missing", "empty", "missing_weights"}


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
        [*checked.contents(), *brief.structure.derivations()],
        checked.sections(),
        findings,
        gaps,
        command=command,
    )
    leads = [Lead(f, command, chart(f), _size(brief, f), _first_clause(f)) for f in findings]
    return Topic(document, [_sharpened(brief, checked, lead) for lead in leads])


def _first_clause(finding: Finding) -> str:
    """Up to the first stop, colon or semicolon that is not inside a quoted name."""
    found = re.match(r"(?s)(?:'[^']*'|[^'])*?(?=[.:;] |, so |\.$)", finding.message)
    return f"{found[0]}." if found else ""


def _sharpened(brief: Brief, checked: Check, lead: Lead) -> Lead:
    if lead.finding.code == "subtotals":
        return _subtotals(brief, lead)
    if lead.finding.code == "duplicates" and not _are_surely_copies(brief, checked):
        return replace(lead, size=_HARMLESS)
    if lead.finding.code == "stacked_measures":
        name, key = lead.finding.columns
        return replace(lead, command=brief.command("describe", name, by=key))
    if lead.finding.code == "na_missing":
        return _doubt_about_na(checked, lead)
    return lead


def _are_surely_copies(brief: Brief, checked: Check) -> bool:
    """Whether many rows repeat, though some column all but tells the others apart."""
    others = checked.rows - checked.duplicate_rows
    is_many = checked.duplicate_rows >= max(checked.rows / 100, 3)
    return is_many and max(brief.distinct.values()) >= 0.8 * others


def _doubt_about_na(checked: Check, lead: Lead) -> Lead:
    """It leads where NA among labels makes up most of what is missing, as 'no garage' would."""
    gaps = dict(checked.table.select("column", "missing").iter_rows())
    doubtful = sum(gaps.get(name, 0) for name in lead.finding.columns)
    missing = sum(gaps.values())
    if doubtful < max(0.8 * missing, 0.03 * checked.rows * len(gaps), 1):
        return lead
    headline = (
        f"{doubtful:,} of the {missing:,} missing values are NA among labels, where it may be a "
        "label too."
    )
    return replace(lead, size=_DOUBT, headline=headline)


def _subtotals(brief: Brief, lead: Lead) -> Lead:
    """With the largest rows drawn, and the command that adds up the others."""
    amounts = brief.of_kind(*NUMBER_KINDS)
    if not amounts:
        return lead
    message = lead.finding.message
    head = brief.source.head(SCREENED_ROWS, amounts)
    named = [name for name in amounts if f"'{name}' adds up" in message]
    column = named[0] if named else max(amounts, key=lambda name: head[name].cast(float).sum())
    condition = message.partition(' Keep the others with where "')[2].removesuffix('".')
    chart = partial(_largest_rows, brief, column, condition)
    if not condition:
        return replace(lead, chart=chart)
    command = brief.command("describe", column, weighted=False, stats="sum", where=condition)
    return replace(lead, chart=chart, command=command)


def _largest_rows(brief: Brief, column: str, condition: str) -> Chart:
    flag = unused("is_kept", brief.source.schema)
    head = brief.source.derive(**{flag: condition or "True"}).head(SCREENED_ROWS, [column, flag])
    rows = head.select(value=pl.nth(0), is_kept=pl.nth(1)).with_row_index("row", 1)
    rows = rows.drop_nulls("value").sort("value", descending=True).head(_MOST_ROWS_DRAWN)
    spec = grouped_bars(
        [f"row {row:,}" for row in rows["row"]],
        ["row" if is_kept else "sum of other rows" for is_kept in rows["is_kept"]],
        rows["value"].to_list(),
        down=None,
        colour=None,
        axis=column,
    )
    title = f"The {rows.height} largest values of {column}"
    return Chart(title, spec, f"{title}, with those that add up other rows marked.", "subtotals")


def _size(brief: Brief, finding: Finding) -> float:
    """Spellings in a column that is never analysed change no number, nor do a few odd labels."""
    names = {*finding.columns}
    only_names = bool(names) and names <= {
        *brief.of_kind(*PRIVATE_KINDS),
        *brief.structure.clusters,
        brief.structure.unit,
    }
    if finding.code in ("unreadable_values", "mixed_values") and only_names:
        return _HARMLESS
    if finding.code == "label_variants" and names <= {*brief.of_kind(*PRIVATE_KINDS)}:
        return _HARMLESS
    is_labels = finding.code == "mixed_values" and all(brief.distinct[n] <= 12 for n in names)
    return _HARMLESS if is_labels else 0.5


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
