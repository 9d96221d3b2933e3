import json
import math

import pandas as pd
import pytest

from glmflow.results.summary import Summary
from glmflow.spec.load import load_spec


def invented_summary(*models, null=None, dropped=0):
    """A summary of invented numbers. Each model is a dict of ranking columns, best first."""
    usual = {"set": 1, "formula": "y ~ x", "family": "poisson", "link": "log", "n": 50, "df": 2.0}
    usual |= {"delta": math.nan, "extends": None, "status": "ok", "note": None, "cum_weight": math.nan}
    ranking = pd.DataFrame([usual | model for model in models])
    by_set = ranking.groupby("set")["delta"]
    ranking = ranking.assign(
        set=ranking["set"].astype("Int64"),
        rank=by_set.rank(method="first").astype("Int64"),
        AICc=100 + ranking["delta"],
        loglik=-48 - ranking["delta"] / 2,
        weight=by_set.transform(lambda delta: math.e ** (-delta / 2) / (math.e ** (-delta / 2)).sum()),
    )
    names = ranking[["model"]]
    estimate = {"part": "mean", "term": "x", "estimate": -0.51234, "std_error": 0.1234, "statistic": -4.15}
    estimate |= {"p_value": 3e-5, "conf_low": -0.7542, "conf_high": -0.2705, "df": math.inf, "note": None}
    terms = ranking[["model", "set"]].assign(**{"(Intercept)": 1.2345, "x": -0.51234})
    tables = {
        "ranking": ranking,
        "selection": terms.join(ranking[["df", "loglik", "AICc", "delta", "weight"]]),
        "tests": pd.DataFrame(
            columns=["reduced", "full", "df", "chisq", "f", "df_denominator", "p_value", "test", "boundary"]
        ),
        "coefficients": names.assign(**estimate),
        "fit": names.assign(deviance=40.0, null_deviance=60.0, df_residual=48.0, dispersion=1.0),
    }
    sets = {
        "response": "y",
        "kind": "probability",
        "criterion": "AICc",
        "c_hat": math.nan,
        "null": null,
        "global": None,
        "best": models[0]["model"],
        "n": 50,
        "sample_size": 50,
        "counted": "rows",
        "candidates": len(ranking),
        "ranked": ranking["rank"].count(),
    }
    numbers = sorted(set(ranking["set"]))
    reasons = [None, *["It has another response."] * (len(numbers) - 1)]
    rows = {"file": "/home/ann/plots.csv", "sha256": "ab" * 32, "read": 50 + dropped, "filtered_out": 0}
    rows |= {"grouped": 50 + dropped, "other_groups": 0}
    lost = {"reason": "missing", "column": "x", "count": dropped, "rows": "3, 9"}
    plain = {"named": True, "formula": "y ~ x", "left": "y", "method": "ml", "reml": False}
    plain |= {"ranked_by_reml": False}
    plain |= dict.fromkeys(("weights", "zero_inflation", "hurdle", "zero_link", "dispersion", "success"))
    mean = {"intercept": True, "terms": [{"label": "x", "variables": ["x"]}]}
    mean |= {"offsets": [], "smooths": [], "random": []}
    plain |= {"mean_trials": 0, "structure": json.dumps({"mean": mean})}
    details = {
        "sets": pd.DataFrame({"set": numbers, "reason": reasons}).assign(**sets),
        "models": ranking[["model", "set", "family", "link"]].assign(detail=ranking.index == 0, **plain),
        "rows": pd.DataFrame([rows | {"dropped": dropped, "fitted": 50}]),
        "files": pd.DataFrame([{"key": "data", "file": "plots.csv", "sha256": "ab" * 32, "rows": 50}]),
        "dropped": pd.DataFrame([lost] if dropped else [], columns=list(lost)),
    }
    return Summary(tables, details)


@pytest.fixture
def summarise():
    return invented_summary


@pytest.fixture
def summary():
    return invented_summary({"model": "slope", "delta": 0}, {"model": "flat", "delta": 9}, null="flat")


@pytest.fixture
def spec_with():
    return lambda **keys: load_spec({"data": "plots.csv", "models": {"slope": "y ~ x"}} | keys)
