"""Limits for a family's own parameters, such as sigma and theta, as cells of the table `fit`."""

from functools import partial

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.costs import refit_seconds
from glmflow.candidates.goodness import pearson_dispersion, residual_df
from glmflow.engine.problem import Batch
from glmflow.inference.frames import Rows, stacked
from glmflow.inference.mixed.variance_limits import Replication, mean_square_limits
from glmflow.inference.profiles import USUAL_ROUNDS, is_profiled, search_limits
from glmflow.inference.refitting import refit
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.model.wald import critical_value, uses_pearson_dispersion

WELL_KNOWN = 0.15  # a standard error on the working scale, under which a profile would repeat Wald's limits
LOOSEST = 0.7  # the same: past it an estimate is on its way to an end, and the profile is no flatter
# On fewer df, as for a sigma on its way to zero, chi-square's lower limit rises past the estimate.
LEAST_DF = 0.1
STEP = 1e-3  # on the working scale, in a central difference


def parameter_seconds(study: Study, model: FittedModel) -> float:
    return refit_seconds(model.block, 2 * len(_profiled_slots(study, model)), USUAL_ROUNDS)


def parameter_tables(study: Study, model: FittedModel) -> Tables:
    slots = _constant_slots(model)
    if not slots or model.block.estimator.resists_outliers:
        return Tables()
    own = np.array([named.slots.start for named in model.block.parameters.values()])
    with np.errstate(all="ignore"):
        limits = np.sort(list(model.family.own_values(*_working_limits(study, model)[:, own].T).values()))
    cells: Rows = {"model": model.name}
    for name, (low, high) in zip(model.family.parameters, limits, strict=True):
        if name in slots:
            cells |= {f"{name}_low": low, f"{name}_high": high}
    details = {} if model.block.estimator.samples else {"parameter_methods": stacked(_methods(study, model))}
    return Tables(details=details, columns={"fit": stacked([cells])})


def _methods(study: Study, model: FittedModel) -> list[Rows]:
    """How `_working_limits` makes each parameter's limits, for the Methods."""
    is_normal = model.family.has_normal_errors
    profiled = _profiled_slots(study, model)
    return [
        {
            "model": model.name,
            "parameter": name,
            "method": "chi-square" if is_normal else "profile" if slot in profiled else "wald",
            "is_adjusted": not is_normal and model.block.rows_are_independent,
        }
        for name, slot in _constant_slots(model).items()
    ]


def _constant_slots(model: FittedModel) -> dict[str, int]:
    """Of those that are estimated, and that no formula models."""
    own = model.block.parameters.items()
    return {
        name: one.slots.start for name, one in own if one.predictor.constant and model.mask[one.slots.start]
    }


def _working_limits(study: Study, model: FittedModel) -> Array:
    """(2, coefficients), on the working scale. Only those of the constant parameters have a meaning."""
    confidence = study.spec.confidence
    estimates = model.uncertainty.coefficients()
    if model.block.estimator.samples:
        return estimates.limits(confidence)
    slots = np.array(list(_constant_slots(model).values()))
    margin = critical_value(confidence, np.inf) * estimates.std_error
    limits = np.array([model.x - margin, model.x + margin])
    if model.family.has_normal_errors:
        limits[:, slots[0]] = _log_sigma_limits(model, slots[0], confidence)
        return limits
    if len(profiled := _profiled_slots(study, model)):
        found = search_limits(model, profiled, confidence, partial(_shortfall, study, model))
        limits[:, profiled] = np.where(np.isnan(found), [[-np.inf], [np.inf]], found)
    for slot in slots if model.block.rows_are_independent else ():
        limits[:, slot] += _bias_allowance(model, slot, limits[:, slot], confidence)
    return limits


def _log_sigma_limits(model: FittedModel, slot: int, confidence: float) -> Array:
    """By chi-square: on the residual df where those apply, and else on Satterthwaite's."""
    if uses_pearson_dispersion(model.block):
        variance = pearson_dispersion(model.block, model.fit)[0]
        df = float(residual_df(model.block, model.fit)[0])
    else:
        variance = np.exp(2 * model.x[slot])
        df = 1 / (2 * model.fit.variances[0, slot])
        if df < LEAST_DF:
            return np.array([-np.inf, np.inf])
    return np.log(mean_square_limits(variance, Replication(df, df), confidence)) / 2


def _profiled_slots(study: Study, model: FittedModel) -> Index:
    """Near an end of its range, as theta is near the Poisson, a parameter's likelihood is far from normal."""
    slots: Index = np.array(list(_constant_slots(model).values()), np.intp)
    if model.family.has_normal_errors or not model.block.estimator.maximises_likelihood:
        return slots[:0]
    slots = slots.compress(model.fit.variances[0, slots] > WELL_KNOWN**2)
    return slots if len(slots) and is_profiled(study, model) else slots[:0]


def _shortfall(study: Study, model: FittedModel, batch: Batch) -> tuple[Array, Array]:
    fits = refit(model, batch)
    lost = 2 * (model.fit.loglik - fits.loglik) / study.ranking.variance_factor
    return np.where(fits.usable, lost, np.inf), fits.coefficients


def _bias_allowance(model: FittedModel, slot: int, limits: Array, confidence: float) -> Array:
    """How far each limit moves under the adjusted profile likelihood of Cox & Reid (1987), to first order.

    Maximum likelihood understates the scatter by about a row for each coefficient of the mean. The
    adjustment is minus half the log determinant of their information, taken as a multiple of the rows' mean.
    """
    problem = model.problem
    coefficients = float(model.fit.mean_df(problem.mean.slots)[0])
    critical = critical_value(confidence, np.inf)

    def log_information(value: float) -> float:
        x = model.x.copy()
        x[slot] = value
        second = problem.likelihood.expected(problem.y, *problem.etas(x)).second[0, 0]
        return float(np.log(np.abs(np.mean(second))))

    slopes = [(log_information(end + STEP) - log_information(end - STEP)) / (2 * STEP) for end in limits]
    variance = np.minimum(((limits - model.x[slot]) / critical) ** 2, LOOSEST**2)
    shift = np.nan_to_num(-coefficients / 2 * np.array(slopes) * variance, posinf=0, neginf=0)
    reach = np.abs(limits - model.x[slot])
    return np.asarray(np.clip(shift, -reach, reach))
