"""One effect for each level, correlated among the levels: `ar1`, `spatial` or `phylo` in a formula."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.correlation import Correlation
from glmflow.engine.covariance import CorrelatedCovariance, ParameterLabel


class Correlated(CorrelatedCovariance):
    """theta holds the standard deviation and, if the correlation has a parameter, an angle that gives its t.

    t is a sine of that angle, which nearly equals it between its bounds. So a bound is an ordinary point at
    which a search can end, as a variance of zero is.
    """

    def __init__(self, correlation: Correlation) -> None:
        self.correlation = correlation
        self.size = 1 if correlation.parameter is None else 2
        self.scales = np.arange(self.size) == 0
        self.entries = np.zeros(1, np.intp), np.zeros(1, np.intp)
        self._jacobian = self.scales[:, None, None].astype(float)
        low, high = correlation.bounds
        self._middle, self._reach = (high + low) / 2, (high - low) / 2

    def factor(self, theta: Array) -> Array:
        return theta[..., :1, None]

    def jacobian(self, theta: Array) -> Array:
        return np.asarray(self._jacobian)

    def t(self, theta: Array) -> Array:
        return self._middle + self._reach * np.sin(np.nan_to_num(theta[..., -1]) / self._reach)

    def t_slope(self, theta: Array) -> Array:
        return np.cos(theta[..., -1] / self._reach)

    def with_t(self, theta: Array, t: Array | float) -> Array:
        theta = theta.copy()
        if self.size > 1:
            theta[..., 1] = self._reach * np.arcsin(np.clip((t - self._middle) / self._reach, -1, 1))
        return theta

    def t_curvature(self, theta: Array, by_t: Array) -> Array:
        # Near a bound the sine bends. On the way to one, the likelihood levels off as exp(-t) does.
        bending = np.abs(np.sin(theta[..., -1] / self._reach)) / self._reach
        return np.asarray(np.abs(by_t) * (bending + np.abs(self.t_slope(theta)) / 3))

    def start(self, sd: float) -> Array:
        return self.with_t(np.full(self.size, sd), self.correlation.start)

    def off_limits(self, theta: Array) -> Array:
        return self.with_t(theta, np.clip(self.t(theta), *self.correlation.grid(2)))

    @property
    def independent_sets(self) -> list[slice]:
        return [slice(1)]

    def whitening(self, columns: Array, all_free: bool) -> Array:
        return np.ones((1, 1))

    def unwhitening(self, whitening: Array, unit: float) -> Array:
        return np.diag(np.where(self.scales, unit, 1.0))

    def labels(self, names: Sequence[str]) -> list[ParameterLabel]:
        kinds = ("sd", self.correlation.parameter or "")
        return [ParameterLabel(parameter, kinds[parameter], names[0]) for parameter in range(self.size)]

    def reported(self, theta: Array) -> Array:
        """Without a variance, the correlation has no value."""
        sd = np.abs(theta[..., 0])
        own = np.where(sd > 0, self.correlation.reported(self.t(theta)), np.nan)
        return np.stack([sd, own], axis=-1)[..., : self.size]

    def among(self, correlation: Correlation) -> Self:
        return type(self)(correlation)
