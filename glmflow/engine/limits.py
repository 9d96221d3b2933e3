"""The directions in which a fit has run to infinity: those in which its information has vanished."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.linalg import inverse_root, masked
from glmflow.engine.problem import Problem

VANISHED = 1e4  # information within this multiple of the least resolvable gain is none
MOVES = 1e-3  # of the largest entry in a direction: a coefficient with less is there by rounding


class SplitInformation(NamedTuple):
    roots: Array  # (members, size, size): of the covariance in the directions that carry information
    limits: Array  # (members, size, size): the other directions, as columns whose largest entry is 1
    is_maximum: Mask  # whether no direction curves upwards


def split_limits(gram: Array, information: Array, masks: Mask, least: Array) -> SplitInformation:
    """Part the directions that still carry information from those that carry less than `least` (members,).

    Directions are measured against `gram`, the model matrix's own cross-products, so that correlated
    columns are not taken for a limit.
    """
    whiten = inverse_root(gram[None], masks)[0]
    whitened = whiten.mT @ np.nan_to_num(masked(information, masks)) @ whiten
    is_absent = ~np.any(whiten, axis=1)
    values, vectors = np.linalg.eigh(whitened + np.eye(masks.shape[1]) * is_absent[:, None, :])
    directions = whiten @ vectors
    informed = values > least[:, None]
    largest_entries = np.maximum(np.abs(directions).max(axis=1), 1e-300)
    return SplitInformation(
        roots=directions * (informed / np.sqrt(np.where(informed, values, 1)))[:, None, :],
        limits=directions * (~informed / largest_entries)[:, None, :],
        is_maximum=values.min(axis=1) > -least,
    )


def ran_away(limits: Array) -> Mask:
    """(members, coefficients): which take part in some direction of `limits`."""
    return np.asarray(np.abs(limits).max(axis=2, initial=0) > MOVES)


def model_matrix_gram(problem: Problem) -> Array:
    """X'X of every predictor, as one block-diagonal matrix, with the mean's in its `unit`."""
    gram = np.zeros((problem.size, problem.size))
    for k, predictor in enumerate(problem.predictors):
        unit = problem.likelihood.unit(problem.y) if k == 0 else 1
        gram[predictor.slots, predictor.slots] += predictor.columns.gram(np.full(len(problem.y), unit**-2))
    return gram
