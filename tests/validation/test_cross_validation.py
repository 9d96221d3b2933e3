import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import integrate, stats

import glmflow
from glmflow.engine.problem import Problem
from glmflow.families.counts import Poisson
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.response import Response
from glmflow.validation.mixed import integrated

LOO = {"folds": "loo"}


def scores(data, models, rule=LOO, **keys):
    spec = {"models": models, "validate": {"cross_validation": rule}, **keys}
    return glmflow.analyse(spec, data).validation.set_index("model")


def left_out(formula, data, rows):
    """Each row's normal log density at the least-squares fit to the others, by statsmodels."""
    fits = [smf.ols(formula, data.drop(index=row)).fit() for row in rows]
    return np.array(
        [
            stats.norm.logpdf(
                data["Volume"][row], fit.predict(data.loc[[row]]).item(), np.sqrt(fit.ssr / fit.nobs)
            )
            for row, fit in zip(rows, fits, strict=True)
        ]
    )


def test_a_logged_response_is_scored_with_its_jacobian(dataset):
    # R: lm() without each row of trees; dnorm() at the ML sigma, less log(Volume) for the logged model
    models = {"girth": "Volume ~ Girth", "power": "log(Volume) ~ log(Girth) + log(Height)"}
    found = scores(dataset("trees"), models)
    assert found.loc["girth", ["elpd", "elpd_se", "rmse"]].tolist() == pytest.approx(
        [-92.645287, 5.677884, 4.534899]
    )
    assert found.loc["power", ["elpd", "elpd_se"]].tolist() == pytest.approx([-70.098914, 5.675204])
    assert 2 < found.loc["power", "rmse"] < 3  # cubic feet, as the other's


def test_the_difference_has_the_error_of_the_paired_rows(dataset):
    trees, models = dataset("trees"), {"girth": "Volume ~ Girth", "both": "Volume ~ Girth + Height"}
    gaps = left_out(models["girth"], trees, range(31)) - left_out(models["both"], trees, range(31))
    found = scores(trees, models).loc["girth", ["elpd_diff", "elpd_diff_se"]]
    assert found.tolist() == pytest.approx([gaps.sum(), np.sqrt(31 * gaps.var(ddof=1))])


def test_the_shape_is_estimated_again_for_each_group(dataset):
    # R: glm(time ~ factor(poison), Gamma("log")) and MASS::gamma.shape() without each treat; dgamma()
    found = scores(
        dataset("poisons"), {"m": "time ~ factor(poison)"}, {"group": "treat"}, family="gamma", link="log"
    )
    assert found["elpd"].item() == pytest.approx(2.425333991, abs=1e-4)


@pytest.mark.parametrize("rare", ["a", "z"], ids=["baseline", "other level"])
def test_a_row_that_one_candidate_cannot_predict_is_left_out_for_all(dataset, rare):
    trees = dataset("trees").assign(soil=[rare] + ["m", "n"] * 15)
    found = scores(trees, {"girth": "Volume ~ Girth", "soil": "Volume ~ Girth + soil"})
    assert found["rows_scored"].tolist() == [30, 30]
    assert found.loc["girth", "elpd"] == pytest.approx(left_out("Volume ~ Girth", trees, range(1, 31)).sum())


def test_a_candidate_that_needs_the_held_out_group_is_not_scored(dataset):
    models = {"wool": "breaks ~ wool", "tension": "breaks ~ tension"}
    found = scores(dataset("warpbreaks"), models, {"group": "tension"})
    assert found.loc["wool", "rows_scored"] == 54
    assert np.isnan(found.loc["tension", "elpd"])
    assert "54 rows need a level" in found.loc["tension", "note"]


def test_an_ordinal_model_does_not_predict_a_baseline_that_it_never_saw(dataset):
    wine = dataset("wine").assign(cellar=["a"] + ["m", "n"] * 35 + ["m"])
    found = scores(wine, {"temp": "rating ~ temp", "cellar": "rating ~ temp + cellar"}, family="ordinal")
    assert found["rows_scored"].tolist() == [71, 71]


