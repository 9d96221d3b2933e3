"""Profile-likelihood limits (Venzon & Moolgavkar 1988), for all of a model's coefficients at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmflow.arrays import Array, Index, Mask, slices
from glmflow.candidates.costs import refit_seconds
from glmflow.candidates.goodness import pearson_dispersion
from glmflow.candidates.reported import allows_for_variances, conventions_of
from glmflow.engine.correlation import DenseCorrelation
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.model_matrix import WIDE, ModelMatrix
from glmflow.engine.multistart import may_spike, multimodal_parts
from glmflow.engine.problem import Batch
from glmflow.engine.small_sample.design_df import design_df
from glmflow.engine.starts import is_crowded
from glmflow.inference.frames import stacked
from glmflow.inference.refitting import has_likelihood_ratios, refit
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.model.wald import coefficient_df, critical_value

# Refits a batch. Gives twice the log-likelihood that each member loses (inf if it fails), and its estimates.
Shortfall = Callable[[Batch], tuple[Array, Array]]

FEW_ROWS = 1000  # up to here an estimated dispersion, too, can part profile limits from Wald's
FEW_PLACES = 200  # past this, profiles cost more than all the rest of a run, and grow as the cube
SMALL_SHIFT = 0.15  # on the link scale; 95% limits then differ by about a tenth of a standard error at most
SHIFTS_AT_ONCE = 32  # coefficients: the first that shifts far spares the rest
SHIFT_CELLS = 2**17  # coefficients times rows whose shifts are held at once
MOST_FAILURES = 2  # refits of a mixed model for one limit; each failure costs many good fits
USUAL_ROUNDS = 3
MOST_ROUNDS = 30
CLOSE = 2e-3  # in the root of the shortfall; one more secant step follows, which leaves about 1e-5
NARROWEST_BRACKET = 1e-4  # of the distance: a profile that has not met the quantile by then jumps past it
WIDEST_STEP = 3  # times the distance already covered
FURTHEST = 100  # times the first step: a profile that is still flat there is unbounded
FURTHEST_FROM_INFINITY = 3  # there the first step is the whole of a huge estimate
COLD_START = 20  # how much longer a model with several parts takes to refit when it is separated


def is_profiled(study: Study, model: FittedModel) -> bool:
    """Unless it is named, a model is not profiled where the limits would repeat Wald's, or mostly fail."""
    if not has_likelihood_ratios(model):
        return False
    if _has_exact_limits(model) or study.is_named_in_detail(model):
        return True
    if not model.block.effects_add:  # each refit would take a quadrature
        return False
    if not study.drawn:  # one of many cases, described only for its means
        return False
    problem = model.problem
    if is_crowded(problem) and (
        may_spike(problem) or multimodal_parts(problem) or not problem.rows_are_independent
    ):
        return False
    if _has_many_places(model) and model.fit.endings[0] <= Ending.BOUNDARY:
        return False
    return study.comparison.n <= FEW_ROWS or not _is_nearly_quadratic(model)


def _has_many_places(model: FittedModel) -> bool:
    """Whether every step of a refit would factorise a large dense matrix."""
    structures = (effect.correlation for effect in model.problem.random)
    fields = (own for own in structures if isinstance(own, DenseCorrelation))
    return any(np.bincount(own.blocks).max() > FEW_PLACES for own in fields)


def _has_exact_limits(model: FittedModel) -> bool:
    """Whether it is quadratic in the mean, so that a profile could only repeat t, or fall short of it."""
    problem = model.problem
    return problem.is_least_squares or (allows_for_variances(model.block) and problem.is_normal_linear)


def _is_nearly_quadratic(model: FittedModel) -> bool:
    """Whether one standard error of each coefficient hardly moves the rows' predictors.

    A row's curvature changes by about the shift u in its predictor, so a profile limit lies about
    z^2 sum|u|^3 / (6 sum u^2) standard errors from Wald's.
    """
    if model.fit.endings[0] > Ending.BOUNDARY:
        return False
    std_errors = np.sqrt(model.fit.variances[0])
    slots = model.block.reported(model.member)[2]
    slots = slots[model.mask[slots]]
    if not np.isfinite(std_errors[slots]).all():
        return False
    steps = model.root[slots] @ model.root.T / std_errors[slots, None]
    problem = model.block.problem_to_probe(FEW_ROWS)
    if not problem.mean.is_nearly_straight(model.x, steps):
        return False
    for predictor in problem.predictors:
        unit = problem.likelihood.unit(problem.y) if predictor is problem.mean else 1
        columns = predictor.model_matrix(model.x)
        own = steps[:, predictor.slots] / unit
        if any(_shifts_far(columns, own[run]) for run in slices(len(own), SHIFTS_AT_ONCE)):
            return False
    return True


