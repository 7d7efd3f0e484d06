"""The families of distributions that can be fitted."""
