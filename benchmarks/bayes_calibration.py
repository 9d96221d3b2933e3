"""Do credible intervals hold the truth as often as they say?

    python benchmarks/bayes_calibration.py [DATA_SETS]

Parameters are drawn from the priors and data from the model, so an exact sampler's 80% intervals hold 80%
of them (Cook, Gelman & Rubin 2006). The data sets are small, which makes the posteriors far from normal.
"""

import sys

import numpy as np
import pandas as pd

import glmflow
from glmflow.arrays import Array

ROWS, GROUPS = 48, 8
X, GROUP = np.tile(np.linspace(-1, 1, ROWS // GROUPS), GROUPS), np.arange(ROWS) // (ROWS // GROUPS)
PRIORS = {"intercept": "normal(0, 1)", "b": "normal(0, 1)"}


def poisson_mixed(rng: np.random.Generator) -> tuple[Array, list[float]]:
    (a, b), sd = rng.normal(size=2), abs(rng.normal())
    return rng.poisson(np.exp(a + b * X + rng.normal(0, sd, GROUPS)[GROUP])).astype(float), [a, b, sd]


def gaussian_slopes(rng: np.random.Generator) -> tuple[Array, list[float]]:
    (a, b), sds = rng.normal(size=2), abs(rng.normal(size=2))
    sigma, cor = rng.gamma(4) / 4, rng.beta(2, 2) * 2 - 1
    u = rng.multivariate_normal([0, 0], [[1, cor], [cor, 1]], GROUPS)[GROUP] * sds
    return rng.normal(a + u[:, 0] + (b + u[:, 1]) * X, sigma), [a, b, sigma, sds[0], cor, sds[1]]


MODELS = (
    (poisson_mixed, "y ~ x + (1 | g)", "poisson", {"sd": "normal(0, 1)"}),
    (
        gaussian_slopes,
        "y ~ x + (x | g)",
        "gaussian",
        {"sd": "normal(0, 1)", "sigma": "gamma(4, 4)", "cor": "lkj(2)"},
    ),
)


def main(data_sets: int) -> None:
    rng = np.random.default_rng(1)
    print(f"| Model | Fits that mixed, of {data_sets} | Held, all parameters | Held, least and most |")
    print("| --- | --- | --- | --- |")
    for simulate, formula, family, priors in MODELS:
        spec = {"method": "bayes", "chains": 1, "draws": 600, "warmup": 150, "confidence": 0.8}
        spec |= {"family": family, "models": {"m": formula}, "priors": PRIORS | priors}
        frames = []
        for seed in range(data_sets):
            y, truth = simulate(rng)
            result = glmflow.analyse(spec | {"seed": seed}, pd.DataFrame({"y": y, "x": X, "g": GROUP}))
            frames.append(result.posterior.assign(truth=truth).dropna(subset="estimate"))
        found = pd.concat(frames)
        held = found["truth"].between(found["conf_low"], found["conf_high"])
        by_parameter = held.groupby([found["part"], found["term"]], sort=False).mean()
        model = f"{family}, `{formula}`".replace("|", "\\|")
        mixed = sum(len(frame) > 0 for frame in frames)
        extremes = f"{by_parameter.min():.1%}, {by_parameter.max():.1%}"
        print(f"| {model} | {mixed} | {held.mean():.1%} | {extremes} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
