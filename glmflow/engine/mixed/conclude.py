"""From each member's maximum to its estimates in the data's own units, and to how its fit ended."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fits import Ending, Fits, Satterthwaite
from glmflow.engine.limits import model_matrix_gram, ran_away, split_limits
from glmflow.engine.linalg import made_definite
from glmflow.engine.mixed.joint_covariance import effects_root, joint_root, mean_root
from glmflow.engine.mixed.maximum import is_vanishing
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.smooths import ridges_of, smoothness, with_effective_df
from glmflow.engine.mixed.state import SearchState
from glmflow.engine.mixed.working import WorkingModel
from glmflow.engine.problem import Problem

VANISHED = 1e-7  # information for each row, below which a direction has run to its limit
VAGUE = 1e5  # a variance that hints at such a direction
EXACT_SIGMA = 1e-3  # of the response's spread: a sigma that is still falling there is on its way to zero


def conclude(
    working: WorkingModel, model: MixedModel, members: Index, state: SearchState, *, errors: bool, roots: bool
) -> Fits:
    """`model` is the working one, or its restricted form, and `state` is at its maximum."""
    zeros = is_vanishing(model, members, state)
    x = np.where(zeros, 0, state.estimate)
    for t in model.correlated:  # without a variance, nothing is known of a correlation
        slots = model.terms[t].slots
        zeros[:, slots] |= zeros[:, slots[:1]]
    limits = _limits(model, members, state)
    of_parameters = _parameters_root(model, members, state, zeros, limits)
    root = joint_root(model, x, members, state, of_parameters)
    selection = _selection(working, model) * _signs(model, x)[:, None]
    found = Fits(
        masks=_reported_masks(working, members),
        coefficients=np.matvec(selection, _with_dense_effects(model, x, members, state)),
        variances=np.zeros(0),
        loglik=np.where(np.isfinite(state.value), state.value, np.nan),
        endings=_endings(model, state, zeros[:, : working.reported], limits),
        roots=_square(selection @ root),
    )
    limits = _square(selection[..., : model.size] @ limits[..., : model.problem.size])
    fits = working.reparameterisation.leave(
        found, limits if limits.any() else None, working.given.size, roots
    )

    fits = with_effective_df(working.given, fits)
    if len(working.smooths):
        u_root = effects_root(model, state, mean_root(model, members, state))
        chosen = smoothness(model, state, u_root=u_root, root=of_parameters, size=working.model.dense)
        fits = with_effective_df(working.given, fits, working.smooths, chosen)
    if not errors:
        fits.variances[fits.masks & np.isfinite(fits.variances)] = np.nan
    if model.linear:
        fits = replace(fits, satterthwaite=_satterthwaite(working, model, state, fits))
    return fits


def _parameters_root(
    model: MixedModel, members: Index, state: SearchState, zeros: Mask, limits: Array
) -> Array:
    """A root of the parameters' covariance, without the scales that are `zeros` or the `limits`."""
    root = np.where(zeros[:, :, None], 0, np.nan_to_num(state.root))
    if limits.any():
        root -= limits @ (np.linalg.pinv(limits, rtol=1e-10) @ root)
    if model.only_sigma and model.flat is None:
        # As in lme4, the coefficients' covariance takes the variances as known.
        width = int(model.in_mean.sum())
        root[:, :width] = 0
        root[:, :, :width] = 0
        root[:, :width, :width] = mean_root(model, members, state)
    return root


def _with_dense_effects(model: MixedModel, x: Array, members: Index, state: SearchState) -> Array:
    """The parameters `x`, followed by the modes of the dense effects on the scale of their columns."""
    if not model.dense:
        return x
    u = state.dense_effects(model, x)
    return np.hstack([x, np.matvec(model.factors(x, members)[-1], u)])


def _limits(model: MixedModel, members: Index, state: SearchState) -> Array:
    """(members, parameters, parameters): the directions in which the fixed coefficients ran away."""
    fixed = slice(model.problem.size)
    limits = np.zeros(state.root.shape)
    variances = np.vecdot(state.root[:, fixed], state.root[:, fixed])
    doubtful = state.converged & (state.drifting | (variances.max(axis=1, initial=0) > VAGUE))
    if doubtful.any() and model.problem.size:
        masks = model.batch.masks[members[doubtful], fixed]
        information = made_definite(state.negative_hessian[doubtful, fixed, fixed], masks)[0]
        least = np.full(len(masks), VANISHED * model.scale)
        split = split_limits(model_matrix_gram(model.problem), information, masks, least)
        limits[doubtful, fixed, fixed] = split.limits
    return limits


