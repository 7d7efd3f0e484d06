"""Looks for curvature and unequal spread in a bounded sample of a fit's residuals."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from ogive.descriptive.column_findings import within
from ogive.engine.gathering import Gathered
from ogive.engine.levels import Levels
from ogive.engine.workers import one_blas_thread
from ogive.findings import Finding, figure
from ogive.models.formula import Term, inputs_of, term_name
from ogive.models.products import Plan
from ogive.summaries.kernel import Floats

_CHANCE = 0.005
_LEAST_GAIN, _LEAST_RATIO = 0.03, 1.5
_MOST_GROUPS, _MOST_PREDICTORS, _FEWEST_DF = 30, 40, 4
_WAKES_BLAS = 10_000


@dataclass(frozen=True)
class _Rows:
    """One group's sampled rows. `along` has the fitted values, then each numeric predictor."""

    weights: Floats
    counts: Floats
    residuals: Floats
    leverage: Floats
    offsets: Floats
    columns: Floats
    along: Floats


def residual_findings(
    sample: Gathered, plan: Plan, groups: Levels, noisy: Floats, counted: bool, errors: str
) -> Iterator[Finding]:
    """The largest groups with any residual variance (`noisy`) are searched."""
    matrix, block = plan.matrix, sample.joined()
    owners = [matrix.owners[position - 1] for position in matrix.dense[1:-1]]
    plain = [at for at, b in enumerate(owners) if len(b.term) == len(b.numbers) == b.term[0].power]
    plain = plain[:_MOST_PREDICTORS]
    searched = [g for g in np.argsort(-groups.rows, kind="stable") if noisy[g] > 0][:_MOST_GROUPS]
    curves, spreads = {}, {}
    for group in searched if matrix.size > 1 else ():
        own = block if len(groups) == 1 else block[:, block[0] == group]
        weights, residuals, columns = own[1], own[2], own[4 + len(matrix.sparse) : -1]
        counts = weights if counted else np.ones(len(weights))
        if counts.sum() - len(columns) - 2 < _FEWEST_DF:
            continue
        along = np.vstack([own[-1] - residuals, columns[plain]])
        rows = _Rows(
            weights, counts, residuals, own[3], own[4 : 4 + len(matrix.sparse)], columns, along
        )
        # Once woken, BLAS's threads would spin for longer than the whole fit takes.
        threads = one_blas_thread() if own.size > _WAKES_BLAS else nullcontext()
        with np.errstate(all="ignore"), threads:
            if curve := _curvature(rows, _CHANCE / len(searched)):
                curves[group] = curve
            if spread := _spread(rows, errors != "linearised", _CHANCE / len(searched)):
                spreads[group] = spread

    def named(found: dict[int, tuple[int, float]]) -> tuple[str, float, str, tuple[str, ...]]:
        at, size = found[min(found)]
        at = 1 if at == 0 and matrix.size == 2 and plain else at
        term: Term = owners[plain[at - 1]].term if at else ()
        columns = inputs_of([plan.response.variable, *(factor.variable for factor in term)])
        place = within(groups, np.isin(np.arange(len(groups)), list(found)))
        return f"'{term_name(term)}'" if at else "the fitted values", size, place, tuple(columns)

    if curves:
        name, gain, place, columns_named = named(curves)
        message = (
            f"The residuals curve along {name}{place}: allowing a bend would explain {gain:.0%} of "
            "what the model leaves. Try a power, a logarithm or an interaction."
        )
        yield Finding("nonlinear", "warning", message, columns_named)
    if spreads:
        name, ratio, place, columns_named = named(spreads)
        classical = errors == "classical"
        message = (
            f"The residuals are {figure(max(ratio, 1 / ratio), 2)} times as spread at the "
            f"{'high' if ratio > 1 else 'low'} end of {name} as at the other{place}. "
        ) + (
            "Standard errors and prediction intervals assume one spread: use robust errors."
            if classical
            else "Prediction intervals assume one spread."
        )
        yield Finding("unequal_spread", "warning" if classical else "note", message, columns_named)


