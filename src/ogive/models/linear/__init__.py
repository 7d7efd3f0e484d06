"""`regress`: linear least squares."""
