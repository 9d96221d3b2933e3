import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import glmflow
from glmflow import stages
from glmflow.spec.load import load_spec
from glmflow.validation import contest
from glmflow.validation.units import pooled, units_of

TREES = {"girth": "Volume ~ Girth", "both": "Volume ~ Girth + Height", "power": "log(Volume) ~ log(Girth)"}


def planned(spec, data):
    loaded = load_spec(spec)
    return stages.plan(loaded, stages.read_inputs(loaded, data))


def ranked(spec, data):
    plan = planned(spec, data)
    return stages.rank(plan, [stages.fit(plan, shard) for shard in range(plan.shards)])


def aicc(formula, data):
    fit = smf.ols(formula.replace("log", "np.log"), data).fit()
    loglik, k = (
        fit.llf - (np.log(data["Volume"]).sum() if formula.startswith("log") else 0),
        len(fit.params) + 1,
    )
    return -2 * loglik + 2 * k * len(data) / (len(data) - k - 1)


def test_subsamples_are_won_as_statsmodels_finds(dataset):
    trees, spec = dataset("trees"), {"models": TREES, "validate": {"subsamples": 30}}
    study = ranked(spec, trees).studies[0]
    draws = (trees.iloc[study.rng("subsamples", i).permutation(31)[:20]] for i in range(30))
    winners = pd.Series([min(TREES, key=lambda name, rows=rows: aicc(TREES[name], rows)) for rows in draws])
    result = glmflow.analyse(spec, trees)
    selected = result.validation.set_index("model")["selected"]
    assert winners.nunique() > 1
    assert selected[selected > 0].to_dict() == pytest.approx(winners.value_counts(normalize=True).to_dict())
    terms = result.selected_terms.set_index("term")["selected"]
    assert terms["Girth"] == pytest.approx(selected["girth"] + selected["both"])


@pytest.mark.parametrize("family", ["negbin", "quasipoisson", "gaussian"])
@pytest.mark.long
def test_bounds_change_no_winner(dataset, monkeypatch, family):
    quine = dataset("quine").iloc[::3]  # so few that draws lose cells of the interactions
    asked = {"subsamples": 40, "bootstrap": 20, "influence": True}
    spec = {
        "family": family,
        "dredge": {"formula": "Days ~ Age * (Eth + Lrn) + Sex * Eth"},
        "validate": asked,
    }
    bounded = glmflow.analyse(spec, quine)
    monkeypatch.setattr(contest, "is_worth_bounding", lambda block, candidates: False)
    exhaustive = glmflow.analyse(spec, quine)
    for name in ("validation", "influence", "bootstrap"):
        pd.testing.assert_frame_equal(getattr(bounded, name), getattr(exhaustive, name), atol=1e-3)


def test_c_hat_is_estimated_again_without_each_row(dataset):
    # R: MuMIn::QAICc() of Poisson fits without each row, with the largest one's Pearson dispersion
    models = {"tension": "breaks ~ tension", "both": "breaks ~ wool + tension"}
    spec = {"family": "quasipoisson", "models": models, "validate": {"influence": True}}
    found = ranked(spec, dataset("warpbreaks"))
    study, counts = found.studies[0], 1 - np.eye(54, dtype=int)
    refitter = contest.Refitter(study, counts, units_of(study.comparison.blocks))
    one = contest.Contest(refitter, study.ranking.sets[0], study.ranking.sets[0].ranked[::-1])
    assert one.decide()[1].sum() == pytest.approx(68.50702298, rel=1e-5)


@pytest.mark.parametrize("asked", [{"influence": True}, {"cross_validation": {"folds": "loo"}}])
def test_the_deciding_row_is_named_with_its_estimates(asked):
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"x": np.r_[np.nan, np.linspace(0, 1, 15), 6], "isle": [f"I{i}" for i in range(17)]})
    data["Volume"] = np.r_[1, rng.normal(size=15) - 0.5 * data["x"][1:16], 9]
    models, rest = {"null": "Volume ~ 1", "slope": "Volume ~ x"}, data.iloc[1:16]
    result = glmflow.analyse({"data": {"id": "isle"}, "models": models, "validate": asked}, data)
    (row,) = result.influence.query("changes_winner").itertuples()
    assert (row.row, row.id, row.best_model, row.signs_flipped) == (17, "I16", "null", 1)
    assert row.delta == pytest.approx(aicc(models["slope"], rest) - aicc(models["null"], rest))
    expected = smf.ols(models["slope"], rest).fit().params.tolist()
    assert result.influence_effects["estimate_without"].tolist() == pytest.approx(expected)


def test_a_group_drawn_twice_is_two_groups_and_so_are_those_within_it(dataset):
    blocks = (
        planned({"models": {"m": "strength ~ (1 | batch/cask)"}}, dataset("Pastes"))
        .cases[0]
        .comparison.blocks
    )
    units = units_of(blocks)
    assert (units.name, units.count) == ("batch", 10)
    pool, taken = pooled(blocks[0].problem, np.array([2, 1, *[0] * 8])[None, units.codes], units)
    assert sorted(effect.levels for effect in pool.random) == [3, 9]
    assert taken.shape == (1, 18)


def test_subsamples_run_unasked_only_when_cheap(dataset):
    def draws(data, **keys):
        refits = ranked({"models": TREES, **keys}, data).refits
        return sum(len(piece.draws) for _, piece in refits if piece.kind == "subsamples")

    trees = dataset("trees")
    large = trees.iloc[np.arange(200_000) % 31]
    assert [draws(trees), draws(large), draws(large, validate=True)] == [200, 0, 200]
    assert draws(trees.head(10)) == 0  # AICc on six rows would favour the smallest, whatever the data
    assert draws(trees, validate=False) == draws(trees, models={"one": "Volume ~ Girth"}) == 0
