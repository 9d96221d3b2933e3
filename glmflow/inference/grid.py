"""Moved to `glmflow.inference.means.grid`."""

from glmflow.inference.means.grid import Grid

__all__ = ["Grid"]
