"""The joint covariance of the parameters and the dense effects, such as a smooth's coefficients."""

from typing import Protocol

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.linalg import inverse_root
from glmflow.engine.mixed.layer import Layer


class Curved(Protocol):
    @property
    def curvature(self) -> Array: ...
    @property
    def response(self) -> Array: ...
    @property
    def dense_root(self) -> Array: ...


def mean_root(layer: Layer, members: Index, point: Curved) -> Array:
    """A root of the covariance of the mean's coefficients, were all other parameters known."""
    mean = layer.problem.mean.slots
    return inverse_root(point.curvature[:, mean, mean], layer.batch.masks[members, mean])[0]


def effects_root(layer: Layer, point: Curved, root: Array) -> Array:
    """A root for the dense u: its first columns are those of `root`, which belongs to the parameters.

    The variances, and a constant sigma, are taken as known, as in `mgcv` and `lme4`.
    """
    moving = int(layer.in_mean.sum()) if layer.only_sigma else min(layer.problem.size, root.shape[1])
    response = point.response[:, :moving, layer.structure.size - layer.dense :]
    return np.concatenate([response.mT @ root[:, :moving], point.dense_root], axis=2)


def joint_root(layer: Layer, x: Array, members: Index, point: Curved, root: Array) -> Array:
    """`root`, with rows added for the dense effects on the scale of their columns."""
    if not layer.dense:
        return root
    padded = np.pad(root, [(0, 0), (0, 0), (0, layer.dense)])
    return np.concatenate([padded, layer.factors(x, members)[-1] @ effects_root(layer, point, root)], axis=1)


def mean_covariance(layer: Layer, x: Array, members: Index, point: Curved) -> Array:
    """Of the mean's coefficients and the dense effects, were all other parameters known."""
    root = joint_root(layer, x, members, point, mean_root(layer, members, point))
    return root @ root.mT
