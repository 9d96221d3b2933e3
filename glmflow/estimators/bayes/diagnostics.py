"""Whether chains have mixed. R-hat and the effective sample sizes are rank-normalised.

Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021), Bayesian Analysis 16, 667-718.
"""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.fits import Posterior

DIAGNOSTICS = ("rhat", "ess_bulk", "ess_tail")
TAILS = (0.05, 0.95)


class Limits(NamedTuple):
    rhat: float
    ess: float
    divergent_share: float


SOUND = Limits(1.01, 400, 0)
RANKABLE = Limits(1.05, 100, 0.001)


class Mixing(NamedTuple):
    """The worst of a model's parameters. A figure that could not be computed is NaN, and passes no limit."""

    rhat: float
    ess: float
    divergent: int
    draws: int

    @staticmethod
    def of(posterior: Posterior, member: int) -> "Mixing":
        sampled = posterior.sampled[member]
        diverging = posterior.diverging[member]
        ess = np.minimum(posterior.ess_bulk, posterior.ess_tail)[member, sampled]
        return Mixing(posterior.rhat[member, sampled].max(), ess.min(), int(diverging.sum()), len(diverging))

    def passes(self, limits: Limits) -> tuple[bool, bool, bool]:
        few_divergent = self.divergent <= limits.divergent_share * self.draws
        return self.rhat <= limits.rhat, self.ess >= limits.ess, few_divergent


def chain_diagnostics(values: Array, chains: int) -> dict[str, Array]:
    """For each column of (draws, parameters)."""
    found = [_diagnose(own.reshape(chains, -1)) for own in values.T]
    return dict(zip(DIAGNOSTICS, np.transpose(found), strict=True))


def _diagnose(chains: Array) -> tuple[float, float, float]:
    """The `DIAGNOSTICS` of one parameter's (chains, draws)."""
    from arviz_stats.base import array_stats

    if not np.isfinite(chains).all() or np.ptp(chains) == 0:
        return np.nan, np.nan, np.nan
    # ArviZ has no R-hat for a lone chain, so its two halves stand for two.
    half = chains.shape[1] // 2
    compared = chains if len(chains) > 1 else np.vstack([chains[:, :half], chains[:, -half:]])
    return (
        float(array_stats.rhat(compared)),
        float(array_stats.ess(chains, method="bulk")),
        float(array_stats.ess(chains, method="tail", prob=TAILS)),
    )
