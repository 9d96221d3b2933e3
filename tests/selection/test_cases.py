import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.model import study
from glmflow.report.overview.cases import TOP_ROWS, Cases
from glmflow.report.overview.winners import winners_of

MODELS = {"null": "~ 1", "x": "~ x", "both": "~ x + f"}
TABLES = ("ranking", "selection", "tests", "coefficients", "fit", "averaged", "importance")


@pytest.fixture
def survey():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(
        {"x": rng.normal(size=60), "f": rng.choice(list("pq"), 60), "region": ["north", "south"] * 30}
    )
    for name, size in {"a": 1, "b": 1e4, "gappy": 3, "c": 0.3}.items():
        data[name] = rng.poisson(size * rng.gamma(3, np.exp(data["x"] / 2) / 3)).astype(float)
    data.loc[4, "gappy"] = np.nan
    return data


def assert_part_equals(whole, labels, alone):
    for name in TABLES:
        table = whole.tables[name]
        assert list(table.columns[: len(labels)]) == list(labels)
        own = table[(table[list(labels)] == pd.Series(labels)).all(axis=1)].reset_index(drop=True)
        pd.testing.assert_frame_equal(
            own[alone.tables[name].columns], alone.tables[name], rtol=1e-4, atol=1e-6
        )


@pytest.mark.parametrize("family", ["gaussian", "negbin", "quasipoisson"])
@pytest.mark.long
def test_each_response_gets_what_it_would_alone(survey, family):
    spec = {"family": family, "models": MODELS, "validate": False}
    whole = glmflow.analyse({**spec, "response": ["a", "b", "gappy", "c"]}, survey)
    for response in ("a", "b", "gappy", "c"):
        assert_part_equals(
            whole, {"response": response}, glmflow.analyse({**spec, "response": response}, survey)
        )


def test_each_group_gets_what_its_rows_would_alone(survey):
    spec = {"family": "poisson", "dredge": "~ poly(x, 2) + f", "validate": False}
    whole = glmflow.analyse({**spec, "by": "region", "response": ["a", "c"]}, survey)
    alone = glmflow.analyse({**spec, "response": "c"}, survey[survey["region"] == "south"])
    assert_part_equals(whole, {"group": "south", "response": "c"}, alone)
    assert whole.to_statsmodels("f", group="south", response="c").nobs == 30


@pytest.mark.long
def test_what_cannot_be_fitted_does_not_stop_the_rest(survey, tmp_path):
    survey.loc[survey["region"] == "north", "f"] = "p"
    survey.loc[1, "c"] = 0.5
    survey.loc[0, "region"] = None
    result = glmflow.analyse(
        {"family": "poisson", "models": MODELS, "by": "region", "response": ["a", "c"]}, survey
    )
    failed = result.ranking.query("status == 'failed'")
    assert set(zip(failed["group"], failed["response"], failed["model"], strict=True)) == {
        *(("north", response, "both") for response in "ac"),
        *(("south", "c", model) for model in MODELS),
    }
    assert "only one level" in failed["note"].iloc[0]
    assert "row 2" in failed["note"].iloc[-1]
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "missing in 1 row" in page
    assert "Nothing could be ranked" in page
    assert sorted(path.parent.name for path in tmp_path.glob("details/*/report.html")) == [
        "1-a-north",
        "2-c-north",
        "3-a-south",
    ]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"response": ["a", "gapy"]}, "Write `gappy`"),
        ({"response": "a", "by": "regoin"}, "Write `region`"),
        ({"response": ["a", "b"], "models": {"m": "~ z"}}, "`z`"),
        ({"response": ["a", "b"], "models": {"m": "c ~ x"}}, "left side of its own"),
    ],
)
def test_a_fault_of_the_spec_is_still_refused(survey, spec, message):
    with pytest.raises(glmflow.GlmflowError, match=message):
        glmflow.analyse({"models": MODELS, **spec}, survey)


def test_many_responses_share_one_page(survey, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "MOST_PAGES", 2)
    data = survey.rename(columns={"c": "<b>c"})
    result = glmflow.analyse({"family": "poisson", "models": MODELS, "response": ["a", "b", "<b>c"]}, data)
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not (tmp_path / "details").exists()
    assert page.count('href="#case-2">&lt;b&gt;c</a>') >= 1
    assert "not checked unasked" in page
    assert "dispersion" in page


def test_another_baseline_is_noted_and_kept_out_of_the_figure(dataset):
    data = dataset("quine").query("Eth == 'A' or Age != 'F0'")
    result = glmflow.analyse({"by": "Eth", "models": {"null": "Days ~ 1", "age": "Days ~ Age"}}, data)
    noted = result.ranking.dropna(subset="note")
    assert noted[["group", "model"]].to_numpy().tolist() == [["N", "age"]]
    assert "is `F1` here" in noted["note"].item()
    assert "against another baseline" in result._repr_html_()


def test_a_request_that_one_group_cannot_meet_is_skipped_there(survey):
    survey["z"] = survey["a"] * (survey["region"] == "north")
    spec = {
        "by": "region",
        "response": "c",
        "models": {"small": "~ x", "large": "~ x + z"},
        "tests": [["small", "large"]],
    }
    result = glmflow.analyse(spec, survey)
    assert set(result.ranking["status"]) == {"ok"}
    assert result.tests["group"].tolist() == ["north"]
    with pytest.raises(glmflow.GlmflowError, match="not nested"):
        glmflow.analyse(spec | {"models": {"small": "~ x", "large": "~ f"}}, survey)


def test_the_overview_finds_a_rival_behind_many_passengers(survey):
    noise = pd.DataFrame(np.random.default_rng(2).normal(size=(60, 10))).add_prefix("v")
    columns, scatter = np.c_[np.ones(60), survey["x"], noise], np.random.default_rng(3).normal(size=60)
    survey["b"] = (
        survey["x"] + scatter - columns @ np.linalg.lstsq(columns, scatter)[0]
    )  # owes nothing to noise
    spec = {
        "response": ["a", "b"],
        "dredge": {"formula": f"~ x + {' + '.join(noise)}", "max_terms": 2},
        "validate": False,
    }
    result = glmflow.analyse(spec, survey.join(noise))
    rival = result.ranking.query("response == 'b' and extends.isna() and rank > 1").iloc[0]
    assert rival["rank"] > TOP_ROWS
    assert [found.model for number, _, found in winners_of(Cases(result.summary)) if number == 1] == [
        rival["model"]
    ]
