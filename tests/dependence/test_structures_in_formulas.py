"""A structure as a random effect, from the spec to the tables."""

import numpy as np
import pandas as pd
import pytest
import yaml

import glmflow
from glmflow import stages
from glmflow.estimators.bayes.density import Density
from glmflow.estimators.bayes.given_priors import priors_of
from glmflow.spec.load import load_spec

RNG = np.random.default_rng(8)
ROWS = 64
SITE, YEAR = np.divmod(np.arange(ROWS), 32)
EAST, NORTH = RNG.random((2, ROWS))
TIPS = np.arange(ROWS)


def newick(tips):
    """A balanced tree, with branches of length 1."""
    return f"s{tips[0]}:1" if len(tips) == 1 else f"({','.join(map(newick, np.split(tips, 2)))}):1"


MATRICES = {
    "ar1(year | site)": lambda rho=0.8: rho ** np.abs(YEAR[:, None] - YEAR) * (SITE[:, None] == SITE),
    "spatial(east, north)": lambda r=0.3: np.exp(-np.hypot(EAST[:, None] - EAST, NORTH[:, None] - NORTH) / r),
    "phylo(species)": lambda: sum(TIPS[:, None] >> k == TIPS >> k for k in range(6)) / 6,
}


def survey(term):
    rng = np.random.default_rng(5)
    effects, x = np.linalg.cholesky(MATRICES[term]()) @ rng.normal(size=ROWS), rng.normal(size=ROWS)
    columns = {"site": SITE, "year": YEAR, "east": EAST, "north": NORTH, "species": [f"s{k}" for k in TIPS]}
    return pd.DataFrame(columns).assign(
        x=x, y=x + effects + rng.normal(0, 0.4, ROWS), count=rng.poisson(np.exp(3 + 0.5 * effects))
    )


@pytest.fixture
def data(tmp_path):
    (tmp_path / "tree.nwk").write_text(f"{newick(TIPS)};")
    return {"tree": str(tmp_path / "tree.nwk")}


@pytest.mark.parametrize("term", MATRICES)
def test_known_groups_give_the_best_linear_unbiased_predictor(term, data, tmp_path):
    # Goldberger (1962), with whole matrices. Tip 7 has its sister fitted, so the root stays where it is.
    frame, new = survey(term), np.array([7, 15, 31])
    old = np.setdiff1d(np.arange(ROWS), new)
    frame.iloc[new].to_csv(tmp_path / "new.csv", index=False)
    spec = {"data": data, "models": {"m": f"y ~ x + {term}"}, "validate": False}
    spec["predict"] = {"path": str(tmp_path / "new.csv"), "groups": "known"}
    tables = glmflow.analyse(spec, data=frame.iloc[old]).tables
    sd, *parameter = tables["dependence"]["estimate"]
    whole = sd**2 * MATRICES[term](*parameter)
    inverse = np.linalg.inv(whole[np.ix_(old, old)] + tables["fit"]["sigma"].item() ** 2 * np.eye(len(old)))
    x, y = np.c_[np.ones(ROWS), frame["x"]], frame["y"].to_numpy()
    of_beta = np.linalg.inv(x[old].T @ inverse @ x[old])
    weights = whole[np.ix_(new, old)] @ inverse
    left = x[new] - weights @ x[old]
    expected = weights @ y[old] + left @ of_beta @ x[old].T @ inverse @ y[old]
    variance = np.diag(whole[np.ix_(new, new)] - weights @ whole[np.ix_(old, new)] + left @ of_beta @ left.T)
    found = tables["predictions"].query("model == 'm'")
    np.testing.assert_allclose(found["estimate"], expected, atol=1e-3)
    # Ours also holds the error of the variances.
    assert ((ratio := found["std_error"] / np.sqrt(variance)) > 0.999).all() and (ratio < 1.15).all()


