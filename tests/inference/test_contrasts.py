import re

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.errors import GlmflowError
from glmflow.inference.means.largest_t import LargestT, tukey
from glmflow.inference.means.letters import letters_of
from glmflow.inference.means.sequences import spelt_out

BUDWORM = pd.DataFrame(
    {"sex": np.repeat(["male", "female"], 6), "dose": [1, 2, 4, 8, 16, 32] * 2}
    | {"dead": [1, 4, 9, 13, 18, 20, 0, 2, 6, 10, 12, 16]}
)
KILLED = {"formula": "cbind(dead, 20 - dead) ~ sex * log(dose)", "family": "binomial"}


def asked(models, rows, request, **spec):
    models = models if isinstance(models, list) else [models]
    named = {f"m{k}": model for k, model in enumerate(models)}
    return glmflow.analyse({"models": named, "means": {"a": request}, "validate": False, **spec}, rows)


def test_dunnetts_method_on_all_pairs_is_tukeys():
    first, second = np.triu_indices(5, 1)
    pairs = np.eye(5)[first] - np.eye(5)[second]
    simulated = LargestT.of_correlated(pairs @ pairs.T / 2, np.random.default_rng(1))
    t, df = np.array([0.5, 2, 3, 6, 12]), np.full(5, 15.0)
    assert simulated.p_value(t, df) == pytest.approx(tukey(5).p_value(t, df), rel=0.015)


def test_dunnetts_critical_value_is_that_of_his_table():
    # Dunnett (1964), Biometrics 20, table II: 2.89 for four treatments on 10 df.
    simulated = LargestT.of_correlated((np.eye(4) + 1) / 2, np.random.default_rng(1))
    assert simulated.critical_value(0.95, np.array([10.0])) == pytest.approx(2.89, abs=0.008)


def test_dunnetts_p_values_follow_the_seed(dataset):
    request = {"vary": "feed", "contrasts": "control"}
    first, again, other = (
        asked("weight ~ feed", dataset("chickwts"), request, seed=seed).contrasts["p_value"].tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first == pytest.approx(other, rel=0.02)


def test_two_means_share_a_letter_just_when_they_do_not_differ():
    rng = np.random.default_rng(1)
    pairs = np.column_stack(np.triu_indices(8, 1))
    for _ in range(50):
        values, differ = rng.normal(size=8), rng.random(len(pairs)) < 0.4
        letters = letters_of(values, pairs, differ, np.zeros(len(pairs), bool))
        assert [set(letters[i]).isdisjoint(letters[j]) for i, j in pairs] == differ.tolist()
        assert letters[values.argmin()].startswith("a")


def test_a_group_of_zeros_has_no_letter():
    rows = pd.DataFrame({"f": np.repeat(list("abc"), 4), "y": [0, 0, 0, 0, 2, 3, 1, 2, 12, 9, 14, 11]})
    means = asked(
        {"formula": "y ~ f", "family": "poisson"}, rows, {"vary": "f", "contrasts": "pairwise"}
    ).means
    assert means["letters"].fillna("").tolist() == ["", "a", "b"]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("seq(0, 0.3, 0.1)", "0 0.1 0.2 0.3"),
        ("seq(3, 1)", "3 2 1"),
        ("seq(-1, 1, length.out = 3)", "-1 0 1"),
        ("seq(by = -2, from = 5, to = 0)", "5 3 1"),
    ],
)
def test_seq_is_rs(written, values):
    assert spelt_out((written,), 100) == tuple(values.split())


