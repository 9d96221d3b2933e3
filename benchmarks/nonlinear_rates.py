"""How often a nonlinear mean's default limits cover the truth, and its tests reject a true null.

python benchmarks/nonlinear_rates.py [--sets 400] [TRIAL ...]
"""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from glmflow import stages
from glmflow.arrays import Array
from glmflow.candidates.reported import reported_fits
from glmflow.engine.problem import Batch
from glmflow.inference.term_tests import term_tables
from glmflow.model.marginal import expected_by
from glmflow.model.row_design import RowDesign
from glmflow.spec.load import load_spec

Rng = np.random.Generator
X = np.tile(np.linspace(1, 30, 15), 2)  # 30 rows, of two treatments that do not differ
TREATED = np.repeat(["a", "b"], 15)
AGES = np.tile(np.linspace(2, 30, 8), 10)  # 10 individuals, five to a treatment
INDIVIDUAL = np.repeat(np.arange(10), 8)
LOGISTIC = "y ~ SSlogis(x, Asym, xmid, scal)"


class Trial(NamedTuple):
    """`truth` has each parameter's intercept. `mean` is E[y] in the rows that `draw` gives."""

    model: dict[str, Any]
    truth: dict[str, float]
    mean: Array
    draw: Callable[[Rng, Array], pd.DataFrame]


def rows(scatter: Callable[[Rng, Array], Any]) -> Callable[[Rng, Array], pd.DataFrame]:
    return lambda rng, mean: pd.DataFrame({"x": X, "g": TREATED, "y": scatter(rng, mean)})


def individuals(asym_sd: float, xmid_sd: float) -> Callable[[Rng, Array], pd.DataFrame]:
    def draw(rng: Rng, _: Array) -> pd.DataFrame:
        asym, xmid = rng.normal([[100], [12]], [[asym_sd], [xmid_sd]], (2, 10))[:, INDIVIDUAL]
        y = rng.normal(asym * expit((AGES - xmid) / 4), 4)
        return pd.DataFrame({"x": AGES, "g": np.array(["a", "b"])[INDIVIDUAL % 2], "id": INDIVIDUAL, "y": y})

    return draw


def over_individuals(xmid_sd: float) -> Array:
    z, weights = np.polynomial.hermite_e.hermegauss(40)
    return np.asarray(100 * weights @ expit((AGES - 12 - xmid_sd * z[:, None]) / 4) / weights.sum())


TRIALS = {
    "logistic, 30 rows": Trial(
        {"formula": LOGISTIC, "parameters": {"Asym": "~ g"}},
        {"Asym": 100, "xmid": 12, "scal": 4},
        100 * expit((X - 12) / 4),
        rows(lambda rng, mean: rng.normal(mean, 8)),
    ),
    "Michaelis-Menten, gamma, 30 rows": Trial(
        {"formula": "y ~ SSmicmen(x, Vm, K)", "parameters": {"K": "~ g"}, "family": "gamma"},
        {"Vm": 50, "K": 5},
        50 * X / (5 + X),
        rows(lambda rng, mean: rng.gamma(25, mean / 25)),
    ),
    "Ricker, negbin, 30 rows": Trial(
        {"formula": "y ~ a * x * exp(-b * x)", "parameters": {"a": "~ g", "b": "~ 1"}, "family": "negbin"},
        {"a": 10, "b": 0.1},
        10 * X * np.exp(-0.1 * X),
        rows(lambda rng, mean: rng.negative_binomial(8, 8 / (8 + mean))),
    ),
    "10 individuals, random Asym": Trial(
        {"formula": LOGISTIC, "parameters": {"Asym": "~ g + (1 | id)"}},
        {"Asym": 100, "xmid": 12, "scal": 4},
        over_individuals(0),
        individuals(12, 0),
    ),
    "10 individuals, random Asym and xmid": Trial(
        {"formula": LOGISTIC, "parameters": {"Asym": "~ 1 + (1 | id)", "xmid": "~ g + (1 | id)"}},
        {"Asym": 100, "xmid": 12, "scal": 4},
        over_individuals(2),
        individuals(12, 2),
    ),
}


class Outcome(NamedTuple):
    is_fitted: bool
    is_highest: bool = False  # whether a search from the truth finds nothing higher
    coefficients: float = np.nan  # the share that their limits cover
    means: float = np.nan
    rejects: float = np.nan


def outcome(trial: Trial, rng: Rng) -> Outcome:
    spec = load_spec({"models": {"m": trial.model}, "validate": False})
    plan = stages.plan(spec, stages.read_inputs(spec, trial.draw(rng, trial.mean)))
    (study,) = stages.rank(plan, [stages.fit(plan, shard) for shard in range(plan.shards)]).studies
    if not study.ranking.usable[0]:
        return Outcome(is_fitted=False)
    model = study.model(0)
    block = model.block
    truth = np.zeros(len(model.x))
    for name, value in trial.truth.items():
        truth[block.predictors[name].slots.start] = value
    start = np.r_[truth[block.mean], model.x[block.mean.stop :]]
    from_truth = reported_fits(block, Batch(model.fit.masks, start=start[None]), roots=False)
    slots = block.reported(0)[2]
    low, high = model.uncertainty.coefficients().limits(0.95)[:, slots]
    means = expected_by(model, RowDesign.on(block, np.arange(1), model.sample.evaluator)).estimate(0.95)
    return Outcome(
        is_fitted=True,
        is_highest=not from_truth.loglik[0] > model.fit.loglik[0] + 0.01,
        coefficients=np.mean((low < truth[slots]) & (truth[slots] < high)),
        means=np.mean((means.conf_low < trial.mean) & (trial.mean < means.conf_high)),
        rejects=float(term_tables(study, model).tables["terms"]["p_value"][0] < 0.05),
    )


def rates(name: str, sets: int) -> Array:
    rng = np.random.default_rng(2024)
    return np.asarray(np.nanmean([outcome(TRIALS[name], rng) for _ in range(sets)], axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=400)
    parser.add_argument("trials", nargs="*", default=list(TRIALS))
    asked = parser.parse_args()
    print("| Trial | Fitted | Highest maximum | Coefficients covered | Means covered | True null rejected |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name in asked.trials:
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates(name, asked.sets))} |", flush=True)


if __name__ == "__main__":
    main()
