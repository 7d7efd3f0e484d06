"""Fitted models: regression, curves and discriminants, with their saving and prediction."""
