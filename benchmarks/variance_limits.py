"""Count how often 95% limits hold the true standard deviation, ICC, own parameter or known group's mean.

python benchmarks/variance_limits.py [--sets N] [DESIGN ...]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import glmflow

Rng = np.random.Generator


class Design(NamedTuple):
    """`draw` gives a data set, with each row's true mean as `mu`. `sds` are in the order of `random`."""

    model: dict[str, str]
    draw: Callable[[Rng], pd.DataFrame]
    sds: tuple[float, ...]
    cells: dict[str, float]


def grouped(groups: int, size: int, sd: float, family: str) -> Design:
    def draw(rng: Rng) -> pd.DataFrame:
        g = np.repeat(np.arange(groups), size)
        x = g % 2
        eta = 0.5 * x + sd * rng.normal(size=groups)[g]
        if family == "poisson":
            return pd.DataFrame({"g": g, "x": x, "mu": np.exp(1 + eta), "y": rng.poisson(np.exp(1 + eta))})
        if family == "binomial":
            return pd.DataFrame({"g": g, "x": x, "mu": expit(eta), "y": rng.binomial(1, expit(eta))})
        return pd.DataFrame({"g": g, "x": x, "mu": eta, "y": rng.normal(eta)})

    mean_count = np.exp(1.25 + sd**2 / 2)
    within = {"gaussian": 1, "binomial": np.pi**2 / 3, "poisson": np.log1p(1 / mean_count)}[family]
    own = {"sigma": 1.0} if family == "gaussian" else {}
    cells = {"icc": sd**2 / (sd**2 + within), **own}
    return Design({"formula": "y ~ x + (1 | g)", "family": family}, draw, (sd,), cells)


def nested(rng: Rng) -> pd.DataFrame:
    plot = np.repeat(np.arange(18), 4)
    mu = rng.normal(size=6)[plot // 3] + 0.7 * rng.normal(size=18)[plot]
    return pd.DataFrame({"g": plot // 3, "plot": plot, "mu": mu, "y": rng.normal(mu)})


def slopes(rng: Rng) -> pd.DataFrame:
    g, x = np.repeat(np.arange(15), 6), np.tile(np.linspace(-1.5, 1.5, 6), 15)
    intercept, slope = rng.multivariate_normal([0, 0], [[1, 0.15], [0.15, 0.25]], 15).T
    mu = intercept[g] + slope[g] * x
    return pd.DataFrame({"g": g, "x": x, "mu": mu, "y": rng.normal(mu)})


def ungrouped(rows: int, family: str, name: str, value: float) -> Design:
    def draw(rng: Rng) -> pd.DataFrame:
        data = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
        mu = np.exp(1.5 + 0.3 * data["a"])
        if family == "beta":
            share = expit(0.3 * data["a"])
            return data.assign(y=rng.beta(share * value, (1 - share) * value))
        amounts = rng.gamma(value, mu / value)
        return data.assign(y=rng.poisson(amounts) if family == "negbin" else amounts)

    return Design({"formula": "y ~ a + b + c", "family": family}, draw, (), {name: value})


DESIGNS = {
    "gaussian, 6 groups of 5": grouped(6, 5, 1, "gaussian"),
    "gaussian, 20 groups of 3, small sd": grouped(20, 3, 0.3, "gaussian"),
    "gaussian, 18 plots in 6 sites": Design(
        {"formula": "y ~ (1 | g) + (1 | plot)"}, nested, (1, 0.7), {"icc": 1.49 / 2.49, "sigma": 1}
    ),
    "gaussian, 15 slopes": Design(
        {"formula": "y ~ x + (x | g)"}, slopes, (1, 0.5, 0.3), {"icc": 1.2625 / 2.2625, "sigma": 1}
    ),
    "poisson, 10 groups of 5": grouped(10, 5, 0.5, "poisson"),
    "binomial, 20 groups of 8": grouped(20, 8, 1, "binomial"),
    "negbin, 40 rows": ungrouped(40, "negbin", "theta", 3),
    "gamma, 20 rows": ungrouped(20, "gamma", "shape", 4),
    "beta, 20 rows": ungrouped(20, "beta", "phi", 10),
}


def held(table: pd.DataFrame, low: str, high: str, truth: object) -> str:
    """The share that hold the truth, among those that have limits."""
    has_limits = table[low].notna() & table[high].notna()
    holds = (table[low] <= truth) & (truth <= table[high])
    given = "" if has_limits.all() else f" of the {has_limits.mean():.0%} that have limits"
    return f"{holds[has_limits].mean():.1%}{given}"


def coverages(design: Design, sets: int) -> Iterator[str]:
    rng = np.random.default_rng(1)
    data = pd.concat([design.draw(rng).assign(run=run) for run in range(sets)], ignore_index=True)
    spec = {"by": "run", "models": {"m": design.model}, "report": {"detail": "m"}, "validate": False}
    with tempfile.TemporaryDirectory() as folder:
        if design.sds:
            data.groupby("run").nth([0, -1]).to_csv(Path(folder, "new.csv"), index=False)
            spec["predict"] = {"path": str(Path(folder, "new.csv")), "keep": "mu", "groups": "known"}
        tables = glmflow.analyse(spec, data, jobs=1).tables
    for place, truth in enumerate(design.sds):
        own = tables["random"].groupby("group").nth(place)
        yield f"{own['kind'].iloc[0]} {held(own, 'conf_low', 'conf_high', truth)}"
    for name, truth in design.cells.items():
        yield f"{name} {held(tables['fit'], f'{name}_low', f'{name}_high', truth)}"
    if design.sds:
        own = tables["predictions"].query("model == 'm'")
        yield f"a group's mean {held(own, 'conf_low', 'conf_high', own['mu'])}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=300)
    parser.add_argument("designs", nargs="*", default=[""])
    options = parser.parse_args()
    print("| Design | 95% limits that hold the truth |\n| --- | --- |")
    for name, design in DESIGNS.items():
        if name.startswith(tuple(options.designs)):
            print(f"| {name} | {'; '.join(coverages(design, options.sets))} |", flush=True)


if __name__ == "__main__":
    main()
