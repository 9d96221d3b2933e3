import numpy as np
import pytest

import glmflow


def test_negbin_agrees_with_glm_nb(dataset):
    # R: m <- MASS::glm.nb(Days ~ Eth + Age, MASS::quine); summary(m)
    spec = {"family": "negbin", "models": {"m": "Days ~ Eth + Age"}, "inference": "asymptotic"}
    result = glmflow.analyse(spec, dataset("quine"))
    row = result.coefficients.set_index("term").loc["EthN", ["estimate", "std_error", "p_value"]]
    assert row.tolist() == pytest.approx([-0.5610874817, 0.1546672164, 0.0002859485], rel=1e-5)
    summary = result.fit.loc[0, ["theta", "deviance", "null_deviance"]]
    assert summary.tolist() == pytest.approx([1.249142793, 167.842090869, 192.042815212], rel=1e-5)


def test_a_linear_model_has_t_limits_and_lm_s_sigma(dataset):
    # R: m <- lm(Volume ~ Girth + Height, trees); confint(m); sigma(m)
    result = glmflow.analyse({"models": {"m": "Volume ~ Girth + Height"}}, dataset("trees"))
    assert result.coefficients["conf_low"].tolist() == pytest.approx(
        [-75.68226247, 4.16683899, 0.07264862619]
    )
    assert result.fit["sigma"].item() == pytest.approx(3.881832038)


def test_the_null_deviance_keeps_the_offset(dataset):
    # R: glm(incidents ~ type + offset(log(service)), poisson, subset(MASS::ships, service > 0))$null.deviance
    spec = {"family": "poisson", "models": {"m": "incidents ~ type + offset(log(service))"}}
    result = glmflow.analyse(spec, dataset("ships").query("service > 0"))
    assert result.fit["null_deviance"].item() == pytest.approx(146.32833653)


def test_the_selection_table_has_a_cell_for_each_term(dataset):
    data = dataset("trees").assign(weight=lambda d: d.Height, tall=lambda d: d.Height > 75)
    models = {"a": "Volume ~ Girth + weight", "b": "Volume ~ tall * Girth", "c": "Volume ~ Girth:tall"}
    table = glmflow.analyse({"models": models}, data).selection.set_index("model")
    assert table.loc["a", "`weight`"] == pytest.approx(
        0.33925123
    )  # R: coef(lm(Volume ~ Girth + Height, trees))
    (interaction,) = (name for name in table if ":" in name)
    assert table[interaction].dropna().to_dict() == {"b": "+", "c": "+"}


@pytest.mark.parametrize(
    "model",
    [
        {"formula": "Days ~ Eth + Age"},
        {"formula": "I(Days + 1) ~ Eth", "family": "lognormal", "weights": "1 + (Sex == 'F')"},
        {"formula": "Days ~ Eth + offset(log(1 + (Sex == 'F')))", "family": "negbin"},
        {"formula": "Days ~ Age * Lrn", "family": "quasipoisson"},
        {"formula": "cbind(Days, 100 - Days) ~ Eth", "family": "binomial", "link": "cloglog"},
    ],
)
def test_to_statsmodels_gives_the_same_model(dataset, model):
    result = glmflow.analyse({"models": {"m": model}}, dataset("quine"))
    ours, theirs = result.coefficients.dropna(subset="estimate"), result.to_statsmodels("m")
    assert list(theirs.params.index) == ours["term"].tolist()
    np.testing.assert_allclose(theirs.params, ours["estimate"], rtol=1e-5)
    np.testing.assert_allclose(theirs.bse, ours["std_error"], rtol=1e-5)


def test_to_statsmodels_never_passes_off_another_method_as_its_own(dataset):
    result = glmflow.analyse({"method": "robust", "models": {"m": "Volume ~ Girth"}}, dataset("trees"))
    with pytest.raises(glmflow.GlmflowError, match="statsmodels has no model"):
        result.to_statsmodels("m")


def test_to_statsmodels_keeps_a_given_c_hat(dataset):
    result = glmflow.analyse(
        {"family": "poisson", "rank": {"c_hat": 4}, "models": {"m": "Days ~ Eth"}}, dataset("quine")
    )
    np.testing.assert_allclose(result.to_statsmodels("m").bse, result.coefficients["std_error"], rtol=1e-5)
