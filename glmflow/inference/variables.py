"""Moved to `glmflow.inference.means.variables`."""

from glmflow.inference.means.variables import Variables

__all__ = ["Variables"]
