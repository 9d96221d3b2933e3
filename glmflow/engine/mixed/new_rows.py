"""Zb in rows that were not fitted: its conditional mode and variance, at given parameters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Mask, slices
from glmflow.engine.fits import Fits
from glmflow.engine.mixed.cholesky import BlockCholesky
from glmflow.engine.mixed.modes import TOLERANCE, joint_of
from glmflow.engine.mixed.pirls import pirls
from glmflow.engine.mixed.structure import SparsityPattern, is_nested
from glmflow.engine.problem import Problem
from glmflow.engine.random_effect import NewEffect, RandomEffect

CELLS_AT_ONCE = 2**19


def conditional_on_rows(
    problem: Problem, x: Array, mask: Mask, new: Sequence[NewEffect]
) -> tuple[Array, Array]:
    """Each (points, rows), for `x` (points, size). `new` holds the problem's effects on the new rows.

    The variance is a' H^-1 a, for a row a of Z Lambda. The new rows join the data with a weight of zero,
    which leaves H as it is, but puts the entries of its inverse that they need among those that are found.
    """
    if any(effect.correlation for effect in problem.random):
        from glmflow.engine.mixed.kriged_rows import kriged_rows

        return kriged_rows(problem, x, mask, new)
    fitted = len(problem.y)
    joined = _joined(problem.random, new)
    pattern = SparsityPattern(joined, len(joined[0].codes), 0)
    columns = [joined[t].columns[:, pattern.rows] for t in pattern.order]
    mean, variance = np.zeros((2, len(x), len(pattern.rows)))
    for run in slices(len(x), CELLS_AT_ONCE // (len(pattern.rows) + pattern.border_size**2)):
        modes, own_weights = _modes_and_weights(problem, x[run], mask)
        for own, effect, slots, b in zip(new, problem.random, problem.random_slots, modes, strict=True):
            mean[run, fitted:] += own.contribution(effect, x[run, slots], b)[0]
        weights = np.zeros(mean[run].shape)
        weights[:, :fitted] = own_weights
        factors = [joined[t].factor(x[run, problem.random_slots[t]]) for t in pattern.order]
        loadings = [factor.mT @ own for factor, own in zip(factors, columns, strict=True)]
        prior = np.ones((len(weights), pattern.border_size))
        solved = BlockCholesky(pattern, loadings, weights[:, pattern.rows], prior).inverse_times_rows()
        variance[run, pattern.rows] = sum((a * b).sum(axis=1) for a, b in zip(loadings, solved, strict=True))
    return mean[:, fitted:], np.maximum(variance[:, fitted:], 0)


def _joined(old: Sequence[RandomEffect], new: Sequence[NewEffect]) -> list[RandomEffect]:
    """Each effect on the rows fitted, and then on the new ones, with its factor still nested as it was.

    A row that lacks an effect has zeros there, and so may take any level. It takes a spare one within those
    that it has of the coarser factors, or else the level that holds its finer one.
    """
    order = sorted(range(len(old)), key=lambda t: old[t].levels)
    codes = [np.where(own.columns.any(axis=0), own.codes, -1) for own in new]
    outer = {t: [s for s in order[:place] if is_nested(old[t], old[s])] for place, t in enumerate(order)}
    for t in order[::-1]:
        for s in outer[t]:
            parents = np.full(old[t].levels + 1, -1)
            parents[old[t].codes] = old[s].codes
            codes[s] = np.where(codes[s] < 0, parents[codes[t]], codes[s])
    joined: dict[int, RandomEffect] = {}
    for t in order:
        spare = np.zeros(len(codes[t]), np.intp)
        for s in outer[t]:
            spare = np.unique(spare * joined[s].levels + codes[s], return_inverse=True)[1]
        codes[t] = np.where(codes[t] < 0, old[t].levels + spare, codes[t])
        together = replace(old[t], columns=np.hstack([old[t].columns, new[t].columns]))
        levels = old[t].levels + int(spare.max()) + 1
        joined[t] = replace(together, codes=np.r_[old[t].codes, codes[t]], levels=levels)
    return [joined[t] for t in range(len(old))]


def _modes_and_weights(problem: Problem, x: Array, mask: Mask) -> tuple[list[Array], Array]:
    """Each effect's b (points, levels, effects), and W (points, rows) in the problem's order."""
    blank = Fits.blank(len(x), problem.size, roots=False)
    joint = joint_of(problem, replace(blank, masks=blank.masks | mask, coefficients=x))
    structure = joint.model.structure
    at = pirls(joint, np.zeros((len(x), structure.size)), TOLERANCE)
    modes = [
        structure.by_level(position, joint.factors[position] @ joint.terms[position].part(at.modes)).mT
        for position in np.argsort(structure.order).tolist()
    ]
    weights = np.zeros((len(x), len(structure.rows)))
    weights[:, structure.rows] = at.weights
    return modes, weights
