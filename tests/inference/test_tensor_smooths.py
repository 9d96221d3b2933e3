"""Unless a test says otherwise, numbers are from mgcv 1.9-4's `gam(..., method = "REML")`."""

import numpy as np
import pandas as pd
import pytest

import glmflow

# model, logLik, each edf, the last smooth's p-value (0 if tiny), the intercept's standard error
GAMS = [
    ({"formula": "Ozone ~ te(Wind, Temp)", "family": "negbin"}, -441.322, [11.003], 0, 0.03975618),
    (
        {"formula": 'Ozone ~ te(Wind, Day, bs = c("cr", "cc"))', "family": "gamma", "link": "log"},
        *(-485.3099, [5.0402], 0, 0.05665684),
    ),
    ("Ozone ~ te(Wind, Temp, Solar.R, k = 3)", -459.566, [13.1063], 0, 1.544172),
    (
        'Ozone ~ s(Wind) + s(Solar.R) + ti(Wind, Solar.R, bs = "tp")',
        *(-485.454, [3.326, 2.5925, 4.9501], 0.11286, 2.105862),
    ),
    ("Ozone ~ te(Wind, Temp, by = Solar.R, k = 4)", -460.678, [9.8742], 0, 3.548429),
    ("Ozone ~ te(Wind, Temp, k = 3, fx = TRUE)", -469.7571, [8], 0, 1.649746),
]


def analyse(data, model, **keys):
    return glmflow.analyse({"models": {"m": model}, **keys}, data)


@pytest.fixture(scope="module")
def air(dataset):
    return dataset("airquality").dropna()


@pytest.fixture(scope="module")
def plots():
    rng = np.random.default_rng(6)
    x, z = rng.random((2, 200))
    groups = [f"g{i % 5}" for i in range(200)]
    y = np.sin(5 * x) * np.cos(3 * z) + z + rng.normal(0, 0.3, 200)
    near = np.sin(5 * x) + rng.normal(0, 0.1, 200)
    return pd.DataFrame({"x": x, "z": z, "g": groups, "y": y, "near": near, "few": np.arange(200) % 4})


@pytest.mark.parametrize(("model", "loglik", "edf", "p_value", "std_error"), GAMS)
def test_tensor_products_agree_with_mgcv(air, model, loglik, edf, p_value, std_error):
    result = analyse(air, model)
    assert result.ranking["loglik"].item() == pytest.approx(loglik, abs=2e-3)
    assert result.smooths["edf"].tolist() == pytest.approx(edf, abs=3e-3)
    assert result.smooths["p_value"].iloc[-1] == pytest.approx(p_value, rel=1e-2, abs=1e-6)
    assert result.coefficients["std_error"].iloc[0] == pytest.approx(std_error, rel=1e-3)


