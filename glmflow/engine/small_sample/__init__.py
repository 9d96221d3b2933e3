"""Errors and degrees of freedom that allow for estimated variances (docs/methods/algorithms.md)."""
