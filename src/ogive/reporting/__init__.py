"""Chooses analyses for a table and lays them out as one page."""
