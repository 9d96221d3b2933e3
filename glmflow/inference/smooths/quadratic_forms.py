"""The upper tail of a weighted sum of chi-squares, accurate however small it is."""

import numpy as np

from glmflow.arrays import Array

SHARES = 1 / (1 + np.exp(-np.linspace(-16, 16, 65)))
STEP = 0.125
ALONG = np.arange(STEP / 2, 40, STEP)
PATH = 1j * np.sinh(ALONG) + (np.cosh(ALONG) - 1) / 2
PATH_SLOPE = 1j * np.cosh(ALONG) + np.sinh(ALONG) / 2


def upper_tail(statistic: float, weights: Array, residual_df: float = np.inf) -> float:
    """P(sum of weights * chi2(1) > statistic * chi2(residual_df) / residual_df).

    The moment generating function is inverted along a path that crosses the real axis at its saddle
    point and then bends to where the integrand dies. Rice (1980), Distribution of quadratic forms in
    normal random variables, SIAM J. Sci. Stat. Comput. 1, 438-448.
    """
    if not (statistic > 0 and weights.max(initial=0) > 0):
        return 1.0
    statistic, weights = statistic / weights.max(), weights / weights.max()
    weights, counts = np.unique(weights, return_counts=True)

    def log_integrand(t: np.ndarray) -> np.ndarray:
        scaled = statistic * t
        if np.isfinite(residual_df):
            scaled = residual_df / 2 * np.log1p(2 * scaled / residual_df)
        return np.asarray(-np.log1p(-2 * np.outer(t, weights)) @ counts / 2 - scaled - np.log(t))

    saddle = SHARES[np.argmin(log_integrand(SHARES / 2))] / 2
    width = (saddle**-2 + 2 * counts @ (weights / (1 - 2 * saddle * weights)) ** 2) ** -0.5
    total = np.sum(np.exp(log_integrand(saddle + width * PATH)) * PATH_SLOPE).imag
    return float(np.clip(total * width * STEP / np.pi, 0, 1))
