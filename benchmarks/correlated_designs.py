"""Fit random designs with correlated residuals beside nlme and phylolm, and compare the maxima.

python benchmarks/correlated_designs.py [FOLDER] [--designs 200] [--seed 1] [--rscript Rscript]

A folder keeps the data and R's answers, so a second run needs no R.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from dependent_rows import KERNELS, Layout, places, series, tree

from glmflow import stages
from glmflow.candidates.reported import as_ranked
from glmflow.engine.problem import Batch
from glmflow.spec.load import load_spec

STRUCTURES = ("ar1", "spatial", "phylo")
ALLOWED_SHORTFALL = 0.02

Simulate = Callable[[np.random.Generator, str, Path], dict[str, object]]
Fit = Callable[[Path, dict[str, str]], dict[str, object]]


def layout_of(rng: np.random.Generator, structure: str) -> tuple[Layout, str]:
    """With the kind of correlation that R must fit."""
    count = int(rng.choice([1, rng.integers(3, 12)]))
    size = int(rng.integers(20, 80) if count == 1 else rng.integers(5, 14))
    if structure == "ar1":
        times = str(rng.choice(["even", "gaps", "uneven"]))
        return series(rng, count, size, rng.choice([-0.7, 0, 0.3, 0.7, 0.97]), times), times
    if structure == "spatial":
        kind = str(rng.choice(list(KERNELS)))
        reach = rng.choice([0.01, 0.1, 0.2] if kind == "gaussian" else [0.01, 0.1, 0.4, 2])
        return places(rng, count, size, reach, kind), kind
    kind = str(rng.choice(["pagel", "pagel", "ou", "brownian"]))
    signal = rng.choice([0, 0.3, 0.8, 1])
    return tree(rng, int(rng.integers(15, 120)), signal, kind, dated=rng.random() < 0.6), kind


def simulate(rng: np.random.Generator, structure: str, stem: Path) -> dict[str, object]:
    """Writes the data and any tree. phylolm takes neither random effects nor unequal variances."""
    layout, kind = layout_of(rng, structure)
    data, g = layout.data, layout.data["g"].to_numpy()
    random = str(rng.choice(["", "1", "1", "x"])) if g.max() > 0 else ""
    spread = str(rng.choice(["", "", "dispersion", "weights"])) if structure != "phylo" else ""
    x, treated, w = layout.draw(rng), rng.permutation(len(g)) % 2, rng.uniform(0.3, 3, len(g))
    sds = {"": 1, "dispersion": 1 + 1.5 * treated, "weights": w**-0.5}[spread]
    level, slope = rng.choice([0, 0.5, 2]) * rng.normal(size=(2, g.max() + 1))[:, g]
    y = 5 + 0.5 * x + sds * layout.draw(rng) + level * bool(random) + slope * x / 2 * (random == "x")
    data.assign(x=x, treated=treated, w=w, y=y).to_csv(stem.with_suffix(".csv"), index=False)
    if layout.newick:
        stem.with_suffix(".nwk").write_text(layout.newick, encoding="utf-8")
    likelihood = str(rng.choice(["ml", "reml"]))
    about = {"kind": kind, "random": random, "spread": spread, "likelihood": likelihood}
    return {"design": stem.name, "structure": structure, "correlation": layout.correlation, **about}


def fit(folder: Path, design: dict[str, str]) -> dict[str, object]:
    """By the engine alone, since no table or check is needed."""
    stem = folder / design["design"]
    model = {
        "formula": "y ~ x + treated" + (f" + ({design['random']} | g)" if design["random"] else ""),
        "correlation": design["correlation"],
        "dispersion": "~ treated" if design["spread"] == "dispersion" else "none",
        "weights": "w" if design["spread"] == "weights" else "none",
    }
    data = {"path": f"{stem}.csv"} | ({"tree": f"{stem}.nwk"} if design["structure"] == "phylo" else {})
    spec = load_spec({"data": data, "models": {"m": model}, "rank": {"likelihood": design["likelihood"]}})
    (block,) = stages.plan(spec, stages.read_inputs(spec, None)).cases[0].comparison.blocks
    batch = Batch(block.masks(np.arange(1)))
    fits = as_ranked(block, block.problem, batch, block.solve(batch))
    return {"loglik": fits.ranked_loglik[0], "fitted": bool(fits.usable[0])}


def compare(
    folder: Path, options: argparse.Namespace, simulate: Simulate, fit: Fit, script: Path
) -> pd.DataFrame:
    """One row for each design, with both tools' results."""
    if not (folder / "peer.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rows = [
            simulate(np.random.default_rng([options.seed, k, i]), structure, folder / f"{structure}{i}")
            for k, structure in enumerate(STRUCTURES)
            for i in range(options.designs)
        ]
        pd.DataFrame(rows).to_csv(folder / "designs.csv", index=False)
        command = [options.rscript, script, folder]
        subprocess.run(command, check=True, stdout=sys.stderr)
    designs = pd.read_csv(folder / "designs.csv", dtype=str, keep_default_na=False)
    ours = pd.DataFrame([fit(folder, dict(design)) for _, design in designs.iterrows()])
    table = pd.concat([designs, ours, pd.read_csv(folder / "peer.csv")], axis=1)
    return table.assign(lead=table["loglik"] - table["peer_loglik"])


def report(table: pd.DataFrame) -> bool:
    """Print the comparison, and say whether glmflow fell short."""
    short = table["lead"] < -ALLOWED_SHORTFALL
    marks = {
        "All": table["design"].notna(),
        "Not fitted by glmflow": ~table["fitted"],
        "Not fitted by R": table["peer_loglik"].isna(),
        f"glmflow's log-likelihood is above R's by over {ALLOWED_SHORTFALL}": table["lead"]
        > ALLOWED_SHORTFALL,
        "Below it by as much": short,
    }
    print(f"| Designs | {' | '.join(f'`{name}`' for name in STRUCTURES)} |\n| --- | ---: | ---: | ---: |")
    for label, mark in marks.items():
        print(
            f"| {label} | {' | '.join(str(mark[table['structure'] == name].sum()) for name in STRUCTURES)} |"
        )
    if (doubtful := short | ~table["fitted"]).any():
        print(table[doubtful].to_string(index=False), file=sys.stderr)
    return bool(doubtful.any())


def run(description: str | None, simulate: Simulate, fit: Fit, script: Path) -> None:
    """`script` is R's side."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--designs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rscript", default="Rscript")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        table = compare((options.folder or Path(scratch)).resolve(), options, simulate, fit, script)
    raise SystemExit(1 if report(table) else 0)


if __name__ == "__main__":
    run(__doc__, simulate, fit, Path(__file__).with_suffix(".R"))
