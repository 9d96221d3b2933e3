"""Unless a test says otherwise, numbers are from mgcv 1.9-4's `gam(..., method = "REML")`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import chdtrc, fdtrc

import glmflow
from glmflow.inference.smooths.quadratic_forms import upper_tail

# data, model, logLik, its df, each edf, the last smooth's p-value (0 if tiny), the intercept's standard error
GAMS = [
    ("mcycle", {"formula": "accel ~ s(times)"}, -597.83452, 10.743, [8.62469], 0, 1.951196),
    ("mcycle", {"formula": 'accel ~ s(times, bs = "cr")'}, -597.8656, 10.561, [8.44428], 0, 1.950226),
    ("mcycle", {"formula": "accel ~ s(times, k = 6, fx = TRUE)"}, -634.38959, 7, [5], 2.87863e-27, 2.531506),
    ("topo", {"formula": "z ~ s(x, y, k = 20)"}, -216.13239, 17.276, [14.73844], 0, 2.565298),
    (
        "whiteside",
        {"formula": "Gas ~ Insul + s(Temp, by = Insul)"},
        *(-8.0027, 8.766, [3.26392, 1.39453], 0, 0.0563371),
    ),
    ("airquality", {"formula": "Ozone ~ s(Wind, by = Solar.R)"}, -494.26122, 6.709, [4.43967], 0, 4.599078),
    (
        "airquality",
        {"formula": "Ozone ~ s(Temp)", "weights": "Wind"},
        -478.26463,
        6.745,
        [3.92031],
        0,
        1.719712,
    ),
    (
        "airquality",
        {"formula": 'Ozone ~ s(Wind) + s(Day, bs = "cc")', "family": "gamma", "link": "log"},
        *(-485.03008, 8.006, [2.50739, 2.08501], 0.0279132, 0.0565302),
    ),
    (
        "airquality",
        {"formula": "Ozone ~ s(Temp) + s(Solar.R)", "family": "negbin"},
        *(-459.69524, 9.002, [3.19787, 2.39440], 0.00020235, 0.0459632),
    ),
    (
        "airquality",
        {"formula": "Ozone ~ s(Temp) + s(Day)", "family": "quasipoisson"},
        *(np.nan, 9.214, [3.93334, 1.87463], 0.187742, 0.0575452),
    ),
    (
        "Pima.tr",
        {"formula": "type ~ s(age) + s(bmi)", "family": "binomial", "link": "probit"},
        *(-104.75689, 5.754, [1.77082, 2.01162], 0.00247073, 0.1043229),
    ),
]


def analyse(data, model, **keys):
    return glmflow.analyse({"models": {"m": model}, **keys}, data)


@pytest.fixture(scope="module")
def wave():
    rng = np.random.default_rng(5)
    x, w = rng.random((2, 300))
    counts = rng.poisson(np.exp(1.5 + np.sin(6 * x)))
    columns = {"x": x, "w": w, "f": rng.choice(["a", "b"], 300), "few": np.arange(300) % 5, "count": counts}
    return pd.DataFrame({**columns, "y": np.sin(6 * x) + np.sin(40 * w) + rng.normal(0, 0.3, 300)})


@pytest.mark.parametrize(("name", "model", "loglik", "df", "edf", "p_value", "std_error"), GAMS)
def test_fits_agree_with_mgcv(dataset, name, model, loglik, df, edf, p_value, std_error):
    result = analyse(dataset(name).dropna(), model)
    assert result.ranking["loglik"].item() == pytest.approx(loglik, abs=2e-3, nan_ok=True)
    # mgcv's second-order term depends on the form in which it holds the basis.
    assert result.ranking["df"].item() == pytest.approx(df, abs=0.25)
    assert result.smooths["edf"].tolist() == pytest.approx(edf, abs=3e-3)
    assert result.smooths["p_value"].iloc[-1] == pytest.approx(p_value, rel=1e-2, abs=0 if p_value else 1e-6)
    assert result.coefficients["std_error"].iloc[0] == pytest.approx(std_error, rel=1e-3)


@pytest.mark.parametrize(
    ("variable", "family", "loglik", "edf", "edf2"),
    [("Wind", "gaussian", -500.89571, 3.63629, 3.97102), ("Temp", "poisson", -742.42130, 7.74503, 8.10582)],
)
def test_beside_a_random_effect_the_likelihood_is_at_the_fitted_curve(
    dataset, variable, family, loglik, edf, edf2
):
    # R: gam(Ozone ~ s(variable) + s(Month, bs = "re"), family, na.omit(airquality), method = "REML") gives
    # the curve f; then logLik of lme4's Ozone ~ offset(f) + variable + (1 | Month), by maximum likelihood.
    model = {"formula": f'Ozone ~ s({variable}) + s(Month, bs = "re")', "family": family}
    result = analyse(dataset("airquality").dropna(), model, quadrature=1)
    assert result.ranking["loglik"].item() == pytest.approx(loglik, abs=3e-3)
    assert result.smooths["edf"].item() == pytest.approx(edf, abs=3e-3)
    assert result.ranking["df"].item() == pytest.approx(edf2 + 2 + (family == "gaussian"), abs=0.25)


@pytest.mark.parametrize(
    ("response", "family"), [("y", "gaussian"), ("count", "poisson"), ("count * (1 + few)", "negbin")]
)
@pytest.mark.long
def test_groups_that_do_not_differ_leave_the_likelihood_of_the_curve_alone(wave, response, family):
    copies = pd.concat([wave[:80].assign(g=g) for g in range(5)])
    models = {"curve": f"I({response}) ~ s(x)", "groups": f"I({response}) ~ s(x) + (1 | g)"}
    curve, groups = glmflow.analyse({"family": family, "models": models}, copies).ranking.itertuples()
    assert groups.status == "singular"
    assert groups.loglik == pytest.approx(curve.loglik, abs=2e-3)
    # The edf take the observed information in a mixed model, and the expected in a GAM.
    assert groups.df == pytest.approx(curve.df + 1, abs=0.05 if family == "negbin" else 0.01)


@pytest.mark.parametrize(
    ("values", "argument", "period"),
    [
        (np.arange(1, 13), "", 12),
        (np.arange(24), "", 24),
        (np.arange(25), "", 24),
        (np.arange(1, 12.1, 0.5), "", 11),
        (np.arange(1, 13), ", period = 11", 11),
        (np.arange(100), ", period = 30.5", 30.5),
    ],
)
def test_a_cycle_repeats_after_the_period_that_the_report_states(values, argument, period, tmp_path):
    t = np.tile(values, 4)
    data = pd.DataFrame({"t": t, "y": np.random.default_rng(1).normal(np.sin(2 * np.pi * t / period), 0.1)})
    new = np.array([2, 2 + period, 2 - 3 * period])
    pd.DataFrame({"t": new}).to_csv(tmp_path / "new.csv", index=False)
    result = analyse(
        data, f'y ~ s(t, bs = "cc"{argument})', predict=str(tmp_path / "new.csv"), validate=False
    )
    estimates = result.predictions.query("model == 'm'")["estimate"].to_numpy()
    assert estimates == pytest.approx(np.sin(4 * np.pi / period), abs=0.1)
    assert np.ptp(estimates) < 1e-9
    assert result.smooths["period"].item() == period
    assert f"has a period of {period}:" in " ".join(result._repr_html_().split())


@pytest.mark.long
def test_idle_curves_seldom_pass_against_their_lines():
    rng = np.random.default_rng(8)
    responses = [f"y{i}" for i in range(100)]
    data = pd.DataFrame(rng.normal(size=(120, 104)), columns=[*"abcd", *responses])
    models = {
        "lines": "~ a + b + c + d",
        "curves": "~ s(a, k = 6) + s(b, k = 6) + s(c, k = 6) + s(d, k = 6)",
    }
    spec = {"response": responses, "models": models, "report": {"detail": []}, "validate": False}
    p_values = glmflow.analyse(spec, data).tests["p_value"]
    assert p_values.count() == 100
    assert (p_values < 0.05).sum() <= 9  # 5%, with two standard errors; on the edf alone, four give 20%


def test_a_bayesian_band_holds_the_quantiles_of_the_curves_drawn(wave):
    pytest.importorskip("nutpie")
    model = {"formula": "y ~ s(x, k = 5)", "method": "bayes"}
    result = analyse(wave[:60], model, chains=2, draws=200, validate=False)
    band = result.summary.details["smooth_curves"]
    assert ((band["conf_low"] < band["estimate"]) & (band["estimate"] < band["conf_high"])).all()
    # A normal band would be symmetric.
    assert np.abs(band["conf_low"] + band["conf_high"] - 2 * band["estimate"]).max() > 1e-3


def test_predictions_go_straight_on_past_the_data(dataset, tmp_path):
    (tmp_path / "new.csv").write_text("times\n0\n21\n70\n")
    result = analyse(dataset("mcycle"), "accel ~ s(times)", predict=str(tmp_path / "new.csv"))
    estimates = result.predictions.query("model == 'm'")["estimate"]
    assert estimates.tolist() == pytest.approx([5.49059, -121.27770, 72.42129], abs=5e-3)


def test_a_smooth_that_shrinks_to_a_line_is_the_line(wave):
    models = {"smooth": "count ~ s(x) + s(few, k = 4)", "line": "count ~ s(x) + few"}
    ranking = glmflow.analyse({"family": "poisson", "models": models}, wave).ranking
    assert np.ptp(ranking[["loglik", "df"]].to_numpy(), axis=0) == pytest.approx(0, abs=1e-3)


def test_a_dredge_gives_each_subset_the_fit_of_its_formula(wave):
    ranking = glmflow.analyse(
        {"family": "poisson", "dredge": {"formula": "count ~ f + s(x) + s(w)"}}, wave
    ).ranking
    alone = analyse(wave, {"formula": "count ~ f + s(x)", "family": "poisson"}).ranking
    assert len(ranking) == 8
    assert ranking.set_index("model").loc["f + s(x)", "AICc"] == pytest.approx(alone["AICc"].item(), abs=1e-3)


def test_a_level_of_zeros_is_separated_and_leaves_the_curve_to_the_other(wave):
    model = {"formula": "count ~ f + s(x)", "family": "poisson"}
    result = analyse(wave.assign(count=wave["count"] * (wave["f"] == "a")), model)
    rest = analyse(wave[wave["f"] == "a"], model | {"formula": "count ~ s(x)"})
    assert result.ranking["status"].item() == "separated"
    assert result.ranking["loglik"].item() == pytest.approx(rest.ranking["loglik"].item(), abs=0.1)


def test_a_zero_part_that_vanishes_leaves_the_plain_fit(wave):
    positive = wave.assign(count=wave["count"] + 1)
    plain = {"formula": "count ~ s(x)", "family": "poisson"}
    first, second = (analyse(positive, m).ranking.iloc[0] for m in (plain, plain | {"zero_inflation": "~ 1"}))
    assert second["status"] == "singular"
    assert (second["loglik"], second["df"] - 1) == pytest.approx((first["loglik"], first["df"]), abs=2e-3)


def test_curves_through_every_row_are_not_ranked(dataset):
    model, rows = "z ~ s(x, k = 6) + s(y, k = 6)", dataset("topo").iloc[::7]
    exact = analyse(rows.assign(z=np.sin(rows["x"]) + np.cos(rows["y"])), model, rank={"criterion": "AIC"})
    assert exact.ranking["rank"].isna().all()


def test_only_the_smooth_whose_k_is_too_low_is_flagged(wave):
    low, enough = (
        analyse(wave, f"y ~ s(x) + s(w, k = {k})").checks.query("check == 'basis_size'") for k in (10, 30)
    )
    assert low["verdict"].tolist() == ["ok", "fail"]
    assert enough["verdict"].tolist() == ["ok", "ok"]


def test_a_by_factor_without_its_own_term_is_flagged(wave):
    without, proper = (analyse(wave, f"y ~ {f} s(x, by = f)").checks["check"].tolist() for f in ("", "f +"))
    assert "level_means" in without
    assert "level_means" not in proper


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("s(few)", "only 5 distinct values"),
        ("s(f)", "is a factor"),
        ("s(x, kk = 5)", "Write `k`"),
        ("s(x, k = 2)", "from 3 to 500"),
        ("s(x, k = 4.5)", "whole number"),
        ("s(x, 5)", "name any setting"),
        ("s(x, w, few)", "one variable, or two"),
        ('s(x, bs = "ps")', "`bs` cannot be"),
        ('s(x, w, bs = "cc")', "takes one variable"),
        ("s(x, period = 12)", "only a cyclic smooth"),
        ('s(x, bs = "cc", period = 0)', "above zero"),
        ('s(few, bs = "cc", k = 4, period = 2)', "only 3 distinct values"),
        ('s(x, by = "f")', "without quotes"),
        ("s(x, I(2 * x))", "one straight line"),
    ],
)
def test_a_faulty_smooth_is_refused(wave, term, words):
    with pytest.raises(glmflow.GlmflowError, match=words):
        analyse(wave, f"y ~ {term}")


def test_the_report_draws_curves_and_maps_and_names_its_methods(dataset, tmp_path):
    analyse(dataset("airquality"), "Ozone ~ s(Solar.R) + s(Wind, Temp, k = 12)").save(tmp_path / "out")
    assert {"smooths-m.svg", "surface-m.svg"} <= {path.name for path in (tmp_path / "out/figures").iterdir()}
    assert (
        "thin-plate regression splines (basis dimension 10 or 12)"
        in (tmp_path / "out/report.html").read_text()
    )


@pytest.mark.parametrize("count", [1, 2, 30, 200])
@pytest.mark.parametrize("ratio", [1e-6, 0.5, 1, 6])
def test_equal_weights_give_the_chi_square_and_f_tails(count, ratio):
    assert upper_tail(ratio * count, np.ones(count)) == pytest.approx(
        chdtrc(count, ratio * count), rel=1e-6, abs=0
    )
    assert upper_tail(ratio * count, np.ones(count), 5) == pytest.approx(fdtrc(count, 5, ratio), rel=1e-6)


def test_unequal_weights_give_davies_tail():
    # R: mgcv::psum.chisq(9, c(1, 0.6, 0.1), tol = 1e-8)
    assert upper_tail(9, np.array([1, 0.6, 0.1])) == pytest.approx(0.00501614, rel=1e-5)
