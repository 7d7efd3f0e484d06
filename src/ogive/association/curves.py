"""Finds pairs of columns that follow a curve, which r understates or misses.

One matrix product screens every pair. The likeliest are then tested one at a time, by a natural
cubic spline against the straight line.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.association.survey import FEWEST_ROWS, Sample, Survey, standardised
from ogive.association.tails import apart
from ogive.association.wording import percent_text, r_text
from ogive.engine.clouds import Cloud
from ogive.engine.workers import in_parallel
from ogive.findings import Finding, counted
from ogive.results.charts import Chart
from ogive.results.point_charts import Axes
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.ranks import Ranking

_CLEAR_GAIN, _LEAST_GAIN = 0.05, 0.01  # Shares of the variance that the line leaves to the curve.
_CLEAR_FAN = 0.1  # The share of the variance in residuals' sizes that shows an uneven spread.
_NOMINAL = 0.01
_RANK_ALLOWANCE = 10  # Ranks only guard against long tails, so their test need not be as strict.
_MOST_TESTED = 60
_BASIS_VALUES = 200_000  # Made at a time, so that they are still in the cache when multiplied.
_KNOTS_FROM_ROWS = (0, 0, 0, 20, 60, 200, 600, 1500)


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
    points: pl.DataFrame
    path: pl.DataFrame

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
        spec = axes.view(*axes.cloud(Cloud(self.points)), axes.line(self.path))
        return Chart(f"{self.y} against {self.x}{self.place}: a curve", spec, self.finding.message)


def find_curves(survey: Survey, rate: float, most: int, *, turning: bool = False) -> list[Curve]:
    """The clearest curves, or only those that turn. Chance gives any in `rate` of tables."""
    chance = rate / (2 * len(survey.pairs))
    found: dict[int, Curve] = {}
    for pair, (i, j) in _candidates(survey, chance)[:_MOST_TESTED]:
        if len(found) == most:
            break
        curve = None if pair in found else _examine(survey, pair, i, j, chance)
        if curve and (curve.turns or not turning):
            found[pair] = curve
    return sorted(found.values(), key=lambda curve: -curve.size)


def _knot_count(n: int) -> int:
    return int(np.searchsorted(_KNOTS_FROM_ROWS, n, "right"))


def _is_clear(gain: Floats | float, line: Floats | float) -> Any:
    """Whether a curve adds enough: much in itself, or most of what a close line leaves."""
    return (gain >= _CLEAR_GAIN) | ((gain >= _LEAST_GAIN) & (gain >= (1 - line) / 2))


@np.errstate(all="ignore")
def _candidates(survey: Survey, chance: float) -> list[tuple[int, Integers]]:
    """Pairs, with their predictor first, that may be curved: the likeliest first."""
    from scipy.special import fdtri

    sample, pairs = survey.sample, np.concatenate([survey.pairs, survey.pairs[:, ::-1]])
    degree = _knot_count(len(sample)) - 1
    in_ranks, curve, line = (shares[*pairs.T] for shares in _shares_explained(sample, degree))
    spare = sample.shared[*pairs.T] - degree - 1
    # The screen's polynomials fit differently from the test's spline, so it is the more lenient.
    sizes, which = np.unique(spare, return_inverse=True)
    least = fdtri(degree, sizes, 1 - min(30 * _RANK_ALLOWANCE * chance, 0.2))[which]
    gain = curve - line - degree * (1 - curve) / spare
    related = in_ranks * spare >= least * degree * (1 - in_ranks)
    likely = np.flatnonzero(related & _is_clear(1.5 * gain, line))
    # The later column is read as the response, unless the other way round is much the clearer.
    promise = np.minimum(gain, in_ranks) * np.repeat([1, 0.3], len(survey.pairs))
    ordered = likely[np.argsort(-promise[likely].round(9), kind="stable")]
    return [(int(at) % len(survey.pairs), pairs[at]) for at in ordered]


def _shares_explained(sample: Sample, degree: int) -> tuple[Floats, Floats, Floats]:
    """For each x and y, roughly: the share of y's rank and of y that polynomials in x's rank
    account for, and the share of y that a line does."""
    width, size = sample.values.shape
    responses, own = np.vstack([sample.ranks, sample.scores]), np.diagonal(sample.shared).clip(1)
    step = max(_BASIS_VALUES // (size * (degree + 1)), 1)

    def multiply(start: int) -> tuple[Floats, Floats]:
        part = slice(start, start + step)
        basis = _polynomials(sample.scores[part], sample.ranks[part], degree)
        basis -= basis.sum(axis=2, keepdims=True) / own[part, None, None]
        if not sample.present[part].all():
            basis *= sample.present[part, None, :]
        return basis @ basis.transpose(0, 2, 1), basis.reshape(-1, size) @ responses.T

    parts = in_parallel(multiply, list(range(0, width, step)), worthwhile=width > step)
    gram, products = (np.concatenate(each) for each in zip(*parts, strict=True))
    with_ranks, with_scores = np.split(products.reshape(width, degree + 1, -1), 2, axis=2)

    def explained(products: Floats, gram: Floats) -> Floats:
        squares = (products * (np.linalg.pinv(gram, 1e-10, hermitian=True) @ products)).sum(axis=1)
        return np.minimum(squares * own[:, None] / sample.shared**2, 1.0)

    line = (with_scores[:, 0] / sample.shared) ** 2
    return explained(with_ranks[:, 1:], gram[:, 1:, 1:]), explained(with_scores, gram), line


def _polynomials(scores: Floats, ranks: Floats, degree: int) -> Floats:
    """For each variable: its scores, then the powers of its rank."""
    basis = np.empty((len(scores), degree + 1, scores.shape[1]))
    basis[:, 0], basis[:, 1] = scores, ranks / np.sqrt(3)
    for power in range(2, degree + 1):
        np.multiply(basis[:, power - 1], basis[:, 1], out=basis[:, power])
    return basis


@dataclass(frozen=True)
class _Spline:
    """Orthonormal natural cubic splines in x: the first is the line, the others its bends."""

    basis: Floats

    @classmethod
    def of(cls, x: Floats) -> Self:
        """From standardised values, with knots at evenly spaced quantiles (Harrell, 2015)."""
        count = _knot_count(len(x))
        outer = 0.1 if count == 3 else 0.05
        places, ordered = np.linspace(outer, 1 - outer, count), np.sort(x)
        knots = np.unique(ordered[np.rint(places * (len(x) - 1)).astype(int)])
        if len(knots) < 3:
            distinct = np.unique(ordered)
            knots = distinct[np.unique([0, len(distinct) // 2, len(distinct) - 1])]
        beyond = np.maximum(x - knots[:, None], 0)
        cubes = beyond * beyond * beyond
        slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        terms = standardised(np.vstack([x, slopes[:-1] - slopes[-1:]]))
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
        design = np.vstack([np.ones(len(y)), self.basis])
        if weights is None:
            squares = (design @ y) ** 2 / len(y)
        else:
            roots = np.sqrt(weights / weights.sum())
            y = (y - np.average(y, weights=weights)) * roots
            squares = (y @ np.linalg.qr((design * roots).T)[0]) ** 2 / (y @ y)
        by_chance = self.bends * max(1 - squares[1:].sum(), 0) / self.spare
        return float(squares[1]), float(squares[2:].sum() - by_chance)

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


def _off_the_mode(values: Floats) -> int:
    """A spline passes through a few values among many ties, whatever they are."""
    return len(values) - np.unique(values, return_counts=True)[1].max()


def _ranks(values: Floats) -> Floats:
    return standardised(Ranking.of(values.round(10)).midranks())


@np.errstate(all="ignore")
def _examine(survey: Survey, pair: int, i: int, j: int, chance: float) -> Curve | None:
    values, weights, _ = survey.sample.pair(i, j)
    if len(values[0]) < FEWEST_ROWS:
        return None
    # A stray row can bend a spline by itself. That is influence, and is reported as such.
    kept = np.delete(np.arange(len(values[0])), np.union1d(*(apart(v, _NOMINAL) for v in values)))
    raw, weights = np.array(values)[:, kept], None if weights is None else weights[kept]
    x, y = standardised(raw - raw[:, :1])
    if min(map(_off_the_mode, raw)) < FEWEST_ROWS or (spline := _Spline.of(x)).bends < 1:
        return None
    line, gain = spline.shares(y, weights)
    if not (_is_clear(gain, line) and _bends(spline, x, y, chance)):
        return None
    if _is_straight_in_reverse(x, y, line, gain):
        return None
    fitted, order = spline.fitted(y), np.argsort(x, kind="stable")
    picks = order[np.linspace(0, len(x) - 1, min(len(x), 80)).astype(int)]
    scale = survey.variables.scale
    path = {
        "x": raw[0, picks] * scale[i],
        "y": (raw[1].mean() + fitted[picks] * raw[1].std()) * scale[j],
    }
    first, second = survey.names([i, j])
    return Curve(
        *(first, second, int(survey.n[pair]), float(survey.r[pair]), line, line + gain),
        *(
            _turns(fitted[picks]),
            len(values[0]) - len(kept),
            survey.place,
            survey.points(i, j),
            pl.DataFrame(path),
        ),
    )


def _bends(spline: _Spline, x: Floats, y: Floats, chance: float) -> bool:
    """Whether y bends beyond chance, in its values and in ways that long tails cannot fake."""
    if max(spline.chance(y, 1), spline.robust_chance(y)) >= chance:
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