def test_an_interactions_ratio_and_difference_are_those_of_the_cells(dataset, tmp_path):
    rows = dataset("quine")
    request = {"vary": ["Eth", "Sex"], "contrasts": "interaction"}
    result = asked({"formula": "Days ~ Eth * Sex", "family": "negbin"}, rows, request)
    (af, am), (nf, nm) = rows.groupby(["Eth", "Sex"])["Days"].mean().unstack().to_numpy()
    found = result.contrasts[["ratio", "mean_ratio", "difference"]].iloc[0].tolist()
    assert found == pytest.approx([nm / am / (nf / af)] * 2 + [nm - am - (nf - af)], rel=1e-5)
    result.save(tmp_path)
    page = re.sub("<.*?>", "", (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert (
        f"From Eth = A to N, mean Days is multiplied by {nm / am:.3f} where Sex is M, "
        f"against {nf / af:.3f} where it is F: a ratio of ratios of {nm / am / (nf / af):.2f}"
    ) in page
    assert "Ratio of ratios" in (tmp_path / "paper" / "contrasts.md").read_text(encoding="utf-8")


def test_a_model_without_the_interaction_holds_it_at_zero_and_has_no_test(dataset):
    request = {"vary": ["Eth", "Age"], "contrasts": "interaction"}
    table = asked(
        {"formula": "Days ~ Eth + Age + Sex", "family": "poisson"}, dataset("quine"), request
    ).contrasts
    assert (table[["estimate", "std_error"]] == 0).all(axis=None)
    assert table["p_value"].isna().all()


@pytest.mark.parametrize("kind", ["pairwise", "control"])
def test_an_average_with_all_its_weight_on_one_model_gives_that_models_contrasts(dataset, kind):
    rows = dataset("chickwts")
    table = asked(["weight ~ feed", "weight ~ 1"], rows, {"vary": "feed", "contrasts": kind}).contrasts
    columns = ["estimate", "p_value", "conf_low", "conf_high"]
    own, averaged = (table[table["model"] == name][columns].to_numpy() for name in ("m0", "averaged"))
    assert averaged == pytest.approx(own, rel=1e-4, abs=1e-6)


def test_an_averages_p_value_adds_the_weight_of_the_models_without_the_term(dataset):
    result = asked(
        ["breaks ~ wool", "breaks ~ 1"], dataset("warpbreaks"), {"vary": "wool", "contrasts": "control"}
    )
    weight = result.ranking.set_index("model")["weight"]["m0"]
    own, averaged = (row for _, row in result.contrasts.iterrows())
    assert averaged["p_value"] == pytest.approx(min(1, weight * own["p_value"] + 2 * (1 - weight)))
    assert averaged["estimate"] == pytest.approx(weight * own["estimate"])
    assert averaged[["conf_low", "conf_high"]].tolist() == pytest.approx(
        own[["conf_low", "conf_high"]].tolist()
    )


def test_candidates_on_different_scales_are_averaged_as_differences_of_means(dataset):
    result = asked(
        ["breaks ~ tension", "sqrt(breaks) ~ tension"],
        dataset("warpbreaks"),
        {"vary": "tension", "contrasts": "control"},
    )
    means, contrasts = (
        table.query("model == 'averaged'")["estimate"].to_numpy()
        for table in (result.means, result.contrasts)
    )
    assert contrasts == pytest.approx(means[1:] - means[0])


def test_the_slope_of_a_logit_curve_is_given_on_both_scales():
    result = asked(KILLED, BUDWORM, {"slope": "dose", "at": {"sex": "female", "dose": 4}})
    intercept, slope = result.coefficients.set_index("term")["estimate"][["(Intercept)", "log(dose)"]]
    p = 1 / (1 + np.exp(-intercept - slope * np.log(4)))
    found = result.slopes[["estimate", "ratio", "difference"]].iloc[0].tolist()
    assert found == pytest.approx([slope / 4, np.exp(slope / 4), p * (1 - p) * slope / 4], rel=1e-5)


def test_a_solutions_limits_are_where_the_curves_own_reach_the_response():
    solved = asked(
        KILLED, BUDWORM, {"at": {"sex": "female"}, "solve": {"for": "dose", "equals": 0.9}}
    ).solutions.iloc[0]
    doses = solved[["conf_low", "estimate", "conf_high"]].tolist()
    means = asked(KILLED, BUDWORM, {"at": {"sex": "female", "dose": doses}}).means
    assert means[["conf_high", "estimate", "conf_low"]].to_numpy().diagonal() == pytest.approx(0.9)
    assert solved["crossings"] == 0


def test_relative_potency_is_the_ratio_of_two_doses():
    # R: MASS::dose.p for each sex of glm(cbind(dead, 20 - dead) ~ 0 + sex / log(dose), binomial)
    request = {"vary": "sex", "solve": {"for": "dose", "equals": 0.5}, "contrasts": "pairwise"}
    contrast = asked(KILLED, BUDWORM, request).contrasts.iloc[0]
    assert contrast[["estimate", "std_error"]].tolist() == pytest.approx([0.7383279, 0.2292194], rel=1e-5)


def test_a_response_that_is_reached_twice_or_never_is_marked():
    x = np.arange(11.0)
    rows = pd.DataFrame({"x": x, "y": 25 - (x - 5) ** 2 + np.resize([1e-3, -1e-3], 11)})
    table = asked("y ~ poly(x, 2)", rows, {"solve": {"for": "x", "equals": [16, 30]}}).solutions
    assert table["estimate"].tolist() == pytest.approx([2, np.nan], abs=1e-3, nan_ok=True)
    assert table["crossings"].tolist() == [2, 0]


def test_a_flat_curve_leaves_a_solution_unbounded():
    rows = pd.DataFrame({"x": np.arange(8.0), "y": [1, 4, 2, 5, 1, 4, 2, 5]})
    row = asked("y ~ x", rows, {"solve": {"for": "x", "equals": 3}}).solutions.iloc[0]
    assert row[["estimate", "conf_low", "conf_high"]].tolist() == pytest.approx(
        [3.5, np.nan, np.nan], nan_ok=True
    )


def test_ordinal_means_are_in_the_classes_own_values():
    rows = pd.DataFrame({"y": np.repeat([0, 0.5, 3, 40], [9, 5, 4, 2])})
    result = asked({"formula": "y ~ 1", "family": "ordinal"}, rows, {})
    assert result.means["estimate"].item() == pytest.approx(rows["y"].mean())
    assert 0 < result.means["conf_low"].item() < rows["y"].mean()
    assert result.observations["fitted"].to_numpy() == pytest.approx(rows["y"].mean())


def test_a_group_that_lacks_the_control_has_no_contrasts_but_a_slip_is_refused(dataset):
    request = {"vary": "Age", "contrasts": "control", "control": "F3"}
    assert set(asked("Days ~ Age", dataset("quine"), request, by="Lrn").contrasts["group"]) == {"AL"}
    with pytest.raises(GlmflowError, match="`control` is `F9`"):
        asked("Days ~ Age", dataset("quine"), request | {"control": "F9"}, by="Lrn")


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"vary": "sex", "contrasts": "pairwse"}, "Did you mean `pairwise`"),
        ({"vary": "sex", "contrasts": [1, -1]}, "needs a name"),
        ({"vary": "sex", "contrasts": {"k": [1, -0.99]}}, "sum to 0.01"),
        ({"vary": "sex", "contrasts": {"k": [1, "half"]}}, "list of numbers"),
        ({"vary": "sex", "contrasts": "interaction"}, "two variables, not 1"),
        ({"vary": "sex", "contrasts": "control", "adjust": "tukey"}, "adjust: dunnett"),
        ({"vary": "sex", "control": "male"}, "without `contrasts: control`"),
        ({"slope": "sex"}, "is a factor"),
        ({"solve": {"for": "dose", "equals": 50}}, "0.5 for 50%"),
        ({"vary": "dose", "solve": {"for": "dose", "equals": 0.5}}, "both sets `dose`"),
        ({"at": {"dose": "seq(1, 5, -1)"}}, "never reaches"),
        ({"at": {"dose": "seq(1, 1e9)"}}, "limit of 10,000"),
        ({"at": {"dose": "seq(1, max(dose))"}}, "needs a first number"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(request_, words):
    with pytest.raises(GlmflowError, match=words):
        asked(KILLED, BUDWORM, request_)


def test_the_contrasts_of_a_large_dredge_are_those_of_its_averaged_means():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.normal(size=(60, 9)), columns=list("abcdefghy")).assign(t=list("ABC") * 20)
    spec = {"dredge": "y ~ .", "means": {"t": {"vary": "t", "contrasts": "control"}}, "validate": False}
    result = glmflow.analyse(spec, rows)
    means = result.means.query("model == 'averaged'")["estimate"].to_numpy()
    contrasts = result.contrasts.query("model == 'averaged'")
    assert len(result.ranking) == 512
    assert contrasts["estimate"].tolist() == pytest.approx(means[1:] - means[0])
    assert contrasts["difference"].tolist() == pytest.approx(means[1:] - means[0])
