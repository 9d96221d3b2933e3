"""Fit a batch of models whose residuals are correlated."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glmflow.arrays import Index, Mask, chunks
from glmflow.engine.aliasing import drop_aliased
from glmflow.engine.fits import Ending, Fits, Satterthwaite
from glmflow.engine.gls.conclude import conclude
from glmflow.engine.gls.likelihood import ProfileLikelihood
from glmflow.engine.gls.search import VarianceSearch
from glmflow.engine.memory import keep_freed_memory
from glmflow.engine.mixed.smooths import held_smooths, with_effective_df, without_curves
from glmflow.engine.problem import Batch, Problem

CONCLUDED_CELLS = 2**19  # members times parameters times coefficients, each squared, that are held at once


def fit_gls(problem: Problem, batch: Batch, *, roots: bool = False, restricted: bool = False) -> Fits:
    """As `engine.fit.fit`, or by REML if `restricted`. A row's weight in `batch` must be 0 or 1.

    With smooths the estimates are REML's, and `loglik` is at the fitted curves.
    """
    keep_freed_memory()
    fits = _blank(problem, len(batch), roots)
    with np.errstate(all="ignore"):  # a trial step may make V singular, and is then refused
        for members, own in _by_rows(problem, batch):
            shared = replace(batch.take(members), weights=None, responses=None, precisions=None)
            smooths = held_smooths(own, shared.masks)
            shared = replace(shared, held=shared.fixed_values())
            shared = replace(shared, masks=drop_aliased(own, without_curves(own, shared.masks))[0])
            for alike in _with_same_smooths(smooths):
                is_curved = bool(smooths[alike[0]].any())
                found = _fit(own, shared.take(alike), smooths[alike], restricted or is_curved, roots)
                if is_curved:
                    _put_likelihood_at_curves(own, found)
                fits.put(members[alike], found)
    return fits


def _blank(problem: Problem, members: int, roots: bool) -> Fits:
    count = problem.size - len(problem.mean.columns) + len(problem.penalties)
    slopes = np.zeros((members, count, problem.size, problem.size)) if roots else None
    fits = with_effective_df(problem, Fits.blank(members, problem.size, roots))
    return replace(fits, satterthwaite=Satterthwaite(np.full((members, problem.size), np.inf), slopes))


def _by_rows(problem: Problem, batch: Batch) -> Iterator[tuple[Index, Problem]]:
    """Runs of members that have the same rows and response, each with the problem of those."""
    by_row = [own for own in (batch.weights, batch.responses, batch.precisions) if own is not None]
    if not by_row:
        yield np.arange(len(batch)), problem
        return
    changes = np.any([(own[1:] != own[:-1]).any(axis=1) for own in by_row], axis=0)
    for members in np.split(np.arange(len(batch)), np.flatnonzero(changes) + 1):
        first, y = members[0], problem.y
        y = y if batch.responses is None else y.with_values(batch.responses[first])
        y = y if batch.precisions is None else replace(y, precision=batch.precisions[first])
        own = replace(problem, y=y)
        if batch.weights is not None:
            own = own.take(np.repeat(np.arange(len(y)), batch.weights[first].astype(np.intp)))
        yield members, own


def _with_same_smooths(smooths: Mask) -> list[Index]:
    """Such members are searched together. One more penalty or column would slow all of them."""
    if not smooths.any():
        return [np.arange(len(smooths))]
    distinct, which = np.unique(smooths, axis=0, return_inverse=True)
    return [np.flatnonzero(which.ravel() == number) for number in range(len(distinct))]


def _fit(problem: Problem, batch: Batch, smooths: Mask, restricted: bool, roots: bool) -> Fits:
    likelihood = ProfileLikelihood(problem, batch, smooths, restricted=restricted)
    fits = _blank(problem, len(batch), roots)
    fits.masks[:] = batch.masks
    is_exact = likelihood.is_exact & batch.masks[:, problem.predictors[1].slots].any(axis=1)
    fits.endings[is_exact] = Ending.EXACT
    members = np.flatnonzero(~is_exact)
    if not len(members):
        return fits
    search = VarianceSearch(likelihood, batch.start)
    z = search.maximise(members)
    most = CONCLUDED_CELLS // max(likelihood.parameters.size * problem.size, 1) ** 2
    for chunk in chunks(np.arange(len(members)), most):
        own = members[chunk]
        settled, on_bound = search.settled(z[chunk], own)
        fits.put(own, conclude(likelihood, own, settled, on_bound))
        fits.endings[own[search.still_rising(settled, on_bound, own)]] = Ending.NOT_CONVERGED
    return fits


def _put_likelihood_at_curves(problem: Problem, fits: Fits) -> None:
    """As for random effects alone: a constant sigma is estimated again, but not a dispersion's formula."""
    members = np.flatnonzero(fits.usable)
    if not len(members):
        return
    masks, x = without_curves(problem, fits.masks[members]), fits.coefficients[members]
    spread = problem.predictors[1]
    masks[:, spread.slots] &= spread.constant
    no_smooths = np.zeros((len(members), len(problem.penalties)), bool)
    found = _fit(problem, Batch(masks, held=x, start=x), no_smooths, False, False)
    fits.loglik[members] = found.loglik
    fits.endings[members] = np.where(found.usable, fits.endings[members], found.endings)
