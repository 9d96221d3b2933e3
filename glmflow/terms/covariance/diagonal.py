"""Independent effects, each with its own variance: `(x || g)`, and any term with a single effect."""

import numpy as np

from glmflow.terms.covariance.cholesky_entries import CholeskyEntries


class Diagonal(CholeskyEntries):
    """theta holds the standard deviations."""

    def __init__(self, width: int) -> None:
        super().__init__(width, np.arange(width), np.arange(width))

    @property
    def independent_sets(self) -> list[slice]:
        return [slice(effect, effect + 1) for effect in range(self.width)]
