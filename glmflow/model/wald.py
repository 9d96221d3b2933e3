"""Wald tests and limits, with t for finite `df` and z for infinite."""

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from glmflow.arrays import Array


def critical_value(confidence: float, df: Array | float) -> Array:
    tail = (1 + confidence) / 2
    distinct, position = np.unique(df, return_inverse=True)  # the t quantile is slow, and df takes few values
    values = np.where(np.isinf(distinct), ndtri(tail), stdtrit(distinct, tail))
    return np.asarray(values[position].reshape(np.shape(df)))


def two_sided_p(statistic: Array, df: Array | float) -> Array:
    return np.asarray(2 * np.where(np.isinf(df), ndtr(-np.abs(statistic)), stdtr(df, -np.abs(statistic))))


def wald_columns(estimate: Array, std_error: Array, df: Array | float, confidence: float) -> dict[str, Array]:
    with np.errstate(all="ignore"):
        statistic = estimate / std_error
    reach = critical_value(confidence, df) * std_error
    return {
        "estimate": estimate,
        "std_error": std_error,
        "statistic": statistic,
        "p_value": two_sided_p(statistic, df),
        "conf_low": estimate - reach,
        "conf_high": estimate + reach,
    }
