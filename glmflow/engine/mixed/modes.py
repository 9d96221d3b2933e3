"""Each group's estimated effects: their modes given the data, at a fit's parameters."""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.fits import Fits
from glmflow.engine.mixed.layer import Joint, Layer
from glmflow.engine.mixed.peak import find_peak
from glmflow.engine.mixed.structure import structure_of
from glmflow.engine.mixed.working import fixed_part, in_order, random_term
from glmflow.engine.problem import Batch, Problem

TOLERANCE = 1e-10


def conditional_modes(problem: Problem, fit: Fits) -> list[tuple[Array, Array]]:
    """For each random effect of a single fit, the (levels, effects) modes and their standard deviations.

    These take every coefficient as known, as `lme4::ranef` does.
    """
    structure, slots = structure_of(problem.random, len(problem.y), 0), np.arange(problem.size)
    effects = [problem.random[t] for t in structure.order]
    terms = [
        random_term(
            structure, position, effect, slots[problem.random_slots[t]], np.eye(len(effect.columns)), 1
        )
        for position, (t, effect) in enumerate(zip(structure.order, effects, strict=True))
    ]
    fixed = in_order(fixed_part(problem), structure.rows)
    layer = Layer(fixed, Batch(fit.masks), structure, terms, problem.likelihood.unit(problem.y))
    with np.errstate(all="ignore"):
        joint = Joint(layer, fit.coefficients, np.arange(1))
        peak = find_peak(joint, np.zeros((1, structure.size)), TOLERANCE)
        found = {}
        for position, covariance in enumerate(peak.factor.level_covariances()):
            factor, effect, levels = joint.factors[position][0], effects[position], structure.levels[position]
            modes = np.zeros((effect.levels, len(factor)))
            variances = modes + np.vecdot(factor, factor)
            modes[levels] = (factor @ terms[position].part(peak.effects + peak.step)[0]).T
            variances[levels] = np.einsum("ij,jkl,ik->li", factor, covariance[0], factor)
            found[structure.order[position]] = modes, np.sqrt(variances)
    return [found[t] for t in range(len(effects))]
