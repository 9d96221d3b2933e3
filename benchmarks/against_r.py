"""Draw random data, formulas and families, and compare each fit with R's.

    python benchmarks/against_r.py [--cases 2400] [--seed 1] [--rscript PATH] [--keep FOLDER]

R needs MASS, glmmTMB and data.table. Every case is put under one verdict, and those that start with
"DISAGREES" are listed: each is a fault to mend, or to explain in docs/developers/testing.md.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import glmflow
from glmflow import stages
from glmflow.families import FAMILIES
from glmflow.results.core import core_tables
from glmflow.spec.load import load_spec

GLM = (
    "gaussian",
    "binomial",
    "poisson",
    "gamma",
    "inverse_gaussian",
    "negbin",
    "quasipoisson",
    "quasibinomial",
)
TMB = ("poisson", "negbin", "nbinom1", "beta", "betabinomial", "gamma", "gaussian", "student", "tweedie")
TERMS = (
    "a",
    "b",
    "f",
    "g",
    "log(c)",
    "sqrt(c)",
    "poly(a, 2)",
    "I(b^2)",
    "a:b",
    "a * f",
    "f * g",
    "f/b",
    "scale(year)",
    "year",
    "I(a > 0)",
    "big",
)
MODEL_KEYS = ("formula", "family", "link", "weights", "zero_inflation", "hurdle", "dispersion")
Case = dict[str, str]


def draw_predictors(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    a = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "a": a.round(3),
            "b": (rng.uniform(0, 0.9) * a + rng.normal(size=rows)).round(3),
            "c": rng.lognormal(size=rows).round(3) + 0.01,
            "year": rng.integers(1995, 2025, rows),
            "big": (1e6 * rng.uniform(1, 2, rows)).round(),
            "f": rng.permutation(np.resize(list("pqqrrr"), rows)),
            "g": rng.permutation(np.resize(["u", "v"], rows)),
            "w": rng.integers(1, 5, rows),
            "effort": rng.uniform(0.5, 2, rows).round(2),
        }
    )


def draw_response(rng: np.random.Generator, family: str, data: pd.DataFrame) -> np.ndarray:
    eta = (
        rng.normal(0.7, 0.7) + rng.normal(0, 0.4) * data["a"] + rng.normal(0, 0.4) * (data["f"] == "q")
    ).to_numpy()
    mu, share, shape = np.exp(eta), 1 / (1 + np.exp(1 - eta)), rng.uniform(1, 8)
    match family:
        case "gaussian" | "student":
            return np.round(mu + 2 + rng.standard_t(4 if family == "student" else 50, len(mu)) / 2, 3)
        case "binomial" | "quasibinomial":
            return rng.binomial(data["n"], share)
        case "betabinomial":
            return rng.binomial(data["n"], rng.beta(share * shape, (1 - share) * shape))
        case "beta":
            return rng.beta(3 * share * shape, 3 * (1 - share) * shape).clip(1e-4, 1 - 1e-4)
        case "gamma" | "inverse_gaussian":
            return np.round(rng.gamma(shape, mu / shape), 4) + 1e-4
        case "tweedie":
            return np.round(rng.gamma(2 * rng.poisson(mu), 0.5), 3)
    return rng.poisson(mu if family == "poisson" else rng.gamma(shape, mu / shape))


def draw_case(rng: np.random.Generator, peer: str) -> tuple[Case, pd.DataFrame]:
    plain = peer == "glm"
    family = str(rng.choice(GLM if plain else TMB))
    data = draw_predictors(rng, int(rng.choice([20, 40, 100, 400] if plain else [100, 400])))
    data["n"] = rng.integers(2, 12, len(data)) if family == "betabinomial" or rng.random() < 0.5 else 1
    data["y"] = draw_response(rng, family, data)
    # glmmTMB's differenced standard errors lose their digits on unscaled predictors.
    terms = list(
        rng.choice(TERMS if plain else TERMS[:10], rng.integers(1, 5 if plain else 3), replace=False)
    )
    links = FAMILIES[family].links
    link = (
        str(rng.choice(links)) if plain and rng.random() < 0.6 else "log" if family == "gamma" else links[0]
    )
    terms += ["offset(log(effort))"] * (link == "log" and "binomial" not in family and rng.random() < 0.3)
    terms += ["0"] * (plain and "f" in terms and rng.random() < 0.3)
    left = "cbind(y, n - y)" if "binomial" in family else "y"
    case = dict.fromkeys(MODEL_KEYS, "") | {
        "formula": f"{left} ~ {' + '.join(terms)}",
        "family": family,
        "link": link,
        "peer": peer,
    }
    if plain and rng.random() < 0.25:
        case["weights"] = "w"
    if (
        not plain
        and family in ("poisson", "negbin", "nbinom1", "gamma")
        and (family != "nbinom1" or rng.random() < 0.5)
    ):
        case["hurdle" if family == "gamma" or rng.random() < 0.4 else "zero_inflation"] = str(
            rng.choice(["~ 1", "~ g"])
        )
        data["y"] *= rng.random(len(data)) > 0.3
    elif not plain and (family == "gaussian" or rng.random() < 0.3):
        case["dispersion"] = "~ g"
    return case, data


def fitted_tables(keys: dict[str, Any], data: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The stages up to the ranking: checks and effects would take most of the time."""
    spec = load_spec(keys)
    plan = stages.plan(spec, stages.read_inputs(spec, data))
    return core_tables(stages.rank(plan, [stages.fit(plan, 0)]).studies).tables


