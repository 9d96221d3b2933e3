"""Each group's estimated effects: their conditional modes, at a fit's parameters."""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.fits import Fits
from glmflow.engine.mixed.model import JointDensity, MixedModel
from glmflow.engine.mixed.pirls import pirls
from glmflow.engine.mixed.structure import structure_of
from glmflow.engine.mixed.term import EffectTerm
from glmflow.engine.mixed.working import fixed_part
from glmflow.engine.problem import Batch, Problem

TOLERANCE = 1e-10  # of PIRLS, which runs once here, so that an iteration more costs nothing
MAX_EVALUATIONS = 800  # a count's predictor comes down 1 at a time, and a curve's tangent can start it at 700


def joint_of(problem: Problem, fit: Fits) -> JointDensity:
    """The density of a single fit's random effects. Its rows and terms are in the order of its structure."""
    structure = structure_of(problem.random, len(problem.y), 0)
    terms = [
        EffectTerm.placed(
            structure,
            position,
            columns=problem.random[t].columns[:, structure.rows],
            slots=np.arange(problem.size)[problem.random_slots[t]],
            covariance=problem.random[t].covariance,
        )
        for position, t in enumerate(structure.order)
    ]
    fixed = fixed_part(problem).take(structure.rows)
    model = MixedModel(fixed, Batch(fit.masks), structure, terms, unit=problem.likelihood.unit(problem.y))
    return JointDensity(model, fit.coefficients, np.arange(1))


def conditional_modes(problem: Problem, fit: Fits) -> list[tuple[Array, Array]]:
    """For each random effect of a single fit, the modes of b (levels, effects) and their standard deviations.

    These take every coefficient as known, as `lme4::ranef` does. A level without rows keeps its prior.
    """
    if problem.correlation:
        from glmflow.engine.gls.conditional import modes_and_sds

        return modes_and_sds(problem, fit.coefficients[0])
    joint = joint_of(problem, fit)
    structure = joint.model.structure
    found = {}
    with np.errstate(all="ignore"):
        at = pirls(joint, np.zeros((1, structure.size)), TOLERANCE, MAX_EVALUATIONS)
        u_covariances = at.cholesky.level_covariances()
        for position, t in enumerate(structure.order):
            factor = joint.factors[position][0]
            modes = structure.by_level(position, factor @ joint.terms[position].part(at.modes)[0])
            variances = np.einsum("ij,jkl,ik->il", factor, u_covariances[position][0], factor)
            variances = structure.by_level(position, variances, np.vecdot(factor, factor)[:, None])
            found[t] = modes.T, np.sqrt(variances).T
    return [found[t] for t in range(len(problem.random))]
