"""Conditional modes of the random effects, by penalised iteratively reweighted least squares (PIRLS).

Each iteration solves (P + A'WA) step = A' score - Pu, which is Newton's step for the joint density. Bates,
Mächler, Bolker & Walker (2015), Journal of Statistical Software 67(1), section 3, give the linear case, in
which one step is exact. W holds the observed weights, where lme4 takes the expected.
"""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import finite_or_zero
from glmflow.engine.line_search import LineSearch
from glmflow.engine.mixed.cholesky import Factorisation
from glmflow.engine.mixed.model import JointDensity
from glmflow.engine.newton import iterate
from glmflow.engine.newton_step import NewtonStep
from glmflow.families.base import Derivatives

MAX_EVALUATIONS = 80  # a warm start needs two or three; more only delays the refusal of bad parameters
LONGEST_MOVE = 4  # of a row's predictor in one step, in units: a longer one mostly overshoots
ROUNDING_GAIN = 1e-7  # a smaller decrement is lost in the rounding of a sum over the rows
START_SHARES = 8.0 ** -np.arange(1, 8)  # of a start outside the link's range, tried in turn


class PenalisedLoglik(NamedTuple):
    """The joint log density at `u` (members, effects)."""

    u: Array
    eta: Array  # (members, rows): the mean's predictor
    rows: Derivatives  # unweighted
    value: Array
    prior_times_u: Array


class PirlsResult(NamedTuple):
    """All that the last iteration made at `u`. The modes are `u + step.direction`.

    That step is not taken, since an integrator needs the weights and the factor at one and the same point.
    """

    u: Array
    eta: Array
    rows: Derivatives
    weights: Array  # W (members, rows): minus each row's weighted second derivative by eta
    scores: list[Array]  # Z' times the weighted first derivatives, for each term
    cholesky: Factorisation  # of H = P + A'WA
    step: NewtonStep
    converged: Mask

    @property
    def modes(self) -> Array:
        return self.u + self.step.direction


def pirls(
    joint: JointDensity, start: Array, tolerance: float, max_evaluations: int = MAX_EVALUATIONS
) -> PirlsResult:
    """Iterate from `start` (members, effects), until no member's decrement is as much as `tolerance`."""
    solver = Pirls(joint, start, tolerance)
    iterate(
        solver.step_at,
        solver.latest.u,
        solver.latest.step,
        has_converged=solver.has_converged,
        line_search=PirlsLineSearch(solver),
        max_evaluations=max_evaluations,
    )
    return solver.latest


class Pirls:
    """The steps of PIRLS. `latest` holds the last that was solved for.

    One factorisation serves all members, so all are evaluated every time, and they stop together.
    """

    def __init__(self, joint: JointDensity, start: Array, tolerance: float) -> None:
        self.joint = joint
        self.tolerance = tolerance
        self._previous_decrement = np.full(len(start), np.inf)
        self._running = np.arange(len(start))
        self.latest = self._solve(self._feasible(finite_or_zero(start)), None)

    def step_at(self, u: Array, members: Index) -> NewtonStep:
        """At `u`, which has a row for each of `members`. The others have failed, and stay where they are."""
        self._running = members
        everyone = self.latest.u.copy()
        everyone[members] = u
        point = self._penalised_loglik(everyone)
        out_of_range = ~np.isfinite(point.value[members])
        settled = self.latest.step.decrement[members] < self.tolerance
        if out_of_range.any() and (out_of_range | settled).all():
            return NewtonStep.failed(*u.shape)  # no one who needs a new direction could use it
        # In a linear model the weights do not depend on u.
        self.latest = self._solve(point, self.latest.cholesky if self.joint.model.linear else None)
        return self.latest.step.take(members)

    def has_converged(self, step: NewtonStep, members: Index) -> Mask:
        """True for all or for none. A tiny decrement that no longer falls is as good as `tolerance`."""
        decrement = step.decrement
        stalled = (decrement < ROUNDING_GAIN) & (decrement > self._previous_decrement[members] / 1.1)
        self._previous_decrement[members] = decrement
        return np.full(len(members), ((decrement < self.tolerance) | stalled | ~step.is_finite).all())

    def longest_moves(self) -> Array:
        """For each running member, the most that the latest step would change any row's predictor."""
        return np.asarray(np.abs(self.joint.a_times(self.latest.step.direction)).max(axis=1)[self._running])

    def _penalised_loglik(self, u: Array) -> PenalisedLoglik:
        joint = self.joint
        eta = joint.a_times(u) + joint.etas[0]
        rows = joint.derivatives(eta)
        prior_times_u = joint.prior_times(u)
        value = joint.weighted(rows.loglik).sum(axis=1) + joint.log_prior(u, prior_times_u)
        return PenalisedLoglik(u, eta, rows, value, prior_times_u)

    def _feasible(self, start: Array) -> PenalisedLoglik:
        """At `start`, or where that puts a mean outside the link's range, nearer to effects of zero."""
        point = self._penalised_loglik(start)
        for share in START_SHARES:
            outside = ~np.isfinite(point.value)
            if not (outside.any() and start[outside].any()):
                break
            point = self._penalised_loglik(np.where(outside[:, None], share * start, point.u))
        return point

    def _solve(self, point: PenalisedLoglik, cholesky: Factorisation | None) -> PirlsResult:
        """Reweight, and solve the penalised least-squares problem for the step."""
        joint = self.joint
        u, eta, rows, value, prior_times_u = point
        weights = -joint.weighted(rows.second[0, 0])
        score = joint.weighted(rows.first[0])
        scores = [term.z_transpose_times(score) for term in joint.terms]
        gradient = joint.lambda_transpose_times([own[:, None] for own in scores])
        gradient -= prior_times_u[:, None]

        cholesky = definite = cholesky or joint.cholesky(weights)
        in_range = np.isfinite(value)
        if (in_range & ~cholesky.definite).any():
            # Some rows curve upwards. Without their weights the step still leads uphill.
            definite = joint.cholesky(np.where(cholesky.definite[:, None], weights, np.maximum(weights, 0)))
        direction = definite.solve(gradient)[:, 0]
        decrement = np.vecdot(direction, gradient[:, 0]) / 2
        return PirlsResult(
            u=u,
            eta=eta,
            rows=rows,
            weights=weights,
            scores=scores,
            cholesky=cholesky,
            step=NewtonStep(value, direction, decrement, resolution=np.zeros(len(u))),
            converged=in_range & cholesky.definite & (np.abs(decrement) < max(self.tolerance, ROUNDING_GAIN)),
        )


class PirlsLineSearch(LineSearch):
    """Step halving, where a step's length is how far it moves the rows' predictors."""

    min_step_size = 1e-6

    def __init__(self, solver: Pirls) -> None:
        self.solver = solver

    def first_step_size(self, x: Array, step: NewtonStep) -> Array:
        """Only a step that promises much can be too long, and none can in a linear model."""
        model = self.solver.joint.model
        if model.linear or not (step.decrement > 1).any():
            return np.ones(len(x))
        return np.asarray(1 / np.maximum(1, self.solver.longest_moves() / (LONGEST_MOVE * model.unit)))

    def accepts(self, value: Array, decrement: Array, trial: NewtonStep) -> Mask:
        lost_in_rounding = decrement < ROUNDING_GAIN * (1 + 1e-4 * np.abs(trial.value))
        return trial.is_finite & ((trial.value >= value) | lost_in_rounding)