def test_auc_pools_the_held_out_rows(dataset):
    cars = dataset("mtcars")
    fits = (smf.logit("vs ~ mpg", cars.drop(index=row)).fit(disp=0) for row in cars.index)
    predicted = np.array([fit.predict(cars.loc[[row]]).item() for row, fit in enumerate(fits)])
    wins = stats.mannwhitneyu(predicted[cars["vs"] == 1], predicted[cars["vs"] == 0]).statistic
    found = scores(cars, {"null": "vs ~ 1", "mpg": "vs ~ mpg"}, family="binomial")
    assert found.loc["mpg", "auc"] == pytest.approx(wins / (14 * 18))
    assert np.isnan(found.loc["null", "auc"])


def test_a_held_out_group_is_a_new_one(dataset):
    # R: lmer(REML = FALSE) without each Subject; dnorm() with the variance sigma^2 + x' VarCorr x
    found = scores(dataset("sleepstudy"), {"m": "Reaction ~ Days + (Days | Subject)"}, {"group": "Subject"})
    assert found["elpd"].item() == pytest.approx(-954.3714296, abs=0.01)
    # R: glmmTMB() without each herd; integrate() of dbinom() over the herd's effect
    model = {"m": "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)"}
    found = scores(dataset("cbpp"), model, {"group": "herd"}, family="binomial")
    assert found["elpd"].item() == pytest.approx(-95.17647216, abs=0.01)


def test_a_held_out_row_is_predicted_from_the_rest_of_its_group(dataset):
    # R: lmer(REML = FALSE) without each row; the conditional normal of that row given the others
    found = scores(dataset("sleepstudy").head(60), {"m": "Reaction ~ Days + (Days | Subject)"})
    assert found["elpd"].item() == pytest.approx(-314.083669, abs=0.01)


@pytest.mark.parametrize(("count", "spread"), [(0, 3), (4, 0.5), (5000, 2), (3, 0)])
def test_the_integral_over_a_group_effect_matches_scipy(count, spread):
    y = Response(np.array([float(count)]))
    problem = Problem(Likelihood(Poisson(), LINKS["log"]), y, ())
    density, mean = integrated(problem, y, [np.ones(1)], np.array([float(spread)]))
    u = np.linspace(-10, 10, 200_001)
    expected = integrate.trapezoid(stats.norm.pdf(u) * stats.poisson.pmf(count, np.exp(1 + spread * u)), u)
    assert density.item() == pytest.approx(np.log(expected), abs=1e-4)
    assert mean.item() == pytest.approx(np.exp(1 + spread**2 / 2))


def test_a_score_that_rests_on_a_separated_fold_says_so():
    data = pd.DataFrame({"x": range(12), "y": [0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1]})
    assert "Separated in 1 of the folds" in scores(data, {"m": "y ~ x"}, family="binomial")["note"].item()


def test_a_failed_fold_empties_the_score_and_is_counted():
    data = pd.DataFrame({"x": range(10), "y": [0, 2, 4, 6, 8, 10, 12, 14, 16, 30]})
    spec = {"models": {"null": "y ~ 1", "line": "y ~ x"}, "validate": {"cross_validation": LOO}}
    result = glmflow.analyse(spec, data)  # without the last row the line is exact, and has no density
    found = result.validation.set_index("model")
    assert np.isnan(found.loc["line", "elpd"])
    assert "for 1 of the rows" in found.loc["line", "note"]
    assert found.loc["null", "rows_scored"] == 10


@pytest.mark.long
def test_a_held_out_mean_below_zero_is_held_at_zero():
    data = pd.DataFrame({"x": [-3, 1, 1, 2, 2], "y": [0, 1, 3, 5, 7]})
    model = {"formula": "y ~ x", "family": "poisson", "link": "identity"}
    data["fold"] = ["a", "b", "c", "c", "b"]
    found = scores(data, {"m": model}, {"group": "fold"}).loc["m"]
    # Each fold's line, by hand: 4x - 2; and through zero at x = -3, with the slopes 8/9.
    predicted = np.array([0, *(8 / 9 * (data["x"][1:] + 3))])
    assert found["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - data["y"]) ** 2)), rel=1e-4)
    assert found["elpd"] == pytest.approx(stats.poisson.logpmf(data["y"], predicted).sum(), rel=1e-4)
    assert "in 1 of the rows" in found["note"]
