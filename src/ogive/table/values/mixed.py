"""Columns of a workbook or of JSON in which some cells are typed numbers and others are text.

The numbers travel beside the text, so that no decimal mark or unit is ever applied to them.
"""

import polars as pl

from ogive.table.columns import unnamed

MIXED = pl.Struct({"number": pl.Float64, "text": pl.String})


def mixed(numbers: pl.Series, text: pl.Series) -> pl.Series:
    """A cell has a number or a text, and never both."""
    return pl.DataFrame({"number": numbers, "text": text}).to_struct(numbers.name)


def parted(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The numbers and the text of a mixed column, each under its name."""
    numbers, text = unnamed(column).struct.unnest()
    return numbers.alias(column.name), text.alias(column.name)


def filled_in(values: pl.Series, others: pl.Series) -> pl.Series:
    """The values, with the others where they have none."""
    return unnamed(values).fill_null(unnamed(others)).alias(values.name)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype == MIXED:
        numbers, text = parted(column)
        return filled_in(text, as_text(numbers))
    text = unnamed(column).cast(pl.String)
    return (text.str.strip_suffix(".0") if column.dtype.is_float() else text).alias(column.name)
