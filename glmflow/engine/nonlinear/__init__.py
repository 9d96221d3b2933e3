"""Means that are not linear in their coefficients. docs/method.md gives the method."""
