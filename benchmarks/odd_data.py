"""Runs small, sparse and odd data sets through every family and part, to a saved report, and judges it.

    python benchmarks/odd_data.py [FIRST] [COUNT] [--keep FOLDER] [--refusals] [--seconds N]

Each trial follows from its number, so `odd_data.py 17 1 --keep here` leaves the files of trial 17 to look at.
A trial may be refused before anything is fitted. It may not raise or warn, give a number without sense, leave
a cell empty without a reason, or give advice that is then refused. With `--refusals`, many specs have
a slip and nothing is fitted, which tries the advice of many refusals in little time. A trial that
takes over `--seconds` of the processor is given up, and named as slow.
"""

import argparse
import signal
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import yaml
from combinations import Cell
from sense import advice_faults, page_faults, table_faults
from true_families import TRUTHS, Rng

import glmflow
from glmflow import stages
from glmflow.spec.load import load_spec

ROWS = (5, 7, 9, 12, 16, 20, 24, 30, 40, 60)
SPECIES = 60
SLIPS = ("zero", "dispersion", "random", "curve", "smooth", "correlation")
NO_ZERO_PART = ("gaussian", "student", "ordbeta", "ordinal", "cox", "truncated_poisson", "truncated_negbin")
NO_ZEROS = ("lognormal", "gamma", "inverse_gaussian", "weibull", "beta")
NO_DISPERSION = ("poisson", "truncated_poisson", "binomial", "cox")
LINKS = {
    "gaussian": ["log"],
    "gamma": ["inverse", "identity"],
    "inverse_gaussian": ["inverse_squared"],
    "poisson": ["identity", "sqrt"],
    "negbin": ["identity", "sqrt"],
    "binomial": ["cloglog", "loglog", "log"],
    "beta": ["probit", "loglog"],
    "ordinal": ["probit", "cloglog"],
}
PLAIN = ("x + f", "x * f", "x + z + f", "f * h + x", "x + I(x^2) + f", "poly(x, 2) + f", "ns(x, 2) + f")
SMOOTH = ("s(x, k = 4) + f", "s(x, k = 3, by = f) + f", "te(x, z, k = 3) + f", 's(x, k = 4, bs = "ts") + f')
RANDOM = ("(1 | g)", "(1 | g)", "(1 | g)", "(x | g)", "(1 | g) + (1 | h)", "(1 | g/h)")
STRUCTURES = ("ar1(t)", "ar1(t | g)", "spatial(east, north)", "phylo(species)")
CURVES = ("SSlogis(x, a, b, c)", "SSmicmen(x, a, b)", "SSasymp(x, a, b, c)", "a * exp(b * x)")
QUESTIONS = (
    {"vary": ["f"], "contrasts": "pairwise"},
    {"vary": ["f"], "contrasts": "control"},
    {"vary": ["f"], "contrasts": "consecutive", "adjust": "holm"},
    {"slope": "x", "vary": ["f"], "contrasts": "pairwise"},
    {"vary": ["f"], "solve": {"for": "x", "equals": [0.5, 0.9]}, "contrasts": "pairwise"},
)
VALIDATIONS = (
    {"subsamples": 3},
    {"bootstrap": 3},
    {"cross_validation": {"folds": 2}},
    {"power": {"n": [20], "simulations": 2}},
)


def _where(rows: pd.DataFrame, chosen: Any, **values: Any) -> pd.DataFrame:
    return rows.assign(**{name: rows[name].mask(chosen, value) for name, value in values.items()})


ODDITIES: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "a level at the floor": lambda d: _where(d, d.f == "b", y=d.y.min(), seen=False),
    "a level at the ceiling": lambda d: _where(d, d.f == "a", y=d.y.max()),
    "mostly at the floor": lambda d: _where(d, d.index % 5 > 0, y=d.y.min()),
    "one row differs": lambda d: _where(d, d.index > 0, y=d.y.iloc[-1]),
    "in perfect order": lambda d: d.assign(
        y=np.sort(d.y)[d.x.rank(method="first", na_option="top").astype(int) - 1]
    ),
    "two values": lambda d: d.assign(y=np.where(d.x > d.x.median(), d.y.max(), d.y.min())),
    "constant in groups": lambda d: d.assign(y=d.groupby("g").y.transform("first")),
    "a level of one row": lambda d: _where(d, d.index == 0, f="c"),
    "an empty cell": lambda d: _where(d, d.f == "b", h="p"),
    "one level in a region": lambda d: _where(d, d.region == "south", f="a"),
    "a factor between groups": lambda d: d.assign(f=d.groupby("g").f.transform("first")),
    "two groups": lambda d: d.assign(g=np.where(d.index % 2, "g0", "g1")),
    "lone groups": lambda d: _where(d, d.index > 3, g="g" + d.t.astype(str)),
    "a copy": lambda d: d.assign(z=2 * d.x),
    "nearly a copy": lambda d: d.assign(z=d.x + 1e-5 * d.z),
    "a constant": lambda d: d.assign(z=3.0),
    "years": lambda d: d.assign(x=2000 + (5 * d.x).round()),
    "three doses": lambda d: d.assign(x=d.x.round()),
    "huge units": lambda d: d.assign(x=1e7 * d.x),
    "tiny units": lambda d: d.assign(x=1e-7 * d.x),
    "a far row": lambda d: _where(d, d.index == 1, x=300.0),
    "a wild value": lambda d: _where(d, (d.index == 2) & (d.y.max() > 12), y=1e4),
    "missing cells": lambda d: _where(d, d.index % 4 == 3, x=np.nan),
}


