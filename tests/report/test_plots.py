"""The user's own figures. Their values are worked out by hand from the coefficients."""

import numpy as np
import pandas as pd
import pytest

import glmflow


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(2)
    data = pd.DataFrame(
        {
            "x": rng.uniform(0, 10, 96),
            "z": rng.normal(size=96),
            "f": np.tile(["bog", "wood"], 48),
            "g": np.repeat(["a", "b", "c"], 32),
            "site": np.repeat(list("stuvwxyz"), 12),
        }
    )
    eta = 0.15 * data["x"] + 0.5 * (data["f"] == "wood")
    return data.assign(
        y=eta + rng.normal(0, 0.3, 96),
        n=rng.poisson(np.exp(eta)) * (rng.uniform(size=96) < 0.8),
        grade=np.digitize(eta + rng.logistic(size=96) / 2, [0.7, 1.4]) + 1,
        days=rng.exponential(np.exp(eta)),
        died=rng.binomial(1, 0.8, 96),
    )


def analysed(data, plot, models="y ~ x * f + g + z", **keys):
    models = models if isinstance(models, dict) else {"m": models}
    return glmflow.analyse({"models": models, "report": {"plots": {"own": plot}}} | keys, data)


def values(result):
    return result.effects.query("plot == 'own'")


def figure_of(result):
    return result._report.charts["figures/plot-own"]


def test_it_draws_the_model_where_it_is_asked_to_and_is_saved(survey, tmp_path):
    result = analysed(survey, {"x": "x", "color": "f", "panels": "g", "title": "<b>Mine</b>"})
    b = result.coefficients.set_index("term")["estimate"]
    own = values(result).query("line == 'wood' and where == 'g = c'")
    at_zero = b["(Intercept)"] + b["fwood"] + b["gc"] + b["z"] * survey["z"].mean()
    assert own["estimate"].tolist() == pytest.approx(list(at_zero + (b["x"] + b["x:fwood"]) * own["value"]))
    assert own["value"].max() == survey.query("f == 'wood' and g == 'c'")["x"].max()
    panels = figure_of(result).chart.panels
    assert [panel.title for panel in panels] == ["g = a", "g = b", "g = c"]
    drawn = [row for panel in panels for mark in panel.marks if mark.rows is not None for row in mark.rows]
    assert sorted(drawn) == list(range(1, 97))
    result.save(tmp_path)
    assert (tmp_path / "figures/plot-own.svg").is_file()
    assert "&lt;b&gt;Mine&lt;/b&gt;" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(result.figures["plot-own"].axes) == 3


def test_points_can_be_raw_or_absent_and_a_number_takes_the_values_given(survey):
    plots = {
        "own": {"x": "f", "colour": "x", "at": {"x": [2, 8]}, "points": False},
        "raw": {"x": "x", "points": "raw"},
    }
    result = glmflow.analyse({"models": {"m": "y ~ x + f"}, "report": {"plots": plots}}, survey)
    means = values(result).pivot_table("estimate", "level", "line")
    slope = result.coefficients.set_index("term")["estimate"]["x"]
    assert (means["8"] - means["2"]).tolist() == pytest.approx([6 * slope] * 2)
    points = result.summary.details["plot_points"]
    assert set(points["plot"]) == {"raw"}
    assert points["y"].tolist() == survey["y"].tolist()


def test_the_best_model_that_has_the_predictors_is_drawn_and_checked(survey):
    models = {"best": "y ~ x + f", "other": "y ~ x + z", "worse": "y ~ z", "full": "y ~ (x + f + g)^2"}
    result = analysed(survey, {"x": "z"}, models)
    assert set(values(result)["model"]) == {"other"}
    assert "other" in set(result.checks["model"])
    assert "not the best: it has rank 3" in str(figure_of(result).caption)


@pytest.mark.parametrize(
    "model",
    [
        {"formula": "n ~ x + f + (1 | site)", "family": "poisson"},
        {"formula": "n ~ x", "family": "poisson", "hurdle": "~ f"},
        {"formula": "grade ~ x + f", "family": "ordinal"},
        {"formula": "Surv(days, died) ~ x + f", "family": "cox"},
        {"formula": "died ~ s(x) + f", "family": "binomial"},
        {"formula": "y ~ a + b * x", "parameters": {"a": "~ f", "b": "~ 1"}},
        {"formula": "y ~ scaled + f"},
    ],
    ids=["mixed", "hurdle", "ordinal", "cox", "smooth", "nonlinear", "derived"],
)
def test_every_kind_of_model_can_be_drawn(survey, model):
    spec = {"models": {"m": model}, "data": {"derive": {"scaled": "scale(x)"}}}
    result = glmflow.analyse(spec | {"report": {"plots": {"own": {"x": "x", "colour": "f"}}}}, survey)
    own = values(result)
    assert own["estimate"].between(own["conf_low"], own["conf_high"]).all()
    assert (own.groupby(["panel", "line"])["estimate"].agg(np.ptp) > 0).all()
    assert len(figure_of(result).chart.panels) == (2 if model.get("family") == "ordinal" else 1)


def test_a_dredge_draws_its_best_subset_that_has_the_predictor(survey):
    spec = {"dredge": "y ~ x + f + z", "report": {"plots": {"own": {"x": "z"}}}}
    result = glmflow.analyse(spec, survey)
    first = next(name for name in result.ranking["model"] if "z" in name)
    assert set(values(result)["model"]) == {first}


def test_each_group_has_its_own_figure_or_the_reason_why_not(survey):
    data = survey.assign(z=np.where(survey["f"] == "bog", 1, survey["z"]))
    result = analysed(data, {"x": "x", "colour": "z"}, "y ~ x + z", by="f")
    assert set(values(result)["group"]) == {"wood"}
    assert "details/2-wood/plot-own" in result.figures
    assert "is the same in all the rows fitted" in result._report.html


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        ({"x": "xx"}, "the plot `own`, `xx` is used, but .* has no such column"),
        ({"x": "n"}, "no model has `n` among the fixed effects"),
        ({"x": "x", "colour": "site"}, "the mean over all groups"),
        ({"x": "z", "model": "a"}, "the model `a` does not have `z`"),
        ({"x": "x", "model": "c"}, "names `c`, but no model has that name"),
        ({"x": "x", "colour": "z"}, "no one model has all of"),
        ({"x": "x", "panels": "x"}, "uses `x` twice"),
        ({"x": "x", "colour": "f", "at": {"f": "bog"}}, "`at` is for numbers"),
        ({"x": "x", "at": {"x": 1}}, "only for a predictor under `colour` or `panels`"),
        ({"x": "x", "points": "some"}, "adjusted"),
        ({"colour": "x"}, "has no `x`"),
        ({"x": "x", "panel": "f"}, "Did you mean `panels`"),
    ],
)
def test_a_plot_that_cannot_be_drawn_is_refused_before_fitting(survey, plot, message):
    with pytest.raises(glmflow.GlmflowError, match=message):
        analysed(survey, plot, {"a": "y ~ x + f + (1 | site)", "b": "y ~ z"})


def test_plots_need_names_and_cannot_show_the_grouping_column(survey):
    with pytest.raises(glmflow.GlmflowError, match="Give each figure a name"):
        glmflow.analyse({"models": {"m": "y ~ x"}, "report": {"plots": [{"x": "x"}]}}, survey)
    with pytest.raises(glmflow.GlmflowError, match="each level gets a figure of its own"):
        analysed(survey, {"x": "x", "colour": "f"}, "y ~ x", by="f")
