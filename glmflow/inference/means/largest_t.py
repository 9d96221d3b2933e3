"""The distribution of the largest |t| in a family of contrasts: Tukey's, and Dunnett's multivariate t.

Each is the tail of the largest of some normals, integrated over their estimated standard deviation. SciPy's
`studentized_range` and `multivariate_t` integrate afresh for each value, and are about 100 times slower: a
table may hold 20,000 contrasts, each with its own df.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtr

from glmflow.arrays import Array
from glmflow.model.wald import critical_value

SIZES = np.r_[np.arange(0, 8, 0.02), np.arange(8, 52, 0.25)] / np.sqrt(2)  # of |z|, where tails are kept
SPREAD_POINTS = 256
SIMULATED_CELLS = 2**19  # draws times contrasts, which gives p-values to about 0.3% of their size
LEAST_DRAWS = 2**12
MOST_DRAWS = 2**16
ALIKE = 1 - 1e-9  # a correlation past which two contrasts are one


@dataclass(frozen=True, eq=False)
class LargestT:
    """The `Adjustment` for `count` contrasts.

    `log_tail` is log P(the largest |z| > w) + w² / 2 at SIZES: nearly straight, so it interpolates well.
    """

    count: int
    log_tail: Array
    _critical: dict[tuple[float, float], float] = field(default_factory=dict)

    @classmethod
    def of_correlated(cls, correlation: Array, rng: np.random.Generator) -> Self:
        """Dunnett's (1955), for any correlation, even a singular one.

        The tail is the sum over j of P(|z_j| is the largest, and > w). Given the others' residuals from z_j,
        that is a normal tail, so only the residuals are drawn, and a small p is as exact as a large one
        (Asmussen & Kroese 2006, Advances in Applied Probability 38, 545-558).
        """
        is_new = ~np.tril(np.abs(correlation) > ALIKE, -1).any(axis=1)
        correlation = correlation[np.ix_(is_new, is_new)]
        count = len(correlation)
        each = int(np.clip(SIMULATED_CELLS // count, LEAST_DRAWS, MOST_DRAWS)) // count
        values, vectors = np.linalg.eigh(correlation)
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T  # symmetric, so no sign is arbitrary
        z = rng.standard_normal((count, each, count)) @ root
        own = np.arange(count)
        rho = (correlation - np.eye(count))[:, None]
        residuals = z - rho * z[own, :, own][..., None]
        residuals[own, :, own] = 0
        leads_from = np.sort((np.abs(residuals) / (1 - np.sign(residuals) * rho)).max(axis=-1).ravel())
        passed = np.searchsorted(leads_from, SIZES)
        further = np.r_[np.cumsum(ndtr(-leads_from[::-1]))[::-1], 0][passed]
        with np.errstate(divide="ignore"):
            log_tail = np.logaddexp(np.log(passed) + log_ndtr(-SIZES), np.log(further)) + np.log(2 / each)
        # The tail at zero is known to be 1, and its error is shared by the tails near it.
        log_tail -= log_tail[0] * np.exp(log_tail - log_tail[0])
        return cls(count, log_tail + SIZES**2 / 2)

    def p_value(self, statistic: Array, df: Array) -> Array:
        t, df = np.broadcast_arrays(np.abs(statistic)[..., None], np.minimum(df, 1e9)[..., None])
        # Integrate over u, the log of the estimated sd, about the place where the tail has most of its mass.
        above = 8 / np.sqrt(2 * df)
        below = above + 25 / df
        steps = np.linspace(0, 1, SPREAD_POINTS) * (below + above) - below
        u = steps - np.log1p(t**2 / df) / 2
        sizes = t * np.exp(u)
        log_tail = np.interp(sizes, SIZES, self.log_tail) - sizes**2 / 2
        total = np.exp(_log_density(steps, df)).sum(axis=-1)
        return np.asarray(np.minimum(np.exp(_log_density(u, df) + log_tail).sum(axis=-1) / total, 1))

    def critical_value(self, confidence: float, df: Array) -> Array:
        """The multiple of each standard error that gives limits which hold for all contrasts at once."""
        distinct, position = np.unique(df, return_inverse=True)
        return np.array([self._critical_value(confidence, one) for one in distinct.tolist()])[position]

    def _critical_value(self, confidence: float, df: float) -> float:
        if (confidence, df) not in self._critical:  # a contrast's df serve its difference and its ratio too
            low = critical_value(confidence, df)
            high = critical_value(1 - (1 - confidence) / self.count, df)  # Bonferroni's
            tried = np.geomspace(low, high, 64)
            found = np.interp(-np.log1p(-confidence), -np.log(self.p_value(tried, np.array(df))), tried)
            self._critical[confidence, df] = float(found)
        return self._critical[confidence, df]


@cache
def tukey(means: int) -> LargestT:
    """For all pairs of so many means, from the distribution of their range."""
    w = np.sqrt(2) * SIZES[:, None]
    largest = w / 2 + np.linspace(-8, 8, 65)
    below = ndtr(largest)
    with np.errstate(divide="ignore"):
        some_further = -np.expm1((means - 1) * np.log1p(-ndtr(largest - w) / below))
    density = means * np.exp(-(largest**2) / 2) / np.sqrt(2 * np.pi) * below ** (means - 1)
    log_tail = np.log((density * some_further).sum(axis=1) * 0.25)
    return LargestT(means * (means - 1) // 2, log_tail + SIZES**2 / 2)


def _log_density(u: Array, df: Array) -> Array:
    """Of the log of sqrt(chi-square / df), but for a constant."""
    return df * (u - np.expm1(2 * u) / 2)
