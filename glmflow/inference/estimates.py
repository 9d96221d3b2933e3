"""Moved."""

from glmflow.inference.coefficients import coefficients_table
from glmflow.inference.fit_table import fit_table

__all__ = ["coefficients_table", "fit_table"]
