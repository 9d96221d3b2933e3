import numpy as np
import pandas as pd
import pytest

import glmflow


@pytest.fixture(scope="module")
def plots():
    rng = np.random.default_rng(6)
    data = pd.DataFrame(
        {"x": rng.uniform(10, 30, 200), "area": rng.gamma(2, 4, 200), "g": np.arange(200) % 20}
    )
    data["z"] = data["x"] / 5 + rng.normal(size=200)
    mu = np.exp(0.05 * data["x"] + 0.3 * np.log(data["area"]) + 0.4 * rng.normal(size=20)[data["g"]])
    return data.assign(y=rng.poisson(mu) * (rng.random(200) > 0.1 * data["z"].clip(0)))


def test_standardising_every_part_is_writing_scale_and_moves_no_effect(plots):
    def run(formula, zero, **keys):
        model = {"formula": formula, "family": "poisson", "zero_inflation": zero}
        return glmflow.analyse({"models": {"m": model}, "validate": False, **keys}, plots)

    scaled = run("y ~ x + log(area) + (1 | g)", "~ z", standardise="sd")
    written = run("y ~ scale(x) + scale(log(area)) + (1 | g)", "~ scale(z)")
    for table in ("coefficients", "covariance", "effect_sizes"):
        ours, theirs = (own.tables[table]["estimate"] for own in (scaled, written))
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-7)
    scaling = scaled.tables["scaling"].set_index("variable").loc["log(area)"]
    assert scaling.tolist() == pytest.approx(np.log(plots["area"]).agg(["mean", "std"]).tolist())
    assert "divided by one standard deviation" in scaled._repr_html_()


@pytest.mark.parametrize(
    ("formula", "lacking"), [("y ~ 0 + x", "an intercept"), ("y ~ x + x:z", "the term `z`")]
)
def test_a_model_that_centring_would_change_is_refused(plots, formula, lacking):
    with pytest.raises(glmflow.GlmflowError, match=f"comes without {lacking}"):
        glmflow.analyse({"standardise": "sd", "models": {"m": formula}}, plots)


def test_a_slope_per_partial_sd_is_proportional_to_its_t(plots):
    spec = {"models": {"m": "y ~ x + z + area"}, "average": {"standardise": "partial_sd"}, "validate": False}
    found = glmflow.analyse(spec, plots)
    # Bring (1994): it is t times sigma over the root of n less the number of predictors.
    expected = found.coefficients["statistic"][1:] * found.fit["sigma"].item() / np.sqrt(200 - 3)
    np.testing.assert_allclose(found.averaged.query("kind == 'full'")["estimate"], expected)
