"""The families of distributions that can be fitted, by name."""

from ogive.stats.distributions.base import Distribution
from ogive.stats.distributions.continuous import Exponential, Gamma, Lognormal, Normal, Uniform
from ogive.stats.distributions.discrete import Binomial, Poisson
from ogive.validation import check_choice

_ALL: tuple[type[Distribution], ...] = (
    Normal,
    Uniform,
    Exponential,
    Lognormal,
    Gamma,
    Binomial,
    Poisson,
)
FAMILIES = {family.name(): family for family in _ALL}


def family_named(option: str, name: str) -> type[Distribution]:
    return FAMILIES[check_choice(option, str(name).lower(), FAMILIES)]
