"""Each member's likelihood as a function of V's parameters, with the mean's coefficients at their best."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask, slices
from glmflow.engine.gls.parameters import VarianceParameters
from glmflow.engine.gls.products import products_of
from glmflow.engine.linalg import diagonals, inverse_root, masked
from glmflow.engine.penalties import prior_sds
from glmflow.engine.problem import Batch, Problem
from glmflow.families.special import HALF_LOG_2PI

EXACT = 1e-12  # of the response's length: a shorter residual is rounding
MEMBER_CELLS = 2**19  # members times points times cells of a gram worked on at once, to stay in the cache


class Solved(NamedTuple):
    """Least squares at each of (members, points), in the member's own basis."""

    value: Array  # of the likelihood
    rss: Array
    roots: Array  # (..., width + 1, width + 1): of the inverse of the gram, whose last column is y's
    sds: Array  # (..., penalised columns)


class ProfileLikelihood:
    """`batch.masks` are free of aliased and of penalised columns; `smooths` (members, penalties) adds those.

    A member's basis holds its own columns made orthonormal, then the penalised ones, and last what its
    own leave of y. So no digits are lost to a large mean, or to correlated predictors.
    """

    def __init__(self, problem: Problem, batch: Batch, smooths: Mask, *, restricted: bool) -> None:
        self.problem = problem
        self.restricted = restricted
        self.products = products = products_of(problem)
        mean = problem.mean.slots
        self.masks = batch.masks
        self.held = batch.fixed_values()
        columns, y = products.coordinates[:, :-1], products.coordinates[:, -1]
        own = batch.masks[:, mean]
        self.order = np.argsort(~own, axis=1, kind="stable")[:, : own.sum(axis=1).max()]
        self.present = np.take_along_axis(own, self.order, axis=1)
        axes, triangles = np.linalg.qr((columns.T[self.order] * self.present[..., None]).mT)
        axes = axes * self.present[:, None]
        self.triangles = masked(triangles, self.present)
        target = y - self.held[:, mean] @ columns.T
        self.explained = np.vecmat(target, axes)
        residuals = target - np.matvec(axes, self.explained)
        self.lengths = np.maximum(np.linalg.norm(residuals, axis=1), np.finfo(float).tiny ** 0.25)
        self.is_exact = self.lengths <= EXACT * np.linalg.norm(y) + np.finfo(float).tiny ** 0.25

        self.parameters = VarianceParameters(problem, batch.masks, smooths, self._unit())
        self.free = np.c_[batch.masks[:, mean.stop :], smooths]
        curved = columns[:, self.parameters.curved]
        self.curves = slice(axes.shape[2], axes.shape[2] + curved.shape[1])
        curved = np.broadcast_to(curved, (len(batch), *curved.shape))
        self.bases = np.concatenate([axes, curved, (residuals / self.lengths[:, None])[..., None]], axis=2)
        self.used = np.c_[self.present, np.ones((len(batch), curved.shape[2] + 1), bool)]
        self.counts = products.rows - restricted * self.present.sum(axis=1)

    def _unit(self) -> float:
        """From the member that fits best, or from the known variances where there is no other residual."""
        if not len(self.problem.predictors[1].columns):
            return float(np.exp(self.products.mean_known))
        lengths = self.lengths[~self.is_exact]
        return float(lengths.min() / np.sqrt(self.products.rows)) if len(lengths) else 1.0

    @property
    def has_free_scale(self) -> bool:
        """Whether V can be multiplied by any number, which then needs no search."""
        parameters = self.parameters
        spread = self.problem.predictors[1].columns
        if not len(spread) or spread.intercept is None or spread.values[spread.intercept, 0] != 1:
            return False
        holds_an_sd = self.held[:, parameters.first :][:, parameters.are_sds[: parameters.reported]].any()
        return bool(self.free[:, spread.intercept].all() and not holds_an_sd)

    def values(self, z: Array, members: Index, *, scaled: bool, exact: bool = False) -> Array:
        """As `solved`, for any number of members."""
        runs = slices(len(members), MEMBER_CELLS // (z.shape[1] * self.bases.shape[1] ** 2))
        parts = (
            self.solved(z if len(z) == 1 else z[run], members[run], scaled=scaled, exact=exact)
            for run in runs
        )
        return np.concatenate([part.value for part in parts])

    def solved(self, z: Array, members: Index, *, scaled: bool, exact: bool = False) -> Solved:
        """At `z` (members, points, size), or at (1, points, size) for them all.

        If `scaled`, the value is at the best multiple of V. Unless they are to be `exact`, a member's points
        must be so near its first that one panel serves them.
        """
        parameters, points = self.parameters, z.shape[1]
        natural = parameters.natural(z)
        x = parameters.coefficients(natural)
        if self.curves.stop == self.curves.start:
            gram, log_determinant = self._grams(x, members, exact)
            sds = np.zeros((len(z), points, 0))
        else:
            # Most points differ from another only in the smoothness, which V does not hold.
            firsts, which = _distinct_points(x[..., parameters.first :])
            gram, log_determinant = (own[:, which] for own in self._grams(x[:, firsts], members, exact))
            sds = self._column_sds(natural, members)
            gram[..., self.curves] *= sds[..., None, :]
            gram[..., self.curves, :] *= sds[..., None]
            gram[..., self.curves, self.curves] += np.eye(sds.shape[-1])
        used = self.used[members].repeat(points, axis=0)
        flat, is_definite = inverse_root(gram.reshape(-1, *gram.shape[2:]), used)
        pivots = np.where(used, diagonals(flat), 1).reshape(len(members), points, -1)
        rss = (self.lengths[members, None] / pivots[..., -1]) ** 2
        counts = self.counts[members, None]
        deviance = log_determinant + (counts * np.log(rss / counts) + counts if scaled else rss)
        value = self.products.log_jacobian - counts * HALF_LOG_2PI - deviance / 2
        if self.restricted:
            volumes = np.log(np.abs(diagonals(self.triangles[members]))).sum(axis=1)
            value += np.log(pivots[..., :-1]).sum(axis=-1) - volumes[:, None]
        value[~is_definite.reshape(value.shape)] = np.nan
        return Solved(value, rss, flat.reshape(gram.shape), sds)

    def _grams(self, x: Array, members: Index, exact: bool) -> tuple[Array, Array]:
        """Each member's basis times V's inverse times itself, and log det(V), at `x` (any, points, size)."""
        centres = None if exact else x[:, 0, -1].repeat(x.shape[1])
        gram, log_determinant = self.products.at(x.reshape(-1, x.shape[-1]), centres)
        bases = self.bases[members, None]
        gram = bases.mT @ gram.reshape(*x.shape[:2], *gram.shape[1:]) @ bases
        return gram, log_determinant.reshape(x.shape[:2])

    def _column_sds(self, natural: Array, members: Index) -> Array:
        """A penalty that a member lacks has an sd of zero, which removes its columns."""
        parameters = self.parameters
        of_penalties = natural[..., parameters.smooths] * self.free[members, None, parameters.smooths]
        return prior_sds(parameters.penalty_weights, np.abs(of_penalties))[0]

    def to_mean(self, members: Index, sds: Array) -> Array:
        """(members, points, the mean's columns, width): from each one's basis, given the columns' `sds`."""
        width = self.order.shape[1]
        matrices = np.zeros((len(members), sds.shape[1], self.parameters.first, self.curves.stop))
        inverses = np.linalg.inv(self.triangles[members]) * self.present[members, :, None]
        matrices[np.arange(len(members))[:, None], :, self.order[members], :width] = inverses[:, :, None]
        if sds.shape[2]:
            matrices[..., self.parameters.curved, np.arange(width, self.curves.stop)] = sds
        return matrices

    def coordinates(self, members: Index, roots: Array) -> Array:
        """(members, points, width): the estimates in each one's basis, from `Solved.roots`."""
        found = -roots[..., :-1, -1] / roots[..., -1:, -1] * self.lengths[members, None, None]
        found[..., : self.order.shape[1]] += self.explained[members, None]
        return np.asarray(found)


def _distinct_points(x: Array) -> tuple[Index, Index]:
    """Of (members, points, size): the points that repeat no earlier one, and each one's place among them."""
    x = np.nan_to_num(x)
    is_same = np.all(x[:, :, None] == x[:, None], axis=(0, 3))
    return np.unique(is_same.argmax(axis=1), return_inverse=True)
