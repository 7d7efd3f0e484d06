"""`fit_curve`: nonlinear least squares."""
