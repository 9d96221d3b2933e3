"""A mixed problem in the solver's terms: rows in order of their groups, and parameters of like size."""

from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.aliasing import drop_unidentified
from glmflow.engine.maximum import maximise
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.smooths import Ridges, ridges_of, smooths_term
from glmflow.engine.mixed.structure import Pattern, structure_of
from glmflow.engine.mixed.term import EffectTerm
from glmflow.engine.objective import Objective
from glmflow.engine.penalties import covered
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.reparameterisation import Reparameterisation, reparameterise
from glmflow.engine.starts import is_crowded, largest_mask
from glmflow.families.links import Power

SMALLEST_UNIT = 1e-7  # of the response's own: less scatter than this is an exact fit


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """The model's parameters are the fixed coefficients, the random effects' theta, then one for each smooth.

    `reparameterisation` takes the first two kinds, and then the smooths' coefficients, back to `given`.
    """

    given: Problem
    model: MixedModel
    reparameterisation: Reparameterisation
    smooths: Index  # the penalties that some member holds

    @property
    def reported(self) -> int:
        """How many of the model's parameters are also the given problem's."""
        return self.model.size - len(self.smooths)

    def restricted(self) -> MixedModel:
        """The model for REML. Its dense effects end with changes to beta, which have a flat prior."""
        model, mean = self.model, self.model.problem.mean
        width = len(mean.columns)
        structure = structure_of(self.given.random, len(model.problem.y), model.dense + width)
        terms = list(model.terms[: len(self.given.random)])
        columns, ridges = mean.columns.values, Ridges(np.zeros((0, 0)), np.zeros(0))
        if model.dense:
            columns, ridges = np.vstack([model.terms[-1].columns, columns]), ridges_of(model)
        dense = EffectTerm(
            structure.groupings[-1],
            structure.spans[-1],
            columns=columns,
            slots=np.arange(self.reported, model.size),
            covariance=ridges.widened(width),
            unit=1,
        )
        return replace(
            model,
            batch=replace(model.batch, masks=model.batch.masks & ~model.in_mean),
            structure=structure,
            terms=[*terms, dense],
            dense=len(columns),
            flat=np.pad(model.batch.masks[:, mean.slots], [(0, 0), (model.dense, 0)]),
        )


def fixed_part(problem: Problem) -> Problem:
    return replace(problem, random=(), penalties=())


def prepare(problem: Problem, batch: Batch, smooths: Mask, orthogonal: bool) -> WorkingModel:
    """`batch` masks out the penalised columns, which `smooths` (members, smooths) gives instead."""
    used = np.flatnonzero(smooths.any(axis=0))
    penalties = [problem.penalties[j] for j in used]
    penalised = covered(penalties)
    dense = len(penalised)
    structure = structure_of(problem.random, len(problem.y), dense)
    of_fixed = reparameterise(fixed_part(problem), batch.leading(problem.fixed_size), orthogonal)
    fixed = of_fixed.problem.take(structure.rows)
    unit = _unit(fixed)

    terms, theta_to_original = _random_terms(problem, batch, structure, first=fixed.size, unit=unit)
    reported = fixed.size + len(theta_to_original)
    if penalties:
        own = reported + np.arange(len(used))
        terms.append(smooths_term(structure, problem.mean.columns.values, penalties, slots=own, unit=unit))

    slots = np.concatenate([of_fixed.slots, np.arange(problem.fixed_size, problem.size), penalised])
    to_original = np.eye(len(slots))
    to_original[: fixed.size, : fixed.size] = of_fixed.to_original
    to_original[fixed.size : reported, fixed.size : reported] = theta_to_original
    entered = Reparameterisation(fixed, slots[:reported], to_original[:reported, :reported]).enter(batch)
    model = MixedModel(
        problem=fixed,
        batch=_working_batch(fixed, entered, structure.rows, smooths[:, used]),
        structure=structure,
        terms=terms,
        unit=unit,
        dense=dense,
    )
    return WorkingModel(problem, model, Reparameterisation(fixed, slots, to_original), used)


def _random_terms(
    problem: Problem, batch: Batch, structure: Pattern, *, first: int, unit: float
) -> tuple[list[EffectTerm], Array]:
    """The terms in whitened columns, with theta from parameter `first` on; and its way back."""
    terms = []
    to_original = np.zeros((problem.size - problem.fixed_size,) * 2)
    for position, t in enumerate(structure.order):
        effect, given = problem.random[t], problem.random_slots[t]
        own = np.arange(given.start, given.stop) - problem.fixed_size
        whitening = effect.covariance.whitening(effect.columns, all_free=bool(batch.masks[:, given].all()))
        columns = whitening @ effect.columns[:, structure.rows]
        terms.append(
            EffectTerm.placed(
                structure,
                position,
                columns=columns,
                slots=first + own,
                covariance=effect.covariance,
                unit=unit,
            )
        )
        to_original[np.ix_(own, own)] = effect.covariance.unwhitening(whitening, unit)
    return terms, to_original


def _working_batch(fixed: Problem, batch: Batch, rows: Index, smooths: Mask) -> Batch:
    """`batch` with its rows in the order `rows`, and a parameter added for each of `smooths`."""

    def reordered(by_row: Array | None) -> Array | None:
        return None if by_row is None else by_row[:, rows]

    def extended(parameters: Array | None) -> Array | None:
        return None if parameters is None else np.c_[parameters, np.zeros(smooths.shape)]

    batch = replace(batch, weights=reordered(batch.weights), responses=reordered(batch.responses))
    batch = replace(batch, precisions=reordered(batch.precisions))
    identified = drop_unidentified(Objective(fixed, batch.leading(fixed.size))).masks
    masks = np.c_[identified, batch.masks[:, fixed.size :], smooths]
    return replace(batch, masks=masks, held=extended(batch.held), start=extended(batch.start))


def _unit(fixed: Problem) -> float:
    """In the data's own units, groups differ on the scale of what the fixed effects leave unexplained."""
    likelihood = fixed.likelihood
    unit = likelihood.unit(fixed.y)
    if not isinstance(likelihood.link, Power) or is_crowded(fixed):
        return unit
    x = maximise(Objective(fixed, Batch(largest_mask(fixed)))).optimum.x
    scatter = np.mean(np.abs(likelihood.derivatives(fixed.y, *fixed.etas(x)).second[0, 0])) ** -0.5
    return float(np.clip(scatter, SMALLEST_UNIT * unit, unit)) if np.isfinite(scatter) else unit
