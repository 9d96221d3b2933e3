"""The oracle is simulation with a known truth."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmflow

TRIAL = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "trust_sentence.py"))


@pytest.mark.long
def test_agreement_is_nearer_to_the_truth_than_the_share_of_subsamples_and_does_not_favour_small_models():
    found = TRIAL["studies"](TRIAL["DESIGNS"]["three weak effects"], 60, seed=2)
    errors = found[["agreement", "selected"]].sub(found["truth"], axis=0).abs().mean()
    assert errors["agreement"] < errors["selected"]
    by_winner = found.groupby("is_true")[["agreement", "selected"]].mean()
    assert by_winner["agreement"].idxmax()
    assert not by_winner["selected"].idxmax()


def crossed(rng):
    """30 sites by 10 years, with a predictor of each year and one of each row."""
    site, year = np.divmod(np.arange(300), 10)
    data = pd.DataFrame({"site": site, "year": year, "rain": rng.normal(size=10)[year]})
    data["x"] = rng.normal(size=300)
    data["y"] = rng.normal(
        3 * data["rain"] + data["x"] + rng.normal(size=30)[site] + rng.normal(size=10)[year]
    )
    return data


def test_resampling_allows_for_every_crossed_factor():
    formula = "y ~ rain + x + (1 | site) + (1 | year)"
    spec = {"models": {"m": formula}, "reml": False, "inference": "asymptotic"}
    result = glmflow.analyse(
        spec | {"validate": {"bootstrap": 200, "subsamples": 5}}, crossed(np.random.default_rng(1))
    )
    # The model is true, so its own errors are right. Drawing sites alone gives a fifth of that of `rain`.
    exact = result.coefficients.set_index("term")["std_error"]
    resampled = result.bootstrap.set_index("term")["std_error"]
    np.testing.assert_allclose(resampled[["rain", "x"]], exact[["rain", "x"]], rtol=0.2)
    assert "simulated from the largest candidate" in result._repr_html_()
    assert set(result.summary.details["refits"]["crossed"]) == {"year"}


def test_unasked_subsamples_are_left_out_where_each_refit_would_need_many_starts():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=60), "f": rng.choice(list("abc"), 60)})
    data["y"] = rng.choice([0, 0.1, 0.5, 0.9], 60)
    models = {
        "a": {"formula": "y ~ x", "hurdle": "~ 1"},
        "b": {"formula": "y ~ 1", "hurdle": "~ x", "dispersion": "~ f"},
    }
    assert "validation" not in glmflow.analyse({"family": "beta", "models": models}, data).tables
