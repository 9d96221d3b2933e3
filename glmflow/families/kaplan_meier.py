"""The share of values past each point, where some are censored, and the limits that a study had."""

import numpy as np

from glmflow.arrays import Array, Mask

GOLDEN = (np.sqrt(5) - 1) / 2  # its multiples spread evenly between 0 and 1


def kaplan_meier(times: Array, is_event: Mask, weights: Array | None = None) -> tuple[Array, Array]:
    """The distinct times, and the share that outlasts each. Kaplan & Meier (1958), JASA 53, 457-481."""
    distinct, position = np.unique(times, return_inverse=True)
    weights = np.ones(len(times)) if weights is None else weights
    at_risk = np.bincount(position, weights)[::-1].cumsum()[::-1]
    return distinct, np.cumprod(1 - np.bincount(position, weights * is_event) / at_risk)


def censoring_limits(values: Array, is_seen: Mask, side: int) -> Array:
    """Where each row was censored, or else would have been, which only a simulation needs.

    A row that was seen gets a limit past its value, from the Kaplan-Meier estimate of the limits: the
    conditional bootstrap of Davison & Hinkley (1997), Bootstrap Methods and their Application, 3.5.2.
    """
    times = side * values
    distinct, outlasting = kaplan_meier(times, ~is_seen)
    own = np.searchsorted(distinct, times)
    shares = outlasting[own] * ((np.arange(len(times)) * GOLDEN + 0.5) % 1)
    later = np.maximum(np.searchsorted(-outlasting, -shares), own + 1)
    return np.where(is_seen, side * np.append(distinct, np.inf)[later], values)
