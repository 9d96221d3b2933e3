"""Time one fit of each family beside its R peer. The ratio in brackets also counts building the design.

python benchmarks/family_timings.py [--rscript PATH] [--rows N ...] [KIND ...]
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from family_simulations import KINDS, SLACK, Kind, simulate
from threadpoolctl import threadpool_limits

from glmflow import stages
from glmflow.spec.load import load_spec

R_FAMILIES = {
    "negbin": "nbinom2",
    "beta": "beta_family",
    "student": "t_family",
    "hurdle-poisson": "truncated_poisson",
    "hurdle-negbin": "truncated_nbinom2",
    "hurdle-nbinom1": "truncated_nbinom1",
    "hurdle-gamma": "ziGamma('log')",
}
TIMED = [name for name in KINDS if name != "hurdle-lognormal"]  # glmmTMB's lognormal is another model
REPEATS = 15  # of a small fit


def calls(name: str, kind: Kind, trials: bool) -> tuple[dict[str, Any], str]:
    """The model in a spec, and in R."""
    formula = f"{'cbind(y, trials - y)' if trials else 'y'} ~ x + f"
    model = {"formula": formula, "family": kind.family, "link": kind.likelihood().link.name}
    if kind.family == "ordinal":
        return model, "MASS::polr(factor(y) ~ x + f, d, Hess = TRUE)"
    options = [R_FAMILIES.get(name) or R_FAMILIES.get(kind.family, kind.family)]
    if kind.zero:
        model["hurdle" if kind.zero == "hurdle" else "zero_inflation"] = "~ x"
        options.append("ziformula = ~ x")
    if kind.dispersion:
        model["dispersion"] = "~ x"
        options.append("dispformula = ~ x")
    return model, f"glmmTMB({formula}, d, {', '.join(options)})"


def time_glmflow(model: dict[str, Any], data: pd.DataFrame, repeats: int) -> tuple[float, float, float]:
    """The seconds to check the data and build the design, the seconds to fit, and the log-likelihood."""
    spec, clocks = load_spec({"models": {"m": model}}), []
    for _ in range(repeats):
        began = time.process_time()
        plan = stages.plan(spec, stages.read_inputs(spec, data))
        planned = time.process_time()
        fits = [stages.fit(plan, shard) for shard in range(plan.shards)]
        clocks.append((planned - began, time.process_time() - planned))
    design, fit = np.median(clocks, axis=0)
    return design, fit, float(stages.rank(plan, fits).studies[0].ranking.fits[0].loglik[0])


def time_r(rscript: str, call: str, data: pd.DataFrame, repeats: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(file := Path(folder) / "data.csv", index=False)
        command = [rscript, str(Path(__file__).with_suffix(".R")), str(file), call, str(repeats)]
        seconds, loglik = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    return float(seconds), float(loglik)


def compare(name: str, rows: int, rscript: str) -> list[str]:
    problem = simulate(KINDS[name], np.random.default_rng(rows), rows, awkward=False)[0]
    _, x, f = problem.predictors[0].columns.values
    data = pd.DataFrame({"y": problem.y.values, "trials": problem.y.size, "x": x, "f": np.where(f, "b", "a")})
    model, call = calls(name, KINDS[name], problem.y.trials is not None)
    repeats = REPEATS if rows < 5000 else 1
    design, fit, loglik = time_glmflow(model, data, max(repeats, 3))
    theirs, r_loglik = time_r(rscript, call, data, repeats)
    if loglik < r_loglik - SLACK:
        raise SystemExit(f"{name}, {rows} rows: R's log-likelihood is {r_loglik}, and ours only {loglik}.")
    digits = int(rows < 5000)
    ratios = f"{theirs / fit:.{digits}f} ({theirs / (design + fit):.{digits}f})"
    return [f"{1000 * fit:,.{digits}f}", f"{1000 * theirs:,.0f}", ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", default=TIMED)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 50_000])
    arguments = parser.parse_args()
    headers = [f"{rows:,} rows, ms | R, ms | Ratio" for rows in arguments.rows]
    print(f"| Model | {' | '.join(headers)} |\n" + "| --- " * (1 + 3 * len(headers)) + "|")
    for name in arguments.kinds:
        cells = [cell for rows in arguments.rows for cell in compare(name, rows, arguments.rscript)]
        print(f"| {' | '.join((name, *cells))} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
