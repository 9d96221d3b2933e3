"""Runs every family with every kind of model, through to a saved report, and judges the numbers.

python benchmarks/combinations.py [--seed N] [WORD ...] runs the cells whose names hold all the words.
The data are drawn here with numpy alone, so the true values owe nothing to glmflow.
"""

import argparse
import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, gamma, gammaln, logit, poch, softmax

import glmflow
from glmflow import stages
from glmflow.analysis import Result
from glmflow.arrays import Array
from glmflow.spec.load import load_spec

Rng = np.random.Generator

ROWS, GROUPS, TRIALS = 240, 12, 12
SLOPE, STEP, BEND, GROUP_SD = 0.5, 0.4, 0.6, 0.4
SHORT_CHAINS = {"chains": 2, "draws": 300, "warmup": 150}  # if they do not mix, the defaults must
CUTS = np.array([-1.0, 0.2, 1.2])
END_CUT = 1.8
MOST_ERRORS = (
    4.5  # standard errors between an estimate and the truth; the grid makes thousands of comparisons
)


@dataclass(frozen=True)
class Truth:
    """`draw` takes the mean (for `ordinal`, the predictor) and a factor on the family's own parameter."""

    link: str
    draw: Callable[[Rng, Array, Array], ArrayLike]
    low: float = 0.0
    high: float = np.inf
    left: str = "y"
    # The chance of a zero, for families that have zeros of their own.
    zero: Callable[[Array, Array], Array] | None = None
    is_truncated: bool = False  # whether those zeros are cut off
    mean: Callable[[Array, Array], Array] = lambda m, k: m  # of the response


def _tweedie(rng: Rng, mean: Array, own: Array) -> Array:
    """With the power 1.5, a Poisson number of exponential amounts."""
    return rng.gamma(rng.poisson(2 * np.sqrt(mean) / own), own * np.sqrt(mean) / 2)


def _beta(rng: Rng, mean: Array, own: Array) -> Array:
    return rng.beta(8 * own * mean, 8 * own * (1 - mean))


def _compois_chances(mean: Array, own: Array) -> Array:
    """(rows, counts from 0), with nu at twice `own`. The rate that gives the mean is found by bisection."""
    counts = np.arange(60)
    log_rate = np.zeros(len(mean))
    for step in 16 / 2 ** np.arange(40):
        chances = softmax(log_rate[:, None] * counts - 2 * own[:, None] * gammaln(counts + 1), axis=1)
        log_rate += step * np.sign(mean - chances @ counts)
    return np.asarray(chances)


def _compois(rng: Rng, mean: Array, own: Array) -> Array:
    return np.sum(_compois_chances(mean, own).cumsum(axis=1) < rng.uniform(size=(len(mean), 1)), axis=1)


def _ordbeta(rng: Rng, mean: Array, own: Array) -> Array:
    hidden = rng.logistic(logit(mean))
    return np.select([hidden < -END_CUT, hidden > END_CUT], [0, 1], _beta(rng, mean, own))


def _ordbeta_mean(mean: Array, own: Array) -> Array:
    above_zero, one = expit(logit(mean) + END_CUT), expit(logit(mean) - END_CUT)
    return np.asarray(one + (above_zero - one) * mean)


