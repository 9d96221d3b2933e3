"""Logistic regression with Firth's penalty, half the log determinant of the information.

Firth (1993), Biometrika 80, 27-38; Heinze & Schemper (2002), Statistics in Medicine 21, 2409-2419.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.basis import working_basis
from glmflow.engine.climb import Proposal, climb
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.groups import groups, screen, screen_rows
from glmflow.engine.linalg import inverse_root, masked, solve
from glmflow.engine.objective import Objective, weighted
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.starts import guesses, nearest_coefficients
from glmflow.estimators.base import Citation, Estimator, Fittable

TOLERANCE = 1e-10  # the curvature is approximate, so the last step gains fewer digits than Newton's


class _Sums(NamedTuple):
    loglik: Array
    penalised: Array
    gradient: Array
    information: Array  # of the data with each row's leverage added to its trials, as in `logistf`


def fit_firth(problem: Problem, batch: Batch, *, roots: bool = False, whole: Mask | None = None) -> Fits:
    """`penalised_loglik` holds what is maximised, and `loglik` the plain value there.

    The penalty is that of the `whole` model, by default the coefficients that are estimated or held off zero.
    """
    fits, penalised = Fits.blank(len(batch), problem.size, roots), np.full(len(batch), np.nan)
    with np.errstate(all="ignore"):
        masks, delicate = screen(problem, batch.masks)
        batch = replace(batch, masks=masks, held=batch.fixed_values())
        held = batch.fixed_values() != 0 if whole is None else whole & ~masks
        for members, orthogonal in groups(problem, batch, delicate):
            group = batch.take(members)
            basis = working_basis(problem, replace(group, held=held[members].astype(float)), orthogonal)
            surface = Objective(basis.problem, basis.enter(group))
            surface.batch = screen_rows(surface)
            columns = surface.batch.masks | held[members][:, basis.slots]
            found, value = _maximise(surface, columns)
            fits.put(members, basis.leave(found, None, problem.size, roots))
            penalised[members] = value - np.linalg.slogdet(masked(basis.to_original[None], columns))[1]
    return replace(fits, penalised_loglik=penalised)


def _maximise(surface: Objective, whole: Mask) -> tuple[Fits, Array]:
    problem, batch = surface.problem, surface.batch

    def evaluate(x: Array, members: Index) -> Proposal:
        sums = _sums(surface, whole[members], x, members)
        step = solve(inverse_root(sums.information, batch.masks[members])[0], sums.gradient)
        gain = np.einsum("mi,mi->m", step, sums.gradient) / 2
        return Proposal(sums.penalised, step, gain, np.full(len(x), TOLERANCE))

    start = batch.start
    if start is None:
        start = nearest_coefficients(problem, batch, guesses(problem, batch)[0])
    summit = climb(evaluate, start, TOLERANCE)
    sums = _sums(surface, whole, summit.x, np.arange(len(batch)))
    endings = np.where(summit.converged, Ending.CONVERGED, Ending.NOT_CONVERGED)
    roots = inverse_root(sums.information, batch.masks)[0]
    return Fits(batch.masks, summit.x, np.zeros(summit.x.shape), sums.loglik, endings, roots), sums.penalised


def _sums(surface: Objective, whole: Mask, x: Array, members: Index) -> _Sums:
    family, mean = surface.problem.likelihood.family, surface.problem.mean
    loglik, gradient, information = surface.sums(x, members)
    roots = inverse_root(information, whole)[0]
    sign, log_determinant = np.linalg.slogdet(masked(information, whole))
    for tile in surface.tiles(members):
        columns, eta = mean.columns.values[:, tile.rows], mean.at(x[tile.part], tile.rows)
        mu = family.mean(eta)
        spread = mu * family.mean(-eta)
        whitened = roots[tile.part].mT @ columns
        leverage = weighted(tile.y.size * spread, tile, eta.shape) * np.einsum(
            "mji,mji->mi", whitened, whitened
        )
        gradient[tile.part] += (leverage * (0.5 - mu)) @ columns.T
        information[tile.part] += columns @ (columns * (leverage * spread)[:, None]).mT
    return _Sums(loglik, np.where(sign > 0, loglik + log_determinant / 2, np.nan), gradient, information)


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
