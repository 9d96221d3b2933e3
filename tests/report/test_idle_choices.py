"""What the report says where a term, a constant or the null model could mislead."""

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.report.terminal import print_ranking

NO_WINNER = "No candidate can be called the best"


@pytest.fixture(scope="module")
def plots():
    rng = np.random.default_rng(8)
    rows = pd.DataFrame(rng.normal(size=(120, 2)), columns=["x", "z"]).assign(site=list("abcdef") * 20)
    present = rng.uniform(size=120) < 1 / (1 + np.exp(-2.5 * rows["x"]))
    return rows.assign(
        count=present * (1 + rng.poisson(3, 120)),
        spread=rng.normal(0, np.exp(rows["x"])),
        y=rows["x"] + rng.normal(size=120),
        region=rows["site"] < "d",
        zeros=0,
        fives=5,
        twice=2 * rows["x"],
    )


def analyse(rows, **spec):
    return glmflow.analyse({"validate": False, **spec}, rows)


def text_of(result, folder, name="report.html"):
    result.save(folder / "out")
    return " ".join((folder / "out" / name).read_text().split())


@pytest.mark.parametrize(
    ("response", "family", "key"), [("count", "poisson", "hurdle"), ("spread", "gaussian", "dispersion")]
)
def test_a_predictor_in_another_part_is_no_null_model(plots, tmp_path, response, family, key):
    models = {name: {"formula": "~ 1", key: right} for name, right in (("nothing", "~ 1"), ("part", "~ x"))}
    result = analyse(plots, response=response, family=family, models=models)
    assert result.ranking["model"].tolist() == ["part", "nothing"]
    page = text_of(result, tmp_path)
    assert "The best is the null model" not in page
    assert f"trails by {result.ranking['delta'][1]:.2f}" in page


@pytest.mark.parametrize("idle", ["zeros", "fives", "zeros * x", "I(0 * z)"])
def test_a_constant_term_doubles_no_subset(plots, idle):
    plain, padded = (analyse(plots, dredge={"formula": f"y ~ x + z{more}"}) for more in ("", f" + {idle}"))
    weights = [one.ranking.set_index("model")["weight"].to_dict() for one in (plain, padded)]
    assert weights[1] == pytest.approx(weights[0])
    for table in ("importance", "variables"):
        assert padded.tables[table]["sum_of_weights"].tolist() == pytest.approx(
            plain.tables[table]["sum_of_weights"].tolist()
        )


def test_no_subset_holds_a_term_that_follows_from_its_others(plots):
    names = analyse(plots, dredge={"formula": "y ~ x + twice + region + site"}).ranking["model"]
    held = [set(name.split(" + ")) for name in names]
    assert len(held) == 3 * 3
    assert not any({"x", "twice"} <= terms or {"region", "site"} <= terms for terms in held)


def test_the_terms_that_add_nothing_are_named(plots, tmp_path, capsys):
    result = analyse(plots, dredge={"formula": "y ~ x + twice + zeros"})
    print_ranking(result.summary)
    assert "zeros is the same in every row" in capsys.readouterr().out
    page = text_of(result, tmp_path)
    assert "<code>zeros</code> is the same in every row" in page
    assert "<code>x</code> or <code>twice</code> follows exactly from the other terms" in page
    assert "We left out the subsets to which" in page


@pytest.mark.parametrize(
    ("lefts", "is_named"),
    [
        (["log(count + 1)", "log(count + 0.5)"], False),
        (["count", "log1p(count)"], False),
        (["sqrt(count + 0.5)", "count"], False),
        (["log(count + 1)", "log(count + 1)"], True),
        (["log(above + 1)", "above"], True),
    ],
)
def test_no_winner_is_named_among_left_sides_that_a_constant_ranks(plots, tmp_path, lefts, is_named):
    models = {"first": f"{lefts[0]} ~ x", "second": f"{lefts[1]} ~ x + z"}
    result = analyse(plots.assign(above=plots["count"] + 3), models=models)
    assert result.ranking["rank"].tolist() == [1, 2]
    assert (NO_WINNER not in text_of(result, tmp_path, "provenance.json")) == is_named
