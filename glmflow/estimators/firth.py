"""Logistic regression with Firth's penalty, half the log determinant of the information.

Firth (1993), Biometrika 80, 27-38; Heinze & Schemper (2002), Statistics in Medicine 21, 2409-2419.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.aliasing import drop_aliased, drop_unidentified
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.groups import groups
from glmflow.engine.linalg import inverse_root, masked
from glmflow.engine.newton import damped_newton
from glmflow.engine.newton_step import NewtonStep
from glmflow.engine.objective import Objective, weighted
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.reparameterisation import reparameterise
from glmflow.engine.starts import guesses, nearest_coefficients
from glmflow.estimators.base import Citation, Estimator, Fittable

TOLERANCE = 1e-10  # the curvature is approximate, so the last step gains fewer digits than Newton's


class PenalisedSums(NamedTuple):
    """Sums over the rows, for each member. The gradient is that of `penalised_loglik`."""

    loglik: Array
    penalised_loglik: Array
    gradient: Array
    information: Array  # of the data with each row's leverage added to its trials, as in `logistf`


def fit_firth(problem: Problem, batch: Batch, *, roots: bool = False, whole: Mask | None = None) -> Fits:
    """`penalised_loglik` holds what is maximised, and `loglik` the plain value there.

    The penalty is that of the `whole` model, by default the coefficients that are estimated or held off zero.
    """
    fits = Fits.blank(len(batch), problem.size, roots)
    penalised_loglik = np.full(len(batch), np.nan)
    with np.errstate(all="ignore"):
        masks, ill_conditioned = drop_aliased(problem, batch.masks)
        batch = replace(batch, masks=masks, held=batch.fixed_values())
        held = batch.fixed_values() != 0 if whole is None else whole & ~masks
        for members, orthogonal in groups(problem, batch, ill_conditioned):
            group = batch.take(members)
            working = reparameterise(problem, replace(group, held=held[members].astype(float)), orthogonal)
            objective = Objective(working.problem, working.enter(group))
            objective.batch = drop_unidentified(objective)
            in_penalty = objective.batch.masks | held[members][:, working.slots]
            found, value = _maximise(objective, in_penalty)
            fits.put(members, working.leave(found, None, problem.size, roots))
            # The information's determinant depends on the columns' units.
            log_jacobian = np.linalg.slogdet(masked(working.to_original[None], in_penalty))[1]
            penalised_loglik[members] = value - log_jacobian
    return replace(fits, penalised_loglik=penalised_loglik)


def _maximise(objective: Objective, in_penalty: Mask) -> tuple[Fits, Array]:
    """The fits in working coefficients, and their penalised log-likelihoods."""
    problem = objective.problem
    batch = objective.batch

    def newton_step(x: Array, members: Index) -> NewtonStep:
        sums = _penalised_sums(objective, in_penalty[members], x, members)
        roots = inverse_root(sums.information, batch.masks[members])[0]
        return NewtonStep.solving(roots, sums.penalised_loglik, sums.gradient, resolution=TOLERANCE)

    start = batch.start
    if start is None:
        start = nearest_coefficients(problem, batch, guesses(problem, batch)[0])
    optimum = damped_newton(newton_step, start, TOLERANCE)
    sums = _penalised_sums(objective, in_penalty, optimum.x, np.arange(len(batch)))
    fits = Fits(
        masks=batch.masks,
        coefficients=optimum.x,
        variances=np.zeros(optimum.x.shape),
        loglik=sums.loglik,
        endings=np.where(optimum.converged, Ending.CONVERGED, Ending.NOT_CONVERGED),
        roots=inverse_root(sums.information, batch.masks)[0],
    )
    return fits, sums.penalised_loglik


def _penalised_sums(objective: Objective, in_penalty: Mask, x: Array, members: Index) -> PenalisedSums:
    """The penalty adds h (1/2 - mu) to each row's score, where h is its leverage."""
    family = objective.problem.likelihood.family
    mean = objective.problem.mean
    loglik, gradient, information = objective.evaluate(x, members)
    roots = inverse_root(information, in_penalty)[0]
    sign, log_determinant = np.linalg.slogdet(masked(information, in_penalty))
    for tile in objective.tiles(members):
        columns = mean.columns.values[:, tile.rows]
        eta = mean.at(x[tile.part], tile.rows)
        mu = family.mean(eta)
        variance = mu * family.mean(-eta)
        whitened = roots[tile.part].mT @ columns
        eta_variance = np.einsum("mji,mji->mi", whitened, whitened)
        leverage = weighted(tile.y.size * variance, tile, eta.shape) * eta_variance
        gradient[tile.part] += (leverage * (0.5 - mu)) @ columns.T
        information[tile.part] += columns @ (columns * (leverage * variance)[:, None]).mT
    penalised_loglik = np.where(sign > 0, loglik + log_determinant / 2, np.nan)
    return PenalisedSums(loglik, penalised_loglik, gradient, information)


class Firth(Estimator):
    name = "firth"
    label = "Firth's method"
    phrase = "Firth's bias-reduced likelihood"
    citation = Citation(
        "Firth 1993",
        "Firth, D. (1993). Bias reduction of maximum likelihood estimates. Biometrika, 80, 27–38.",
    )
    family_and_link = ("binomial", "logit")
    for_random_effects = "`method: bayes`"
    resists_separation = True
    penalised_test = "penalised chi-square"

    def fit(self, block: Fittable, batch: Batch, *, roots: bool = False) -> Fits:
        return fit_firth(block.problem, batch, roots=roots)

    def fit_restricted(self, problem: Problem, batch: Batch, whole: Mask) -> Fits:
        return fit_firth(problem, batch, whole=whole)
