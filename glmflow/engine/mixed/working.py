"""A mixed problem in the solver's terms: rows in order of their groups, and parameters of like size."""

from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.aliasing import drop_unidentified
from glmflow.engine.maximum import maximise
from glmflow.engine.mixed.layer import Layer, Term
from glmflow.engine.mixed.structure import Structure, structure_of
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.random_effect import RandomEffect
from glmflow.engine.reparameterisation import Reparameterisation, reparameterise
from glmflow.engine.starts import is_crowded, largest_mask
from glmflow.families.links import Power


@dataclass(frozen=True, eq=False)
class Working:
    """The layer's parameters are the fixed coefficients, the random effects', then one for each smooth.

    `basis` takes the first two kinds, followed by the smooths' own coefficients, back to the given problem.
    """

    given: Problem
    layer: Layer
    basis: Reparameterisation
    smooths: Index  # the sets of penalised columns that some member holds

    @property
    def reported(self) -> int:
        """How many of the layer's parameters are also the given problem's."""
        return self.layer.size - len(self.smooths)

    def restricted(self) -> Layer:
        """The layer for REML. Its dense effects end with changes to the mean's coefficients."""
        layer, mean = self.layer, self.layer.problem.mean
        width = len(mean.columns)
        structure = structure_of(self.given.random, len(layer.problem.y), layer.dense + width)
        terms = list(layer.terms[: len(self.given.random)])
        columns, slots, patterns = mean.columns.values, np.zeros(0, np.intp), np.zeros((0, 0, 0))
        if layer.dense:
            smooths = layer.terms[-1]
            columns, slots, patterns = np.vstack([smooths.columns, columns]), smooths.slots, smooths.patterns
        patterns = np.pad(patterns, [(0, 0), (0, width), (0, width)])
        terms.append(Term(structure.groupings[-1], structure.spans[-1], columns, slots, patterns, False))
        flat = np.pad(layer.batch.masks[:, mean.slots], [(0, 0), (layer.dense, 0)])
        batch = replace(layer.batch, masks=layer.batch.masks & ~layer.in_mean)
        return replace(layer, batch=batch, structure=structure, terms=terms, dense=len(columns), flat=flat)


def fixed_part(problem: Problem) -> Problem:
    return replace(problem, random=(), penalised=(), marginal=False, reml=False)


def held_smooths(problem: Problem, masks: Mask) -> Mask:
    """(members, smooths)."""
    held = [masks[:, columns].all(axis=1) for columns in problem.penalised]
    return np.array(held, bool).reshape(-1, len(masks)).T


def cut(batch: Batch, size: int) -> Batch:
    """The batch for the first `size` parameters."""
    held, start = (None if x is None else x[:, :size] for x in (batch.held, batch.start))
    return replace(batch, masks=batch.masks[:, :size], held=held, start=start)


def prepare(problem: Problem, batch: Batch, smooths: Mask, orthogonal: bool) -> Working:
    """`batch` masks out the penalised columns, which `smooths` (members, smooths) gives instead."""
    used = np.flatnonzero(smooths.any(axis=0))
    sets = [problem.penalised[j] for j in used]
    structure = structure_of(problem.random, len(problem.y), sum(map(len, sets)))
    own = cut(batch, problem.fixed_size)
    plain = reparameterise(fixed_part(problem), own, orthogonal)
    fixed = plain.problem.take(structure.rows)
    weights, responses = (None if x is None else x[:, structure.rows] for x in (own.weights, own.responses))
    unit, first = _unit(fixed), len(plain.slots)
    slots = np.concatenate([plain.slots, np.arange(problem.fixed_size, problem.size), *sets])
    change = np.zeros((len(slots), len(slots)))
    change[:first, :first] = plain.to_original
    terms = []
    for position, t in enumerate(structure.order):
        given = problem.random_slots[t]
        at = np.arange(given.start, given.stop) - problem.fixed_size + first
        whitening = _whitening(problem.random[t], bool(batch.masks[:, given].all()))
        terms.append(random_term(structure, position, problem.random[t], at, whitening, unit))
        change[np.ix_(at, at)] = (whitening.T @ terms[-1].patterns)[:, *problem.random[t].entries].T
    reported = first + problem.size - problem.fixed_size
    if sets:
        columns = [problem.mean.columns.values[j][:, structure.rows] for j in sets]
        terms.append(_smooths_term(structure, columns, reported + np.arange(len(sets)), unit))
        change[reported:, reported:] = np.eye(len(slots) - reported)
    entered = Reparameterisation(fixed, slots[:reported], change[:reported, :reported]).enter(batch)
    entered = replace(entered, weights=weights, responses=responses)
    masks = np.c_[
        drop_unidentified(Objective(fixed, cut(entered, first))).masks,
        entered.masks[:, first:],
        smooths[:, used],
    ]
    held, start = (
        None if x is None else np.pad(x, [(0, 0), (0, len(sets))]) for x in (entered.held, entered.start)
    )
    layer = Layer(
        fixed, Batch(masks, held, start, weights, responses), structure, terms, unit, len(slots) - reported
    )
    return Working(problem, layer, Reparameterisation(fixed, slots, change), used)


def random_term(
    structure: Structure, position: int, effect: RandomEffect, slots: Index, whitening: Array, unit: float
) -> Term:
    columns = whitening @ effect.columns[:, structure.rows]
    if len(columns) == 1 and (columns == 1).all():
        columns = np.ones((1, 1))
    patterns = effect.factor(unit * np.eye(len(slots)))
    correlated = effect.correlated and len(columns) > 1
    return Term(
        structure.groupings[position], structure.spans[position], columns, slots, patterns, correlated
    )


def _whitening(effect: RandomEffect, all_free: bool) -> Array:
    """Gives the columns a mean square of 1, and no overlap if that leaves the model the same.

    It is upper triangular, so that a lower triangular Lambda stays so in the columns' own units.
    """
    rows = effect.columns.shape[1]
    if effect.correlated and all_free and len(effect.columns) > 1:
        upper = np.asarray(np.linalg.qr(effect.columns[::-1].T, mode="r")).T[::-1, ::-1]
        return np.asarray(np.triu(np.linalg.inv(upper * np.sign(upper.diagonal()))) * np.sqrt(rows))
    return np.diag(1 / np.sqrt(np.mean(effect.columns**2, axis=1)))


def _smooths_term(structure: Structure, columns: list[Array], slots: Index, unit: float) -> Term:
    owner = np.repeat(np.arange(len(columns)), [len(own) for own in columns])
    sizes = np.sqrt([np.mean(np.sum(own**2, axis=0)) for own in columns])
    patterns = np.array([np.diag((owner == j) * unit / size) for j, size in enumerate(sizes)])
    return Term(structure.groupings[-1], structure.spans[-1], np.vstack(columns), slots, patterns, False)


def _unit(fixed: Problem) -> float:
    """In the data's own units, groups differ on the scale of what the fixed effects leave unexplained."""
    likelihood = fixed.likelihood
    unit = likelihood.unit(fixed.y)
    if not isinstance(likelihood.link, Power) or is_crowded(fixed):
        return unit
    x = maximise(Objective(fixed, Batch(largest_mask(fixed)))).optimum.x
    scatter = np.mean(np.abs(likelihood.derivatives(fixed.y, *fixed.etas(x)).second[0, 0])) ** -0.5
    return float(np.clip(scatter, 1e-7 * unit, unit)) if np.isfinite(scatter) else unit
