"""Plans a study: its sample size, its power, or the smallest effect that it would detect."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.errors import OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, format_percent, listed
from ogive.plots.power_chart import power_curve
from ogive.plots.spec import Chart
from ogive.results.result import Result, result, tidy
from ogive.stats import power as formulas
from ogive.validation import Alternative, check_count, check_number, checked

Test = Literal["ttest", "paired", "one_sample", "proportions", "anova", "correlation", "chisq"]

_LARGEST_N = 10**12
_LARGEST_EFFECT = 1000.0
_NEARLY_1 = 1 - 1e-12
_CURVE_POINTS = 80
_FEWEST_EXPECTED = 5


@dataclass(frozen=True)
class _PlannedTest:
    """A test, and the words for it. `power` takes n, the effect and alpha."""

    name: str
    effect_name: str
    power: Callable[[float, float, float], float]
    unit: str = "per group"
    groups: int = 1
    fewest: int = 2
    furthest: float = _LARGEST_EFFECT
    """The end of the range in which an effect is looked for, from 0."""


@result
class Power(Result):
    """Where `n` was solved for and rounded up, `.achieved` is a little above the power asked."""

    key_columns = ()

    achieved: float
    """The power at the table's `n`."""
    _study: _PlannedTest

    @cached_property
    def curve(self) -> pl.DataFrame:
        """`n power`, for the table's effect and alpha."""
        n, effect, alpha = self.table.select("n", "effect", "alpha").row(0)
        spaced = np.linspace(self._study.fewest, max(2 * n, 10), _CURVE_POINTS)
        sizes = np.unique(np.append(spaced.round(), n)).astype(np.int64)
        return tidy({"n": sizes, "power": [self._study.power(m, effect, alpha) for m in sizes]})

    def charts(self) -> list[Chart]:
        n = self.table["n"].item()
        spec = power_curve(self.curve, n, self.achieved, f"n {self._study.unit}")
        description = "The chance of a significant result by sample size, with this study marked."
        return [Chart(self.title, spec, description, "power")]

    def extras(self) -> dict[str, object]:
        return {"achieved": self.achieved, "curve": self.curve}


@checked
def power(
    test: Test,
    *,
    effect: float | Sequence[float] | None = None,
    n: int | None = None,
    power: float | None = None,
    alpha: float | None = 0.05,
    groups: int | None = None,
    df: int | None = None,
    alternative: Alternative = "two-sided",
) -> Power:
    """Give two of `effect`, `n` and `power`, and find the third (Cohen, 1988).

    With all three and `alpha=None`, it finds the significance level.

    Args:
        test: "ttest" for two groups, "paired", "one_sample", "proportions", "anova",
            "correlation" or "chisq".
        effect: Cohen's d for the t tests, f for anova, r for correlation and w for chisq. For
            proportions, the two shares; or the first alone, to find the second.
        n: The size of each group, the number of pairs, or for correlation and chisq all the rows.
        power: The chance of a significant result if the effect is real, such as 0.8.
        alpha: The significance level.
        groups: For anova, how many groups, or how many cells a factorial design has.
        df: The degrees of freedom: of chisq, or for anova of one term of a factorial design.
        alternative: "two-sided"; or "greater" for a positive effect and "less" for a negative one.

    Returns:
        A result whose `.table` has `n effect power alpha`, with `.achieved` and `.curve`. For
        proportions, the effect is the second share less the first.

    >>> power("ttest", effect=0.5, power=0.8).table["n"][0]
    64
    """
    first, size = _read_effect(test, effect)
    if first is not None and size is None and None in (n, power):
        raise OptionError("Give the two shares in effect; or the first alone, with n and power.")
    study = _study(test, alternative, groups, df, first)
    given = {"effect": size, "n": n, "power": power, "alpha": alpha}
    unknown = _the_one_left_out(given)
    _check_chances(power, alpha)
    n = check_count("n", n, study.fewest, limit=_LARGEST_N)
    n, size, alpha = _solve(study, unknown, n, size or 0.0, power or 0.0, alpha or 0.0)
    achieved = study.power(n, size, alpha)
    row = {"n": n, "effect": size, "power": power or achieved, "alpha": alpha}
    shares = {} if first is None else {"first_share": first, "second_share": first + size}
    statement = _statement(study, row, achieved, list(shares.values()), _sides(test, alternative))
    return Power(
        title=f"Power of the {study.name}",
        _content=tidy(row | shares),
        findings=tuple(_findings(unknown, n, achieved, list(shares.values()))),
        conventions={
            "solved_for": unknown,
            "effect": study.effect_name,
            "n": study.unit,
            "alternative": alternative if _sides(test, alternative) else None,
            "groups": groups,
            "df": df,
        },
        _sentences=partial(list, [statement]),
        _apa=partial(list, [statement]),
        _methods=statement,
        achieved=achieved,
        _study=study,
    )


