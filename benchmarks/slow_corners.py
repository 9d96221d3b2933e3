"""Time the jobs whose cost could grow faster than their size, each beside an easier one of that size.

    python benchmarks/slow_corners.py [--keep DIR] [CORNER ...]

A time is the processor time of a whole run on one core, from start to saved report. `--keep` only writes
the data and the specs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

Frames = dict[str, pd.DataFrame]  # by the names of their files


class Job(NamedTuple):
    title: str
    frames: Callable[[], Frames]
    spec: str


def labels(codes: np.ndarray) -> list[str]:
    return [f"g{code}" for code in codes]


def sites(empty: bool = False) -> Frames:
    rng = np.random.default_rng(1)
    site, x = rng.permutation(10_000) % 1000, rng.normal(size=10_000).round(3)
    y = rng.poisson(np.exp(1.5 + 0.3 * x + rng.normal(0, 0.4, 1000)[site]))
    return {"data": pd.DataFrame({"x": x, "site": labels(site), "y": y * ~(empty & (site == 7))})}


def curves(levels: int) -> Frames:
    rng = np.random.default_rng(2)
    f, x = rng.permutation(5000) % levels, rng.uniform(0, 3, 5000).round(3)
    y = np.sin(2 * x + rng.normal(0, 0.5, levels)[f]) + rng.normal(0, 0.5, 5000)
    return {"data": pd.DataFrame({"x": x, "f": labels(f), "y": y.round(3)})}


def crossed() -> Frames:
    rng = np.random.default_rng(3)
    g, h, x = rng.integers(2000, size=60_000), rng.integers(3000, size=60_000), rng.normal(size=60_000)
    y = 0.3 * x + rng.normal(size=60_000)
    for codes in (g, h):
        y += rng.normal(0, 0.5, 3000)[codes] + rng.normal(0, 0.3, 3000)[codes] * x
    return {"data": pd.DataFrame({"x": x.round(3), "g": labels(g), "h": labels(h), "y": y.round(3)})}


def new_rows(count: int) -> Frames:
    rng = np.random.default_rng(4)
    x, g = rng.normal(size=500).round(3), np.arange(500) % 25
    mean = np.exp(1 + 0.4 * x + rng.normal(0, 0.3, 25)[g])
    y = rng.negative_binomial(2, 2 / (2 + mean))
    data = pd.DataFrame({"x": x, "g": labels(g), "y": y, "seen": (y > 2) * 1, "mass": rng.gamma(y, 0.7)})
    return {"data": data, "new": pd.DataFrame({"x": rng.normal(size=count).round(5)})}


def predicting(title: str, count: int, keys: str) -> Job:
    return Job(f"Predicting {count:,} rows, {title}", lambda: new_rows(count), f"predict: new.csv\n{keys}")


POISSON = "family: poisson\nmodels:\n  a: y ~ x + "
BY_LEVEL = "models:\n  a: y ~ f + s(x, by = f)"
BAYES = "family: poisson\nmethod: bayes\nmodels: {a: y ~ x}"
JOBS = {
    "random": Job("A random factor of 1,000 levels, 10,000 counts", sites, POISSON + "(1 | site)"),
    "fixed": Job("The same factor, fixed", sites, POISSON + "site"),
    "zeros": Job("The same, with one level of zeros", lambda: sites(empty=True), POISSON + "site"),
    "by-5": Job("`s(x, by = f)` with 5 levels, 5,000 rows", lambda: curves(5), BY_LEVEL),
    "by-50": Job("The same with 50 levels", lambda: curves(50), BY_LEVEL),
    "slopes": Job(
        "Crossed random slopes, 2,000 by 3,000 levels, 60,000 rows",
        crossed,
        "models:\n  a: y ~ x + (x | g) + (x | h)",
    ),
    "binomial": predicting("binomial", 1_000_000, "family: binomial\nmodels: {a: seen ~ x}"),
    "negbin": predicting("negative binomial", 1_000_000, "family: negbin\nmodels: {a: y ~ x}"),
    "tweedie": predicting("Tweedie", 10_000, "family: tweedie\nmodels: {a: mass ~ x}"),
    "mixed": predicting("mixed", 10_000, "family: negbin\nmodels: {a: y ~ x + (1 | g)}"),
    "bayes-few": predicting("Bayesian", 10_000, BAYES),
    "bayes-many": predicting("Bayesian", 100_000, BAYES),
}


def write(job: Job, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in job.frames().items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    (folder / "spec.yaml").write_text(f"data: data.csv\n{job.spec}\n", encoding="utf-8")


def measure(folder: Path) -> tuple[float, float]:
    """Processor seconds, and the peak of memory in GB."""
    command = [sys.executable, "-m", "glmflow", "run", "spec.yaml", "--out", "out", "--jobs", "1"]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("glmflow failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CORNER", help=", ".join(JOBS))
    parser.add_argument("--keep", type=Path, metavar="DIR")
    options = parser.parse_args()
    names = options.names or list(JOBS)
    if options.keep:
        for name in names:
            write(JOBS[name], options.keep / name)
        return
    print("| Job | Seconds | Peak GB |\n| --- | ---: | ---: |")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            write(JOBS[name], Path(scratch))
            seconds, memory = measure(Path(scratch))
        print(f"| {JOBS[name].title} | {seconds:.1f} | {memory:.2f} |", flush=True)


if __name__ == "__main__":
    main()
