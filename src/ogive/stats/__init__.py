"""Textbook statistics as functions of arrays and summaries. It knows no column or file."""