def _check_chances(power: float | None, alpha: float | None) -> None:
    for name, share, example in (("power", power, 0.8), ("alpha", alpha, 0.05)):
        if share is not None and not 0 < share < 1:
            raise OptionError(f"{name} is a share between 0 and 1, such as {example}; got {share}.")
    if power is not None and alpha is not None and power <= alpha:
        raise OptionError(f"power must be above alpha ({alpha:g}), which no effect at all gives.")


def _statement(
    study: _PlannedTest, row: dict[str, float], achieved: float, shares: list[float], sides: str
) -> str:
    effect = f"{study.effect_name} = {format_number(row['effect'], 3)}"
    if shares:
        effect = " against ".join(format_percent(each, 2) for each in shares)
    in_all = f" ({row['n'] * study.groups:,} in all)" if study.groups > 1 else ""
    return (
        f"With n = {row['n']:,} {study.unit}{in_all}, the {study.name} has "
        f"{format_percent(achieved)} power to detect {effect} at alpha = "
        f"{format_number(row['alpha'], 3)}{sides}."
    )


def _sides(test: Test, alternative: Alternative) -> str:
    if test in ("anova", "chisq"):
        return ""
    return ", two-sided" if alternative == "two-sided" else ", one-sided"


def _read_effect(
    test: Test, effect: float | Sequence[float] | None
) -> tuple[float | None, float | None]:
    """The first share, for proportions, and the effect if it is given."""
    given = [] if effect is None else np.ravel(np.array(effect, object)).tolist()
    values = [float(check_number("effect", each)) for each in given]
    if test == "proportions":
        if len(values) not in (1, 2) or not all(0 < each < 1 for each in values):
            raise OptionError(
                "For proportions, effect is the two shares, each between 0 and 1, such as "
                f"(0.1, 0.12); or the first alone, to find the second. Got {effect!r}."
            )
        return values[0], values[1] - values[0] if len(values) == 2 else None
    if len(values) > 1:
        raise OptionError(f"For {test}, effect is one number; got {effect!r}.")
    if not values:
        return None, None
    if test == "correlation" and not -1 < values[0] < 1:
        raise OptionError(f"For correlation, effect is r, between -1 and 1; got {values[0]:g}.")
    if test in ("anova", "chisq") and values[0] < 0:
        raise OptionError(f"For {test}, effect is 0 or more; got {values[0]:g}.")
    if abs(values[0]) > _LARGEST_EFFECT:
        raise OptionError(f"effect is standardised, as is 0.5 for half an SD; got {values[0]:g}.")
    return None, values[0]


def _study(
    test: Test, alternative: Alternative, groups: int | None, df: int | None, first: float | None
) -> _PlannedTest:
    if test == "anova" and groups is None:
        raise OptionError("The power of anova needs groups.")
    if test == "chisq" and df is None:
        raise OptionError("The power of chisq needs df.")
    if groups is not None and test != "anova":
        raise OptionError("groups is only for anova.")
    if df is not None and test not in ("anova", "chisq"):
        raise OptionError("df is only for anova and chisq.")
    if alternative != "two-sided" and not _sides(test, alternative):
        raise OptionError(f"{test} has no one-sided form; leave out alternative.")
    sign = -1 if alternative == "less" else 1
    if first is not None:
        shares = partial(formulas.proportions_power, alternative=alternative, first=first)
        room = (-first if sign < 0 else 1 - first) * _NEARLY_1
        return _PlannedTest(
            "test of two proportions", "difference", shares, groups=2, furthest=room
        )
    if test == "anova":
        return _anova(check_count("groups", groups, 2, limit=10**6), df)
    if test == "chisq":
        chisq = partial(formulas.chisq_power, df=check_count("df", df, 1, limit=10**6))
        return _PlannedTest("chi-squared test", "Cohen's w", chisq, "in all", fewest=1)
    if test == "correlation":
        r_test = partial(formulas.correlation_power, alternative=alternative)
        name = "test of a correlation"
        return _PlannedTest(name, "r", r_test, "in all", fewest=4, furthest=sign * _NEARLY_1)
    samples = 2 if test == "ttest" else 1
    t_test = partial(formulas.t_power, alternative=alternative, samples=samples)
    study = _PlannedTest("two-sample t test", "Cohen's d", t_test, furthest=sign * _LARGEST_EFFECT)
    if test == "ttest":
        return replace(study, groups=2)
    if test == "paired":
        return replace(study, name="paired t test", unit="pairs")
    return replace(study, name="one-sample t test", unit="in all")


