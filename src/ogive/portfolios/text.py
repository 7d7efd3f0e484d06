"""Expressions that compare and tidy names, and the choice of one spelling among several."""

import polars as pl

_UNDECOMPOSED = {"ø": "o", "æ": "ae", "œ": "oe", "ß": "ss", "ł": "l", "đ": "d", "ð": "d", "ı": "i"}


def folded(text: pl.Expr) -> pl.Expr:
    """Lower-case words with no accents or punctuation, one space apart."""
    return (
        text.str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(r"[\p{Mn}'’`ʼ]", "")
        .str.replace_many(list(_UNDECOMPOSED), list(_UNDECOMPOSED.values()))
        .str.replace_all(r"[^\p{L}\p{N}]+", " ")
        .str.strip_chars()
    )


def filled(text: pl.Expr) -> pl.Expr:
    """The text without its margins, or null if that leaves nothing."""
    return text.str.strip_chars().replace("", None)


def items(text: pl.Expr, separator: str = ";") -> pl.Expr:
    """A cell as the list of its non-empty items."""
    return text.str.split(separator).list.eval(filled(pl.element()).drop_nulls())


def spread(frame: pl.DataFrame, *lists: str) -> pl.DataFrame:
    """A row for each item of these parallel lists, and none where they are empty or null."""
    return frame.filter(pl.col(lists[0]).list.len() > 0).explode(*lists)


def commonest(frame: pl.DataFrame, key: str, value: str, *preferred: pl.Expr) -> pl.DataFrame:
    """Each key's most frequent value, among those that rank highest by `preferred`."""
    return (
        frame.drop_nulls([key, value])
        .group_by(key, value)
        .len()
        .sort(*preferred, "len", value, descending=[True] * (len(preferred) + 1) + [False])
        .unique(key, keep="first")
        .drop("len")
    )
