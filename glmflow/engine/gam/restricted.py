"""The restricted likelihood: the mean's coefficients are integrated out by Laplace's approximation.

Wood (2011), Fast stable restricted maximum likelihood and marginal likelihood estimation of
semiparametric generalized linear models, J. R. Statist. Soc. B 73, 3-36.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.gam.penalised import DIFFERENCE, PenalisedObjective
from glmflow.engine.linalg import inverse_root, masked, solve
from glmflow.engine.maximum import ascend
from glmflow.engine.newton import MAX_EVALUATIONS, NewtonStep, Optimum, damped_newton
from glmflow.families.base import Glm

STRAIGHT = 1e-9  # the least variance of a smooth, as a share of what the data can just detect
TOLERANCE = 1e-6
LEAST_GAIN = 1e-8
MODE_TOLERANCE = 1e-3  # two more Newton steps follow
CERTAIN = 1e-3  # a log-likelihood this near 0 gives every row's value a probability over 0.999
WEAK_EDF = (0.1, 4)
NEARLY_STRAIGHT = 0.05  # 0 is always stationary
ROUGH_ROUNDS = 10  # after these, the curvature is taken exactly


class Point(NamedTuple):
    """The criterion at one value of the outer parameters. `curvature` holds the rows' weights fixed."""

    value: Array
    gradient: Array
    curvature: Array
    x: Array  # all coefficients, with the mean's at their mode
    sensitivity: Array  # (members, the mean's coefficients, outer parameters): the mode's derivatives
    dispersion: Array  # a quasi family's; else 1
    edf: Array  # of each smooth's penalised columns
    loglik: Array