def _standard(values: Floats, weights: Floats) -> Floats:
    centred = values - (values @ weights / weights.sum())[:, None]
    spread = np.sqrt(centred**2 @ weights)
    return centred / np.where(spread > 1e-14 * np.abs(values).max(axis=1), spread, np.inf)[:, None]


def _critical(df: float, chance: float) -> float:
    from scipy.special import stdtrit

    return -stdtrit(df, chance / 2)


def _curvature(rows: _Rows, chance: float) -> tuple[int, float] | None:
    """Add each square in turn, and the cube of the fitted values (after Ramsey, 1969).

    It must pass both a classical and a robust t test, so that neither one stray row nor unequal
    spread is taken for a curve.
    """
    weights, width = rows.weights, len(rows.columns)
    along = _standard(rows.along, weights)
    bends = _standard(np.vstack([along**2, along[:1] ** 2 * along[:1]]), weights)
    block = np.vstack([_standard(rows.columns, weights), bends, rows.residuals])
    df = rows.counts.sum() - width - 2
    block[-1] -= block[-1] @ weights / weights.sum()
    for levels in rows.offsets.astype(np.intp):
        totals = np.bincount(levels, weights)
        df -= np.count_nonzero(totals) - 1
        for row in block:
            row -= (np.bincount(levels, row * weights) / totals)[levels]
    products = (block[:width] * weights) @ block.T
    slopes = np.linalg.solve(products[:, :width] + 1e-12 * np.eye(width), products[:, width:])
    left = block[width:] - slopes.T @ block[:width]
    bends, residuals = left[:-1], left[-1]
    sizes, overlaps = bends**2 @ weights, bends @ (residuals * weights)
    gains = np.where(sizes > 1e-8, overlaps**2 / (sizes * (residuals**2 @ weights)), 0)
    if df < _FEWEST_DF or not gains.max() >= _LEAST_GAIN:
        return None
    each = weights / rows.counts
    room = np.maximum(1 - rows.leverage - bends**2 * each / sizes[:, None], 1e-6)
    after = (residuals - (overlaps / sizes)[:, None] * bends) / room
    robust = np.abs(overlaps) / np.sqrt((bends * after) ** 2 @ (weights * each))
    classical = np.sqrt(gains * df / np.maximum(1 - gains, 1e-30))
    gains *= np.minimum(robust, classical) > _critical(df, chance / len(gains))
    # A predictor is easier to act on than the fitted values, if it does nearly as well.
    best = int(np.argmax(gains * np.r_[0.8, np.ones(len(gains) - 2), 0.8]))
    return (best % len(along), gains[best]) if gains[best] >= _LEAST_GAIN else None


def _spread(rows: _Rows, by_weight: bool, chance: float) -> tuple[int, float] | None:
    """Correlate the residuals' sizes with each predictor (after Glejser, 1969)."""
    counts = rows.counts * (rows.leverage < 0.999)
    sizes = np.abs(rows.residuals) / np.sqrt(np.maximum(1 - rows.leverage, 0.001))
    sizes = sizes * np.sqrt(rows.weights / rows.counts) if by_weight else sizes
    n, df = counts.sum(), counts.sum() - 2
    if df < 3 * _FEWEST_DF:
        return None
    # Capping keeps a few stray rows from passing for a trend.
    sizes = np.minimum(sizes, 4 * (sizes @ counts) / n)
    standard = _standard(np.vstack([rows.along, sizes]), counts)
    r = np.abs(standard[:-1] @ (standard[-1] * counts))
    best = int(np.argmax(r >= r.max() - 1e-9))
    if not r[best] * np.sqrt(df / (1 - r[best] ** 2)) > _critical(df, chance / len(r)):
        return None
    along = rows.along[best]
    cuts = np.quantile(along, [1 / 3, 2 / 3], weights=counts, method="inverted_cdf")
    ends = along <= cuts[0], (along >= cuts[1]) & (along > cuts[0])
    low, high = (np.sqrt(sizes**2 @ (counts * end) / (counts @ end)) for end in ends)
    return (best, high / low) if _LEAST_RATIO < max(high / low, low / high) < np.inf else None
