"""Mergeable summaries, their kernels and the statistics read from them. Arrays only."""
