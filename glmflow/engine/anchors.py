"""Warm starts for the subsets of a pool, from the fits of a few large ones: the anchors."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask, chunks
from glmflow.engine import starts
from glmflow.engine.ascent import MEMBERS_AT_ONCE, ascend
from glmflow.engine.chord import settle
from glmflow.engine.linalg import inverse_root, solve
from glmflow.engine.newton import Optimum
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem

ANCHOR_MEMBERS = 6  # from this many members, fitting the largest model first saves time
CLUSTER_MEMBERS = 32  # to each local anchor: fewer start nearer, and need more anchors
FEWEST_CLUSTERS = 8
MANY_ROWS = 50_000  # from here the Hessians that the chord method spares outweigh its further passes


class Anchor(NamedTuple):
    x: Array
    information: Array
    is_regular: bool  # no coefficient is at a limit, so nor is a slope of any subset


def largest_anchor(problem: Problem, batch: Batch) -> Anchor | None:
    """The fit of the largest model, where that is likely to pay."""
    if len(batch) < ANCHOR_MEMBERS or batch.responses is not None or starts.is_crowded(problem):
        return None
    objective = Objective(problem, Batch(starts.largest_mask(problem)))
    only = np.arange(1)
    guess = problem.likelihood.starts(problem.y)[0]
    found = ascend(objective, starts.nearest_coefficients(problem, objective.batch, guess), only)
    if not found.converged[0]:
        return None
    slopes = np.r_[tuple(predictor.slots for predictor in problem.predictors if not predictor.constant)]
    if found.drifting[0] and np.abs(found.x[0, slopes]).max(initial=0) > starts.RUN_AWAY:
        return None  # a separated fit says nothing of its subsets
    return Anchor(found.x[0], objective.evaluate(found.x, only).negative_hessian[0], not found.drifting[0])


def suits_chord_method(objective: Objective, anchor: Anchor) -> bool:
    """Whether `from_local_anchors` will pay, and find the one maximum of each member."""
    problem, batch = objective.problem, objective.batch
    is_simple = problem.plain and problem.unimodal and not problem.likelihood.side and anchor.is_regular
    are_subsets = batch.weights is None and batch.held is None
    is_large = len(batch) >= CLUSTER_MEMBERS * FEWEST_CLUSTERS or len(problem.y) >= MANY_ROWS
    return is_simple and are_subsets and is_large


def from_local_anchors(objective: Objective, anchor: Anchor, *, values: bool) -> Optimum:
    """Members that agree on the strongest terms share an anchor, whose Hessian serves for all their steps.

    One that has not converged holds a start for Newton's method. `values` is as in `chord.settle`.
    """
    problem, masks = objective.problem, objective.batch.masks
    clusters = _clusters(masks, anchor)
    centres, gradients, informations, is_sound = _local_anchors(problem, masks, clusters, anchor)
    parts = []
    for members in chunks(np.arange(len(masks)), MEMBERS_AT_ONCE):
        own = clusters[members]
        information = informations.transpose(1, 2, 0)[..., own].transpose(2, 0, 1)
        roots = inverse_root(information, masks[members])[0]
        x = centres[own] * masks[members]
        x += solve(roots, gradients[own] + np.einsum("mij,mj->mi", information, centres[own] - x))
        moved = np.abs(x - centres[own]).max(axis=1)
        parts.append(settle(objective, x, members, roots, moved, values=values))
        parts[-1].converged[~is_sound[own]] = False
    return Optimum._make(map(np.concatenate, zip(*parts, strict=True)))


def _local_anchors(
    problem: Problem, masks: Mask, clusters: Index, anchor: Anchor
) -> tuple[Array, Array, Array, Mask]:
    """For each cluster: the fit of all its columns, the gradient and information there, and soundness."""
    if not clusters.any():
        return anchor.x[None], np.zeros((1, problem.size)), anchor.information[None], np.ones(1, bool)
    unions = np.eye(clusters.max() + 1, dtype=np.float32)[:, clusters] @ masks > 0
    of_anchors = Objective(problem, Batch(unions & starts.largest_mask(problem)))
    everyone = np.arange(len(unions))
    start = starts.from_anchor(problem, of_anchors.batch, anchor.x, anchor.information)
    found = ascend(of_anchors, start, everyone)
    is_sound = found.converged & ~found.drifting
    centres = np.where(is_sound[:, None], found.x, start)
    _, gradients, informations = of_anchors.evaluate(centres, everyone)
    return centres, gradients, informations, is_sound


def _clusters(masks: Mask, anchor: Anchor) -> Index:
    """Each member's cluster, from 0: they are split by one column after another, the strongest first."""
    root = inverse_root(anchor.information[None], (anchor.x != 0)[None])[0][0]
    strengths = np.nan_to_num(anchor.x**2 / np.vecdot(root, root))  # Wald's statistics
    clusters = np.zeros(len(masks), np.intp)
    for column in np.argsort(-strengths, kind="stable"):
        halves = 2 * clusters + masks[:, column]
        numbers = np.cumsum(np.bincount(halves) > 0)
        if numbers[-1] * CLUSTER_MEMBERS > len(masks):
            break
        clusters = numbers[halves] - 1
    return clusters
