"""Averaged means, predictions and effects, against least squares and tail areas worked out here."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import glmflow
from glmflow.report import numbers

NAMES = list("abcdefgh")


def tail_area_limits(weights, centres, errors, df):
    """Turek & Fletcher (2012), equation 3. A candidate with no error is a step."""

    def area(value):
        statistic = (value - centres) / np.maximum(errors, 1e-300)
        return weights @ stats.t.cdf(statistic, df)

    return [optimize.brentq(lambda value, p=p: area(value) - p, -99, 99, xtol=1e-12) for p in (0.025, 0.975)]


@pytest.fixture(scope="module")
def dredged(tmp_path_factory):
    """256 candidates of like weight, and a function that gives their least squares for one combination."""
    rng = np.random.default_rng(2)
    data = pd.DataFrame(rng.normal(size=(40, 8)), columns=NAMES)
    data["y"] = data["a"] + 0.25 * data["b"] + rng.normal(size=40)
    new = tmp_path_factory.mktemp("new") / "new.csv"
    pd.DataFrame([np.linspace(-2, 2, 8)], columns=NAMES).to_csv(new, index=False)
    result = glmflow.analyse({"dredge": "y ~ " + " + ".join(NAMES), "predict": new, "validate": False}, data)
    columns = np.column_stack([np.ones(40), data[NAMES]])

    def by_hand(combination):
        rows = []
        for subset in (some for size in range(9) for some in combinations(range(1, 9), size)):
            x = columns[:, [0, *subset]]
            c = np.asarray(combination)[[0, *subset]]
            beta, (rss,), p, _ = np.linalg.lstsq(x, data["y"])
            aicc = 40 * np.log(rss) + 2 * (p + 1) * 40 / (40 - p - 2)
            rows.append([aicc, c @ beta, np.sqrt(rss / (40 - p) * c @ np.linalg.solve(x.T @ x, c)), 40 - p])
        aicc, *others = np.array(rows).T
        weights = np.exp((aicc.min() - aicc) / 2)
        return weights / weights.sum(), *others

    return result, by_hand


def test_the_limits_of_many_candidates_are_their_weighted_tail_areas(dredged):
    result, by_hand = dredged
    weights, centres, errors, df = by_hand([1, *np.linspace(-2, 2, 8)])
    row = result.predictions.set_index("model").loc["averaged"]
    assert row["estimate"] == pytest.approx(weights @ centres)
    assert row["std_error"] == pytest.approx(
        np.sqrt(weights @ (errors**2 + (centres - weights @ centres) ** 2))
    )
    expected = tail_area_limits(weights, centres, errors, df)
    assert row[["conf_low", "conf_high"]].tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["a", "b", "h"])
def test_an_averaged_effect_counts_an_absent_predictor_as_no_change(dredged, name):
    result, by_hand = dredged
    weights, centres, errors, df = by_hand([0, *(float(one == name) for one in NAMES)])
    row = result.summary.details["averaged_statements"].set_index("variable").loc[name]
    assert row[["form", "step", "reading"]].tolist() == ["step", 1, "difference"]
    assert row[["estimate", "weight"]].tolist() == pytest.approx([weights @ centres, weights @ (errors > 0)])
    low, high = tail_area_limits(weights, centres, errors, df)
    holders = weights * (errors > 0)
    own_low, own_high = tail_area_limits(holders / holders.sum(), centres, errors, df)
    expected = [min(low, own_low), max(high, own_high)]
    assert row[["conf_low", "conf_high"]].tolist() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_an_averaged_ratio_is_that_of_the_averaged_coefficient(dataset, family):
    spec = {"family": family, "dredge": "low ~ smoke + ht + ui", "validate": False}
    result = glmflow.analyse(spec, dataset("birthwt"))
    rows = result.summary.details["averaged_statements"].set_index("variable")
    full = result.averaged.query("kind == 'full'").set_index("term").loc[rows.index]
    assert rows["estimate"].tolist() == pytest.approx(np.exp(full["estimate"]).tolist())
    assert (rows["conf_low"] <= 1).all()  # those without each hold over 2.5%


def test_a_hump_is_averaged_in_two_stretches():
    x = np.linspace(0, 10, 101)
    data = pd.DataFrame({"x": x, "y": 25 - (x - 5) ** 2 + np.random.default_rng(1).normal(0, 0.1, 101)})
    spec = {"models": {"square": "y ~ poly(x, 2)", "cube": "y ~ poly(x, 3)"}, "average": {"delta": 20}}
    rows = glmflow.analyse({**spec, "validate": False}, data).summary.details["averaged_statements"]
    assert rows[["baseline", "level"]].to_numpy().tolist() == [["1", "5"], ["5", "9"]]
    assert rows["estimate"].tolist() == pytest.approx([16, -16], abs=0.1)


def test_candidates_are_held_at_the_same_data_values():
    rng = np.random.default_rng(3)
    x = rng.lognormal(1, 0.4, 40)
    data = pd.DataFrame({"x": x, "g": ["u", "v"] * 20, "y": x + rng.normal(0, 2, 40)})
    spec = {"data": {"derive": {"logged": "log(x)"}}, "means": {"g": {"vary": "g"}}, "validate": False}
    derived, written = (
        glmflow.analyse({**spec, "models": {"line": "y ~ g + x", "curve": f"y ~ g + {term}"}}, data).means
        for term in ("logged", "log(x)")
    )
    assert derived["estimate"].iloc[-2:].tolist() == pytest.approx(written["estimate"].iloc[-2:].tolist())


def test_a_separated_candidate_is_left_out_where_it_runs_away(tmp_path):
    # Above the hurdle every count is 1 but the last, so the slope there is infinite.
    data = pd.DataFrame({"x": np.arange(24.0), "y": [0, 1, 0] * 7 + [0, 1, 3]})
    pd.DataFrame({"x": [5, 60]}).to_csv(tmp_path / "new.csv", index=False)
    models = {"plain": "y ~ 1", "separated": {"formula": "y ~ x", "hurdle": "~ 1"}}
    spec = {"family": "poisson", "models": models, "predict": tmp_path / "new.csv", "validate": False}
    result = glmflow.analyse(spec, data)
    far = result.predictions.query("row == 2").set_index("model")
    numeric = ["estimate", "conf_low", "conf_high", "pred_low", "pred_high"]
    assert far.loc["separated", numeric].isna().all()
    assert far.loc["averaged", numeric].tolist() == pytest.approx(far.loc["plain", numeric].tolist())
    assert far.loc["averaged", "estimate"] == pytest.approx(data["y"].mean())
    weight = result.ranking.set_index("model").loc["separated", "weight"]
    assert far.loc["averaged", ["left_out", "weight_left_out"]].tolist() == [
        "separated",
        pytest.approx(weight),
    ]
    result.save(tmp_path / "out")
    assert re.search(r"In 1 row the average leaves out", (tmp_path / "out/report.html").read_text())


def test_a_huge_number_is_never_written_out():
    assert numbers.fixed(3.0412e25, 0) == "3.04e25"
