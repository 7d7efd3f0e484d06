"""How exports write names, and the forms in which they are compared."""

import polars as pl

UNDECOMPOSED = {"ø": "o", "æ": "ae", "œ": "oe", "ß": "ss", "ł": "l", "đ": "d", "ð": "d", "ı": "i"}


INITIALS = r"(?:\p{Lu}\p{Ll}{0,2}\.[- ]{0,2}|\p{Lu}-)*\p{Lu}\p{Ll}{0,2}\.(?:-?\p{Ll}\.)?"

SUFFIX = r"[JS]n?r\.?|II|III|IV|2nd|3rd"

GROUP = (
    r"(?i)\b(?:groups?|consortium|collaborat\w+|investigators|committee|team|network|society"
    r"|association|initiative|project|study|council|trial|panel|task force|on behalf)\b"
)

ET_AL = r"(?i)^\W*(?:et al\.?|others)?\W*$"


def folded(text: pl.Expr) -> pl.Expr:
    """Lower-case words with no accents or punctuation, one space apart."""
    return (
        text.str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(r"[\p{Mn}'’`ʼ]", "")
        .str.replace_many(list(UNDECOMPOSED), list(UNDECOMPOSED.values()))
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
    counts = frame.select(key, value).drop_nulls().group_by(key, value).len()
    is_alone = counts[key].is_unique()
    rivals = counts.filter(~is_alone).sort(
        *preferred, "len", value, descending=[True] * (len(preferred) + 1) + [False]
    )
    return pl.concat([counts.filter(is_alone), rivals.unique(key, keep="first")]).drop("len")


def with_name_forms(names: pl.DataFrame) -> pl.DataFrame:
    """From `written`, add `name` ('Surname, Given'), and its `full` and `short` keys.

    The short key has initials for given names. The two are equal when only initials are known.
    """
    name = pl.col("name")
    given = pl.col("given")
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
