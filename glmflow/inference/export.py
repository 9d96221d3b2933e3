"""Moved to `glmflow.model.export`."""

from glmflow.model.export import statsmodels_fit

__all__ = ["statsmodels_fit"]
