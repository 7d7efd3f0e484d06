"""From addresses to institutions and countries."""

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.countries import country_names
from ogive.bibliometrics.organisations.addresses import Spelling, read_addresses
from ogive.bibliometrics.organisations.aliases import corrected
from ogive.bibliometrics.organisations.spellings import group_spellings
from ogive.bibliometrics.text import commonest


def identify(uses: pl.DataFrame, aliases: pl.DataFrame | None, log: Log) -> pl.DataFrame:
    """For each distinct `address` and `database`: `spelling`, `institution` and `country`."""
    frame = uses.group_by("address", "database").len("uses").sort("address", "database")
    addresses = read_addresses(frame)
    groups = group_spellings(addresses)
    numbers = {spelling: number for number, spelling in enumerate(groups)}
    frame = frame.with_columns(
        country=pl.Series([address.country for address in addresses], dtype=pl.String),
        number=pl.Series([a.spelling and numbers[a.spelling] for a in addresses], dtype=pl.Int64),
    ).join(_spellings(groups), on="number", how="left", maintain_order="left")
    frame = frame.join(_institutions(frame), on="group", how="left", maintain_order="left")
    _log_changes(frame, log)
    frame = frame.select("address", "database", "spelling", "institution", "country", "uses")
    return frame if aliases is None else corrected(frame, aliases, log)


def _spellings(groups: dict[Spelling, int]) -> pl.DataFrame:
    schema = {"spelling": pl.String, "abbreviated": pl.Boolean, "group": pl.Int64}
    rows = [(s.text, s.abbreviated, g) for s, g in groups.items()]
    frame = pl.DataFrame(rows, schema, orient="row")
    return frame.with_columns(number=pl.int_range(pl.len()))


def _institutions(frame: pl.DataFrame) -> pl.DataFrame:
    """Each group's usual spelling. Smaller namesakes add their country, and then a number."""
    frame = frame.drop_nulls("group")
    spelt_out = ~pl.col("abbreviated") & pl.col("spelling").str.contains(r" .*\p{Ll}")
    is_parent = pl.col("spelling").str.contains("(?i)univer[sz]i")  # Not one of its schools.
    has_acronym = pl.col("spelling").str.contains(r"^[A-Z]{2}")
    named = (
        frame.group_by("group", "spelling", "abbreviated")
        .agg(pl.col("uses").sum())
        .with_columns(total=pl.col("uses").sum().over("group"))
        .sort(
            spelt_out, is_parent, "uses", ~has_acronym, "spelling", descending=[*[True] * 4, False]
        )
        .unique("group", keep="first")
        .join(commonest(frame, "group", "country"), on="group", how="left")
        .sort("total", "group", descending=[True, False])
        .with_columns(institution="spelling")
    )
    name = pl.col("institution")
    country = pl.col("country").replace(country_names()).fill_null("no country")
    for mark in (country, pl.col("group").cum_count().over(name)):
        marked = pl.format("{} ({})", name, mark)
        named = named.with_columns(pl.when(name.is_first_distinct()).then(name).otherwise(marked))
    return named.select("group", "institution")


def _log_changes(frame: pl.DataFrame, log: Log) -> None:
    frame = frame.sort("uses", descending=True, maintain_order=True)
    address = pl.col("address")
    spelling = pl.col("spelling")
    name = pl.col("institution")
    country = pl.col("country").replace(country_names())
    last = address.str.extract(r"([^,]*)$").str.strip_chars()
    merged = frame.filter(~name.str.starts_with(spelling), ~spelling.str.starts_with(name))
    for change, reason, cases in [
        (
            "organisation picked out",
            "An address also names departments, streets and towns.",
            frame.drop_nulls("spelling").select(address, spelling),
        ),
        (
            "spelling merged",
            "It differs only in language, abbreviation, word order or an acronym.",
            merged.select(spelling, name).unique(maintain_order=True),
        ),
        (
            "no organisation found",
            "The address names only a department or a place. An alias can supply one.",
            frame.filter(spelling.is_null(), address != country.fill_null("")).select(address),
        ),
        (
            "country given its standard name",
            "Databases spell countries differently.",
            frame.filter(last != country).select(last, country),
        ),
        (
            "no country found",
            "The address does not end with a country.",
            frame.filter(country.is_null()).select(address),
        ),
    ]:
        log.changed("affiliations", change, reason, cases)