def _anova(groups: int, df: int | None) -> _PlannedTest:
    if df is None:
        one_way = partial(formulas.anova_power, groups=groups, df=groups - 1)
        return _PlannedTest("one-way ANOVA", "Cohen's f", one_way, groups=groups)
    df = check_count("df", df, 1)
    if df >= groups:
        raise OptionError(
            f"A term among {groups:,} cells has a df of at most {groups - 1:,}; got {df:,}. In a "
            "factorial design, groups is the number of cells, such as 6 for a 2 x 3."
        )
    term = partial(formulas.anova_power, groups=groups, df=df)
    name = f"F test of a term with {df:,} df in a factorial ANOVA"
    return _PlannedTest(name, "Cohen's f", term, "per cell", groups)


def _the_one_left_out(given: dict[str, float | None]) -> str:
    missing = [name for name, value in given.items() if value is None]
    if len(missing) != 1:
        state = f"{listed(missing)} are missing" if missing else "all are given"
        raise OptionError(
            f"Give two of effect, n and power, and leave out the one to find; here {state}."
        )
    return missing[0]


def _solve(
    study: _PlannedTest, unknown: str, n: int, effect: float, power: float, alpha: float
) -> tuple[int, float, float]:
    """n, the effect and alpha, with the unknown one found from the others."""
    unreachable = f"No {unknown} gives {format_percent(power)} power"
    if unknown == "n":
        if study.power(_LARGEST_N, effect, alpha) < power:
            raise OptionError(
                f"{unreachable}: the effect is 0 or nearly so, or on the other side from the "
                "alternative."
            )
        sizes = range(study.fewest, _LARGEST_N + 1)
        n = sizes[bisect_left(sizes, power, key=lambda m: study.power(m, effect, alpha))]
    elif unknown == "effect":
        effect = _root(lambda x: study.power(n, x, alpha) - power, 0, study.furthest)
    elif unknown == "alpha":
        log_alpha = _root(lambda x: study.power(n, effect, math.exp(x)) - power, -100, -1e-9)
        alpha = math.exp(log_alpha)
    if math.isnan(effect) or math.isnan(alpha):
        raise OptionError(f"{unreachable} with n = {n:,}.")
    return n, effect, alpha


def _root(shortfall: Callable[[float], float], weakest: float, strongest: float) -> float:
    """Where a function that rises from `weakest` to `strongest` is 0, or else NaN."""
    from scipy.optimize import brentq

    if not shortfall(weakest) <= 0 <= shortfall(strongest):
        return math.nan
    return float(brentq(shortfall, weakest, strongest, xtol=1e-300, rtol=1e-13, maxiter=500))


def _findings(unknown: str, n: int, achieved: float, shares: list[float]) -> Iterator[Finding]:
    if unknown == "power" and achieved < 0.5:
        message = (
            "The study would miss this effect more often than not, and a significant result "
            "would tend to overstate it."
        )
        yield Finding("low_power", "note", message)
    if shares and n * min(min(shares), 1 - max(shares)) < _FEWEST_EXPECTED:
        message = (
            f"A group would have fewer than {_FEWEST_EXPECTED} of one outcome, so the normal "
            "approximation behind these figures is rough."
        )
        yield Finding("few_expected", "warning", message)
