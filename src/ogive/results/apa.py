"""Statistics in the style of the APA's Publication Manual."""

import math
from collections.abc import Sequence

from ogive.formatting import format_level, format_p_value

p_value = format_p_value


def number(value: float, decimals: int = 2) -> str:
    """Fixed decimals, or two significant digits for a value that those would round to nothing."""
    if 0 < abs(value) < 10.0**-decimals:
        return f"{value:.2g}"
    return f"{value + 0.0:,.{decimals}f}"


def bounded(value: float, decimals: int = 2) -> str:
    """A statistic that cannot pass 1, such as r, has no leading zero."""
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("0.", ".", 1)


def interval(low: float, high: float, level: float) -> str:
    """'95% CI [1.20, 3.40]'."""
    return f"{format_level(level)} CI [{number(low)}, {number(high)}]"


def line(symbol: str, df: Sequence[float], statistic: float, p: float, *more: str) -> str:
    """'t(170.1) = 2.73, p = .007', then anything more, such as 'd = 0.40'."""
    finite = [f"{each:.1f}".removesuffix(".0") for each in df if math.isfinite(each)]
    name = f"{symbol}({', '.join(finite)})" if finite else symbol
    return ", ".join([f"{name} = {round(statistic, 2) + 0.0:.2f}", p_value(p), *more])
