"""Fit a batch of models with random effects, or with smooths that are integrated out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glmflow.arrays import Index, Mask, chunks
from glmflow.engine.aliasing import drop_aliased
from glmflow.engine.fits import Ending, Fits, Satterthwaite
from glmflow.engine.glm import fit_glm
from glmflow.engine.groups import groups
from glmflow.engine.least_squares import is_linear
from glmflow.engine.memory import keep_freed_memory
from glmflow.engine.mixed.conclude import conclude, variance_count
from glmflow.engine.mixed.integrator import Integrator
from glmflow.engine.mixed.laplace import Laplace
from glmflow.engine.mixed.maximum import MarginalLikelihood
from glmflow.engine.mixed.smooths import held_smooths, with_effective_df
from glmflow.engine.mixed.starts import first_state, reml_state
from glmflow.engine.mixed.state import SearchState
from glmflow.engine.mixed.working import WorkingModel, fixed_part, prepare
from glmflow.engine.problem import Batch, Problem

STATE_CELLS = 2**21  # members times parameters times effects searched at once: more saves calls, costs memory
LAPLACE = Laplace()


def fit_mixed(
    problem: Problem,
    batch: Batch,
    *,
    roots: bool = False,
    errors: bool = True,
    integrator: Integrator = LAPLACE,
) -> Fits:
    """As `engine.fit.fit`, by the marginal likelihood that `integrator` gives."""
    keep_freed_memory()
    fits = _blank(problem, len(batch), roots)
    with np.errstate(all="ignore"):  # a trial step may leave the link's range, and is then refused
        smooths = held_smooths(problem, batch.masks)
        unpenalised = batch.masks.copy()
        for columns in problem.penalised:
            unpenalised[:, columns] = False
        masks, ill_conditioned = drop_aliased(problem, unpenalised)
        batch = replace(batch, masks=masks, held=None if batch.held is None else batch.fixed_values())

        has_effects = np.asarray(smooths.any(axis=1)) | bool(problem.random)
        plain = np.flatnonzero(~has_effects)
        if len(plain):
            fits.put(plain, _fit_without_effects(problem, batch.take(plain), roots))
        for members, orthogonal in _groups(problem, batch, has_effects, ill_conditioned):
            working = prepare(problem, batch.take(members), smooths[members], orthogonal)
            model = working.model
            anchor = MarginalLikelihood(model, integrator).anchor()
            cells = model.size * (model.structure.size + model.dense**2)
            for chunk in chunks(np.arange(len(members)), STATE_CELLS // cells):
                state = first_state(model, chunk, anchor)
                found = _fit_from(working, integrator, chunk, state, errors=errors or roots, roots=roots)
                fits.put(members[chunk], found)
    fits.loglik[fits.endings >= Ending.NO_START] = np.nan
    return fits


def _blank(problem: Problem, members: int, roots: bool) -> Fits:
    fits = with_effective_df(problem, Fits.blank(members, problem.size, roots))
    if problem.likelihood.is_normal(problem.y):
        slopes = np.zeros((members, variance_count(problem), problem.size, problem.size)) if roots else None
        fits = replace(fits, satterthwaite=Satterthwaite(np.full((members, problem.size), np.inf), slopes))
    return fits


def _groups(
    problem: Problem, batch: Batch, chosen: Mask, ill_conditioned: Mask
) -> Iterator[tuple[Index, bool]]:
    """The `chosen` members, as `groups` gives them, but in as few as can be, since each shares one anchor."""
    sound = np.flatnonzero(chosen & ~ill_conditioned)
    if len(sound):
        yield sound, False
    rest = np.flatnonzero(chosen & ill_conditioned)
    for members, orthogonal in groups(problem, batch.take(rest), ill_conditioned[rest]):
        yield rest[members], orthogonal


def _fit_without_effects(problem: Problem, batch: Batch, roots: bool) -> Fits:
    fixed = fixed_part(problem)
    fits = fit_glm(fixed, batch, roots=roots)
    if is_linear(fixed):
        residual_df = len(fixed.y) - fits.mean_df(fixed.mean.slots)
        fits = replace(fits, satterthwaite=Satterthwaite(residual_df[:, None]))
    return with_effective_df(problem, fits)


def _fit_from(
    working: WorkingModel,
    integrator: Integrator,
    members: Index,
    state: SearchState,
    *,
    errors: bool,
    roots: bool,
) -> Fits:
    """By maximum likelihood, and then by REML if the estimates are to be its. The likelihood stays ML's."""
    model = working.model
    by_reml = working.given.reml and model.linear and bool(model.in_mean.any())
    errors = errors or bool(model.dense)  # a smooth's effective df needs the Hessian at the very maximum
    MarginalLikelihood(model, integrator).maximise(members, state, errors=errors and not by_reml)
    if by_reml:
        by_ml = state
        model = working.restricted()
        state = reml_state(model, members, by_ml.estimate)
        MarginalLikelihood(model, integrator).maximise(members, state, errors=errors)
        state.converged[~by_ml.converged] = False
        state.value[:] = np.where(np.isfinite(state.value), by_ml.value, state.value)
    return conclude(working, model, members, state, errors=errors, roots=roots)
