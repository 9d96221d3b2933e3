"""Time Bayesian fits beside bambi and brms: whole processes, with each tool's defaults.

    python benchmarks/bayes_timings.py [--bambi PYTHON] [--rscript PATH] [--runs N]

PYTHON is an interpreter that has bambi, nutpie and numba. PATH is an Rscript that has brms, with a C++
compiler beside it. glmflow writes its whole report; the peers only sample and summarise. The fastest run
counts, so bambi's compiled code is cached. The output is the table of docs/methods/performance.md.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

WORKLOADS = {"regression": ("z ~ x1 + x2", "gaussian"), "Poisson GLMM": ("y ~ x1 + x2 + (1 | g)", "poisson")}
BAMBI = """
import sys, arviz, bambi, pandas
formula, family, sampler = sys.argv[1:]
model = bambi.Model(formula, pandas.read_csv("data.csv"), family=family)
draws = model.fit(chains=4, cores=2, random_seed=1, progressbar=False, inference_method=sampler)
names = [name for name, values in draws.posterior.items() if values.ndim == 2]
arviz.summary(draws, names).to_csv("out/posterior.csv")
"""
BRMS = """
arguments <- commandArgs(TRUE)
data <- read.csv("data.csv")
fit <- brms::brm(as.formula(arguments[1]), data, arguments[2], cores = 2, seed = 1, refresh = 0)
draws <- posterior::as_draws_array(fit, variable = "^(b_|sd_|sigma)", regex = TRUE)
write.csv(posterior::summarise_draws(draws), "out/posterior.csv")
"""


def simulated() -> pd.DataFrame:
    rng, rows, groups = np.random.default_rng(1), 950, 50
    x1, x2, g = rng.normal(5, 2, rows), rng.normal(size=rows), rng.integers(groups, size=rows)
    y = rng.poisson(np.exp(0.2 * x1 - 0.3 * x2 + rng.normal(0, 0.5, groups)[g]))
    z = rng.normal(9 - 0.7 * x1 + 0.3 * x2, 2)
    return pd.DataFrame({"x1": x1, "x2": x2, "g": [f"g{code}" for code in g], "y": y, "z": z})


def timed(command: list[str], folder: Path) -> tuple[float, float]:
    """Wall and CPU seconds."""

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    path = os.pathsep.join((str(Path(command[0]).parent), os.environ["PATH"]))
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PATH": path}
    wall, used = time.perf_counter(), cpu()
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - wall, cpu() - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--bambi")
    parser.add_argument("--rscript")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print("| Model | Tool | Wall s | CPU s | Least bulk ESS | Least tail ESS |\n|" + " --- |" * 6)
    for name, (formula, family) in WORKLOADS.items():
        tools = {"glmflow": [sys.executable, "-m", "glmflow", "run", "spec.yaml", "--out", "out"]}
        for sampler in ("pymc", "nutpie") if options.bambi else ():
            tools[f"bambi ({sampler})"] = [options.bambi, "-c", BAMBI, formula, family, sampler]
        if options.rscript:
            tools["brms"] = [options.rscript, "brms.R", formula, family]
        for tool, command in tools.items():
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                (folder / "out").mkdir()
                (folder / "brms.R").write_text(BRMS)
                simulated().to_csv(folder / "data.csv", index=False)
                spec = f"data: data.csv\nmethod: bayes\nfamily: {family}\nmodels:\n  m: {formula}\n"
                (folder / "spec.yaml").write_text(spec)
                runs = 1 if tool == "brms" else options.runs  # it compiles afresh every time
                wall, cpu = np.min([timed(command, folder) for _ in range(runs)], axis=0)
                bulk, tail = pd.read_csv(folder / "out" / "posterior.csv")[["ess_bulk", "ess_tail"]].min()
            print(f"| {name} | {tool} | {wall:.1f} | {cpu:.1f} | {bulk:,.0f} | {tail:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
