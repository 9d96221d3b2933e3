from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow import stages
from glmflow.candidates import shards
from glmflow.spec.load import load_spec


def noise(columns, rows=60, seed=1):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, len(columns))), columns=list(columns))
    return data.assign(
        y=rng.poisson(np.exp(1 + 0.4 * data.iloc[:, 0])),
        f=rng.choice(list("pqr"), rows),
        g=rng.choice(list("uv"), rows),
    )


def subsets(formula, data=None, **keys):
    result = glmflow.analyse(
        {"dredge": {"formula": formula, **keys}, "validate": False}, noise("abcd") if data is None else data
    )
    return set(result.ranking["model"])


def test_the_cement_data_rank_as_in_mumin(dataset):
    # R: d <- MuMIn::dredge(lm(y ~ X1 + X2 + X3 + X4, MuMIn::Cement)); d$AICc; sum(MuMIn::nested(d))
    table = glmflow.analyse({"dredge": "y ~ X1 + X2 + X3 + X4"}, dataset("Cement")).ranking
    assert table["model"][0] == "X1 + X2"
    assert table["AICc"][:3].tolist() == pytest.approx([69.31239276, 72.43771404, 72.47502544])
    assert table["extends"].count() == 6


def test_interactions_need_their_margins(dataset):
    # R: nrow(MuMIn::dredge(glm(Days ~ Eth * Sex * Age + Lrn, poisson, MASS::quine)))
    assert len(subsets("Days ~ Eth * Sex * Age + Lrn", dataset("quine"), family="poisson")) == 38


@pytest.mark.parametrize(
    ("formula", "keys", "expected"),
    [
        ("y ~ I(a^2) + a + I(b^2)", {"max_terms": 2}, {"1", "a", "I(b^2)", "I(a^2) + a", "a + I(b^2)"}),
        ("y ~ a * b + c", {"fixed": ["b:a"]}, {"a + b + a:b", "a + b + c + a:b"}),
        ("y ~ a + b + c", {"min_terms": 2, "max_terms": 2}, {"a + b", "a + c", "b + c"}),
        (
            "y ~ a + b + c + d",
            {"never_together": [["a", "b", "c"]], "min_terms": 2},
            {"a + d", "b + d", "c + d"},
        ),
        ("y ~ a + I(a + b / 9) + f", {"max_correlation": 0.9, "min_terms": 2}, {"a + f", "I(a + b/9) + f"}),
        ("y ~ a + offset(b)", {}, {"1", "a"}),
    ],
)
def test_conditions_limit_the_subsets(formula, keys, expected):
    assert subsets(formula, **keys) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"fixed": ["aa"]}, "`aa` is not a term"), ({"fixed": ["a", "b"], "max_terms": 1}, "no subset")],
)
def test_impossible_conditions_are_refused(keys, message):
    with pytest.raises(glmflow.GlmflowError, match=message):
        subsets("y ~ a + b", **keys)


def test_a_wide_dredge_is_refused_unless_its_terms_are_limited():
    names = [f"x{j}" for j in range(70)]
    formula, data = f"y ~ {' + '.join(names)}", noise(names)
    with pytest.raises(glmflow.GlmflowError, match="max_terms: 4"):
        subsets(formula, data, search="all")
    with pytest.raises(glmflow.GlmflowError, match=r"(?s)too many.*60 rows.*max_terms.*stepwise"):
        subsets(formula, data)
    assert len(subsets(formula, data, max_terms=2)) == 1 + 70 + 70 * 69 // 2


def test_a_named_model_stands_for_its_subset():
    spec = {"response": "y", "models": {"mine": "~ b + a"}, "dredge": "~ a + b", "tests": [["1", "mine"]]}
    result = glmflow.analyse(spec, noise("ab"))
    assert set(result.ranking["model"]) == {"mine", "1", "a", "b"}
    assert result.tests.loc[0, ["reduced", "full", "df"]].tolist() == ["1", "mine", 2]
    with pytest.raises(glmflow.GlmflowError, match="also the name"):
        glmflow.analyse(spec | {"models": {"a": "~ b"}, "tests": []}, noise("ab"))


@pytest.mark.parametrize("right", ["a * f + b + c", "0 + f + g + a", "f:a + f:g + b", "a + b + I(a + b) + c"])
def test_a_dredge_equals_its_subsets_named_one_by_one(right):
    data, spec = noise("abc"), {"family": "poisson", "validate": False}
    dredged = glmflow.analyse({**spec, "dredge": f"y ~ {right}"}, data)
    models = dict(zip(dredged.ranking["model"], dredged.ranking["formula"], strict=True))
    named = glmflow.analyse({**spec, "models": models}, data)
    columns = ["model", "df", "loglik", "weight", "extends"]
    pd.testing.assert_frame_equal(dredged.ranking[columns], named.ranking[columns], rtol=1e-6)
    np.testing.assert_allclose(dredged.coefficients["std_error"], named.coefficients["std_error"], rtol=1e-4)


def test_extends_names_the_best_subset_when_terms_are_many():
    names = [f"x{j}" for j in range(66)]
    spec = {"dredge": {"formula": f"y ~ {' + '.join(names)}", "max_terms": 2}, "validate": False}
    table = glmflow.analyse(spec, noise(names)).ranking.set_index("model")
    for pair in list(combinations(names, 2))[::40]:
        best = table.loc[["1", *pair, " + ".join(pair)], "rank"].idxmin()
        assert table["extends"].fillna("")[" + ".join(pair)] == ("" if "+" in best else best)


@pytest.mark.parametrize(("seed", "family"), [(1, "gaussian"), (2, "poisson"), (3, "negbin")])
@pytest.mark.long
def test_the_tables_do_not_depend_on_the_shards(monkeypatch, seed, family):
    data, spec = noise("abcd", seed=seed), {"family": family, "dredge": "y ~ a * f + b + c + d + g"}
    whole = glmflow.analyse(spec, data)
    monkeypatch.setattr(shards, "LARGEST_GROUP", 7)
    monkeypatch.setattr(shards, "SHARD_SECONDS", 2e-5)
    assert stages.plan(load_spec(spec), stages.read_inputs(load_spec(spec), data)).shards > 1
    cut = glmflow.analyse(spec, data, jobs=1)
    for name in ("ranking", "selection", "tests", "coefficients", "fit", "averaged", "importance"):
        pd.testing.assert_frame_equal(cut.tables[name], whole.tables[name], rtol=1e-4, atol=1e-6)
