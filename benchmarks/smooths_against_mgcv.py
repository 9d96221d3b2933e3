"""Fit random additive models with glmflow and with `mgcv::gam(method = "REML")`, and print the differences.

Usage: python benchmarks/smooths_against_mgcv.py [--models 231] [--seed 1] [--rscript Rscript] [--out FILE]
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import glmflow
from glmflow.arrays import Array


class Kind(NamedTuple):
    family: str
    link: str
    in_r: str
    draw: Callable[[np.random.Generator, Array], np.ndarray]


KINDS = [
    Kind("gaussian", "identity", "gaussian()", lambda rng, eta: rng.normal(eta, 0.7)),
    Kind("gaussian", "log", "gaussian('log')", lambda rng, eta: np.abs(rng.normal(np.exp(eta + 2), 2))),
    Kind("poisson", "log", "poisson()", lambda rng, eta: rng.poisson(np.exp(eta + 0.5))),
    Kind("binomial", "logit", "binomial()", lambda rng, eta: rng.binomial(1, expit(eta))),
    Kind("binomial", "cloglog", "binomial('cloglog')", lambda rng, eta: rng.binomial(1, expit(eta))),
    Kind("gamma", "log", "Gamma('log')", lambda rng, eta: rng.gamma(3, np.exp(eta) / 3)),
    Kind("negbin", "log", "nb()", lambda rng, eta: rng.poisson(rng.gamma(2, np.exp(eta + 1) / 2))),
    Kind("quasipoisson", "log", "quasipoisson()", lambda rng, eta: rng.poisson(rng.gamma(np.exp(eta), 2))),
    Kind("beta", "logit", "betar()", lambda rng, eta: rng.beta(20 * expit(eta), 20 * expit(-eta))),
    Kind("tweedie", "log", "tw()", lambda rng, eta: rng.gamma(3 * rng.poisson(np.exp(eta)), 0.5)),
    Kind("student", "identity", "scat()", lambda rng, eta: eta + 0.5 * rng.standard_t(5, len(eta))),
]
SMOOTHS = [
    "s(a)",
    "s(a) + s(b)",
    "s(a, k = 15) + s(b, k = 5) + s(c)",
    's(a, bs = "cr") + s(c, bs = "cc")',
    "f + s(a, by = f, k = 6)",
    "s(a, b, k = 20)",
    "s(a) + s(b, by = c)",
]


def simulate(rng: np.random.Generator, kind: Kind) -> pd.DataFrame:
    n = int(rng.choice([100, 200, 500]))
    a, b, c, z = rng.random(n), rng.beta(2, 4, n), rng.random(n), rng.normal(size=n)
    eta = rng.uniform(0.4, 1) * np.sin(rng.uniform(3, 10) * a) + rng.uniform(0, 3) * (b - 0.4) ** 2
    eta += rng.choice([0, 0.5]) * np.cos(2 * np.pi * c) + 0.2 * z
    columns = {"y": kind.draw(rng, eta), "a": a, "b": b, "c": c, "z": z, "f": rng.choice(["u", "v"], n)}
    return pd.DataFrame(columns)


def our_fit(data: pd.DataFrame, formula: str, kind: Kind) -> pd.DataFrame:
    spec = {"family": kind.family, "link": kind.link, "models": {"m": formula}}
    result = glmflow.analyse(spec | {"inference": "asymptotic", "sample_size": "rows"}, data)
    ranked, slope = result.ranking.iloc[0], result.coefficients.set_index("term").loc["z"]
    flagged = any(result.checks.query("check == 'basis_size'")["verdict"] != "ok")
    fitted: pd.DataFrame = result.smooths[["term", "edf", "p_value"]].assign(
        **ranked[["family", "status", "loglik", "df"]], **slope[["estimate", "std_error"]], flagged=flagged
    )
    return fitted


def compare(count: int, seed: int, rscript: str) -> pd.DataFrame:
    """One row for each smooth, with mgcv's values in the columns that end in `_r`."""
    rng, models, ours = np.random.default_rng(seed), [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for case in range(count):
            kind, formula = KINDS[case % len(KINDS)], f"y ~ z + {SMOOTHS[case % len(SMOOTHS)]}"
            data = simulate(rng, kind)
            data.to_csv(folder / f"{case}.csv", index=False)
            models.append({"case": case, "formula": formula, "family": kind.in_r})
            ours.append(our_fit(data, formula, kind).assign(case=case))
        pd.DataFrame(models).to_csv(folder / "models.csv", index=False)
        subprocess.run([rscript, str(Path(__file__).with_suffix(".R")), name], check=True, stdout=sys.stderr)
        theirs = pd.read_csv(folder / "mgcv.csv")
    return pd.concat(ours).merge(theirs, on=["case", "term"], suffixes=("", "_r"), validate="1:1")


def differences(both: pd.DataFrame) -> pd.DataFrame:
    """The largest in each model. mgcv's p-values are not resolved below about 1e-5."""
    has_likelihood = both["loglik"].notna()
    gaps = {
        "edf": both["edf"] - both["edf_r"],
        "loglik": both["loglik"] - both["loglik_r"],
        "df": (both["df"] - both["df_r"]).where(has_likelihood),
        "estimate, in errors": (both["estimate"] - both["estimate_r"]) / both["std_error_r"],
        "log std_error": np.log(both["std_error"] / both["std_error_r"]),
        "log p_value": np.log(both["p_value"].clip(lower=1e-4) / both["p_value_r"].clip(lower=1e-4)),
    }
    return pd.DataFrame(gaps).abs().groupby([both["family"], both["case"]]).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=231)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--out", type=Path, help="a CSV file for every smooth's values")
    options = parser.parse_args()
    both = compare(options.models, options.seed, options.rscript)
    if options.out:
        both.to_csv(options.out, index=False)
    gaps = differences(both)
    print("| Difference in | Median | 90th percentile | Largest |\n| --- | --- | --- | --- |")
    for name, values in gaps.items():
        print(f"| {name} |", " | ".join(f"{gap:.4f}" for gap in values.quantile([0.5, 0.9, 1])), "|")
    print(f"\nModels flagged for a low `k`: {both.groupby('case')['flagged'].first().sum()}.")
    details = (
        both.groupby("case")["status"].first().value_counts().to_string(),
        "Medians:",
        gaps.groupby("family").median().round(4).to_string(),
        "Models with an edf over 0.1 from mgcv's:",
        gaps[gaps["edf"] > 0.1].round(3).to_string(),
    )
    print(*details, sep="\n", file=sys.stderr)


if __name__ == "__main__":
    main()
