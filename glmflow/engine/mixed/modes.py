"""Each group's estimated effects: their modes given the data, at a fit's parameters."""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.fits import Fits
from glmflow.engine.mixed.layer import Joint, Layer
from glmflow.engine.mixed.peak import find_peak
from glmflow.engine.mixed.structure import structure_of
from glmflow.engine.mixed.working import fixed_part, random_term
from glmflow.engine.problem import Batch, Problem

TOLERANCE = 1e-10


def joint_of(problem: Problem, fit: Fits) -> Joint:
    """The density of a single fit's random effects. Its rows and terms are in the order of its structure."""
    structure, slots = structure_of(problem.random, len(problem.y), 0), np.arange(problem.size)
    terms = []
    for position, t in enumerate(structure.order):
        effect, own = problem.random[t], slots[problem.random_slots[t]]
        terms.append(random_term(structure, position, effect, own, np.eye(len(effect.columns)), 1))
    fixed = fixed_part(problem).take(structure.rows)
    layer = Layer(fixed, Batch(fit.masks), structure, terms, problem.likelihood.unit(problem.y))
    return Joint(layer, fit.coefficients, np.arange(1))


def conditional_modes(problem: Problem, fit: Fits) -> list[tuple[Array, Array]]:
    """For each random effect of a single fit, the (levels, effects) modes and their standard deviations.

    These take every coefficient as known, as `lme4::ranef` does.
    """
    joint, found = joint_of(problem, fit), {}
    structure = joint.layer.structure
    with np.errstate(all="ignore"):
        peak = find_peak(joint, np.zeros((1, structure.size)), TOLERANCE)
        for position, covariance in enumerate(peak.factor.level_covariances()):
            t, factor, levels = (
                structure.order[position],
                joint.factors[position][0],
                structure.levels[position],
            )
            modes = np.zeros((problem.random[t].levels, len(factor)))
            variances = modes + np.vecdot(factor, factor)
            modes[levels] = (factor @ joint.terms[position].part(peak.effects + peak.step)[0]).T
            variances[levels] = np.einsum("ij,jkl,ik->li", factor, covariance[0], factor)
            found[t] = modes, np.sqrt(variances)
    return [found[t] for t in range(len(problem.random))]
