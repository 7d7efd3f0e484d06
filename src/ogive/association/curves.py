"""Finds pairs of columns that follow a curve, which r understates or misses.

One matrix product screens every pair. The likeliest are then tested one at a time, by a natural
cubic spline against the straight line.
"""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.association.sample import FEWEST_ROWS, SIZE_CLASSES, Sample, standardised
from ogive.association.survey import Survey, small_cloud
from ogive.association.tails import MOST_APART, ROWS_PER_OUTLIER, apart
from ogive.association.wording import percent_text, r_text
from ogive.engine.workers import in_parallel, one_blas_thread
from ogive.findings import Finding, counted
from ogive.results.charts import Chart
from ogive.results.point_charts import Axes
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.ranks import row_ranks

_CLEAR_GAIN, _LEAST_GAIN = 0.05, 0.01  # Shares of the variance that the line leaves to the curve.
_CLEAR_FAN = 0.1  # The share of the variance in residuals' sizes that shows an uneven spread.
_NOMINAL = 0.01
_RANK_ALLOWANCE = 10  # Ranks only guard against long tails, so their test need not be as strict.
_BEND_ALLOWANCE = 2  # How much more a spline may find than the screen does.
_MOST_TESTED = 60
_BASIS_VALUES = 200_000  # Made at a time, so that they are still in the cache when multiplied.
_WAKES_BLAS = 2000
_SCREENED_ROWS = 1600  # A clear gain is far beyond chance in this many.


@dataclass(frozen=True)
class Curve:
    """`y` follows a curve in `x`."""

    x: str
    y: str
    n: int
    r: float
    line_share: float
    curve_share: float
    """The shares of y's variance that the line and the curve account for, in the sample."""
    turns: bool
    """Whether it both rises and falls, so that ranks miss it too."""
    strays: int
    place: str
    points: Floats
    path: Floats

    @property
    def size(self) -> float:
        return self.curve_share - self.line_share

    @property
    def finding(self) -> Finding:
        shape = ", rising and falling" if self.turns else ""
        aside = f", leaving aside {counted(self.strays, 'stray row')}" if self.strays else ""
        message = (
            f"'{self.y}' follows a curve in '{self.x}'{self.place}{shape}, so Pearson's r of "
            f"{r_text(self.r)} understates the link. The curve accounts for "
            f"{percent_text(self.curve_share)} of its variance and a straight line for "
            f"{percent_text(self.line_share)}{aside}."
        )
        return Finding("nonlinear", "warning", message, (self.x, self.y))

    def chart(self) -> Chart:
        axes = Axes(self.x, self.y)
        path = pl.DataFrame({"x": self.path[0], "y": self.path[1]})
        spec = axes.view(*axes.cloud(small_cloud(self.points)), axes.line(path))
        return Chart(f"{self.y} against {self.x}{self.place}: a curve", spec, self.finding.message)


def find_curves(survey: Survey, rate: float, most: int, *, turning: bool = False) -> list[Curve]:
    """Each group's clearest curves, or those that turn. Chance gives a group any at this `rate`."""
    chance = rate / (2 * len(survey.pairs))
    # Once woken, BLAS's threads would spin for longer than these small products take.
    with one_blas_thread() if survey.sample.values.size > _WAKES_BLAS else nullcontext():
        if not (candidates := _candidates(survey, chance)):
            return []
        # A stray row can bend a spline by itself. That is influence, and is reported as such.
        columns = list({(g, at) for g, _, ends in candidates for at in ends.tolist()})
        values = survey.sample.values[*np.transpose(columns)]
        strays = dict(zip(columns, apart(values, _NOMINAL), strict=True))
        found: dict[int, dict[int, Curve]] = defaultdict(dict)
        for g, pair, ends in candidates:
            if len(found[g]) < most and pair not in found[g]:
                aside = strays[g, ends[0]] + strays[g, ends[1]]
                curve = _examine(survey, g, pair, ends, aside, chance)
                if curve and (curve.turns or not turning):
                    found[g][pair] = curve
    return sorted((each for own in found.values() for each in own.values()), key=lambda c: -c.size)