def _shifts_far(columns: ModelMatrix, steps: Array) -> bool:
    excess = np.zeros(len(steps))
    for rows in slices(columns.rows, SHIFT_CELLS // len(steps)):
        shifts = np.abs(columns.times(steps, rows))
        excess += np.vecdot(shifts**2, shifts - SMALL_SHIFT)
    return bool((excess > 0).any())


def profile_seconds(study: Study, model: FittedModel) -> float:
    if _has_exact_limits(model) or not is_profiled(study, model):
        return 0
    members = 2 * int(model.mask[: model.problem.fixed_size].sum())
    if model.fit.endings[0] == Ending.SEPARATED and not model.problem.plain:
        members *= COLD_START
    return refit_seconds(model.block, members, USUAL_ROUNDS)


def profile_tables(study: Study, model: FittedModel) -> Tables:
    if is_profiled(study, model):
        columns = _profile_columns(study, model)
        return Tables(columns={"coefficients": stacked([columns])} if columns else {})
    if has_likelihood_ratios(model) and not study.drawn:
        empty = {"model": model.name, "profile_low": np.nan, "profile_high": np.nan}
        return Tables(columns={"coefficients": stacked([empty])})
    if has_likelihood_ratios(model):
        return Tables(details={"unprofiled": stacked([{"model": model.name}])})
    return Tables()


def _profile_columns(study: Study, model: FittedModel) -> dict[str, Any] | None:
    parts, names, slots = model.block.reported(model.member)
    is_threshold = (np.array(parts) == "mean") & (slots >= model.block.mean.stop)
    wanted = np.flatnonzero(model.mask[slots] & ~is_threshold)
    slots = slots[wanted]
    confidence = study.spec.confidence
    if not len(slots):
        return None
    if _has_exact_limits(model):
        limits = model.uncertainty.coefficients().limits(confidence)[:, slots]
    else:
        unit = _dispersion_ratio(model) * study.ranking.variance_factor
        limits = search_limits(model, slots, confidence, partial(_shortfall, model, unit))
    return {
        "model": model.name,
        "part": [parts[j] for j in wanted],
        "term": [names[j] for j in wanted],
        "profile_low": limits[0],
        "profile_high": limits[1],
    }


def _dispersion_ratio(model: FittedModel) -> float:
    """Pearson's dispersion, which R's profiles use, over the one that the likelihood holds."""
    if not model.problem.estimates_dispersion:
        return 1.0
    own = (named.predictor.at(model.x) for named in model.block.parameters.values())
    return float(pearson_dispersion(model.block, model.fit)[0] / model.family.dispersion(*own)[0])


def _shortfall(model: FittedModel, unit: float, batch: Batch) -> tuple[Array, Array]:
    if model.problem.plain:
        batch.masks[:, model.block.mean.stop :] = False
    fits = _refit_wide(model, unit, batch) if _is_wide(model) else refit(model, batch)
    return np.where(fits.usable, 2 * (model.fit.loglik - fits.loglik) / unit, np.inf), fits.coefficients


def _is_wide(model: FittedModel) -> bool:
    """Whether it has so many coefficients that each refit must do without a Hessian, and can."""
    problem = model.problem
    is_simple = problem.plain and problem.unimodal and not problem.likelihood.side
    return is_simple and model.mask[model.block.mean].sum() >= WIDE


def _refit_wide(model: FittedModel, unit: float, batch: Batch) -> Fits:
    from glmflow.engine.limited_memory import fit_held

    in_mean = np.arange(model.problem.size) < model.block.mean.stop
    slots = (model.mask & in_mean & ~batch.masks).argmax(axis=1)
    # A direction in which the fit ran away has no variance, but must be free to come back.
    root = model.root / np.sqrt(unit)
    if model.fit.limits is not None and model.fit.limits.any():
        root = np.hstack([root, model.fit.limits[0]])
    root = root * in_mean[:, None]
    fits = fit_held(model.problem, batch, slots, root @ root.T)
    if (failed := ~fits.usable).any():
        fits.put(failed, refit(model, replace(batch.take(failed), start=fits.coefficients[failed])))
    return fits


def _critical_roots(model: FittedModel, slots: Index, confidence: float) -> Array:
    """For each slot, the likelihood root at which its test rejects: by t, where a variance is estimated."""
    block = model.block
    if allows_for_variances(block):
        units, df = design_df(model.problem, Batch(model.fit.masks), model.fit)
        t = critical_value(confidence, df[0, slots])
        return np.asarray(np.sqrt(units[0, slots] * np.log1p(t**2 / df[0, slots])))
    if conventions_of(block).small_sample:
        return critical_value(confidence, coefficient_df(block, model.fit)[0, slots])
    return critical_value(confidence, np.full(len(slots), np.inf))


def search_limits(model: FittedModel, slots: Index, confidence: float, shortfall: Shortfall) -> Array:
    """(2, slots): the lower and the upper limits. One that is unbounded, or is not found, is NaN.

    The likelihood root, which is the square root of the shortfall, is nearly straight in the coefficient.
    So secant steps find where it meets its critical value, safeguarded by bisection.
    """
    quantile = np.tile(_critical_roots(model, slots, confidence), 2)
    slot = np.tile(slots, 2)
    side = np.repeat([-1.0, 1.0], len(slots))
    estimate = model.x[slot]
    infinite = np.isinf(model.fit.variances[0, slot])
    with np.errstate(all="ignore"):
        covariance = model.root[slot] @ model.root.T
        variance = covariance[np.arange(len(slot)), slot]
        # The profile trace: how every coefficient moves with the distance. It gives each refit its start.
        trace = covariance * (side / variance)[:, None]
        first = np.where(infinite, np.abs(estimate), quantile * np.sqrt(variance))
        furthest = first * np.where(infinite, FURTHEST_FROM_INFINITY, FURTHEST)
        search = SecantSearch.starting_at(first, quantile)
        failures = np.zeros(len(slot))
        unbounded = infinite & (side * estimate > 0)
        active = np.flatnonzero((first > 0) & ~unbounded)
        for _ in range(MOST_ROUNDS):
            if not len(active):
                break
            distance = search.distance[active]
            moves = trace[active] * distance[:, None]
            lost, estimates = shortfall(_held_at(model, slot[active], side[active] * distance, moves))
            lost = np.nan_to_num(lost, nan=np.inf, posinf=np.inf)
            root = np.sqrt(np.maximum(lost, 0))
            fitted = np.isfinite(root)
            trace[active[fitted]] = (estimates[fitted] - model.x) / distance[fitted, None]
            if not model.block.rows_are_independent:
                failures[active] += ~fitted
            finished = search.step(active, root)
            hopeful = (failures[active] < MOST_FAILURES) & (distance < furthest[active])
            active = active[~finished & hopeful]
    return np.asarray(estimate + side * search.found).reshape(2, -1)


@dataclass(frozen=True, eq=False)
class SecantSearch:
    """For each limit, the distance from the estimate at which the likelihood root equals `quantile`.

    Every array is (limits,), and `step` changes them in place.
    """

    quantile: Array
    distance: Array  # to try next
    inside: Array  # the bracket's end with a root under the quantile
    outside: Array  # its other end, infinite until one is met
    previous: Array  # the last distance that could be fitted
    previous_root: Array
    found: Array  # NaN until the search converges

    @staticmethod
    def starting_at(distance: Array, quantile: Array) -> "SecantSearch":
        count = len(distance)
        return SecantSearch(
            quantile=quantile,
            distance=distance.copy(),
            inside=np.zeros(count),
            outside=np.full(count, np.inf),
            previous=np.zeros(count),
            previous_root=np.zeros(count),
            found=np.full(count, np.nan),
        )

    def step(self, active: Index, root: Array) -> Mask:
        """Take the `active` limits' roots at `distance`, inf where a refit failed. Say which are finished."""
        distance = self.distance[active]
        quantile = self.quantile[active]
        fitted = np.isfinite(root)
        is_inside = root < quantile
        inside = np.where(is_inside, distance, self.inside[active])
        outside = np.where(is_inside, self.outside[active], distance)

        run = distance - self.previous[active]
        rise = root - self.previous_root[active]
        secant = distance + (quantile - root) * run / rise
        ceiling = np.minimum(outside, WIDEST_STEP * distance)
        trusted = fitted & (secant >= inside) & (secant <= ceiling)
        bisection = np.where(np.isinf(outside), ceiling, (inside + outside) / 2)
        converged = np.abs(root - quantile) < CLOSE

        self.inside[active] = inside
        self.outside[active] = outside
        self.distance[active] = np.where(trusted, secant, bisection)
        self.previous[active[fitted]] = distance[fitted]
        self.previous_root[active[fitted]] = root[fitted]
        self.found[active[converged]] = np.where(trusted, secant, distance)[converged]
        has_room = outside - inside > NARROWEST_BRACKET * distance
        return np.asarray(converged | ~has_room)


def _held_at(model: FittedModel, slots: Index, shifts: Array, moves: Array) -> Batch:
    """Each member holds one coefficient at its estimate plus a shift, and starts from `moves` away."""
    own = np.arange(model.problem.size) == slots[:, None]
    held = np.where(model.mask, model.x, 0) + own * shifts[:, None]
    ran_away = model.fit.endings[0] == Ending.SEPARATED and not _is_wide(model)
    return Batch(model.mask & ~own, held, None if ran_away else model.x + np.nan_to_num(moves))
