"""Where the search of each member's marginal likelihood begins."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine import starts as fixed_starts
from glmflow.engine.linalg import made_definite
from glmflow.engine.maximum import maximise
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.state import SearchState
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch

# Standard deviations to start from, in the model's unit. Zero is always a stationary point, so a start that
# is too near it stays there.
USUAL_SD = 0.5
SMALL_SD = 0.1
LARGE_SD = 2.0
NEAR_ZERO = 0.02  # a warm start below this is lifted to SMALL_SD
REML_SD = 1e-4  # the least for REML: a variance that it cannot see then stays by zero


def first_state(model: MixedModel, members: Index, anchor: SearchState | None) -> SearchState:
    """From the batch's own start, or the `anchor`'s quadratic approximation, or the fit without effects."""
    batch = model.batch.take(members)
    if batch.start is not None:
        return SearchState.starting(model, _off_boundaries(model, batch, batch.start))
    if anchor is None:
        return fresh_state(model, members)
    fixed = model.problem.size
    information = made_definite(anchor.negative_hessian, np.ones((1, model.size), bool))[0][0]
    x = np.where(batch.masks, anchor.estimate, batch.fixed_values())
    x[:, :fixed] = fixed_starts.from_anchor(
        model.problem, batch.leading(fixed), anchor.estimate[0, :fixed], information[:fixed, :fixed]
    )
    x = _off_boundaries(model, batch, x)
    return SearchState.starting(model, x, anchor.modes_at(x))


def fresh_state(model: MixedModel, members: Index) -> SearchState:
    """From the fit without effects."""
    batch = model.batch.take(members)
    if model.flat is None:
        return SearchState.starting(model, _from_fixed_fit(model, batch))
    masks = batch.masks.copy()
    masks[:, model.in_mean] = model.flat[members, -int(model.in_mean.sum()) :]
    return SearchState.starting(model, _from_fixed_fit(model, replace(batch, masks=masks)))


def state_off_boundaries(model: MixedModel, members: Index, ended: SearchState) -> SearchState:
    """From where another search `ended`, but not at a variance of zero, which it could never leave."""
    x = _lifted(model, model.batch.masks[members], ended.estimate, to=SMALL_SD, below=NEAR_ZERO)
    return SearchState.starting(model, x, ended.modes_at(ended.estimate))


def reml_state(model: MixedModel, members: Index, x: Array, least_sd: float = REML_SD) -> SearchState:
    """From the maximum-likelihood estimates `x`."""
    return SearchState.starting(model, _lifted(model, model.batch.masks[members], x, to=least_sd))


def other_starts(model: MixedModel, members: Index, x: Array, converged: Mask) -> tuple[Array, Array]:
    """One start just inside the boundaries on which a first search ended at `x`, and one far from them."""
    batch = model.batch.take(members)
    if model.flat is not None:
        return _lifted(model, batch.masks, x, to=SMALL_SD), _lifted(model, batch.masks, x, to=LARGE_SD)
    own = batch.leading(model.problem.size)
    guess = fixed_starts.guesses(model.problem, own)[0]
    coefficients = fixed_starts.nearest_coefficients(model.problem, own, guess)
    lifted = _lifted(model, batch.masks, _off_boundaries(model, batch, x), to=SMALL_SD)
    near = np.where(converged[:, None], lifted, _with_sd(model, batch, coefficients, SMALL_SD))
    return near, _with_sd(model, batch, coefficients, LARGE_SD)


def _from_fixed_fit(model: MixedModel, batch: Batch) -> Array:
    own = replace(batch, start=None).leading(model.problem.size)
    coefficients = maximise(Objective(model.problem, own)).optimum.x
    return _off_boundaries(model, batch, _with_sd(model, batch, coefficients, USUAL_SD))


def _with_sd(model: MixedModel, batch: Batch, coefficients: Array, sd: float) -> Array:
    """All parameters: the fixed part's `coefficients`, and independent effects with this `sd`."""
    x = np.zeros((len(batch), model.size))
    x[:, : model.problem.size] = coefficients
    for term in model.terms:
        x[:, term.slots] = term.covariance.start(sd)
    return np.where(batch.masks, x, batch.fixed_values())


def _lifted(model: MixedModel, masks: Mask, x: Array, *, to: float, below: float | None = None) -> Array:
    """`x`, with each estimated scale that is under `below` (by default `to`) raised `to` this."""
    lifted = np.where(model.scales & (np.abs(x) < (below or to)), to, x)
    for term in model.terms:
        lifted[:, term.slots] = term.covariance.off_limits(lifted[:, term.slots])
    return np.where(masks, lifted, x)


def _off_boundaries(model: MixedModel, batch: Batch, start: Array) -> Array:
    """`start`, with whatever sits at a limit outside the mean brought back to where the likelihood slopes."""
    problem = model.problem
    x = np.where(batch.masks, np.nan_to_num(start), batch.fixed_values())
    own = batch.leading(problem.size)
    guess = fixed_starts.guesses(problem, own)[0]
    x[:, : problem.size] = fixed_starts.off_boundaries(problem, own, x[:, : problem.size], guess)
    for predictor, usual in zip(problem.predictors[1:], guess[1:], strict=True):
        if predictor.constant:
            continue
        lost = np.abs(predictor.at(x) - usual).max(axis=1) > 2 * fixed_starts.OWN_RANGE
        if lost.any():
            afresh = fixed_starts.nearest_coefficients(problem, own, guess)
            x[lost, predictor.slots] = afresh[lost, predictor.slots]
    return _lifted(model, batch.masks, x, to=SMALL_SD, below=NEAR_ZERO)
