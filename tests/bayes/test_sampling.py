import pickle
import subprocess
import sys
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmflow
from glmflow import processes
from glmflow.estimators.bayes import nuts

FLAT = "normal(0, 1e6)"
SHORT = {"method": "bayes", "chains": 2, "draws": 500, "warmup": 150}


@pytest.fixture(scope="module")
def counts():
    rng, n = np.random.default_rng(3), 600
    x, site = rng.normal(5, 2, n), np.arange(n) % 60
    y = rng.poisson(np.exp(0.2 * x + rng.normal(0, 0.5, 60)[site]))
    return pd.DataFrame({"x": x, "site": site, "y": y, "z": 1 + x + rng.normal(size=n)})


@pytest.fixture(scope="module")
def cars(dataset):
    data = dataset("cars").assign(half=["early", "late"] * 25)
    models = {"null": "dist ~ 1", "line": "dist ~ speed", "logged": "log(dist) ~ speed"}
    models["ml"] = {"formula": "dist ~ speed", "method": "ml"}
    priors = {"intercept": FLAT, "b": FLAT, "sigma": "gamma(1e-9, 1e-9)"}  # p(b, sigma) = 1 / sigma
    spec = SHORT | {"draws": 1000, "priors": priors, "models": models, "report": {"detail": ["line"]}}
    return data, glmflow.analyse(spec, data, jobs=1)


@pytest.mark.long
def test_a_pickled_result_keeps_its_draws_and_names_the_sampler(cars):
    _, result = cars
    twin = pickle.loads(pickle.dumps(result))
    assert twin.provenance["versions"]["nutpie"] == metadata.version("nutpie")
    assert twin.to_arviz("line").posterior.equals(result.to_arviz("line").posterior)


@pytest.mark.parametrize(
    ("formula", "family", "spread"), [("z ~ x", "gaussian", "sigma"), ("y ~ x + (1 | site)", "poisson", "sd")]
)
@pytest.mark.long
def test_flat_priors_and_many_rows_give_the_maximum_likelihood_fit(counts, formula, family, spread):
    spec = {"family": family, "models": {"m": formula}}
    ml = glmflow.analyse(spec, counts)
    sampled = glmflow.analyse(
        spec | SHORT | {"priors": dict.fromkeys(("intercept", "b", spread), FLAT)}, counts
    )
    expected, found = ml.coefficients, sampled.coefficients
    assert (abs(found["estimate"] - expected["estimate"]) < 0.15 * expected["std_error"]).all()
    assert found["std_error"].to_numpy() == pytest.approx(expected["std_error"].to_numpy(), rel=0.12)
    assert found[["statistic", "p_value"]].isna().all(axis=None)
    value = ml.fit["sigma"] if spread == "sigma" else ml.random["estimate"]
    assert sampled.posterior["estimate"].iloc[-1] == pytest.approx(value.item(), rel=0.05)


def test_the_reference_prior_gives_the_classical_limits(cars):
    # R: confint(lm(dist ~ speed, cars)); the standard error of the slope is 0.4155.
    slope = cars[1].coefficients.query("model == 'line' and term == 'speed'").iloc[0]
    assert [slope["conf_low"], slope["conf_high"]] == pytest.approx([3.096964, 4.767853], abs=0.1)


@pytest.mark.parametrize("model", ["line", "logged"])
def test_loo_matches_leaving_each_row_out_exactly(cars, model):
    # Under the reference prior, a new row has a t distribution (Gelman et al. 2013, section 14.2).
    data, result = cars
    x, y = np.c_[np.ones(50), data["speed"]], np.log(data["dist"]) if model == "logged" else data["dist"]
    hat = x @ np.linalg.pinv(x)
    residual, left = y - hat @ y, 1 - hat.diagonal()
    variance = ((residual**2).sum() - residual**2 / left) / 47 / left
    exact = stats.t.logpdf(residual / left, 47, scale=np.sqrt(variance)).sum() - (
        y.sum() if model == "logged" else 0
    )
    assert result.ranking.set_index("model").loc[model, "elpd_loo"] == pytest.approx(exact, abs=0.6)


