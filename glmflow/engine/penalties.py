"""The penalties of smooths. Each is diagonal, and those of a tensor product share columns.

Seen as a prior, penalty j has a standard deviation sd_j, and coefficient i is normal with the precision
sum_j weights_ji / sd_j^2.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index

LEAST_SD = 1e-60  # stands for zero in a divisor


@dataclass(frozen=True, eq=False)
class Penalty:
    """The sum of `weights` times the squared coefficients of `columns`, with one smoothing parameter."""

    columns: Index  # of the mean
    weights: Array  # above zero
    label: str = ""


def covered(penalties: Sequence[Penalty]) -> Index:
    """The columns under any of them, in order."""
    return np.unique(np.concatenate([np.zeros(0, np.intp), *(penalty.columns for penalty in penalties)]))


def weights_over(penalties: Sequence[Penalty], columns: Index) -> Array:
    """(penalties, columns): each one's weight on each of `columns`, or zero."""
    weights = np.zeros((len(penalties), 1 + max(covered(penalties).max(initial=0), columns.max(initial=0))))
    for row, penalty in zip(weights, penalties, strict=True):
        row[penalty.columns] = penalty.weights
    return weights[:, columns]


def overlapping_sets(penalties: Sequence[Penalty]) -> list[slice]:
    """Runs of penalties that share columns among themselves, and none with the rest."""
    firsts = [
        j
        for j, penalty in enumerate(penalties)
        if not j or not np.isin(penalty.columns, penalties[j - 1].columns).any()
    ]
    return [slice(first, stop) for first, stop in zip(firsts, [*firsts[1:], len(penalties)], strict=False)]


def shares_of(precisions: Array) -> Array:
    """Each penalty's share of each column's precision, from and as (..., penalties, columns)."""
    total = precisions.sum(axis=-2, keepdims=True)
    return np.asarray(precisions / np.where(total > 0, total, 1))


def prior_sds(weights: Array, sds: Array) -> tuple[Array, Array]:
    """Each column's standard deviation (..., columns), from the penalties' `sds` (..., penalties).

    Also their `shares_of`, which are the slopes of its logarithm by theirs. A column under no penalty gets 0.
    """
    precisions = weights / np.maximum(sds**2, LEAST_SD**2)[..., None]
    total = precisions.sum(axis=-2)
    is_flat = (total == 0) | ((sds == 0) @ (weights > 0))
    return np.where(is_flat, np.inf, total) ** -0.5, shares_of(precisions)


def typical_sizes(weights: Array, columns: Array) -> Array:
    """(penalties,): the root mean square of a curve drawn under each alone with an sd of 1.

    `columns` is (columns, rows), as `weights` has them.
    """
    variances = np.divide(1, weights, out=np.zeros(weights.shape), where=weights > 0)
    return np.asarray(np.sqrt(variances @ np.vecdot(columns, columns) / columns.shape[1]))
