"""Turns a table into arrays and group codes, and folds, maps and partitions them."""
