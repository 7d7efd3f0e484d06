"""One measurement's moments per group, with the errors that its sampling design gives them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import Batch, for_rows, to_floats
from ogive.engine.columns import effective_sizes
from ogive.engine.levels import Levels, enclosing
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign, ones
from ogive.errors import DataError, LimitError
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted
from ogive.results.wording import infinite_values, missing_labels, missing_values
from ogive.stats import intervals, shape
from ogive.stats.inference import TStatistic, t_critical
from ogive.summaries.kernel import Flags, Floats, Integers
from ogive.summaries.moments import Moments
from ogive.summaries.runs import Runs, sum_by
from ogive.table.columns import take_rows, unnamed

_FEW_CLUSTERS = 10
_MOST_JOINT = 400
_SCORES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Measure:
    """What is measured on a row: a column, its gap from another, or whether it has a label."""

    column: str
    minus: str | None = None
    label: Any = None
    written: str | None = None
    """The label as the file writes it."""

    @property
    def columns(self) -> list[str]:
        return [self.column] if self.minus is None else [self.column, self.minus]

    def __str__(self) -> str:
        return " minus ".join(f"'{name}'" for name in self.columns)

    def __call__(self, batch: Batch) -> Floats:
        if self.label is not None:
            labels = unnamed(batch.frame.get_column(self.column))
            labels = labels.fill_nan(None) if labels.dtype.is_float() else labels
            return (labels == self.label).cast(pl.Float64).fill_null(np.nan).to_numpy()
        if self.minus is None:
            return batch.values(self.column)
        first, second = (unnamed(batch.frame.get_column(name)) for name in self.columns)
        if first.dtype.is_integer() and second.dtype.is_integer():
            return to_floats(first.cast(pl.Int128) - second.cast(pl.Int128))
        with np.errstate(all="ignore"):
            return batch.values(self.column) - batch.values(self.minus)


@dataclass(frozen=True)
class GroupMoments:
    """Every array has an entry per group, NaN where undefined."""

    measure: Measure
    groups: Levels
    moments: Moments
    n: Floats
    mean: Floats
    sd: Floats
    population_sd: Floats
    skewness: Floats
    kurtosis: Floats
    size: Floats
    """The number of equally weighted values that would be as informative (Kish, 1965)."""
    se: Floats
    df: Floats
    findings: tuple[Finding, ...]
    variance_se: Floats | None = None
    """The linearised error of the variance, where there is a design."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, rows: Rows, measure: Measure, design: SurveyDesign | None = None) -> Self:
        """Summarise rows, which must be `design.rows` if there is a design."""
        is_plain = measure.minus is None and measure.label is None
        near, origins = rows.measured_from(measure.columns if is_plain else [])
        moments = near.fold(partial(_moments, measure), measure.columns)
        if origins:
            moments = moments.shifted(float(origins[measure.column]))
        n = moments.n(rows.counted)
        if not (found := n.sum()):
            raise DataError(f"{measure} has no finite values in the rows that count.")
        total = rows.groups.weight.sum() if rows.counted else rows.size
        findings = rows.findings + (design.findings if design else ())
        if found < total:
            findings += tuple(_left_out(rows, measure, total - found, bool(moments.infinite)))
        spread = moments.sd(0)
        df = np.where(n > 1, n - 1, np.nan)
        se = spread / np.sqrt(df)
        summary = moments.mean, spread * np.sqrt(n / df), spread, moments.skewness, moments.kurtosis
        sample = cls(measure, rows.groups, moments, n, *summary, n, se, df, findings)
        return sample if design is None else sample._surveyed(design)

    @classmethod
    def weighed(cls, rows: Rows, measure: Measure) -> Self:
        """Summarise independent rows, whatever their weights."""
        return cls.of(rows, measure, SurveyDesign.of(rows))

    def _surveyed(self, design: SurveyDesign) -> Self:
        domain = design.rows.complete(self.measure.columns)
        present = enclosing(self.groups, domain.groups)
        moments = Moments(self.moments.state[present])
        n = self.n[present]

        def placed(values: Floats) -> Floats:
            everywhere = np.full(len(self.n), np.nan)
            everywhere[present] = np.where(n > 1, values, np.nan)
            return everywhere

        varies = self.varies[present]
        unit = np.where(varies, self.population_sd[present], 1)
        scores = partial(_scores, self.measure, moments.mean, unit, moments.weight)
        if replicates := design.replicates:
            moved = replicates.deviations(domain, scores, self.measure.columns, ones)
            moved[:, 1] -= moved[:, 0] ** 2  # Each replicate's variance is about its own mean.
            variances = (replicates.scaled(moved) ** 2).sum(axis=2)
            df = np.full(len(n), replicates.df)
        else:
            variances, df = design.variances(domain, scores, self.measure.columns)
        errors = np.sqrt(variances) * varies[:, None]
        size = effective_sizes(domain) if domain.weighted else n
        return replace(
            self,
            size=np.fmax(placed(size), np.minimum(self.n, 1)),
            se=placed(errors[:, 0] * unit),
            df=placed(np.where(df > 0, df, np.nan)),
            variance_se=placed(errors[:, 1] * unit**2 * n / (n - 1)),
            findings=(*self.findings, *_few_clusters(design, df[n > 1])),
        )

    def only(self, which: Flags | Integers) -> Self:
        """Only these groups: those flagged, or those with these codes, in this order."""
        which = np.arange(len(self.n))[which]
        groups = replace(
            self.groups,
            labels=take_rows(self.groups.labels, which),
            rows=self.groups.rows[which],
            weight=self.groups.weight[which],
        )
        held = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {
            name: each[which] for name, each in held.items() if isinstance(each, np.ndarray)
        }
        moments = Moments(self.moments.state[which])
        return replace(self, groups=groups, moments=moments, **arrays)

    def own_rows(self, rows: Rows) -> Rows:
        """The rows of these groups alone, numbered as they are here."""
        if self.groups.labels.equals(rows.groups.labels):
            return rows
        return replace(rows, chosen=self.groups)

    @property
    def count(self) -> Integers:
        return self.n.astype(np.int64)

    @cached_property
    def whole_size(self) -> Floats:
        """The effective size, for methods that need a whole number."""
        return np.maximum(np.rint(self.size), 1 + (self.n > 1))

    @cached_property
    def varies(self) -> Flags:
        return self.population_sd > 0

    @cached_property
    def skewed(self) -> Flags:
        return shape.clearly_skewed(self.skewness, self.size)

    def t_statistic(self, null: float = 0.0) -> TStatistic:
        """The textbook pivot for the mean."""
        if not null:
            return TStatistic(self.mean, self.se, self.df)
        gap = self.moments.mean_minus(Moments.of(Runs.of(np.array([null], np.float64))))
        return TStatistic(np.where(self.n > 0, gap, np.nan), self.se, self.df)

    def means(self, level: float) -> dict[str, Any]:
        """Each group's mean and its interval, as the columns of a table."""
        low, high = self.t_statistic().interval(level)
        summary = {"n": self.count, "mean": self.mean, "sd": self.sd, "se": self.se}
        return summary | {"ci_low": low, "ci_high": high}

    def compared(self) -> Self:
        """The groups that can be compared: those with a label and a value."""
        labels = self.groups.labels
        unlabelled = np.zeros(len(self.n), bool)
        for column in labels.get_columns():
            if column.has_nulls():
                unlabelled |= unnamed(column).is_null().to_numpy()
        if not np.count_nonzero(dropped := unlabelled | (self.n == 0)):
            return self
        left_out = missing_labels(labels.columns, self.n[unlabelled].sum())
        return replace(self.only(~dropped), findings=(*self.findings, *left_out))

    @np.errstate(all="ignore")
    def share_interval(self, level: float) -> Floats:
        """A survey's interval for a share: on the log odds, or Wilson's where it has none."""
        share = self.mean
        logit = intervals.logit_interval(share, self.se * t_critical(self.df, (1 - level) / 2))
        wilson = intervals.wilson_interval(share, self.size, level)
        return np.where((share > 0) & (share < 1), logit, wilson)

    def covariance(
        self, design: SurveyDesign, by: Sequence[str] = (), as_ratios: bool = True
    ) -> tuple[Floats, Floats, float]:
        """The covariance of means that share sampled units, its df, and the unit that it is in.

        Each group of `by` is a separate comparison of as many of these groups.
        """
        columns = [*self.measure.columns, *self.groups.labels.columns]
        domain = design.rows.grouped(by).complete(columns)
        if (k := len(self.n) // len(domain.groups)) > _MOST_JOINT:
            raise LimitError(
                f"{quoted(self.groups.labels.columns)} has {k:,} groups, and a survey design "
                f"compares up to {_MOST_JOINT}. Derive coarser labels first."
            )
        unit = float(np.nanmax(self.population_sd)) or 1.0
        members = partial(_members, self.groups, k)
        factors = self.varies / self.moments.weight / unit
        scores = partial(_joint_scores, self.measure, self.groups, k, self.mean, factors)
        found = design.covariance(
            domain,
            scores,
            columns,
            _SCORES_AT_ONCE // k,
            denominators=members if as_ratios else None,
        )
        return found.covariance, found.df, unit

    def contrast(self, design: SurveyDesign, signs: Floats, by: list[str]) -> tuple[Floats, Floats]:
        """The error and degrees of freedom of a signed sum of means that share sampled units."""
        covariance, df, unit = self.covariance(design, by)
        own = signs.reshape(len(df), -1)
        return np.sqrt(np.einsum("gi,gij,gj->g", own, covariance, own).clip(0)) * unit, df


def _moments(measure: Measure, batch: Batch) -> Moments:
    return batch.moments(measure(batch))


def _infinite_rows(rows: Rows, measure: Measure) -> dict[str, int]:
    """The rows where the measure is infinite, by the first column that makes it so."""
    repeats = rows.counted

    def count(batch: Batch) -> Floats:
        lost = np.isinf(measure(batch))
        second = np.isfinite(batch.values(measure.column)[lost]).astype(np.int64)
        copies = batch.weights if repeats and batch.weights is not None else np.ones(len(batch))
        return sum_by(second, copies[lost], 2)

    return dict(zip(measure.columns, map(int, rows.fold(count, measure.columns)), strict=False))


def _scores(
    measure: Measure, mean: Floats, unit: Floats, weight: Floats, batch: Batch
) -> list[Floats]:
    """Each row's pull on its group's mean and variance, in SDs so that no power overflows."""
    centre, scale, total = (for_rows(each, batch) for each in (mean, unit, weight))
    z = (measure(batch) - centre) / scale
    return [z / total, (z * z - 1) / total]


def _members(groups: Levels, k: int, batch: Batch) -> list[Floats]:
    """For each of the k places in a comparison, 1 in the rows of the group that has it."""
    codes = groups.codes(batch.frame)
    places = np.where(codes >= 0, codes % k, -1)
    return [(places == at).astype(np.float64) for at in range(k)]


def _joint_scores(
    measure: Measure, groups: Levels, k: int, mean: Floats, factors: Floats, batch: Batch
) -> list[Floats]:
    codes = groups.codes(batch.frame)
    scores = (measure(batch) - mean[codes]) * factors[codes]
    return [scores * member for member in _members(groups, k, batch)]


def _left_out(rows: Rows, measure: Measure, count: float, has_infinite: bool) -> Iterator[Finding]:
    for name, some in _infinite_rows(rows, measure).items() if has_infinite else ():
        yield from infinite_values(name, some)
        count -= some
    yield from missing_values(measure.columns, count)


def _few_clusters(design: SurveyDesign, df: Floats) -> Iterator[Finding]:
    if (design.cluster or design.replicates) and df.min(initial=np.inf) < _FEW_CLUSTERS:
        place = " for some groups" if design.rows.by else ""
        df_text = pluralize(df.min(), "degree of freedom", "degrees of freedom")
        units = "clusters" if design.cluster else "replicates"
        effect = "may be too short" if df.min() else "need at least one"
        message = f"The {units} leave only {df_text}{place}, and intervals {effect}."
        yield Finding("few_clusters", "warning", message, design.cluster)
    elif design.strata and df.min(initial=np.inf) == 0:
        message = (
            f"No stratum has two rows with a value{' in some groups' if design.rows.by else ''}, "
            "which leaves no degree of freedom for an interval. Merge similar strata."
        )
        yield Finding("small_sample", "warning", message, design.strata)
