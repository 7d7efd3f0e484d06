"""`normality`, `kstest` and `fit_distribution`."""
