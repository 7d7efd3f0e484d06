"""The Kaplan-Meier estimator, what is read from it, and the log-rank test.

With relative weights, `squares` holds the sums of squared weights beside each count, and variances
are the infinitesimal jackknife's. With equal weights that is Greenwood's formula.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ogive.caching import cached_property
from ogive.stats.inference import z_critical
from ogive.stats.wald import chi_squared_p_value
from ogive.summaries.event_counts import TIED, EventCounts
from ogive.summaries.kernel import Codes, Flags, Floats, Integers, kernel

_HALF_TOLERANCE = 1e-9  # A product of fractions that is exactly a half may round to either side.
_BLOCK_VALUES = 2**17
_MOST_SEARCHED = 100_000


@dataclass(frozen=True)
class KaplanMeier:
    """Arrays with a value for each entry of `counts` (Kaplan and Meier, 1958)."""

    counts: EventCounts
    squares: EventCounts | None
    at_risk: Floats
    survivors: Floats
    """Those at risk who had no event at that time."""
    survival: Floats

    @classmethod
    def of(cls, counts: EventCounts, squares: EventCounts | None = None) -> Self:
        survivors = _sums_after(counts.codes, counts.events + counts.censored) + counts.censored
        at_risk = survivors + counts.events
        survival = survivors / at_risk
        _multiply_up(counts.codes, survival)
        return cls(counts, squares, at_risk, survivors, survival)

    @cached_property
    def log_se(self) -> Floats:
        """The standard error of log survival (Greenwood, 1926). NaN where survival is 0."""
        return np.where(self.survival > 0, np.sqrt(self._variances(1.0)), np.nan)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """Symmetric in log survival, as is R's default."""
        factor = np.exp(z_critical((1 - level) / 2) * self.log_se)
        return self.survival / factor, np.minimum(self.survival * factor, 1)

    def medians(self, curve: Floats) -> Floats:
        """When each group's curve falls to a half; the middle of a step that lies at just that."""
        reached = self._first_times(curve < 0.5 + _HALF_TOLERANCE)
        passed = self._first_times(curve < 0.5 - _HALF_TOLERANCE)
        return np.where(np.isnan(passed), reached, (reached + passed) / 2)

    @cached_property
    def known_until(self) -> Floats:
        """Each group's last time, or infinity if its curve has reached 0."""
        lasts = self.counts.stops - 1
        return np.where(self.survival[lasts] > 0, self.counts.times[lasts], np.inf)

    def restricted_means(self, tau: float) -> tuple[Floats, Floats]:
        """The area under each curve up to `tau`, and its standard error. NaN past follow-up."""
        counts = self.counts
        lasts = counts.stops - 1
        times = np.minimum(counts.times, tau)
        widths = np.diff(times, append=tau)
        widths[lasts] = tau - times[lasts]
        areas = widths * self.survival
        areas += _sums_after(counts.codes, areas)
        means = times[counts.starts] + areas[counts.starts]
        se = np.sqrt(self._variances(areas)[lasts])
        is_known = tau <= self.known_until * (1 + TIED)
        return np.where(is_known, means, np.nan), np.where(is_known, se, np.nan)

    def passed(self, times: Floats) -> Integers:
        """How many of each group's entries (a row) are at or before each time (a column)."""
        spans = zip(self.counts.starts, self.counts.stops, strict=True)
        return np.array([self.counts.times[a:b].searchsorted(times, "right") for a, b in spans])

    def cross(self) -> bool:
        """Whether each of two curves is over two standard errors above the other at some time.

        They are compared at the deciles of the events, since the ends of a curve are unsteady.
        """
        counts = self.counts
        spaced = slice(None, None, max(len(counts.times) // _MOST_SEARCHED, 1))
        if not (weights := counts.events[spaced]).any():
            return False
        deciles = np.arange(1, 10) / 10
        times = np.quantile(counts.times[spaced], deciles, weights=weights, method="inverted_cdf")
        passed = self.passed(times[times <= self.known_until.min()])
        entries = counts.starts[:, None] + passed - 1
        survival = np.where(passed > 0, self.survival[entries], 1)
        se = np.where(passed > 0, survival * self.log_se[entries], 0)
        gaps = survival[0] - survival[1]
        margins = 2 * np.hypot(se[0], se[1])
        return bool((gaps > margins).any() and (gaps < -margins).any())

    def _first_times(self, where: Flags) -> Floats:
        return np.fmin.reduceat(np.where(where, self.counts.times, np.nan), self.counts.starts)

    def _variances(self, scale: Floats | float) -> Floats:
        """The variance of the running sum of `scale` times each step in log survival."""
        codes = self.counts.codes
        jump = scale / np.where(self.survivors > 0, self.survivors, np.inf)
        terms = jump * self.counts.events / self.at_risk
        if (squares := self.squares) is None:
            return _sums_through(codes, scale * terms)
        drift = _sums_through(codes, terms)
        left = squares.events * (drift - jump) ** 2 + squares.censored * drift**2
        staying = _sums_after(codes, squares.events + squares.censored)
        return _sums_through(codes, left) + staying * drift**2


class LogRank(NamedTuple):
    """`df` is 0, and the rest of the test NaN, if no event came with two groups at risk."""

    observed: Floats
    expected: Floats
    statistic: float
    df: int
    p_value: float


def log_rank(curves: KaplanMeier) -> LogRank:
    """Mantel's (1966) test. With relative weights, the robust score test (Lin and Wei, 1989)."""
    observed = np.add.reduceat(curves.counts.events, curves.counts.starts)
    expected = np.zeros(len(observed))
    variance = np.zeros((len(observed), len(observed)))
    for block in _risk_sets(curves):
        expected += block.shares @ block.events
        if curves.squares is None:
            ties = (block.at_risk - block.events) / np.maximum(block.at_risk - 1, 1)
            variance -= (block.shares * (block.events * ties)) @ block.shares.T
    if curves.squares is None:
        # Each row adds up to 0, which gives the diagonal without cancellation.
        np.fill_diagonal(variance, 0)
        np.fill_diagonal(variance, -variance.sum(axis=1))
    else:
        variance = _score_variance(curves, curves.squares)
    # The differences add up to 0 too, so one of the groups that tell anything is left out.
    tested = np.flatnonzero((variance.diagonal() > 0) & (expected > 0))[1:]
    if not len(tested):
        return LogRank(observed, expected, np.nan, 0, np.nan)
    sd = np.sqrt(variance.diagonal()[tested])
    z = (observed - expected)[tested] / sd
    solved, _, df, _ = np.linalg.lstsq(variance[np.ix_(tested, tested)] / np.outer(sd, sd), z)
    statistic = float(z @ solved)
    return LogRank(
        observed, expected, statistic, int(df), float(chi_squared_p_value(statistic, int(df)))
    )


class _RiskSets(NamedTuple):
    """Consecutive times of all the groups together."""

    at_risk: Floats
    events: Floats
    shares: Floats
    """Each group's share (a row) of those at risk at each time (a column)."""
    entries: list[slice]
    """Each group's entries among these times."""
    places: list[Integers]
    """The columns of those entries."""


def _risk_sets(curves: KaplanMeier) -> Iterator[_RiskSets]:
    counts = curves.counts
    starts = counts.starts
    stops = counts.stops
    pooled = np.sort(counts.times)
    pooled = pooled[np.append(True, pooled[1:] != pooled[:-1])]
    step = max(_BLOCK_VALUES // len(starts), 4096)
    for first in range(0, len(pooled), step):
        times = pooled[first : first + step]
        at_risk = np.empty((len(starts), len(times)))
        events = np.zeros(len(times))
        entries = []
        places = []
        for code, (start, stop) in enumerate(zip(starts, stops, strict=True)):
            end = start + counts.times[start:stop].searchsorted(times[-1], "right")
            own = times.searchsorted(counts.times[start:end])
            later = curves.at_risk[end] if end < stop else 0.0
            spans = np.diff(own, prepend=-1, append=len(times) - 1)
            at_risk[code] = np.append(curves.at_risk[start:end], later).repeat(spans)
            events[own] += counts.events[start:end]
            entries.append(slice(start, end))
            places.append(own)
            starts[code] = end
        total = at_risk.sum(axis=0)
        yield _RiskSets(total, events, at_risk / total, entries, places)


def _score_variance(curves: KaplanMeier, squares: EventCounts) -> Floats:
    """The sum of the squared weights times the products of each row's score residuals."""
    n_groups = len(squares.starts)
    variance = np.zeros((n_groups, n_groups))
    exposure = np.zeros((n_groups, 1))
    for block in _risk_sets(curves):
        # Each group's share of the pooled cumulative hazard.
        exposure = exposure[:, -1:] + (block.shares * (block.events / block.at_risk)).cumsum(axis=1)
        for code, (entries, places) in enumerate(zip(block.entries, block.places, strict=True)):
            censored = exposure[:, places]
            failed = censored - block.shares[:, places]
            for residuals, weights in ((censored, squares.censored), (failed, squares.events)):
                residuals[code] = 0
                residuals[code] = -residuals.sum(axis=0)
                variance += (residuals * weights[entries]) @ residuals.T
    return variance


def _sums_through(codes: Codes, values: Floats) -> Floats:
    sums = np.empty(len(values))
    _add_forwards(codes, values, sums)
    return sums


def _sums_after(codes: Codes, values: Floats) -> Floats:
    """The sum over each group's later entries, which is exactly 0 at its last."""
    sums = np.empty(len(values))
    _add_backwards(codes, values, sums)
    return sums


@kernel(writes=("sums",))
def _add_forwards(codes: Codes, values: Floats, sums: Floats) -> None:
    total = 0.0
    for at in range(codes.size):
        if at > 0 and codes[at] != codes[at - 1]:
            total = 0.0
        total += values[at]
        sums[at] = total


@kernel(writes=("sums",))
def _add_backwards(codes: Codes, values: Floats, sums: Floats) -> None:
    total = 0.0
    for at in range(codes.size - 1, -1, -1):
        sums[at] = total
        total += values[at]
        if at > 0 and codes[at] != codes[at - 1]:
            total = 0.0


@kernel(writes=("factors",))
def _multiply_up(codes: Codes, factors: Floats) -> None:
    for at in range(1, codes.size):
        if codes[at] == codes[at - 1]:
            factors[at] *= factors[at - 1]
