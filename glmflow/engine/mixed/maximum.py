"""Find each member's highest marginal likelihood, from further starts where the first is in doubt."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine import maximum, starts
from glmflow.engine.mixed.curvature import made_definite
from glmflow.engine.mixed.layer import Layer
from glmflow.engine.mixed.search import Search, Track
from glmflow.engine.mixed.working import cut
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch

FIRST_SPREAD, LEAST_SPREAD, WIDE_SPREAD = 0.5, 0.1, 2.0  # diagonals of Lambda to start from
NEAR_ZERO = 0.02
TOLERANCE = 1e-7
ROUGH_TOLERANCE = 1e-5  # where steps by the true information follow, or only a start is wanted
SINGULAR_GAIN = 1e-5  # a spread whose square, times its information, is less is zero
SUSPECT_GAIN = 1e-2


def find_anchor(layer: Layer) -> Track | None:
    """The fit of the model that holds all the members' columns, from which each of them can start."""
    batch, fixed = layer.batch, layer.problem
    if len(batch) < 2 or batch.start is not None or batch.responses is not None or starts.is_crowded(fixed):
        return None
    mask = np.c_[starts.largest_mask(fixed), np.ones((1, layer.size - fixed.size), bool)]
    whole, only = replace(layer, batch=Batch(mask)), np.arange(1)
    track = Track.starting(whole, _from_fixed_fit(whole, only))
    Search(whole, track, only).run(only, ROUGH_TOLERANCE, exact=False)
    separated = track.drifting[0] and np.abs(track.top[0, layer.in_mean]).max(initial=0) > starts.RUN_AWAY
    return track if track.converged[0] and not separated else None


def first_track(layer: Layer, members: Index, anchor: Track | None) -> Track:
    batch = layer.batch.take(members)
    if batch.start is not None:
        return Track.starting(layer, _off_boundaries(layer, batch, batch.start))
    if anchor is None:
        return Track.starting(layer, _from_fixed_fit(layer, members))
    information = made_definite(anchor.curvature, np.ones((1, layer.size), bool))[0][0]
    fixed, x = layer.problem.size, np.where(batch.masks, anchor.top, batch.fixed_values())
    x[:, :fixed] = starts.from_anchor(
        layer.problem, cut(batch, fixed), anchor.top[0, :fixed], information[:fixed, :fixed]
    )
    x = _off_boundaries(layer, batch, x)
    return Track.starting(layer, x, anchor.modes_at(x, slice(None)))


def restricted_track(layer: Layer, members: Index, x: Array) -> Track:
    """From the maximum-likelihood estimates `x`. A variance that REML cannot see stays by zero."""
    return Track.starting(layer, _lifted(layer, layer.batch.masks[members], x, 1e-4, 1e-4))


