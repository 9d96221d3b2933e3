"""After a search, the report claims only what holds, and validation repeats the search."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import glmflow

FORMULA = "y ~ a + b + c + d + e"


@pytest.fixture(scope="module")
def masked():
    """`a` and `b` matter only together, so forward steps never find them."""
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(60, 5)), columns=list("abcde"))
    gap = 0.05 * data["b"]
    return data.assign(b=data["a"] + gap, y=10 * gap + data["c"] + rng.normal(size=60))


def searched(data, top=None, **keys):
    return glmflow.analyse({"dredge": {"formula": FORMULA, **keys}} | (top or {}), data)


def text_of(result, folder):
    result.save(folder)
    page = re.sub(r"<(style|svg).*?</\1>", "", (folder / "report.html").read_text(), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]+>", "", page)).split())


def test_a_path_quotes_no_weights_and_says_how_far_it_ends_behind(masked, tmp_path):
    result = searched(masked, search="stepwise", direction="forward")
    everything = searched(masked, {"validate": False}).ranking.set_index("model")
    end = result.steps["model"].iloc[-1]
    assert not {"averaged", "importance", "variables"} & set(result.tables)
    assert result.ranking["weight"].isna().all()
    text = text_of(result, tmp_path)
    assert f"Stepwise selection by AICc chose {end}." in text
    assert (
        f"misses the best subset, {everything.index[0]}, and ends {everything['delta'][end]:.2g} AICc" in text
    )
    for claim in ("of the weight", "Akaike weights", "No other candidate", "confidence set", "(global)"):
        assert claim not in text
    assert (tmp_path / "figures" / "steps.svg").is_file()


def test_a_short_list_names_no_rivals_and_no_confidence_set(masked, tmp_path):
    text = text_of(searched(masked, {"average": {"delta": 4}}, search="best", keep=1), tmp_path)
    assert "its rivals are not known" in text
    assert "no confidence set is shown" in text
    assert "No other candidate" not in text


def test_validation_after_best_is_that_of_all_subsets(masked):
    asked = {"validate": {"subsamples": 12, "bootstrap": 12, "influence": True}}
    data = masked.head(25)
    best, everything = searched(data, asked, search="best", keep=1), searched(data, asked)
    assert len(set(everything.influence["best_model"]) - set(best.ranking["model"])) > 0
    pd.testing.assert_frame_equal(best.influence, everything.influence, atol=1e-6)
    pd.testing.assert_frame_equal(*(own.bootstrap.drop(columns="candidates") for own in (best, everything)))
    shares = (own.selected_terms.set_index("term")["selected"].to_dict() for own in (best, everything))
    assert next(shares) == next(shares)


def test_validation_after_stepwise_takes_the_steps_again(masked, tmp_path):
    data = masked.head(20)
    result = searched(data, {"validate": {"influence": True, "subsamples": 5}}, search="stepwise")
    for row in (0, int(result.influence["delta"].idxmax())):
        again = searched(data.drop(index=row), search="stepwise")
        assert result.influence["best_model"][row] == again.steps["model"].iloc[-1]
    assert "The search was made again on 5 random subsamples" in text_of(result, tmp_path)


@pytest.mark.parametrize(
    ("top", "keys", "message"),
    [
        ({"average": {"delta": 2}}, {}, "not averaged"),
        ({}, {"max_terms": 2}, "Write `direction: forward`"),
        ({}, {"rule": "a | b", "direction": "forward"}, "Add to `fixed`"),
        ({"report": {"detail": "a + b"}}, {}, "Add it under `models`"),
    ],
)
def test_what_a_path_cannot_give_is_refused(masked, top, keys, message):
    with pytest.raises(glmflow.GlmflowError, match=message):
        searched(masked, top, search="stepwise", **keys)
