"""What `simulate` draws from: the rows of a table, or a distribution."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from itertools import chain, combinations
from typing import Any, Self

import numpy as np

from ogive import thresholds
from ogive.engine.rows import Rows
from ogive.errors import DataError, LimitError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, listed, pluralize
from ogive.inference.sample import GroupMoments, Measure
from ogive.stats.distributions.base import Parameters
from ogive.summaries.kernel import Floats
from ogive.summaries.sampling import (
    DRAWS_PER_BLOCK,
    FinitePopulation,
    QuantileTable,
    blocks,
    means_and_squares,
    stream,
)
from ogive.table.provenance import Provenance

MOST_ENUMERATED = 100_000
_MOST_WITHOUT_REPLACEMENT = 10**9
_QUICK = {"norm", "uniform", "expon", "lognorm", "gamma", "laplace", "logistic", "weibull_min"}
_USUAL = {"normal": (0, 1), "uniform": (0, 1), "exponential": (1,), "lognormal": (0, 1)}


@dataclass(frozen=True)
class ParametricPopulation:
    """A population without end. Its moments are NaN if it has none."""

    name: str
    mean: float
    variance: float
    source: Callable[[np.random.Generator, tuple[int, int]], Any]
    quantile: Callable[[Floats], Floats] | None = None
    """Given only where it is smooth and quick."""

    @classmethod
    def find(cls, population: Any, parameters: Parameters | None) -> Self | None:
        """The distribution that is named or given, or None for data."""
        if (
            isinstance(population, str)
            and population.isidentifier()
            and not os.path.exists(population)
        ):
            return cls._named(population.lower(), parameters)
        if hasattr(population, "rvs") or hasattr(population, "icdf"):
            return cls._from_scipy(population, parameters)
        return None

    @classmethod
    def _named(cls, name: str, parameters: Parameters | None) -> Self | None:
        from ogive.stats.distributions.families import FAMILIES  # Data needs no SciPy.

        if name in FAMILIES:
            if parameters is None and name not in _USUAL:
                needs = listed(field.name for field in fields(FAMILIES[name]))
                raise OptionError(f"Give the {name} family's {needs} in parameters.")
            distribution = FAMILIES[name].given(_USUAL[name] if parameters is None else parameters)
            with np.errstate(over="ignore"):
                mean, variance = map(_finite, distribution.moments)
            return cls(
                f"the {distribution}",
                mean,
                variance,
                distribution.draw,
                None if distribution.discrete else distribution.quantile,
            )
        from scipy import stats

        family = getattr(stats, name, None)
        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise OptionError(
                f"'{name}' is neither a file nor a distribution. Use one of "
                f"{', '.join(FAMILIES)}, or a name from scipy.stats."
            )
        return cls._from_scipy(family, parameters)

    @classmethod
    def _from_scipy(cls, distribution: Any, parameters: Parameters | None) -> Self:
        if hasattr(distribution, "freeze"):
            named = isinstance(parameters, Mapping)
            try:
                given: Any = parameters or ()
                distribution = distribution(**given) if named else distribution(*given)
            except TypeError:
                takes = f"{distribution.shapes}, and optionally" if distribution.shapes else "only"
                raise OptionError(
                    f"The {distribution.name} distribution takes {takes} loc and scale."
                ) from None
        elif parameters is not None:
            raise OptionError("This distribution has its parameters already; leave them out.")
        if (
            not hasattr(distribution, "support")
            or np.shape(distribution.support()) != (2,)
            or np.isnan(distribution.support()).any()
        ):
            raise OptionError("The distribution must be of one variable, with valid parameters.")
        if not hasattr(distribution, "rvs"):
            return cls(
                str(distribution),
                _finite(distribution.mean()),
                _finite(distribution.variance()),
                lambda r, size: distribution.sample(size, rng=r),
            )
        given = [
            *map(format_number, distribution.args),
            *(f"{k} {format_number(v)}" for k, v in distribution.kwds.items()),
        ]
        name = f"the {distribution.dist.name} distribution" + (
            f" ({', '.join(given)})" if given else ""
        )
        mean, variance = map(_finite, distribution.stats())
        return cls(
            name,
            mean,
            variance,
            lambda r, size: distribution.rvs(size, random_state=r),
            distribution.ppf if distribution.dist.name in _QUICK else None,
        )

    def variance_of_mean(self, size: Any) -> Any:
        return self.variance / size

    def every_sample(self, size: int) -> None:
        return None

    def summariser(self, seed: int, size: int, trials: int) -> Callable[[range], Floats]:
        """A function that draws some of the trials and gives their `means_and_squares`."""
        worthwhile = size * trials >= thresholds.QUANTILE_TABLE_DRAWS
        table = QuantileTable.of(self.quantile) if self.quantile and worthwhile else None
        key = stream(seed, size)

        def draw(part: range) -> Floats:
            if table:
                return table.draw(key, part, size)
            random = np.random.Generator(np.random.SFC64([seed, size, part.start]))
            return np.asarray(self.source(random, (len(part), size)), np.float64)

        def summarise(some: range) -> Floats:
            parts = blocks(some, size, DRAWS_PER_BLOCK)
            return np.hstack([means_and_squares(draw(part)) for part in parts])

        return summarise


def _finite(value: Any) -> float:
    return float(value) if np.isfinite(value) else np.nan


@dataclass(frozen=True)
class ListedPopulation:
    """A column's values, taken as a whole population."""

    name: str
    mean: float
    variance: float
    finite_population: FinitePopulation
    replace: bool
    findings: tuple[Finding, ...]
    provenance: Provenance

    @classmethod
    def of(cls, rows: Rows, column: str | None, replace: bool, largest_size: int) -> Self:
        column = rows.number(column)
        sample = GroupMoments.of(rows, Measure(column))
        batch = rows.hold([column], "Sampling")
        values = batch.values(column)
        weights = batch.weights
        n = sample.n[0]
        if sample.moments.rows[0] < len(values):
            finite = np.isfinite(values)
            values = values[finite]
            weights = None if weights is None else weights[finite]
        if not replace and rows.weighted:
            raise OptionError("Relative weights give chances only when drawing with replacement.")
        if not replace and largest_size > n:
            raise DataError(
                f"Cannot draw {largest_size:,} from the {pluralize(n, 'value')} of '{column}' "
                "without replacement."
            )
        if not replace and n > _MOST_WITHOUT_REPLACEMENT:
            raise LimitError(
                f"Without replacement the limit is {_MOST_WITHOUT_REPLACEMENT:,} values."
            )
        name = f"the {pluralize(n, 'value')} of '{column}'"
        finite_population = FinitePopulation.of(values, weights, rows.counted)
        variance = sample.moments.variance(0)[0]
        return cls(
            name,
            sample.mean[0],
            variance,
            finite_population,
            replace,
            sample.findings,
            rows.table.provenance,
        )

    def variance_of_mean(self, size: Any) -> Any:
        left = (
            1
            if self.replace
            else (self.finite_population.span - size) / max(self.finite_population.span - 1, 1)
        )
        return self.variance / size * left

    def every_sample(self, size: int) -> Floats | None:
        """All the equally likely samples, if they are few."""
        span = self.finite_population.span
        # Past this there are too many, or with one value nothing to learn, and counting is slow.
        if size > 64 or span > MOST_ENUMERATED:
            return None
        count = span**size if self.replace else math.comb(span, size)
        if count > MOST_ENUMERATED:
            return None
        if self.replace:
            return self.finite_population.at(
                np.arange(count)[:, None] // span ** np.arange(size) % span
            )
        positions = np.fromiter(chain.from_iterable(combinations(range(span), size)), np.int64)
        return self.finite_population.at(positions.reshape(count, size))

    def summariser(self, seed: int, size: int, trials: int) -> Callable[[range], Floats]:
        return partial(
            self.finite_population.summarise, stream(seed, size), size=size, replace=self.replace
        )


Population = ParametricPopulation | ListedPopulation