def verdict(case: Case, data: pd.DataFrame, theirs: pd.DataFrame | None) -> str:
    model = {key: case[key] for key in MODEL_KEYS if case[key]}
    spec = {"models": {"m": model}, "validate": False, "rank": {"criterion": "AIC"}}
    as_r = {"reml": False, "inference": "asymptotic", "sample_size": "rows"}
    try:
        tables = fitted_tables(spec | as_r, data)
    except glmflow.GlmflowError as error:
        return "both refuse" if theirs is None else f"DISAGREES: refused: {error}"
    status, loglik = tables["ranking"].loc[0, ["status", "loglik"]]
    if theirs is None:
        return "neither fits" if status in ("failed", "not_converged") else "R fails, and glmflow fits"
    if status in ("failed", "not_converged"):
        return f"DISAGREES: {status}" if theirs["sound"].all() else "neither converges"
    exact, lead = case["peer"] == "glm", np.nan_to_num(loglik - theirs["loglik"].iloc[0])
    if lead < (-1e-5 if exact else -2e-3):
        return f"DISAGREES: the likelihood is {-lead:.2g} below R's"
    if lead > 1e-4:
        return "glmflow's likelihood is higher"
    if status != "ok" or not theirs["sound"].all():
        return "same likelihood, at a limit or where R warns"
    ours = tables["coefficients"].dropna(subset="estimate")
    theirs = theirs.dropna(subset="estimate")
    both = ours.merge(theirs, on=["part", "term"], suffixes=("", "_r"))
    if not len(both) == len(ours) == len(theirs):
        return "DISAGREES: other coefficients"
    shift = ((both["estimate"] - both["estimate_r"]) / both["std_error"]).abs().max()
    ratio = (both["std_error"] / both["std_error_r"] - 1).abs().max()
    if shift > (1e-3 if exact else 2e-2) or ratio > (1e-3 if exact else 2e-2):
        return f"DISAGREES: estimates by {shift:.2g} standard errors, and those by a share of {ratio:.2g}"
    return "agrees"


def compare(folder: Path, count: int, seed: int, rscript: str) -> None:
    drawn = [
        draw_case(np.random.default_rng([seed, i]), "tmb" if i % 6 == 5 else "glm") for i in range(count)
    ]
    for number, (_, data) in enumerate(drawn):
        data.to_csv(folder / f"{number}.csv", index=False)
    pd.DataFrame([case for case, _ in drawn]).to_csv(folder / "cases.csv", index_label="case")
    subprocess.run([rscript, str(Path(__file__).with_suffix(".R")), str(folder)], check=True)
    answers = dict(iter(pd.read_csv(folder / "r.csv").groupby("case")))
    verdicts: Counter[str] = Counter()
    for number, (case, data) in enumerate(drawn):
        found = verdict(case, data, answers.get(number))
        verdicts[found.partition(":")[0]] += 1
        if found.startswith("DISAGREES"):
            print(number, len(data), *filter(None, case.values()), found, sep=" | ", flush=True)
    print("| Outcome | Cases |\n| --- | ---: |")
    for name, times in verdicts.most_common():
        print(f"| {name} | {times:,} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=2400)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rscript", default=shutil.which("Rscript") or "Rscript")
    parser.add_argument("--keep", type=Path, help="an empty folder in which to keep the cases")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments.keep or Path(scratch), arguments.cases, arguments.seed, arguments.rscript)


if __name__ == "__main__":
    main()
