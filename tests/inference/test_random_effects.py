import numpy as np
import pytest

import glmflow


def analyse(data, formula, **keys):
    as_r = {"quadrature": 1, "reml": False, "inference": "asymptotic"}
    return glmflow.analyse({"models": {"m": {"formula": formula, **keys}}, **as_r}, data)


# R: logLik, summary and VarCorr of lme4::lmer(REML = FALSE) for the gaussian models without a dispersion
# formula (REML = TRUE under `reml`), and of glmmTMB::glmmTMB for the others.
CASES = {
    "slopes": (
        ("sleepstudy", "Reaction ~ Days + (Days | Subject)", {}),
        (-875.969672, [251.405105, 10.467286], [6.632276, 1.502237], [23.780564, 5.716834, 0.08132]),
    ),
    "reml": (
        ("sleepstudy", "Reaction ~ Days + (Days | Subject)", {"reml": True}),
        (-875.969672, [251.405105, 10.467286], [6.824556, 1.545789], [24.740448, 5.922133, 0.06555]),
    ),
    "crossed": (
        ("Penicillin", "diameter ~ (1 | plate) + (1 | sample)", {}),
        (-166.094174, [22.972222], [0.744596], [0.845572, 1.770647]),
    ),
    "nested": (
        ("Pastes", "strength ~ (1 | batch/cask)", {}),
        (-123.997233, [60.053333], [0.642135], [1.095060, 2.904078]),
    ),
    "precisions": (
        ("sleepstudy", "Reaction ~ Days + (1 | Subject)", {"weights": "Days + 1"}),
        (-916.756973, [248.169691, 11.006522], [11.843684, 0.935262], [43.16974]),
    ),
    "dispersion": (
        ("sleepstudy", "Reaction ~ Days + (1 | Subject)", {"dispersion": "~ Days"}),
        (
            -891.911879,
            [252.8339, 10.09299, 3.034658, 0.08319],
            [8.01719, 0.802916, 0.126847, 0.025476],
            [30.9403],
        ),
    ),
    "student": (
        ("sleepstudy", "Reaction ~ Days + (1 | Subject)", {"family": "student"}),
        (-891.290686, [250.932693, 10.534291], [9.520238, 0.764324], [36.87176]),
    ),
    "weights": (
        ("Salamanders", "count ~ I(mined == 'no') + (1 | site)", {"family": "poisson", "weights": "sample"}),
        (-2857.82328, [-1.682869, 2.477252], [0.243353, 0.321737], [0.724816]),
    ),
    "tweedie": (
        ("Salamanders", "count ~ I(mined == 'no') + (1 | site)", {"family": "tweedie"}),
        (-876.060708, [-1.403531, 2.169994], [0.219504, 0.261677], [0.453986]),
    ),
    "each row": (
        ("grouseticks", "TICKS ~ factor(YEAR) + (1 | LOCATION/BROOD) + (1 | INDEX)", {"family": "poisson"}),
        (
            -907.642252,
            [0.22861, 1.325022, -0.945269],
            [0.23381, 0.256151, 0.27696],
            [1.04004, 0.69222, 0.54056],
        ),
    ),
}


@pytest.mark.parametrize(("model", "expected"), CASES.values(), ids=CASES)
def test_fits_agree_with_lme4_and_glmmtmb(dataset, model, expected):
    result = analyse(dataset(model[0]), model[1], **model[2])
    assert result.ranking["status"].item() == "ok"
    assert result.ranking["loglik"].item() == pytest.approx(expected[0], abs=1e-5)
    np.testing.assert_allclose(result.coefficients["estimate"], expected[1], rtol=2e-4)
    np.testing.assert_allclose(result.coefficients["std_error"], expected[2], rtol=1e-3)
    np.testing.assert_allclose(result.random["estimate"], expected[3], rtol=5e-4)


@pytest.mark.long
def test_zero_part_and_dispersion_formula_agree_with_glmmtmb(dataset):
    # R: glmmTMB(count ~ mined + (1 | site), Salamanders, nbinom2, zi = ~mined, disp = ~DOY)
    data = dataset("Salamanders").assign(wild=lambda d: d["mined"] == "no")
    keys = {"family": "negbin", "zero_inflation": "~ wild", "dispersion": "~ DOY"}
    result = analyse(data, "count ~ wild + (1 | site)", **keys)
    errors = result.coefficients.sort_values("part", kind="stable")["std_error"]
    assert result.ranking["loglik"].item() == pytest.approx(-860.714792, abs=1e-5)
    np.testing.assert_allclose(
        errors, [0.317658, 0.153658, 0.376133, 0.365459, 0.487062, 0.744517], rtol=1e-3
    )


@pytest.mark.parametrize(("reml", "df"), [(True, 17), (False, 18)])
def test_satterthwaite_df_are_exact_in_a_balanced_design(dataset, reml, df):
    # Each of 18 subjects gives one intercept and one slope; REML spends one on their mean.
    result = analyse(dataset("sleepstudy"), "Reaction ~ Days + (Days | Subject)", reml=reml)
    np.testing.assert_allclose(result.coefficients["df"], df, rtol=1e-3)
    assert result.random["term"].tolist() == ["(Intercept)", "Days", "(Intercept),Days"]


