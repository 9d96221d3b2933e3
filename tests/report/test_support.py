"""No sentence claims more for a term than its own test allows."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import glmflow


def section(result, name):
    html = re.search(f'<section id="{name}">.*?</section>', unescape(result._repr_html_()), re.S)[0]
    return " ".join(unescape(re.sub("<[^>]+>", "", re.sub("<svg.*?</svg>", "", html, flags=re.S))).split())


def fitted(formula, rows, **keys):
    return glmflow.analyse({"models": {"m": {"formula": formula, **keys}}, "validate": False}, rows)


def sizes(result):
    return result.summary.details["effect_interactions"][["estimate", "conf_low", "conf_high"]].to_numpy()


@pytest.fixture(scope="module")
def baci():
    rng = np.random.default_rng(5)
    rows = pd.DataFrame({"time": ["early", "late"] * 60, "site": np.repeat(["control", "impact"], 60)})
    rows = rows.assign(x=rng.uniform(0, 10, 120), z=rng.uniform(0, 10, 120), g=np.repeat(list("abc") * 10, 4))
    n = rng.poisson(np.where(rows["time"] == "late", 9, 5))
    return rows.assign(
        n=n, some=n * rng.binomial(1, 0.6, 120), y=rows["x"] * rows["z"] + rng.normal(size=120)
    )


def test_an_idle_interaction_gives_its_own_ratio_first_and_is_not_claimed(baci):
    result = fitted("n ~ time * site", baci, family="poisson")
    totals = baci.groupby(["site", "time"])["n"].sum().to_numpy()
    ratio = totals[3] / totals[2] / (totals[1] / totals[0])
    margin = 1.959964 * np.sqrt((1 / totals).sum())
    assert sizes(result)[0] == pytest.approx(ratio * np.exp([0, -margin, margin]), rel=1e-5)
    text = section(result, "effects")
    size = f"ratio of late to early is {ratio:.2f} times as large where site is impact as where it is control"
    assert text.index(size) < text.index("Where time is late")
    assert "There is no clear interaction between time and site (p = 0." in text


def test_an_interaction_of_numbers_is_claimed_where_its_test_supports_it(baci):
    result = fitted("y ~ x * z", baci)
    row = result.summary.details["effect_interactions"].iloc[0]
    apart = float(re.findall(r"[\d.]+", row["where"])[0]) - float(row["partner_baseline"])
    assert row["estimate"] == pytest.approx(result.coefficients["estimate"].iloc[-1] * apart)
    assert "The association with x depends on z (p < 0.001)" in section(result, "effects")


def test_several_levels_have_one_test_and_a_size_each(baci):
    result = fitted("n ~ x * g", baci)
    slopes = np.array([np.polyfit(own["x"], own["n"], 1)[0] for _, own in baci.groupby("g")])
    assert sizes(result)[:, 0] == pytest.approx(slopes[1:] - slopes[0])
    text = section(result, "effects")
    assert f"interaction between x and g (p = {result.terms['p_value'].item():.3f})" in text
    told = re.findall(r"the change is (\S+) (lower|higher) where g is . than where it is a", text)
    signed = [float(size) * (-1 if side == "lower" else 1) for size, side in told]
    assert signed == pytest.approx(slopes[1:] - slopes[0], abs=0.005)


def test_an_interaction_in_the_zero_part_has_its_size(baci):
    result = fitted("some ~ 1", baci, family="poisson", hurdle="~ time * site")
    odds = logit((baci["some"] == 0).groupby([baci["site"], baci["time"]]).mean().to_numpy())
    assert np.log(sizes(result)[0, 0]) == pytest.approx(odds[3] - odds[2] - odds[1] + odds[0], abs=1e-5)


@pytest.mark.parametrize("formula", ["y ~ g + g:x", "y ~ g + s(x, by = g)", "y ~ s(x, z)"])
def test_a_test_of_more_than_the_interaction_is_not_quoted_for_it(baci, formula):
    text = section(fitted(formula, baci), "effects")
    assert "This model lets the association with x vary with" in text
    assert "depends on" not in text


def test_the_answer_says_when_the_best_model_has_a_term_that_its_test_does_not_support():
    # t = 1.8 on 98 df: enough for AICc, which asks for about 1.45, but not for a test.
    x = np.tile([-1.0, 1], 50)
    rows = pd.DataFrame({"x": x, "y": np.repeat([-1.0, 1], 50) + 1.8 / np.sqrt(98) * x})
    result = glmflow.analyse({"models": {"flat": "y ~ 1", "slope": "y ~ x"}, "validate": False}, rows)
    assert result.ranking["model"][0] == "slope"
    assert re.search(r"no clear association with x\. Where x is 1 .*; p = 0.075\)", section(result, "answer"))


def test_after_a_dredge_the_averaged_effects_are_quoted_and_not_the_winners(baci):
    result = glmflow.analyse({"dredge": "n ~ time + site + x", "family": "poisson", "validate": False}, baci)
    assert result.ranking["model"][0] != "time + site + x"
    ratio = np.exp(result.averaged.query("kind == 'full' and term == 'timelate'")["estimate"].item())
    answer = section(result, "answer")
    assert "Where time is late rather than early, mean n is" in answer
    assert f"is {100 * (ratio - 1):.0f}% higher" in answer
    assert re.search("no clear association with (site or x|x or site)", answer)
    assert "The search chose this model" in section(result, "effects")
    assert "from model-averaged predictions" in section(result, "methods")


def test_an_averaged_curve_is_told_in_stretches_and_not_as_its_whole_span(baci):
    rows = baci.assign(y=(baci["x"] - 5) ** 2 + np.random.default_rng(1).normal(size=120))
    answer = section(glmflow.analyse({"dredge": "y ~ poly(x, 2) + z", "validate": False}, rows), "answer")
    directions = re.findall(r"Where x is [\d.]+ rather than [\d.]+, .*? is [\d.]+ (lower|higher)", answer)
    assert directions == ["lower", "higher"]


def test_averaged_ordered_classes_are_told_by_the_expected_class(baci):
    rows = baci.assign(grade=np.digitize(baci["n"], [5, 9]))
    spec = {"dredge": "grade ~ time + z", "family": "ordinal", "validate": False}
    assert "the expected score of grade is" in section(glmflow.analyse(spec, rows), "answer")


@pytest.mark.parametrize(
    ("left", "family", "read"),
    [("n", "gaussian", float), ("n", "poisson", np.exp), ("cbind(n, 30 - n)", "binomial", np.exp)],
)
def test_an_averaged_effect_is_the_averaged_coefficient_where_that_has_one_meaning(baci, left, family, read):
    result = glmflow.analyse({"dredge": f"{left} ~ time + x", "family": family, "validate": False}, baci)
    full = result.averaged.query("kind == 'full'").set_index("term")["estimate"]
    effects = result.summary.details["averaged_statements"].set_index("variable")["estimate"]
    assert effects[["time", "x"]].tolist() == pytest.approx([read(full["timelate"]), read(full["x"])])


def test_the_bootstrap_counts_no_zero_for_a_slope_that_a_curve_replaces(baci):
    rows = baci.assign(y=baci["x"] + 0.02 * baci["x"] ** 2 + np.random.default_rng(2).normal(size=120))
    spec = {"models": {"line": "y ~ x", "curve": "y ~ poly(x, 2)"}, "validate": {"bootstrap": 100}}
    slope = glmflow.analyse(spec, rows).bootstrap.set_index("term").loc["x"]
    assert 0 < slope["resamples"] < 100
    assert slope["conf_low"] > 1
