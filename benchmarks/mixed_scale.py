"""Time a nested mixed model at two sizes, ten times apart, and record the most memory that it takes.

python benchmarks/mixed_scale.py

Each analysis is a whole `glmflow run` in a process of its own, with its checks and its report.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

SIZES = (50_000, 500_000)
FAMILIES = ("gaussian", "poisson")


def write_data(path: Path, rows: int) -> None:
    """A tenth as many plots as rows, of uneven size, and ten plots in each site."""
    rng = np.random.default_rng(1)
    plot = rng.permutation(np.r_[np.arange(rows // 10), rng.integers(0, rows // 10, rows - rows // 10)])
    x, z = rng.normal(size=(2, rows)).round(4)
    eta = 0.5 + 0.3 * x + rng.normal(0, 0.4, rows // 10)[plot] + rng.normal(0, 0.5, rows // 100)[plot // 10]
    responses = {"gaussian": rng.normal(eta).round(4), "poisson": rng.poisson(np.exp(eta))}
    pd.DataFrame({**responses, "x": x, "z": z, "site": plot // 10, "plot": plot % 10}).to_csv(
        path, index=False
    )


def measure(folder: Path, family: str) -> dict[str, float]:
    spec = folder / "spec.yaml"
    spec.write_text(f"data: data.csv\nfamily: {family}\nmodels:\n  m: {family} ~ x + z + (1 | site/plot)\n")
    command = [sys.executable, "-m", "glmflow", "run", str(spec), "--out", str(folder / "results")]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status or pd.read_csv(folder / "results" / "ranking.csv")["status"].item() != "ok":
        raise SystemExit(f"The {family} model was not fitted.")
    return {"cpu_seconds": usage.ru_utime + usage.ru_stime, "peak_mb": usage.ru_maxrss / 1024}


def main() -> None:
    print("| Rows | Family | CPU seconds | Most memory, MB |\n| --- | --- | --- | --- |")
    with TemporaryDirectory() as name:
        for rows in SIZES:
            write_data(Path(name) / "data.csv", rows)
            for family in FAMILIES:
                cost = measure(Path(name), family)
                print(f"| {rows:,} | {family} | {cost['cpu_seconds']:.1f} | {cost['peak_mb']:.0f} |")


if __name__ == "__main__":
    main()
