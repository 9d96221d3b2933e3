"""From each member's maximum to its covariance, and to how its fit ended."""

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.conclude import pearson_over_fitted_dispersion
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.linalg import diagonals, inverse_root, solve
from glmflow.engine.nonlinear.edge import information_inside
from glmflow.engine.nonlinear.marquardt import Search
from glmflow.engine.nonlinear.objective import NonlinearObjective, mean_of, own_units
from glmflow.engine.objective import Evaluate, Objective
from glmflow.engine.problem import Problem

SETTLED = 1e-5  # a search that rounding stops this near the maximum has reached it
VAGUE = 30  # a standard error of so many times a coefficient's size hints that the data set it no limit
PROBE = 0.05  # standard errors: a maximum has so short a step lose half its square, within `QUADRATIC` times
QUADRATIC = 5
LEAST_INFORMATION = 1e-200  # less is about to underflow, and gives no standard error
UNCHANGED = 1e-3  # in the log-likelihood
LAST_DIGITS = 1e-14  # of a coefficient: a smaller error is lost in them
IN_STEP = 0.999  # a correlation between estimates


def conclude(objective: NonlinearObjective, found: Search) -> Fits:
    problem, batch = objective.problem, objective.parts.batch
    everyone = np.arange(len(batch))
    is_settled = found.decrement < SETTLED
    information, on_edge = information_inside(
        problem, objective.scoring, found, batch.masks & is_settled[:, None]
    )
    roots = inverse_root(information, batch.masks)[0]
    unlimited = without_limits(problem, objective.scoring, found, roots, batch.masks, on_edge)
    fits = fits_at(problem, found, roots, batch.masks, unlimited)
    fits.endings[on_edge] = Ending.EDGE
    is_regular = fits.endings == Ending.CONVERGED
    fits.coefficients[is_regular] += solve(roots, found.gradient)[is_regular]  # for the last digits
    if problem.estimates_dispersion:
        ratio, exact = pearson_over_fitted_dispersion(Objective(problem, batch), fits.coefficients, everyone)
        roots[:, problem.mean.slots] *= np.sqrt(ratio)[:, None, None]
        fits.variances[:, problem.mean.slots] *= ratio[:, None]
        fits.endings[exact & np.isfinite(found.value)] = Ending.EXACT
        fits.loglik[fits.endings == Ending.EXACT] = np.nan
    return fits


def fits_at(
    problem: Problem, found: Search, roots: Array, masks: Mask, unlimited: Mask, settled: float = SETTLED
) -> Fits:
    """A search that stops on a ridge that rises without end has the ridge's height."""
    has_value = np.isfinite(found.value)
    endings = np.where(found.decrement < settled, Ending.CONVERGED, Ending.NOT_CONVERGED)
    is_open = unlimited[:, problem.mean.slots].any(axis=1)
    endings[unlimited.any(axis=1) & ((found.decrement < settled) | (is_open & found.stopped))] = (
        Ending.BOUNDARY
    )
    endings[~has_value] = Ending.NO_START
    return Fits(
        masks=masks.copy(),
        coefficients=found.x.copy(),
        variances=np.where(unlimited, np.inf, np.vecdot(roots, roots)),
        loglik=np.where(has_value, found.value, np.nan),
        endings=endings,
        roots=roots,
        limits=np.zeros(roots.shape),
    )


def without_limits(
    problem: Problem, evaluate: Evaluate, found: Search, roots: Array, masks: Mask, on_edge: Mask
) -> Mask:
    """(members, coefficients): those that the data do not determine, as an asymptote that is never neared.

    A standard error far above a coefficient's size may only mean that the estimate is near zero. So the
    likelihood is tried a short step to each side, where at a true maximum it is quadratic.
    """
    masks = masks & np.isfinite(found.value)[:, None]
    std_errors = np.linalg.norm(roots, axis=2)
    is_blank = masks & ~(np.abs(diagonals(found.negative_hessian)) > LEAST_INFORMATION)
    is_blank |= _have_run_away(problem, evaluate, found, std_errors, masks)
    if on_edge.any():
        is_blank |= masks & on_edge[:, None] & _past_the_data(problem, found.x, std_errors)
        masks &= ~on_edge[:, None]
    unlimited = masks & (std_errors > VAGUE * own_units(problem))
    is_vague = masks & (std_errors > VAGUE * coefficient_sizes(problem, found.x))
    members, slots = np.nonzero(is_vague)
    if len(members):
        steps = PROBE * np.matvec(roots[members], roots[members, slots]) / std_errors[members, slots, None]
        for side in (-1, 1):
            lost = (
                found.value[members] - evaluate(found.x[members] + side * steps, members).value
            ) / PROBE**2
            unlimited[members, slots] |= ~((lost > 0.5 / QUADRATIC) & (lost < 0.5 * QUADRATIC))
    # One that is vague beside its own size, and moves in step with an unlimited one, runs away with it.
    directions = roots / std_errors[..., None]
    in_step = (np.abs(directions @ directions.mT) > IN_STEP) & unlimited[:, None]
    follows = masks & in_step.any(axis=2) & (std_errors > VAGUE * np.abs(found.x))
    return np.asarray(unlimited | follows | is_blank)


def _past_the_data(problem: Problem, x: Array, std_errors: Array) -> Mask:
    """On an edge no step can be tried. There a coefficient is open unless its error is of a likely size."""
    most = VAGUE * np.maximum(np.abs(x), _largest_datum(problem))
    return np.asarray(~((std_errors > LAST_DIGITS * np.abs(x)) & (std_errors <= most)))


def _have_run_away(
    problem: Problem, evaluate: Evaluate, found: Search, std_errors: Array, masks: Mask
) -> Mask:
    """The fixed coefficients that dwarf the data, if doubling all such costs nothing or their errors are nil.

    So far along a ridge, rounding bends the likelihood and gives it a false peak, with false errors.
    """
    is_vast: Mask = masks & (np.abs(found.x) > VAGUE * _largest_datum(problem))
    if len(members := np.flatnonzero(is_vast.any(axis=1))):
        doubled = evaluate(found.x[members] * (1 + is_vast[members]), members).value
        is_free = np.abs(doubled - found.value[members]) < UNCHANGED
        is_vast[members] &= is_free[:, None] | (std_errors < LAST_DIGITS * np.abs(found.x))[members]
    return is_vast & (np.arange(problem.size) < problem.fixed_size)


def _largest_datum(problem: Problem) -> float:
    return float(max(np.abs(problem.mean.columns.extremes).max(), np.abs(problem.y.observed).max(), 1))


def coefficient_sizes(problem: Problem, x: Array) -> Array:
    """Of each of the mean's coefficients: itself, or what would matter beside its parameter's intercept."""
    sizes = np.full(x.shape, np.inf)
    for parameter in mean_of(problem).parameters:
        columns = parameter.columns
        own = np.abs(x[:, parameter.slots])
        level = 0 if columns.intercept is None else own[:, columns.intercept, None]
        sizes[:, parameter.slots] = np.fmax(own, level / np.abs(columns.extremes).max(axis=0))
    return sizes
