"""The penalised log-likelihood, l - beta'S beta / 2, and how the determinant of its Hessian changes."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.least_squares import is_linear
from glmflow.engine.objective import Derive, Objective, SecondOrder, weighted
from glmflow.engine.problem import Batch, Problem

DIFFERENCE = 1e-4  # for derivatives: a shorter step loses them to rounding, a longer one to the next order


class PenalisedObjective(Objective):
    """`precisions` (members, coefficients) is the diagonal of each member's penalty S."""

    def __init__(self, problem: Problem, batch: Batch) -> None:
        super().__init__(problem, batch)
        self.precisions = np.zeros(batch.masks.shape)
        self.mean = problem.mean.slots
        self.unit = problem.likelihood.unit(problem.y)

    def unpenalised(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        return super().evaluate(x, members, derive)

    def evaluate(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        return self.penalise(self.unpenalised(x, members, derive), x, members)

    def penalise(self, bare: SecondOrder, x: Array, members: Index) -> SecondOrder:
        precisions = self.precisions[members]
        return SecondOrder(
            bare.value - np.einsum("mi,mi->m", precisions, x * x) / 2,
            bare.gradient - precisions * x,
            bare.negative_hessian + precisions[:, :, None] * np.eye(x.shape[1]),
        )

    def anchor(self, x: Array) -> None:
        """Told of a point near each member's maximum."""

    def log_det_score(self, x: Array, members: Index, roots: Array, information: Array) -> Array:
        """The gradient in `x` of -log det H / 2, where H is the mean's penalised information.

        `roots` are those of H's inverse, and `information` is H without the penalty. Third derivatives are
        central differences of the second.
        """
        predictors, likelihood = self.problem.predictors, self.problem.likelihood
        gradient = np.zeros(x.shape)
        for tile in self.tiles(members):
            eta, *others = self.problem.etas(x[tile.part], tile.rows)
            step = DIFFERENCE * (np.abs(eta) if likelihood.side else self.unit)
            above = likelihood.derivatives(tile.y, eta + step, *others).second
            below = likelihood.derivatives(tile.y, eta - step, *others).second
            whitened = roots[tile.part].mT @ predictors[0].columns.values[:, tile.rows]
            # Half of each row's x'H^-1 x, over the width of the difference.
            multiplier = np.einsum("mir,mir->mr", whitened, whitened) / (4 * step)
            for k, predictor in enumerate(predictors):
                if (0, k) in above:
                    slopes = weighted((above[0, k] - below[0, k]) * multiplier, tile, eta.shape)
                    gradient[tile.part, predictor.slots] += slopes @ predictor.columns.values[:, tile.rows].T
        return gradient


class QuadraticObjective(PenalisedObjective):
    """A linear model's, known everywhere from one evaluation. The last coefficient is log sigma."""

    _anchor: tuple[Array, SecondOrder]

    def anchor(self, x: Array) -> None:
        self._anchor = x.copy(), super().unpenalised(x, np.arange(len(x)))

    def unpenalised(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        anchor, at_anchor = self._anchor
        value, gradient, information = (part[members] for part in at_anchor)
        mean = self.mean
        shift = x - anchor[members]
        beta_shift, log_sigma_shift = shift[:, mean], shift[:, -1]
        squares = information[:, -1, -1] / 2  # the residuals', over sigma^2
        count = squares - gradient[:, -1]
        rescale = np.exp(-2 * log_sigma_shift)
        score = gradient[:, mean] - np.einsum("mij,mj->mi", information[:, mean, mean], beta_shift)
        new_squares = rescale * (squares - np.einsum("mi,mi->m", beta_shift, score + gradient[:, mean]))
        gradient[:, mean] = rescale[:, None] * score
        gradient[:, -1] = new_squares - count
        information *= rescale[:, None, None]
        information[:, -1, mean] = information[:, mean, -1] = 2 * gradient[:, mean]
        information[:, -1, -1] = 2 * new_squares
        return SecondOrder(
            value + (squares - new_squares) / 2 - count * log_sigma_shift, gradient, information
        )

    def log_det_score(self, x: Array, members: Index, roots: Array, information: Array) -> Array:
        gradient = np.zeros(x.shape)
        gradient[:, -1] = np.einsum("mij,mij->m", roots, information @ roots)
        return gradient


def penalised_objective(problem: Problem, batch: Batch) -> PenalisedObjective:
    return (QuadraticObjective if is_linear(problem) else PenalisedObjective)(problem, batch)
