"""What is refused, what is nested in what, and what a note says."""

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.engine.problem import Batch
from glmflow.spec.load import load_spec
from glmflow.stages import plan, read_inputs


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(4), 120
    x = rng.normal(size=n)
    grade = np.digitize(x + rng.logistic(size=n), [-1, 0, 1])
    return pd.DataFrame(
        {
            "x": x,
            "z": rng.normal(size=n),
            "g": np.arange(n) % 6,
            "count": rng.poisson(np.exp(1 + x / 3)) * (rng.uniform(size=n) > 0.3),
            "even": rng.binomial(4, 0.7, n),  # less varied than any count family allows
            "flat": rng.uniform(size=n),  # lighter in its tails than any t
            "amount": rng.gamma(2, np.exp(x / 3)) * (rng.uniform(size=n) > 0.3),
            "yes": rng.integers(2, size=n),
            "grade": grade,
            "cover": np.array(["none", "low", "medium", "high"])[grade],
        }
    )


def analyse(frame, models, **keys):
    return glmflow.analyse({"models": models, "validate": False, **keys}, frame)


def planned(data, models, **keys):
    spec = load_spec({"models": models, **keys})
    return plan(spec, read_inputs(spec, data)).cases[0]


@pytest.mark.parametrize(
    ("formula", "keys", "words"),
    [
        ("count ~ x", {"family": "poisson", "zero_inflation": "~ 1", "hurdle": "~ 1"}, "has both"),
        ("count ~ x", {"family": "poisson", "dispersion": "~ x"}, "fixes its variance"),
        ("count ~ x", {"family": "quasipoisson", "hurdle": "~ 1"}, "no likelihood"),
        ("count ~ x + (1 | g)", {"family": "quasipoisson"}, "need a likelihood"),
        ("count ~ x", {"family": "quasipoisson", "method": "bayes"}, "needs a likelihood"),
        ("count ~ x", {"family": "poisson", "zero_link": "probit"}, "no zero part"),
        ("count ~ x", {"family": "poisson", "hurdle": "~ 1", "zero_link": "log"}, "no link `log`"),
        ("count ~ x", {"family": "poisson", "method": "firth"}, "binomial family"),
        ("amount ~ x", {"family": "gamma", "zero_inflation": "~ 1"}, "Write `hurdle`"),
        ("amount ~ x", {"family": "gamma"}, "hurdle: ~ 1"),
        ("I(count * 1e30) ~ x", {"family": "negbin"}, "counts up to"),
        ("amount ~ x", {"hurdle": "~ 1"}, "takes no `hurdle`"),
        ("amount ~ x", {"method": "robust", "dispersion": "~ x"}, "takes no `dispersion`"),
        ("amount ~ s(x)", {"method": "robust"}, "no random effects or smooths"),
        ("amount ~ x", {"priors": {"b": "normal(0, 1)"}}, "only by `method: bayes`"),
        ("yes ~ x", {"family": "beta"}, "squeeze"),
        ("yes ~ x", {"family": "betabinomial"}, "one trial"),
        ("yes ~ x", {"family": "binomial", "zero_inflation": "~ 1"}, "one trial"),
        ("cover ~ x", {"family": "ordinal"}, "order is not given"),
        ("grade ~ 0 + x", {"family": "ordinal"}, "cannot be removed"),
        ("grade ~ x", {"family": "ordinal", "dispersion": "~ 0 + x"}, "cannot be removed"),
        ("grade ~ x", {"family": "ordinal", "dispersion": "~ I(x + 2000)"}, "far from zero"),
        ("grade ~ x", {"family": "ordinal", "dispersion": "~ offset(x + 40)"}, "offset lies far"),
        ("yes ~ x", {"family": "ordinal", "dispersion": "~ x"}, "two classes"),
        ("cbind(yes, 2 - yes) ~ x", {"family": "betabinomial", "hurdle": "~ 1"}, "at most 2 trials"),
        ("cbind(yes, 1 + g - yes) ~ factor(g)", {"family": "binomial", "hurdle": "~ 1"}, "rows of one trial"),
        ("flat ~ x", {"family": "ordinal"}, "2 to 50 classes"),
    ],
)
def test_what_has_no_meaning_is_refused(data, formula, keys, words):
    with pytest.raises(glmflow.GlmflowError, match=words):
        planned(data, {"m": {"formula": formula, **keys}})