class Trial:
    """`spec` names files in the folder that `write` fills."""

    def __init__(self, number: int, carelessness: float = 0.06) -> None:
        self.carelessness = carelessness
        self.rng = np.random.default_rng(number)
        self.family = list(TRUTHS)[number % len(TRUTHS)]
        self.is_plain = self.family.startswith("quasi") or self.family == "cox"
        self.censored = self.family in ("gaussian", "lognormal", "weibull") and self.chance(0.25)
        self.model = self._model()
        parts = [key for key in ("hurdle", "zero_inflation") if key in self.model]
        self.cell = Cell(self.family, (*parts, *["censored"] * self.censored))
        self.oddities = [self.one_of(list(ODDITIES)) for _ in range(self.one_of([0, 1, 1, 1, 2, 2, 2]))]
        self.spec = self._spec()
        self.rows = self._rows(self.one_of(ROWS) * (1 + ("by" in self.spec)))

    def __str__(self) -> str:
        return f"({', '.join([self.family, f'{len(self.rows)} rows', *self.oddities])})"

    def chance(self, chance: float) -> bool:
        return bool(self.rng.random() < chance)

    def one_of(self, choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def _model(self) -> dict[str, Any]:
        """Now and then a part is one that the family refuses, so that the advice given then is tried too."""
        family = self.family
        slip = self.one_of(SLIPS) if self.chance(self.carelessness) else None
        model: dict[str, Any] = {"family": family}
        if self.chance(0.25) and (
            slip == "zero" or not (self.is_plain or self.censored or family in NO_ZERO_PART)
        ):
            is_hurdle = (family in NO_ZEROS and slip != "zero") or self.chance(0.5)
            model["hurdle" if is_hurdle else "zero_inflation"] = self.one_of(["~ 1", "~ x", "~ f"])
        if self.chance(0.15) and (slip == "dispersion" or not (self.is_plain or family in NO_DISPERSION)):
            model["dispersion"] = self.one_of(["~ x", "~ f"])
        is_mixed = self.chance(0.25) and (slip == "random" or not self.is_plain)
        if self.chance(0.12) and (slip == "curve" or family not in ("ordinal", "cox")):
            curve = self.one_of(CURVES)
            parameters = {"a": "~ f + (1 | g)" if is_mixed else "~ f", "b": "~ 1"}
            return model | {"formula": f"~ {curve}", "parameters": parameters}
        terms = self.one_of(SMOOTH if self.chance(0.15) and (slip == "smooth" or family != "cox") else PLAIN)
        if is_mixed:
            terms += f" + {self.one_of(STRUCTURES if self.chance(0.3) else RANDOM)}"
        if family == "cox" and "h" not in terms and self.chance(0.3):
            terms += " + strata(h)"
        takes_correlation = family in ("gaussian", "lognormal") and not (self.censored or "hurdle" in model)
        if self.chance(0.4) and (slip == "correlation" or takes_correlation):
            model["correlation"] = self.one_of(STRUCTURES)
        elif family in LINKS and self.chance(0.3):
            model["link"] = self.one_of(LINKS[family])
        elif family in ("gamma", "inverse_gaussian"):
            model["link"] = "log"
        if family in ("binomial", "gaussian") and self.chance(0.1):
            model["method"] = "firth" if family == "binomial" else "robust"
        return model | {"formula": f"~ {terms}"}

    def _spec(self) -> dict[str, Any]:
        is_yes_or_no = self.family == "binomial" and not self.cell.parts and self.chance(0.6)
        spec: dict[str, Any] = {
            "data": {"path": "data.csv"},
            "response": "y > 6" if is_yes_or_no else self.cell.left,
            "validate": self.one_of(VALIDATIONS[: 4 - self.is_plain]) if self.chance(0.15) else False,
        }
        if "phylo" in str(self.model):
            spec["data"]["tree"] = "tree.nwk"
        if self.chance(0.15):
            spec["data"] |= self.one_of([{"time": "t"}, {"coordinates": ["east", "north"]}])
        if self.chance(0.35):
            can_search = "parameters" not in self.model and "method" not in self.model
            search = self.one_of(["all", "all", "best", "stepwise"]) if can_search else "all"
            spec["dredge"] = self.model | {"search": search}
            if self.cell.parts and not self.censored and self.chance(0.4):
                spec["dredge"]["vary"] = ["mean", "zero"]
        else:
            null = {key: own for key, own in self.model.items() if key not in ("parameters", "dispersion")}
            spec["models"] = {"null": null | {"formula": "~ 1"}, "full": self.model}
        questions = {
            "by": (0.05, "region"),
            "means": (0.5, {"asked": self.one_of(QUESTIONS)}),
            "anova": (0.3, self.one_of([2, 3])),
            "standardise": (0.1, "sd"),
            "predict": (0.3, {"path": "new.csv", "groups": self.one_of(["new", "known"])}),
        }
        return spec | {key: asked for key, (chance, asked) in questions.items() if self.chance(chance)}

    def _rows(self, count: int) -> pd.DataFrame:
        rng, row = self.rng, np.arange(count)
        x, z, east, north = rng.uniform(-1, 1, (4, count)).round(3)
        rows = pd.DataFrame({"x": x, "z": z, "east": east, "north": north, "t": row + 1, "seen": True})
        rows["f"] = rng.permutation(np.array(["a", "b", "c"])[row % self.one_of([2, 3])])
        rows["h"] = rng.choice(["p", "q"], count)
        rows["g"] = [f"g{own}" for own in row % self.one_of([3, 5, 8])]
        rows["species"] = [f"sp{own}" for own in row % SPECIES]
        rows["region"] = np.where(row < count / 2, "north", "south")
        level = self.one_of([0.0, 0.0, -2.0, 1.0])
        rows = self.cell.with_response(rng, rows, level).assign(x=x + 1)
        for name in self.oddities:
            rows = ODDITIES[name](rows)
        return rows

    def write(self, folder: Path) -> None:
        self.rows.to_csv(folder / "data.csv", index=False)
        new = self.rows.tail(4).assign(x=self.rows["x"].quantile([0, 0.5, 1, 1]).to_numpy() * [1, 1, 1, 1.5])
        new.to_csv(folder / "new.csv", index=False)
        (folder / "tree.nwk").write_text(f"{_clade(0, SPECIES, 1.0, self.rng)};", encoding="utf-8")
        (folder / "spec.yaml").write_text(yaml.safe_dump(self.spec, sort_keys=False), encoding="utf-8")


def _clade(first: int, stop: int, height: float, rng: Rng) -> str:
    if stop - first == 1:
        return f"sp{first}:{height}"
    fork, middle = height * rng.uniform(0.5, 0.9), int(rng.integers(first + 1, stop))
    return f"({_clade(first, middle, fork, rng)},{_clade(middle, stop, fork, rng)}):{height - fork}"


def refusal_of(spec: dict[str, Any], folder: Path) -> glmflow.GlmflowError | None:
    (folder / "tried.yaml").write_text(yaml.safe_dump(spec, sort_keys=False), encoding="utf-8")
    try:
        loaded = load_spec(folder / "tried.yaml")
        stages.plan(loaded, stages.read_inputs(loaded))
    except glmflow.GlmflowError as error:
        return error
    return None


def faults_of(trial: Trial, folder: Path, fits: bool) -> list[str] | None:
    """All that is wrong. None for a sound refusal."""
    trial.write(folder)
    if error := refusal_of(trial.spec, folder):
        return list(advice_faults(trial.spec, error, lambda spec: refusal_of(spec, folder))) or None
    if not fits:
        return []
    result = glmflow.analyse(folder / "spec.yaml", jobs=1)
    result.save(folder / "results")
    return [
        *table_faults(result.tables, trial.spec, trial.cell.truth.low, trial.cell.truth.high),
        *page_faults(folder / "results"),
        *advice_faults(trial.spec, result.tables, lambda spec: refusal_of(spec, folder)),
    ]


def outcome_of(trial: Trial, folder: Path, fits: bool = True) -> list[str] | None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            faults = faults_of(trial, folder, fits)
        except Exception as error:
            calls = [one for one in traceback.extract_tb(error.__traceback__) if "site-" not in one.filename]
            faults = [f"raised at {Path(calls[-1].filename).name}:{calls[-1].lineno}: {error!r:.200}"]
    warned = [f"warned at {Path(one.filename).name}:{one.lineno}: {one.message}" for one in caught]
    return list(dict.fromkeys([*(faults or ()), *warned])) if warned or faults is not None else None


class Slow(BaseException):
    """No guard in the product catches it."""


def _give_up(*_: object) -> None:
    raise Slow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("count", type=int, nargs="?", default=2000)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--refusals", action="store_true")
    parser.add_argument("--seconds", type=float, default=10)
    asked = parser.parse_args()
    signal.signal(signal.SIGVTALRM, _give_up)
    counts: Counter[str] = Counter()
    for number in range(asked.first, asked.first + asked.count):
        trial = Trial(number, 1) if asked.refusals else Trial(number)
        with TemporaryDirectory() as scratch:
            folder = asked.keep / str(number) if asked.keep else Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            signal.setitimer(signal.ITIMER_VIRTUAL, asked.seconds)
            try:
                faults = outcome_of(trial, folder, fits=not asked.refusals)
                counts["refused" if faults is None else "faulty" if faults else "sound"] += 1
            except Slow:
                faults = ["slow"]
                counts["slow"] += 1
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        for fault in faults or ():
            print(f"{number} {trial}: {fault}", flush=True)
    print(", ".join(f"{count:,} {kind}" for kind, count in counts.most_common()))


if __name__ == "__main__":
    main()
