"""Time the fit of each family beside its R peer, on the same simulated data sets.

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
from glmflow.arrays import Array
from glmflow.estimators.registry import estimator_named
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
# R has no such hurdles, and glmmTMB's lognormal is another model.
WITHOUT_PEER = ("hurdle-lognormal", "hurdle-binomial", "hurdle-betabinomial", "hurdle-tweedie")
METHODS = {"firth": Kind("binomial"), "robust": KINDS["student"]}  # each with the kind of its data
TIMED = [name for name in (*KINDS, *METHODS) if name not in WITHOUT_PEER]
OTHER_PEERS = {
    "ordinal": "ordinal::clm(factor(y) ~ x + f, data = d)",
    "dispersion-ordinal": "ordinal::clm(factor(y) ~ x + f, scale = ~ x, data = d)",
    "firth": "logistf::logistf(y ~ x + f, d, pl = FALSE)",
    "robust": "MASS::rlm(y ~ x + f, d)",
}
SMALL_ROWS, SMALL_SETS, SMALL_REPEATS = 5000, 20, 10  # a larger fit is timed on one set


def data_set(name: str, rows: int, number: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows + number)
    problem = simulate(METHODS.get(name) or KINDS[name], rng, rows, awkward=False)[0]
    y, (_, x, f) = problem.y, problem.mean.columns.values
    values = 1.0 * (rng.uniform(size=rows) < y.observed) if name == "firth" else y.values
    return pd.DataFrame({"set": number, "y": values, "trials": y.size, "x": x, "f": np.where(f, "b", "a")})


def calls(name: str) -> tuple[dict[str, Any], str]:
    """The model in a spec, and in R."""
    if name in METHODS:
        family, _ = estimator_named(name).family_and_link
        return {"formula": "y ~ x + f", "family": family, "method": name}, OTHER_PEERS[name]
    kind = KINDS[name]
    likelihood = kind.likelihood()
    formula = f"{'cbind(y, trials - y)' if likelihood.family.weights_are == 'trials' else 'y'} ~ x + f"
    model = {"formula": formula, "family": kind.family, "link": likelihood.link.name}
    options = [R_FAMILIES.get(name) or R_FAMILIES.get(kind.family, kind.family)]
    if kind.zero:
        model["hurdle" if kind.zero == "hurdle" else "zero_inflation"] = "~ x"
        options.append("ziformula = ~ x")
    if kind.dispersion:
        model["dispersion"] = "~ x"
        options.append("dispformula = ~ x")
    return model, OTHER_PEERS.get(name, f"glmmTMB({formula}, d, {', '.join(options)})")


def time_glmflow(model: dict[str, Any], data: pd.DataFrame, repeats: int) -> tuple[float, float, float]:
    """The seconds to check the data and build the design, the seconds to fit, and the log-likelihood."""
    spec, clocks = load_spec({"models": {"m": model}}), []
    for _ in range(1 + repeats):  # the first loads the code
        began = time.process_time()
        plan = stages.plan(spec, stages.read_inputs(spec, data))
        planned = time.process_time()
        fits = [stages.fit(plan, shard) for shard in range(plan.shards)]
        clocks.append((planned - began, time.process_time() - planned))
    design, fit = np.mean(clocks[1:], axis=0)
    return design, fit, float(stages.rank(plan, fits).studies[0].ranking.fits[0].loglik[0])


def time_r(rscript: str, call: str, sets: list[pd.DataFrame], repeats: int) -> Array:
    """Each set's seconds, and its log-likelihood."""
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(sets).to_csv(file := Path(folder) / "data.csv", index=False)
        command = [rscript, str(Path(__file__).with_suffix(".R")), str(file), call, str(repeats)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return np.loadtxt(printed.splitlines(), ndmin=2).T


def compare(name: str, rows: int, rscript: str) -> list[str]:
    count, repeats = (SMALL_SETS, SMALL_REPEATS) if rows < SMALL_ROWS else (1, 1)
    sets, (model, call) = [data_set(name, rows, number) for number in range(count)], calls(name)
    design, fit, loglik = np.transpose([time_glmflow(model, data, repeats) for data in sets])
    theirs, r_loglik = time_r(rscript, call, sets, repeats)
    if (loglik < r_loglik - SLACK).any():
        raise SystemExit(f"{name}, {rows} rows: R's log-likelihoods are {r_loglik}, and ours only {loglik}.")
    digits, ratio = int(count > 1), theirs.sum() / fit.sum()
    cells = [f"{1000 * seconds.mean():,.{digits}f}" for seconds in (fit, theirs)]
    cells.append(f"{ratio:.{digits}f} ({theirs.sum() / (design + fit).sum():.{digits}f})")
    return cells + [f"{np.min(theirs / fit):.1f}"] * (count > 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", default=TIMED)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 50_000])
    arguments = parser.parse_args()
    headers = ["Model"]
    for rows in arguments.rows:
        headers += [f"{rows:,} rows, ms", "R, ms", "Ratio"] + ["Least ratio"] * (rows < SMALL_ROWS)
    print(f"| {' | '.join(headers)} |\n" + "| --- " * len(headers) + "|")
    for name in arguments.kinds:
        cells = [cell for rows in arguments.rows for cell in compare(name, rows, arguments.rscript)]
        print(f"| {' | '.join((name, *cells))} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
