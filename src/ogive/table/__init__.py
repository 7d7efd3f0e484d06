"""Files and frames in; column kinds; the expression language."""
