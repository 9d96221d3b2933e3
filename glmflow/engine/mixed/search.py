"""Maximise the marginal likelihood from one start: by quasi-Newton steps, or with the true Hessian."""

from collections.abc import Callable

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import diagonals, made_definite, masked
from glmflow.engine.line_search import STEP_HALVING
from glmflow.engine.mixed.differences import difference_hessian
from glmflow.engine.mixed.hessian import bfgs_update
from glmflow.engine.mixed.integrator import Integrator, Marginal
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.state import SearchState
from glmflow.engine.newton import STALLED_GAIN, damped_newton, iterate
from glmflow.engine.newton_step import NewtonStep

RESOLUTION = 1e-9  # the least gain that is pursued towards a limit

# After a step beyond either, BFGS's memory is out of date, and the dearer average information is made anew.
FAR_DECREMENT = 1
FAR_STEP = 0.5

# The tolerances of PIRLS, for each effect. Each further iteration costs as much as a gradient.
ROUGH_PIRLS = 1e-9  # to steer by
EXACT_PIRLS = 1e-16  # at a point from which differences are taken, since its error enters them all
BESIDE_PIRLS = 1e-10  # at their other ends

# An own parameter that travels on with a slope under LEVELLING is bound for its limit. Newton's steps would
# take it there 1 at a time, so it is given longer ones.
LEVELLING = 0.02
LEAVING_STEP = 3

# When to give up. A sound search takes about a fifth of these evaluations.
QUASI_NEWTON_EVALUATIONS = 100
NEWTON_EVALUATIONS = 25
MAX_EDGE_FAILURES = 12  # a search that leaves the link's range so often is crawling along its edge