def maximise(layer: Layer, members: Index, track: Track, errors: bool) -> Track:
    """Climb from `track`. With `errors`, it is left holding the roots of the true covariances."""
    everyone, masks = np.arange(len(members)), layer.batch.masks[members]
    tolerance, search = ROUGH_TOLERANCE if errors else TOLERANCE, Search(layer, track, members)
    search.run(everyone, tolerance, exact=False)
    # A variance of zero is always a stationary point, and a limit can be reached past a higher maximum.
    if len(places := np.flatnonzero(_is_doubtful(layer, masks, track))):
        twice = np.tile(places, 2)
        again = Track.starting(layer, np.vstack(_other_starts(layer, members[places], track, places)))
        Search(layer, again, members[twice]).run(np.arange(len(twice)), tolerance, exact=False)
        for turn in range(2):
            track.put(
                twice,
                again,
                _is_better(layer, again, track, twice) & (np.arange(len(twice)) // len(places) == turn),
            )
    _try_lower_rank(layer, members, track)
    polished = (errors | _is_doubtful(layer, masks, track)) & np.isfinite(track.value)
    search.run(np.flatnonzero(polished), ROUGH_TOLERANCE, exact=True)
    return track


def _try_lower_rank(layer: Layer, members: Index, track: Track) -> None:
    """Climb again from each nearly singular covariance, made wholly so.

    After a small entry on Lambda's diagonal the way to a singular maximum is a flat, curved valley, in
    which a climb stops early, and at any correlation.
    """
    for term in (term for term in layer.terms if term.correlated):
        _, rows, columns = np.nonzero(term.patterns)
        factors = np.zeros((len(members), *term.patterns.shape[1:]))
        factors[:, rows, columns] = np.nan_to_num(track.top[:, term.slots])
        axes, sizes, _ = np.linalg.svd(factors)
        free = layer.batch.masks[np.ix_(members, term.slots)].all(axis=1)
        unsettled = np.abs(factors[:, -1, -1]) > 2 * sizes[:, -1]
        places = np.flatnonzero(free & unsettled & (sizes[:, -1] < LEAST_SPREAD) & np.isfinite(track.value))
        if not len(places):
            continue
        sizes[:, -1] = 0
        x, upper = track.top[places], np.asarray(np.linalg.qr((axes * sizes[:, None])[places].mT, mode="r"))
        x[:, term.slots] = upper[:, columns, rows]
        again = Track.starting(layer, x)
        Search(layer, again, members[places]).run(np.arange(len(places)), TOLERANCE, exact=False)
        track.put(places, again, again.converged & (again.value > track.value[places] - ROUGH_TOLERANCE))


def _is_doubtful(layer: Layer, masks: Mask, track: Track) -> Mask:
    return ~track.converged | track.drifting | is_vanishing(layer, masks, track, SUSPECT_GAIN).any(axis=1)


def is_vanishing(layer: Layer, masks: Mask, track: Track, gain: float = SINGULAR_GAIN) -> Mask:
    """(members, parameters): the entries on Lambda's diagonal that the likelihood cannot tell from zero."""
    information = np.abs(np.einsum("mii->mi", track.curvature))
    small = (np.abs(track.top) < LEAST_SPREAD / 2) & (track.top**2 * information < gain)
    return np.asarray(masks & _diagonal(layer) & small)


def _is_better(layer: Layer, again: Track, track: Track, places: Index) -> Mask:
    """A higher value wins; between values that are the same, a converged one does.

    Where rows may curve upwards, H can near singularity, and the approximation then grows without bound.
    So it may, by rounding, where a dispersion nears zero. There a converged value beats any other.
    """
    likelihood = layer.problem.likelihood
    allowance = 1e-3 if likelihood.unimodal and not likelihood.family.parameters else np.inf
    settled = np.where(again.converged, -allowance, allowance)
    margin = np.where(again.converged == track.converged[places], 1e-5, settled)
    return np.isfinite(again.value) & (
        (again.value - track.value[places] > margin) | np.isinf(track.value[places])
    )


def _diagonal(layer: Layer) -> Mask:
    diagonal = np.zeros(layer.size, bool)
    for term in layer.terms:
        diagonal[term.slots] = np.einsum("kii->k", term.patterns) != 0
    return diagonal


def _with_spread(layer: Layer, batch: Batch, coefficients: Array, spread: float) -> Array:
    x = np.tile(spread * _diagonal(layer), (len(batch), 1))
    x[:, : layer.problem.size] = coefficients
    return np.where(batch.masks, x, batch.fixed_values())


def _from_fixed_fit(layer: Layer, members: Index) -> Array:
    batch = replace(layer.batch.take(members), start=None)
    fitted = maximum.maximise(Objective(layer.problem, cut(batch, layer.problem.size))).optimum.x
    return _off_boundaries(layer, batch, _with_spread(layer, batch, fitted, FIRST_SPREAD))


def _other_starts(layer: Layer, members: Index, track: Track, places: Index) -> tuple[Array, Array]:
    """One just inside the boundaries that the first climb ended on, and one far from them."""
    batch, x = layer.batch.take(members), track.top[places]
    if layer.flat is not None:
        near, far = (_lifted(layer, batch.masks, x, spread, spread) for spread in (LEAST_SPREAD, WIDE_SPREAD))
        return near, far
    own = cut(batch, layer.problem.size)
    plain = starts.nearest_coefficients(layer.problem, own, starts.guesses(layer.problem, own)[0])
    near, far = (_with_spread(layer, batch, plain, spread) for spread in (LEAST_SPREAD, WIDE_SPREAD))
    lifted = _lifted(layer, batch.masks, _off_boundaries(layer, batch, x), LEAST_SPREAD, LEAST_SPREAD)
    return np.where(track.converged[places, None], lifted, near), far


def _lifted(layer: Layer, masks: Mask, x: Array, below: float, spread: float) -> Array:
    return np.where(masks & _diagonal(layer) & (np.abs(x) < below), spread, x)


def _off_boundaries(layer: Layer, batch: Batch, start: Array) -> Array:
    """`start`, with whatever sits at a limit outside the mean brought back to where the likelihood slopes."""
    problem, x = layer.problem, np.where(batch.masks, np.nan_to_num(start), batch.fixed_values())
    own = cut(batch, problem.size)
    guess = starts.guesses(problem, own)[0]
    x[:, : problem.size] = starts.off_boundaries(problem, own, x[:, : problem.size], guess)
    for k, predictor in enumerate(problem.predictors):
        if k and not predictor.constant:
            lost = np.abs(predictor.at(x) - guess[k]).max(axis=1) > 2 * starts.OWN_RANGE
            if lost.any():
                x[lost, predictor.slots] = starts.nearest_coefficients(problem, own, guess)[
                    lost, predictor.slots
                ]
    return _lifted(layer, batch.masks, x, NEAR_ZERO, LEAST_SPREAD)
