"""No winner is named where the ranking cannot bear one."""

import json
from html import unescape

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.report.terminal import print_ranking

# Four rows leave AICc no room for a slope and a variance.
STEEP = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [10.1, 19.8, 30.3, 39.9]})
SPEC = {"models": {"flat": "y ~ 1", "slope": "y ~ x"}, "validate": False}
NO_WINNER = "No candidate can be called the best"


def said(result, capsys):
    print_ranking(result.summary)
    return capsys.readouterr().out


def test_an_unranked_candidate_that_fits_far_better_leaves_no_winner_anywhere(tmp_path, capsys):
    result = glmflow.analyse(SPEC, STEEP)
    result.save(tmp_path / "out")
    # For a normal model, the gain is -n/2 log(1 - r²).
    gain = -2 * np.log(1 - STEEP.corr().iloc[0, 1] ** 2)
    answer = json.loads((tmp_path / "out/provenance.json").read_text())["answer"]
    for text in (said(result, capsys), answer, unescape(result._repr_html_())):
        assert NO_WINNER in text
        assert f"log-likelihood is {gain:.1f} higher" in text
        assert "nothing competes" not in text
    assert "We named no best model." in (tmp_path / "out/methods.md").read_text()


def test_an_exact_fit_leaves_no_winner(capsys):
    rows = pd.DataFrame({"x": np.arange(12.0), "y": 3 * np.arange(12.0)})
    assert f"{NO_WINNER}. slope fits every row exactly" in said(glmflow.analyse(SPEC, rows), capsys)


@pytest.mark.long
def test_noise_that_an_unranked_candidate_happens_to_fit_seldom_counts():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.normal(size=(1000, 4)), columns=list("yabc")).assign(g=np.arange(1000) // 5)
    spec = {"by": "g", "models": {"flat": "y ~ 1", "full": "y ~ a + b + c"}, "validate": False}
    objections = glmflow.analyse(spec, rows).summary.details["objections"]
    assert len(objections) <= 18  # of 200, at 5%; AIC alone would give a quarter


def test_the_overview_counts_no_win_for_such_a_case(capsys):
    level = STEEP.assign(y=[5.0, 3, 6, 4], g="level")
    result = glmflow.analyse(SPEC | {"by": "g"}, pd.concat([STEEP.assign(g="steep"), level]))
    text = said(result, capsys)
    assert "flat is the best candidate for 1 of the 2 groups" in text
    assert f"{NO_WINNER} for steep. slope could not be ranked" in text
    assert "no winner" in result._repr_html_()


def test_the_next_best_is_the_second(capsys):
    rng = np.random.default_rng(3)
    rows = pd.DataFrame(rng.normal(size=(80, 2)), columns=["x", "z"]).assign(g=["a", "b"] * 40)
    rows["y"] = 2 * rows["x"] + rng.normal(size=80)
    result = glmflow.analyse({"by": "g", "dredge": {"formula": "y ~ x + z"}, "validate": False}, rows)
    lines = said(result, capsys).splitlines()[1:3]
    for line, second in zip(lines, result.ranking.query("rank == 2").itertuples(), strict=True):
        assert f"  {second.model} " in line
        assert f"{second.delta:.2f}" in line