NEGBIN = Truth(
    "log",
    lambda rng, m, k: rng.negative_binomial(3 * k, 3 * k / (3 * k + m)),
    zero=lambda m, k: (3 * k / (3 * k + m)) ** (3 * k),
)
POISSON = Truth("log", lambda rng, m, k: rng.poisson(m), zero=lambda m, k: np.exp(-m))
SUCCESSES = f"cbind(y, {TRIALS} - y)"
BINOMIAL = Truth(
    "logit",
    lambda rng, m, k: rng.binomial(TRIALS, m),
    high=1,
    left=SUCCESSES,
    zero=lambda m, k: (1 - m) ** TRIALS,
)
TRUTHS = {
    "gaussian": Truth("identity", lambda rng, m, k: rng.normal(m, 0.5 * k), low=-np.inf),
    "student": Truth("identity", lambda rng, m, k: m + 0.5 * k * rng.standard_t(4, len(m)), low=-np.inf),
    "lognormal": Truth("log", lambda rng, m, k: rng.lognormal(np.log(m), 0.5 * k)),
    "gamma": Truth("log", lambda rng, m, k: rng.gamma(4 * k, m / (4 * k))),
    "inverse_gaussian": Truth("log", lambda rng, m, k: rng.wald(m, 20 * k)),
    "weibull": Truth(
        "log", lambda rng, m, k: m * rng.weibull(2 * k), mean=lambda m, k: m * gamma(1 + 0.5 / k)
    ),
    "cox": Truth("log", lambda rng, m, k: 10 * rng.exponential(1 / m) ** 0.5),
    "tweedie": Truth("log", _tweedie, zero=lambda m, k: np.exp(-2 * np.sqrt(m) / k)),
    "beta": Truth("logit", _beta, high=1),
    "ordbeta": Truth("logit", _ordbeta, high=1, mean=_ordbeta_mean),
    "poisson": POISSON,
    "quasipoisson": POISSON,
    "negbin": NEGBIN,
    "nbinom1": Truth(
        "log",
        lambda rng, m, k: rng.negative_binomial(m / (1.5 * k), 1 / (1 + 1.5 * k)),
        zero=lambda m, k: (1 + 1.5 * k) ** (-m / (1.5 * k)),
    ),
    "compois": Truth("log", _compois, zero=lambda m, k: _compois_chances(m, k)[:, 0]),
    "truncated_poisson": replace(POISSON, low=1, is_truncated=True),
    "truncated_negbin": replace(NEGBIN, low=1, is_truncated=True),
    "binomial": BINOMIAL,
    "quasibinomial": BINOMIAL,
    "betabinomial": Truth(
        "logit",
        lambda rng, m, k: rng.binomial(TRIALS, _beta(rng, m, k)),
        high=1,
        left=SUCCESSES,
        zero=lambda m, k: poch(8 * k * (1 - m), TRIALS) / poch(8 * k, TRIALS),
    ),
    "ordinal": Truth(
        "logit", lambda rng, m, k: np.searchsorted(CUTS, rng.logistic(m, k)) + 1, low=1, high=len(CUTS) + 1
    ),
}
ZERO_PARTS = ("zero_inflation", "hurdle")
PARTS = (*ZERO_PARTS, "dispersion", "random", "smooth")
LAYOUTS = ("named", "dredge", "by")
METHODS = ("ml", "bayes")


@dataclass(frozen=True)
class Cell:
    family: str
    parts: tuple[str, ...] = ()
    layout: str = "named"
    method: str = "ml"
    seed: int = 1

    def __str__(self) -> str:
        return f"{self.family}/{'+'.join(self.parts) or 'plain'}/{self.layout}/{self.method}"

    @property
    def truth(self) -> Truth:
        return TRUTHS[self.family]

    @property
    def is_censored(self) -> bool:
        return "censored" in self.parts or self.family == "cox"

    @property
    def left(self) -> str:
        return "Surv(y, seen)" if self.is_censored else self.truth.left

    @property
    def can_simulate(self) -> bool:
        return not (self.family.startswith("quasi") or self.family == "cox")

    @property
    def truncates(self) -> bool:
        return "hurdle" in self.parts or self.truth.is_truncated

    def location(self, rows: pd.DataFrame, effects: Array | float = 0.0) -> Array:
        eta = SLOPE * rows["x"].to_numpy() + STEP * (rows["f"] == "b").to_numpy() + effects
        if "smooth" in self.parts:
            eta = eta + BEND * np.sin(np.pi * rows["z"].to_numpy())
        if self.truth.link == "log":
            return np.asarray(np.exp(1.2 + eta))
        return np.asarray(eta if self.truth.link == "identity" or self.family == "ordinal" else expit(eta))

    def own(self, rows: pd.DataFrame) -> Array:
        return np.asarray(np.exp(0.4 * rows["x"].to_numpy() * ("dispersion" in self.parts)))

    def zero_chance(self, rows: pd.DataFrame) -> Array:
        has_part = "hurdle" in self.parts or "zero_inflation" in self.parts
        return np.asarray(expit(-1 + 0.6 * rows["x"].to_numpy()) * has_part)

    def expected(self, rows: pd.DataFrame) -> Array:
        """The true mean of the response, with random effects at zero."""
        mean, own = self.location(rows), self.own(rows)
        if self.family == "ordinal":
            return np.asarray(1 + expit((mean[:, None] - CUTS) / own[:, None]).sum(axis=1))
        if self.truncates and self.truth.zero:
            mean = mean / (1 - self.truth.zero(mean, own))
        if "hurdle" in self.parts and self.family == "lognormal":
            mean = mean * np.exp((0.5 * own) ** 2 / 2)
        return (1 - self.zero_chance(rows)) * self.truth.mean(mean, own)

    def data(self) -> pd.DataFrame:
        rng = np.random.default_rng([self.seed, zlib.crc32(str(self).encode())])
        copies = 2 if self.layout == "by" else 1
        n = copies * ROWS
        rows = predictors(rng, n).assign(region=np.repeat(["north", "south"][:copies], ROWS))
        effects = rng.normal(0, GROUP_SD, GROUPS)[np.arange(n) % GROUPS] if "random" in self.parts else 0.0
        return self.with_response(rng, rows, effects)

    def with_response(self, rng: Rng, rows: pd.DataFrame, effects: Array | float = 0.0) -> pd.DataFrame:
        n = len(rows)
        mean, own = self.location(rows, effects), self.own(rows)
        y = np.asarray(self.truth.draw(rng, mean, own), float)
        while self.truncates and (zeros := y == 0).any():
            y[zeros] = self.truth.draw(rng, mean[zeros], own[zeros])
        if self.is_censored:
            ends = rng.uniform(*np.quantile(y, [0.3, 0.98]), n)
            return rows.assign(y=np.minimum(y, ends), seen=y < ends)
        return rows.assign(y=y * (rng.uniform(size=n) >= self.zero_chance(rows)))

    def spec(self, new_rows: Path) -> dict[str, Any]:
        rest = " + s(z, k = 6)" * ("smooth" in self.parts) + " + (1 | g)" * ("random" in self.parts)
        shared = {key: "~ x" for key in (*ZERO_PARTS, "dispersion") if key in self.parts}
        full = {"formula": f"~ x + f{rest}", **shared}
        spec: dict[str, Any] = {
            "response": self.left,
            "family": self.family,
            "link": "identity" if self.family == "lognormal" else self.truth.link,
            "method": self.method,
            "means": {"f": {"vary": ["f"], "contrasts": "pairwise"}},
            "predict": str(new_rows),
        }
        if self.layout == "dredge":
            spec["dredge"] = {**full, "fixed": ["x"]}
        else:
            spec["models"] = {"less": {"formula": f"~ x{rest}", **shared}, "full": full}
        if self.layout == "by":
            spec["by"] = "region"
        if self.method == "bayes":
            return spec
        spec["validate"] = {"cross_validation": {"folds": 3}, "subsamples": 4, "bootstrap": 4}
        if self.can_simulate:
            spec["validate"]["power"] = {"n": [ROWS], "simulations": 3}
        return spec


