"""The user's corrections to which institution a spelling names."""

import os
from collections.abc import Mapping
from itertools import product

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.countries import country_code
from ogive.bibliometrics.records import scrubbed, with_texts
from ogive.bibliometrics.text import folded
from ogive.errors import OptionError
from ogive.table.reading import read

Aliases = Mapping[str, str | None] | pl.DataFrame | str | os.PathLike[str]

# A column of the addresses and one of the aliases, the closest match first.
_MATCHES = (
    *(("address", "spelling"), ("spelling", "spelling")),
    *(("address", "loose"), ("spelling", "loose"), ("automatic", "loose")),
)


def read_aliases(aliases: Aliases) -> pl.DataFrame:
    """`spelling`, `country` (a code, or null for any) and `institution` (null for none)."""
    if isinstance(aliases, Mapping):
        frame = pl.DataFrame(
            list(aliases.items()), {"spelling": pl.String, "institution": pl.String}, orient="row"
        )
    else:
        frame = read(aliases).to_polars().rename(str.lower)
    if not {"spelling", "institution"} <= set(frame.columns):
        raise OptionError(
            "aliases needs the columns 'spelling' and 'institution', as save_aliases writes them."
        )
    cells = with_texts(frame, "country").select("spelling", "country", "institution")
    # A saved cell that could run as a formula starts with an apostrophe.
    cells = scrubbed(cells.select(pl.all().cast(pl.String).str.replace(r"^'([=+@-])", "$1")), Log())
    country = pl.col("country")
    code = pl.coalesce(country_code(folded(country)), country.str.to_uppercase())
    return cells.with_columns(country=code).drop_nulls("spelling")


def corrected(addresses: pl.DataFrame, aliases: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Set `institution` by the closest match: the whole address, its spelling, or its group."""
    rules = aliases.with_columns(listed=True, loose=folded(pl.col("spelling")))
    frame = addresses.with_columns(automatic="institution", settled=False)
    for (column, match), scoped in product(_MATCHES, (True, False)):
        key = folded(pl.col(column)) if match == "loose" else pl.col(column)
        chosen = rules if scoped else rules.filter(pl.col("country").is_null())
        on = ["key", "country"] if scoped else ["key"]
        chosen = chosen.select("country", "listed", key=match, given="institution")
        chosen = chosen.select(*on, "listed", "given").unique(on, keep="last")
        applies = pl.col("listed").fill_null(False) & ~pl.col("settled")
        frame = (
            frame.with_columns(key=key)
            .join(chosen, on=on, how="left", nulls_equal=True, maintain_order="left")
            .with_columns(
                institution=pl.when(applies).then("given").otherwise("institution"),
                settled=pl.col("settled") | applies,
            )
            .drop("key", "listed", "given")
        )
    changed = frame.filter(pl.col("institution").ne_missing(pl.col("automatic")))
    cases = changed.select("spelling", "institution")
    log.changed("affiliations", "corrected by an alias", "You asked for it.", cases)
    return frame.drop("automatic", "settled")