@pytest.mark.parametrize(
    ("term", "keys", "check", "left", "mend"),
    [
        ("ar1(year | site)", {"time": "year"}, "autocorrelation", "y", "correlation: ar1(year | site)"),
        ("ar1(year | site)", {"time": "year"}, "autocorrelation", "count", "(1 | site) + ar1(year | site)"),
        (
            "spatial(east, north)",
            {"coordinates": ["east", "north"]},
            "moran",
            "count",
            "+ spatial(east, north)",
        ),
        ("phylo(species)", {}, "phylogenetic_signal", "y", "correlation: phylo(species)"),
    ],
)
def test_a_finding_of_dependence_is_cleared_by_its_mend(term, keys, check, left, mend, data):
    def finding(model):
        spec = {"data": data | keys, "models": {"m": model}, "validate": False}
        return glmflow.analyse(spec, data=survey(term)).tables["checks"].set_index("check").loc[check]

    formula = f"{left} ~ x + (1 | site)" if "time" in keys else f"{left} ~ x"
    model = {"formula": formula, "family": "poisson" if left == "count" else "gaussian"}
    found = finding(model)
    assert found["verdict"] != "ok" and found["mend"].endswith(mend)
    assert finding(model | yaml.safe_load(found["mend"]))["verdict"] == "ok"


def test_an_intercept_is_nested_in_a_structure_at_its_bound():
    models = {"none": "y ~ x", "sites": "y ~ x + (1 | site)", "series": "y ~ x + ar1(year | site)"}
    spec = {"models": models, "tests": [["none", "series"]], "validate": False}
    tests = glmflow.analyse(spec, data=survey("ar1(year | site)")).tables["tests"]
    found = tests[tests["full"] == "series"].set_index("reduced")
    assert found["df"].to_dict() == {"none": 2, "sites": 1} and found["boundary"].all()
    models["places"] = "y ~ x + spatial(east, north)"
    with pytest.raises(glmflow.GlmflowError, match="not nested"):
        glmflow.analyse(spec | {"tests": [["series", "places"]]}, data=survey("ar1(year | site)"))


def test_without_a_nugget_the_likelihood_is_that_of_correlated_residuals():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"year": range(80), "y": np.convolve(rng.normal(size=84), np.ones(5), "valid")})
    models = {"effect": "y ~ ar1(year)", "residual": {"formula": "y ~ 1", "correlation": "ar1(year)"}}
    tables = glmflow.analyse({"models": models, "validate": False}, data=frame).tables
    assert np.ptp(tables["ranking"]["loglik"]) < 1e-4
    assert tables["ranking"].set_index("model")["status"].to_dict() == {
        "residual": "ok",
        "effect": "singular",
    }
    for column in ("estimate", "std_error", "df"):
        assert tables["coefficients"][column].tolist()[0] == pytest.approx(
            tables["coefficients"][column].tolist()[1], rel=0.01
        )


@pytest.mark.parametrize("family", ["poisson", "gaussian"])
@pytest.mark.parametrize("term", MATRICES)
def test_the_samplers_gradient_is_that_of_its_density(term, family, data):
    pytest.importorskip("nutpie")
    spec = load_spec(
        {
            "data": data,
            "family": family,
            "method": "bayes",
            "models": {"m": f"I(count %/% 9) ~ {term} + (1 | year)"},
        }
    )
    (block,) = stages.plan(spec, stages.read_inputs(spec, survey(term))).cases[0].comparison.blocks
    mask = block.masks(np.arange(1))[0]
    density = Density(block.problem, mask, {one.slot: one.prior for one in priors_of(block, mask)})
    rng = np.random.default_rng(0)
    theta = rng.normal(0, 0.3, density.size)
    for latent in density.latents:
        latent.approximate(theta, rng.normal(size=latent.size), rng.normal(size=ROWS), np.full(ROWS, 3.0))
    theta += rng.normal(0, 0.1, density.size)
    steps = 1e-6 * np.eye(density.size)
    differences = [(density(theta + step)[0] - density(theta - step)[0]) / 2e-6 for step in steps]
    np.testing.assert_allclose(density(theta)[1], differences, rtol=1e-4, atol=1e-4)


@pytest.mark.long
def test_a_maximum_that_only_laplaces_approximation_has_is_not_ranked():
    # With one outcome a level, the approximation rises again at an sd of tens. The integral does not.
    frame = survey("ar1(year | site)").assign(y=np.random.default_rng(2).integers(3, size=ROWS))
    model = {"formula": "factor(y, levels = c(0, 1, 2)) ~ x + ar1(year | site)", "family": "ordinal"}
    spec = {"models": {"series": model, "plain": model | {"formula": model["formula"].split(" + ")[0]}}}
    ranking = glmflow.analyse(spec | {"validate": False}, data=frame).ranking.set_index("model")
    assert ranking.index[0] == "plain"
    assert not ranking.loc["series", "loglik"] > ranking.loc["plain", "loglik"] + 3
