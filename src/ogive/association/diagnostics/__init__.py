"""Searches for what makes a correlation mislead: curves, stray rows and groups."""
