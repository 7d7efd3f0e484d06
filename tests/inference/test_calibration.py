"""A quick, seeded part of `python -m benchmarks.calibration`."""

import pytest

from benchmarks.calibration import cases

TRIALS = 2000
QUICK = [
    case
    for case in cases()
    if sum(case.data.sizes) <= 100
    and not case.method.startswith(("bootstrap", "fit", "chi-squared, few", "Fisher", "KS, two"))
    and not (case.method.startswith("KS") and case.data.step)
    and case.standard != "strained"
]


@pytest.mark.parametrize("case", QUICK, ids=lambda case: f"{case.method}: {case.data}")
def test_error_rates_are_what_they_claim(case):
    low, high = case.limits
    chance = 200 * (0.05 * 0.95 / TRIALS) ** 0.5  # Two standard errors, in percent.
    assert low - chance <= case.rates(TRIALS).errors <= high + chance


@pytest.mark.parametrize("data", ["inverse Gaussian, n 30", "normal, n 30, wild weights"])
def test_most_failures_of_the_t_test_are_cautioned(data):
    case = next(c for c in cases() if c.method.startswith("one-sample") and str(c.data) == data)
    rates = case.rates(1000)
    assert rates.errors > 6
    assert rates.warned + rates.noted > 70
