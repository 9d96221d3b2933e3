"""P for a term whose levels are correlated: the inverse of R, at each member's t.

Vectors are (members, any, nodes). A slope is a derivative by t.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.correlation import Correlation, DenseCorrelation, MarkovCorrelation
from glmflow.engine.linalg import diagonals
from glmflow.engine.mixed.cholesky import DenseCholesky
from glmflow.engine.mixed.elimination import subtract_at

NEGLIGIBLE = 1e-17  # a correlation that adds nothing to a sum


class Precision(ABC):
    log_determinant: Array  # (members,): of P; NaN where rounding leaves R singular

    @property
    @abstractmethod
    def log_determinant_slope(self) -> Array: ...

    @abstractmethod
    def times(self, u: Array) -> Array: ...

    @abstractmethod
    def slope_times(self, u: Array) -> Array: ...

    @abstractmethod
    def covariance_times(self, values: Array) -> Array:
        """R times `values`."""

    @abstractmethod
    def noise(self, z: Array) -> Array:
        """Values of covariance P, from standard normal `z`."""

    def mode_slope(self, u: Array) -> Array:
        """How u = R alpha moves, with alpha held."""
        return -self.covariance_times(self.slope_times(u))


def precision_at(correlation: Correlation, t: Array) -> Precision:
    if isinstance(correlation, MarkovCorrelation):
        return MarkovPrecision(correlation, t)
    assert isinstance(correlation, DenseCorrelation)
    return DensePrecision(correlation, t)


class MarkovPrecision(Precision):
    """P = B' V^-1 B, where B takes from each node `a` times its parent, and V holds the variances `v`."""

    def __init__(self, correlation: MarkovCorrelation, t: Array) -> None:
        distinct, which = np.unique(t, return_inverse=True)
        transitions = np.array([correlation.transitions(own) for own in distinct.tolist()])
        self.a, self.v, self.a_slope, self.v_slope = transitions[which].swapaxes(0, 1)[:, :, None]
        self.has_parent = correlation.parents >= 0
        self.parents = np.maximum(correlation.parents, 0)  # `a` is zero where there is none
        self.log_determinant = -np.log(self.v).sum(axis=(1, 2))

    @property
    def log_determinant_slope(self) -> Array:
        return np.asarray(-(self.v_slope / self.v).sum(axis=(1, 2)))

    @cached_property
    def entries(self) -> tuple[Array, Array]:
        """P's diagonal (members, nodes), and its entry from each node that has a parent to that parent."""
        return self._less_children(1 / self.v, -(self.a**2) / self.v)[:, 0], self._of_children(
            -self.a / self.v
        )

    @property
    def entry_slopes(self) -> tuple[Array, Array]:
        of_inverse = -self.v_slope / self.v**2
        of_ratio = self.a_slope / self.v + self.a * of_inverse
        diagonal = self._less_children(of_inverse, -self.a * (of_ratio + self.a_slope / self.v))
        return diagonal[:, 0], self._of_children(-of_ratio)

    def _of_children(self, values: Array) -> Array:
        return values[:, 0, self.has_parent]

    def _less_children(self, values: Array, of_children: Array) -> Array:
        values = values.copy()
        subtract_at(values, self.parents, of_children)
        return values

    def _scaled_innovations(self, u: Array) -> Array:
        return np.asarray((u - self.a * u.take(self.parents, axis=-1)) / self.v)

    def times(self, u: Array) -> Array:
        scaled = self._scaled_innovations(u)
        return self._less_children(scaled, self.a * scaled)

    def slope_times(self, u: Array) -> Array:
        scaled = self._scaled_innovations(u)
        slope = -(self.a_slope * u.take(self.parents, axis=-1) + self.v_slope * scaled) / self.v
        return self._less_children(slope, self.a * slope + self.a_slope * scaled)

    def covariance_times(self, values: Array) -> Array:
        """B's inverse is a product of steps to the parent, the second ancestor, the fourth, and so on."""
        values = values.copy()
        for transposed in (True, False):
            a, ancestors = self.a, self.parents
            while np.abs(a).max() > NEGLIGIBLE:
                if transposed:
                    subtract_at(values, ancestors, -a * values)
                else:
                    values += a * values.take(ancestors, axis=-1)
                a, ancestors = a * a.take(ancestors, axis=-1), ancestors[ancestors]
            values *= self.v if transposed else 1
        return values

    def noise(self, z: Array) -> Array:
        scaled = z / np.sqrt(self.v)
        return self._less_children(scaled, self.a * scaled)


class DenseBlocks:
    """One member's R, stack by stack, with the least addition to its diagonal that keeps it definite."""

    def __init__(self, correlation: DenseCorrelation, t: float) -> None:
        self._correlation, self._t = correlation, t
        self.factors = []
        for matrices in correlation.matrices(t):
            diagonals(matrices)[...] += correlation.jitter
            self.factors.append(DenseCholesky(matrices))
        definite = all(factor.definite.all() for factor in self.factors)
        self.log_determinant = sum(own.log_determinant.sum() for own in self.factors) if definite else np.nan

    @cached_property
    def slopes(self) -> list[Array]:
        return self._correlation.slopes(self._t)


class DensePrecision(Precision):
    def __init__(self, correlation: DenseCorrelation, t: Array) -> None:
        made = {own: DenseBlocks(correlation, own) for own in set(t.tolist())}
        self.members = [made[own] for own in t.tolist()]
        self.stacks = correlation.stacks
        self.log_determinant = -np.array([own.log_determinant for own in self.members])

    @property
    def log_determinant_slope(self) -> Array:
        pairs = (zip(own.factors, own.slopes, strict=True) for own in self.members)
        return np.array([-2 * sum(np.vdot(factor.inverse, slope) for factor, slope in own) for own in pairs])

    def _by_block(self, values: Array, act: Callable[[DenseBlocks, int, Array], Array]) -> Array:
        """`act` is given a stack's number, and its values as (blocks, any, size)."""
        result = np.empty(values.shape)
        for blocks, own, found in zip(self.members, values, result, strict=True):
            for number, stack in enumerate(self.stacks):
                found[:, stack] = act(blocks, number, own[:, stack].swapaxes(0, 1)).swapaxes(0, 1)
        return result

    def times(self, u: Array) -> Array:
        return self._by_block(u, lambda blocks, k, own: blocks.factors[k].solve(own))

    def mode_slope(self, u: Array) -> Array:
        return self._by_block(self.times(u), lambda blocks, k, own: own @ blocks.slopes[k])

    def slope_times(self, u: Array) -> Array:
        return -self.times(self.mode_slope(u))

    def covariance_times(self, values: Array) -> Array:
        return self._by_block(
            values, lambda blocks, k, own: own @ blocks.factors[k].lower @ blocks.factors[k].lower.mT
        )

    def noise(self, z: Array) -> Array:
        return self.times(self._by_block(z, lambda blocks, k, own: own @ blocks.factors[k].lower.mT))
