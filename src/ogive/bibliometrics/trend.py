"""Documents per year, how fast they grew, and that story in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.completeness import capped_years, first_partial_year, report_partial
from ogive.bibliometrics.growth import FEWEST_YEARS, LEVEL, Growth, fit_growth
from ogive.bibliometrics.records import Export
from ogive.formatting import format_number, pluralize

INCOMPLETE = "incomplete"
_SCHEMA = {"year": pl.Int64, "documents": pl.Int64}


@dataclass(frozen=True)
class Trend:
    years: pl.DataFrame
    """Every year in the files or asked for: `year documents chosen complete fitted`."""
    growth: Growth | None
    from_analysis: bool
    """Whether the counts are those of "Analyze results", not of the records."""

    @property
    def shown(self) -> pl.DataFrame:
        """The years asked for, with a `note` on each whose count cannot be taken as it stands."""
        year = pl.col("year")
        held = year.filter(pl.col("documents") > 0)
        note = (
            pl.when(~year.is_between(held.min(), held.max()))
            .then(pl.lit("not in the files"))
            .when(~pl.col("complete"))
            .then(pl.lit(INCOMPLETE))
        )
        return self.years.with_columns(note=note).filter("chosen").drop("chosen")

    def marked(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table of years, with the notes beside it if there are any."""
        notes = self.shown.select("year", "note")
        if not notes["note"].count():
            return table
        notes = notes.with_columns(pl.col("note").fill_null(""))
        return table.join(notes, on="year", how="left", maintain_order="left")


def analysed_years(exports: Sequence[Export]) -> pl.DataFrame:
    """`search year documents` from "Analyze results" files. A file given twice counts once."""
    frames = [
        export.counts.filter(field="year").select(
            search=pl.lit(export.search), year=pl.col("label").cast(pl.Int64), documents="documents"
        )
        for export in exports
    ]
    distinct = {tuple(frame.drop("search").sort("year").rows()): frame for frame in frames}
    return pl.concat(distinct.values())


def yearly_counts(
    documents: pl.DataFrame, exports: Sequence[Export], log: Log
) -> tuple[dict[int, int], set[int], bool]:
    """The best counts on offer, the years that a cap spoils, and whether they are Scopus's own."""
    analysed = analysed_years(exports)
    capped = capped_years(exports, analysed.height > 0, log)
    if analysed.is_empty() or not (capped or documents.is_empty()):
        if analysed.height:
            log.found(
                "counts_unused",
                "note",
                "The trend counts the records, not the 'Analyze results' file. Give that file "
                "alone for the trend of the whole search.",
            )
        return dict(documents["year"].drop_nulls().value_counts().iter_rows()), capped, False
    if (searches := analysed["search"].n_unique()) > 1:
        log.found(
            "overlapping_counts",
            "warning",
            f"The counts of {searches} searches are added up, so a document that two of them found "
            "counts twice. by='search' shows each one.",
        )
    return dict(analysed.group_by("year").agg(pl.col("documents").sum()).iter_rows()), set(), True


def trend_of(
    documents: pl.DataFrame,
    exports: Sequence[Export],
    years: list[int] | None,
    last: int | None,
    complete_through: int | None,
    log: Log,
) -> Trend:
    counts, spoilt, from_analysis = yearly_counts(documents, exports, log)
    partial = first_partial_year(counts, exports, complete_through)
    covered = list(range(min(counts), max(counts) + 1)) if counts else []
    chosen = (years or covered)[-(last or 0) :]
    if partial:
        unfinished = [year for year in covered if year >= partial[0]]
        report_partial([year for year in unfinished if year in chosen], partial[1], log)
        spoilt |= set(unfinished)
    year = pl.col("year")
    rows = [(each, counts.get(each, 0)) for each in sorted({*covered, *chosen})]
    frame = pl.DataFrame(rows, _SCHEMA, orient="row").with_columns(
        chosen=year.is_in(chosen), complete=year.is_in(list(set(covered) - spoilt))
    )
    used = frame.filter("chosen", "complete")
    fit = fit_growth(*used.select(*_SCHEMA).cast(pl.Float64).to_numpy().T)
    fitted = used.select(year, fitted=pl.Series(fit[1]) if fit else pl.lit(None, pl.Float64))
    frame = frame.join(fitted, on="year", how="left", maintain_order="left")
    return Trend(frame, fit[0] if fit else None, from_analysis)


def story(trend: Trend) -> list[str]:
    """The trend in a few sentences."""
    shown = trend.years.filter("chosen")
    if not (total := sum(shown["documents"])):
        return []
    verb = "Scopus counts" if trend.from_analysis else "The files hold"
    held = shown.filter(pl.col("documents") > 0)["year"]
    span = span_of([year for year in shown["year"] if held[0] <= year <= held[-1]])
    sentences = [f"{verb} {pluralize(total, 'document')} from {span}."]
    complete = shown.filter("complete").select(*_SCHEMA).rows()
    if len(complete) > 1:
        (start, first) = complete[0]
        (end, final) = complete[-1]
        peak, most = max(complete, key=lambda row: (row[1], row[0]))
        summit = f", with a peak of {most:,} in {peak}" if most > max(first, final) else ""
        sentences.append(f"Output went from {first:,} in {start} to {final:,} in {end}{summit}.")
    if trend.growth:
        return sentences + _growth_sentences(trend.growth)
    if sum(documents > 0 for _, documents in complete) >= FEWEST_YEARS:
        return [*sentences, "The counts are too few or too uneven for a growth rate."]
    return [
        *sentences,
        f"There are too few years for a growth rate, which needs {FEWEST_YEARS} complete ones.",
    ]


def _format_rate(rate: float) -> str:
    return f"{format_number(round(100 * rate, 2), 2)}%"


def _pace(rate: float) -> str:
    return f"{'grew' if rate > 0 else 'fell'} by {_format_rate(abs(rate))} a year"


def _growth_sentences(growth: Growth) -> list[str]:
    interval = f"{LEVEL:.0%} CI {_format_rate(growth.ci_low)} to {_format_rate(growth.ci_high)}"
    period = f"From {growth.first_year} to {growth.last_year}"
    if growth.doubling_time and growth.doubling_low and growth.doubling_high:
        times = [
            format_number(t, 2)
            for t in (growth.doubling_time, growth.doubling_low, growth.doubling_high)
        ]
        whole = "{} it {} ({}), doubling every {} years ({} to {}).".format(
            period, _pace(growth.rate), interval, *times
        )
    elif growth.ci_high < 0:
        whole = f"{period} it {_pace(growth.rate)} ({interval})."
    else:
        rate = _format_rate(growth.rate)
        whole = f"{period} there is no clear rise or fall: {rate} a year ({interval})."
    if growth.rate_before is None or growth.rate_after is None:
        return [whole]
    return [
        whole,
        f"That average hides a change around {growth.change_year}: output "
        f"{_pace(growth.rate_before)} until then, and {_pace(growth.rate_after)} after.",
    ]


def span_of(years: list[int]) -> str:
    """'2016', '2016-2019' or '2012, 2015'."""
    if len(years) > 1 and years[-1] - years[0] == len(years) - 1:
        return f"{years[0]}-{years[-1]}"
    return ", ".join(map(str, years))
