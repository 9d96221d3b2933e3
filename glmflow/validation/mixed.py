"""Held-out rows of a mixed model: their distribution is averaged over what the seen rows leave unknown."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Problem
from glmflow.families.response import Response
from glmflow.validation.held_out import density_and_mean

NODES = 81
MODE_STEPS = 50
NORMAL_REACH = 9  # standard deviations
SOLVED_CELLS = 2**22
INTEGRATED_ROWS = 2048


def held_out_in_groups(problem: Problem, fits: Fits, seen: Index, unseen: Index) -> tuple[Array, Array]:
    """As `held_out`, for fits to the `seen` rows."""
    y = problem.y.take(unseen)
    density, mean = np.full((2, len(fits), len(unseen)), np.nan)
    for i in np.flatnonzero(fits.usable):
        tangent = problem.tangent(fits.coefficients[i], seen)
        etas = [predictor.at(fits.coefficients[i], unseen) for predictor in tangent.predictors]
        shift, spread = _group_effects(tangent, fits.take(np.array([i])), seen, unseen)
        own = [np.broadcast_to(eta, shift.shape) for eta in (etas[0] + shift, *etas[1:])]
        for rows in slices(len(unseen), INTEGRATED_ROWS):
            found = integrated(problem, y.take(rows), [eta[rows] for eta in own], spread[rows])
            density[i, rows], mean[i, rows] = found
    return density, mean


def _group_effects(problem: Problem, fit: Fits, seen: Index, unseen: Index) -> tuple[Array, Array]:
    """The mean and standard deviation of what random effects add to each unseen row, given the seen.

    A group that was not seen adds nothing on average, and has the variance of all groups.
    """
    if any(effect.correlation for effect in problem.random):
        return _kriged_effects(problem, fit, seen, unseen)
    x = fit.coefficients[0]
    shift = np.zeros(len(unseen))
    loadings = [
        effect.loadings(x[slots]).T
        for effect, slots in zip(problem.random, problem.random_slots, strict=True)
    ]
    if not any(np.isin(effect.codes[unseen], effect.codes[seen]).any() for effect in problem.random):
        return shift, np.sqrt(np.sum(np.hstack(loadings)[unseen] ** 2, axis=1))
    from glmflow.engine.mixed.modes import conditional_modes

    training = problem.take(seen)
    shift = np.zeros(len(problem.y))
    for effect, (modes, _) in zip(problem.random, conditional_modes(training, fit), strict=True):
        every = np.zeros((effect.levels, len(effect.columns)))
        every[np.unique(effect.codes[seen])] = modes
        shift += effect.contribution(every)
    mean, *others = training.etas(x)
    curvature = -problem.likelihood.derivatives(training.y, mean + shift[seen], *others).second[0, 0]
    weights = np.zeros(len(shift))
    weights[seen] = np.maximum(curvature, 0) * (1 if training.weights is None else training.weights)
    return shift[unseen], np.sqrt(_conditional_variances(problem, loadings, weights, unseen))


def _kriged_effects(problem: Problem, fit: Fits, seen: Index, unseen: Index) -> tuple[Array, Array]:
    """With a weight of zero, the unseen rows keep their levels, and tell nothing of them."""
    from glmflow.engine.mixed.gradients import eta_variances
    from glmflow.engine.mixed.modes import TOLERANCE, joint_of
    from glmflow.engine.mixed.pirls import pirls

    weights = np.zeros(len(problem.y))
    weights[seen] = 1 if problem.weights is None else problem.weights[seen]
    joint = joint_of(replace(problem, weights=weights), fit)
    at = pirls(joint, np.zeros((1, joint.model.structure.size)), TOLERANCE)
    variances = eta_variances(joint, joint.cholesky(np.maximum(at.weights, 0)).inverse_times_rows())
    places = np.argsort(joint.model.structure.rows)[unseen]
    return joint.a_times(at.modes)[0, places], np.sqrt(np.maximum(variances[0, places], 0))


def _conditional_variances(problem: Problem, loadings: list[Array], weights: Array, rows: Index) -> Array:
    """a'(I + A'WA)⁻¹a for each of `rows`, where A takes independent standard normals to the predictor."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    blocks = []
    for effect, values in zip(problem.random, loadings, strict=True):
        n, width = values.shape
        columns = (effect.codes[:, None] * width + np.arange(width)).ravel()
        pointers = np.arange(n + 1) * width
        blocks.append(sparse.csr_array((values.ravel(), columns, pointers), (n, effect.levels * width)))
    a = sparse.hstack(blocks, format="csr")
    precision = sparse.eye_array(a.shape[1]) + a.T @ sparse.diags_array(weights) @ a
    factor = splu(precision.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
    parts = np.array_split(rows, min(len(rows), 1 + len(rows) * a.shape[1] // SOLVED_CELLS))
    sides = (a[part].toarray().T for part in parts)
    return np.concatenate([np.sum(side * factor.solve(side), axis=0) for side in sides])


def integrated(problem: Problem, y: Response, etas: list[Array], spread: Array) -> tuple[Array, Array]:
    """Each row's log density and mean, averaged over a normal effect of sd `spread` on its first predictor.

    The trapezoid rule after a sinh map is fine at the integrand's mode, and still reaches heavy tails.
    """
    mode, width = _mode(problem, y, etas, spread)
    reach = np.arcsinh((NORMAL_REACH + np.abs(mode)) / width)
    t = np.linspace(-1, 1, NODES)[:, None] * reach
    u = mode + width * np.sinh(t)
    log_weights = np.log(width * np.cosh(t) * 2 * reach / (NODES - 1)) - (u**2 + np.log(2 * np.pi)) / 2
    terms = density_and_mean(problem, y, [etas[0] + spread * u, *etas[1:]])[0] + log_weights
    density = np.logaddexp.reduce(np.where(np.isnan(terms), -np.inf, terms), axis=0)
    u = np.linspace(-NORMAL_REACH, NORMAL_REACH, NODES)[:, None]
    means = density_and_mean(problem, y, [etas[0] + spread * u, *etas[1:]])[1]
    weights = np.where(np.isfinite(means), np.exp(-(u**2) / 2), 0)
    return density, np.nansum(means * weights, axis=0) / weights.sum(axis=0)


def _mode(problem: Problem, y: Response, etas: list[Array], spread: Array) -> tuple[Array, Array]:
    """Where each row's integrand is highest, in standard deviations, and how wide it is there.

    Newton's method with step halving, in every row at once.
    """

    def at(u: Array) -> tuple[Array, Array, Array]:
        loglik, first, second = problem.likelihood.derivatives(y, etas[0] + spread * u, *etas[1:])
        curvature = 1 + np.fmax(-second[0, 0], 0) * spread**2
        return loglik - u**2 / 2, np.nan_to_num((first[0] * spread - u) / curvature), curvature

    u = np.zeros(len(spread))
    value, step, curvature = at(u)
    for _ in range(MODE_STEPS):
        if (np.abs(step) * np.sqrt(curvature)).max() < 0.01:
            break
        step = np.clip(step, -NORMAL_REACH, NORMAL_REACH)
        new_value, new_step, new_curvature = at(u + step)
        better = new_value >= value
        u = np.where(better, u + step, u)
        step = np.where(better, new_step, step / 2)
        value = np.where(better, new_value, value)
        curvature = np.where(better, new_curvature, curvature)
    return u, curvature**-0.5
