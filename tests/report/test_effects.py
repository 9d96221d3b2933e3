"""Each sentence's numbers are worked out by hand from the coefficients, or from the data."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import glmflow
from glmflow.inference.effects.statements import sensible_step


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(4)
    data = pd.DataFrame(
        {
            "x": rng.uniform(0, 30, 120),
            "area": np.exp(rng.normal(2, 1.5, 120)),
            "year": np.tile(np.arange(2001, 2021), 6),
            "f": rng.choice(["bog", "wood"], 120),
        }
    )
    eta = (
        0.04 * data["x"]
        + 0.3 * np.log(data["area"])
        - 0.03 * (data["year"] - 2010)
        + 0.5 * (data["f"] == "wood")
    )
    return data.assign(
        mass=np.exp(eta + rng.normal(0, 0.3, 120)),
        n=rng.poisson(np.exp(eta)) * (rng.uniform(size=120) < 0.8),
        alive=rng.binomial(1, expit(2 * eta - 3)),
        grade=np.digitize(eta + rng.logistic(size=120) / 2, [1, 2]) + 1,
    )


class Told:
    def __init__(self, rows, formula, data=None, **model):
        result = glmflow.analyse({"data": data or {}, "models": {"m": {"formula": formula, **model}}}, rows)
        self.b = result.coefficients.query("part == 'mean'").set_index("term")
        self.details = result.summary.details
        section = re.search('<section id="effects">.*?</section>', unescape(result._repr_html_()), re.S)[0]
        self.text = unescape(re.sub("<[^>]+>", "", re.sub("<svg.*?</svg>", "", section, flags=re.S)))

    def numbers(self, form="step"):
        rows = self.details["effect_statements"].query("form == @form")
        return rows[["estimate", "conf_low", "conf_high"]].to_numpy()

    def coefficient(self, term):
        return self.b.loc[term, ["estimate", "conf_low", "conf_high"]].to_numpy(float)


def test_a_logit_gives_an_odds_ratio_and_the_greatest_change_in_probability(survey):
    told = Told(survey, "alive ~ x", family="binomial")
    b = told.coefficient("x")
    assert told.numbers()[0] == pytest.approx(np.exp(b))
    assert (
        f"the odds of alive = 1 are {100 * np.expm1(b[0]):.1f}% higher (odds ratio {np.exp(b[0]):.3f}"
        in told.text
    )
    assert f"at most {100 * (expit(b[0] / 2) - expit(-b[0] / 2)):.1f} percentage points" in told.text


@pytest.mark.parametrize(
    ("term", "doubling"), [("log2(area)", 1), ("log(area)", np.log(2)), ("log10(area)", np.log10(2))]
)
def test_any_logarithm_of_a_predictor_is_told_as_a_doubling(survey, term, doubling):
    told = Told(survey, f"n ~ {term}", family="poisson")
    assert told.numbers("factor")[0] == pytest.approx(np.exp(doubling * told.coefficient(term)))
    assert re.search(r"For each doubling of area, mean n is \d+% higher \(rate ratio", told.text)


def test_a_trend_after_log10_is_a_percentage_for_a_year_and_for_the_span(survey):
    told = Told(survey, "log10(mass) ~ year", {"time": "year"})
    b = told.coefficient("year")
    assert told.numbers()[0] == pytest.approx(10**b)
    assert told.numbers("span")[0] == pytest.approx(10 ** (19 * b))
    assert f"from 2001 to 2020, mean mass is {100 * (1 - 10 ** (19 * b[0])):.0f}% lower" in told.text


def test_a_scaled_predictor_is_told_in_its_own_units(survey):
    slope = np.polyfit(survey["x"], survey["mass"], 1)[0]
    assert Told(survey, "mass ~ scale(x)").numbers()[0, 0] == pytest.approx(slope)
    assert Told(survey, "I(-mass / 10) ~ I(x / 7)").numbers()[0, 0] == pytest.approx(slope)


@pytest.mark.parametrize(("span", "step"), [(0.004, 0.001), (1, 0.1), (30, 1), (150, 10), (9e6, 1e6)])
def test_the_step_suits_the_range(span, step):
    assert sensible_step(span) == pytest.approx(step)


def test_no_effect_in_an_interaction_is_told_alone(survey):
    told = Told(survey, "mass ~ x * f")
    slopes = [np.polyfit(own["x"], own["mass"], 1)[0] for _, own in survey.groupby("f")]
    assert told.numbers()[:, 0] == pytest.approx(slopes)
    assert (told.details["effect_statements"]["where"] != "[]").all()
    assert re.search("no clear interaction between x and f [(]p", told.text)


@pytest.mark.parametrize("formula", ["mass ~ poly(x, 2)", "mass ~ x + square"])
def test_a_curve_is_told_by_its_values_and_never_by_a_slope(survey, formula):
    data = survey.assign(mass=lambda d: d["mass"] - (d["x"] - 12) ** 2)
    told = Told(data, formula, {"derive": {"square": "x^2"}})
    curve, rows = np.polyfit(data["x"], data["mass"], 2), told.details["effect_statements"]
    assert rows["mark"].tolist() == ["start", "peak", "end"]
    assert rows["estimate"].tolist() == pytest.approx(np.polyval(curve, rows["level"].astype(float)))
    assert float(rows["level"][1]) == pytest.approx(-curve[1] / 2 / curve[0], abs=0.5)


def test_a_probit_has_no_odds_ratio(survey):
    told = Told(survey, "alive ~ f", family="binomial", link="probit")
    assert told.numbers("levels")[:, 0] == pytest.approx(survey.groupby("f")["alive"].mean())
    assert "odds ratio " not in told.text.partition("How to read")[0]


def test_each_part_of_a_hurdle_is_told_and_drawn(survey):
    told = Told(survey, "n ~ x", family="poisson", hurdle="~ f")
    bog, wood = (survey["n"] == 0).groupby(survey["f"]).mean()
    assert told.numbers()[0] == pytest.approx(np.exp(told.coefficient("x")))
    whole, zero = (told.numbers("level")[at, 0] for at in (-2, -1))
    assert zero == pytest.approx(wood / (1 - wood) / (bog / (1 - bog)), rel=1e-5)
    assert whole == pytest.approx((1 - wood) / (1 - bog), rel=1e-5)
    assert "mean n, zeros included, is" in told.text
    views = told.details["effect_curves"].pivot_table("estimate", ["panel", "x"], "view")
    along_x, along_f = views.loc[0], views.loc[1]
    assert along_x["zero"].isna().all()  # neither part is drawn where it would be flat
    assert along_f["conditional"].isna().all()
    assert along_f["zero"].tolist() == pytest.approx([bog, wood], rel=1e-5)
    assert np.ptp(along_x["expected"] / along_x["conditional"]) < 1e-9


def test_ordered_classes_get_odds_of_a_higher_class_and_probabilities(survey):
    told = Told(survey, "grade ~ x", family="ordinal")
    assert told.numbers()[0] == pytest.approx(np.exp(told.coefficient("x")))
    assert "the odds of a higher class of grade" in told.text
    assert told.details["effect_curves"].groupby("x")["estimate"].sum().tolist() == pytest.approx([1] * 31)


def test_a_separated_effect_gets_no_number():
    told = Told(pd.DataFrame({"x": range(10), "y": [0] * 5 + [1] * 5}), "y ~ x", family="binomial")
    assert "not finite, as the data are separated" in told.text


def test_partial_residuals_keep_each_rows_distance_from_the_fit(survey):
    told = Told(survey, "mass ~ x + area")
    points = told.details["effect_points"].query("panel == 0")
    shift = told.coefficient("area")[0] * (survey["area"] - survey["area"].mean())
    assert points["y"].tolist() == pytest.approx((survey["mass"] - shift).tolist())
    alone = Told(survey, "log(mass) ~ x").details["effect_points"]
    assert alone["y"].tolist() == pytest.approx(survey["mass"].tolist())


def test_the_coefficient_plot_is_per_sd_with_85_percent_limits(survey):
    told = Told(survey, "n ~ x + f", family="poisson")
    x, wood = (row for _, row in told.details["effect_coefficients"].iterrows())
    assert x["estimate"] == pytest.approx(told.coefficient("x")[0] * survey["x"].std())
    assert wood["inner_high"] - wood["estimate"] == pytest.approx(1.439531 * told.b["std_error"]["fwood"])


def test_a_large_model_keeps_its_figure_small():
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(5000, 21))).add_prefix("x")
    told = Told(data, "x0 ~ .")
    assert len(told.details["effect_panels"]) == 12
    assert len(told.details["effect_points"]) <= 3000
    assert "no room to draw" in told.text


def test_a_separated_zero_part_gets_no_odds_ratio(survey):
    told = Told(
        survey.assign(n=survey["n"] + (survey["f"] == "wood")), "n ~ x", family="poisson", hurdle="~ f"
    )
    *of_whole, of_zeros = told.numbers("level")
    assert np.isnan(of_zeros).all()
    assert np.isfinite(of_whole).all()
    assert "the odds of a zero is not finite" in told.text


def test_a_proportion_is_not_worded_as_an_outcome(survey):
    told = Told(survey.assign(cover=expit(np.log(survey["mass"]))), "cover ~ x", family="quasibinomial")
    assert "the odds of the expected proportion cover" in told.text


def test_a_colon_in_a_level_is_no_interaction(survey):
    told = Told(survey.assign(f=survey["f"].map({"bog": "at 9:00", "wood": "at 9:30"})), "mass ~ x + f")
    assert "Coefficients of m" in told.text
    assert "In an interaction" not in told.text


def test_an_outcome_with_brackets_in_its_name_is_still_a_column(survey):
    told = Told(survey.rename(columns={"alive": "alive (0/1)"}), "`alive (0/1)` ~ x", family="binomial")
    assert "the odds of alive (0/1) = 1 are" in told.text


def test_a_ratio_of_means_is_named_as_one_whatever_its_levels(survey):
    data = survey.assign(f=survey["f"].map({"bog": "1 - 5 m", "wood": "deep"}))
    means = {"depths": {"vary": ["f"], "contrasts": "pairwise"}}
    result = glmflow.analyse({"family": "poisson", "models": {"m": "n ~ f"}, "means": means}, data)
    assert "(1 - 5 m) / deep" in unescape(result._repr_html_())


def test_a_user_rewords_a_sentence_an_axis_and_the_methods(survey, tmp_path):
    (tmp_path / "wording").mkdir()
    macros = {
        "statements": "{% macro comparison(x, of) %} With {{ of.step }} more of {{ x }} {% endmacro %}",
        "effects": "{% macro response_axis(model, view) %} Fitted {{ model.response }} {% endmacro %}",
        "coefficients": "{% macro methods(level, some, many) %}Intervals cover {{ level }}.{% endmacro %}",
    }
    for name, macro in macros.items():
        (tmp_path / "wording" / f"{name}.html").write_text(macro, encoding="utf-8")
    result = glmflow.analyse({"models": {"m": "mass ~ x"}, "report": {"templates": str(tmp_path)}}, survey)
    result.save(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "With 1 more of <code>x</code>, mean <code>mass</code> is" in page
    assert result.figures["effects-m"].axes[0].get_ylabel() == "Fitted mass"
    assert "Intervals cover 95%." in (tmp_path / "out" / "methods.md").read_text(encoding="utf-8")
