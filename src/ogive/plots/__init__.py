"""Vega-Lite specifications from tidy frames: a module for each type of chart. No statistics."""
