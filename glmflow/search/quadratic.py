"""The log-likelihood of every subset, as a quadratic in the coefficients that it sets to zero."""

from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import inverse_root, solve
from glmflow.search.space import SubsetSpace

LEAST_EIGENVALUE = 1e-9  # of the coefficients' correlations: below it, sweeps lose too many digits


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Dropping the coordinates D costs the Wald statistic q = b_D' V_DD^-1 b_D.

    The coordinates are the coefficients of the terms that may be dropped, made uncorrelated within each term
    and of variance 1: the coefficients are `unwhitening` @ b. `owners` gives each coordinate's term.
    A linear model's likelihood follows exactly from q, through its `residual_df` and `rows`.
    """

    b: Array
    V: Array
    owners: Index
    unwhitening: Array
    top: float  # the log-likelihood with nothing dropped
    rows: int = 0
    residual_df: float = 0

    @staticmethod
    def of(coefficients: Array, covariance: Array, owners: Index, top: float) -> "Quadratic":
        unwhitening = np.linalg.cholesky(np.where(owners[:, None] == owners, covariance, 0))
        whitening = np.linalg.inv(unwhitening)
        V = whitening @ covariance @ whitening.T
        return Quadratic(whitening @ coefficients, (V + V.T) / 2, owners, unwhitening, top)

    @property
    def is_exact(self) -> bool:
        return self.rows > 0

    def loglik(self, q: Array) -> Array:
        loss = self.rows * np.log1p(q / self.residual_df) if self.is_exact else q
        return np.asarray(self.top - loss / 2)

    def restricted(self, present: Mask) -> tuple[Array, Array]:
        """For whole subsets: the coordinates at each one's maximum, and its q."""
        precision = np.asarray(np.linalg.inv(self.V), float)
        score = precision @ self.b
        roots = inverse_root(precision[None], present[:, self.owners])[0]
        b = solve(roots, np.tile(score, (len(present), 1)))
        return b, np.maximum((self.b - b) @ score, 0)

    def strengths(self, groups: Mask) -> Array:
        """For (groups, terms): the q of dropping each group, for each of its coordinates."""
        sizes = groups[:, self.owners].sum(axis=1)
        return np.asarray(self.restricted(~groups)[1] / np.maximum(sizes, 1))


def droppable_slots(space: SubsetSpace) -> tuple[Index, Index]:
    """The coefficients that the global model estimates for terms that are not fixed, and those terms."""
    owners, slots = np.nonzero(space.columns & space.whole.masks[0] & ~space.rules.fixed[:, None])
    return slots, owners


def wald_quadratic(space: SubsetSpace) -> Quadratic:
    """From the global model's estimates and covariance. If its fit failed, all coordinates are alike."""
    whole = space.whole
    assert whole.roots is not None
    slots, owners = droppable_slots(space)
    root = whole.roots[0, slots]
    sds = np.linalg.norm(root, axis=1)
    is_finite = np.isfinite(whole.variances[0, slots]) & np.isfinite(sds) & (sds > 0) & whole.usable[0]
    sds = np.where(is_finite, sds, 1)
    unit_root = np.where(is_finite[:, None], root / sds[:, None], 0)
    correlations = unit_root @ unit_root.T + np.diag(~is_finite)
    z = np.where(is_finite, whole.coefficients[0, slots] / sds, 1)
    is_regular = np.linalg.eigvalsh(correlations).min(initial=1) > LEAST_EIGENVALUE
    if not is_regular:
        correlations += 2 * LEAST_EIGENVALUE * np.eye(len(slots))
    quadratic = Quadratic.of(z, correlations, owners, float(np.nan_to_num(whole.loglik[0])))
    problem = space.problem
    if (
        problem.is_least_squares
        and problem.weights is None
        and is_regular
        and is_finite.all()
        and whole.usable[0]
    ):
        rows = len(problem.y)
        return replace(quadratic, rows=rows, residual_df=rows - whole.mean_df(problem.mean.slots)[0])
    return quadratic


def matched_to_ratios(quadratic: Quadratic, space: SubsetSpace) -> Quadratic:
    """With each term's Wald statistic set to its likelihood ratio, from which it strays where b is large."""
    terms = np.unique(quadratic.owners)
    without = space.fit(np.arange(len(space.scope.terms)) != terms[:, None])
    b = quadratic.b.copy()
    for term, loglik in zip(terms[without.usable], without.loglik[without.usable], strict=True):
        own = quadratic.owners == term
        b[own] *= np.sqrt(2 * max(quadratic.top - loglik, 0) / max(b[own] @ b[own], 1e-12))
    return replace(quadratic, b=b)
