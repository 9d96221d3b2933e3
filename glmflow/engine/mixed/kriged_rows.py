"""Zb in rows that were not fitted, where some effects are correlated: forecasts, and kriging.

A new site's effect is a weighted sum of the fitted levels' effects, plus noise that the data say nothing of.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask, slices
from glmflow.engine.correlation import Sites
from glmflow.engine.covariance import CorrelatedCovariance
from glmflow.engine.fits import Fits
from glmflow.engine.mixed.graph import GraphPattern
from glmflow.engine.mixed.model import JointDensity, factorised
from glmflow.engine.mixed.modes import TOLERANCE, joint_of
from glmflow.engine.mixed.pirls import PirlsResult, pirls
from glmflow.engine.mixed.precisions import precision_at
from glmflow.engine.problem import Problem
from glmflow.engine.random_effect import NewEffect, RandomEffect

SOLVED_CELLS = 2**22  # new rows times effects that are solved for at once


class _Joined(NamedTuple):
    """The effects on the rows fitted and then on the new ones, whose sites have become levels."""

    effects: list[RandomEffect]
    pattern: GraphPattern


def kriged_rows(problem: Problem, x: Array, mask: Mask, new: Sequence[NewEffect]) -> tuple[Array, Array]:
    """As `conditional_on_rows`."""
    count = new[0].columns.shape[1]
    mean, variance = np.zeros((2, len(x), count))
    joined = _joined(problem, x, new)
    blank = Fits.blank(1, problem.size, roots=False)
    modes = None
    for point, own in enumerate(x):
        joint = joint_of(problem, replace(blank, masks=mask[None], coefficients=own[None]))
        at = pirls(joint, np.zeros((1, joint.model.structure.size)) if modes is None else modes, TOLERANCE)
        modes = at.modes
        if joined is not None:
            mean[point], variance[point] = _as_levels(problem, joint, at, joined, new)
            continue
        for run in slices(count, SOLVED_CELLS // modes.size):
            a, leftover = _loadings(joint, [one.take(np.arange(count)[run]) for one in new])
            mean[point, run] = a @ modes[0]
            variance[point, run] = np.vecdot(a, at.cholesky.solve(a[None])[0]) + leftover
    return mean, np.maximum(variance, 0)


def _loadings(joint: JointDensity, new: Sequence[NewEffect]) -> tuple[Array, Array]:
    """The new rows of A, as (rows, all effects), and the variance that those leave."""
    structure = joint.model.structure
    assert isinstance(structure, GraphPattern)
    count = new[0].columns.shape[1]
    a, leftover = np.zeros((count, structure.size)), np.zeros(count)
    for position, t in enumerate(structure.order):
        term, (codes, columns, sites) = joint.terms[position], new[t]
        loadings = joint.factors[position][0].T @ columns
        if position not in joint.precisions:
            places = term.span.start + np.arange(len(columns))[:, None] * term.grouping.count + codes
            a[np.arange(count), places] = loadings
        elif sites is not None:
            covariance = joint.model.correlated[position]
            weights, variance = covariance.correlation.kriging(
                float(covariance.t(joint.x[0, term.slots])), sites
            )
            weights = weights if isinstance(weights, np.ndarray) else weights.toarray()
            a[:, term.span] = structure.from_levels(position, weights) * loadings.T
            leftover += variance * loadings[0] ** 2
    return a, leftover


def _joined(problem: Problem, x: Array, new: Sequence[NewEffect]) -> _Joined | None:
    """For series alone. With their new times as levels, one factorisation serves every new row."""
    effects = []
    for effect, slots, (codes, columns, sites) in zip(problem.random, problem.random_slots, new, strict=True):
        old, levels, covariance = effect.codes, effect.levels, effect.covariance
        if isinstance(covariance, CorrelatedCovariance) and sites is not None:
            correlation = covariance.correlation
            if not correlation.can_add(sites, float(covariance.t(x[:, slots]).min())):
                return None
            keys = (
                np.r_[correlation.blocks, sites.blocks]
                + 1j * np.r_[correlation.sites.coordinates[0], sites.coordinates[0]]
            )
            keys, numbers = np.unique(keys, return_inverse=True)
            old, codes, levels = numbers[old], numbers[levels:], len(keys)
            covariance = covariance.among(correlation.at(Sites(keys.real.astype(np.intp), keys.imag[None])))
        effects.append(
            RandomEffect(np.r_[old, codes], levels, np.hstack([effect.columns, columns]), covariance)
        )
    return _Joined(effects, GraphPattern(effects, len(effects[0].codes), 0))


def _as_levels(
    problem: Problem, joint: JointDensity, at: PirlsResult, joined: _Joined, new: Sequence[NewEffect]
) -> tuple[Array, Array]:
    """The new rows have a weight of zero, which leaves the distribution of the other effects as it is."""
    structure, (effects, pattern), x = joint.model.structure, joined, joint.x
    mean = np.zeros(new[0].columns.shape[1])
    for position, t in enumerate(structure.order):
        b = structure.by_level(position, joint.factors[position] @ joint.terms[position].part(at.modes))
        mean += new[t].contribution(problem.random[t], x[:, problem.random_slots[t]], b.mT)[0][0]
    weights = np.zeros((1, len(pattern.rows)))
    weights[:, structure.rows] = at.weights
    loadings, precisions = [], {}
    for position, t in enumerate(pattern.order):
        theta, covariance = x[:, problem.random_slots[t]], effects[t].covariance
        loadings.append(effects[t].loadings(theta)[..., pattern.rows])
        if isinstance(covariance, CorrelatedCovariance):
            precisions[position] = precision_at(covariance.correlation, covariance.t(theta))
    cholesky = factorised(pattern, loadings, weights[:, pattern.rows], np.zeros((1, 0)), precisions)
    variance = np.zeros(len(pattern.rows))
    for a, solved in zip(loadings, cholesky.inverse_times_rows(), strict=True):
        variance[pattern.rows] += (a * solved).sum(axis=1)[0]
    return mean, variance[len(problem.y) :]