@pytest.mark.parametrize(
    ("name", "formula", "levels", "modes", "sds"),
    [
        (
            "sleepstudy",
            "Reaction ~ Days + (Days | Subject)",
            ["308"],
            [2.81568, 9.07553],
            [11.87295, 2.27107],
        ),
        (
            "Penicillin",
            "diameter ~ (1 | plate) + (1 | sample)",
            ["a", "A"],
            [0.8044, 2.18566],
            [0.27076, 0.20129],
        ),
        ("Pastes", "strength ~ (1 | batch/cask)", ["A", "a:A"], [0.64368, 1.92559], [0.92218, 1.05445]),
    ],
)
def test_group_effects_agree_with_ranef(dataset, name, formula, levels, modes, sds):
    # R: as.data.frame(ranef(lmer(formula, data, REML = FALSE)))
    effects = analyse(dataset(name), formula).group_effects
    chosen = effects[effects["level"].isin(levels)]
    np.testing.assert_allclose(chosen[["estimate", "std_error"]].T, [modes, sds], rtol=5e-4)


@pytest.mark.parametrize(
    ("name", "formula", "family", "expected"),
    [
        ("sleepstudy", "Reaction ~ Days + (Days | Subject)", "gaussian", [0.287616, 0.792759]),
        (
            "cbpp",
            "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)",
            "binomial",
            [0.3538, 0.7759],
        ),
        ("Salamanders", "count ~ spp + mined + (1 | site)", "negbin", [0.585633, 0.682973]),
    ],
)
def test_r2_agrees_with_mumin(dataset, name, formula, family, expected):
    # R: MuMIn::r.squaredGLMM, rows "theoretical" and "lognormal"
    fit = analyse(dataset(name), formula, family=family).fit.iloc[0]
    assert [fit["r2_marginal"], fit["r2_conditional"]] == pytest.approx(expected, abs=2e-4)
    assert fit["icc"] == pytest.approx((expected[1] - expected[0]) / (1 - expected[0]), abs=5e-4)


def test_a_smooth_beside_a_random_effect_agrees_with_mgcv(dataset):
    data = dataset("mcycle").assign(g=np.arange(1, 134) % 7)
    data["accel"] += 5 * (data["g"] + 1)
    # R: gam(accel ~ s(times) + s(g, bs = "re"), method = "REML") gives the curve f, whose edf2 is 8.745;
    # then logLik(lmer(accel ~ offset(f) + (1 | g), REML = FALSE))
    result = analyse(data, "accel ~ s(times) + (1 | g)", reml=True)
    assert result.ranking["loglik"].item() == pytest.approx(-601.9921, abs=1e-3)
    assert result.ranking["df"].item() == pytest.approx(3 + 8.745, abs=0.02)
    assert result.smooths["edf"].item() == pytest.approx(8.62884, abs=2e-3)
    assert result.coefficients["std_error"].item() == pytest.approx(4.070071, rel=1e-3)
    assert result.fit["sigma"].item() == pytest.approx(22.328803, rel=1e-4)


def test_a_variance_of_zero_is_singular_and_explained(dataset):
    models = {"pooled": "Yield ~ 1", "batch": "Yield ~ (1 | Batch)"}
    result = glmflow.analyse({"models": models}, dataset("Dyestuff2"))
    pooled, batch = (row for _, row in result.ranking.iterrows())
    assert (batch["status"], batch["df"], result.random["estimate"].item()) == ("singular", 3, 0)
    assert batch["loglik"] == pytest.approx(pooled["loglik"], abs=1e-8)
    assert "variance between levels of `Batch` is estimated as zero" in batch["note"]


@pytest.mark.parametrize("inference", ["small_sample", "asymptotic"])
def test_few_groups_are_noted_and_their_chi_square_tests_doubted(dataset, tmp_path, inference):
    data = dataset("sleepstudy").query("Subject < 331")
    models = {"null": "Reaction ~ (1 | Subject)", "days": "Reaction ~ Days + (1 | Subject)"}
    result = glmflow.analyse({"models": models, "inference": inference}, data)
    result.save(tmp_path)
    assert result.ranking["note"].str.contains("`Subject` has only 4 levels").all()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("can be too small" in page) == (inference == "asymptotic")
    assert "departure from the average" in page


@pytest.mark.parametrize(
    ("small", "large", "boundary"),
    [
        ("", "+ (1 | Subject)", True),
        ("+ (1 | Subject)", "+ (Days | Subject)", True),
        ("+ (Days || Subject)", "+ (Days | Subject)", False),
        ("+ (1 | Subject) + (0 + Days | Subject)", "+ (I(Days - 4) | copy)", False),
        ("+ (1 | Subject:late)", "+ (late | Subject)", False),
        ("+ (1 | Subject/late)", "+ (late | Subject)", False),
        ("+ (Days | Subject)", "+ I(Days^2) + (Days || Subject)", None),
        ("+ (1 | Subject)", "+ I(Days^2) + (1 | Subject:late)", None),
    ],
)
def test_nesting_goes_by_what_is_spanned(dataset, small, large, boundary):
    data = dataset("sleepstudy").assign(copy=lambda d: -d["Subject"], late=lambda d: d["Days"] > 4)
    models = {"small": f"Reaction ~ Days {small}", "large": f"Reaction ~ Days {large}"}
    tests = glmflow.analyse({"models": models}, data).tables.get("tests")
    assert ([] if tests is None else tests["boundary"].tolist()) == [boundary] * (boundary is not None)


