"""The families of distributions that can be fitted, by name."""

from ogive.inference.continuous import Exponential, Gamma, Lognormal, Normal, Uniform
from ogive.inference.counting import Binomial, Poisson
from ogive.inference.law import Law
from ogive.table.names import choose

_ALL: tuple[type[Law], ...] = (Normal, Uniform, Exponential, Lognormal, Gamma, Binomial, Poisson)
FAMILIES = {family.name(): family for family in _ALL}


def family_named(option: str, name: str) -> type[Law]:
    return FAMILIES[choose(option, str(name).lower(), FAMILIES)]
