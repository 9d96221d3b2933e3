"""Information criteria and their weights (Burnham & Anderson 2002, sections 2.2 to 2.9)."""

import numpy as np

from glmflow.arrays import Array


def criterion_values(
    name: str, loglik: Array, df: Array, n: Array | float, c_hat: Array | float = 1
) -> Array:
    """NaN where the small-sample correction does not exist. `df` counts `c_hat` where that is used."""
    misfit = -2 * loglik / (c_hat if name.startswith("Q") else 1)
    if name == "BIC":
        return np.asarray(misfit + df * np.log(n))
    if not name.endswith("c"):
        return np.asarray(misfit + 2 * df)
    spare = n - df - 1
    return np.asarray(misfit + 2 * df * n / np.where(spare > 0, spare, np.nan))


def akaike_weights(delta: Array) -> Array:
    relative = np.exp(-delta / 2)
    return np.asarray(relative / relative.sum(axis=-1, keepdims=True))
