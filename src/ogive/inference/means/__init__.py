"""`estimate`, `ttest` and `anova`."""
