"""`bootstrap` and `simulate`."""