@pytest.mark.parametrize(
    ("bars", "keys", "words"),
    [
        ("(1 | one)", {}, "`one` has one level"),
        ("(1 | Subject:Days)", {}, "every row has its own level"),
        ("(1 | Subject) + (Days | Subject)", {}, "share a variance"),
        ("(Days + I(2 * Days) | Subject)", {}, "follows from the other effects"),
    ],
)
def test_what_the_data_cannot_identify_is_refused(dataset, bars, keys, words):
    with pytest.raises(glmflow.GlmflowError, match=words):
        analyse(dataset("sleepstudy").assign(one="a"), f"Reaction ~ Days + {bars}", **keys)


# R: lmerTest::lmer(Reaction ~ phase * arm + (Days | Subject), REML = reml), then emmeans(m, ~phase) and its
# pairs(), with lmer.df = "satterthwaite" (lmerTest 3.2-1, emmeans 2.0.4).
UNBALANCED = {
    True: {
        "means": {
            "std_error": [7.554183, 9.399513, 13.533685],
            "conf_low": [242.43756, 257.34947, 270.47978],
        },
        "contrasts": {
            "std_error": [7.074027, 11.463592, 7.694086],
            "df": [106.6459, 40.67166, 75.87264],
            "p_value": [0.02738302, 0.003290704, 0.01770653],
            "conf_low": [-35.31105, -67.90754, -39.91991],
        },
    },
    False: {
        "means": {
            "std_error": [7.142291, 9.003650, 13.068388],
            "conf_low": [243.42027, 258.72732, 272.61699],
        },
        "contrasts": {
            "std_error": [6.940247, 11.155187, 7.526083],
            "df": [107.8946, 37.81168, 74.28674],
            "p_value": [0.01993645, 0.001989837, 0.01172363],
            "conf_low": [-35.45788, -68.37092, -40.19465],
        },
    },
}


@pytest.mark.parametrize("reml", UNBALANCED)
def test_means_of_an_unbalanced_design_agree_with_emmeans(dataset, reml):
    data = dataset("sleepstudy").query("(Days + Subject) % 7 != 0")
    data["phase"] = np.select([data["Days"] < 3, data["Days"] < 6], ["a", "b"], "c")
    data["arm"] = np.where(data["Subject"] < 334, "p", "q")
    spec = {
        "models": {"m": {"formula": "Reaction ~ phase * arm + (Days | Subject)", "reml": reml}},
        "means": {"phase": {"vary": ["phase"], "contrasts": "pairwise"}},
    }
    tables = glmflow.analyse(spec, data).tables
    for name, columns in UNBALANCED[reml].items():
        for column, expected in columns.items():
            tolerance = {"conf_low": 2e-5, "std_error": 1e-4}.get(column, 5e-4)
            np.testing.assert_allclose(tables[name][column], expected, rtol=tolerance)


# R: ordinal::clmm(rating ~ temp + contact + (1 | judge), link = link), whose "loglog" is clm's "cloglog".
@pytest.mark.parametrize(
    ("link", "loglik", "estimates", "errors", "sd"),
    [
        ("logit", -81.565409, [6.088773, 3.062997, 1.834885], [0.972460, 0.595379, 0.512530], 1.131133),
        ("probit", -80.930607, [3.536662, 1.800014, 1.048205], [0.525617, 0.326940, 0.285545], 0.663153),
        ("cloglog", -81.541373, [3.492180, 2.047396, 1.224619], [0.604275, 0.396668, 0.335874], 0.791408),
    ],
)
def test_ordinal_fits_agree_with_clmm(dataset, link, loglik, estimates, errors, sd):
    result = analyse(dataset("wine"), "rating ~ temp + contact + (1 | judge)", family="ordinal", link=link)
    last = result.coefficients.tail(3)
    assert result.ranking["loglik"].item() == pytest.approx(loglik, abs=2e-4)
    np.testing.assert_allclose(last["estimate"], estimates, rtol=2e-4)
    np.testing.assert_allclose(last["std_error"], errors, rtol=1e-3)
    assert result.random["estimate"].item() == pytest.approx(sd, rel=5e-4)


def test_a_group_at_the_edge_of_the_links_range_is_named_as_the_cause(dataset):
    data = dataset("InsectSprays").assign(count=lambda d: d["count"] * (d["spray"] != "C"))
    row = analyse(data, "count ~ (1 | spray)", family="poisson", link="identity").ranking.iloc[0]
    assert row["status"] == "not_converged"
    assert "edge of the identity link's range" in row["note"]
