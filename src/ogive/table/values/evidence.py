"""Counts the forms in columns of text. Columns are stacked, so a wide table costs no more."""

from collections.abc import Sequence

import polars as pl

from ogive.table.columns import unnamed
from ogive.table.values import dates, labels, numbers
from ogive.table.values.forms import BLANK, EXAMPLES, MARK, TRIMMED, Evidence, Example, Form

_LONGEST_VALUE = 60


def stacked(columns: Sequence[pl.Series]) -> pl.Series:
    """Columns of one type and length, end to end."""
    return unnamed(pl.concat(columns, rechunk=len(columns[0]) < 10_000))


def unstacked(values: pl.Series, names: Sequence[str]) -> list[pl.Series]:
    height = len(values) // len(names)
    return [values.slice(at * height, height).alias(name) for at, name in enumerate(names)]


def count_forms(
    text: pl.Series, among: pl.Series | None, into: Sequence[Evidence], block: int
) -> None:
    """Add the forms of stacked cells, or of those chosen by `among`, to each column's evidence."""
    height = len(text) // len(into)
    cells = text.to_frame("raw").with_row_index("at")
    cells = cells.drop_nulls() if among is None else cells.filter(among)
    if cells.is_empty():
        return
    distinct = cells.group_by(pl.col("at").floordiv(height).alias("column"), "raw").agg(
        pl.len(), pl.col("at").min() % height
    )
    distinct = distinct.with_columns(text=labels.trimmed(distinct["raw"]))
    cell = pl.col("text")
    padded = distinct.filter(cell != pl.col("raw"), cell != "")
    if padded.height:
        for column, count in padded.group_by("column").agg(pl.col("len").sum()).iter_rows():
            into[column].add(Form(TRIMMED), count)
    forms = _with_forms(distinct).sort("at")
    totals = forms.group_by("column", "kind", "detail").agg(
        pl.col("len").sum(), pl.col("at", "text").head(EXAMPLES)
    )
    for column, kind, detail, count, rows, texts in totals.iter_rows():
        form = Form(kind, detail)
        into[column].add(form, count)
        into[column].examples[form] = [
            Example(block, row, text[:_LONGEST_VALUE])
            for row, text in zip(rows, texts, strict=True)
        ]


def _with_forms(cells: pl.DataFrame) -> pl.DataFrame:
    cell, kind = pl.col("text"), pl.col("kind")
    is_mark = cell.is_in(list(labels.MARKS))
    quick = (
        pl.when(cell == "")
        .then(pl.lit(BLANK))
        .when(is_mark)
        .then(pl.lit(MARK))
        .when(cell.str.contains(f"(?i-u)^(?:{'|'.join(labels.TRUTHS)})$"))
        .then(pl.lit("truth"))
        .otherwise(numbers.plain_kind(cell))
    )
    cells = cells.with_columns(kind=quick, detail=pl.when(is_mark).then(cell).otherwise(pl.lit("")))
    hopeful = kind.is_null() & (cell.str.len_bytes() <= _LONGEST_VALUE)
    hopeful &= cell.str.contains(numbers.DIGIT)
    parts = [cells.filter(~hopeful)]
    rest = cells.filter(hopeful)
    if rest.height:
        is_date = rest["text"].str.contains(dates.PATTERN)
        for part, find_forms in (
            (rest.filter(is_date), dates.date_forms),
            (rest.filter(~is_date), numbers.written_forms),
        ):
            if part.height:
                parts.append(part.with_columns(find_forms(part["text"])))
    word = (
        pl.when(cell.is_in(labels.REGIONS))
        .then(pl.lit("region"))
        .when(cell.str.contains("^[A-Z]{2}$"))
        .then(pl.lit("initials"))
        .otherwise(pl.lit("word"))
    )
    return pl.concat(parts).with_columns(
        kind.fill_null(word), detail=pl.when(kind.is_null()).then(pl.lit("")).otherwise("detail")
    )
