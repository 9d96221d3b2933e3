"""An empty cell has its true reason, in its table and on the page; a number that exists is computed."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import glmflow
from glmflow.families import FAMILIES
from glmflow.families.response import Response
from glmflow.model.gaps import NOTES, Gap


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def analyse(tmp_path):
    def run(data, model, new=None, **spec):
        if new is not None:
            pd.DataFrame(new).to_csv(tmp_path / "new.csv", index=False)
            spec["predict"] = str(tmp_path / "new.csv")
        models = spec.pop("models", {}) | {"m": model}
        return glmflow.analyse({"validate": False, "models": models, **spec}, pd.DataFrame(data))

    return run


@pytest.fixture
def page(tmp_path):
    def text_of(result):
        result.save(tmp_path / "out")
        markup = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
        return " ".join(html.unescape(re.sub("<[^>]+>", "", markup)).split())

    return text_of


def gaps(table):
    return [{note: gap for gap, note in NOTES.items()}.get(note) for note in table["note"]]


def clause(gap):
    return NOTES[gap][0].lower() + NOTES[gap][1:]


@pytest.fixture
def counts(rng):
    """No row has `b` with `q`."""
    f, h = np.repeat([["a", "a", "b"], ["p", "q", "p"]], 10, axis=1)
    x = np.tile(np.arange(10.0), 3)
    return {"f": f, "h": h, "x": x, "y": rng.poisson(10 + 3 * x)}


def test_each_prediction_has_its_own_reason(analyse, page, counts):
    new = {"f": list("aaba"), "h": list("ppqp"), "x": [1, np.nan, 1, -50]}
    result = analyse(counts, {"formula": "y ~ f * h + x", "family": "poisson", "link": "identity"}, new)
    for _, own in result.predictions.groupby("model"):
        assert gaps(own) == [None, Gap.MISSING, Gap.NOT_ESTIMABLE, Gap.OUT_OF_RANGE]
        assert own["estimate"].isna().tolist() == [False, True, True, True]
    assert f"A dash for row 4: {clause(Gap.OUT_OF_RANGE)}" in page(result)


def test_an_average_gives_the_reason_of_the_candidate_that_empties_it(analyse, counts):
    new = {"f": list("aba"), "h": list("pqp"), "x": [1, 1, 1e5]}
    means = {"cells": {"vary": ["f", "h"], "contrasts": "pairwise"}}
    result = analyse(counts, "y ~ f * h + x", new, models={"x": "y ~ x"}, family="poisson", means=means)
    assert gaps(result.predictions.query("model == 'averaged'")) == [None, Gap.NOT_ESTIMABLE, Gap.TOO_LARGE]
    assert gaps(result.means.query("model == 'averaged'")) == [None, None, None, Gap.NOT_ESTIMABLE]
    assert gaps(result.contrasts.query("model == 'averaged'")).count(Gap.NOT_ESTIMABLE) == 3


def test_means_and_contrasts_name_their_rows_where_the_reasons_differ(analyse, page, counts):
    counts["y"][:10] = 0
    means = {"cells": {"vary": ["f", "h"], "contrasts": "pairwise"}}
    result = analyse(counts, {"formula": "y ~ f * h", "family": "poisson"}, means=means)
    by_cell = dict(zip(result.means["f"] + result.means["h"], gaps(result.means), strict=True))
    assert by_cell == {"ap": Gap.INFINITE, "aq": None, "bp": None, "bq": Gap.NOT_ESTIMABLE}
    assert Gap.INFINITE in gaps(result.effects) and Gap.INFINITE in gaps(result.effect_sizes)
    text = page(result)
    assert f"A dash for a p: {clause(Gap.INFINITE)}" in text
    assert f"A dash for b q: {clause(Gap.NOT_ESTIMABLE)}" in text
    assert f"A dash for a p / b p and a p / a q: {clause(Gap.INFINITE)}" in text
    assert f"Where a line or its interval is missing, {clause(Gap.INFINITE)}" in text


def test_a_response_that_the_curve_never_reaches_has_no_solution(analyse, counts):
    means = {"dose": {"solve": {"for": "x", "equals": [20, -1]}}}
    result = analyse(counts, {"formula": "y ~ x", "family": "poisson"}, means=means)
    assert gaps(result.solutions) == [None, Gap.UNREACHED]


def test_a_term_whose_refit_fails_says_so(analyse, page, rng):
    y = np.r_[np.zeros(9), 5, 10, 15]  # a t distribution can spike on the ties
    data = {"y": y, "x": y + rng.normal(size=12)}
    result = analyse(
        data, "y ~ x", family="student", models={"null": "y ~ 1"}, tests=[["null", "m"]], anova=2
    )
    assert result.ranking.set_index("model")["status"].to_dict()["null"] == "not_converged"
    for table in (result.terms, result.anova, result.tests):
        assert gaps(table) == [Gap.SMALLER_UNFITTED]
    text = page(result)
    assert text.count(f"No test of x. {NOTES[Gap.SMALLER_UNFITTED]}") == 2
    assert f"A dash: {clause(Gap.SMALLER_UNFITTED)}" in text


def test_a_term_that_an_aliased_smooth_partly_replaces_has_the_test_of_anova(analyse, rng):
    data = {"x": rng.uniform(size=31), "f": [*"ab" * 15, "c"], "y": rng.poisson(10, 31)}
    result = analyse(data, "y ~ s(x, k = 3, by = f) + f", family="poisson", anova=2)
    assert result.terms["p_value"].item() == pytest.approx(result.anova["p_value"][0])


@pytest.mark.parametrize("side", [-1, 1])
def test_an_expected_score_far_from_the_data_has_the_limits_of_its_predictor(analyse, rng, side):
    x = rng.normal(size=40)
    y = 1 + (0.4 * x + rng.logistic(size=40) > 0)
    model = {"formula": "y ~ x", "family": "ordinal"}
    new = {"x": side * np.array([60, 100, 3000])}
    ours = analyse({"x": x, "y": y}, model, new).predictions.query("model == 'm'")
    # With two classes the model is a logistic regression.
    binary = analyse({"x": x, "y": y - 1}, model | {"family": "binomial"}, new).predictions.query(
        "model == 'm'"
    )
    limits = ["conf_low", "estimate", "conf_high"]
    assert ours[limits].to_numpy() - 1 == pytest.approx(binary[limits].to_numpy(), rel=1e-3, abs=1e-9)


def test_a_mean_that_a_zero_part_rounds_to_nothing_keeps_its_interval(analyse, rng):
    x = rng.normal(size=60)
    y = np.where(rng.uniform(size=60) < expit(0.3 * x), 0, 1 + rng.poisson(5, 60))
    result = analyse(
        {"x": x, "y": y}, {"formula": "y ~ 1", "family": "poisson", "hurdle": "~ x"}, {"x": [1e5]}
    )
    zero = result.coefficients.query("part == 'zero' and term == 'x'").iloc[0]
    assert zero["conf_low"] < 0 < zero["estimate"]
    assert result.predictions.iloc[0][["estimate", "conf_low", "conf_high"]].tolist() == [0, 0, np.inf]


def test_a_separated_middle_class_claims_no_certainty(analyse):
    data = {"x": np.arange(12.0), "y": np.repeat([1, 2, 3], 4)}
    predictions = analyse(data, {"formula": "y ~ x", "family": "ordinal"}, {"x": [5.5]}).predictions
    assert predictions["estimate"][0] == pytest.approx(2)
    assert set(gaps(predictions)) == {Gap.INFINITE}


@pytest.mark.parametrize("inference", ["small_sample", "asymptotic"])
@pytest.mark.parametrize("second", [0.7, 3.3, 1e6])
def test_rounding_is_no_effect_where_a_quasi_family_fits_exactly(analyse, rng, second, inference):
    data = {"f": np.repeat(["a", "b"], 6), "y": np.repeat([second / 3, second], 6)}
    data |= {name: rng.normal(size=12) for name in "uvw"}
    result = analyse(data, "y ~ f + u + v + w", family="quasipoisson", inference=inference)
    for p_values in (result.terms["p_value"].to_numpy(), result.coefficients["p_value"].to_numpy()[1:]):
        assert p_values[0] < 1e-9 and p_values[1:].min() > 0.5


@pytest.mark.parametrize("log_theta", [40, 103, 900])
def test_a_negative_binomial_at_its_limit_has_poissons_distribution(log_theta):
    counts = np.arange(0.0, 600)
    cdf = FAMILIES["negbin"]().cdf(Response(counts), np.log([21.0]), np.array([log_theta]))
    assert cdf == pytest.approx(stats.poisson.cdf(counts, 21), abs=1e-9)
