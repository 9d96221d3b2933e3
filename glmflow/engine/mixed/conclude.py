"""From each member's maximum to its estimates in the data's own units, and to how its fit ended."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.conclude import MOVES, design_gram, split_limits
from glmflow.engine.fits import EffectiveDf, Ending, Fits, Satterthwaite
from glmflow.engine.mixed.covariance import effects_root, joint_root, mean_root
from glmflow.engine.mixed.curvature import made_definite
from glmflow.engine.mixed.layer import Layer
from glmflow.engine.mixed.maximum import is_vanishing
from glmflow.engine.mixed.search import Track
from glmflow.engine.mixed.working import Working
from glmflow.engine.problem import Problem

VANISHED = 1e-7  # information for each row, below which a direction has run to its limit
VAGUE = 1e5  # a variance that hints at such a direction
EXACT_SIGMA = 1e-3  # of the response's spread: a sigma that is still falling there is on its way to zero


def conclude(working: Working, layer: Layer, members: Index, track: Track, errors: bool, roots: bool) -> Fits:
    """`layer` is the working one, or its restricted form."""
    masks = layer.batch.masks[members]
    zeros = is_vanishing(layer, masks, track)
    x, root = np.where(zeros, 0, track.top), np.where(zeros[:, :, None], 0, np.nan_to_num(track.root))
    limits = _limits(layer, masks, track)
    if limits.any():
        root -= limits @ (np.linalg.pinv(limits, rtol=1e-10) @ root)
    if layer.only_sigma and layer.flat is None:
        # As in lme4, the coefficients' covariance takes the variances as known.
        width = int(layer.in_mean.sum())
        root[:, :width] = 0
        root[:, :width, :width] = mean_root(layer, members, track)
        root[:, width:, :width] = 0
    dense = track.modes_at(x, slice(None))[:, layer.structure.size - layer.dense :]
    values = np.c_[x, np.matvec(layer.factors(x, members)[-1], dense)] if layer.dense else x
    selection = _selection(working, layer) * _signs(layer, x)[:, None]
    found = Fits(
        _reported_masks(working, members),
        np.matvec(selection, values),
        np.zeros(0),
        np.where(np.isfinite(track.value), track.value, np.nan),
        _endings(layer, track, zeros[:, : working.reported], limits),
        _square(selection @ joint_root(layer, x, members, track, root)),
    )
    limits = _square(selection[..., : layer.size] @ limits[..., : layer.problem.size])
    fits = working.basis.leave(found, limits if limits.any() else None, working.given.size, roots)
    if working.given.penalised:
        fits = replace(fits, effective_df=_effective_df(working, layer, members, track, fits.masks))
    if not errors:
        fits.variances[fits.masks & np.isfinite(fits.variances)] = np.nan
    if layer.linear:
        fits = replace(fits, satterthwaite=_satterthwaite(working, layer, track, fits, roots))
    return fits


def _limits(layer: Layer, masks: Mask, track: Track) -> Array:
    """(members, parameters, parameters): the directions in which the fixed coefficients ran away."""
    fixed, limits = slice(layer.problem.size), np.zeros(track.root.shape)
    vague = np.vecdot(track.root[:, fixed], track.root[:, fixed]).max(axis=1, initial=0) > VAGUE
    if (doubtful := track.converged & (track.drifting | vague)).any() and layer.problem.size:
        own = masks[doubtful, fixed]
        information = made_definite(track.curvature[doubtful, fixed, fixed], own)[0]
        least = np.full(len(own), VANISHED * layer.scale)
        limits[doubtful, fixed, fixed] = split_limits(design_gram(layer.problem), information, own, least)[1]
    return limits


def _endings(layer: Layer, track: Track, zeros: Mask, limits: Array) -> Index:
    moved = np.abs(limits).max(axis=2, initial=0) > MOVES
    endings = np.where(zeros.any(axis=1) | moved.any(axis=1), Ending.BOUNDARY, Ending.CONVERGED)
    endings[moved[:, layer.in_mean].any(axis=1)] = Ending.SEPARATED
    endings[~track.converged] = Ending.NOT_CONVERGED
    endings[~np.isfinite(track.value)] = Ending.NO_START
    if layer.only_sigma:
        problem = layer.problem
        sigma = np.minimum(np.exp(problem.predictors[1].at(track.top)[:, 0]), layer.unit)
        vanished = (sigma < EXACT_SIGMA * problem.likelihood.unit(problem.y)) | (
            np.ptp(problem.y.values) == 0
        )
        endings[vanished & ~track.converged] = Ending.EXACT
    return endings


def _signs(layer: Layer, x: Array) -> Array:
    """Those that give each Lambda a diagonal from zero up, and leave the dense effects alone."""
    signs = np.ones((len(x), layer.size + layer.dense))
    for term in layer.terms[: len(layer.structure.order)]:
        _, rows, columns = np.nonzero(term.patterns)
        signs[:, term.slots] = np.where(x[:, term.slots[rows == columns]] < 0, -1, 1)[:, columns]
    return signs


def _selection(working: Working, layer: Layer) -> Array:
    """Takes the parameters and the dense effects to the coefficients of the working basis."""
    reported, smooth = working.reported, working.layer.dense
    selection = np.zeros((reported + smooth, layer.size + layer.dense))
    selection[:reported, :reported] = np.eye(reported)
    selection[reported:, layer.size : layer.size + smooth] = np.eye(smooth)
    selection[: layer.dense - smooth, layer.size + smooth :] = np.eye(layer.dense - smooth)
    return selection


def _reported_masks(working: Working, members: Index) -> Mask:
    masks = working.layer.batch.masks[members]
    widths = [len(working.given.penalised[j]) for j in working.smooths]
    return np.asarray(
        np.c_[masks[:, : working.reported], np.repeat(masks[:, working.reported :], widths, axis=1)]
    )


def _square(roots: Array) -> Array:
    """Square roots of the same covariances."""
    missing = roots.shape[1] - roots.shape[2]
    if missing >= 0:
        return np.pad(roots, [(0, 0), (0, 0), (0, missing)])
    return np.asarray(np.linalg.qr(np.nan_to_num(roots).mT, mode="r")).mT


def _effective_df(working: Working, layer: Layer, members: Index, track: Track, masks: Mask) -> EffectiveDf:
    """A penalised coefficient counts by the share of its prior variance that the data remove."""
    given = working.given
    edf, counted = np.zeros((len(members), len(given.penalised))), masks.copy()
    if len(working.smooths):
        root = effects_root(layer, track, mean_root(layer, members, track))
        shares = 1 - np.vecdot(root, root)[:, : working.layer.dense]
        firsts = np.cumsum([0, *(len(given.penalised[j]) for j in working.smooths[:-1])])
        edf[:, working.smooths] = np.maximum(np.add.reduceat(shares, firsts, axis=1), 0)
    counted[:, np.concatenate(given.penalised)] = False
    variances = working.layer.batch.masks[members, working.reported :].sum(axis=1)
    return EffectiveDf(
        total=(counted.sum(axis=1) + variances).astype(float),
        mean=counted[:, given.mean.slots].sum(axis=1) + edf.sum(axis=1),
        smooths=edf,
    )


def _satterthwaite(working: Working, layer: Layer, track: Track, fits: Fits, roots: bool) -> Satterthwaite:
    """df = 2 v^2 / var(v) for an estimate of variance v, with var(v) by the delta method.

    Kuznetsova, Brockhoff & Christensen (2017), Journal of Statistical Software 82(13), section 2.
    """
    given, basis = working.given, working.basis
    of_mean = np.r_[layer.in_mean, np.ones(layer.dense, bool)]
    change = np.zeros((given.size, int(of_mean.sum())))
    change[basis.slots] = basis.to_original @ _selection(working, layer)[:, of_mean]
    halfway = change @ track.slopes
    squares = np.sum(np.vecdot(halfway, change) ** 2, axis=1)
    df = np.where(squares > 0, np.maximum(2 * fits.variances**2 / squares, 1), np.inf)
    slopes = None
    if roots:
        slopes = np.zeros((len(fits), variance_count(given), given.size, given.size))
        slopes[:, : halfway.shape[1]] = halfway @ change.T
    return Satterthwaite(df, slopes)


def variance_count(problem: Problem) -> int:
    """The parameters outside the mean, with one for each smooth."""
    return problem.size - len(problem.mean.columns) + len(problem.penalised)
