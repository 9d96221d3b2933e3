"""How often the checks flag a true model, and how often they catch a false one.

python benchmarks/check_rates.py [--reports 200] [--only TEXT] [sound | misfit]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from glmflow import stages
from glmflow.arrays import Array
from glmflow.checks.tables import check_tables
from glmflow.spec.load import load_spec

GROUP_SIZE = 8
Rng = np.random.Generator


@dataclass(frozen=True)
class Survey:
    """Predictors, places and times, and the linear predictor that is true of them."""

    frame: pd.DataFrame
    eta: Array
    rng: Rng

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self.frame[name], float)

    def noise(self) -> Array:
        return self.rng.standard_normal(len(self.eta))

    def by(self, factor: str) -> Array:
        """A standard normal effect for each level."""
        codes = self.frame[factor].to_numpy()
        return np.asarray(self.rng.standard_normal(codes.max() + 1)[codes])

    def negbin(self, eta: Array, theta: float) -> Array:
        return np.asarray(self.rng.poisson(self.rng.gamma(theta, np.exp(eta) / theta)), float)

    def kept(self, share: float) -> Array:
        return (self.rng.random(len(self.eta)) < share).astype(float)

    def patches(self) -> Array:
        phases = self.rng.uniform(0, 2 * np.pi, 2)
        return np.asarray(np.sin(6 * self["east"] + phases[0]) + np.sin(6 * self["north"] + phases[1]))

    def drift(self, memory: float) -> Array:
        """An autoregressive series in the order of `day`."""
        values = self.noise()
        for step in range(1, len(values)):
            values[step] += memory * values[step - 1]
        return values[self.frame["day"].to_numpy()]


@dataclass(frozen=True)
class Scenario:
    """`caught_by` names the check that must object. With none, the model is true."""

    name: str
    draw: Callable[[Survey], Any]
    settings: dict[str, Any] = field(default_factory=dict)
    sizes: tuple[int, ...] = (40, 200, 1000)
    terms: str = "x + f"
    caught_by: str = ""
    is_crowded: bool = False  # so that `sample_size` is right to object


def survey(n: int, rng: Rng) -> Survey:
    x, f = rng.standard_normal(n), rng.permutation(n) % 3
    columns = {"x": x, "z": rng.uniform(-1, 1, n), "f": np.array(list("abc"))[f], "day": rng.permutation(n)}
    columns |= {"east": rng.random(n), "north": rng.random(n), "trials": rng.integers(4, 16, n)}
    columns |= {
        "g": np.arange(n) // GROUP_SIZE,
        "h": rng.integers(12, size=n),
        "pair": np.arange(n) // 2,
        "block": np.arange(n) // 4,
        "stand": np.where(np.arange(n) < n // 3, np.arange(n), n // 3 + np.arange(n) // GROUP_SIZE),
        "visit": np.arange(n) % GROUP_SIZE,
        "altitude": 4 * (np.arange(n) // GROUP_SIZE) / (n // GROUP_SIZE) - 2,
    }
    return Survey(pd.DataFrame(columns), 0.5 * x + 0.4 * (f == 1), rng)


def _successes(s: Survey, chance: Array) -> Array:
    return np.asarray(s.rng.binomial(s.frame["trials"], chance) / s["trials"])


def _beta(s: Survey, precision: float) -> Array:
    return np.asarray(s.rng.beta(precision * expit(s.eta), precision * expit(-s.eta)))


def _tweedie(s: Survey) -> Array:
    return np.asarray(s.rng.gamma(s.rng.poisson(2 * np.exp(s.eta / 2)), np.exp(s.eta / 2) / 2))


def _hurdle(s: Survey) -> Array:
    from scipy.stats import poisson

    mean = np.exp(1 + s.eta)
    return np.asarray(poisson.ppf(s.rng.uniform(np.exp(-mean), 1), mean) * s.kept(0.7))


def _by_altitude(s: Survey, bend: float) -> Array:
    """With a predictor that is constant within groups."""
    return s.eta + s["altitude"] / 2 - bend * s["altitude"] ** 2 + s.by("g") / 2


def _visits(s: Survey, memory: float) -> Array:
    """An autoregressive series in each group."""
    values = s.noise().reshape(-1, GROUP_SIZE)
    for visit in range(1, GROUP_SIZE):
        values[:, visit] += memory * values[:, visit - 1]
    return values.ravel()


BY_ALTITUDE = "x + f + altitude + (1 | g)"
POISSON, NEGBIN, BINARY = {"family": "poisson"}, {"family": "negbin"}, {"family": "binomial"}
TRIALS = {"family": "binomial", "weights": "trials"}
GROUPED, LARGE, MIXED, ONE = "x + f + (1 | g)", (200, 1000), (80, 400), (200,)

SOUND = [
    Scenario("gaussian", lambda s: s.eta + s.noise(), sizes=(20, 40, 200, 1000)),
    Scenario(
        "gaussian, weighted", lambda s: s.eta + s.noise() / np.sqrt(s["trials"]), {"weights": "trials"}, ONE
    ),
    Scenario(
        "gaussian, dispersion", lambda s: s.eta + s.noise() * np.exp(s["x"] / 2), {"dispersion": "~ x"}, ONE
    ),
    Scenario("lognormal", lambda s: np.exp(s.eta + s.noise()), {"family": "lognormal"}, ONE),
    Scenario("student", lambda s: s.eta + s.rng.standard_t(4, len(s.eta)), {"family": "student"}),
    Scenario("gamma", lambda s: s.rng.gamma(2, np.exp(s.eta)), {"family": "gamma", "link": "log"}),
    Scenario(
        "inverse gaussian",
        lambda s: s.rng.wald(np.exp(s.eta), 4),
        {"family": "inverse_gaussian", "link": "log"},
        ONE,
    ),
    Scenario("poisson", lambda s: s.rng.poisson(np.exp(1.5 + s.eta)), POISSON),
    Scenario("poisson, sparse", lambda s: s.rng.poisson(np.exp(2 * s.eta - 1.5)), POISSON),
    Scenario("negbin", lambda s: s.negbin(1.5 + s.eta, 1.5), NEGBIN),
    Scenario(
        "nbinom1",
        lambda s: s.rng.poisson(s.rng.gamma(np.exp(1.5 + s.eta) / 2, 2)),
        {"family": "nbinom1"},
        ONE,
    ),
    Scenario(
        "quasipoisson",
        lambda s: s.rng.poisson(s.rng.gamma(np.exp(1.5 + s.eta) / 3, 3)),
        {"family": "quasipoisson"},
    ),
    Scenario(
        "zero-inflated", lambda s: s.negbin(1.5 + s.eta, 3) * s.kept(0.7), NEGBIN | {"zero_inflation": "~ 1"}
    ),
    Scenario("hurdle", _hurdle, POISSON | {"hurdle": "~ 1"}, ONE),
    Scenario("0/1", lambda s: s.rng.binomial(1, expit(s.eta)), BINARY, LARGE),
    Scenario("0/1, rare", lambda s: s.rng.binomial(1, expit(2 * s.eta - 3)), BINARY, (1000,)),
    Scenario("binomial", lambda s: _successes(s, expit(s.eta)), TRIALS),
    Scenario("betabinomial", lambda s: _successes(s, _beta(s, 5)), TRIALS | {"family": "betabinomial"}, ONE),
    Scenario(
        "quasibinomial", lambda s: _successes(s, _beta(s, 8)), TRIALS | {"family": "quasibinomial"}, ONE
    ),
    Scenario("beta", lambda s: _beta(s, 8), {"family": "beta"}, ONE),
    Scenario("tweedie", _tweedie, {"family": "tweedie"}, ONE),
    Scenario(
        "ordinal",
        lambda s: 1 + np.digitize(s.rng.logistic(2 * s.eta), [-1, 0.3, 1.5]),
        {"family": "ordinal"},
        ONE,
    ),
    Scenario("smooth", lambda s: s.eta + np.sin(2 * s["x"]) + s.noise(), {}, ONE, "s(x) + f"),
    Scenario("mixed gaussian", lambda s: s.eta + 2 * s.by("g") + s.noise(), {}, MIXED, GROUPED),
    Scenario(
        "mixed slopes",
        lambda s: s.eta + s.by("g") + s.by("g") * s["x"] + s.noise(),
        {},
        MIXED,
        "x + f + (x | g)",
    ),
    Scenario(
        "mixed crossed", lambda s: s.eta + s.by("g") + s.by("h") + s.noise(), {}, ONE, GROUPED + " + (1 | h)"
    ),
    Scenario(
        "mixed poisson", lambda s: s.rng.poisson(np.exp(1 + s.eta + s.by("g"))), POISSON, MIXED, GROUPED
    ),
    Scenario("mixed negbin", lambda s: s.negbin(1 + s.eta + s.by("g"), 2), NEGBIN, ONE, GROUPED),
    Scenario("mixed 0/1", lambda s: s.rng.binomial(1, expit(s.eta + s.by("g"))), BINARY, LARGE, GROUPED),
    Scenario(
        "mixed, repeated visits", lambda s: s.eta + s.by("g") + s.noise(), {"time": "visit"}, ONE, GROUPED
    ),
    Scenario(
        "fixed sites, repeated visits",
        lambda s: s.eta + s.by("g") + s.noise(),
        {"time": "visit"},
        ONE,
        "x + f + factor(g)",
    ),
    Scenario(
        "fixed pairs",
        lambda s: s.eta + s.by("pair") + s.noise(),
        {},
        ONE,
        "x + f + factor(pair)",
        is_crowded=True,
    ),
    Scenario(
        "fixed blocks of four",
        lambda s: s.eta + s.by("block") + s.noise(),
        {},
        ONE,
        "x + f + factor(block)",
        is_crowded=True,
    ),
    Scenario(
        "levels of one row",
        lambda s: s.eta + s.by("stand") + s.noise(),
        {},
        ONE,
        "x + f + factor(stand)",
        is_crowded=True,
    ),
    Scenario(
        "levels of one row, gamma",
        lambda s: s.rng.gamma(5, np.exp(s.eta + s.by("stand") / 2) / 5),
        {"family": "gamma", "link": "log"},
        ONE,
        "x + f + factor(stand)",
        is_crowded=True,
    ),
    Scenario(
        "fixed pairs, poisson",
        lambda s: s.rng.poisson(np.exp(3 + s.eta + s.by("pair") / 2)),
        {"family": "poisson"},
        ONE,
        "x + f + factor(pair)",
        is_crowded=True,
    ),
    Scenario("mixed, by altitude", lambda s: _by_altitude(s, 0) + s.noise(), {}, MIXED, BY_ALTITUDE),
    Scenario(
        "mixed poisson, by altitude",
        lambda s: s.rng.poisson(np.exp(1 + _by_altitude(s, 0))),
        POISSON,
        ONE,
        BY_ALTITUDE,
    ),
    Scenario(
        "mixed 0/1, by altitude",
        lambda s: s.rng.binomial(1, expit(2 * _by_altitude(s, 0))),
        BINARY,
        (400,),
        BY_ALTITUDE,
    ),
    Scenario("rounded to one sd", lambda s: np.round(s.eta / 4 + s.noise()), sizes=(100, 1000)),
    Scenario(
        "rounded lognormal",
        lambda s: np.round(np.exp(2 + (s.eta + s.noise()) / 4)),
        {"family": "lognormal"},
        ONE,
    ),
]


def _misfit(
    name: str, check: str, draw: Callable[[Survey], Any], settings: dict[str, Any], terms: str = "x + f"
) -> Scenario:
    return Scenario(name, draw, settings, ONE, terms, check)


MISFIT = [
    _misfit("negbin counts as poisson", "dispersion", lambda s: s.negbin(1.5 + s.eta, 4), POISSON),
    _misfit("sparse negbin counts as poisson", "dispersion", lambda s: s.negbin(s.eta - 0.5, 0.7), POISSON),
    _misfit("betabinomial as binomial", "dispersion", lambda s: _successes(s, _beta(s, 8)), TRIALS),
    _misfit("binomial counts as poisson", "dispersion", lambda s: s.rng.binomial(8, expit(s.eta)), POISSON),
    _misfit(
        "20% added zeros, poisson",
        "zero_inflation",
        lambda s: s.rng.poisson(np.exp(1 + s.eta)) * s.kept(0.8),
        POISSON,
    ),
    _misfit(
        "25% added zeros, negbin", "zero_inflation", lambda s: s.negbin(2 + s.eta, 3) * s.kept(0.75), NEGBIN
    ),
    _misfit("lognormal as gaussian", "uniformity", lambda s: np.exp(s.eta + s.noise()), {}),
    _misfit("skewed errors", "shapiro_wilk", lambda s: s.eta + s.rng.gamma(3, size=len(s.eta)), {}),
    _misfit("one row 6 sd out", "outliers", lambda s: s.eta + np.r_[6, s.noise()[1:]], {}),
    _misfit("spread grows with x", "breusch_pagan", lambda s: s.eta + s.noise() * np.exp(0.4 * s["x"]), {}),
    _misfit("curve, gaussian", "residual_pattern", lambda s: s.eta + 0.4 * s["x"] ** 2 + s.noise(), {}),
    _misfit(
        "curve, poisson",
        "residual_pattern",
        lambda s: s.rng.poisson(np.exp(1.5 + s.eta - 0.3 * s["x"] ** 2)),
        POISSON,
    ),
    _misfit(
        "curve, 0/1",
        "residual_pattern",
        lambda s: s.rng.binomial(1, expit(1 + s.eta - 1.2 * s["x"] ** 2)),
        BINARY,
    ),
    _misfit("patches in space", "moran", lambda s: s.eta + 0.6 * s.patches() + s.noise(), {}),
    _misfit("AR(1) errors of 0.4", "autocorrelation", lambda s: s.eta + s.drift(0.4), {}),
    _misfit("a level with no successes", "separation", lambda s: s.kept(0.6) * (s.frame["f"] != "c"), BINARY),
    _misfit("near copies of x", "vif", lambda s: s.eta + s.noise(), {}, "x + copy"),
    _misfit("rare outcome", "sample_size", lambda s: s.kept(0.1), BINARY),
    _misfit(
        "mixed, negbin as poisson",
        "dispersion",
        lambda s: s.negbin(1.5 + s.eta + s.by("g"), 3),
        POISSON,
        GROUPED,
    ),
    _misfit(
        "mixed, added zeros",
        "zero_inflation",
        lambda s: s.rng.poisson(np.exp(1.5 + s.eta + s.by("g") / 2)) * s.kept(0.8),
        POISSON,
        GROUPED,
    ),
    _misfit(
        "mixed, curve",
        "residual_pattern",
        lambda s: s.eta + 0.5 * s["x"] ** 2 + 2 * s.by("g") + s.noise(),
        {},
        GROUPED,
    ),
    _misfit(
        "spread grows with x, in fixed blocks of four",
        "residual_pattern",
        lambda s: s.eta + s.by("block") + np.exp(0.7 * s["x"]) * s.noise(),
        {},
        "x + f + factor(block)",
    ),
    _misfit(
        "skewed errors, with levels of one row",
        "shapiro_wilk",
        lambda s: s.eta + s.by("stand") + s.rng.exponential(size=len(s.eta)),
        {},
        "x + f + factor(stand)",
    ),
    _misfit(
        "omitted slope, gaussian",
        "random_slopes",
        lambda s: s.eta + s.by("g") + 0.7 * s.by("g") * s["x"] + s.noise(),
        {},
        GROUPED,
    ),
    _misfit(
        "omitted slope, poisson",
        "random_slopes",
        lambda s: s.rng.poisson(np.exp(1.5 + s.eta + 0.5 * s.by("g") + 0.4 * s.by("g") * s["x"])),
        POISSON,
        GROUPED,
    ),
    Scenario(
        "omitted slope, 0/1",
        lambda s: s.rng.binomial(1, expit(s.eta + s.by("h") + s.by("h") * s["x"])),
        BINARY,
        (600,),
        "x + f + (1 | h)",
        "random_slopes",
    ),
    _misfit(
        "curve among groups", "group_effects", lambda s: _by_altitude(s, 0.7) + s.noise(), {}, BY_ALTITUDE
    ),
    _misfit(
        "curve among groups, poisson",
        "group_effects",
        lambda s: s.rng.poisson(np.exp(2.5 + _by_altitude(s, 0.6))),
        POISSON,
        BY_ALTITUDE,
    ),
    _misfit(
        "one group 7 sd out",
        "group_effects",
        lambda s: s.eta + np.where(s["g"] == 3, 7, s.by("g")) + s.noise(),
        {},
        GROUPED,
    ),
    _misfit(
        "AR(1) of 0.5 in fixed sites",
        "autocorrelation",
        lambda s: s.eta + s.by("g") + _visits(s, 0.5),
        {"time": "visit"},
        "x + f + factor(g)",
    ),
    _misfit(
        "offset not logged",
        "offset_scale",
        lambda s: s.negbin(s.eta + np.log(s["trials"]), 4),
        NEGBIN,
        "x + f + offset(trials)",
    ),
]


def flagged(scenario: Scenario, n: int, seed: int) -> set[str]:
    """The checks that warn or fail in one report: of the true terms, and of those with an idle one added."""
    drawn = survey(n, np.random.default_rng([seed, n, *scenario.name.encode()]))
    frame = drawn.frame.assign(y=scenario.draw(drawn), copy=drawn["x"] + drawn.noise() / 5)
    settings = dict(scenario.settings)
    data = {"coordinates": ["east", "north"], "time": settings.pop("time", "day")}
    formulas = {"plain": f"y ~ {scenario.terms}", "global": f"y ~ z + {scenario.terms}"}
    models = {name: {"formula": formula, **settings} for name, formula in formulas.items()}
    spec = load_spec({"data": data, "models": models, "seed": seed})
    plan = stages.plan(spec, stages.read_inputs(spec, frame))
    (study,) = stages.rank(plan, [stages.fit(plan, shard) for shard in range(plan.shards)]).studies
    checks = check_tables(study).tables["checks"]
    found = set(checks["check"][checks["verdict"] != "ok"])
    return found - {"sample_size"} if scenario.is_crowded else found


def rates(scenarios: list[Scenario], reports: int) -> Iterator[str]:
    for scenario in scenarios:
        for n in scenario.sizes:
            found = [flagged(scenario, n, seed) for seed in range(1, reports + 1)]
            hits = sum(scenario.caught_by in own if scenario.caught_by else bool(own) for own in found)
            commonest = Counter(check for own in found for check in own).most_common(3)
            causes = scenario.caught_by or ", ".join(f"{check} {count}" for check, count in commonest)
            yield f"| {scenario.name} | {n} | {hits / reports:.1%} | {causes} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", nargs="?", choices=("sound", "misfit"), default="sound")
    parser.add_argument("--reports", type=int, default=200)
    parser.add_argument("--only", default="", help="scenarios whose name holds this text")
    arguments = parser.parse_args()
    scenarios = [
        one for one in (SOUND if arguments.kind == "sound" else MISFIT) if arguments.only in one.name
    ]
    if arguments.kind == "sound":
        print("| True model | Rows | Reports flagged | Commonest flags |")
    else:
        print("| Misfit | Rows | Caught | By the check |")
    print("| --- | --- | --- | --- |")
    for line in rates(scenarios, arguments.reports):
        print(line, flush=True)


if __name__ == "__main__":
    main()
