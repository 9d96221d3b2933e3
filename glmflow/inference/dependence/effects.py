"""The parameters of the structures in a formula, with their limits."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.covariance import CorrelatedCovariance
from glmflow.engine.fits import Fits
from glmflow.inference.dependence.residuals import reported_at
from glmflow.inference.frames import Rows
from glmflow.model.study import Study
from glmflow.model.wald import critical_value

AT_BOUND = 1e-3  # of t: a search ends this near a bound at which the likelihood is highest


def effect_rows(study: Study, index: int, members: Index) -> list[Rows]:
    """For some members of one block."""
    block, fits = study.comparison.blocks[index], study.ranking.fits[index].take(members)
    rows: list[Rows] = []
    for part, slots in zip(block.random, block.problem.random_slots, strict=True):
        covariance = part.effect.covariance
        if part.placed is None or not isinstance(covariance, CorrelatedCovariance):
            continue
        summarise = _by_wald if fits.posterior is None else _by_draws
        found = summarise(covariance, fits, slots, study.spec.confidence)
        for label, (estimate, low, high) in zip(covariance.labels(part.names), found, strict=False):
            rows.append(
                {
                    "structure": part.placed.call.name,
                    "parameter": label.kind,
                    "estimate": estimate,
                    "conf_low": low,
                    "conf_high": high,
                    "term": part.group,
                    "part": "random",
                    **({} if label.kind == "sd" else _in_other_terms(covariance, fits, slots)),
                }
            )
    return rows


def _in_other_terms(covariance: CorrelatedCovariance, fits: Fits, slots: slice) -> dict[str, Array]:
    """Posterior means, or estimates. A structure whose sd is zero has none."""
    theta = fits.coefficients[:, None, slots] if fits.posterior is None else fits.posterior.draws[..., slots]
    t = np.where(theta[..., 0] > 0, covariance.t(theta), np.nan)
    return {name: own.mean(axis=1) for name, own in covariance.correlation.in_other_terms(t).items()}


@np.errstate(all="ignore")
def _by_wald(covariance: CorrelatedCovariance, fits: Fits, slots: slice, confidence: float) -> list[Array]:
    """Each is (estimate and limits, members). They are symmetric in the logarithm of the sd, and in t."""
    theta, std_errors = fits.coefficients[:, slots], np.sqrt(fits.variances[:, slots])
    sides = float(critical_value(confidence, np.inf)) * np.array([[-1.0], [1.0]])
    sd = theta[:, 0]
    found = [np.vstack([sd, sd * np.exp(sides * std_errors[:, 0] / sd)])]
    if covariance.size > 1:
        t, (low, high) = covariance.t(theta), covariance.correlation.bounds
        is_inside = (t > low + AT_BOUND) & (t < high - AT_BOUND)
        std_error = np.where(is_inside, std_errors[:, 1] * np.abs(covariance.t_slope(theta)), np.nan)
        t = np.where(is_inside, t, np.where(t > low + AT_BOUND, high, low))
        found.append(
            np.where(
                sd > 0, reported_at(covariance.correlation, np.vstack([t, t + sides * std_error])), np.nan
            )
        )
    return found


def _by_draws(covariance: CorrelatedCovariance, fits: Fits, slots: slice, confidence: float) -> list[Array]:
    assert fits.posterior is not None
    draws = covariance.reported(fits.posterior.draws[..., slots])
    limits = np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2], axis=1)
    return list(np.concatenate([draws.mean(axis=1)[None], limits]).transpose(2, 0, 1))
