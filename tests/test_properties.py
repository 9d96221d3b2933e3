"""What must hold for any data. Set GLMFLOW_EXAMPLES=200 to try many more than a test run does."""

import os
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit

import glmflow

pytestmark = pytest.mark.long

QUICK = settings(
    max_examples=int(os.environ.get("GLMFLOW_EXAMPLES", 2)),
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # a seed does not shrink
)
SEEDS = st.integers(0, 2**32)
CLOSE = 1e-4  # in log-likelihood


def counts(rng, eta):
    return rng.negative_binomial(3, 3 / (3 + np.exp(1 + eta)))


def with_zeros(rng, eta):
    return counts(rng, eta) * (rng.random(len(eta)) > 0.25)


def normal(rng, eta):
    return rng.normal(eta)


def positive(rng, eta):
    return rng.gamma(4, np.exp(eta) / 4)


def binary(rng, eta):
    return rng.binomial(1, expit(eta))


def successes(rng, eta):
    return rng.binomial(10, expit(rng.normal(eta, 0.6)))


def shares(rng, eta):
    return rng.beta(20 * expit(eta), 20 * expit(-eta))


TRIALS = "cbind(y, 10 - y)"
# How the response is drawn, the keys of every candidate, and the terms that they all have.
KINDS = {
    "gaussian": (normal, {}),
    "weighted": (normal, {"weights": "w"}),
    "student": (lambda rng, eta: eta + rng.standard_t(4, len(eta)), {"family": "student"}),
    "lognormal": (positive, {"family": "lognormal"}),
    "gamma": (positive, {"family": "gamma", "link": "log"}),
    "inverse_gaussian": (positive, {"family": "inverse_gaussian", "link": "log"}),
    "tweedie": (lambda rng, eta: rng.gamma(rng.poisson(2 * np.exp(eta))), {"family": "tweedie"}),
    "poisson": (counts, {"family": "poisson"}, "offset(log(w))"),
    "quasipoisson": (counts, {"family": "quasipoisson"}),
    "negbin": (counts, {"family": "negbin"}),
    "nbinom1": (counts, {"family": "nbinom1"}),
    "binary": (binary, {"family": "binomial"}),
    "cloglog": (successes, {"family": "binomial", "link": "cloglog", "response": TRIALS}),
    "betabinomial": (successes, {"family": "betabinomial", "response": TRIALS}),
    "beta": (shares, {"family": "beta"}),
    "ordinal": (lambda rng, eta: np.digitize(rng.logistic(eta), [-1, 0, 1]), {"family": "ordinal"}),
    "zero_inflated": (with_zeros, {"family": "poisson", "zero_inflation": "~ x"}),
    "hurdle": (with_zeros, {"family": "negbin", "hurdle": "~ f"}),
    "dispersion": (normal, {"dispersion": "~ z"}),
    "random_intercept": (normal, {}, "(1 | g)"),
    "random_slope": (normal, {}, "(z | g)"),
    "random_counts": (counts, {"family": "negbin"}, "(1 | g)"),
    "random_binary": (binary, {"family": "binomial"}, "(1 | g)"),
    "smooth": (normal, {}, "s(t, k = 6)"),
    "smooth_counts": (counts, {"family": "poisson"}, 's(t, bs = "cr", k = 6)'),
}
TERMS = {
    "null": [],
    "slope": ["x"],
    "levels": ["f"],
    "additive": ["x", "f"],
    "crossed": ["x", "f", "x:f"],
    "full": ["x", "z", "f", "x:f", "x:z"],
}
each_kind = pytest.mark.parametrize("kind", KINDS)


@dataclass(frozen=True)
class Analysis:
    kind: str
    data: pd.DataFrame
    terms: dict
    data_keys: dict

    def ranking(self):
        _, keys, *always = KINDS[self.kind]
        keys = dict(keys)
        left = keys.pop("response", "y")
        models = {
            name: {"formula": f"{left} ~ {' + '.join([*terms, *always]) or 1}", **keys}
            for name, terms in self.terms.items()
        }
        spec = {"data": self.data_keys, "models": models, "validate": False, "report": {"detail": ["null"]}}
        data = None if "path" in self.data_keys else self.data
        return glmflow.analyse(spec, data, jobs=1).ranking.set_index("model")


