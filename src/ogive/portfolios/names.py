"""How exports write people's names, and the forms in which names are compared."""

import polars as pl

from ogive.portfolios.text import folded

INITIALS = r"(?:\p{Lu}\p{Ll}{0,2}\.[- ]{0,2}|\p{Lu}-)*\p{Lu}\p{Ll}{0,2}\.(?:-?\p{Ll}\.)?"
SUFFIX = r"[JS]n?r\.?|II|III|IV|2nd|3rd"
GROUP = (
    r"(?i)\b(?:groups?|consortium|collaborat\w+|investigators|committee|team|network|society"
    r"|association|initiative|project|study|council|trial|panel|task force|on behalf)\b"
)
ET_AL = r"(?i)^\W*(?:et al\.?|others)?\W*$"


def with_name_forms(names: pl.DataFrame) -> pl.DataFrame:
    """From `written`, add `name` ('Surname, Given'), and its `full` and `short` keys.

    The short key has initials for given names. The two are equal when only initials are known.
    """
    written = pl.col("written").str.replace_all("[‐‑–]", "-")
    inside = rf"(?:,| ) ?({SUFFIX})(,| |$)"
    plain = written.str.replace(inside, "$2").str.strip_chars(", ")
    name = (
        pl.when(plain.str.contains(",", literal=True))
        .then(plain)
        .otherwise(plain.str.replace(rf"^(.+?) ({INITIALS})$", "$1, $2"))
    )
    names = names.with_columns(name=name, suffix=written.str.extract(inside).fill_null(""))
    # With neither comma nor initials, the surname comes last.
    turned = pl.col("name").str.replace(r"^([^,]+) ([^,\s]+)$", "$2, $1").str.splitn(",", 2).struct
    # Web of Science runs initials together: 'Peng, RD'.
    given = turned.field("field_1").fill_null("")
    given = (
        pl.when(given.str.contains(r"^\s*\p{Lu}{2,3}$"))
        .then(given.str.replace_all("", " "))
        .otherwise(given)
    )
    names = names.with_columns(
        surname=folded(turned.field("field_0")).str.replace_all(" ", "", literal=True),
        given=folded(given),
    )
    stem = pl.concat_str("surname", folded(pl.col("suffix")), pl.lit(""), separator="|")
    ending = pl.when(pl.col("suffix") != "").then(", " + pl.col("suffix")).otherwise(pl.lit(""))
    return names.with_columns(
        name=pl.col("name") + ending,
        full=stem + pl.col("given"),
        short=stem + pl.col("given").str.replace_all(r"(\w)\w+", "$1"),
    ).drop("suffix", "given")
