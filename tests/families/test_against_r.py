"""Fits of public data, beside what R gives. The call that gave each number stands next to it."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize
from scipy.special import expit

import glmflow

TMB = [
    # data, model, then of glmmTMB: logLik, its df, and the first slope with its standard error
    # glmmTMB(art ~ kid5 + ment, family = poisson, ziformula = ~ment)
    ("bioChemists", {"zero_inflation": "~ ment"}, -1615.93698, 5, -0.08526465, 0.03829737),
    # family = nbinom1, dispformula = ~fem
    ("bioChemists", {"family": "nbinom1", "dispersion": "~ fem"}, -1570.72313, 5, -0.09003011, 0.04530262),
    # family = truncated_nbinom2, ziformula = ~ment; and truncated_nbinom1
    ("bioChemists", {"family": "negbin", "hurdle": "~ ment"}, -1560.99397, 6, -0.07901671, 0.06462317),
    ("bioChemists", {"family": "nbinom1", "hurdle": "~ ment"}, -1565.96549, 6, -0.10554241, 0.08404715),
    # glmmTMB(cbind(r, n - r) ~ block, family = betabinomial); and family = binomial, ziformula = ~1
    ("cane", {"family": "betabinomial"}, -711.033765, 5, 0.24810668, 0.24008615),
    ("cane", {"family": "binomial", "zero_inflation": "~ 1"}, -2369.67572, 5, 0.23653915, 0.05108127),
    # glmmTMB(exercise ~ group, family = tweedie); and family = ziGamma("log"), ziformula = ~group
    ("Blackmore", {"family": "tweedie"}, -2054.185, 4, 0.62850531, 0.07767150),
    (
        "Blackmore",
        {"family": "gamma", "link": "log", "hurdle": "~ group"},
        -2016.26874,
        5,
        0.6465490,
        0.0723972,
    ),
    # glmmTMB(dist ~ speed, family = t_family)
    ("cars", {"family": "student"}, -205.47537, 4, 3.70192264, 0.39113947),
]
FORMULAS = {
    "bioChemists": "art ~ kid5 + ment",
    "cane": "cbind(r, n - r) ~ block",
    "Blackmore": "exercise ~ group",
    "cars": "dist ~ speed",
}


def analyse(data, **model):
    as_r = {"inference": "asymptotic", "reml": False}
    return glmflow.analyse({"family": "poisson", "validate": False, "models": {"m": model}, **as_r}, data)


@pytest.mark.parametrize(("name", "model", "loglik", "df", "slope", "std_error"), TMB)
def test_fit_agrees_with_glmmtmb(dataset, name, model, loglik, df, slope, std_error):
    result = analyse(dataset(name), formula=FORMULAS[name], **model)
    assert result.ranking.loc[0, ["loglik", "df"]].tolist() == approx([loglik, df], abs=2e-5)
    assert result.coefficients.loc[1, ["estimate", "std_error"]].tolist() == approx(
        [slope, std_error], rel=2e-4
    )


def test_beta_agrees_with_betareg(dataset):
    # betareg(yield ~ factor(batch) + temp): pseudo.r.squared, phi and logLik
    result = analyse(dataset("GasolineYield"), formula="yield ~ factor(batch) + temp", family="beta")
    assert result.fit.loc[0, ["r2_pseudo", "phi"]].tolist() == approx([0.9617312445, 440.27838856], rel=1e-7)
    assert result.ranking["loglik"].item() == approx(84.797557962)
    # numDeriv::jacobian of glmmTMB's gradient. Its own summary errs, as `temp` is in the hundreds.
    assert result.coefficients["std_error"].iloc[-1] == approx(0.00040769411, rel=1e-5)


@pytest.mark.parametrize(
    ("link", "estimates", "std_errors"),
    [
        # ordinal::clm(rating ~ temp + contact, link = link): the rows 1|2, 4|5 and tempwarm
        ("logit", [-1.34438341, 5.00640420, 2.50310201], [0.517102045, 0.730906344, 0.528680101]),
        ("cloglog", [-1.740082367, 2.596797049, 1.605760091], [0.462849699, 0.379395736, 0.324566268]),
    ],
)
def test_ordinal_agrees_with_clm(dataset, link, estimates, std_errors):
    result = analyse(dataset("wine"), formula="rating ~ temp + contact", family="ordinal", link=link)
    rows = result.coefficients.set_index("term").loc[["1|2", "4|5", "tempwarm"]]
    np.testing.assert_allclose(rows[["estimate", "std_error"]].T, [estimates, std_errors], rtol=1e-6)


def test_an_ordinal_dispersion_formula_is_clms_scale(dataset):
    # clm(rating ~ temp + contact, scale = ~temp): summary, anova beside no scale, predict(...)$fit %*% 1:5
    models = {"plain": "~ temp + contact", "scaled": {"formula": "~ temp + contact", "dispersion": "~ temp"}}
    means = {"m": {"at": {"temp": ["cold", "warm"], "contact": ["yes"]}, "contrasts": "pairwise"}}
    spec = {"family": "ordinal", "response": "rating", "models": models, "means": means}
    result = glmflow.analyse(spec, dataset("wine"))
    rows = result.coefficients.query("model == 'scaled'").iloc[[0, 4, 6]]
    assert rows[["part", "term"]].to_numpy().tolist()[1:] == [
        ["mean", "tempwarm"],
        ["dispersion", "tempwarm"],
    ]
    assert rows["estimate"].tolist() == approx([-1.35204177, 2.62941843, 0.09535917], rel=1e-6)
    assert rows["std_error"].tolist() == approx([0.52233164, 0.68597064, 0.29414247], rel=1e-6)
    assert result.tests.loc[0, ["df", "chisq"]].tolist() == approx([1, 0.10492], abs=1e-5)
    assert result.means.query("model == 'scaled'")["estimate"].tolist() == approx([2.66790666, 3.83482532])
    ratios = result.contrasts.set_index("model")["ratio"]
    assert np.isnan(ratios["scaled"]) and np.isfinite(ratios["plain"])
    # Its coefficients have another unit, so the average is of the plain model alone.
    assert result.averaged.query("term == 'tempwarm'")["estimate"].tolist() == approx([2.50310201] * 2)


def test_an_ordinal_scale_divides_the_random_effects_too(dataset):
    wine = dataset("wine")
    model = {"formula": "rating ~ temp + (1 | judge)", "family": "ordinal", "dispersion": "~ temp"}
    result = glmflow.analyse({"models": {"m": model}, "quadrature": 1}, wine)
    *cuts, slope, spread = result.coefficients["estimate"]
    cuts, sd = np.r_[-np.inf, cuts, np.inf], result.random["estimate"].item()

    def laplace(rows):  # by hand, with SciPy's optimiser and a differenced curvature
        warm, y = rows["temp"].to_numpy() == "warm", rows["rating"].to_numpy()

        def loss(u):
            upper, lower = expit((cuts[[y, y - 1]] - slope * warm - sd * u) / np.exp(spread * warm))
            return u**2 / 2 - np.log(upper - lower).sum()

        u, h = optimize.minimize_scalar(loss, tol=1e-12).x, 1e-3
        return -loss(u) - np.log((loss(u + h) - 2 * loss(u) + loss(u - h)) / h**2) / 2

    assert result.ranking["loglik"].item() == approx(sum(laplace(rows) for _, rows in wine.groupby("judge")))


def test_a_binomial_hurdle_predicts_for_each_rows_own_trials(dataset, tmp_path):
    # glm(incidence == 0 ~ period, binomial), and nlminb of dbinom(y, n, p) / (1 - dbinom(0, n, p)) above zero
    pd.DataFrame({"period": 1, "size": [2, 40]}).to_csv(tmp_path / "new.csv", index=False)
    model = {"formula": "cbind(incidence, size - incidence) ~ period", "hurdle": "~ period"}
    spec = {"data": {"factors": {"period": [1, 2, 3, 4]}}, "family": "binomial", "models": {"m": model}}
    spec |= {"predict": str(tmp_path / "new.csv"), "means": {"m": {"vary": ["period"]}}}
    result = glmflow.analyse(spec, cbpp := dataset("cbpp"))
    assert result.ranking["loglik"].item() == approx(-94.9569452192)
    assert result.coefficients.loc[1, ["estimate", "std_error"]].tolist() == approx([-1.187837, 0.3688984])
    assert result.predictions["estimate"].tolist() == approx([0.5296253, 0.2219023] * 2)  # then the average's
    assert result.means["estimate"][0] == approx(0.2248182)  # at the median of 16 trials
    first = result.observations["fitted"][cbpp["period"] == 1]
    assert (np.diff(first.to_numpy()[np.argsort(cbpp["size"][first.index])]) <= 0).all() and np.ptp(first) > 0


def test_a_hurdles_means_show_an_effect_when_most_rows_have_one_trial(tmp_path):
    rng = np.random.default_rng(1)
    trials, treated = np.where(np.arange(600) % 5 < 3, 1, 8), np.arange(600) % 2 == 1
    data = pd.DataFrame({"n": trials, "k": rng.binomial(trials, np.where(treated, 0.6, 0.1)), "f": treated})
    model = {"formula": "cbind(k, n - k) ~ f", "family": "binomial", "hurdle": "~ 1"}
    result = glmflow.analyse({"models": {"m": model}, "means": {"f": {"vary": ["f"]}}}, data)
    # Each part's maximum matches a mean of the data, so a level's is its rows' mean above the hurdle.
    above = data.query("n == 8 and k > 0").groupby("f")["k"].mean() / 8
    assert result.means["estimate"].tolist() == approx(list(above * np.mean(data["k"] > 0)))
    result.save(tmp_path)
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("for a row of 8") == 2
    assert "are for 8 trials" in (tmp_path / "methods.md").read_text(encoding="utf-8")


@pytest.mark.long
def test_hurdles_reach_the_limit_at_which_the_familys_own_zeros_are_certain(dataset):
    # As above with the beta-binomial's probabilities: nlminb stops at -87.980308 on its way to the limit.
    model = {"formula": "cbind(incidence, size - incidence) ~ factor(period)", "hurdle": "~ factor(period)"}
    (ranked,) = analyse(dataset("cbpp"), family="betabinomial", **model).ranking.to_dict("records")
    assert 0 <= ranked["loglik"] + 87.980308 < 1e-4
    assert "above the hurdle" in ranked["note"]
    # A Tweedie then has one gamma variable: glmmTMB(exercise ~ group, ziGamma("log"), ziformula = ~group)
    result = analyse(dataset("Blackmore"), formula="exercise ~ group", family="tweedie", hurdle="~ group")
    assert result.ranking.loc[0, ["loglik", "status"]].tolist() == [approx(-2016.26874, abs=2e-5), "singular"]


def test_firth_agrees_with_logistf(dataset):
    # logistf(case ~ age + oc + vic + vicl + vis + dia): coef, its error, ci.lower, ci.upper and prob
    formula = "case ~ age + oc + vic + vicl + vis + dia"
    result = analyse(dataset("sex2"), formula=formula, family="binomial", method="firth")
    rows = result.coefficients.set_index("term").loc[["(Intercept)", "dia"]]
    expected = [
        [0.12025405, 0.47634294, -0.81855911, 1.07315122],
        [3.09601183, 1.50522114, 0.77456817, 8.03029352],
    ]
    np.testing.assert_allclose(
        rows[["estimate", "std_error", "profile_low", "profile_high"]], expected, rtol=1e-4
    )
    p_values = result.terms.set_index("term")["p_value"]
    assert p_values[["age", "dia"]].tolist() == approx([6.14347185e-03, 4.95187339e-03], rel=1e-5)
    assert result.ranking["rank"].isna().all()


def test_firth_is_finite_under_complete_separation():
    # logistf(y ~ x): the slope, with its limits
    data = pd.DataFrame({"x": np.arange(1, 9), "y": [0, 0, 0, 0, 1, 1, 1, 1]})
    slope = analyse(data, formula="y ~ x", family="binomial", method="firth").coefficients.loc[1]
    assert slope[["estimate", "profile_low", "profile_high"]].tolist() == approx(
        [1.03274439, 0.13414056, 5.74649614], rel=1e-4
    )
    assert "`method: firth`" in analyse(data, formula="y ~ x", family="binomial").ranking["note"].item()


@pytest.mark.parametrize(
    ("weights", "slope", "std_error", "scale"),
    [
        # MASS::rlm(stack.loss ~ Air.Flow + Water.Temp, weights = weights, acc = 1e-12, maxit = 500)
        ("none", 0.795113531, 0.105164447, 2.52131333),
        ("Acid.Conc. - 70", 0.822538823, 0.103895624, 9.29058058),
    ],
)
def test_robust_agrees_with_rlm(dataset, weights, slope, std_error, scale):
    formula = "stack.loss ~ Air.Flow + Water.Temp"
    result = analyse(
        dataset("stackloss"), formula=formula, family="gaussian", method="robust", weights=weights
    )
    assert result.coefficients.loc[1, ["estimate", "std_error"]].tolist() == approx([slope, std_error])
    assert result.fit["sigma"].item() == approx(scale)
    assert result.ranking["loglik"].isna().all()


@pytest.mark.long
def test_inflated_tweedie_agrees_with_glmmtmb(dataset):
    # glmmTMB(exercise ~ group, family = tweedie, ziformula = ~1), which stops just short of the maximum
    result = analyse(dataset("Blackmore"), formula="exercise ~ group", family="tweedie", zero_inflation="~ 1")
    assert 0 <= result.ranking["loglik"].item() + 2016.542238 < 2e-4
    assert result.coefficients["estimate"].tolist() == approx([0.6100882, 0.6465497, -2.0065348], rel=1e-5)
    assert result.coefficients["std_error"].tolist() == approx([0.0568144, 0.0723973, 0.1006432], rel=1e-3)
