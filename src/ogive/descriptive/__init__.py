"""Analyses of one column at a time."""
