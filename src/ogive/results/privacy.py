"""Keeps the labels of personal columns, identifiers and free text out of results."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from ogive.engine.judging import judge_labels, judge_levels
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.errors import ColumnError
from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.table.kinds import PRIVATE_KINDS
from ogive.table.table import Table

TO_SHOW = "declare it a category in kinds= when reading"


def private_columns(table: Table, columns: Iterable[str]) -> list[str]:
    """Those whose labels may show only if they are named in `by`."""
    return [name for name in columns if table.kind(name) in PRIVATE_KINDS]


def private_labels(rows: Rows, columns: Sequence[str]) -> list[str]:
    """In a table of counts each label comes once, which alone does not make it an identifier."""
    judge_labels(rows, columns)
    table = rows.table

    def is_tallied(name: str) -> bool:
        is_known_private = table.is_personal(name) or name in table.declared_kinds
        return rows.counted and table.kind(name) == "identifier" and not is_known_private

    return [name for name in private_columns(table, columns) if not is_tallied(name)]


def refuse_private(table: Table, columns: Iterable[str], way_out: str) -> None:
    """For a result that would consist of these columns' labels."""
    if private := private_columns(table, columns):
        raise ColumnError(
            f"{quoted(private)} holds identifiers or free text, which the result would show. "
            f"{way_out}, or {TO_SHOW}."
        )


def numbered(labels: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    """With each label of these columns replaced by its position among the sorted ones, from 1."""
    return labels.with_columns(labels[name].rank("dense").cast(pl.Int64) for name in columns)


def hidden(levels: Levels, private: list[str], noun: str) -> tuple[Levels, list[Finding]]:
    """The levels with these columns `numbered`, and a note that says so. `noun` is plural."""
    if not private:
        return levels, []
    return replace(levels, labels=numbered(levels.labels, private)), [numbered_note(private, noun)]


def hidden_side(rows: Rows, side: Levels) -> tuple[Levels, list[Finding]]:
    """One column's levels, as a side of a contingency table shows them."""
    judge_levels(rows, side)
    return hidden(side, private_labels(rows, side.labels.columns), "labels")


def numbered_note(private: list[str], noun: str) -> Finding:
    message = (
        f"{quoted(private)} holds identifiers or free text, so the {noun} are numbered in its "
        f"sorted order. To show the labels, {TO_SHOW}."
    )
    return Finding("hidden_labels", "note", message, tuple(private))
