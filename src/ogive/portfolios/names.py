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
    name, given = pl.col("name"), pl.col("given")
    inside = rf"(?:,| ) ?({SUFFIX})(,| |$)"
    names = names.with_columns(name=pl.col("written").str.replace_all("[‐‑–]", "-")).with_columns(
        name.str.replace(inside, "$2").str.strip_chars(", "),
        suffix=name.str.extract(inside).fill_null(""),
    )
    bare = pl.when(~name.str.contains(",", literal=True)).then(name)
    names = names.with_columns(bare.str.replace(rf"^(.+?) ({INITIALS})$", "$1, $2").fill_null(name))
    # With neither comma nor initials, the surname comes last.
    turned = bare.str.replace(r"^([^,]+) ([^,\s]+)$", "$2, $1").fill_null(name)
    halves = turned.str.splitn(",", 2).struct.rename_fields(["surname", "given"])
    # Web of Science runs initials together: 'Peng, RD'.
    run_together = pl.when(given.str.contains(r"^\s*\p{Lu}{2,3}$")).then(given)
    names = names.with_columns(halves.alias("halves")).unnest("halves")
    names = names.with_columns(
        folded(pl.col("surname")).str.replace_all(" ", "", literal=True),
        folded(run_together.str.replace_all("", " ").fill_null(given).fill_null("")),
    )
    stem = pl.concat_str("surname", folded(pl.col("suffix")), pl.lit(""), separator="|")
    ending = pl.when(pl.col("suffix") != "").then(", " + pl.col("suffix")).otherwise(pl.lit(""))
    return names.with_columns(
        name=name + ending,
        full=stem + given,
        short=stem + given.str.replace_all(r"(\w)\w+", "$1"),
    ).drop("suffix", "given")
