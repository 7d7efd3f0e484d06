"""Counts the forms in columns of text. Columns are stacked, so a wide table costs no more."""

from collections.abc import Sequence

import polars as pl

from ogive.table.columns import unnamed
from ogive.table.values import dates, durations, labels, numbers
from ogive.table.values.forms import (
    BLANK,
    EXAMPLES,
    FLAGGED,
    MARK,
    MOST_TEXTS,
    TRIMMED,
    Evidence,
    Example,
    Form,
)

_LONGEST_VALUE = 60
_LONG_DIGITS = 16


def stacked(columns: Sequence[pl.Series]) -> pl.Series:
    """Columns of one type and length, end to end."""
    return unnamed(pl.concat(columns, rechunk=len(columns[0]) < 10_000))


def unstacked(values: pl.Series, names: Sequence[str]) -> list[pl.Series]:
    height = len(values) // len(names)
    return [values.slice(at * height, height).alias(name) for at, name in enumerate(names)]


def count_forms(
    text: pl.Series,
    among: pl.Series | None,
    into: Sequence[Evidence],
    block: int,
    watched: Sequence[int] = (),
) -> None:
    """Add the forms of stacked cells, or of those chosen by `among`, to each column's evidence.

    The columns at the positions `watched` keep the text of every cell.
    """
    height = len(text) // len(into)
    cells = text.to_frame("raw").with_row_index("at")
    cells = cells.drop_nulls() if among is None else cells.filter(among)
    if cells.is_empty():
        return
    distinct = cells.group_by(pl.col("at").floordiv(height).alias("column"), "raw").agg(
        pl.len(), pl.col("at").min() % height
    )
    distinct = distinct.with_columns(text=labels.trimmed(distinct["raw"]))
    cell, kind = pl.col("text"), pl.col("kind")
    padded = distinct.filter(cell != pl.col("raw"), cell != "")
    if padded.height:
        for column, count in padded.group_by("column").agg(pl.col("len").sum()).iter_rows():
            into[column].add(Form(TRIMMED), count)
    forms = _with_flags(_with_forms(distinct)).sort("at")
    totals = forms.group_by("column", "kind", "detail").agg(
        pl.col("len").sum(), pl.col("at", "text").head(EXAMPLES)
    )
    for column, name, detail, count, rows, texts in totals.iter_rows():
        form = Form(name, detail)
        into[column].add(form, count)
        into[column].examples[form] = [
            Example(block, row, text[:_LONGEST_VALUE])
            for row, text in zip(rows, texts, strict=True)
        ]
    is_short_date = kind.is_in(dates.DATES) & cell.str.contains(dates.SHORT_DATE)
    telling = kind.is_in(["truth", "comma"]) | pl.col("column").is_in(watched) | is_short_date
    telling |= (kind == "whole") & (cell.str.len_bytes() >= _LONG_DIGITS)
    if (kept := forms.filter(telling)).height:
        texts = pl.when(is_short_date).then(cell.str.head(8)).otherwise(cell)
        firsts = texts.unique(maintain_order=True).head(MOST_TEXTS)
        for column, spellings in kept.group_by("column").agg(firsts).iter_rows():
            into[column].add_texts(spellings)


def _with_flags(forms: pl.DataFrame) -> pl.DataFrame:
    """A value with a flag after it counts under its own form, and again as flagged."""
    flagged = (forms["kind"] == "word") & forms["text"].str.contains(f"[0-9%:](?:{numbers.FLAG})$")
    if not flagged.any():
        return forms
    cells = forms.filter(flagged).with_columns(raw="text").drop("kind", "detail")
    bare = _with_forms(cells.with_columns(numbers.unflagged(cells["text"]))).with_columns(
        text="raw"
    )
    is_value = pl.col("kind").is_in([*numbers.NUMBERS, MARK])
    plain = pl.lit("")
    return pl.concat(
        [
            forms.filter(~flagged),
            bare.filter(is_value),
            bare.filter(is_value).with_columns(kind=pl.lit(FLAGGED), detail=plain),
            bare.filter(~is_value).with_columns(kind=pl.lit("word"), detail=plain),
        ]
    )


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
        .when(cell.str.contains(durations.PATTERN))
        .then(pl.lit(durations.DURATION))
        .otherwise(pl.lit("word"))
    )
    return pl.concat(parts).with_columns(
        kind.fill_null(word), detail=pl.when(kind.is_null()).then(pl.lit("")).otherwise("detail")
    )
