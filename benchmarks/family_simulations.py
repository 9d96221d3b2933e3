"""Fit simulated data sets of every family, and count convergence, order among nested models, and coverage.

python benchmarks/family_simulations.py [--sets 200] [KIND ...]
"""

import argparse
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from glmflow import stages
from glmflow.arrays import Array
from glmflow.engine.fit import fit
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.families import FAMILIES
from glmflow.families.base import Family
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS, Logit
from glmflow.families.ordinal import Ordinal, ScaledOrdinal
from glmflow.families.response import Response
from glmflow.families.zeros import Hurdle, Inflated
from glmflow.spec.load import load_spec

AWKWARD_ROWS = (15, 25, 40, 80, 200)
REGULAR_ROWS = 500
SLACK = 1e-4  # in log-likelihood
ZERO_PARTS = {"inflated": Inflated, "hurdle": Hurdle}


@dataclass(frozen=True)
class Kind:
    """`usual` holds the own parameters of a regular data set, and `spread` how far an awkward one strays."""

    family: str
    usual: tuple[float, ...] = ()
    spread: tuple[float, ...] = ()
    zero: str | None = None
    dispersion: bool = False

    def likelihood(self) -> Likelihood:
        family: Family = FAMILIES[self.family]()
        if not family.support.is_numeric:
            levels = [str(k) for k in range(len(self.usual) + 1)]
            family = (ScaledOrdinal if self.dispersion else Ordinal)(levels, Logit())
        link = "log" if family.scale == "log" else family.links[0]
        return Likelihood(ZERO_PARTS[self.zero](family) if self.zero else family, LINKS[link])

    def has_slope(self, part: int) -> bool:
        """Whether a predictor after the mean's has a formula."""
        family = self.likelihood().family
        name = family.parts[part]
        return name == "zero" or (self.dispersion and name == family.dispersion_part)

    def simpler(self) -> list["Kind"]:
        """The kinds that are special cases or limits of this one."""
        kinds = [replace(self, dispersion=False)] * self.dispersion
        kinds += [replace(self, zero=None)] * (self.zero == "inflated")
        limit = FAMILIES[self.family].limit or FAMILIES[self.family].special_case
        if limit and FAMILIES[limit].support.measure == FAMILIES[self.family].support.measure:
            kinds.append(Kind(limit, zero=self.zero))
        return kinds


_PLAIN = {
    "poisson": Kind("poisson"),
    "binomial": Kind("binomial"),
    "gaussian": Kind("gaussian", (0,), (3,)),
    "gamma": Kind("gamma", (1,), (2,)),
    "lognormal": Kind("lognormal", (-0.5,), (1,)),
    "negbin": Kind("negbin", (1,), (3,)),
    "nbinom1": Kind("nbinom1", (0,), (3,)),
    "compois": Kind("compois", (1,), (1.5,)),
    "truncated_poisson": Kind("truncated_poisson"),
    "truncated_negbin": Kind("truncated_negbin", (1,), (2,)),
    "ordbeta": Kind("ordbeta", (2, -2, 2), (2, 1.5, 1.5)),
    "weibull": Kind("weibull", (0.5,), (1.5,)),
    "beta": Kind("beta", (2.5,), (2.5,)),
    "betabinomial": Kind("betabinomial", (2,), (3,)),
    "tweedie": Kind("tweedie", (0.3, 0), (1.5, 2)),
    "student": Kind("student", (0, 1.5), (3, 1.5)),
    "ordinal": Kind("ordinal", (-1, 0.3, 1.5), (0.6, 0.6, 0.6)),
}
KINDS = (
    {
        name: _PLAIN[name]
        for name in _PLAIN
        if name not in ("poisson", "binomial", "gaussian", "gamma", "lognormal")
    }
    | {
        f"inflated-{name}": replace(_PLAIN[name], zero="inflated")
        for name in ("poisson", "negbin", "nbinom1", "binomial", "betabinomial")
    }
    | {
        f"hurdle-{name}": replace(_PLAIN[name], zero="hurdle")
        for name in (
            "poisson",
            "negbin",
            "nbinom1",
            "binomial",
            "betabinomial",
            "tweedie",
            "gamma",
            "lognormal",
            "beta",
        )
    }
    | {
        f"dispersion-{name}": replace(_PLAIN[name], dispersion=True)
        for name in ("gaussian", "negbin", "beta", "ordinal")
    }
)


class Tally(NamedTuple):
    fits: int
    converged: int
    pairs: int
    below: int  # pairs in which the larger model ends below the one nested in it


def problem_of(kind: Kind, y: Response, columns: Array) -> Problem:
    """The mean has all three columns; a zero or dispersion part, the intercept and the covariate."""
    likelihood, predictors = kind.likelihood(), [Predictor(ModelMatrix(columns))]
    for k in range(len(likelihood.family.parts)):
        first, varies = predictors[-1].slots.stop, kind.has_slope(k)
        predictors.append(
            Predictor(ModelMatrix(columns[:2]), first) if varies else Predictor.own(len(y), first)
        )
    return Problem(likelihood, y, tuple(predictors))


