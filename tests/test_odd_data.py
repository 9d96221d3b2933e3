"""Faults that benchmarks/odd_data.py found, each with its right value, and a few of its trials."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmflow

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def analyse(data, **spec):
    return glmflow.analyse({"validate": False, **spec}, pd.DataFrame(data))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return runpy.run_path(str(BENCHMARKS / "odd_data.py"))


@pytest.mark.parametrize(
    "number",
    [
        1031,
        pytest.param(200975, id="a wild trial step of a mixed Weibull"),
        pytest.param(200914, id="a working model with no informed row", marks=pytest.mark.long),
        pytest.param(100365, id="aliased columns stand in for a term"),
        pytest.param(100355, id="a curve on an edge has run away"),
        pytest.param(600848, id="a step curve that fits every row"),
        pytest.param(503674, id="a tangent starts far from its modes"),
        pytest.param(700277, id="a searched quasi family is advised no likelihood"),
        pytest.param(700649, id="a dispersion formula in years"),
        pytest.param(500200, id="an asymptote's information underflows"),
        pytest.param(500217, id="a quasi family with no df left"),
        pytest.param(500545, id="a mean of several parts on the edge of its link"),
        pytest.param(501253, id="a curve whose slopes underflow"),
        pytest.param(501370, id="a mixed curve that never levels off", marks=pytest.mark.long),
        pytest.param(502140, id="a curve on two edges", marks=pytest.mark.long),
        pytest.param(503864, id="a runaway coefficient whose error rounds to nothing"),
        pytest.param(502757, id="a mixed curve that is out of range at its modes"),
        pytest.param(505151, id="a separated smooth has no test"),
        pytest.param(500008, id="a light candidate carries an averaged slope past its limits"),
        pytest.param(500115, id="a sigma on its way to zero", marks=pytest.mark.long),
    ],
)
def test_a_trial_is_sound(number, tmp_path, script):
    assert script["outcome_of"](script["Trial"](number), tmp_path) == []


@pytest.mark.parametrize(
    "number",
    [
        pytest.param(200231, id="a yes or no with a dispersion"),
        pytest.param(300444, id="a search with no rows for c_hat"),
        pytest.param(500574, id="steps with no rows for c_hat"),
        pytest.param(500220, id="a robust fit with random effects"),
    ],
)
def test_a_trial_is_refused_before_fitting_with_advice_that_is_accepted(number, tmp_path, script):
    assert script["outcome_of"](script["Trial"](number), tmp_path, fits=False) is None


def test_solutions_on_a_curve_that_turns_are_compared_as_they_are_given(rng):
    x, f = np.tile(np.linspace(0.1, 2, 12), 2), np.repeat(["a", "b"], 12)
    y = 1 - (x - 1) ** 2 + 0.1 * (f == "b") + rng.normal(0, 0.25, 24)
    asked = {"vary": ["f"], "solve": {"for": "x", "equals": [0.85]}, "contrasts": "pairwise"}
    result = analyse({"x": x, "f": f, "y": y}, models={"m": "y ~ poly(x, 2) + f"}, means={"dose": asked})
    a, b = result.solutions["estimate"]
    assert result.contrasts["ratio"].item() == pytest.approx(a / b, rel=1e-4)


def test_a_prediction_interval_is_exact_however_vague_the_mean(rng, tmp_path):
    x = np.linspace(0, 1, 12)
    (tmp_path / "new.csv").write_text("x\n20\n")
    model = {"formula": "y ~ x", "family": "gamma", "link": "log"}
    result = analyse(
        {"x": x, "y": rng.gamma(2, 1, 12)}, models={"m": model}, predict=str(tmp_path / "new.csv")
    )
    row = result.predictions.iloc[0]
    # A simulation of the mean's error and the gamma's scatter.
    shape = result.fit["shape"].item()
    means = row["estimate"] * np.exp(rng.normal(0, row["std_error"] / row["estimate"], 40_000))
    limits = np.quantile(stats.gamma.rvs(shape, scale=means / shape, random_state=rng), 0.975)
    assert np.log(row["pred_high"]) == pytest.approx(np.log(limits), abs=1)
    assert row["pred_low"] < row["estimate"] / 100


def test_an_averaged_hazard_keeps_the_doubt_of_the_model_that_estimates_it(rng):
    data = {"time": rng.exponential(size=40), "seen": 1, "f": np.tile(list("abcde"), 8)}
    models = {"null": "~ 1", "full": "~ f"}
    result = analyse(
        data, response="Surv(time, seen)", family="cox", models=models, means={"f": {"vary": ["f"]}}
    )
    full, averaged = (result.means[result.means["model"] == name] for name in ("full", "averaged"))
    assert result.ranking["model"][0] == "null"
    assert averaged["conf_low"].tolist() == pytest.approx(np.minimum(full["conf_low"], 1).tolist())
    assert averaged["conf_high"].tolist() == pytest.approx(np.maximum(full["conf_high"], 1).tolist())


def test_steps_from_the_global_model_are_advised_no_condition_that_forbids_it(rng):
    data = {name: rng.normal(size=12) for name in "yabcd"}
    checks = analyse(data, dredge={"formula": "y ~ a + b + c + d", "search": "stepwise"}).checks
    assert set(checks.query("check == 'sample_size' and verdict != 'ok'")["mend"]) == {""}


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"search": "best"}, "`search: all`.* `search: stepwise` with `direction: forward`"),
        ({"search": "stepwise"}, r"\nWrite `direction: forward`\.$"),
        ({"search": "stepwise", "rule": "a | b"}, "Write `search: all`"),
    ],
)
def test_a_refused_search_advises_only_those_that_can_be_made(rng, keys, advice):
    with pytest.raises(glmflow.GlmflowError, match=advice):
        analyse(
            {name: rng.normal(size=5) for name in "yabcd"}, dredge={"formula": "y ~ a + b + c + d"} | keys
        )


def test_a_level_that_is_all_censored_has_no_mean_though_it_has_its_own_spread():
    data = {
        "y": [-0.024582, 0.201259, 0.333877, -0.110953, 0.135754, 0.248151, 0.082642, 0.245304, 0.67603],
        "f": list("aababbaab"),
    }
    data["seen"] = [level == "a" for level in data["f"]]
    result = analyse(data, response="Surv(y, seen)", dredge={"formula": "~ f", "dispersion": "~ f"})
    assert result.ranking.set_index("model").at["f", "status"] == "separated"
    assert not (result.coefficients["std_error"] > 100).any()


def test_a_curve_that_has_become_a_step_claims_no_certainty(tmp_path, script):
    script["Trial"](200614).write(tmp_path)
    result = glmflow.analyse(tmp_path / "spec.yaml", jobs=1)
    assert result.ranking.set_index("model").at["full", "status"] == "singular"
    effects = result.effects.query("model == 'full'")
    assert not (effects["conf_low"] == effects["conf_high"]).any()
    assert not (effects["estimate"].abs() > 1e6).any()
    result.save(tmp_path / "out")
    assert "predicted perfectly" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_curve_that_never_levels_off_keeps_the_means_of_its_line():
    x = np.repeat(np.arange(6.0), 4)
    result = analyse(
        {"x": x, "y": x + np.tile([-0.5, 0.5, -0.2, 0.2], 6)}, models={"m": "y ~ SSmicmen(x, a, b)"}
    )
    assert result.ranking["status"].item() == "singular"
    assert result.effects["estimate"].to_numpy() == pytest.approx(
        result.effects["value"].to_numpy(), abs=1e-3
    )
    assert result.effects.query("value > 0")["conf_low"].notna().all()


def test_known_and_new_curves_are_predicted_together_with_two_random_parameters(rng, tmp_path):
    group, x = np.repeat(np.arange(10), 20), np.tile(np.linspace(0.2, 4, 20), 10)
    a, b = rng.normal(400, 50, 10), rng.normal(1, 0.15, 10)
    data = {"x": x, "g": [f"g{own}" for own in group], "y": rng.poisson(a[group] * x / (b[group] + x))}
    (tmp_path / "new.csv").write_text("x,g\n3,g0\n3,unseen\n")
    parameters = {"a": "~ 1 + (1 | g)", "b": "~ 1 + (1 | g)"}
    result = analyse(
        data,
        models={"m": {"formula": "y ~ SSmicmen(x, a, b)", "family": "poisson", "parameters": parameters}},
        predict={"path": str(tmp_path / "new.csv"), "groups": "known"},
    )
    truth = a * 3 / (b + 3)  # of the simulation
    estimates = result.predictions.query("model == 'm'")["estimate"]
    assert estimates.tolist() == pytest.approx([truth[0], truth.mean()], rel=0.04)