def predictors(rng: Rng, n: int) -> pd.DataFrame:
    x, z = rng.uniform(-1, 1, (2, n))
    groups = [f"g{row % GROUPS}" for row in range(n)]
    return pd.DataFrame({"x": x, "z": z, "f": rng.choice(["a", "b"], n), "g": groups})


def refusal_of(cell: Cell) -> str | None:
    """Why the cell is refused before anything is fitted, if it is."""
    asked = {key: value for key, value in cell.spec(Path()).items() if key != "predict"}
    try:
        spec = load_spec(asked)
        stages.plan(spec, stages.read_inputs(spec, cell.data()))
    except glmflow.GlmflowError as error:
        return str(error)
    return None


def faults_of(cell: Cell, folder: Path) -> list[str]:
    """Runs the cell, saves its results in `folder`, and lists all that is wrong with them."""
    data, new = cell.data(), predictors(np.random.default_rng(0), 6)
    new.assign(y=0).to_csv(folder / "new.csv", index=False)  # `cbind` takes the trials from `y`
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        spec = cell.spec(folder / "new.csv")
        result = glmflow.analyse(spec | SHORT_CHAINS if cell.method == "bayes" else spec, data, jobs=1)
        if cell.method == "bayes" and (result.ranking["status"] == "not_converged").any():
            result = glmflow.analyse(spec, data, jobs=1)
        result.save(folder / "results")
    faults = [f"warning at {one.filename}:{one.lineno}: {one.message}" for one in caught]
    for region, rows in data.groupby("region"):
        faults += _judged(cell, _tables_of(result, str(region)), rows, new)
    return faults


def _tables_of(result: Result, region: str) -> dict[str, pd.DataFrame]:
    return {
        name: table[table["group"] == region] if "group" in table else table
        for name, table in result.tables.items()
    }


def _required(cell: Cell) -> dict[str, list[str]]:
    """The tables that must be there, and their columns that must be full of finite numbers."""
    estimates = ["estimate", "std_error", "conf_low", "conf_high"]
    required = {
        "ranking": ["rank", "df", "delta", "weight"],
        "coefficients": estimates,
        "means": estimates,
        "contrasts": estimates,
        "predictions": ["estimate", "conf_low", "conf_high"],
        "observations": ["fitted", "resid_quantile"],
        "checks": [],
        "fit": [],
    }
    if cell.method == "bayes":
        required |= {"posterior": estimates, "sampling": ["max_rhat"]}
    else:
        required |= {"tests": ["p_value"], "terms": ["p_value"], "averaged": estimates}
        required |= {"validation": ["rmse", "selected"]}
    if cell.method == "ml" and not cell.family.startswith("quasi"):
        required["validation"].append("elpd")
    if cell.method == "ml" and cell.can_simulate:
        required |= {"tests": ["p_value", "p_bootstrap"], "power": ["power"]}
    if cell.family == "ordinal" or cell.is_censored:
        required = {name: [key for key in keys if key != "rmse"] for name, keys in required.items()}
    if cell.family != "ordinal" and cell.can_simulate:
        required["predictions"] += ["pred_low", "pred_high"]
    if "random" in cell.parts:
        required |= {"random": ["estimate"], "group_effects": estimates}
    if "smooth" in cell.parts:
        required["smooths"] = ["edf"]
    return required


