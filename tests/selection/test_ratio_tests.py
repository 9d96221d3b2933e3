import pytest
from scipy import stats

import glmflow


def pairs_tested(data, models, **spec):
    return glmflow.analyse({"models": models, **spec}, data).tests.set_index(["reduced", "full"])


def test_neighbours_are_tested_unasked_and_others_on_request(dataset):
    models = {"null": "~ 1", "girth": "~ Girth", "both": "~ Height + Girth", "curve": "~ poly(Girth, 2)"}
    table = pairs_tested(dataset("trees"), models, response="Volume", tests=[["both", "null"]])
    assert set(table.index) == {("null", "both"), ("null", "girth"), ("girth", "both"), ("girth", "curve")}
    # R: anova(lm(Volume ~ Girth, trees), lm(Volume ~ Girth + Height, trees))
    assert table.loc[("girth", "both"), ["f", "p_value"]].tolist() == pytest.approx(
        [6.79433, 0.014491], rel=1e-4
    )


def test_poisson_within_negbin_is_on_the_boundary(dataset):
    table = pairs_tested(
        dataset("quine"), {"m": {"formula": "Days ~ Eth + Age", "family": ["poisson", "negbin"]}}
    )
    # R: logLik of MASS::glm.nb(Days ~ Eth + Age, MASS::quine), and of the Poisson glm
    chisq = 2 * (1168.673616 - 547.900601586)
    assert table["chisq"].item() == pytest.approx(chisq)
    assert table["boundary"].item()
    assert table["p_value"].item() == pytest.approx(stats.chi2.sf(chisq, 1) / 2, rel=1e-4, abs=0)


def test_an_offset_is_nested_in_its_free_slope(dataset):
    models = {
        "rate": "~ type + offset(log(service))",
        "free": "~ type + log(service)",
        "raw": "~ type + service",
    }
    table = pairs_tested(
        dataset("ships").query("service > 0"), models, response="incidents", family="poisson"
    )
    assert list(table.index) == [("rate", "free")]
    # R: anova(rate, free, test = "Chisq")
    assert table[["chisq", "p_value"]].iloc[0].tolist() == pytest.approx([12.58985, 0.00038785], rel=1e-4)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ("Volume ~ Height + I(Height^2)", "`a` has `Girth`, which `b` lacks"),
        ("log(Volume) ~ Girth + Height", "left sides differ"),
        ({"formula": "Volume ~ Girth + Height", "link": "log"}, "links differ"),
        ({"formula": "Volume ~ Girth + Height", "family": "gamma"}, "not a special case"),
        ({"formula": "Volume ~ Girth + Height", "weights": "Height"}, "weights differ"),
        ("Volume ~ poly(Girth, 2) + offset(Height)", "offsets differ"),
        ("Volume ~ scale(Girth)", "the same model"),
    ],
)
def test_a_pair_that_is_not_nested_is_refused_with_the_reason(dataset, other, reason):
    with pytest.raises(glmflow.GlmflowError, match=reason):
        pairs_tested(dataset("trees"), {"a": "Volume ~ Girth", "b": other}, tests=[["a", "b"]])
