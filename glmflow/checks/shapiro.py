"""The Shapiro-Wilk test. SciPy has it too, but importing scipy.stats would add half a second to each run.

Royston (1995), Applied Statistics 44, 547-551; Royston (1992), Statistics and Computing 2, 117-119.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from glmflow.arrays import Array

MOST_VALUES = 5000  # the approximation's range
# Polynomials, from the highest power down.
END_CORRECTIONS = (
    (-2.706056, 4.434685, -2.071190, -0.147981, 0.221157, 0),
    (-3.582633, 5.682633, -1.752461, -0.293762, 0.042981, 0),
)
SMALL_MEAN, SMALL_LOG_SD = (-0.0006714, 0.025054, -0.39978, 0.5440), (-0.0020322, 0.062767, -0.77857, 1.3822)
LARGE_MEAN, LARGE_LOG_SD = (0.0038915, -0.083751, -0.31082, -1.5861), (0.0030302, -0.082676, -0.4803)


def shapiro_wilk_test(values: Array) -> tuple[float, float]:
    """W and its p-value, for 4 to 5,000 values."""
    n, centred = len(values), np.sort(values) - values.mean()
    w = min(float((_coefficients(n) @ centred) ** 2 / (centred @ centred)), 1 - 1e-16)
    if n <= 11:
        room = 0.459 * n - 2.273 - np.log1p(-w)
        normalised = -np.log(room) if room > 0 else np.inf
        mean, log_sd = np.polyval(SMALL_MEAN, n), np.polyval(SMALL_LOG_SD, n)
    else:
        normalised = np.log1p(-w)
        mean, log_sd = np.polyval(LARGE_MEAN, np.log(n)), np.polyval(LARGE_LOG_SD, np.log(n))
    return w, float(ndtr((mean - normalised) / np.exp(log_sd)))


def _coefficients(n: int) -> Array:
    scores = ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    count = 2 if n > 5 else 1
    corrections = [np.polyval(polynomial, n**-0.5) for polynomial in END_CORRECTIONS[:count]]
    ends = scores[::-1][:count] / np.linalg.norm(scores) + corrections
    middle = scores[count:-count]
    return np.concatenate([-ends, middle * np.sqrt((1 - 2 * ends @ ends) / (middle @ middle)), ends[::-1]])
