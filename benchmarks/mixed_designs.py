"""Fit awkward simulated mixed models beside glmmTMB, and compare the maxima.

python benchmarks/mixed_designs.py [FOLDER] [--designs 200] [--seed 1] [--rscript Rscript]

A folder keeps the data and glmmTMB's answers, so a second run needs no R.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

import glmflow
from glmflow.arrays import Array, Index

KINDS = ("few groups", "unbalanced", "one row a group", "zero variance", "correlation near 1", "rare events")
FAMILIES = ("gaussian", "poisson", "binomial", "negbin", "nbinom1", "gamma", "beta")
BARS = ("(1 | g)", "(x | g)", "(x || g)", "(1 | g) + (1 | h)", "(1 | g/h)")
ALLOWED_SHORTFALL = 0.02


def groups(rng: np.random.Generator, kind: str) -> Index:
    count = int(rng.integers(2, 6) if kind == "few groups" else rng.integers(8, 40))
    sizes = np.full(count, rng.integers(8, 30) if kind == "few groups" else rng.integers(4, 14))
    if kind == "unbalanced":
        sizes = np.ceil(rng.lognormal(1, 1.3, count)).astype(int)
    if kind == "one row a group":
        sizes = np.r_[2, np.where(rng.random(3 * count) < 0.85, 1, rng.integers(2, 5, 3 * count))]
    return np.repeat(np.arange(len(sizes)), sizes)


def response(rng: np.random.Generator, family: str, eta: Array) -> Array:
    mu, p = np.exp(eta), expit(eta)
    draws = {
        "gaussian": lambda: rng.normal(eta),
        "poisson": lambda: rng.poisson(mu),
        "binomial": lambda: rng.binomial(1, p),
        "negbin": lambda: rng.poisson(mu * rng.gamma(2, 1 / 2, len(mu))),
        "nbinom1": lambda: rng.poisson(rng.gamma(mu / 1.5, 1.5)),
        "gamma": lambda: rng.gamma(3, mu / 3),
        "beta": lambda: rng.beta(8 * p, 8 * (1 - p)).clip(1e-4, 1 - 1e-4),
    }
    return np.asarray(draws[family](), dtype=float)


def simulate(rng: np.random.Generator, kind: str) -> tuple[dict[str, str], pd.DataFrame]:
    family = str(rng.choice(FAMILIES[1:4] if kind == "rare events" else FAMILIES))
    bar = BARS[1] if kind == "correlation near 1" else str(rng.choice(BARS))
    g = groups(rng, kind)
    if kind == "one row a group" and family == "poisson":
        g, bar = np.arange(len(g)), BARS[0]
    x, h, treated = rng.normal(size=len(g)), rng.integers(0, 4, len(g)), rng.integers(0, 2, len(g))
    sd = 0 if kind == "zero variance" else rng.choice([0.3, 0.7, 1.5])
    rho = rng.choice([-0.99, 0.95, 1]) if kind == "correlation near 1" else 0.3
    level, other = rng.normal(size=(2, g.max() + 1))[:, g]
    eta = (-3 if kind == "rare events" else 0.5) + 0.5 * x - 0.4 * treated + sd * level
    if "x" in bar:
        eta += sd / 2 * (rho * level + np.sqrt(1 - rho**2) * other) * x
    if "h" in bar:
        eta += sd / 2 * rng.normal(size=4 * len(g))[4 * g + h if "/" in bar else h]
    y = response(rng, family, eta)
    inflated = family in ("poisson", "negbin") and rng.random() < 0.3
    y *= rng.random(len(y)) > 0.25 * inflated
    about = {
        "kind": kind,
        "family": family,
        "formula": f"y ~ x + treated + {bar}",
        "zero": f"~{int(inflated)}",
    }
    data = pd.DataFrame({"y": y, "x": x, "treated": treated, "g": g, "h": h})
    return (about, data) if np.ptp(y) else simulate(rng, kind)


def write_designs(folder: Path, count: int, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for design in range(count):
        about, data = simulate(np.random.default_rng([seed, design]), KINDS[design % len(KINDS)])
        data.to_csv(folder / f"{design}.csv", index=False)
        rows.append({"design": design, **about})
    pd.DataFrame(rows).to_csv(folder / "designs.csv", index=False)


def fit(folder: Path, design: dict[str, str]) -> dict[str, object]:
    model = {"formula": design["formula"], "family": design["family"]}
    model |= {"link": "log"} if design["family"] == "gamma" else {}
    model |= {"zero_inflation": "~ 1"} if design["zero"] == "~1" else {}
    spec = {
        "data": str(folder / f"{design['design']}.csv"),
        "models": {"m": model},
        "rank": {"criterion": "AIC"},
        "quadrature": 1,  # glmmTMB's likelihood is Laplace's
        "validate": False,
    }
    try:
        ranking = glmflow.analyse(spec).ranking
    except glmflow.GlmflowError:
        return {"loglik": np.nan, "status": "refused"}
    return {"loglik": ranking["loglik"].item(), "status": ranking["status"].item()}


def report(table: pd.DataFrame) -> bool:
    """Print the comparison, and say whether glmflow fell short."""
    fitted, converged = table["status"].isin(["ok", "singular", "separated"]), table["peer_stopped"]
    short = fitted & converged & (table["lead"] < -ALLOWED_SHORTFALL)
    above = fitted & converged & (table["lead"] > ALLOWED_SHORTFALL)
    counts = {
        "All": len(table),
        "Not fitted by glmflow": (~fitted).sum(),
        "glmmTMB's optimiser reports no convergence": (~converged).sum(),
        "glmmTMB converges, but its Hessian is not positive definite": (
            converged & ~table["peer_definite"]
        ).sum(),
        f"glmflow's log-likelihood is above a converged glmmTMB's by over {ALLOWED_SHORTFALL}": above.sum(),
        "Below it by as much": short.sum(),
    }
    print("| Designs | Number |\n| --- | --- |")
    for label, count in counts.items():
        print(f"| {label} | {count} |")
    if (short | ~fitted).any():
        print(table[short | ~fitted].to_string(index=False), file=sys.stderr)
    return bool(short.any() or (~fitted).sum() > (~converged).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--designs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rscript", default="Rscript")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        table = compare((options.folder or Path(scratch)).resolve(), options)
    raise SystemExit(1 if report(table) else 0)


def compare(folder: Path, options: argparse.Namespace) -> pd.DataFrame:
    """One row for each design, with both tools' results."""
    if not (folder / "peer.csv").exists():
        write_designs(folder, options.designs, options.seed)
        subprocess.run(
            [options.rscript, Path(__file__).with_suffix(".R"), folder], check=True, stdout=sys.stderr
        )
    designs = pd.read_csv(folder / "designs.csv")
    ours = pd.DataFrame([fit(folder, dict(design)) for _, design in designs.iterrows()])
    table = pd.concat([designs, ours, pd.read_csv(folder / "peer.csv")], axis=1)
    table["lead"] = table["loglik"] - table["peer_loglik"]
    return table


if __name__ == "__main__":
    main()