def drawn(kind, rng):
    n = int(rng.integers(80, 160))
    x, z, t = rng.normal(size=(3, n))
    f, g = rng.permutation(n) % 3, rng.permutation(n) % 10
    eta = rng.normal(0, 0.2, 4) @ [x, z, f == 1, np.sin(2 * t)] + rng.normal(0, 0.4, 10)[g]
    data = pd.DataFrame({"y": KINDS[kind][0](rng, eta), "x": x, "z": z, "t": t, "w": rng.uniform(1, 2, n)})
    data = data.assign(f=np.array(["heath", "moor", "wood"])[f], g=[f"plot {one}" for one in g])
    data.loc[rng.integers(n, size=3), "z"] = np.nan
    return Analysis(kind, data, TERMS, {})


def shuffled(analysis, rng, _folder):
    data = analysis.data.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
    terms = {
        str(name): [":".join(rng.permutation(term.split(":"))) for term in rng.permutation(TERMS[name])]
        for name in rng.permutation(list(TERMS))
    }
    return replace(analysis, data=data, terms=terms)


def in_other_units(analysis, rng, _folder):
    """Each predictor becomes a year, or is scaled by as much as a billion, or both."""
    data = analysis.data.copy()
    for name in "xzt":
        data[name] = (data[name] + rng.choice([0, 2000])) * rng.choice([1e-9, 1, -1e3, 1e9])
    return replace(analysis, data=data)


def with_another_baseline(analysis, rng, _folder):
    factors = {name: rng.permutation(analysis.data[name].unique().tolist()).tolist() for name in "fg"}
    return replace(analysis, data_keys={"factors": factors})


def in_another_dialect(analysis, rng, folder):
    separator, decimal = [(",", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", ".")][rng.integers(5)]
    analysis.data.to_csv(
        folder / "data.txt",
        sep=separator,
        decimal=decimal,
        index=rng.random() < 0.5,
        na_rep=str(rng.choice(["", "NA"])),
        quoting=int(rng.integers(3)),
        lineterminator=str(rng.choice(["\n", "\r\n"])),
        encoding=str(rng.choice(["utf-8", "utf-8-sig", "utf-16"])),
    )
    return replace(analysis, data_keys=analysis.data_keys | {"path": str(folder / "data.txt")})


def assert_coherent(ranking, kind):
    assert ranking["rank"].notna().all(), ranking[["status", "note"]]
    assert ranking["weight"].sum() == pytest.approx(1, abs=1e-12)
    assert ranking["delta"].is_monotonic_increasing
    if not kind.startswith("smooth"):  # a penalised fit does not maximise the likelihood
        loglik = ranking["loglik"]
        nested = [(small, large) for small in TERMS for large in TERMS if {*TERMS[small]} < {*TERMS[large]}]
        assert not [pair for pair in nested if loglik[pair[0]] > loglik[pair[1]] + CLOSE], loglik


@each_kind
@QUICK
@given(seed=SEEDS)
def test_the_ranking_is_coherent_and_ignores_how_the_problem_is_written(kind, tmp_path_factory, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("dialect")
    analysis = drawn(kind, rng)
    before = analysis.ranking()
    assert_coherent(before, kind)
    for rewrite in (shuffled, in_other_units, with_another_baseline, in_another_dialect):
        analysis = rewrite(analysis, rng, folder)
    after = analysis.ranking()
    assert_coherent(after, kind)
    columns = ["n", "df", "loglik", "delta", "weight", "extends", "status"]
    pd.testing.assert_frame_equal(after.loc[before.index, columns], before[columns], rtol=0, atol=10 * CLOSE)


@pytest.mark.parametrize("kind", ["gaussian", "negbin", "binary"])
@QUICK
@given(seed=SEEDS)
def test_a_dredge_gives_each_model_what_it_gets_by_name(kind, seed):
    rng = np.random.default_rng(seed)
    analysis = in_other_units(drawn(kind, rng), rng, None)
    formula = f"y ~ {' + '.join(rng.permutation(TERMS['full']))}"
    spec = {"dredge": {"formula": formula, **KINDS[kind][1]}, "validate": False}
    dredged = glmflow.analyse(spec, analysis.data, jobs=1).ranking
    assert dredged["weight"].sum() == pytest.approx(1, abs=1e-12)
    for loglik in analysis.ranking()["loglik"]:
        assert (dredged["loglik"] - loglik).abs().min() < CLOSE


@pytest.mark.parametrize("seed", [10, 17, 21])
def test_an_interaction_of_years_does_not_look_like_separation(seed):
    rng = np.random.default_rng(seed)
    analysis = in_other_units(shuffled(drawn("ordinal", rng), rng, None), rng, None)
    assert set(analysis.ranking()["status"]) == {"ok"}
