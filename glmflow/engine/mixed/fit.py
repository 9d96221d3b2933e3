"""Fit a batch of models with random effects."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from glmflow.arrays import Index, Mask, chunks
from glmflow.engine.aliasing import drop_aliased
from glmflow.engine.fits import Ending, Fits, Integration, Satterthwaite
from glmflow.engine.groups import groups
from glmflow.engine.memory import keep_freed_memory
from glmflow.engine.mixed.accuracy import AccurateLikelihood
from glmflow.engine.mixed.conclude import conclude, variance_count
from glmflow.engine.mixed.interpolated import Interpolated, laplace_for
from glmflow.engine.mixed.laplace import Laplace
from glmflow.engine.mixed.maximum import MarginalLikelihood
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.smooths import held_smooths, with_effective_df, without_curves
from glmflow.engine.mixed.starts import SMALL_SD, first_state, reml_state
from glmflow.engine.mixed.state import SearchState
from glmflow.engine.mixed.working import WorkingModel, fixed_part, prepare
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.starts import RUN_AWAY

STATE_CELLS = 2**21  # members times parameters times effects searched at once: more saves calls, costs memory


def fit_mixed(problem: Problem, batch: Batch, *, roots: bool = False, errors: bool = True) -> Fits:
    """As `engine.fit.fit`. With smooths, the estimates are REML's, and `loglik` is at the fitted curves."""
    keep_freed_memory()
    fits = _blank(problem, len(batch), roots)
    with np.errstate(all="ignore"):  # a trial step may leave the link's range, and is then refused
        smooths = held_smooths(problem, batch.masks)
        masks, ill_conditioned = drop_aliased(problem, without_curves(problem, batch.masks))
        batch = replace(batch, masks=masks, held=None if batch.held is None else batch.fixed_values())
        is_curved = np.asarray(smooths.any(axis=1))
        for chosen, fit_from in ((~is_curved, _fit_straight), (is_curved, _fit_curved)):
            for members, orthogonal in _groups(problem, batch, chosen, ill_conditioned):
                working = prepare(problem, batch.take(members), smooths[members], orthogonal)
                model = working.model
                laplace = laplace_for(working)
                start_of = _starts(model, laplace)
                cells = model.size * (model.structure.size + model.dense**2)
                for chunk in chunks(np.arange(len(members)), STATE_CELLS // cells):
                    found = fit_from(working, laplace, chunk, start_of(chunk), errors, roots)
                    fits.put(members[chunk], found)
    _put_likelihood_at_curves(problem, batch, fits, np.flatnonzero(is_curved & fits.usable))
    fits.loglik[fits.endings >= Ending.NO_START] = np.nan
    return fits


def _blank(problem: Problem, members: int, roots: bool) -> Fits:
    fits = with_effective_df(problem, Fits.blank(members, problem.size, roots))
    fits = replace(fits, integration=Integration.exact(members))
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


def _starts(model: MixedModel, laplace: Laplace) -> Callable[[Index], SearchState]:
    if isinstance(laplace, Interpolated):
        return partial(laplace.first_state, model)
    return partial(first_state, model, anchor=MarginalLikelihood(model, laplace).anchor())


def _fit_straight(
    working: WorkingModel, laplace: Laplace, members: Index, state: SearchState, errors: bool, roots: bool
) -> Fits:
    """By maximum likelihood."""
    model = working.model
    likelihood = AccurateLikelihood(model, working.given.quadrature, laplace)
    integration = likelihood.maximise(members, state, errors=errors)
    fits = conclude(working, model, members, state, errors=errors, roots=roots)
    return replace(fits, integration=integration)


def _fit_curved(
    working: WorkingModel, laplace: Laplace, members: Index, state: SearchState, errors: bool, roots: bool
) -> Fits:
    """By REML, as without random effects. The df need the Hessian, whether or not `errors` are asked for.

    Maximum likelihood gives the start, and serves where REML has no maximum, as under separation.
    """
    model, nodes = working.model, working.given.quadrature
    MarginalLikelihood(model, laplace).search(members, state, errors=True)
    fits = _blank(working.given, len(members), roots)
    if model.in_mean.any():
        restricted = working.restricted()
        runs_away = state.drifting & (np.abs(state.estimate[:, model.in_mean]).max(axis=1) > RUN_AWAY)
        places = np.flatnonzero(np.isfinite(state.value) & ~runs_away)
        if len(places):
            own = members[places]
            start = reml_state(restricted, own, state.estimate[places], least_sd=SMALL_SD)
            AccurateLikelihood(restricted, nodes).maximise(own, start, errors=True)
            fits.put(places, conclude(working, restricted, own, start, errors=True, roots=roots))
    places = np.flatnonzero(~fits.usable)
    if len(places):
        own, start = members[places], state.take(places)
        AccurateLikelihood(model, nodes).maximise(own, start, errors=True)
        fits.put(places, conclude(working, model, own, start, errors=True, roots=roots))
    return fits


def _put_likelihood_at_curves(problem: Problem, batch: Batch, fits: Fits, members: Index) -> None:
    """Give `members` the likelihood at their fitted curves, with only the random effects integrated out.

    As without random effects, the family's own parameters stay at their estimates, but for a normal sigma.
    """
    if not len(members):
        return
    masks = without_curves(problem, fits.masks[members])
    fixed = fixed_part(problem)
    if not fixed.estimates_dispersion or problem.likelihood.family.least_squares_target(problem.y) is None:
        masks[:, problem.mean.slots.stop : problem.fixed_size] = False
    x = fits.coefficients[members]
    at_curves = replace(batch.take(members), masks=masks, held=x, start=x)
    found = fit_mixed(replace(problem, penalties=()), at_curves, errors=False)
    assert fits.integration is not None and found.integration is not None
    fits.loglik[members] = found.loglik
    fits.integration.put(members, found.integration)
    fits.endings[members] = np.where(found.usable, fits.endings[members], found.endings)
