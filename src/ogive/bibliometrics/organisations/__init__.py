"""Finds the organisation in each address, and merges the spellings of each."""
