"""The penalised log-likelihood, l - beta'S beta / 2, and how the determinant of its Hessian changes."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.gam.grouped import grouped_members, grouped_sums
from glmflow.engine.linalg import diagonals
from glmflow.engine.objective import Derive, Objective, SecondOrder, Tile, weighted
from glmflow.engine.problem import Batch, Problem

DIFFERENCE = 1e-4  # for derivatives: a shorter step loses them to rounding, a longer one to the next order


class PenalisedObjective(Objective):
    """`precisions` (members, coefficients) is the diagonal of each member's penalty S."""

    def __init__(self, problem: Problem, batch: Batch) -> None:
        super().__init__(problem, batch)
        self.precisions = np.zeros(batch.masks.shape)
        self.mean = problem.mean.slots
        self.unit = problem.likelihood.unit(problem.y)
        self.grouped = problem.mean.columns.grouped(len(batch))

    def unpenalised(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        if self.grouped is None:
            return super().evaluate(x, members, derive)
        return grouped_sums(self, self.grouped, x, members, derive or self.problem.likelihood.derivatives)

    def in_full(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        """As `unpenalised`, but never from an approximation that only serves the search."""
        return self.unpenalised(x, members, derive)

    def evaluate(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        return self.penalise(self.unpenalised(x, members, derive), x, members)

    def penalise(self, bare: SecondOrder, x: Array, members: Index) -> SecondOrder:
        precisions = self.precisions[members]
        negative_hessian = bare.negative_hessian.copy()
        diagonals(negative_hessian)[...] += precisions
        return SecondOrder(
            bare.value - np.einsum("mi,mi->m", precisions, x * x) / 2,
            bare.gradient - precisions * x,
            negative_hessian,
        )

    def anchor(self, x: Array) -> None:
        """Told of a point near each member's maximum."""

    def log_det_score(self, x: Array, members: Index, roots: Array, information: Array) -> Array:
        """The gradient in `x` of -log det H / 2, where H is the mean's penalised information.

        `roots` are those of H's inverse, and `information` is H without the penalty. Third derivatives are
        central differences of the second.
        """
        return self.log_det_sums(x, members, roots)[0]

    def log_det_change(self, x: Array, members: Index) -> Array | float:
        """The part of -log det H / 2 that the Hessian of `unpenalised` leaves out."""
        return 0.0

    def log_det_sums(self, x: Array, members: Index, roots: Array) -> tuple[Array, Array]:
        """`log_det_score`, and each member's greatest x'H^-1 x among the rows."""
        predictors = self.problem.predictors
        gradient, greatest = np.zeros(x.shape), np.zeros(len(x))
        if self.grouped is not None:
            for i, tile, etas in grouped_members(self, self.grouped, x, members):
                forms = self.grouped.quadratic_forms(roots[i] @ roots[i].T)
                greatest[i] = forms.max()
                for k, slopes in self._log_det_slopes(tile, etas, forms).items():
                    own = (
                        predictors[k].columns.values @ slopes[0]
                        if k
                        else self.grouped.transposed_times(slopes[0])
                    )
                    gradient[i, predictors[k].slots] = own
            return gradient, greatest
        for tile in self.tiles(members):
            whitened = roots[tile.part].mT @ predictors[0].columns.values[:, tile.rows]
            forms = np.einsum("mir,mir->mr", whitened, whitened)
            greatest[tile.part] = np.maximum(greatest[tile.part], forms.max(axis=1))
            for k, slopes in self._log_det_slopes(
                tile, self.problem.etas(x[tile.part], tile.rows), forms
            ).items():
                gradient[tile.part, predictors[k].slots] += (
                    slopes @ predictors[k].columns.values[:, tile.rows].T
                )
        return gradient, greatest

    def _log_det_slopes(self, tile: Tile, etas: list[Array], forms: Array) -> dict[int, Array]:
        """By each row's value of each predictor that changes W, where `forms` is each row's x'H^-1 x."""
        likelihood = self.problem.likelihood
        eta, *others = etas
        step = DIFFERENCE * (np.abs(eta) if likelihood.side else self.unit)
        above = likelihood.derivatives(tile.y, eta + step, *others).second
        below = likelihood.derivatives(tile.y, eta - step, *others).second
        multiplier = forms / (4 * step)  # half of it, over the width of the difference
        return {
            k: weighted((above[0, k] - below[0, k]) * multiplier, tile, eta.shape) for j, k in above if j == 0
        }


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
    return (QuadraticObjective if problem.is_least_squares else PenalisedObjective)(problem, batch)
