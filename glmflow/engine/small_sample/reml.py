"""Refit normal linear models by restricted maximum likelihood (Patterson & Thompson 1971)."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, chunks
from glmflow.engine.aliasing import drop_aliased
from glmflow.engine.fits import Fits
from glmflow.engine.groups import groups
from glmflow.engine.linalg import masked
from glmflow.engine.mixed.conclude import conclude
from glmflow.engine.mixed.fit import STATE_CELLS
from glmflow.engine.mixed.interpolated import laplace_for
from glmflow.engine.mixed.maximum import MarginalLikelihood
from glmflow.engine.mixed.starts import reml_state
from glmflow.engine.mixed.working import WorkingModel, prepare
from glmflow.engine.problem import Batch, Problem
from glmflow.families.special import HALF_LOG_2PI


def fit_reml(problem: Problem, batch: Batch, *, closely: bool = False) -> Fits:
    """With roots, for members without smooths, from the maximum-likelihood estimates in `batch.start`.

    `loglik` is the restricted likelihood, with the constant that nlme and lme4 give it. Estimates that
    are reported, unlike a working model's, are found `closely`.
    """
    if problem.correlation:
        from glmflow.engine.gls.fit import fit_gls

        return fit_gls(problem, batch, roots=True, restricted=True)
    if problem.penalties:
        problem = replace(problem, penalties=())
    found, places = [], []
    for members, orthogonal in groups(problem, batch, drop_aliased(problem, batch.masks)[1]):
        working = prepare(problem, batch.take(members), np.zeros((len(members), 0), bool), orthogonal)
        model = working.restricted()
        likelihood = MarginalLikelihood(model, laplace_for(working))
        assert model.batch.start is not None
        cells = model.size * (model.structure.size + model.dense**2)
        for chunk in chunks(np.arange(len(members)), STATE_CELLS // cells):
            state = reml_state(model, chunk, model.batch.start[chunk])
            if closely:
                likelihood.maximise_closely(chunk, state)
            else:
                likelihood.maximise(chunk, state, errors=True)
            found.append(conclude(working, model, chunk, state, errors=True, roots=True))
            found[-1].loglik[:] += _log_volume(working, chunk)
            places.append(members[chunk])
    return Fits.join(found).take(np.argsort(np.concatenate(places)))


def _log_volume(working: WorkingModel, members: Index) -> Array:
    """What takes an integral over the working coefficients to one over the mean's own."""
    mean = working.model.problem.mean.slots
    masks = working.model.batch.masks[members, mean]
    change = masked(working.reparameterisation.to_original[None, mean, mean], masks)
    return np.asarray(np.linalg.slogdet(change)[1] + masks.sum(axis=1) * HALF_LOG_2PI)


def with_restricted_loglik(problem: Problem, batch: Batch, fits: Fits) -> Fits:
    """Maximum-likelihood `fits` of `batch`, with the restricted likelihood's maximum beside their own."""
    restricted, endings = fits.loglik.copy(), fits.endings.copy()
    members = np.flatnonzero(fits.usable & fits.masks[:, problem.mean.slots].any(axis=1))
    if len(members):
        again = replace(batch.take(members), masks=fits.masks[members], start=fits.coefficients[members])
        with np.errstate(all="ignore"):
            found = fit_reml(problem, again)
        restricted[members], endings[members] = found.loglik, found.endings
    return replace(fits, restricted_loglik=restricted, endings=endings)
