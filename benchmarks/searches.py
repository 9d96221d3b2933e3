"""Time `search: best` on 1,000 rows, from the command to the report, for several kinds of model.

    python benchmarks/searches.py [FAMILY:TERMS ...]

The predictors are correlated by 0.3, and eight of them matter. Seconds are those of one core.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

ROWS = 1000
SITES = 50
EFFECTS = (0.3, -0.25, 0.2, -0.2, 0.15, -0.12, 0.1, 0.08)
RUNS = ("gaussian:50", "poisson:40", "binomial:40", "negbin:36", "mixed gaussian:32", "mixed poisson:28")


def simulate(kind: str, terms: int) -> pd.DataFrame:
    rng = np.random.default_rng(terms)
    x = rng.normal(size=(ROWS, terms)) * np.sqrt(0.7) + rng.normal(size=(ROWS, 1)) * np.sqrt(0.3)
    site = np.arange(ROWS) % SITES
    eta = x[:, : len(EFFECTS)] @ EFFECTS + kind.startswith("mixed") * rng.normal(0, 0.5, SITES)[site]
    responses = {
        "gaussian": rng.normal(eta),
        "poisson": rng.poisson(np.exp(0.5 + eta)),
        "binomial": rng.binomial(1, expit(2 * eta)),
        "negbin": rng.negative_binomial(2, 2 / (2 + np.exp(1 + eta))),
    }
    data = pd.DataFrame(x.round(4), columns=[f"x{j}" for j in range(1, terms + 1)])
    return data.assign(site=[f"s{number}" for number in site], y=responses[kind.split()[-1]])


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(kind: str, terms: int, folder: Path) -> str:
    data = simulate(kind, terms)
    data.to_csv(folder / "data.csv", index=False)
    right = " + ".join([*data.columns[:terms], *["(1 | site)"] * kind.startswith("mixed")])
    spec = f"data: data.csv\nfamily: {kind.split()[-1]}\ndredge:\n  formula: y ~ {right}\n  search: best\n"
    (folder / "spec.yaml").write_text(spec, encoding="utf-8")
    command = [sys.executable, "-m", "glmflow", "run", "spec.yaml", "--out", "out", "--jobs", "1"]
    before = processor_seconds()
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    seconds = processor_seconds() - before
    error = pd.read_csv(folder / "out" / "importance.csv")["mc_error"].max()
    return f"| {kind} | {terms} | {seconds:.1f} | {error:.3f} |"


def main(runs: list[str]) -> None:
    print("| Model | Terms | Seconds | Largest `mc_error` |\n| --- | ---: | ---: | ---: |")
    for run in runs or RUNS:
        kind, terms = run.split(":")
        with tempfile.TemporaryDirectory() as scratch:
            print(timed(kind, int(terms), Path(scratch)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
