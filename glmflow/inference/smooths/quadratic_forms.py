"""The upper tail of a weighted sum of chi-squares, accurate however small it is."""

import numpy as np

from glmflow.arrays import Array

SHARES = 1 / (1 + np.exp(-np.linspace(-14, 14, 141)))
STEP = 0.1
SINH, COSH = (function(np.arange(STEP / 2, 20, STEP)) for function in (np.sinh, np.cosh))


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

    def log_generating(t: np.ndarray) -> np.ndarray:
        scaled = statistic * t
        if np.isfinite(residual_df):
            scaled = residual_df / 2 * np.log1p(2 * scaled / residual_df)
        return np.asarray(-np.log1p(-2 * np.outer(t, weights)) @ counts / 2 - scaled)

    # Left of the pole at 0 the integral is minus the lower tail. The smaller tail is the easier.
    lower = statistic < counts @ weights
    trials = -SHARES * min(residual_df / 2, 2 * counts.sum() + 2) / statistic if lower else SHARES / 2
    saddle = trials[np.argmin(log_generating(trials) - np.log(np.abs(trials)))]
    curvature = saddle**-2 + 2 * counts @ (weights / (1 - 2 * saddle * weights)) ** 2
    curvature += 2 * statistic**2 / residual_df / (1 + 2 * statistic * saddle / residual_df) ** 2
    bend = 1 / np.sqrt(3 + counts.sum())
    path = saddle + (1j * SINH + bend * (COSH - 1)) / np.sqrt(curvature)
    total = np.sum(np.exp(log_generating(path)) / path * (1j * COSH + bend * SINH)).imag
    return float(np.clip(lower + total * STEP / np.pi / np.sqrt(curvature), 0, 1))