def _judged(
    cell: Cell, tables: dict[str, pd.DataFrame], rows: pd.DataFrame, new: pd.DataFrame
) -> Iterator[str]:
    ranking = tables["ranking"]
    for row in ranking[~ranking["status"].isin(["ok", "singular"])].itertuples():
        yield f"{row.model} is {row.status}: {row.note}"
        return
    full = ranking["model"].iloc[int(ranking["formula"].str.len().argmax())]
    own = {
        name: table[table["model"] == full]
        if "model" in table and name not in ("ranking", "power")
        else table
        for name, table in tables.items()
    }
    gaps = list(_gaps(cell, own))
    yield from gaps or _strays(cell, own, rows, new)


def _gaps(cell: Cell, tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    for name, columns in _required(cell).items():
        if name not in tables or tables[name].empty:
            yield f"no `{name}`"
            continue
        for column in columns:
            if column not in tables[name] or not np.isfinite(tables[name][column].astype(float)).all():
                yield f"`{name}` lacks values of `{column}`"


def _strays(
    cell: Cell, tables: dict[str, pd.DataFrame], rows: pd.DataFrame, new: pd.DataFrame
) -> Iterator[str]:
    truths = {("mean", "x"): SLOPE, ("mean", "fb"): STEP, ("zero", "x"): 0.6, ("dispersion", "x"): 0.4}
    for row in tables["coefficients"].to_dict("records"):
        truth = truths.get((row["part"], row["term"]))
        if truth is not None and abs(row["estimate"] - truth) > MOST_ERRORS * row["std_error"]:
            yield f"{row['part']} {row['term']} is {row['estimate']:.3f}, not {truth}"
    centre = tables["means"][["f"]].assign(x=rows["x"].mean(), z=rows["z"].mean())
    for name, at in (("means", centre), ("predictions", new)):
        estimate, low, high = (tables[name][key].to_numpy() for key in ("estimate", "conf_low", "conf_high"))
        if not (
            (cell.truth.low <= low) & (low < estimate) & (estimate < high) & (high <= cell.truth.high)
        ).all():
            yield f"`{name}` leave their limits or the response's range"
        expected = cell.expected(at)
        if cell.family == "cox":  # whose hazards are relative to the average row's
            expected /= np.exp(np.log(cell.expected(rows)).mean())
        reach = np.where(expected > estimate, high - estimate, estimate - low) / 1.96
        if (np.abs(estimate - expected) > MOST_ERRORS * reach).any():
            yield f"`{name}` are {estimate.round(2)} ± {reach.round(2)}, not {expected.round(2)}"
        if (reach > rows["y"].std()).any():
            yield f"`{name}` are too vague: ± {reach.round(2)}"
    if "pred_low" in tables["predictions"]:
        low, estimate, high = tables["predictions"][["pred_low", "estimate", "pred_high"]].to_numpy().T
        if ((low < cell.truth.low) | (low > estimate) | (estimate > high) | (high > cell.truth.high)).any():
            yield f"prediction limits {low.round(2)} to {high.round(2)} do not fit {estimate.round(2)}"
    if "random" in cell.parts and (sd := tables["random"]["estimate"].max()) > 3 * GROUP_SD:
        yield f"the groups' sd is {sd:.2f}, not {GROUP_SD}"
    for row in tables["checks"].query("verdict == 'fail'").to_dict("records"):
        yield f"the true model fails the check `{row['check']}` (p = {row['p_value']:.2g})"


def structures(family: str) -> list[tuple[str, ...]]:
    """No part, each part alone, and all that the family takes together, with either zero part."""
    taken = [part for part in PARTS if not refusal_of(Cell(family, (part,)))]
    rest = tuple(part for part in taken if part not in ZERO_PARTS)
    together = [(zero, *rest) for zero in ZERO_PARTS if zero in taken] or [rest]
    if not refusal_of(Cell(family, ("censored",))) and family != "cox":
        together += [("censored",), ("censored", *rest)]
    return list(dict.fromkeys([(), *((part,) for part in taken), *together]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for family in TRUTHS:
        for parts, layout, method in product(structures(family), LAYOUTS, METHODS):
            cell = Cell(family, parts, layout, method, options.seed)
            if all(word in str(cell) for word in options.words) and not refusal_of(cell):
                start = time.process_time()
                with TemporaryDirectory() as folder:
                    faults = faults_of(cell, Path(folder))
                print(
                    f"{cell}: {'; '.join(faults) or 'works'} ({time.process_time() - start:.1f} s)",
                    flush=True,
                )


if __name__ == "__main__":
    main()