def _knot_count(n: int) -> int:
    return 2 + int(SIZE_CLASSES.searchsorted(n, "right"))


def _is_clear(gain: Floats | float, line: Floats | float) -> Any:
    """Whether a curve adds enough: much in itself, or most of what a close line leaves."""
    return (gain >= _CLEAR_GAIN) | ((gain >= _LEAST_GAIN) & (gain >= (1 - line) / 2))


@np.errstate(all="ignore")
def _candidates(survey: Survey, chance: float) -> list[tuple[int, int, Integers]]:
    """Groups and pairs that may be curved, the likeliest first, with the predictor and response."""
    from scipy.special import fdtrc

    sample, pairs = survey.sample, np.concatenate([survey.pairs, survey.pairs[:, ::-1]])
    if len(sample) > _SCREENED_ROWS and not _has_long_tails(sample):
        fewest = max(sample.shared[:, *survey.pairs.T].min(), 1)
        sample = sample.thinned(int(_SCREENED_ROWS * len(sample) / fewest))
    degree = _knot_count(len(sample)) - 1
    in_ranks, curve, line, shared = _shares_explained(sample, degree)[..., *pairs.T]
    spare = shared - degree - 1
    # The screen's polynomials fit differently from the test's spline, so it is the more lenient.
    gain = curve - line - degree * (1 - curve) / spare
    clear = np.nonzero(_is_clear(1.5 * gain, line))
    ratios = np.array([in_ranks / (1 - in_ranks), _BEND_ALLOWANCE * (curve - line) / (1 - curve)])
    related, bent = fdtrc(degree, spare[clear], ratios[:, *clear] * spare[clear] / degree)
    likely = (related <= min(30 * _RANK_ALLOWANCE * chance, 0.2)) & (bent <= chance)
    if not likely.any():
        return []
    groups, places = clear[0][likely], clear[1][likely]
    # The later column is read as the response, unless the other way round is much the clearer.
    promise = np.minimum(gain, in_ranks)[groups, places]
    promise[places >= len(survey.pairs)] *= 0.3
    order = np.argsort(-promise.round(9), kind="stable")[: _MOST_TESTED * len(survey)]
    both = zip(groups[order].tolist(), places[order].tolist(), strict=True)
    return [(g, at % len(survey.pairs), pairs[at]) for g, at in both]


