"""The integral over random effects: against lme4's nAGQ, and against sums on a fine grid."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

import glmflow

GRID = np.linspace(-8, 8, 641)
LOG_WEIGHTS = stats.norm.logpdf(GRID) + np.log(GRID[1] - GRID[0])


def analyse(data, models, family="binomial", **keys):
    spec = {"family": family, "models": models, "inference": "asymptotic", "validate": False}
    return glmflow.analyse(spec | keys, data)


def groups(count, rows, sd, intercept, seed=1):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(count), rows)
    x = rng.normal(size=len(g))
    eta = intercept + x / 2 + rng.normal(0, sd, count)[g]
    return pd.DataFrame({"g": g, "x": x, "y": rng.binomial(1, expit(eta)), "count": rng.poisson(np.exp(eta))})


def log_density(family, y, eta):
    return y * eta - np.logaddexp(0, eta) if family == "binomial" else stats.poisson.logpmf(y, np.exp(eta))


# R: lme4::glmer(y == "y" ~ week + (1 | ID), MASS::bacteria, binomial, nAGQ = nodes)
@pytest.mark.parametrize(
    ("nodes", "loglik", "estimates", "errors", "sd"),
    [
        (3, -101.037224, [2.533495, -0.144695], [0.462346, 0.051342], 1.286633),
        (25, -100.820515, [2.577578, -0.146182], [0.478234, 0.051632], 1.356241),
    ],
)
def test_a_number_of_nodes_is_glmers(dataset, nodes, loglik, estimates, errors, sd):
    result = analyse(dataset("bacteria"), {"m": "y ~ week + (1 | ID)"}, quadrature=nodes)
    assert result.ranking["loglik"].item() == pytest.approx(loglik, abs=1e-5)
    assert result.ranking["nodes"].item() == nodes
    assert result.coefficients["estimate"].tolist() == pytest.approx(estimates, rel=2e-4)
    assert result.coefficients["std_error"].tolist() == pytest.approx(errors, rel=1e-3)
    assert result.random["estimate"].item() == pytest.approx(sd, rel=2e-4)


def test_term_tests_and_profiles_use_the_same_integral(dataset):
    # R: the model above with nAGQ = 25; logLik without week, and confint
    result = analyse(dataset("bacteria"), {"m": "y ~ week + (1 | ID)"}, report={"detail": ["m"]})
    assert result.terms["chisq"].item() == pytest.approx(2 * (105.15422 - 100.820515), abs=0.02)
    limits = result.coefficients[["profile_low", "profile_high"]].iloc[1].tolist()
    assert limits == pytest.approx([-0.252513, -0.048040], abs=5e-4)


@pytest.mark.parametrize(
    ("family", "shape", "by_quadrature"),
    [
        ("poisson", (100, 20, 1, 1), False),
        ("poisson", (30, 4, 1, 1), True),
        ("poisson", (400, 1, 2.5, -2), True),
        ("binomial", (200, 2, 2, -3), True),
        ("binomial", (200, 3, 6, 0), True),
    ],
)
def test_the_default_reaches_the_integral(family, shape, by_quadrature):
    data, response = groups(*shape), "y" if family == "binomial" else "count"
    result = analyse(data, {"m": f"{response} ~ x + (1 | g)"}, family)
    intercept, slope = result.coefficients["estimate"]
    eta = intercept + slope * data[["x"]].to_numpy() + result.random["estimate"].item() * GRID
    by_group = log_density(family, data[[response]].to_numpy(), eta).reshape(*shape[:2], -1).sum(axis=1)
    row = result.ranking.iloc[0]
    assert row["loglik"] == pytest.approx(logsumexp(by_group + LOG_WEIGHTS, axis=1).sum(), abs=0.02)
    assert (row["nodes"] > 1, row["loglik_error"], pd.isna(row["note"])) == (by_quadrature, 0, True)


@pytest.mark.parametrize(("family", "rows"), [("poisson", 1), ("binomial", 2)])
@pytest.mark.long
def test_the_finer_of_two_factors_is_integrated(family, rows):
    data, response = groups(400, rows, 1.7, -1.5), "y" if family == "binomial" else "count"
    # Sites of 20 groups, which differ since the groups are sorted a little by their response.
    noisy = data.groupby("g")[response].sum().rank() + np.random.default_rng(2).normal(0, 250, 400)
    data["site"] = ((noisy.rank() - 1) // 20).to_numpy()[data["g"]]
    data = data.sort_values(["site", "g"])
    result = analyse(data, {"m": f"{response} ~ x + (1 | site) + (1 | g)"}, family)
    intercept, slope = result.coefficients["estimate"]
    sds = result.random.set_index("group_factor")["estimate"]
    z, log_weights = GRID[::8], LOG_WEIGHTS[::8] + np.log(8)
    eta = intercept + slope * data["x"].to_numpy()[:, None, None] + sds["site"] * z[:, None] + sds["g"] * z
    density = log_density(family, data[response].to_numpy()[:, None, None], eta)
    by_group = logsumexp(density.reshape(20, 20, rows, len(z), len(z)).sum(axis=2) + log_weights, axis=-1)
    exact = logsumexp(by_group.sum(axis=1) + log_weights, axis=-1).sum()
    assert sds["site"] > 0.3
    assert result.ranking["loglik"].item() == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize("added", ["(1 | g) + (1 | copy)", "(1 | g) + (1 | g:copy)", "(copy || g)"])
@pytest.mark.long
def test_a_variance_of_zero_adds_nothing(added):
    data = pd.concat([groups(60, 3, 1, -1).assign(copy=copy) for copy in (-1, 1)])
    ranking = analyse(data, {"small": "y ~ x + (1 | g)", "large": f"y ~ x + {added}"}).ranking
    assert ranking["status"].tolist() == ["ok", "singular"]
    assert np.ptp(ranking["loglik"]) < 1e-3


def test_laplaces_error_is_measured_where_it_is_asked_for():
    data, models = groups(200, 2, 2, 0), {"m": "y ~ x + (1 | g)"}
    laplace, exact = (analyse(data, models, quadrature=nodes).ranking.iloc[0] for nodes in (1, 50))
    assert laplace["loglik_error"] == pytest.approx(exact["loglik"] - laplace["loglik"], rel=0.3)


def test_groups_that_are_all_or_nothing_keep_a_warning():
    data = groups(20, 6, 1, 0).assign(y=lambda rows: rows["g"] % 2)
    row = analyse(data, {"m": "y ~ 1 + (1 | g)"}).ranking.iloc[0]
    assert "all or nothing" in row["note"]


def test_no_winner_is_named_within_the_error_of_the_integral():
    # Negative binomial counts, for which Laplace's error alone puts the wrong family first.
    data = groups(300, 1, 0, 0).assign(count=np.random.default_rng(1).negative_binomial(0.3, 0.375, 300))
    models = {"rows": "count ~ x + (1 | g)", "negbin": {"formula": "count ~ x", "family": "negbin"}}
    exact = analyse(data, models, "poisson")
    assert exact.ranking["model"].iloc[0] == "negbin" and exact.summary.details["objections"].empty
    result = analyse(data, models, "poisson", quadrature=1)
    assert result.summary.details["objections"]["reason"].tolist() == ["within_integral_error"]
    assert "approximate integral" in result._repr_html_()


@pytest.mark.parametrize(
    ("nodes", "words"), [(1, "approximation (Skaug & Fournier 2006)."), (9, "Pierce 1994) with 9 nodes.")]
)
def test_the_methods_name_the_integral(nodes, words, tmp_path):
    analyse(groups(20, 5, 1, 0), {"m": "y ~ 1 + (1 | g)"}, quadrature=nodes).save(tmp_path)
    assert words in " ".join((tmp_path / "methods.md").read_text(encoding="utf-8").split())