def simulate(kind: Kind, rng: np.random.Generator, rows: int, awkward: bool) -> tuple[Problem, Array]:
    """A problem and its true coefficients. Awkward ones have skew, extreme parameters, or few zeros."""
    family = kind.likelihood().family
    while True:
        x = rng.exponential(size=rows) - 1 if awkward and rng.uniform() < 0.3 else rng.normal(size=rows)
        columns = np.array([np.ones(rows), x, np.arange(rows) % 3 == 0])
        trials = rng.integers(3, 25, rows).astype(float) if family.weights_are == "trials" else None
        blank = problem_of(kind, Response(np.zeros(rows), trials), columns)
        mean = [(family.scale == "log") * 1.0, 0.4, -0.3]
        own = [[value, 0.3][: 1 + kind.has_slope(k)] for k, value in enumerate(kind.usual)]
        last = {"zero": ([-1, 0.5], [2.5, 1]), "dispersion": ([0, 0.3], [0, 0.3])}
        usual, stray = next((last[part] for part in family.parts if part in last), ([], []))
        truth = np.concatenate([mean, *own, usual])
        if awkward:
            spread = [[value, 0.3][: len(part)] for value, part in zip(kind.spread, own, strict=True)]
            reach = np.concatenate([[1.5, 0.4, 0.5], *spread, stray])
            truth += reach * rng.uniform(-1, 1, len(truth))
        if family.intercepts:
            truth[0] = 0
        values = family.draw(rng, blank.y, *blank.likelihood.scales(*blank.etas(truth)))
        # glmflow drops a class that no row has, and a handful of values above zero can be fitted exactly.
        if np.count_nonzero(values) >= 8 and len(np.unique(values)) > len(family.intercepts):
            return replace(blank, y=blank.y.with_values(values)), truth


def models_of(kind: Kind, left: str) -> dict[str, object]:
    """A grid of every subset of the slopes."""
    keys: dict[str, object] = {
        "formula": [f"{left} ~ {right}" for right in ("1", "x", "g", "x + g")],
        "family": kind.family,
        "link": kind.likelihood().link.name,
    }
    part = {"inflated": "zero_inflation", "hurdle": "hurdle", None: "dispersion"}[kind.zero]
    return keys | ({part: ["~ 1", "~ x"]} if kind.zero or kind.dispersion else {})


def tally(kind: Kind, problem: Problem) -> Tally:
    """Through the stages, as named models beside those of the simpler kinds."""
    y, (_, x, g) = problem.y, problem.mean.columns.values
    data = pd.DataFrame({"y": y.values, "n": y.size, "x": x, "g": g})
    left = "y" if y.trials is None else "cbind(y, n - y)"
    models = {f"m{j}": models_of(one, left) for j, one in enumerate([kind, *kind.simpler()])}
    factors = {"y": sorted(set(y.values))} if problem.likelihood.family.intercepts else {}
    spec = load_spec({"data": {"factors": factors}, "models": models, "validate": False})
    plan = stages.plan(spec, stages.read_inputs(spec, data))
    (study,) = stages.rank(plan, [stages.fit(plan, shard) for shard in range(plan.shards)]).studies
    ranking, everyone = study.ranking, np.arange(len(study.comparison))
    own = np.array([number for name, number in study.comparison.named.items() if name.startswith("m0")])
    loglik = np.where(ranking.usable, ranking.loglik, np.nan)
    gap = (loglik[own] - loglik[:, None])[study.case.nesting.inside(everyone, own)]
    return Tally(
        len(own), int(ranking.usable[own].sum()), int(np.isfinite(gap).sum()), int(np.sum(gap < -SLACK))
    )


def stress(name: str, sets: int) -> Tally:
    problems = (awkward_problem(name, seed) for seed in range(sets))
    return Tally(*map(sum, zip(*(tally(KINDS[name], problem) for problem in problems), strict=True)))


def awkward_problem(name: str, seed: int) -> Problem:
    rng = np.random.default_rng([seed, *name.encode()])
    return simulate(KINDS[name], rng, AWKWARD_ROWS[seed % len(AWKWARD_ROWS)], awkward=True)[0]


def coverage(name: str, sets: int) -> float:
    """The share of 95% Wald limits, over the coefficients that a table lists, that hold the true value."""
    rng, covered = np.random.default_rng(list(name.encode())), []
    for _ in range(sets):
        problem, truth = simulate(KINDS[name], rng, REGULAR_ROWS, awkward=False)
        thresholds = bool(problem.likelihood.family.intercepts)
        listed = np.concatenate([[thresholds or not p.constant] * len(p.columns) for p in problem.predictors])
        intercepts = [one.first for one in problem.predictors if thresholds and not one.constant]
        mask = np.isin(np.arange(problem.size), intercepts, invert=True)
        fits = fit(problem, Batch(mask[None]))
        within = np.abs(fits.coefficients[0] - truth) < ndtri(0.975) * np.sqrt(fits.variances[0])
        covered.append((within & fits.usable)[listed & mask])
    return float(np.mean(covered))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", default=list(KINDS))
    parser.add_argument("--sets", type=int, default=200)
    arguments = parser.parse_args()
    print("| Model | Fits | Converged | Nested pairs | Out of order | Coverage |\n" + "| --- " * 6 + "|")
    for name in arguments.kinds:
        fits, converged, pairs, below = stress(name, arguments.sets)
        cells = (
            f"{fits:,}",
            f"{converged / fits:.1%}",
            f"{pairs:,}",
            str(below),
            f"{coverage(name, arguments.sets):.1%}",
        )
        print(f"| {' | '.join((name, *cells))} |", flush=True)


if __name__ == "__main__":
    main()
