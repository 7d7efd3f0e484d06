"""Screens every pair of every group for a curve, with one matrix product."""

from typing import Any

import numpy as np

from ogive.association.diagnostics.sample import SIZE_CLASSES, RowSample, standardised
from ogive.association.diagnostics.searched_groups import SearchedGroups
from ogive.engine.workers import in_parallel
from ogive.stats.inference import f_p_value
from ogive.stats.tails import MOST_APART, ROWS_PER_OUTLIER
from ogive.summaries.kernel import Floats, Integers

_CLEAR_GAIN, LEAST_GAIN = 0.05, 0.01  # Shares of the variance that the line leaves to the curve.
RANK_ALLOWANCE = 10  # Ranks only guard against long tails, so their test need not be as strict.
# How much more a spline may find than the screen does: in its share, and in its F.
_GAIN_ALLOWANCE = 1.5
_BEND_ALLOWANCE = 2
_MOST_TESTED = 60
_BASIS_VALUES = 200_000  # Made at a time, so that they are still in the cache when multiplied.
_SCREENED_ROWS = 1600  # A clear gain is far beyond chance in this many.


def knot_count(n: int) -> int:
    return 2 + int(SIZE_CLASSES.searchsorted(n, "right"))


def is_clear(gain: Floats | float, line: Floats | float) -> Any:
    """Whether a curve adds enough: much in itself, or most of what a close line leaves."""
    return (gain >= _CLEAR_GAIN) | ((gain >= LEAST_GAIN) & (gain >= (1 - line) / 2))


@np.errstate(all="ignore")
def likely_curves(searched: SearchedGroups, alpha: float) -> list[tuple[int, int, Integers]]:
    """Groups and pairs that may be curved, the likeliest first, with the predictor and response."""
    sample = searched.sample
    pairs = np.concatenate([searched.pairs, searched.pairs[:, ::-1]])
    if len(sample) > _SCREENED_ROWS and not _has_long_tails(sample):
        fewest = max(sample.shared[:, searched.pairs[:, 0], searched.pairs[:, 1]].min(), 1)
        sample = sample.thinned(int(_SCREENED_ROWS * len(sample) / fewest))
    degree = knot_count(len(sample)) - 1
    in_ranks, curve, line, shared = _shares_explained(sample, degree)[..., pairs[:, 0], pairs[:, 1]]
    spare = shared - degree - 1
    # The screen's polynomials fit differently from the test's spline, so it is the more lenient.
    gain = curve - line - degree * (1 - curve) / spare
    clear = np.nonzero(is_clear(_GAIN_ALLOWANCE * gain, line))
    ratios = np.array([in_ranks / (1 - in_ranks), _BEND_ALLOWANCE * (curve - line) / (1 - curve)])
    related, bent = f_p_value(
        ratios[:, clear[0], clear[1]] * spare[clear] / degree, degree, spare[clear]
    )
    likely = (related <= min(30 * RANK_ALLOWANCE * alpha, 0.2)) & (bent <= alpha)
    if not likely.any():
        return []
    groups, places = clear[0][likely], clear[1][likely]
    # The later column is read as the response, unless the other way round is much the clearer.
    promise = np.minimum(gain, in_ranks)[groups, places]
    promise[places >= len(searched.pairs)] *= 0.3
    order = np.argsort(-promise.round(9), kind="stable")[: _MOST_TESTED * len(searched)]
    both = zip(groups[order].tolist(), places[order].tolist(), strict=True)
    return [(g, at % len(searched.pairs), pairs[at]) for g, at in both]


def _shares_explained(sample: RowSample, degree: int) -> Floats:
    """By group, x and y, roughly: the share of y's rank and of y that polynomials in x's rank
    account for, the share of y that a line does, and their rows."""
    n_groups, width, size = sample.values.shape
    scores = _tamed_scores(sample)
    ranks = sample.ranks
    shared = sample.shared
    step = max(_BASIS_VALUES // (n_groups * size * (degree + 2)), 1)

    @np.errstate(all="ignore")
    def explain(start: int) -> Floats:
        """The basis is a constant, the powers of x's rank, and x."""
        part = np.s_[:, start : start + step]
        basis = np.empty((*scores[part].shape[:2], degree + 2, size))
        basis[:, :, 0], basis[:, :, -1] = sample.present[part], scores[part]
        for power in range(degree):
            np.multiply(basis[:, :, power], ranks[part], out=basis[:, :, power + 1])
        # A heavier diagonal gives nothing to the powers that a few distinct values make alike.
        gram = basis @ basis.mT
        flat = basis.reshape(n_groups, -1, size)
        heavier = gram + np.eye(degree + 2) * (1e-11 * gram + 1e-11)
        whitening = np.linalg.inv(np.linalg.cholesky(heavier))[:, :, 1:]

        def share(products: Floats, terms: int) -> Floats:
            squares = ((whitening[:, :, :terms] @ products) ** 2).sum(axis=2)
            return np.minimum(squares * sample.sizes[part][..., None] / shared[part] ** 2, 1.0)

        products = (flat @ scores.mT).reshape(*basis.shape[:3], width)
        curve = share(products, degree + 1)
        line = (products[:, :, -1] / shared[part]) ** 2
        in_ranks = np.zeros(curve.shape)
        if is_clear(_GAIN_ALLOWANCE * (curve - line), line).any():  # Else no pair can pass.
            in_ranks = share((flat @ ranks.mT).reshape(products.shape), degree)
        return np.array([in_ranks, curve, line, shared[part]])

    parts = in_parallel(explain, range(0, width, step), worthwhile=width > 2 * step)
    return np.concatenate(list(parts), axis=2)


def _has_long_tails(sample: RowSample) -> bool:
    """Whether a few rows hold so much of a column's variance that a curve could rest on them."""
    return bool(np.abs(standardised(sample.values)).max() ** 2 > LEAST_GAIN * 2 * len(sample))


def _tamed_scores(sample: RowSample) -> Floats:
    """The values standardised, with any far strays drawn in, where they cannot hide a curve."""
    aside = np.minimum(sample.sizes // ROWS_PER_OUTLIER, MOST_APART)
    low, high = sample.ranked_at(np.array([aside, sample.sizes - 1 - aside]))[..., None]
    reach = (high - low) * max(len(sample) ** 0.5 / 12, 1)
    return standardised(np.minimum(np.maximum(sample.values - low, -reach), high - low + reach))
