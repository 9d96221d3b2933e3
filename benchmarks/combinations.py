"""Runs every family with every kind of model, through to a saved report, and judges the numbers.

    python benchmarks/combinations.py [--seed N] [--rotate] [PATTERN ...]

It runs the cells whose names match every pattern. With `--rotate`, each model has just one layout, in turn.
"""

import argparse
import re
import time
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from true_families import CUTS, TRUTHS, Rng, Truth

import glmflow
from glmflow import stages
from glmflow.analysis import Result
from glmflow.arrays import Array
from glmflow.spec.load import load_spec

ROWS, GROUPS = 240, 12
SLOPE, STEP, BEND, GROUP_SD = 0.5, 0.4, 0.6, 0.4
SHORT_CHAINS = {"chains": 2, "draws": 300, "warmup": 150}  # if they do not mix, the defaults must
RHO = 0.5  # of neighbours: in time, in space and on the tree
MOST_ERRORS = 4.5  # standard errors from the truth, since the grid makes thousands of comparisons
ZERO_PARTS = ("zero_inflation", "hurdle")
PARTS = (*ZERO_PARTS, "dispersion", "random", "smooth")
CURVES = {"smooth": "s(z, k = 6)", "tensor": "te(z, w, k = c(5, 3))", "spline": "ns(z, 4)"}
EFFECTS = {"random": "(1 | g)", "ar1": "ar1(t)", "spatial": "spatial(east, north)", "phylo": "phylo(g)"}
KINDS = ("tensor", "spline", "ar1", "spatial", "phylo", "correlation", "nonlinear")  # tried one at a time
INVERSES = {"identity": "", "log": "exp", "logit": "plogis"}
LAYOUTS = ("named", "dredge", "by")
SEARCHES = ("best", "stepwise")
TREE = f"({','.join(f'(g{k}:{1 - RHO},g{k + 1}:{1 - RHO}):{RHO}' for k in range(0, GROUPS, 2))});"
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
    def has_zero_part(self) -> bool:
        return any(part in self.parts for part in ZERO_PARTS)

    @property
    def truncates(self) -> bool:
        return "hurdle" in self.parts or self.truth.is_truncated

    def terms_among(self, terms: dict[str, str]) -> str:
        return "".join(f" + {terms[part]}" for part in self.parts if part in terms)

    def location(self, rows: pd.DataFrame, effects: Array | float = 0.0) -> Array:
        eta = SLOPE * rows["x"].to_numpy() + STEP * (rows["f"] == "b").to_numpy() + effects
        if self.terms_among(CURVES):
            eta = eta + BEND * np.sin(np.pi * rows["z"].to_numpy())
        if self.truth.link == "log":
            return np.asarray(np.exp(1.2 + eta))
        return np.asarray(eta if self.truth.link == "identity" or self.family == "ordinal" else expit(eta))

    def own(self, rows: pd.DataFrame) -> Array:
        return np.asarray(np.exp(0.4 * rows["x"].to_numpy() * ("dispersion" in self.parts)))

    def zero_chance(self, rows: pd.DataFrame) -> Array:
        return np.asarray(expit(-1 + 0.6 * rows["x"].to_numpy()) * self.has_zero_part)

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
        if "correlation" in self.parts:
            return rows.assign(y=self._series(rng, rows))
        effects = self._effects(rng)[np.arange(n) % GROUPS] if self.terms_among(EFFECTS) else 0.0
        return self.with_response(rng, rows, effects)

    def _effects(self, rng: Rng) -> Array:
        group = np.arange(GROUPS)
        apart = np.abs(group[:, None] - group)
        correlations = RHO**apart * (group[:, None] // 2 == group // 2 if "phylo" in self.parts else 1)
        effects = rng.normal(0, GROUP_SD, GROUPS)
        return effects if "random" in self.parts else np.linalg.cholesky(correlations) @ effects

    def _series(self, rng: Rng, rows: pd.DataFrame) -> Array:
        """Each group's residuals follow one another."""
        visit = np.arange(len(rows) // GROUPS)
        root = np.linalg.cholesky(RHO ** np.abs(visit[:, None] - visit))
        errors = 0.5 * (root @ rng.normal(size=(len(visit), GROUPS))).ravel()
        return (
            self.location(rows) + errors
            if self.family == "gaussian"
            else self.location(rows) * np.exp(errors)
        )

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

    def _model(self, terms: str) -> dict[str, Any]:
        """With `x` and these terms."""
        keys = {key: "~ x" for key in (*ZERO_PARTS, "dispersion") if key in self.parts}
        if "correlation" in self.parts:
            keys["correlation"] = "ar1(visit | g)"
        rest = terms + self.terms_among(CURVES | EFFECTS)
        if "nonlinear" not in self.parts:
            return {"formula": f"~ x{rest}", **keys}
        parameters = {"a": f"~ 1{rest}", "b": "~ 1"}
        return {"formula": f"~ {INVERSES[self.truth.link]}(a + b * x)", "parameters": parameters, **keys}

    def _questions(self) -> dict[str, Any]:
        """The solution is 0 in the first level."""
        by_level = {"vary": ["f"], "contrasts": "pairwise"}
        equals = float(self.expected(pd.DataFrame({"x": [0.0], "z": 0.0, "f": "a"}))[0])
        solve = {"solve": {"for": "x", "equals": [1 if self.family == "cox" else equals]}, "vary": ["f"]}
        return {"f": by_level, "slope": {"slope": "x", "vary": ["f"]}, "dose": solve}

    def spec(self, folder: Path) -> dict[str, Any]:
        """It names the files that `write_inputs` puts in `folder`."""
        spec: dict[str, Any] = {
            "response": self.left,
            "family": self.family,
            "link": "identity" if self.family == "lognormal" else self.truth.link,
            "method": self.method,
            "anova": 2,
            "means": self._questions(),
            "predict": {"path": str(folder / "new.csv"), "keep": ["g"], "coordinates": ["east", "north"]},
        }
        if "phylo" in self.parts:
            spec["data"] = {"tree": str(folder / "tree.nwk")}
        if self.layout in ("dredge", *SEARCHES):
            search = self.layout if self.layout in SEARCHES else "all"
            spec["dredge"] = self._model(" + f") | {"fixed": ["x"], "search": search}
        else:
            spec["models"] = {"less": self._model(""), "full": self._model(" + f")}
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
    visit, t = np.divmod(np.arange(n), GROUPS)
    rows = pd.DataFrame({"x": x, "z": z, "f": rng.choice(["a", "b"], n), "g": [f"g{own}" for own in t]})
    return rows.assign(w=np.roll(z, 1), visit=visit, t=t, east=0.6 * t, north=0.8 * t)


def write_inputs(folder: Path) -> pd.DataFrame:
    """The tree, and the rows to predict, which it returns."""
    (folder / "tree.nwk").write_text(TREE, encoding="utf-8")
    new = predictors(np.random.default_rng(0), 6)
    new.assign(y=0).to_csv(folder / "new.csv", index=False)  # `cbind` takes the trials from `y`
    return new


def refusal_of(cell: Cell) -> str | None:
    """Why the cell is refused before anything is fitted, if it is."""
    with TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        try:
            spec = load_spec(cell.spec(Path(folder)))
            stages.plan(spec, stages.read_inputs(spec, cell.data()))
        except glmflow.GlmflowError as error:
            return str(error)
    return None


def faults_of(cell: Cell, folder: Path) -> list[str]:
    """Runs the cell, saves its results in `folder`, and lists all that is wrong with them."""
    data, new = cell.data(), write_inputs(folder)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        spec = cell.spec(folder)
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
        "slopes": estimates,
        "solutions": ["estimate", "std_error"],
        "anova": ["df", "statistic"],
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
    if {"ar1", "spatial", "phylo", "correlation"} & set(cell.parts):
        required["dependence"] = []
    if {"smooth", "tensor"} & set(cell.parts):
        required["smooths"] = ["edf"]
    if cell.layout in SEARCHES:  # where the largest model may have no neighbour, or win no draw
        required = {name: keys for name, keys in required.items() if name != "tests"}
    if cell.layout == "stepwise":
        del required["averaged"]
        required |= {"ranking": ["rank", "df", "delta"], "steps": []}
    return required


def _judged(
    cell: Cell, tables: dict[str, pd.DataFrame], rows: pd.DataFrame, new: pd.DataFrame
) -> Iterator[str]:
    ranking = tables["ranking"]
    for row in ranking[~ranking["status"].isin(["ok", "singular"])].itertuples():
        yield f"{row.model} is {row.status}: {row.note}"
        return
    full = ranking["model"].iloc[int(ranking["formula"].str.len().argmax())]
    if "nonlinear" in cell.parts:
        full = ranking["model"].iloc[int(ranking["df"].argmax())]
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
        table = tables[name]
        if name == "anova" and cell.method == "bayes":
            table = table[table["test"] != "smooth"]
        if name == "solutions" and cell.has_zero_part:  # which offsets the slope, so the mean may stay short
            table = table[table["estimate"].notna() | (table["crossings"] > 0)]
        for column in columns:
            if column not in table or not np.isfinite(table[column].astype(float)).all():
                yield f"`{name}` lacks values of `{column}`"


def _strays(
    cell: Cell, tables: dict[str, pd.DataFrame], rows: pd.DataFrame, new: pd.DataFrame
) -> Iterator[str]:
    truths = {("mean", "x"): SLOPE, ("mean", "fb"): STEP, ("zero", "x"): 0.6, ("dispersion", "x"): 0.4}
    truths |= {("b", "(Intercept)"): SLOPE, ("a", "fb"): STEP}
    for row in tables["coefficients"].to_dict("records"):
        truth = truths.get((row["part"], row["term"]))
        if truth is not None and abs(row["estimate"] - truth) > MOST_ERRORS * row["std_error"]:
            yield f"{row['part']} {row['term']} is {row['estimate']:.3f}, not {truth}"
    dose = tables["solutions"].iloc[0]
    if cell.family != "cox" and abs(dose["estimate"]) > MOST_ERRORS * dose["std_error"]:
        yield f"the solution is {dose['estimate']:.2f} ± {dose['std_error']:.2f}, not 0"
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
    """No part, each part alone, all that the family takes together, and each other kind of model."""
    taken = [part for part in PARTS if not refusal_of(Cell(family, (part,)))]
    rest = tuple(part for part in taken if part not in ZERO_PARTS)
    together = [(zero, *rest) for zero in ZERO_PARTS if zero in taken] or [rest]
    if not refusal_of(Cell(family, ("censored",))) and family != "cox":
        together += [("censored",), ("censored", *rest)]
    kinds = [(kind,) for kind in KINDS if kind != "correlation" or family in ("gaussian", "lognormal")]
    kinds.append(("nonlinear", *(part for part in together[0] if part != "smooth")))
    return list(dict.fromkeys([(), *((part,) for part in taken), *together, *kinds]))


def cells(seed: int, rotate: bool, words: list[str]) -> Iterator[Cell]:
    turns = count(seed)
    for family in TRUTHS:
        for parts, method in product(structures(family), METHODS):
            grid = [Cell(family, parts, layout, method, seed) for layout in (*LAYOUTS, *SEARCHES)]
            turn = next(turns) % len(grid)
            named = (
                cell for cell in grid[turn:] + grid[:turn] if all(re.search(one, str(cell)) for one in words)
            )
            taken = (cell for cell in named if not refusal_of(cell))
            yield from islice(taken, 1 if rotate else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rotate", action="store_true")
    options = parser.parse_args()
    for cell in cells(options.seed, options.rotate, options.words):
        start = time.process_time()
        with TemporaryDirectory() as folder:
            faults = faults_of(cell, Path(folder))
        print(f"{cell}: {'; '.join(faults) or 'works'} ({time.process_time() - start:.1f} s)", flush=True)


if __name__ == "__main__":
    main()