class Restricted:
    """The outer parameters are a `u` for each smooth, then the coefficients outside the mean.

    A smooth's standard deviation is proportional to sinh(u). That is a log scale where the smooth is
    curved, and has the straight line at 0, where Newton's method arrives in a step or two.
    """

    def __init__(
        self, objective: PenalisedObjective, penalties: Array, ridge: Array, x: Array, u: Array
    ) -> None:
        """`penalties` (members, smooths, the mean's coefficients) holds the precisions at sinh(u) = 1."""
        self.objective, self.penalties, self.ridge, self.mean = objective, penalties, ridge, objective.mean
        self.smooths, self.rest = slice(penalties.shape[1]), slice(penalties.shape[1], None)
        self.ranks = np.count_nonzero(penalties, axis=2)
        masks = objective.batch.masks
        self.free = masks[:, self.mean]
        self.masks: Mask = np.hstack([self.ranks > 0, masks[:, self.mean.stop :]])
        self.start = np.hstack([u, x[:, self.mean.stop :]])
        objective.batch = replace(objective.batch, masks=masks & (np.arange(masks.shape[1]) < self.mean.stop))
        self._outer, self._x = self.start.copy(), x.copy()
        self._sensitivity = np.zeros((*self.free.shape, self.masks.shape[1]))
        self._edf, self._rounds = np.zeros(self.ranks.shape), 0
        # Where curves can predict every row, the criterion rises without end as their penalty vanishes.
        self.perfect = np.zeros(len(x), bool)
        self._discrete = objective.problem.likelihood.family.support.measure == "probability"
        # The evaluations that a mode may take, and how many more modes each member may fail to find.
        self.patience, self.lives = MAX_EVALUATIONS, np.full(len(x), np.inf)
        self._saturated = _saturated_loglik(objective, x)

    def maximise(self) -> Optimum:
        """A weak curve often has a second maximum at the straight line, so that is tried too."""
        best = self._climb(self.start, np.arange(len(self.start)))
        for j, edf in enumerate(self._edf.T.copy()):
            members = np.flatnonzero(
                best.converged & ~self.perfect & (edf > WEAK_EDF[0]) & (edf < WEAK_EDF[1])
            )
            if len(members):
                straight = best.x[members]
                straight[:, j] = NEARLY_STRAIGHT
                better = self.at(straight, members).value > best.value[members] + TOLERANCE
                if better.any():
                    found = self._climb(straight[better], members[better])
                    for kept, reached in zip(best, found, strict=True):
                        kept[members[better][found.converged]] = reached[found.converged]
        return best

    def _climb(self, start: Array, members: Index) -> Optimum:
        self._rounds = 0
        return damped_newton(
            lambda outer, climbing: self._propose(outer, members[climbing]), start, TOLERANCE
        )

    def _propose(self, outer: Array, members: Index) -> NewtonStep:
        self._rounds += 1
        point = self.at(outer, members)
        exact = self._rounds > ROUGH_ROUNDS
        curvature = self.exact_curvature(outer, point, members) if exact else point.curvature
        step = solve(inverse_root(curvature, self.masks[members])[0], point.gradient)
        step[self.perfect[members]] = 0
        gain = np.einsum("mi,mi->m", step, point.gradient) / 2
        return NewtonStep(point.value, step, gain, np.full(len(members), LEAST_GAIN))

    def at(self, outer: Array, members: Index) -> Point:
        """Finds the mode from the last one found, moved along its derivatives."""
        self.set_penalties(outer, members)
        last = np.hstack([self._x[members, self.mean], outer[:, self.rest]])
        start = last.copy()
        start[:, self.mean] += np.einsum(
            "mij,mj->mi", self._sensitivity[members], outer - self._outer[members]
        )
        x, found = start.copy(), np.zeros(len(members), bool)
        for origin in (start, last):
            if (lost := ~found & (self.lives[members] > 0)).any():
                mode = ascend(
                    self.objective, origin[lost], members[lost], None, MODE_TOLERANCE, self.patience
                )
                x[lost], found[lost] = mode.x, mode.converged
        self.lives[members] -= ~found
        point = self._near_mode(outer, x, members)
        found &= np.isfinite(point.value + point.gradient.sum(axis=1))
        point.value[~found] = -np.inf
        kept = members[found]
        self.perfect[kept] = self._discrete & (np.abs(point.loglik[found]) < CERTAIN * self.objective.scale)
        self._outer[kept], self._x[kept] = outer[found], point.x[found]
        self._sensitivity[kept], self._edf[kept] = point.sensitivity[found], point.edf[found]
        return point

    def exact_curvature(self, outer: Array, point: Point, members: Index) -> Array:
        """By differences of the gradient."""
        curvature = np.zeros(point.curvature.shape)
        for j, has in enumerate(self.masks[members].T):
            if has.any():
                moved, x = outer[has], point.x[has]
                moved[:, j] += DIFFERENCE
                x[:, self.mean] += DIFFERENCE * point.sensitivity[has, :, j]
                x[:, self.mean.stop :] = moved[:, self.rest]
                self.set_penalties(moved, members[has])
                change = point.gradient[has] - self._near_mode(moved, x, members[has]).gradient
                curvature[has, j] = change / DIFFERENCE
        self.set_penalties(outer, members)
        return masked((curvature + curvature.mT) / 2, self.masks[members])

    def precisions(self, outer: Array, members: Index) -> Array:
        """(members, smooths, the mean's coefficients)."""
        return self.penalties[members] / _variance(outer[:, self.smooths])[:, :, None]

    def set_penalties(self, outer: Array, members: Index) -> None:
        self.objective.precisions[members, self.mean] = (
            self.precisions(outer, members).sum(axis=1) + self.ridge[members]
        )

    def _near_mode(self, outer: Array, x: Array, members: Index) -> Point:
        """Correct to first order in the distance of `x` from the mode."""
        mean, own, smooths, rest = self.mean, slice(self.mean.stop, None), self.smooths, self.rest
        bare = self.objective.bare_sums(x, members)
        value, score, information = self.objective.penalise(bare, x, members)
        roots, definite = inverse_root(information[:, mean, mean], self.free[members])
        volume = self.objective.volume_gradient(x, members, roots, bare.information[:, mean, mean])
        covariance, step = roots @ roots.mT, solve(roots, score[:, mean])
        x = np.hstack([x[:, mean] + step, x[:, own]])
        value, dispersion, df = self._profiled(value + np.sum(step * score[:, mean], axis=1) / 2, members)

        # Derivatives by the log precisions come first, and the chain rule to `u` last.
        u, precisions, ranks = outer[:, smooths], self.precisions(outer, members), self.ranks[members]
        pulls = np.concatenate([precisions * x[:, None, mean], information[:, own, mean]], axis=1)
        sensitivity = -covariance @ pulls.mT
        roughness = np.einsum("mji,mi->mj", pulls[:, smooths], x[:, mean]) / dispersion[:, None]
        shrinkage = np.einsum("mji,mii->mj", precisions, covariance)
        gradient = np.einsum("mi,mij->mj", volume[:, mean], sensitivity)
        gradient[:, smooths] += (ranks - shrinkage - roughness) / 2
        gradient[:, rest] += score[:, own] + volume[:, own] - np.einsum("mji,mi->mj", pulls[:, rest], step)
        curvature = pulls @ sensitivity / dispersion[:, None, None]
        curvature[:, rest, rest] += information[:, own, own]
        curvature[:, smooths, smooths] -= (
            precisions @ covariance**2 @ precisions.mT
            + roughness[:, :, None] * roughness[:, None, :] / df[:, None, None]
        ) / 2
        diagonal = np.einsum("mii->mi", curvature)[:, smooths]
        diagonal += (roughness + shrinkage) / 2

        slopes = np.hstack([log_precision_slopes(u), np.ones(outer[:, rest].shape)])
        curvature *= slopes[:, :, None] * slopes[:, None, :]
        diagonal -= gradient[:, smooths] * (slopes[:, smooths] ** 2 - 2 * np.cosh(2 * u) / _variance(u))
        log_det = np.linalg.slogdet(masked(information[:, mean, mean], self.free[members]))[1]
        value += np.sum(volume[:, mean] * step, axis=1)
        value -= (log_det + np.sum(ranks * np.log(_variance(u)), axis=1)) / 2
        gradient = np.where(self.masks[members], gradient * slopes, 0)
        value = np.where(definite, value, -np.inf)
        return Point(
            value,
            gradient,
            curvature,
            x,
            sensitivity * slopes[:, None, :],
            dispersion,
            ranks - shrinkage,
            bare.value,
        )

    def _profiled(self, value: Array, members: Index) -> tuple[Array, Array, Array]:
        """The penalised log-likelihood at its best dispersion, that dispersion, and the df behind it.

        Only a quasi family has a dispersion that is no coefficient. Its extended quasi-likelihood serves.
        """
        if self._saturated is None:
            return value, np.ones(len(members)), np.full(len(members), np.inf)
        unpenalised = self.free[members].sum(axis=1) - self.ranks[members].sum(axis=1)
        df = self.objective.rows_used[members] - unpenalised
        deviance = 2 * (self._saturated[members] - value)
        return -df / 2 * np.log(deviance), deviance / df, df


def _variance(u: Array) -> Array:
    return np.asarray(np.sinh(u) ** 2 + STRAIGHT)


def log_precision_slopes(u: Array) -> Array:
    return np.asarray(-np.sinh(2 * u) / _variance(u))


def _saturated_loglik(objective: PenalisedObjective, x: Array) -> Array | None:
    likelihood, family = objective.problem.likelihood, objective.problem.likelihood.family
    if not (family.quasi and isinstance(family, Glm)):
        return None
    return objective.total(
        lambda y, *eta: family.loglik(y, *(s := likelihood.scales(*eta))) + family.unit_deviance(y, *s) / 2,
        x,
        np.arange(len(x)),
    )
