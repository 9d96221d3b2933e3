"""Varied parts, grids and rules: each subset is the same model as if it were named."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import glmflow


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(4)
    data = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
    mean = np.exp(1.2 + 0.3 * data["a"])
    y = rng.negative_binomial(4, 4 / (4 + mean)) * (rng.random(150) > 0.25 + 0.1 * np.sign(data["b"]))
    return data.assign(y=y, f=rng.choice(list("pq"), 150), area=np.repeat(["north", "south"], 75))


def dredged(data, top=None, **keys):
    return glmflow.analyse({"dredge": keys, "validate": False} | (top or {}), data)


def test_a_grid_with_a_varied_part_equals_its_subsets_named_one_by_one(counts):
    keys = {"family": ["poisson", "negbin"], "zero_inflation": ["none", "~ b"]}
    result = dredged(counts, formula="y ~ a + c", vary=["mean", "zero"], **keys)
    models = {}
    for family, mean in product(keys["family"], ["1", "a", "c", "a + c"]):
        with_b = "zero(b)" if mean == "1" else f"{mean} + zero(b)"
        own = {"formula": f"y ~ {mean}", "family": family}
        models[f"{mean} [{family}, none]"] = own
        models[f"{mean} [{family}, ~b]"] = own | {"zero_inflation": "~ 1"}
        models[f"{with_b} [{family}, ~b]"] = own | {"zero_inflation": "~ b"}
    named = glmflow.analyse({"models": models, "validate": False}, counts)
    columns = ["model", "family", "df", "loglik", "weight", "extends"]
    pd.testing.assert_frame_equal(result.ranking[columns], named.ranking[columns], rtol=1e-4)
    for table in ("importance", "averaged"):
        pd.testing.assert_frame_equal(result.tables[table], named.tables[table], rtol=2e-3, atol=1e-5)
    assert result.selection["zero(b)"].notna().sum() == 8


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"rule": "dc(a, b, c)"}, {"1", "a", "a + b", "a + b + c"}),
        ({"rule": "a + b + c == 2 & !(a && b)"}, {"a + c", "b + c"}),
        ({"formula": "y ~ a * b", "rule": "`b:a` || !a"}, {"1", "b", "a + b + a:b"}),
        ({"formula": "y ~ a + I(a^2)", "rule": "a == I(a^2)"}, {"1", "a + I(a^2)"}),
        ({"formula": "y ~ a", "hurdle": "~ .", "vary": "zero"}, {"a", "a + zero(a)"}),
        (
            {
                "formula": "y ~ a",
                "hurdle": "~ a + b",
                "vary": ["mean", "zero"],
                "rule": "dc(a, zero(a))",
                "max_terms": 2,
            },
            {"1", "a", "zero(b)", "a + zero(a)", "a + zero(b)"},
        ),
        (
            {"formula": "y ~ 1", "hurdle": "~ a + I(2 * a)", "vary": "zero"},
            {"1", "zero(a)", "zero(I(2 * a))"},
        ),
    ],
)
def test_rules_and_parts_give_these_subsets(counts, keys, expected):
    result = dredged(counts, **{"formula": "y ~ a + b + c", "family": "poisson"} | keys)
    assert set(result.ranking["model"]) == expected


def test_extends_reaches_past_subsets_that_a_rule_forbids(counts):
    table = dredged(counts, formula="y ~ a + b + c", rule="b == c & a", family="negbin", hurdle="~ b").ranking
    assert table.set_index("model")["extends"].fillna("").to_dict() == {"a": "", "a + b + c": "a"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"vary": "zero"}, "varies `zero`, which has no formula"),
        ({"hurdle": "~ a", "fixed": "zero(a)"}, "Add `zero` to `vary`"),
        ({"hurdle": "~ 0 + a", "vary": "zero"}, "needs its intercept"),
        ({"hurdle": ["~ a", "~ a + b"], "vary": "zero"}, "would share some subsets"),
        ({"rule": "a - b"}, "cannot use `-`"),
        ({"rule": "dc(a)"}, "two terms or more"),
        ({"keep": 5, "search": "all"}, "is for `search: best`"),
    ],
)
def test_keys_that_cannot_be_met_are_refused(counts, keys, message):
    with pytest.raises(glmflow.GlmflowError, match=message):
        dredged(counts, formula="y ~ a + b", family="poisson", **keys)


@pytest.mark.parametrize("search", ["all", "best", "stepwise"])
def test_a_factor_with_one_level_in_a_group_costs_only_its_own_terms(counts, search):
    data = counts.assign(f=counts["f"].where(counts["area"] == "north", "p"))
    result = dredged(data, {"by": "area"}, formula="y ~ a * f", family="poisson", search=search)
    south = result.ranking.query("group == 'south'")
    assert set(south["model"]) == ({"a"} if search == "stepwise" else {"1", "a"})
    assert set(result.summary.details["redundant_terms"]["term"]) == {"f", "a:f"}
