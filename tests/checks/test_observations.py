import numpy as np
import pytest
from scipy import stats

import glmflow

COLUMNS = ["fitted", "resid_deviance", "resid_pearson", "leverage", "cooks_distance"]


def observations(data, formula, **settings):
    return glmflow.analyse({"models": {"m": {"formula": formula, **settings}}}, data).observations.set_index(
        "row"
    )


def test_a_poisson_fit_agrees_with_glm(dataset):
    # R: g <- glm(Days ~ Eth + Sex + Age + Lrn, poisson, MASS::quine)
    # fitted(g); residuals(g); residuals(g, "pearson"); hatvalues(g); cooks.distance(g)
    rows = observations(dataset("quine"), "Days ~ Eth + Sex + Age + Lrn", family="poisson")
    assert list(rows.loc[1, COLUMNS]) == pytest.approx(
        [25.17672, -6.018501, -4.619047, 0.1043236, 0.3963574], 1e-4
    )
    assert list(rows.loc[59, COLUMNS]) == pytest.approx(
        [27.71993, 8.194637, 10.11973, 0.0580285, 0.9567653], 1e-4
    )


def test_weights_and_a_falling_link_agree_with_glm(dataset):
    # R: g <- glm(Volume ~ Girth, Gamma, trees, weights = Height), and as above
    rows = observations(dataset("trees"), "Volume ~ Girth", family="gamma", weights="Height")
    assert list(rows.loc[31, COLUMNS]) == pytest.approx(
        [111.0658, -3.220313, -2.860868, 0.709504, 11.22211], 2e-4
    )


def test_leverage_counts_random_effects_as_lme4_does(dataset):
    # R: m <- lmer(Reaction ~ Days + (Days | Subject), sleepstudy, REML = FALSE)
    # hatvalues(m); residuals(m). Cook's distance is d' solve(vcov(m)) d / 2, where d is the change in
    # fixef(m) without the row, with start = getME(m, "theta") and lmerControl(optimizer = NULL).
    rows = observations(dataset("sleepstudy"), "Reaction ~ Days + (Days | Subject)", reml=False).loc[
        [1, 5, 10]
    ]
    assert list(rows["leverage"]) == pytest.approx([0.222466, 0.0903068, 0.290101], 1e-3)
    assert list(rows["cooks_distance"]) == pytest.approx([0.000198463, 0.000413085, 0.00648075], 2e-3)
    assert list(rows["resid_pearson"]) == pytest.approx([-4.66089, 24.4598, 36.2475], 1e-3)


def test_leverage_of_crossed_effects_in_shuffled_rows(dataset):
    # R: hatvalues(lmer(diameter ~ 1 + (1 | plate) + (1 | sample), Penicillin, REML = FALSE))
    shuffled = dataset("Penicillin").sample(frac=1, random_state=1)
    rows = observations(shuffled, "diameter ~ 1 + (1 | plate) + (1 | sample)", reml=False)
    assert rows["leverage"].to_numpy() == pytest.approx(0.1907316, 1e-3)


def test_leverage_of_a_smooth_agrees_with_gam(dataset):
    # R: mgcv::gam(accel ~ s(times), data = MASS::mcycle, method = "REML")$hat
    rows = observations(dataset("mcycle"), "accel ~ s(times)").loc[[1, 60, 133]]
    assert list(rows["leverage"]) == pytest.approx([0.2613897, 0.0609738, 0.5256293], 2e-3)


def test_a_quantile_residual_lies_within_its_step_of_the_cdf(dataset):
    sprays = dataset("InsectSprays")
    rows = observations(sprays, "count ~ spray", family="poisson")
    below, at = (stats.poisson.cdf(sprays["count"] - step, rows["fitted"]) for step in (1, 0))
    assert np.all((below <= rows["resid_quantile"] + 1e-9) & (rows["resid_quantile"] <= at + 1e-9))


def test_quantile_residuals_average_over_new_random_effects(dataset):
    ticks = dataset("grouseticks")
    result = glmflow.analyse({"family": "poisson", "models": {"m": "TICKS ~ 1 + (1 | BROOD)"}}, ticks)
    centre, sd = result.coefficients["estimate"].item(), result.random["estimate"].item()
    means = np.exp(stats.norm.ppf((np.arange(2000) + 0.5) / 2000, centre, sd))[:, None]
    below, at = (stats.poisson.cdf(ticks["TICKS"] - step, means).mean(axis=0) for step in (1, 0))
    found = result.observations["resid_quantile"]
    assert np.all((below - 0.02 < found) & (found < at + 0.02))


def test_a_transformed_response_is_fitted_in_its_own_units(dataset):
    trees = dataset("trees")
    rows = observations(trees, "log(Volume) ~ 1")
    assert rows["fitted"].to_numpy() == pytest.approx(stats.gmean(trees["Volume"]))