@pytest.mark.parametrize(
    ("named", "dredged"),
    [
        ({"formula": "flat ~ x", "dispersion": "~ z + x"}, {"formula": "flat ~ x", "dispersion": "~ x + z"}),
        ({"formula": "flat ~ x + (1 | g) + (1 | grade)"}, {"formula": "flat ~ (1 | grade) + x + (1 | g)"}),
        ({"formula": "flat ~ x + (x:z | g)"}, {"formula": "flat ~ x + (z:x | g)"}),
        ({"formula": "flat ~ x + (1 || g)"}, {"formula": "flat ~ x + (1 | g)"}),
        ({"formula": "flat ~ x + (z || g)"}, {"formula": "flat ~ x + (1 | g) + (0 + z | g)"}),
        ({"formula": "flat ~ x + (0 + z || g)"}, {"formula": "flat ~ x + (0 + z | g)"}),
    ],
)
def test_a_dredge_leaves_out_a_named_model_however_it_is_written(data, named, dredged):
    assert len(planned(data, {"m": named}, dredge=dredged).comparison) == 2  # `m`, and the subset without x


@pytest.mark.parametrize(
    ("named", "dredged"),
    [
        ("(z || g)", "(z | g)"),
        ("(0 + factor(yes) || g)", "(0 + factor(yes) | g)"),
        ("(factor(yes) || g)", "(0 + factor(yes) || g)"),
        ("(1 | g)", "(1 | grade)"),
        ("(1 | g)", "1"),
    ],
)
def test_a_dredge_keeps_a_subset_whose_random_effects_differ(data, named, dredged):
    models, dredge = {"m": {"formula": f"flat ~ x + {named}"}}, {"formula": f"flat ~ x + {dredged}"}
    assert len(planned(data, models, dredge=dredge).comparison) == 3  # `m`, and both subsets


def test_ordinal_dispersion_formulas_in_another_order_are_averaged_together(data):
    models = {
        "a": {"formula": "grade ~ x", "dispersion": "~ z + yes"},
        "b": {"formula": "grade ~ x + flat", "dispersion": "~ yes + z"},
    }
    assert "flat" in set(analyse(data, models, family="ordinal").averaged["term"])


def test_a_zero_link_serves_the_part_of_a_grid_that_has_zero_parts(data):
    grid = {
        "formula": "count ~ x",
        "family": "poisson",
        "zero_inflation": ["none", "~ 1"],
        "zero_link": "probit",
    }
    assert len(planned(data, {"m": grid}).comparison) == 2


@pytest.mark.parametrize(
    ("small", "large", "boundary"),
    [
        ({}, {"zero_inflation": "~ 1"}, True),
        ({}, {"zero_inflation": "~ x"}, False),
        ({}, {"zero_inflation": "~ 0 + x"}, None),
        ({}, {"hurdle": "~ 1"}, None),
        ({"hurdle": "~ 1"}, {"zero_inflation": "~ x"}, None),
        ({"hurdle": "~ x"}, {"hurdle": "~ poly(x, 2)"}, False),
        ({"hurdle": "~ z"}, {"hurdle": "~ poly(x, 2)"}, None),
        ({"hurdle": "~ 1"}, {"hurdle": "~ x", "zero_link": "probit"}, False),
        ({"hurdle": "~ x"}, {"hurdle": "~ x + z", "zero_link": "probit"}, None),
        ({"hurdle": "~ offset(z)"}, {"hurdle": "~ x"}, None),
        ({"hurdle": "~ x"}, {"hurdle": "~ x", "family": "nbinom1"}, True),
        ({"family": "negbin"}, {"family": "negbin", "dispersion": "~ x"}, False),
        ({"family": "negbin", "dispersion": "~ z"}, {"family": "negbin", "dispersion": "~ x + g"}, None),
        ({"family": "negbin", "dispersion": "~ z"}, {"family": "negbin", "zero_inflation": "~ x + g"}, None),
        ({"family": "gaussian"}, {"family": "student"}, True),
    ],
)
def test_nesting_of_parts(data, small, large, boundary):
    """A `boundary` of None stands for not nested."""
    base = {"formula": "count ~ x", "family": "poisson"}
    relation = planned(data, {"small": base | small, "large": base | large}).nesting.relation(0, 1)
    assert (None if relation.obstacle else relation.boundary) is boundary