def _endings(model: MixedModel, state: SearchState, zeros: Mask, limits: Array) -> Index:
    moved = ran_away(limits)
    endings = np.where(zeros.any(axis=1) | moved.any(axis=1), Ending.BOUNDARY, Ending.CONVERGED)
    endings[moved[:, model.in_mean].any(axis=1)] = Ending.SEPARATED
    endings[~state.converged] = Ending.NOT_CONVERGED
    endings[~np.isfinite(state.value)] = Ending.NO_START
    if model.only_sigma:
        problem = model.problem
        sigma = np.minimum(np.exp(problem.predictors[1].at(state.estimate)[:, 0]), model.unit)
        is_constant = np.ptp(problem.y.values) == 0
        vanished = (sigma < EXACT_SIGMA * problem.likelihood.unit(problem.y)) | is_constant
        endings[vanished & ~state.converged] = Ending.EXACT
    return endings


def _signs(model: MixedModel, x: Array) -> Array:
    """Those that put each random effect's theta in the form reported, and leave all else alone."""
    signs = np.ones((len(x), model.size + model.dense))
    for term in model.terms[: len(model.structure.order)]:
        signs[:, term.slots] = term.covariance.signs(x[:, term.slots])
    return signs


def _selection(working: WorkingModel, model: MixedModel) -> Array:
    """The matrix that takes the parameters and the dense effects to the working coefficients.

    A smooth's variance is dropped, and its effects are coefficients. REML's effects are added to beta.
    """
    reported = working.reported
    of_smooths = working.model.dense
    of_reml = model.dense - of_smooths
    selection = np.zeros((reported + of_smooths, model.size + model.dense))
    selection[:reported, :reported] = np.eye(reported)
    selection[reported:, model.size : model.size + of_smooths] = np.eye(of_smooths)
    selection[:of_reml, model.size + of_smooths :] = np.eye(of_reml)
    return selection


def _reported_masks(working: WorkingModel, members: Index) -> Mask:
    masks = working.model.batch.masks[members]
    if not len(working.smooths):
        return masks
    of_smooths = masks[:, working.reported :] @ (ridges_of(working.model).weights > 0)
    return np.hstack([masks[:, : working.reported], of_smooths])


def _square(roots: Array) -> Array:
    """Roots of the same covariances, with as many columns as rows."""
    missing = roots.shape[1] - roots.shape[2]
    if missing >= 0:
        return np.concatenate([roots, np.zeros((*roots.shape[:2], missing))], axis=2)
    return np.asarray(np.linalg.qr(np.nan_to_num(roots).mT, mode="r")).mT


def _satterthwaite(working: WorkingModel, model: MixedModel, state: SearchState, fits: Fits) -> Satterthwaite:
    """df = 2 v^2 / var(v) for an estimate of variance v, with var(v) by the delta method.

    Kuznetsova, Brockhoff & Christensen (2017), Journal of Statistical Software 82(13), section 2.
    """
    given, back = working.given, working.reparameterisation
    of_mean = np.r_[model.in_mean, np.ones(model.dense, bool)]
    to_original = np.zeros((given.size, int(of_mean.sum())))
    to_original[back.slots] = back.to_original @ _selection(working, model)[:, of_mean]
    halfway = to_original @ state.covariance_slopes
    variance_of_variances = np.sum(np.vecdot(halfway, to_original) ** 2, axis=1)
    df = np.maximum(2 * fits.variances**2 / variance_of_variances, 1)
    slopes = None
    if fits.roots is not None:
        slopes = np.zeros((len(fits), variance_count(given), given.size, given.size))
        slopes[:, : halfway.shape[1]] = halfway @ to_original.T
    return Satterthwaite(np.where(variance_of_variances > 0, df, np.inf), slopes)


def variance_count(problem: Problem) -> int:
    """The parameters outside the mean, with one for each smooth."""
    return problem.size - len(problem.mean.columns) + len(problem.penalised)
