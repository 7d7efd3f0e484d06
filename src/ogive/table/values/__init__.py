"""From cells of text to typed columns: what each cell looks like, and the rule for a column."""
