"""Simulated series, places and trees, for the benchmarks of dependent rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from glmflow.arrays import Array

KERNELS = {
    "exponential": lambda h: np.exp(-h),
    "gaussian": lambda h: np.exp(-(h**2)),
    "spherical": lambda h: np.maximum(1 - h, 0) ** 2 * (1 + h / 2),
}


class Layout(NamedTuple):
    """Where the rows lie, the correlation of their residuals, and the line of a spec that says so."""

    data: pd.DataFrame
    matrix: Array
    correlation: str
    newick: str = ""

    def draw(self, rng: np.random.Generator) -> Array:
        root = np.linalg.cholesky(self.matrix + 1e-9 * np.eye(len(self.matrix)))
        return np.asarray(root @ rng.normal(size=len(root)))


def series(rng: np.random.Generator, count: int, length: int, rho: float, times: str = "even") -> Layout:
    """`times` are "even", have "gaps", or are "uneven" and so not whole."""
    g, time = np.divmod(np.arange(count * length), length)
    data = pd.DataFrame({"g": g, "time": time + (times == "uneven") * rng.uniform(0, 0.9, len(g)).round(2)})
    data = data[rng.random(len(data)) > 0.25 * (times == "gaps")].reset_index(drop=True)
    g, time = data["g"].to_numpy(), data["time"].to_numpy()
    matrix = (abs(rho) if times == "uneven" else rho) ** np.abs(time[:, None] - time) * (g[:, None] == g)
    return Layout(data, matrix, "ar1(time | g)" if count > 1 else "ar1(time)")


def places(
    rng: np.random.Generator, count: int, size: int, reach: float, kind: str = "exponential"
) -> Layout:
    """`count` squares of side 1, each with `size` places. `reach` is the range."""
    g = np.repeat(np.arange(count), size)
    east, north = rng.random((2, len(g))).round(5)
    apart = np.hypot(east[:, None] - east, north[:, None] - north)
    matrix = KERNELS[kind](apart / reach) * (g[:, None] == g)
    call = f'spatial(east, north{" | g" if count > 1 else ""}, kind = "{kind}")'
    return Layout(pd.DataFrame({"g": g, "east": east, "north": north}), matrix, call)


def tree(
    rng: np.random.Generator, tips: int, signal: float, kind: str = "pagel", *, dated: bool = True
) -> Layout:
    """A tree of pure birth, built back from its tips. `signal` is the residuals' lambda."""
    clades = [(f"s{tip}", [tip], 0.0) for tip in range(tips)]
    shared, age = np.zeros((tips, tips)), 0.0
    while len(clades) > 1:
        age += rng.exponential(1 / len(clades))
        pair = [clades.pop(int(rng.integers(len(clades)))) for _ in range(2)]
        texts = []
        for text, members, height in pair:
            length = (age - height) * (1 if dated else rng.uniform(0.3, 2))
            shared[np.ix_(members, members)] += length
            texts.append(f"{text}:{length:.12f}")
        clades.append((f"({','.join(texts)})", pair[0][1] + pair[1][1], age))
    shared /= shared.diagonal().mean()
    data = pd.DataFrame({"g": 0, "species": [f"s{tip}" for tip in range(tips)]})
    matrix = shared * np.where(np.eye(tips), 1, signal)
    return Layout(data, matrix, f'phylo(species, kind = "{kind}")', f"{clades[0][0]};")


def responses_of(rng: np.random.Generator, family: str, eta: Array) -> Array:
    """About a predictor whose mean is near zero."""
    mean = np.exp(1 + eta)
    draws = {
        "gaussian": lambda: rng.normal(eta, 0.6),
        "poisson": lambda: rng.poisson(mean),
        "binomial": lambda: rng.random(eta.shape) < expit(eta),
        "negbin": lambda: rng.poisson(rng.gamma(3, mean / 3)),
        "gamma": lambda: rng.gamma(4, mean / 4),
    }
    return np.asarray(draws[family](), float)
