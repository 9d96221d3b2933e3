"""What a search of the marginal likelihood remembers about each member."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.member_arrays import MemberArrays
from glmflow.engine.mixed.model import MixedModel


@dataclass(frozen=True, eq=False)
class SearchState(MemberArrays):
    """Its arrays are changed in place as the search goes on."""

    # Where the last search ended, as in `Optimum`: one small step past `x`. The next one starts there.
    estimate: Array
    value: Array
    converged: Mask
    drifting: Mask

    # The last accepted point, and what was found there, as in `Marginal`.
    x: Array
    gradient: Array
    decrement: Array
    modes: Array
    dense_shift: Array
    negative_hessian: Array
    mode_jacobian: Array
    dense_root: Array
    root: Array  # of the parameters' covariance
    # In a linear model, the derivatives of `mean_covariance` along each column of `root` outside the mean.
    covariance_slopes: Array

    @staticmethod
    def starting(model: MixedModel, x: Array, modes: Array | None = None) -> "SearchState":
        """At parameters `x` (members, parameters), with a guess at the `modes` there."""
        count, size, effects = len(x), model.size, model.structure.size
        width = int(model.in_mean.sum()) + model.dense
        slope_count = int(np.sum(~model.in_mean)) if model.linear else 0
        return SearchState(
            estimate=x.copy(),
            value=np.full(count, -np.inf),
            converged=np.zeros(count, bool),
            drifting=np.zeros(count, bool),
            x=x.copy(),
            gradient=np.zeros(x.shape),
            decrement=np.full(count, np.inf),
            modes=np.zeros((count, effects)) if modes is None else modes,
            dense_shift=np.zeros((count, model.dense)),
            negative_hessian=np.tile(np.eye(size), (count, 1, 1)),
            mode_jacobian=np.zeros((count, size, effects)),
            dense_root=np.zeros((count, model.dense, model.dense)),
            root=np.zeros((count, size, size)),
            covariance_slopes=np.zeros((count, slope_count, width, width)),
        )

    def dense_effects(self, model: MixedModel, x: Array) -> Array:
        """The estimates (members, dense) of the dense u, at parameters `x` near its own."""
        return self.modes_at(x)[:, model.dense_span] + self.dense_shift

    def modes_at(self, x: Array, places: Index | slice = slice(None)) -> Array:
        """The modes at parameters `x`, to first order: a warm start for PIRLS."""
        move = (x - self.x[places])[:, None]
        return np.asarray(self.modes[places] + (move @ self.mode_jacobian[places])[:, 0])
