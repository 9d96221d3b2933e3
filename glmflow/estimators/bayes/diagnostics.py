"""Whether chains have mixed. ArviZ has these too, but takes longer to import than a small model to sample.

Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021), Bayesian Analysis 16, 667-718.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from glmflow.arrays import Array, shared_ranks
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
        sampled, diverging = posterior.sampled[member], posterior.diverging[member]
        ess = np.minimum(posterior.ess_bulk, posterior.ess_tail)[member, sampled]
        return Mixing(posterior.rhat[member, sampled].max(), ess.min(), int(diverging.sum()), len(diverging))

    def passes(self, limits: Limits) -> tuple[bool, bool, bool]:
        few_divergent = self.divergent <= limits.divergent_share * self.draws
        return self.rhat <= limits.rhat, self.ess >= limits.ess, few_divergent


def chain_diagnostics(values: Array, chains: int) -> dict[str, Array]:
    """For each column of (draws, parameters)."""
    found = [_diagnose(own.reshape(chains, -1)) for own in values.T]
    return dict(zip(DIAGNOSTICS, np.transpose(found), strict=True))


def _diagnose(chains: Array) -> Array:
    half = chains.shape[1] // 2
    if not np.isfinite(chains).all():
        return np.full(len(DIAGNOSTICS), np.nan)
    halves = np.r_[chains[:, :half], chains[:, -half:]]
    bulk, folded = _normal_scores(halves), _normal_scores(np.abs(halves - np.median(halves)))
    tails = [_effective_size((halves <= edge).astype(float)) for edge in np.quantile(chains, TAILS)]
    return np.array([np.maximum(_rhat(bulk), _rhat(folded)), _effective_size(bulk), np.min(tails)])


def _normal_scores(values: Array) -> Array:
    ranks, position = shared_ranks(values)
    return np.asarray(ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[position])


def _variances(chains: Array) -> tuple[Array, Array]:
    """Within the chains, and overall."""
    return chains.var(axis=1, ddof=1).mean(), chains.var(axis=1).mean() + chains.mean(axis=1).var(ddof=1)


def _rhat(chains: Array) -> Array:
    within, overall = _variances(chains)
    return np.sqrt(overall / within)


def _effective_size(chains: Array) -> float:
    """Autocorrelations are summed in pairs, which may only fall, until a pair is not above zero."""
    length, (within, overall) = chains.shape[1], _variances(chains)
    power = np.abs(np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length)) ** 2
    correlations = 1 - (within - np.fft.irfft(power.mean(axis=0))[:length] / length) / overall
    correlations[0] = 1
    pairs = correlations[: (length - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    if np.isnan(pairs).any():
        return np.nan
    end = np.argmax(np.r_[pairs[:-1] <= 0, True])
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + max(correlations[2 * end], 0)
    return float(chains.size / max(time, 1 / np.log10(chains.size)))
