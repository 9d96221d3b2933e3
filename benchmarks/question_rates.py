"""How often the ANOVA tables, contrasts, slopes and solutions err in small studies whose truth is known.

    python benchmarks/question_rates.py [--runs 1000] [STUDY ...]

Each rate should be 5%: of false findings, or of limits that miss the truth. An adjusted family of contrasts
errs if any of them does. All the runs of a study are the responses of one analysis.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import glmflow

Rates = Iterator[tuple[str, pd.Series]]  # whether each run erred


def design(**levels: Any) -> pd.DataFrame:
    return pd.DataFrame(product(*levels.values()), columns=list(levels))


def analysed(
    rows: pd.DataFrame, responses: np.ndarray, left: str = "{}", **spec: Any
) -> dict[str, pd.DataFrame]:
    drawn = pd.DataFrame(responses.T, index=rows.index).add_prefix("y")
    spec |= {"response": [left.format(name) for name in drawn], "validate": False}
    return glmflow.analyse(spec, pd.concat([rows, drawn], axis=1), jobs=1).tables


def finds(table: pd.DataFrame, where: str) -> pd.Series:
    own = table.query(where)
    return (own["p_value"] < 0.05).groupby(own["response"]).any()


def misses(table: pd.DataFrame, where: str, truth: Any, limits: str = "conf") -> pd.Series:
    own = table.query(where)
    truth = np.resize(truth, len(own))
    return ((own[f"{limits}_low"] > truth) | (own[f"{limits}_high"] < truth)).groupby(own["response"]).any()


def one_way(rng: np.random.Generator, runs: int) -> Rates:
    """Normal, 4 groups of 2 to 4 rows"""
    rows = pd.DataFrame({"f": np.repeat(list("abcd"), [2, 3, 3, 4])})
    means = {kind: {"vary": "f", "contrasts": kind} for kind in ("control", "consecutive")}
    means["holm"] = {"vary": "f", "contrasts": "pairwise", "adjust": "holm"}
    tables = analysed(rows, rng.normal(size=(runs, len(rows))), models={"m": "~ f"}, means=means)
    yield "Dunnett's, with a control", finds(tables["contrasts"], "name == 'control'")
    yield "Dunnett's, consecutive", finds(tables["contrasts"], "name == 'consecutive'")
    letters = tables["means"].query("name == 'holm'").groupby("response")["letters"].nunique()
    yield "letters, under Holm's", letters > 1


def counts(rng: np.random.Generator, runs: int) -> Rates:
    """Negative binomial, 2 by 3, 21 rows"""
    rows = design(a="AB", b="CDE", row=range(4)).drop([0, 1, 13])
    mean = np.where(rows["a"] == "A", 6, 12)
    means = {"both": {"vary": ["a", "b"], "contrasts": "interaction", "adjust": "dunnett"}}
    means["a"] = {"vary": ["a"], "contrasts": "control"}
    drawn = rng.negative_binomial(3, 3 / (3 + mean), (runs, len(rows)))
    spec = {"family": "negbin", "models": {"m": "~ a * b"}}
    second, third = (
        analysed(rows, drawn, anova=2, means=means, **spec),
        analysed(rows, drawn, anova=3, **spec),
    )
    yield "type II, a main effect", finds(second["anova"], "term == 'b'")
    yield "type III, a main effect", finds(third["anova"], "term == 'b'")
    yield "ratios of ratios, under Dunnett's", misses(second["contrasts"], "name == 'both'", 1, "ratio")
    yield "a difference of means", misses(second["contrasts"], "name == 'a'", 6, "difference")


def split_plot(rng: np.random.Generator, runs: int) -> Rates:
    """Split plot, 9 plots, 3 of 27 rows lost"""
    rows = design(plot=range(9), b="DEF").drop([0, 4, 13])
    rows["a"] = np.array(list("ABC"))[rows["plot"] % 3]
    drawn = rng.normal(size=(runs, 9))[:, rows["plot"]] + rng.normal(size=(runs, len(rows)))
    means = {"a": {"vary": "a", "contrasts": "control"}}
    tables = analysed(rows, drawn, models={"m": "~ a * b + (1 | plot)"}, anova=2, means=means)
    yield "type II, between plots", finds(tables["anova"], "term == 'a'")
    yield "type II, within plots", finds(tables["anova"], "term == 'b'")
    yield "Dunnett's, between plots", finds(tables["contrasts"], "name == 'a'")


def impact(rng: np.random.Generator, runs: int) -> Rates:
    """Poisson, before and after at 8 sites that drift, 48 rows"""
    rows = design(site=range(8), period=["1before", "2after"], row=range(3))
    rows["kind"] = np.where(rows["site"] < 4, "control", "impact")
    eta = 2.5 + np.log(0.6) * ((rows["site"] >= 4) & (rows["period"] == "2after")).to_numpy()
    eta = eta + rng.normal(0, 0.4, (runs, 8)).repeat(6, 1) + rng.normal(0, 0.25, (runs, 16)).repeat(3, 1)
    means = {"a": {"vary": ["period", "kind"], "contrasts": "interaction"}}
    models = {"m": "~ period * kind + (1 | site/period)"}
    tables = analysed(rows, rng.poisson(np.exp(eta)), family="poisson", models=models, means=means)
    yield "the ratio of ratios", misses(tables["contrasts"], "name == 'a'", 0.6, "ratio")


def doses(rng: np.random.Generator, runs: int) -> Rates:
    """Binomial, 2 sexes at 5 doses of 10 animals"""
    rows = design(sex="FM", dose=[1, 2, 4, 8, 16])
    median = np.where(rows["sex"] == "F", 6, 3)
    drawn = rng.binomial(10, expit(1.5 * np.log(rows["dose"] / median)), (runs, len(rows)))
    means = {
        "solved": {"vary": "sex", "solve": {"for": "dose", "equals": [0.5, 0.9]}, "contrasts": "pairwise"},
        "slope": {"vary": "sex", "slope": "dose", "at": {"dose": 4}, "contrasts": "pairwise"},
    }
    models = {"m": "~ sex * log(dose)"}
    tables = analysed(rows, drawn, "cbind({0}, 10 - {0})", family="binomial", models=models, means=means)
    yield "an LD50", misses(tables["solutions"], "sex == 'F' and equals == 0.5", 6)
    yield (
        "an LD90, beyond the doses",
        misses(tables["solutions"], "sex == 'F' and equals == 0.9", 6 * 9 ** (2 / 3)),
    )
    yield "the ratio of two LD50s", misses(tables["contrasts"], "equals == 0.5", 2, "ratio")
    yield "a difference of slopes", finds(tables["contrasts"], "name == 'slope'")


def averages(rng: np.random.Generator, runs: int) -> Rates:
    """Normal, 2 groups of 6, averaged with the null model"""
    rows = design(f="ab", row=range(6))
    spec = {"models": {"m": "~ f", "null": "~ 1"}, "means": {"a": {"vary": "f", "contrasts": "control"}}}
    for size in (0, 1, 2):
        drawn = rng.normal(size * (rows["f"] == "b"), size=(runs, len(rows)))
        table = analysed(rows, drawn, **spec)["contrasts"]
        yield f"a difference of {size} sd", misses(table, "model == 'averaged'", size)


def dredged(rng: np.random.Generator, runs: int) -> Rates:
    """Normal, a dredge of 4 predictors, 40 rows"""
    slopes = pd.Series({"a": 0, "b": 0.15, "c": 0.3, "d": 0.45})
    spec = {"dredge": "y ~ a + b + c + d", "validate": False, "report": {"detail": []}}
    erred = []
    for _ in range(runs):  # the sentences are made for a report of one response
        rows = pd.DataFrame(rng.normal(size=(40, 4)), columns=slopes.index)
        result = glmflow.analyse(spec, rows.assign(y=rng.normal(rows @ slopes)), jobs=1)
        quoted = result.summary.details["averaged_statements"].set_index("variable").loc[slopes.index]
        truth = slopes * quoted["step"]
        erred.append((quoted["conf_low"] > truth) | (quoted["conf_high"] < truth))
    for name, slope in slopes.items():
        yield f"the quoted effect of a slope of {slope:g} sd", pd.DataFrame(erred)[name]


STUDIES: list[Callable[[np.random.Generator, int], Rates]] = [
    one_way,
    counts,
    split_plot,
    impact,
    doses,
    averages,
    dredged,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*")
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    print("| Study | Question | Errors | Runs |\n| --- | --- | ---: | ---: |")
    for seed, study in enumerate(STUDIES):
        if study.__name__ in options.studies or not options.studies:
            for question, erred in study(np.random.default_rng(seed), options.runs):
                print(f"| {study.__doc__} | {question} | {erred.mean():.1%} | {len(erred):,} |", flush=True)


if __name__ == "__main__":
    main()
