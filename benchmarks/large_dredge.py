"""Time a dredge of 2^20 Poisson models on one core and on two, and one with factors beside one without.

    python benchmarks/large_dredge.py

Memory is the peak of the whole tree of processes, sampled ten times a second.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

ROWS = 1000
NUMERIC = " + ".join(f"x{j}" for j in range(1, 21))
CASES = {
    "2^20 models, one core": (NUMERIC, 1),
    "2^20 models, two cores": (NUMERIC, 2),
    "17 numeric terms": (" + ".join(f"x{j}" for j in range(1, 18)), 1),
    "factors and interactions": (
        "f * (x1 + x2) + g * x3 + h * x4 + x5 * x6 + x7 + x8 + x9 + x10 + x11 + x12",
        1,
    ),
}


def simulate() -> pd.DataFrame:
    rng = np.random.default_rng(1)
    x = rng.normal(size=(ROWS, 20)) * np.sqrt(0.7) + rng.normal(size=(ROWS, 1)) * np.sqrt(0.3)
    data = pd.DataFrame(x.round(4), columns=[f"x{j}" for j in range(1, 21)])
    factors = {
        name: rng.choice(list("abcd"[:levels]), ROWS) for name, levels in {"f": 3, "g": 4, "h": 2}.items()
    }
    return data.assign(**factors, y=rng.poisson(np.exp(1 + 0.3 * x[:, 0] - 0.2 * x[:, 1])))


def run(folder: Path, jobs: int) -> tuple[float, float]:
    command = [sys.executable, "-m", "glmflow", "run", "spec.yaml", "--out", "out", "--jobs", str(jobs)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
            )
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit("glmflow failed")
    return time.perf_counter() - start, peak / 1e9


def main() -> None:
    print("| Dredge | Models | Seconds | µs a model | Peak GB |\n| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        simulate().to_csv(folder / "data.csv", index=False)
        for name, (right, jobs) in CASES.items():
            (folder / "spec.yaml").write_text(f"data: data.csv\nfamily: poisson\ndredge: y ~ {right}\n")
            seconds, peak = run(folder, jobs)
            with (folder / "out" / "ranking.csv").open("rb") as file:
                models = sum(1 for _ in file) - 1
            print(
                f"| {name} | {models:,} | {seconds:.1f} | {1e6 * seconds / models:.0f} | {peak:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
