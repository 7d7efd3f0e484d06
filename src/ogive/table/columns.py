"""Refers to users' columns in Polars expressions."""

import polars as pl


def col(name: str) -> pl.Expr:
    """The column with exactly this name. `pl.col` would read `*` and `^...$` as patterns."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def pick(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """These columns, without starting a query. With none, the frame keeps its height."""
    if not names:
        return pl.DataFrame(height=frame.height)
    return pl.DataFrame([frame.get_column(name) for name in names])


def unnamed(column: pl.Series) -> pl.Series:
    """Many methods of a series look it up by its name, which fails if that reads as a pattern."""
    return column.alias("")


def present(name: str, dtype: pl.DataType) -> pl.Expr:
    """True where the column has a usable value: not null, NaN or infinite."""
    if dtype.is_float():
        return col(name).is_finite().fill_null(False)
    return col(name).is_not_null()