class MarginalSearch:
    """Moves `state`, which has a row for each of `members`. A `place` is the number of such a row."""

    def __init__(self, model: MixedModel, integrator: Integrator, state: SearchState, members: Index) -> None:
        self.model = model
        self.integrator = integrator
        self.state = state
        self.members = members
        self._masks = model.batch.masks[members]
        self._pirls_scale = max(100, model.structure.size) * model.scale

    def quasi_newton(self, tolerance: float, evaluations: int = QUASI_NEWTON_EVALUATIONS) -> None:
        """Search with the average information, and BFGS updates of it."""
        self._run(self._quasi_newton_step, np.arange(len(self.members)), tolerance, evaluations)

    def approach(self, relative_step: float, evaluations: int) -> None:
        """Only get near the maximum: stop once a step moves no parameter of spread by so much of itself."""
        state, model = self.state, self.model
        places = np.arange(len(self.members))

        def is_near(step: NewtonStep, running: Index) -> Mask:
            sizes = np.where(model.scales, np.abs(state.x[running]), 1)
            return np.asarray((np.abs(step.direction) < relative_step * sizes)[:, ~model.in_mean].all(axis=1))

        first = self._quasi_newton_step(state.estimate, places)
        x, step, state.converged[:] = iterate(
            self._quasi_newton_step, state.estimate, first, has_converged=is_near, max_evaluations=evaluations
        )
        state.estimate[:] = x + step.direction

    def newton(self, places: Index, tolerance: float) -> None:
        """Search with the true Hessian at every point, so that the last leaves the standard errors."""
        if len(places):
            self._run(self._newton_step, places, tolerance, NEWTON_EVALUATIONS)

    def at_estimates(self) -> Marginal:
        """The likelihood and its gradient where the last search ended. The state stays as it is."""
        return self._evaluate(self.state.estimate, np.arange(len(self.members)), ROUGH_PIRLS, hessian=False)

    def _run(
        self, step_at: Callable[[Array, Index], NewtonStep], places: Index, tolerance: float, evaluations: int
    ) -> None:
        model, state = self.model, self.state
        failures_left = np.full(len(places), MAX_EDGE_FAILURES if model.problem.likelihood.side else np.inf)

        def unless_given_up(x: Array, running: Index) -> NewtonStep:
            step = NewtonStep.failed(*x.shape)
            trying = failures_left[running] > 0
            if trying.any():
                step.put(trying, step_at(x[trying], places[running[trying]]))
                failures_left[running] -= np.isnan(step.value)
            return step

        earlier_value = state.value[places]
        state.value[places] = -np.inf  # so that the first point is recorded
        optimum = damped_newton(
            unless_given_up, state.estimate[places], tolerance * model.scale, max_evaluations=evaluations - 1
        )
        started = np.isfinite(optimum.value)
        stalled = ~optimum.converged & (state.decrement[places] < STALLED_GAIN * model.scale)
        state.estimate[places] = optimum.x
        state.value[places] = np.where(started, optimum.value, earlier_value)
        state.converged[places] = (optimum.converged | stalled) & started
        state.drifting[places] = optimum.drifting | stalled

    def _evaluate(self, x: Array, places: Index, tolerance: float, *, hessian: bool) -> Marginal:
        return self.integrator.evaluate(
            self.model,
            x,
            self.members[places],
            start=self.state.modes_at(x, places),
            tolerance=tolerance * self._pirls_scale,
            hessian=hessian,
        )

    def _quasi_newton_step(self, x: Array, places: Index) -> NewtonStep:
        state = self.state
        moves = x - state.x[places]
        far = (state.decrement[places] > FAR_DECREMENT) | (np.abs(moves).max(axis=1, initial=0) > FAR_STEP)
        step = NewtonStep.failed(*x.shape)
        for afresh in set(far.tolist()):
            chosen = far == afresh
            own = places[chosen]
            point = self._evaluate(x[chosen], own, ROUGH_PIRLS, hessian=afresh)
            update = self._fresh_hessian if afresh else self._updated_hessian
            negative_hessian, root = update(point, own, moves[chosen])
            point = point._replace(negative_hessian=negative_hessian)
            step.put(chosen, self._step_from(x[chosen], own, point, root))
        return step

    def _updated_hessian(self, point: Marginal, places: Index, move: Array) -> tuple[Array, Array]:
        """Minus the Hessian after a short `move`, and the root of its inverse."""
        masks = self._masks[places]
        gradient_fall = (self.state.gradient[places] - point.gradient) * masks
        return made_definite(bfgs_update(self.state.negative_hessian[places], move, gradient_fall), masks)

    def _fresh_hessian(self, point: Marginal, places: Index, move: Array) -> tuple[Array, Array]:
        """The same after a long `move`, from the average information at the new `point`."""
        masks = self._masks[places]
        matrix, root = made_definite(point.negative_hessian, masks)
        gained_little = self.state.decrement[places] <= FAR_DECREMENT
        if not gained_little.any():
            return matrix, root
        # A long step for little gain: a valley that is flatter than it looks, or the way to a limit.
        gradient_fall = (self.state.gradient[places] - point.gradient) * masks
        flatter = gained_little & (np.vecdot(move, gradient_fall) < np.vecdot(move, np.matvec(matrix, move)))
        matrix[flatter] = bfgs_update(matrix, move, gradient_fall)[flatter]
        leaving = gained_little[:, None] & self.model.constants & (np.abs(move) > FAR_STEP)
        leaving &= (move * point.gradient > 0) & (np.abs(point.gradient) < LEVELLING * self.model.scale)
        matrix = masked(matrix, ~leaving)
        diagonals(matrix)[leaving] = np.abs(point.gradient[leaving]) / LEAVING_STEP + RESOLUTION / 10
        return made_definite(matrix, masks)

    def _newton_step(self, x: Array, places: Index) -> NewtonStep:
        point = self._evaluate(x, places, EXACT_PIRLS, hessian=True)
        tolerance = BESIDE_PIRLS * self._pirls_scale
        hessian = difference_hessian(
            self.model, self.integrator, x, self.members[places], here=point, tolerance=tolerance
        )
        point.value[hessian.failed] = np.nan
        return self._step_from(x, places, point, hessian.root, covariance_slopes=hessian.covariance_slopes)

    def _step_from(self, x: Array, places: Index, point: Marginal, root: Array, **more: Array) -> NewtonStep:
        """Newton's step from a `point`, which is recorded, with `more`, if the line search will keep it."""
        state = self.state
        step = NewtonStep.solving(root, point.value, point.gradient, RESOLUTION * self.model.scale)
        accepted = STEP_HALVING.accepts(state.value[places], state.decrement[places], step)
        found = {name: part for name, part in point._asdict().items() if part.size}
        found |= more | {"x": x, "decrement": step.decrement, "root": root}
        kept = places[accepted]
        for name, part in found.items():
            getattr(state, name)[kept] = part[accepted]
        return step
