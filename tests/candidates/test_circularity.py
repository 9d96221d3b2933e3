"""The response may not predict its own zeros or its own spread, in any form."""

import numpy as np
import pandas as pd
import pytest

import glmflow


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"y": rng.poisson(2, 40), "z": rng.poisson(9, 40) + 1, "x": rng.uniform(1, 2, 40)})
    return table.assign(n=table["y"] + table["z"], year=np.arange(40))


def analyse(rows, left, family, part, **derive):
    key, right = part.split(": ")
    model = {"formula": f"{left} ~ 1", "family": family, key: right}
    return glmflow.analyse({"data": {"derive": derive}, "models": {"m": model}, "validate": False}, rows)


@pytest.mark.parametrize(
    ("left", "family", "part", "derive"),
    [
        ("y", "poisson", "hurdle: ~ x + I(y > 0)", {}),
        ("y", "negbin", "dispersion: ~ offset(log1p(y))", {}),
        ("y", "poisson", "zero_inflation: ~ x:seen", {"some": "y > 0", "seen": "!some"}),
        ("log(z)", "gaussian", "dispersion: ~ z", {}),
        ("logged", "gaussian", "dispersion: ~ sqrt(z)", {"logged": "log(z)"}),
        ("z / x", "gamma", "dispersion: ~ log(z)", {}),
        ("z - x", "gaussian", "dispersion: ~ z + x", {}),
        ("cbind(y, n - y)", "betabinomial", "dispersion: ~ y", {}),
        ("cbind(y, z)", "binomial", "zero_inflation: ~ z", {}),
    ],
)
def test_a_part_that_is_told_the_response_is_refused(rows, left, family, part, derive):
    with pytest.raises(glmflow.GlmflowError, match="depends on the response"):
        analyse(rows, left, family, part, **derive)


@pytest.mark.parametrize(
    ("left", "family", "part", "derive"),
    [
        ("z / x", "gamma", "dispersion: ~ log(x)", {}),
        ("z - x", "gaussian", "dispersion: ~ x", {}),
        ("cbind(y, n - y)", "binomial", "zero_inflation: ~ log(n)", {}),
        ("cbind(y, z)", "binomial", "zero_inflation: ~ log(total)", {"total": "z + y"}),
        ("y", "poisson", "hurdle: ~ before", {"before": "lag(y, order = year)"}),
    ],
)
def test_trials_effort_and_an_earlier_response_are_predictors(rows, left, family, part, derive):
    assert analyse(rows, left, family, part, **derive).ranking["rank"].tolist() == [1]


def test_one_of_several_responses_is_refused_alone(rows):
    models = {"plain": "~ 1", "hurdle": {"formula": "~ 1", "hurdle": "~ many"}}
    spec = {
        "data": {"derive": {"many": "z > 9"}},
        "response": ["y", "z"],
        "family": "poisson",
        "models": models,
    }
    ranking = glmflow.analyse(spec | {"validate": False}, rows).ranking
    assert set(ranking.dropna(subset="rank")["response"]) == {"y"}
