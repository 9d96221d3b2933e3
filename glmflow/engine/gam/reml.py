"""The restricted likelihood: the mean's coefficients are integrated out by Laplace's approximation.

V = l(beta) - beta'S beta / 2 + log pdet(S) / 2 - log det(H) / 2 at the penalised mode beta, where S is the
penalty and H = X'WX + S. Wood (2011), Fast stable restricted maximum likelihood and marginal likelihood
estimation of semiparametric generalized linear models, J. R. Statist. Soc. B 73, 3-36.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.ascent import ascend
from glmflow.engine.gam.penalised import DIFFERENCE, PenalisedObjective
from glmflow.engine.linalg import diagonals, inverse_root, masked, solve
from glmflow.engine.newton import MAX_EVALUATIONS
from glmflow.engine.penalties import shares_of
from glmflow.families.response import Response

STRAIGHT = 1e-9  # the least variance of a smooth, as a share of what the data can just detect
MODE_TOLERANCE = 1e-3  # loose, since two more Newton steps follow
DOUBT = 0.25  # the share of a loss of fit by which its quadratic approximation may be wrong
CERTAIN = 1e-3  # a log-likelihood this near 0 gives every row's value a probability over 0.999


class RemlPoint(NamedTuple):
    """The restricted likelihood at one value of the outer parameters."""

    value: Array
    gradient: Array  # (members, outer parameters)
    negative_hessian: Array  # approximate: it holds the rows' weights W fixed
    x: Array  # all coefficients, with the mean's at their mode
    mode_jacobian: Array  # (members, the mean's coefficients, outer parameters)
    dispersion: Array  # where it is profiled out; else 1
    edf: Array  # (members, smooths): of each one's penalised columns
    loglik: Array
    covariance: Array  # H^-1
    log_det_score: Array  # (members, the mean's coefficients)


class RestrictedLikelihood:
    """The outer parameters are a `t` for each penalty, then the coefficients outside the mean: the `rest`.

    A smooth's standard deviation is proportional to sinh(t). That is a log scale where the smooth is
    curved, and has the straight line at 0, where Newton's method arrives in a step or two.
    """

    def __init__(
        self, objective: PenalisedObjective, *, shapes: Array, sizes: Array, ridge: Array, x: Array, t: Array
    ) -> None:
        """At sinh(t) = 1, the penalties' diagonals are `shapes` (members, smooths, the mean's coefficients)
        times `sizes` (members, smooths).

        `ridge` (members, the mean's coefficients) is added to it. The search starts from `x` and `t`.
        """
        self.objective = objective
        self.sizes = sizes
        self.penalties = shapes * sizes[:, :, None]
        self.ridge = ridge
        self.shrunk: Mask = np.asarray(shapes.any(axis=1))

        # Places among the coefficients, and then among the outer parameters.
        self.mean, self.own = objective.mean, slice(objective.mean.stop, None)
        self.smooths, self.rest = slice(shapes.shape[1]), slice(shapes.shape[1], None)
        masks = objective.batch.masks
        self.mean_masks = masks[:, self.mean]
        self.masks: Mask = np.hstack([shapes.any(axis=2), masks[:, self.own]])
        self.start = np.hstack([t, x[:, self.own]])
        in_mean = np.arange(masks.shape[1]) < self.mean.stop
        objective.batch = replace(objective.batch, masks=masks & in_mean)  # the inner search moves only these

        # What was found at each member's last mode.
        self._outer = self.start.copy()
        self._x = x.copy()
        self._mode_jacobian = np.zeros((*self.mean_masks.shape, self.masks.shape[1]))
        self.edf = np.zeros(t.shape)
        # Where curves can predict every row, the criterion rises without end as their penalty vanishes.
        self.perfect = np.zeros(len(x), bool)

        self.max_evaluations = MAX_EVALUATIONS  # that a mode may take
        self.failures_left = np.full(len(x), np.inf)  # how many more modes each member may fail to find
        self._discrete = objective.problem.likelihood.family.support.measure == "probability"
        self._saturated = _saturated_loglik(objective, x)

    def at(self, outer: Array, members: Index) -> RemlPoint:
        """At `outer`, which has a row for each of `members`. The value is -inf where no mode is found."""
        self._set_penalties(outer, members)
        x, found = self._mode(outer, members)
        point = self._near_mode(outer, x, members)
        found &= np.isfinite(point.value + point.gradient.sum(axis=1))
        point.value[~found] = -np.inf
        kept = members[found]
        self.perfect[kept] = self._discrete & (np.abs(point.loglik[found]) < CERTAIN * self.objective.scale)
        self.edf[kept] = point.edf[found]
        self._outer[kept] = outer[found]
        self._x[kept] = point.x[found]
        self._mode_jacobian[kept] = point.mode_jacobian[found]
        return point

    def exact_negative_hessian(self, outer: Array, point: RemlPoint, members: Index) -> Array:
        """By forward differences of the gradient, from the `point` at `outer`."""
        rows = np.zeros(point.negative_hessian.shape)
        for j, has in enumerate(self.masks[members].T):
            if not has.any():
                continue
            moved = outer[has]
            moved[:, j] += DIFFERENCE
            x = point.x[has]
            x[:, self.mean] += DIFFERENCE * point.mode_jacobian[has, :, j]
            x[:, self.own] = moved[:, self.rest]
            self._set_penalties(moved, members[has])
            beside = self._near_mode(moved, x, members[has])
            rows[has, j] = (point.gradient[has] - beside.gradient) / DIFFERENCE
        self._set_penalties(outer, members)
        return masked((rows + rows.mT) / 2, self.masks[members])

    def likely_gain(self, outer: Array, point: RemlPoint, members: Index, j: int, t: float) -> Array:
        """About the most that moving penalty `j` alone to `t` can gain, from the `point` at `outer`.

        Were the log-likelihood quadratic, the gain would follow exactly from that penalty's own block of the
        covariance. A share of what the curve would lose allows for its not being so.
        """
        own = np.flatnonzero(self.penalties[members, j].any(axis=0))
        penalties, variances = self.penalties[:, :, own][members], _variance(outer[:, self.smooths])
        added = penalties[:, j] * (1 / _variance(np.array(t)) - 1 / variances[:, j, None])
        across = point.covariance[:, :, own]
        update = np.eye(len(own)) + added[:, :, None] * across[:, own]
        pull = np.linalg.solve(update, (added * point.x[:, own])[:, :, None])[:, :, 0]
        loss = np.vecdot(pull, point.x[:, own]) / point.dispersion / 2
        log_pdet = np.log1p(added / np.vecmat(1 / variances, penalties)).sum(axis=1)
        through_weights = np.abs(np.vecdot(point.log_det_score, np.matvec(across, pull)))
        return np.asarray(
            (log_pdet - np.linalg.slogdet(update)[1]) / 2 - loss + DOUBT * np.abs(loss) + through_weights
        )

    def precisions(self, outer: Array, members: Index) -> Array:
        """Each smooth's part of S's diagonal, as (members, smooths, the mean's coefficients)."""
        return self.penalties[members] / _variance(outer[:, self.smooths])[:, :, None]

    def sds(self, outer: Array) -> Array:
        """(members, smooths): each penalty is its shape over the square of this."""
        return np.where(
            self.masks[:, self.smooths], np.sqrt(_variance(outer[:, self.smooths]) / self.sizes), 0
        )

    def _set_penalties(self, outer: Array, members: Index) -> None:
        total = self.precisions(outer, members).sum(axis=1) + self.ridge[members]
        self.objective.precisions[members, self.mean] = total

    def _mode(self, outer: Array, members: Index) -> tuple[Array, Mask]:
        """Penalised IRLS from the last mode, moved along its Jacobian or, failing that, as it was."""
        last = np.hstack([self._x[members, self.mean], outer[:, self.rest]])
        predicted = last.copy()
        move = outer - self._outer[members]
        predicted[:, self.mean] += np.einsum("mij,mj->mi", self._mode_jacobian[members], move)
        x = predicted.copy()
        found = np.zeros(len(members), bool)
        for start in (predicted, last):
            lost = ~found & (self.failures_left[members] > 0)
            if lost.any():
                mode = ascend(
                    self.objective,
                    start[lost],
                    members[lost],
                    tolerance=MODE_TOLERANCE,
                    max_evaluations=self.max_evaluations,
                )
                x[lost] = mode.x
                found[lost] = mode.converged
        self.failures_left[members] -= ~found
        return x, found

    def _near_mode(self, outer: Array, x: Array, members: Index) -> RemlPoint:
        """Correct to first order in the distance of `x` from the mode."""
        mean, own, smooths, rest = self.mean, self.own, self.smooths, self.rest
        objective, masks = self.objective, self.mean_masks[members]
        bare = objective.unpenalised(x, members)
        penalised, score, information = objective.penalise(bare, x, members)
        roots, definite = inverse_root(information[:, mean, mean], masks)
        covariance = roots @ roots.mT
        log_det_score = objective.log_det_score(x, members, roots, bare.negative_hessian[:, mean, mean])
        penalised += objective.log_det_change(x, members)
        step = solve(roots, score[:, mean])
        x = np.hstack([x[:, mean] + step, x[:, own]])
        value, dispersion, df = self._profiled(penalised + np.sum(step * score[:, mean], axis=1) / 2, members)

        # Derivatives by rho, the log of each smooth's precision, and by the rest. `coupling` is minus the
        # second derivative by those and beta, so the implicit function theorem gives the mode's Jacobian.
        precisions = self.precisions(outer, members)
        shares = shares_of(precisions)
        ranks = shares.sum(axis=2)  # tr(S^-1 S_j): the count of its columns, unless it shares some
        coupling = np.concatenate([precisions * x[:, None, mean], information[:, own, mean]], axis=1)
        mode_jacobian = -covariance @ coupling.mT
        roughness = np.einsum("mji,mi->mj", coupling[:, smooths], x[:, mean]) / dispersion[:, None]  # b'S_j b
        shrinkage = np.einsum("mji,mii->mj", precisions, covariance)  # tr(H^-1 S_j)
        gradient = np.einsum("mi,mij->mj", log_det_score[:, mean], mode_jacobian)
        gradient[:, smooths] += (ranks - shrinkage - roughness) / 2
        gradient[:, rest] += score[:, own] + log_det_score[:, own]
        gradient[:, rest] -= np.einsum("mji,mi->mj", coupling[:, rest], step)
        negative_hessian = coupling @ mode_jacobian / dispersion[:, None, None]
        negative_hessian[:, rest, rest] += information[:, own, own]
        of_determinant = precisions @ covariance**2 @ precisions.mT - shares @ shares.mT
        of_dispersion = roughness[:, :, None] * roughness[:, None, :] / df[:, None, None]
        negative_hessian[:, smooths, smooths] -= (of_determinant + of_dispersion) / 2
        diagonal = diagonals(negative_hessian)[:, smooths]
        diagonal += (roughness + shrinkage - ranks) / 2

        # The chain rule from rho to t.
        t = outer[:, smooths]
        slopes = np.hstack([log_precision_slopes(t), np.ones(outer[:, rest].shape)])
        second_slopes = slopes[:, smooths] ** 2 - 2 * np.cosh(2 * t) / _variance(t)
        negative_hessian *= slopes[:, :, None] * slopes[:, None, :]
        diagonal -= gradient[:, smooths] * second_slopes

        if definite.all():  # so the roots are triangles
            log_det = -2 * np.log(np.where(masks, diagonals(roots), 1)).sum(axis=1)
        else:
            log_det = np.linalg.slogdet(masked(information[:, mean, mean], masks))[1]
        value += np.sum(log_det_score[:, mean] * step, axis=1)
        log_pdet = np.log(np.where(self.shrunk[members], precisions.sum(axis=1), 1)).sum(axis=1)
        value += (log_pdet - log_det) / 2
        return RemlPoint(
            value=np.where(definite, value, -np.inf),
            gradient=np.where(self.masks[members], gradient * slopes, 0),
            negative_hessian=negative_hessian,
            x=x,
            mode_jacobian=mode_jacobian * slopes[:, None, :],
            dispersion=dispersion,
            edf=ranks - shrinkage,
            loglik=bare.value,
            covariance=covariance,
            log_det_score=log_det_score[:, mean],
        )

    def _profiled(self, value: Array, members: Index) -> tuple[Array, Array, Array]:
        """The penalised log-likelihood at its best dispersion, that dispersion, and the df behind it.

        Only a family without a likelihood has a dispersion that is no coefficient. Its extended
        quasi-likelihood serves.
        """
        if self._saturated is None:
            return value, np.ones(len(members)), np.full(len(members), np.inf)
        unpenalised = self.mean_masks[members].sum(axis=1) - self.shrunk[members].sum(axis=1)
        df = self.objective.rows_used[members] - unpenalised
        deviance = 2 * (self._saturated[members] - value)
        return -df / 2 * np.log(deviance), deviance / df, df


def _variance(t: Array) -> Array:
    return np.asarray(np.sinh(t) ** 2 + STRAIGHT)


def log_precision_slopes(t: Array) -> Array:
    """d rho / dt."""
    return np.asarray(-np.sinh(2 * t) / _variance(t))


def _saturated_loglik(objective: PenalisedObjective, x: Array) -> Array | None:
    """From which a deviance is measured, where the dispersion must be profiled out."""
    likelihood = objective.problem.likelihood
    family = likelihood.family
    if family.has_likelihood or not family.has_deviance:
        return None

    def of_rows(y: Response, *eta: Array) -> Array:
        s = likelihood.scales(*eta)
        return family.loglik(y, *s) + family.unit_deviance(y, *s) / 2

    return objective.total(of_rows, x, np.arange(len(x)))