@pytest.mark.parametrize(
    ("response", "limit", "keys", "words"),
    [
        ("even", "poisson", {"zero_inflation": "~ 1"}, "extra zero runs to 0"),
        ("even", "poisson", {"family": "nbinom1"}, "`phi` runs to 0, where the family is the poisson"),
        ("even", "poisson", {"family": "negbin", "zero_inflation": "~ 1"}, "`theta` runs to infinity"),
        (
            "cbind(pmax(even, 2), 5 - pmax(even, 2))",
            "binomial",
            {"family": "betabinomial"},
            "is the binomial",
        ),
        (
            "flat",
            "gaussian",
            {"family": "student"},
            "`nu` runs to infinity, where the family is the gaussian",
        ),
    ],
)
def test_a_boundary_gives_the_limiting_likelihood(data, response, limit, keys, words):
    base = {"formula": f"{response} ~ x", "family": limit}
    ranking = analyse(data, {"limit": base, "m": base | keys}).ranking.set_index("model")
    assert ranking.loc["m", "loglik"] == pytest.approx(ranking.loc["limit", "loglik"], abs=1e-7)
    assert ranking.loc["m", "status"] == "singular"
    assert words in ranking.loc["m", "note"]


def test_declared_classes_keep_their_order_and_unused_ones_are_dropped(data):
    models = {name: f"{name} ~ x" for name in ("cover", "grade")}
    factors = {"cover": ["none", "trace", "low", "medium", "high"]}
    table = analyse(data, models, family="ordinal", data={"factors": factors}).coefficients.set_index("model")
    assert table.loc["cover", "term"].tolist() == ["none|low", "low|medium", "medium|high", "x"]
    np.testing.assert_allclose(table.loc["cover", "estimate"], table.loc["grade", "estimate"])


def test_an_ordinal_refit_may_lack_a_class(data):
    model, kept = {"m": {"formula": "grade ~ x", "family": "ordinal"}}, data["grade"] != 1
    block = planned(data, model).comparison.blocks[0]
    fits = block.solve(Batch(block.masks(np.arange(1)), weights=kept.to_numpy(float)[None]))
    assert fits.usable.all()
    assert fits.loglik.item() == pytest.approx(analyse(data[kept], model).ranking["loglik"].item(), abs=1e-3)


@pytest.mark.parametrize(
    "keys", [{"formula": "grade ~ factor(g)"}, {"formula": "grade ~ x", "dispersion": "~ factor(g)"}]
)
def test_an_ordinal_refit_without_the_baseline_loses_a_column(data, keys):
    (block,) = planned(data, {"m": {**keys, "family": "ordinal"}}).comparison.blocks
    masks = block.masks(np.arange(1))
    fit = block.solve(Batch(masks, weights=(data["g"] > 0).to_numpy(float)[None]))
    alone = analyse(data.query("g > 0"), {"m": keys}, family="ordinal").ranking
    assert [fit.df[0], fit.loglik[0]] == pytest.approx([masks.sum() - 1, alone["loglik"].item()])


def test_an_ordinal_fit_does_not_depend_on_where_a_covariate_starts(data):
    models = {"near": "grade ~ x", "far": "grade ~ I(x + 1e6)"}
    table = analyse(data, models, family="ordinal").coefficients.groupby("model").last()
    np.testing.assert_allclose(*table[["estimate", "std_error"]].to_numpy(), rtol=1e-6)


def test_a_mass_at_zero_takes_no_jacobian(data):
    models = {"grams": "amount ~ x", "kilos": "I(amount / 1000) ~ x"}
    assert analyse(data, models, family="tweedie").ranking["set"].tolist() == [1, 2]
