"""Fit simulated models with `ar1`, `spatial` or `phylo` in the formula beside R, and compare the maxima.

python benchmarks/structure_designs.py [FOLDER] [--designs 200] [--seed 1] [--rscript Rscript]

A folder keeps the data and R's answers, so a second run needs no R.
"""

from pathlib import Path

import numpy as np
from correlated_designs import run
from dependent_rows import KERNELS, Layout, places, responses_of, series, tree

from glmflow import stages
from glmflow.engine.problem import Batch
from glmflow.spec.load import load_spec

FAMILIES = ("gaussian", "poisson", "binomial", "negbin", "gamma")


def laid_out(rng: np.random.Generator, structure: str) -> tuple[Layout, str]:
    """A layout, and its kind of times or its kernel."""
    if structure == "ar1":
        times = str(rng.choice(["even", "gaps", "uneven"], p=[0.6, 0.2, 0.2]))
        count = int(rng.choice([1, 4, 8]))
        return series(
            rng, count, int(rng.integers(25, 45)) // min(count, 4), rng.uniform(-0.6, 0.95), times
        ), times
    if structure == "spatial":
        kind, count = str(rng.choice(list(KERNELS), p=[0.6, 0.25, 0.15])), int(rng.choice([1, 1, 2]))
        return places(rng, count, int(rng.integers(24, 40)) // count, rng.uniform(0.03, 0.6), kind), kind
    return tree(rng, int(rng.integers(15, 45)), 1, "brownian", dated=rng.random() < 0.7), "brownian"


def simulate(rng: np.random.Generator, structure: str, stem: Path) -> dict[str, object]:
    layout, kind = laid_out(rng, structure)
    # Only nlme has the spherical kernel, for normal rows that each have a place of their own.
    family = "gaussian" if kind == "spherical" else str(rng.choice(FAMILIES))
    repeats = 1 if kind == "spherical" else int(rng.choice([1, 2, 3]))
    levels = np.repeat(np.arange(len(layout.data)), repeats)
    data = layout.data.iloc[levels].assign(level=levels, x=rng.normal(size=len(levels)).round(3))
    beside = str(rng.choice(["", "level", "observer"], p=[0.6, 0.2, 0.2])) if repeats > 1 else ""
    data["observer"] = rng.integers(6, size=len(levels))
    eta = 0.4 * data["x"].to_numpy() + rng.choice([0, 0.5, 1], p=[0.15, 0.4, 0.45]) * layout.draw(rng)[levels]
    if beside:
        eta += 0.4 * rng.normal(size=len(levels))[data[beside]]
    data.assign(y=responses_of(rng, family, eta)).to_csv(stem.with_suffix(".csv"), index=False)
    if layout.newick:
        stem.with_suffix(".nwk").write_text(layout.newick, encoding="utf-8")
    about = {"design": stem.name, "structure": structure, "kind": kind, "family": family}
    return about | {"term": layout.correlation, "beside": f" + (1 | {beside})" if beside else ""}


def fit(folder: Path, design: dict[str, str]) -> dict[str, object]:
    """By the engine alone, and by Laplace's method, as glmmTMB's likelihood is."""
    stem = folder / design["design"]
    model = {"formula": f"y ~ x + {design['term']}{design['beside']}", "family": design["family"]}
    model |= {"link": "log"} if design["family"] == "gamma" else {}
    data = {"path": f"{stem}.csv"} | ({"tree": f"{stem}.nwk"} if design["structure"] == "phylo" else {})
    spec = load_spec({"data": data, "models": {"m": model}, "quadrature": 1})
    (block,) = stages.plan(spec, stages.read_inputs(spec, None)).cases[0].comparison.blocks
    fits = block.solve(Batch(block.masks(np.arange(1))))
    return {"loglik": fits.loglik[0], "fitted": bool(fits.usable[0])}


if __name__ == "__main__":
    run(__doc__, simulate, fit, Path(__file__).with_suffix(".R"))
