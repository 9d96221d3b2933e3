"""The report claims only what holds for the model at hand, and gives a paper what it needs."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import glmflow
from glmflow.report.labels import Labels
from glmflow.report.terminal import print_ranking


def page(result):
    return unescape(result._repr_html_())


@pytest.fixture(scope="module")
def plots():
    rng = np.random.default_rng(2)
    x, site = rng.normal(size=120), np.repeat(np.arange(12), 10)
    mean = np.exp(1.5 + 0.4 * x + rng.normal(0, 0.5, 12)[site])
    columns = {"x": x, "z": rng.normal(size=120), "site": site, "days": rng.integers(1, 4, 120)}
    return pd.DataFrame(columns | {"n": rng.negative_binomial(1, 1 / (1 + mean)), "m": rng.poisson(mean)})


@pytest.mark.long
def test_small_samples_that_are_predicted_well_show_no_false_curve():
    rng = np.random.default_rng(1)
    a, b, c = rng.normal(size=(3, 1200))
    rows = pd.DataFrame({"a": a, "b": b, "c": c, "g": np.arange(1200) // 30})
    rows["y"] = rng.binomial(1, expit(2.5 * (a + b)))
    spec = {"by": "g", "family": "binomial", "validate": False, "models": {"m": "y ~ a + b + c"}}
    verdicts = glmflow.analyse(spec, rows).checks.query("check == 'residual_pattern'")["verdict"]
    assert len(verdicts) == 40
    assert (verdicts != "ok").sum() <= 1


def test_a_direction_that_the_profile_settles_is_not_called_unclear():
    # One pair of outcomes overlaps, so Wald's limits are far too wide.
    rows = pd.DataFrame({"x": np.arange(20.0), "y": [0] * 9 + [1, 0] + [1] * 9})
    result = glmflow.analyse({"family": "binomial", "models": {"m": "y ~ x"}}, rows)
    slope = result.coefficients.set_index("term").loc["x"]
    assert slope["conf_low"] < 0 < slope["profile_low"]
    assert "but the profile intervals do not" in page(result)
    assert "direction unclear" not in page(result)


def test_captions_name_no_factor_or_interaction_that_the_model_lacks(plots):
    text = page(glmflow.analyse({"family": "negbin", "models": {"m": "n ~ x + z"}}, plots))
    assert "other numeric predictors at their means" in text
    assert "other factors" not in text
    assert "inside an interaction" not in text


def test_the_terminal_says_when_the_best_model_fails_a_check(plots, capsys):
    print_ranking(glmflow.analyse({"family": "poisson", "models": {"m": "n ~ x"}}, plots).summary)
    assert "m fails the checks of distribution, dispersion" in capsys.readouterr().out


def test_the_paper_has_the_random_effects_the_offset_and_the_averages(plots, tmp_path):
    dredge = "m ~ x + z + offset(log(days)) + (1 | site)"
    glmflow.analyse({"family": "poisson", "dredge": dredge}, plots).save(tmp_path)
    methods, coefficients, averaged = (
        (tmp_path / name).read_text(encoding="utf-8")
        for name in ("methods.md", "paper/coefficients.md", "paper/averaged.md")
    )
    assert "an intercept for `site` (12 levels)." in methods
    assert "Every model had an offset of `log(days)`." in methods
    assert "random effects: (Intercept) by site" in coefficients
    assert "Averaged over 4 models of m" in averaged


def test_an_overview_says_what_its_candidates_are(plots):
    spec = {"response": ["n", "m"], "family": "negbin", "models": {"null": "~ 1", "light": "~ x"}}
    assert "<code>~ x</code>" in page(glmflow.analyse(spec, plots))


def test_a_power_is_not_read_as_part_of_its_label():
    labels = Labels({"d": "Distance from the sea"}, [])
    assert labels.of("I(d^2)") == "Distance from the sea, squared"


def test_every_family_shows_its_own_parameter(plots):
    spec = {"family": "inverse_gaussian", "link": "log", "models": {"m": "y ~ x"}}
    result = glmflow.analyse(spec, plots.assign(y=plots["m"] + 0.5))
    shown = re.search(r"Also estimated: lambda = (\d+\.\d+)", page(result))
    assert float(shown[1]) == pytest.approx(result.fit["lambda"].item(), rel=0.005)


def test_a_t_statistic_comes_with_its_degrees_of_freedom(plots, tmp_path):
    glmflow.analyse({"models": {"m": "z ~ x"}}, plots).save(tmp_path)
    table = (tmp_path / "paper/coefficients.md").read_text(encoding="utf-8")
    assert "| t | df | p-value |" in table
    assert table.count("| 118 |") == 2  # 120 rows less 2 coefficients


def test_a_group_is_not_charged_with_the_rows_filtered_from_others(plots, tmp_path):
    plots.assign(half=np.where(plots["site"] < 6, "east", "west")).to_csv(tmp_path / "plots.csv", index=False)
    data = {"path": str(tmp_path / "plots.csv"), "filter": "site < 10"}
    glmflow.analyse({"data": data, "by": "half", "models": {"m": "z ~ x"}}).save(tmp_path / "out")
    east = (tmp_path / "out/details/1-east/report.html").read_text(encoding="utf-8")
    assert "uses all 60 rows of this group in <code>plots.csv</code> that pass the filter." in east
    assert "60 observations, after we excluded any that did not meet" in east


@pytest.mark.parametrize(("smaller", "mixes"), [("z ~ x + days", True), ("z ~ x * days + m", False)])
def test_an_average_over_models_with_and_without_an_interaction_says_so(plots, smaller, mixes):
    result = glmflow.analyse({"models": {"crossed": "z ~ x * days", "other": smaller}}, plots)
    assert ("so their averages mix two meanings" in page(result)) == mixes


@pytest.mark.parametrize(
    ("left", "family", "words"),
    [("I(z > 0)", "binomial", ">Probability</th>"), ("log(days)", "gaussian", "counts by its weight")],
)
def test_averaged_means_say_what_they_are(plots, left, family, words):
    models = {"one": f"{left} ~ x", "two": f"{left} ~ x + m"}
    result = glmflow.analyse(
        {"family": family, "models": models, "means": {"x": {"at": {"x": [0, 1]}}}}, plots
    )
    assert words in page(result).partition("averaged over the models")[2].partition("</details>")[0]


def test_the_methods_give_one_account_of_how_a_mixed_model_was_estimated(dataset):
    spec = {"models": {"m": "Reaction ~ Days + (1 | Subject)"}}
    by_default = page(glmflow.analyse(spec, dataset("sleepstudy")))
    assert "estimation was by restricted maximum likelihood (REML)." in by_default
    assert "fitted and ranked by maximum likelihood" not in by_default
    as_asked = page(glmflow.analyse(spec | {"reml": False}, dataset("sleepstudy")))
    assert "estimation was by maximum likelihood." in as_asked
    assert "REML" not in as_asked


def test_the_methods_give_no_advice_and_no_tests_of_a_model_that_failed(plots, tmp_path):
    copies = plots.assign(y=plots.groupby("site")["x"].transform("mean"))
    result = glmflow.analyse({"models": {"mixed": "y ~ z + (1 | site)", "plain": "y ~ z"}}, copies)
    result.save(tmp_path)
    methods = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert "Keep one row" in page(result)
    assert "never varies within" in methods
    assert "Keep one row" not in methods
    assert "Satterthwaite" not in methods


def test_the_overview_says_how_often_a_new_study_would_agree(plots):
    spec = {"response": ["n", "m"], "family": "negbin", "models": {"null": "~ 1", "z": "~ z"}}
    result = glmflow.analyse(spec | {"validate": True}, plots)
    table = page(result).split("New study agrees</th>")[1].split("</table>")[0]
    quoted = [int(share) / 100 for share in re.findall(r"about (\d+)%", table)]
    assert quoted == pytest.approx(result.validation["agreement"].dropna().tolist(), abs=0.025)
    opening = page(result).split("with refits, a new study")[1].split("</p>")[0]
    assert all(f"about {share:.0%}" in opening for share in (min(quoted), max(quoted)))
    assert "time.." not in page(result)


def test_the_note_on_df_counts_the_smoothness_that_the_test_does(plots):
    spec = {"models": {"line": "m ~ x", "curve": "m ~ s(x)"}, "family": "poisson", "validate": False}
    result = glmflow.analyse(spec, plots)
    assert result.tests["df"].item() == pytest.approx(np.ptp(result.ranking["df"]) + 1)
    assert "adds, and one more for the smoothness" in page(result)
