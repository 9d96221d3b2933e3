"""Time glmflow beside R on the same analyses: whole processes, one core each, the same answer required.

    python benchmarks/compare.py [--seed N] [--rscript PATH] [WORKLOAD ...]

The workloads are in workloads.R, and need MuMIn, MASS, lme4, glmmTMB, mgcv, DHARMa, emmeans, rmarkdown,
nlme, ape, phylolm, leaps, pscl, survival, fastglm and data.table. The output is the table of
docs/methods/performance.md. R takes about half an hour in all.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORKLOADS = Path(__file__).resolve().with_name("workloads.R")
NAMES = (
    "small",
    "dredge-gaussian",
    "dredge-poisson",
    "dredge-negbin",
    "dredge-glmm",
    "dredge-zero",
    "best-gaussian",
    "stepwise-glm",
    "million-rows",
    "zero-inflated-glmm",
    "crossed",
    "smooth",
    "tensor",
    "ar1-lme",
    "ar1-glmm",
    "spatial-gls",
    "spatial-glmm",
    "phylo-dredge",
    "subsamples",
    "compois",
    "cox-dredge",
    "nonlinear",
    "species-negbin",
    "species-poisson",
)
MOST_RUNS = 5
REPEAT_FOR_SECONDS = 10
# Best AICcs agree to 0.1, with two exceptions. mgcv's corrected df depend on how its basis happens to be
# parametrised, and R integrates over a random intercept by Laplace's approximation, not by quadrature.
AGREEMENT = {"smooth": 2.0, "tensor": 2.0, "dredge-glmm": 1.0, "zero-inflated-glmm": 2.0}


def fastest(command: list[str], folder: Path) -> tuple[float, str]:
    """The least wall time of a few runs, each without earlier results, and what the last one printed."""
    programs = str(Path(command[0]).parent)  # R Markdown needs the pandoc beside Rscript
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment["PATH"] += os.pathsep + programs
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < REPEAT_FOR_SECONDS:
        shutil.rmtree(folder / "out", ignore_errors=True)
        start = time.perf_counter()
        run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
        times.append(time.perf_counter() - start)
    return min(times), run.stdout


def compare(name: str, seed: int, rscript: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([rscript, str(WORKLOADS), "make", name, str(seed)], cwd=folder, check=True)
        ours, _ = fastest([sys.executable, "-m", "glmflow", "run", "spec.yaml", "--out", "out"], folder)
        with (folder / "out" / "ranking.csv").open(encoding="utf-8-sig") as file:
            best = min(float(row["AICc"]) for row in csv.DictReader(file) if row["AICc"])
        theirs, printed = fastest([rscript, str(WORKLOADS), "peer", name, str(seed)], folder)
    if abs(best - float(printed.split()[-1])) > AGREEMENT.get(name, 0.1):
        raise SystemExit(f"{name}: the best AICc is {best:.3f}, but R has {printed.split()[-1]}")
    return f"| `{name}` | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(NAMES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rscript", default=shutil.which("Rscript") or "Rscript")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Workload | glmflow, s | R, s | Times as fast |\n| --- | ---: | ---: | ---: |")
    for name in arguments.names or NAMES:
        print(compare(name, arguments.seed, arguments.rscript), flush=True)


if __name__ == "__main__":
    main()
