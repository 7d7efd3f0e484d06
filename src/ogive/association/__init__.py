"""How columns go together: correlation, scatter, groups against individuals, information."""
