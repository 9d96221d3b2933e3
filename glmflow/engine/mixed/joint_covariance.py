"""The joint covariance of the parameters and the dense effects, such as a smooth's coefficients."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.linalg import inverse_root
from glmflow.engine.mixed.integrator import Marginal
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.state import SearchState

WithHessian = Marginal | SearchState


def mean_root(model: MixedModel, members: Index, point: WithHessian) -> Array:
    """A root of the covariance of the mean's coefficients, were all other parameters known."""
    mean = model.problem.mean.slots
    return inverse_root(point.negative_hessian[:, mean, mean], model.batch.masks[members, mean])[0]


def effects_root(model: MixedModel, point: WithHessian, root: Array) -> Array:
    """A root for the dense u: its first columns are those of `root`, which belongs to the parameters.

    The variances, and a constant sigma, are taken as known, as in `mgcv` and `lme4`.
    """
    uncertain = int(model.in_mean.sum()) if model.only_sigma else min(model.problem.size, root.shape[1])
    jacobian = point.mode_jacobian[:, :uncertain, model.dense_span]
    return np.concatenate([jacobian.mT @ root[:, :uncertain], point.dense_root], axis=2)


def joint_root(model: MixedModel, x: Array, members: Index, point: WithHessian, root: Array) -> Array:
    """`root`, with rows added for the dense effects on the scale of their columns."""
    if not model.dense:
        return root
    of_parameters = np.concatenate([root, np.zeros((*root.shape[:2], model.dense))], axis=2)
    of_effects = model.factors(x, members)[-1] @ effects_root(model, point, root)
    return np.concatenate([of_parameters, of_effects], axis=1)


def mean_covariance(model: MixedModel, x: Array, members: Index, point: WithHessian) -> Array:
    """Of the mean's coefficients and the dense effects, were all other parameters known."""
    root = joint_root(model, x, members, point, mean_root(model, members, point))
    return root @ root.mT
