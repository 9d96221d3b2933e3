"""Means that are not linear in their coefficients. docs/methods/algorithms.md gives the method."""
