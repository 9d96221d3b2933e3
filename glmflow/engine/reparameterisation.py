"""Working coefficients: only those of the columns in use, centred and scaled so that a change of 1 is large.

The solver's tolerances and step sizes then mean the same whatever the data's units.
"""

from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fits import Fits
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.engine.thresholds import centred_on_thresholds

RUNS_AWAY = 1e-4  # the share that a coefficient must have in a limit; less is rounding's


@dataclass(frozen=True, eq=False)
class Reparameterisation:
    """`problem` in working columns. The original coefficients at `slots` are `to_original @ x`."""

    problem: Problem
    slots: Index
    to_original: Array

    def enter(self, batch: Batch) -> Batch:
        """`batch` with its masks, held values and starts in working coefficients."""

        def convert(values: Array | None) -> Array | None:
            if values is None:
                return None
            return np.asarray(np.linalg.solve(self.to_original, values[:, self.slots].T).T, dtype=float)

        held = None if batch.held is None else convert(batch.fixed_values())
        start = None if batch.start is None else np.where(batch.masks, batch.start, batch.fixed_values())
        return replace(batch, masks=batch.masks[:, self.slots], held=held, start=convert(start))

    def leave(self, fits: Fits, limits: Array | None, size: int, keep_roots: bool) -> Fits:
        """Fits in working columns, with their roots, as fits of the original columns.

        `limits` (members, coefficients, any) holds the directions in which each member ran to infinity.
        """
        roots = None
        variances = fits.variances
        if fits.roots is not None:
            roots = (self.to_original @ fits.roots.transpose(2, 1, 0)).transpose(2, 1, 0)
            variances = np.einsum("mij,mij->mi", roots, roots)
        if limits is not None:
            limits = self.to_original @ limits
            reach = np.abs(limits).max(axis=2)
            variances[reach > RUNS_AWAY * np.abs(self.to_original).max(axis=1)] = np.inf
        out = Fits.blank(len(fits), size, keep_roots)
        out.masks[:, self.slots] = fits.masks
        out.coefficients[:, self.slots] = fits.coefficients @ self.to_original.T
        out.variances[:, self.slots] = variances
        if out.roots is not None and roots is not None:
            out.roots[:, self.slots, : len(self.slots)] = roots
        if out.limits is not None and limits is not None:
            out.limits[:, self.slots, : len(self.slots)] = limits
        return replace(out, loglik=fits.loglik, endings=fits.endings)


def can_centre(predictor: Predictor, free: Mask) -> bool:
    """Centring moves the intercept, so every member must estimate one."""
    intercept = predictor.columns.intercept
    return intercept is not None and bool(free[predictor.slots][intercept])


def reparameterise(problem: Problem, batch: Batch, orthogonal: bool = False) -> Reparameterisation:
    """Working coefficients for all of `batch`. `orthogonal` is for members with one ill-conditioned mask."""
    free = np.all(batch.masks, axis=0)
    used = batch.masks.any(axis=0) | (batch.fixed_values() != 0).any(axis=0)
    slots = np.flatnonzero(used)
    to_original = np.zeros((len(slots), len(slots)))
    predictors = []
    for k, predictor in enumerate(problem.predictors):
        chosen = np.flatnonzero(used[predictor.slots])
        first = int(used[: predictor.first].sum())
        if predictor.constant and len(chosen):
            to_original[first, first] = 1
            predictors.append(Predictor(predictor.columns, first, constant=True))
            continue
        change = scaling(predictor, chosen, can_centre(predictor, free))
        if orthogonal:
            change = _orthogonalising(predictor.columns, chosen, free[predictor.slots][chosen], change)
        if k == 0:
            change *= problem.likelihood.unit(problem.y)
        columns = predictor.columns.transformed(chosen, change)
        scaled = replace(predictor, columns=columns, first=first)
        to_original[scaled.slots, scaled.slots] = change
        predictors.append(scaled)
    working = replace(problem, predictors=tuple(predictors))
    working, to_original = centred_on_thresholds(
        working,
        to_original,
        estimated=bool(free[problem.thresholds].all()),
        orthogonal=free[slots][working.mean.slots] & orthogonal,
    )
    return Reparameterisation(working, slots, to_original)


def scaling(predictor: Predictor, chosen: Index, centre: bool) -> Array:
    """T, such that the `chosen` columns of X T reach 1 at most, and are centred where that helps."""
    columns = predictor.columns
    centres = np.zeros(len(columns))
    if centre:
        # Indicators and other columns near zero stay as they are, which keeps their products sparse.
        centres = np.where(columns.lengths > 2 * columns.spreads, columns.means, 0)
        centres[columns.intercept] = 0
    reach = np.abs(columns.extremes - centres).max(axis=0)[chosen]
    change = np.diag(1 / np.where(reach > 0, reach, 1))
    if centre:
        shift = centres[chosen] * change.diagonal() / columns.extremes[0, columns.intercept]
        change[chosen == columns.intercept] -= shift
    return change


def _orthogonalising(columns: ModelMatrix, chosen: Index, free: Mask, change: Array) -> Array:
    """`change`, altered in place so that it also makes the `free` columns orthogonal."""
    triangle = np.linalg.qr(columns.factor[:, chosen] @ change[:, free], "r")
    change[:, free] = change[:, free] @ np.linalg.inv(triangle)
    change[:, free] /= np.abs(change[:, free].T @ columns.block(chosen)).max(axis=1)
    return change
