"""Derivatives of a function of a few parameters, by central differences."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index

STEP = 1e-3  # in parameters for which 1 is a large change: a shorter one would magnify rounding


class Stencil(NamedTuple):
    """The centre, a step each way in each of the parameters `moved`, and then in each pair of them."""

    moved: Index
    size: int

    @property
    def steps(self) -> Array:
        """(points, size)."""
        single = np.eye(self.size)[self.moved] * STEP
        first, second = np.triu_indices(len(single), 1)
        paired = single[first] + single[second]
        return np.vstack([np.zeros(self.size), single, -single, paired, -paired])

    @property
    def single_points(self) -> slice:
        """Those that `slopes` needs."""
        return slice(1 + 2 * len(self.moved))

    def slopes(self, values: Array) -> Array:
        """(members, size, ...), from (members, points, ...)."""
        count = len(self.moved)
        slopes = np.zeros((len(values), self.size, *values.shape[2:]))
        slopes[:, self.moved] = (values[:, 1 : 1 + count] - values[:, 1 + count : 1 + 2 * count]) / (2 * STEP)
        return slopes

    def negative_hessian(self, values: Array) -> Array:
        """(members, size, size), from (members, points)."""
        count = len(self.moved)
        falls = (values[:, :1] - values[:, 1:]) / STEP**2
        single = falls[:, :count] + falls[:, count : 2 * count]
        paired = np.add(*np.split(falls[:, 2 * count :], 2, axis=1))
        first, second = np.triu_indices(count, 1)
        hessian = np.zeros((len(values), self.size, self.size))
        hessian[:, self.moved[first], self.moved[second]] = (
            paired - single[:, first] - single[:, second]
        ) / 2
        hessian = hessian + hessian.mT
        hessian[:, self.moved, self.moved] = single
        return hessian