def test_bayesian_and_likelihood_fits_are_ranked_apart(cars):
    ranking = cars[1].ranking.set_index("model")
    assert ranking["set"].to_dict() == {"null": 1, "line": 1, "logged": 1, "ml": 2}
    assert ranking.query("set == 1")["weight"].sum() == pytest.approx(1)


def test_the_draws_come_in_arviz_form(cars):
    result = cars[1]
    draws = result.to_arviz("line")
    slope = result.coefficients.query("model == 'line' and term == 'speed'")["estimate"].item()
    assert draws.posterior["b_speed"].shape == (2, 1000)
    assert float(draws.posterior["b_speed"].mean()) == pytest.approx(slope)
    assert draws.log_likelihood["y"].shape == draws.posterior_predictive["y"].shape == (2, 1000, 50)


def test_the_report_prints_priors_and_checks_by_an_unused_column(cars, tmp_path):
    cars[1].save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(
        words in page for words in ("normal(0, 1000000)", "Posterior: by half", "Prior: median", "nutpie")
    )


def test_an_unmixed_fit_is_not_ranked_and_has_no_estimates(dataset, tmp_path):
    result = glmflow.analyse(SHORT | {"draws": 15, "models": {"m": "dist ~ speed"}}, dataset("cars"))
    row = result.ranking.iloc[0]
    assert row["status"] == "not_converged" and pd.isna(row["rank"]) and "draws: 1000" in row["note"]
    assert result.posterior["estimate"].isna().all() and result.coefficients.empty
    result.save(tmp_path)
    assert "Traces" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.long
def test_the_seed_alone_decides_a_models_draws(dataset):
    def slope(seed, **others):
        spec = SHORT | {"chains": 1, "seed": seed, "models": others | {"m": "dist ~ speed"}}
        result = glmflow.analyse(spec, dataset("cars"), jobs=1)
        return result.posterior.query("model == 'm'")["estimate"].iloc[1]

    assert slope(1) == slope(1, null="dist ~ 1") != slope(2)


@pytest.mark.long
def test_slow_chains_use_the_spare_cores_and_give_the_same_draws(dataset, monkeypatch):
    sent, started = [], processes.started
    monkeypatch.setattr(processes, "started", lambda *given: sent.extend(given[0]) or started(*given))
    monkeypatch.setattr(nuts, "SLOW_SECONDS", 0.001)
    spec = SHORT | {"chains": 4, "models": {"m": "dist ~ speed"}}
    alone, shared = (glmflow.analyse(spec, dataset("cars"), jobs=jobs).posterior for jobs in (1, 2))
    assert len(sent) == 2
    pd.testing.assert_frame_equal(alone, shared, check_exact=True)


@pytest.mark.long
def test_intervals_are_calibrated():
    # With parameters drawn from the prior, an 80% interval holds them 80% of the time (Cook et al. 2006).
    rng, sets, x = np.random.default_rng(5), 40, np.linspace(-1, 1, 8)
    truth = rng.normal(size=(sets, 2))
    data = pd.DataFrame({f"y{i}": rng.poisson(np.exp(a + b * x)) for i, (a, b) in enumerate(truth)})
    priors = {"intercept": "normal(0, 1)", "b": "normal(0, 1)"}
    spec = SHORT | {"chains": 1, "warmup": 80, "confidence": 0.8, "family": "poisson", "priors": priors}
    spec |= {"response": list(data), "models": {"m": "~ x"}, "report": {"detail": []}}
    found = (
        glmflow.analyse(spec, data.assign(x=x), jobs=1)
        .posterior.assign(truth=truth.ravel())
        .dropna(subset="estimate")
    )
    held = found["truth"].between(found["conf_low"], found["conf_high"])
    assert len(held) >= 70 and stats.binomtest(int(held.sum()), len(held), 0.8).pvalue > 0.01


@pytest.mark.long
def test_other_runs_import_no_sampler():
    code = (
        "import sys, glmflow, pandas as pd\n"
        "glmflow.analyse({'models': {'m': 'y ~ 1'}}, pd.DataFrame({'y': [1.0, 3, 2, 5, 4]}))._repr_html_()\n"
        "sys.exit(bool({'nutpie', 'arviz', 'arviz_stats', 'xarray'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