def _shares_explained(sample: Sample, degree: int) -> Floats:
    """By group, x and y, roughly: the share of y's rank and of y that polynomials in x's rank
    account for, the share of y that a line does, and their rows."""
    n_groups, width, size = sample.values.shape
    scores, shared = _tamed_scores(sample), sample.shared
    responses = np.concatenate([sample.ranks, scores], axis=1).mT
    step = max(_BASIS_VALUES // (n_groups * size * (degree + 2)), 1)

    @np.errstate(all="ignore")
    def explain(start: int) -> Floats:
        """The basis is a constant, the powers of x's rank, and x."""
        part = np.s_[:, start : start + step]
        basis = np.empty((*scores[part].shape[:2], degree + 2, size))
        basis[:, :, 0], basis[:, :, -1] = sample.present[part], scores[part]
        for power in range(degree):
            np.multiply(basis[:, :, power], sample.ranks[part], out=basis[:, :, power + 1])
        products = (basis.reshape(n_groups, -1, size) @ responses).reshape(*basis.shape[:3], -1)
        # A heavier diagonal gives nothing to the powers that a few distinct values make alike.
        gram, diagonal = basis @ basis.mT, np.eye(degree + 2)
        roots = np.linalg.cholesky(gram + diagonal * (1e-11 * gram + 1e-11))
        squares = (np.linalg.inv(roots) @ products) ** 2
        in_ranks, curve = squares[:, :, 1:-1, :width].sum(axis=2), squares[:, :, 1:, width:].sum(2)
        shares = np.array([in_ranks, curve]) * sample.sizes[part][..., None] / shared[part] ** 2
        line = (products[:, :, -1, width:] / shared[part]) ** 2
        return np.array([*np.minimum(shares, 1.0), line, shared[part]])

    parts = in_parallel(explain, range(0, width, step), worthwhile=width > 2 * step)
    return np.concatenate(list(parts), axis=2)


def _has_long_tails(sample: Sample) -> bool:
    """Whether a few rows hold so much of a column's variance that a curve could rest on them."""
    return bool(np.abs(standardised(sample.values)).max() ** 2 > _LEAST_GAIN * 2 * len(sample))


def _tamed_scores(sample: Sample) -> Floats:
    """The values standardised, with any far strays drawn in, where they cannot hide a curve."""
    aside = np.minimum(sample.sizes // ROWS_PER_OUTLIER, MOST_APART)
    low, high = sample.ranked_at(np.array([aside, sample.sizes - 1 - aside]))[..., None]
    reach = (high - low) * max(len(sample) ** 0.5 / 12, 1)
    return standardised(np.minimum(np.maximum(sample.values - low, -reach), high - low + reach))


@dataclass(frozen=True)
class _Spline:
    """Orthonormal natural cubic splines in x: the first is the line, the others its bends."""

    basis: Floats

    @classmethod
    def of(cls, x: Floats) -> Self:
        """From standardised values, with knots at evenly spaced quantiles (Harrell, 2015)."""
        count = _knot_count(len(x))
        outer = 0.1 if count == 3 else 0.05
        places, ordered = (
            (outer + at * (1 - 2 * outer) / (count - 1) for at in range(count)),
            np.sort(x),
        )
        knots = np.array(sorted({ordered[round(place * (len(x) - 1))] for place in places}))
        if len(knots) < 3:
            distinct = np.unique(ordered)
            knots = distinct[np.unique([0, len(distinct) // 2, len(distinct) - 1])]
        beyond = np.maximum(x - knots[:, None], 0)
        cubes = beyond * beyond * beyond
        slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        terms = standardised(np.concatenate([x[None], slopes[:-1] - slopes[-1:]]))
        basis, triangle = np.linalg.qr(terms.T)
        return cls(basis.T[np.abs(np.diagonal(triangle)) > 1e-7 * np.sqrt(len(x))])

    @property
    def bends(self) -> int:
        return len(self.basis) - 1

    @property
    def spare(self) -> int:
        return self.basis.shape[1] - len(self.basis) - 1

    def fitted(self, y: Floats, terms: int | None = None) -> Floats:
        return (self.basis[:terms] @ y) @ self.basis[:terms]

    def shares(self, y: Floats, weights: Floats | None = None) -> tuple[float, float]:
        """Of a standardised y's variance: the line's, and what the curve adds beyond chance."""
        if weights is None:
            squares = (self.basis @ y) ** 2 / len(y)
        else:
            design, roots = (
                np.vstack([np.ones(len(y)), self.basis]),
                np.sqrt(weights / weights.sum()),
            )
            y = (y - np.average(y, weights=weights)) * roots
            squares = (y @ np.linalg.qr((design * roots).T)[0][:, 1:]) ** 2 / (y @ y)
        by_chance = self.bends * max(1 - squares.sum(), 0) / self.spare
        return float(squares[0]), float(squares[1:].sum() - by_chance)

    def chance(self, y: Floats, first_term: int) -> float:
        """The F test that the terms from this one on add nothing, for a standardised y."""
        from scipy.special import fdtrc

        squares = (self.basis @ y) ** 2
        df, left = len(squares) - first_term, max(len(y) - squares.sum(), 1e-12)
        return fdtrc(df, self.spare, squares[first_term:].sum() / df / (left / self.spare))

    def robust_chance(self, y: Floats) -> float:
        """The test of the bends again, with HC3 errors in case the spread changes along x."""
        from scipy.special import fdtrc

        leverage = 1 / len(y) + (self.basis**2).sum(axis=0)
        scores = self.basis[1:] * ((y - self.fitted(y)) / np.maximum(1 - leverage, 1e-6))
        covariance, bends = scores @ scores.T + 1e-12 * np.eye(self.bends), self.basis[1:] @ y
        return fdtrc(
            self.bends, self.spare, bends @ np.linalg.solve(covariance, bends) / self.bends
        )


def _vary_enough(values: Floats) -> bool:
    """A spline passes through a few values among many ties, whatever they are."""
    ordered, few = np.sort(values), FEWEST_ROWS
    return len(values[0]) > few and not (ordered[:, :few] == ordered[:, -few:]).any()


def _ranks(values: Floats) -> Floats:
    return standardised(row_ranks(values.round(10)))


@np.errstate(all="ignore")
def _examine(
    survey: Survey, g: int, pair: int, ends: Integers, strays: list[int], chance: float
) -> Curve | None:
    sample = survey.sample
    kept = sample.present[g, ends].all(axis=0)
    shared, kept[strays] = np.count_nonzero(kept), False
    raw = sample.values[g, ends].compress(kept, axis=1)
    weights = None if sample.weights is None else sample.weights[g, kept]
    x, y = standardised(raw - raw[:, :1])
    if not _vary_enough(raw) or (spline := _Spline.of(x)).bends < 1:
        return None
    line, gain = spline.shares(y, weights)
    if not (_is_clear(gain, line) and _bends(spline, x, y, chance)):
        return None
    if _is_straight_in_reverse(x, y, line, gain):
        return None
    fitted, order = spline.fitted(y), np.argsort(x)
    picks = order[np.linspace(0, len(x) - 1, min(len(x), 80)).astype(int)]
    path = np.array([raw[0, picks], raw[1].mean() + fitted[picks] * raw[1].std()])
    first, second = survey.names(ends)
    return Curve(
        *(first, second, int(survey.n[g, pair]), float(survey.r[g, pair]), line, line + gain),
        *(_turns(fitted[picks]), shared - len(x), survey.place(g), survey.points(g, ends)),
        path * survey.variables.scale[ends, None],
    )


def _bends(spline: _Spline, x: Floats, y: Floats, chance: float) -> bool:
    """Whether y bends beyond chance, in its values and in ways that long tails cannot fake."""
    if spline.chance(y, 1) >= chance or spline.robust_chance(y) >= chance:
        return False
    by_rank = _Spline.of(_ranks(x))
    return (
        by_rank.chance(_ranks(y), 0) < _RANK_ALLOWANCE * chance
        and by_rank.chance(_ranks(y - spline.fitted(y, 1)), 1) < _NOMINAL
    )


def _is_straight_in_reverse(x: Floats, y: Floats, line: float, gain: float) -> bool:
    """Whether x is simply a line in y plus noise. If either is skewed, y then bends in x."""
    reverse = _Spline.of(y)
    if reverse.bends < 1:  # Two values always lie on a line.
        return gain < line
    if gain > 0.8 * (1 - line):
        return False
    if reverse.shares(x)[1] >= _LEAST_GAIN and reverse.robust_chance(x) < _NOMINAL:
        return False
    spread, by_rank = _ranks(np.abs(_ranks(x - reverse.fitted(x, 1)))), _Spline.of(_ranks(y))
    fans = sum(by_rank.shares(spread)) >= _CLEAR_FAN and by_rank.chance(spread, 0) < _NOMINAL / 10
    agreement = max(line, float(_ranks(x) @ _ranks(y) / len(x)) ** 2)
    return gain < agreement * (0.5 if fans else 3)


def _turns(path: Floats) -> bool:
    """Whether the inner part of a path both rises and falls by a fifth of its range."""
    inner = path[len(path) // 20 : len(path) - len(path) // 20]
    rise = (inner - np.minimum.accumulate(inner)).max()
    fall = (np.maximum.accumulate(inner) - inner).max()
    return bool(min(rise, fall) > np.ptp(inner) / 5)