def test_a_tensor_product_beside_a_random_effect_agrees_with_mgcv(air):
    # R: Ozone ~ te(Wind, Temp) + s(D, bs = "re"), where D is factor(Day %/% 3).
    result = analyse(air.assign(D=air["Day"] // 3), "Ozone ~ te(Wind, Temp) + (1 | D)")
    assert result.smooths["edf"].item() == pytest.approx(13.6821, abs=3e-3)
    assert result.coefficients["std_error"].item() == pytest.approx(2.401516, rel=1e-3)


def test_a_tensor_product_does_not_depend_on_its_variables_units(plots):
    models = {"given": "y ~ te(x, z)", "rescaled": "y ~ te(I(1000 * x + 5e6), I(z / 50))"}
    ranking = glmflow.analyse({"models": models}, plots).ranking
    assert np.ptp(ranking[["loglik", "df"]], axis=0).tolist() == pytest.approx([0, 0], abs=1e-3)


def test_a_dredge_keeps_an_interaction_only_with_its_main_effects(plots):
    result = glmflow.analyse({"dredge": {"formula": "y ~ s(x) + z + ti(x, z)"}}, plots)
    assert sorted(result.ranking["model"]) == ["1", "s(x)", "z", "z + s(x)", "z + s(x) + ti(x, z)"]


def test_columns_that_only_a_penalty_holds_apart_nest_nothing_else(plots):
    curves = 's(x, g, bs = "fs", k = 4)'
    models = {"other": "y ~ z", "groups": "y ~ g + x", "curves": f"y ~ {curves}"}
    tests = glmflow.analyse({"models": models}, plots).tests
    assert tests[["reduced", "full"]].to_numpy().tolist() == [["groups", "curves"]]


def test_concurvity_is_mgcvs_observed_index_adjusted_as_an_r_squared(air):
    # R: concurvity(gam(Ozone ~ s(Temp) + s(Wind) + Solar.R))["observed", -1], for 10 other columns.
    checks = analyse(air, "Ozone ~ s(Temp) + s(Wind) + Solar.R").checks.query("check == 'concurvity'")
    observed = np.array([0.3426899, 0.3613172])
    assert checks["statistic"].tolist() == pytest.approx(1 - (1 - observed) * 110 / 100, abs=1e-4)
    assert set(checks["verdict"]) == {"ok"}


def test_concurvity_names_the_term_that_can_stand_in_for_a_smooth(plots):
    plots = plots.assign(y=plots["y"] + 3 * np.sin(5 * plots["x"]))
    found = analyse(plots, "y ~ s(x) + near + z + ti(x, z)").checks.query("check == 'concurvity'")
    assert found.set_index("term")["verdict"].to_dict() == {"s(x)": "warn", "ti(x,z)": "ok"}
    assert "`near` most of all" in found["meaning"].iloc[0]


def test_an_interaction_without_a_main_effect_is_flagged_with_a_mend_that_works(plots):
    found = analyse(plots, "y ~ s(x) + ti(x, z)").checks.query("check == 'main_effects'")
    assert found["mend"].item() == "formula: ~ ti(z) + s(x) + ti(x, z)"
    mended = analyse(plots, "y " + found["mend"].item().removeprefix("formula: "))
    assert "main_effects" not in set(mended.checks["check"])


def test_the_mend_for_a_stiff_tensor_product_keeps_its_other_arguments(plots):
    rough = plots.assign(y=np.sin(25 * plots["x"]) + plots["y"] / 5)
    found = analyse(rough, 'y ~ te(x, z, k = c(5, 3), bs = "tp")').checks.query("check == 'basis_size'")
    assert found["mend"].item() == 'te(x, z, k = c(10, 6), bs = "tp")'


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("te(x, few)", "only 4 distinct values"),
        ("te(x, g)", "is a factor"),
        ("te(x, x)", "different variables"),
        ("te(x, I(2 * x))", "one straight line"),
        ("te(x, z, k = c(4, 5, 6))", "one value, or 2"),
        ("te(x, z, k = 30)", "multiply to 900"),
        ('te(x, z, bs = "fs")', "cannot be"),
        ("te(x, z, d = 2)", "no argument `d`"),
        ("te(x, z):g", "cannot be part of an interaction"),
        ('s(x, few, bs = "fs")', r"Write `factor\(few\)`"),
        ('s(g, x, bs = "fs")', "Swap the two"),
        ('s(x, g, bs = "fs", by = z)', "no `by` or `fx`"),
        ("ns(few, 4)", "needs 5 different values"),
        ("bs(x, 2)", "from 3 to 500"),
        ("ns(x, df = 3, knots = 0.5)", "not both"),
        ("ns(x, knots = c(0.5, 7))", "do not all lie between"),
    ],
)
def test_a_faulty_term_is_refused(plots, term, words):
    with pytest.raises(glmflow.GlmflowError, match=words):
        analyse(plots, f"y ~ {term}")


@pytest.mark.parametrize(
    ("term", "at_new"),
    [
        # R: predict(splines::ns(x, ...), c(-3, 25)), or bs, where the first quantile is the least value.
        ("ns(x, 4)", [[0, 1.804673, -4.309116, 2.504443], [0, -0.696727, 0.439123, 1.257604]]),
        (
            "ns(x, knots = c(3, 9), Boundary.knots = c(0, 15))",
            [[0.194461, -0.583383, 0.388922], [-1.928571, 0.785714, 2.142857]],
        ),
        ("bs(x, knots = 6, degree = 2)", [[-2.408421, 0.168421, 0], [0.093985, -0.935822, 1.841837]]),
    ],
)
def test_fixed_splines_have_rs_columns_past_the_data(tmp_path, term, at_new):
    data = pd.DataFrame({"x": [1, 1, 1, 1, 2, 4, 7, 8, 13, 20], "y": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3]})
    (tmp_path / "new.csv").write_text("x\n-3\n25\n")
    result = analyse(data, f"y ~ {term}", predict=str(tmp_path / "new.csv"))
    intercept, *slopes = result.coefficients["estimate"]
    predicted = result.predictions.query("model == 'm'")["estimate"]
    assert predicted.tolist() == pytest.approx(intercept + np.array(at_new) @ slopes, abs=1e-4)


def test_the_report_draws_surfaces_and_groups_and_names_their_methods(plots, tmp_path):
    analyse(plots, 'y ~ te(x, z, k = c(5, 4)) + s(near, g, bs = "fs", k = 4)').save(tmp_path / "out")
    assert "Partial effect" in (tmp_path / "out/figures/surface-m.svg").read_text(encoding="utf-8")
    assert "Each g" in (tmp_path / "out/figures/smooths-m.svg").read_text(encoding="utf-8")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "margins were cubic regression splines (basis dimension 4 or 5)" in page
    assert "shared one smoothness" in page
