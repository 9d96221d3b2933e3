"""The log-likelihood less a ridge on some of the mean's coefficients, and how its curvature changes."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.least_squares import is_linear
from glmflow.engine.objective import Derive, Objective, Sums, weighted
from glmflow.engine.problem import Batch, Problem

DIFFERENCE = 1e-4


class PenalisedObjective(Objective):
    """`precisions` (members, coefficients) is the diagonal of each member's penalty."""

    def __init__(self, problem: Problem, batch: Batch) -> None:
        super().__init__(problem, batch)
        self.precisions = np.zeros(batch.masks.shape)
        self.mean = problem.mean.slots
        self.unit = problem.likelihood.unit(problem.y)

    def bare_sums(self, x: Array, members: Index, derive: Derive | None = None) -> Sums:
        """Without the penalty."""
        return super().sums(x, members, derive)

    def sums(self, x: Array, members: Index, derive: Derive | None = None) -> Sums:
        return self.penalise(self.bare_sums(x, members, derive), x, members)

    def penalise(self, bare: Sums, x: Array, members: Index) -> Sums:
        precisions = self.precisions[members]
        return Sums(
            bare.value - np.einsum("mi,mi->m", precisions, x * x) / 2,
            bare.gradient - precisions * x,
            bare.information + precisions[:, :, None] * np.eye(x.shape[1]),
        )

    def anchor(self, x: Array) -> None:
        """Told of a point near each member's maximum."""

    def volume_gradient(self, x: Array, members: Index, roots: Array, information: Array) -> Array:
        """The gradient in `x` of -log det H / 2, where H is the mean's penalised information.

        `roots` are those of H's inverse. Third derivatives are central differences of the second.
        """
        predictors, likelihood = self.problem.predictors, self.problem.likelihood
        gradient = np.zeros(x.shape)
        for tile in self.tiles(members):
            eta, *others = self.problem.etas(x[tile.part], tile.rows)
            step = DIFFERENCE * (np.abs(eta) if likelihood.side else self.unit)
            above, below = (likelihood.derivatives(tile.y, eta + h, *others).second for h in (step, -step))
            whitened = roots[tile.part].mT @ predictors[0].columns.values[:, tile.rows]
            variances = np.einsum("mir,mir->mr", whitened, whitened) / (4 * step)
            for k, predictor in enumerate(predictors):
                if (0, k) in above:
                    slopes = weighted((above[0, k] - below[0, k]) * variances, tile, eta.shape)
                    gradient[tile.part, predictor.slots] += slopes @ predictor.columns.values[:, tile.rows].T
        return gradient


class QuadraticObjective(PenalisedObjective):
    """A linear model's, known everywhere from its sums at one point. The last coefficient is log sigma."""

    _anchor: tuple[Array, Sums]

    def anchor(self, x: Array) -> None:
        self._anchor = x.copy(), super().bare_sums(x, np.arange(len(x)))

    def bare_sums(self, x: Array, members: Index, derive: Derive | None = None) -> Sums:
        mean, shift = self.mean, x - self._anchor[0][members]
        value, gradient, information = (part[members] for part in self._anchor[1])
        squares = information[:, -1, -1] / 2  # the residuals', over sigma^2
        count, rescale = squares - gradient[:, -1], np.exp(-2 * shift[:, -1])
        score = gradient[:, mean] - np.einsum("mij,mj->mi", information[:, mean, mean], shift[:, mean])
        moved = rescale * (squares - np.einsum("mi,mi->m", shift[:, mean], score + gradient[:, mean]))
        gradient[:, mean], gradient[:, -1] = rescale[:, None] * score, moved - count
        information *= rescale[:, None, None]
        information[:, -1, mean] = information[:, mean, -1] = 2 * gradient[:, mean]
        information[:, -1, -1] = 2 * moved
        return Sums(value + (squares - moved) / 2 - count * shift[:, -1], gradient, information)

    def volume_gradient(self, x: Array, members: Index, roots: Array, information: Array) -> Array:
        gradient = np.zeros(x.shape)
        gradient[:, -1] = np.einsum("mij,mij->m", roots, information @ roots)
        return gradient


def penalised_objective(problem: Problem, batch: Batch) -> PenalisedObjective:
    return (QuadraticObjective if is_linear(problem) else PenalisedObjective)(problem, batch)
