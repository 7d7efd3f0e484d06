"""From sample to population: estimates, tests and sampling experiments."""
