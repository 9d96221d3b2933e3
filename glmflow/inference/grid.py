"""Moved to `glmflow.inference.means.grid`."""

from glmflow.inference.means.grid import ReferenceGrid

Grid = ReferenceGrid
