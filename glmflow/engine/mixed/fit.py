"""Fit a batch of models with random effects, or with smooths that are integrated out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glmflow.arrays import Index, Mask, chunks
from glmflow.engine.aliasing import drop_aliased
from glmflow.engine.fits import EffectiveDf, Ending, Fits, Satterthwaite
from glmflow.engine.glm import fit_glm
from glmflow.engine.groups import groups
from glmflow.engine.least_squares import is_linear
from glmflow.engine.memory import keep_freed_memory
from glmflow.engine.mixed.conclude import conclude, variance_count
from glmflow.engine.mixed.maximum import find_anchor, first_track, maximise, restricted_track
from glmflow.engine.mixed.search import Track
from glmflow.engine.mixed.working import Working, fixed_part, held_smooths, prepare
from glmflow.engine.problem import Batch, Problem

TRACK_CELLS = 2**21  # members times parameters times effects that are searched at once


def fit_mixed(problem: Problem, batch: Batch, *, roots: bool = False, errors: bool = True) -> Fits:
    """Never raises for a model that cannot be fitted: its ending says why.

    `roots` keeps the covariances. Without `errors`, variances may be NaN, which saves most of the time.
    """
    keep_freed_memory()
    fits = _blank(problem, len(batch), roots)
    with np.errstate(all="ignore"):  # a trial step may leave the link's range, and is then refused
        smooths, masks = held_smooths(problem, batch.masks), batch.masks.copy()
        held = None if batch.held is None else batch.fixed_values()
        for columns in problem.penalised:
            masks[:, columns] = False
        masks, ill_conditioned = drop_aliased(problem, masks)
        batch = replace(batch, masks=masks, held=held)
        for members, orthogonal in _groups(problem, batch, smooths, ill_conditioned):
            if not problem.random and not smooths[members].any():
                fits.put(members, _fit_plain(problem, batch.take(members), roots))
                continue
            working = prepare(problem, batch.take(members), smooths[members], orthogonal)
            anchor, layer = find_anchor(working.layer), working.layer
            cells = layer.size * (layer.structure.size + layer.dense**2)
            for chunk in chunks(np.arange(len(members)), TRACK_CELLS // cells):
                fits.put(members[chunk], _fit_chunk(working, chunk, anchor, errors or roots, roots))
    fits.loglik[fits.endings >= Ending.NO_START] = np.nan
    return fits


def _blank(problem: Problem, members: int, roots: bool) -> Fits:
    fits = Fits.blank(members, problem.size, roots)
    if problem.penalised:
        edf = np.zeros((members, len(problem.penalised)))
        fits = replace(fits, effective_df=EffectiveDf(np.zeros(members), np.zeros(members), edf))
    if problem.likelihood.is_normal(problem.y):
        slopes = np.zeros((members, variance_count(problem), problem.size, problem.size)) if roots else None
        fits = replace(fits, satterthwaite=Satterthwaite(np.full((members, problem.size), np.inf), slopes))
    return fits


def _groups(
    problem: Problem, batch: Batch, smooths: Mask, ill_conditioned: Mask
) -> Iterator[tuple[Index, bool]]:
    """As few as can be, since a group shares one anchor. Members with nothing to integrate stand apart."""
    plain = ~smooths.any(axis=1) & (not problem.random)
    for chosen in (plain, ~plain & ~ill_conditioned):
        if chosen.any():
            yield np.flatnonzero(chosen), False
    rest = np.flatnonzero(~plain & ill_conditioned)
    for members, orthogonal in groups(problem, batch.take(rest), ill_conditioned[rest]):
        yield rest[members], orthogonal


def _fit_plain(problem: Problem, batch: Batch, roots: bool) -> Fits:
    plain = fixed_part(problem)
    fits = fit_glm(plain, batch, roots=roots)
    mean_df = fits.mean_df(plain.mean.slots)
    if is_linear(plain):
        fits = replace(fits, satterthwaite=Satterthwaite((len(plain.y) - mean_df)[:, None]))
    edf = np.zeros((len(fits), len(problem.penalised)))
    return replace(fits, effective_df=EffectiveDf(fits.df, mean_df, edf))


def _fit_chunk(working: Working, members: Index, anchor: Track | None, errors: bool, roots: bool) -> Fits:
    layer = working.layer
    restricted = working.given.reml and layer.linear and bool(layer.in_mean.any())
    # A smooth's effective df needs the curvature at the very top.
    errors = errors or bool(layer.dense)
    track = maximise(layer, members, first_track(layer, members, anchor), errors and not restricted)
    if not restricted:
        return conclude(working, layer, members, track, errors, roots)
    layer = working.restricted()
    by_reml = maximise(layer, members, restricted_track(layer, members, track.top), errors)
    by_reml.converged[~track.converged] = False
    by_reml.value[:] = np.where(np.isfinite(by_reml.value), track.value, by_reml.value)
    return conclude(working, layer, members, by_reml, errors, roots)
