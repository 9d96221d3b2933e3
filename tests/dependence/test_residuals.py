"""Correlated residuals, against their covariance matrix written out in full."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmflow
from glmflow.errors import GlmflowError

NEWICK = "(((a:1,b:1):2,(c:2,d:2):1):1,((e:0.5,f:0.5):2.5,(g:1.5,h:1.5):1.5):1);"
SHARED = np.kron(np.eye(2), np.ones((4, 4))) + np.kron(np.diag([2, 1, 2.5, 1.5]), np.ones((2, 2)))
SHARED = np.where(np.eye(8), 4, SHARED) / 4


def same(a, b, column):
    return a[column].to_numpy()[:, None] == b[column].to_numpy()


def lags(a, b):
    return np.abs(a["week"].to_numpy()[:, None] - b["week"].to_numpy())


@pytest.fixture(scope="module")
def plots():
    """Eight plots in four sites, with gaps, in no order."""
    rng = np.random.default_rng(5)
    plot, week = np.divmod(rng.permutation(96)[:84], 12)
    data = pd.DataFrame(
        {"plot": plot, "site": plot // 2, "week": week, "species": np.array([*"abcdefgh"])[plot]}
    )
    data = data.assign(x=rng.normal(size=84), w=rng.uniform(0.5, 2, 84))
    noise = np.linalg.cholesky(0.6 ** lags(data, data) * same(data, data, "plot")) @ rng.normal(size=84)
    effects = 2 * rng.normal(size=4)[data["site"]] + rng.normal(size=12)[week]
    return data.assign(y=10 + data["x"] * (1 + rng.normal(size=8)[plot]) + effects + noise)


def analysed(rows, model, **keys):
    model = {"correlation": "ar1(week | plot)", **model}
    return glmflow.analyse({"models": {"m": model}, "validate": False, **keys}, rows, jobs=1).tables


def covariance_from(tables, weights=False):
    """A function of two sets of rows, at the estimates."""
    dependence = tables["dependence"].set_index("parameter")["estimate"]
    random = tables["random"].itertuples() if "random" in tables else ()
    sds = {(row.group_factor, row.term): row.estimate for row in random}

    def covariance(a, b):
        total = tables["fit"]["sigma"][0] ** 2 * dependence["rho"] ** lags(a, b) * same(a, b, "plot")
        if weights:
            total = total / np.sqrt(np.outer(a["w"], b["w"]))
        for (group, term), sd in sds.items():
            total = total + sd**2 * same(a, b, group) * (np.outer(a["x"], b["x"]) if term == "x" else 1)
        if "sd" in dependence:
            total = total + dependence["sd"] ** 2 * SHARED[np.ix_(a["plot"], b["plot"])]
        return total

    return covariance


@pytest.mark.parametrize(
    ("effects", "weights"),
    [
        ("", True),
        (" + (1 | site) + (1 | week)", False),
        (" + (1 | site) + (0 + x | plot)", True),
        (" + phylo(species)", False),
    ],
)
def test_likelihood_errors_and_forecasts_are_those_of_the_whole_matrix(plots, tmp_path, effects, weights):
    new = plots.drop_duplicates("plot").head(3).assign(week=[12, 14, 30], w=[1, 2, 0.5]).drop(columns="y")
    in_a_gap = new.head(1).assign(week=min(set(range(12)) - set(plots.query("plot == 3")["week"])))
    in_a_gap = in_a_gap.assign(plot=3, site=1, species="d")
    new = in_a_gap if "week" in effects else pd.concat([new, in_a_gap])
    new.to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "tree.nwk").write_text(NEWICK)
    tables = analysed(
        plots,
        {"formula": f"y ~ x{effects}", "weights": "w" if weights else "none"},
        reml=False,
        predict={"path": str(tmp_path / "new.csv"), "groups": "known"},
        data={"tree": str(tmp_path / "tree.nwk")},
    )
    covariance = covariance_from(tables, weights)
    v, x = covariance(plots, plots), np.c_[np.ones(len(plots)), plots["x"]]
    of_beta = np.linalg.inv(x.T @ np.linalg.solve(v, x))
    beta = of_beta @ x.T @ np.linalg.solve(v, plots["y"])
    assert tables["coefficients"]["estimate"].to_numpy() == pytest.approx(beta)
    assert tables["coefficients"]["std_error"].to_numpy() == pytest.approx(
        np.sqrt(of_beta.diagonal()), rel=1e-5
    )
    assert tables["ranking"]["loglik"][0] == pytest.approx(
        stats.multivariate_normal(x @ beta, v).logpdf(plots["y"])
    )

    # Universal kriging: Cressie (1993), Statistics for Spatial Data, section 3.4.5.
    kriging, new_x = np.linalg.solve(v, covariance(plots, new)).T, np.c_[np.ones(len(new)), new["x"]]
    left = new_x - kriging @ x
    variance = np.diag(covariance(new, new) - kriging @ covariance(plots, new) + left @ of_beta @ left.T)
    predicted = tables["predictions"].query("model == 'm'")
    assert predicted["estimate"].to_numpy() == pytest.approx(left @ beta + kriging @ plots["y"], rel=1e-6)
    # Ours adds the error of the variances.
    assert (predicted["std_error"] / np.sqrt(variance)).between(1 - 1e-6, 1.08).all()

    if "site" in effects:
        sites = tables["group_effects"].query("group_factor == 'site'")
        variance = tables["random"].query("group_factor == 'site'")["estimate"].item() ** 2
        with_rows = variance * (np.arange(4)[:, None] == plots["site"].to_numpy())
        solved = np.linalg.solve(v, with_rows.T).T
        assert sites["estimate"].to_numpy() == pytest.approx(solved @ (plots["y"] - x @ beta))
        assert sites["std_error"].to_numpy() == pytest.approx(
            np.sqrt(variance - np.vecdot(solved, with_rows))
        )


def test_the_checks_see_whitened_residuals(plots):
    tables = analysed(plots, {"formula": "y ~ x"})
    order = np.lexsort([plots["week"], plots["plot"]])
    rows = plots.iloc[order]
    observations = tables["observations"].iloc[order]
    root = np.linalg.cholesky(covariance_from(tables)(rows, rows))
    whitened = np.linalg.solve(root, rows["y"].to_numpy() - observations["fitted"].to_numpy())
    assert observations["resid_pearson"].to_numpy() == pytest.approx(whitened)
    assert observations["leverage"].sum() == pytest.approx(2)


@pytest.mark.parametrize(("wave", "verdict"), [(0, "ok"), (3, "fail")])
def test_runs_of_residuals_are_no_reason_for_a_larger_basis_but_a_fine_wave_is(wave, verdict):
    rng = np.random.default_rng(2)
    week, x = np.arange(200), rng.random(200)
    noise = np.linalg.cholesky(0.8 ** np.abs(week[:, None] - week)) @ rng.normal(size=200)
    data = pd.DataFrame({"week": week, "x": x, "y": noise + wave * np.sin(20 * x)})
    checks = analysed(data, {"formula": "y ~ s(week) + s(x, k = 5)", "correlation": "ar1(week)"})["checks"]
    assert checks["verdict"][checks["check"] == "basis_size"].tolist() == ["ok", verdict]


def test_the_correlation_of_successive_rows_is_the_same_in_any_unit_of_time(plots):
    weeks, days = (
        analysed(plots.assign(week=unit * plots["week"]), {"formula": "y ~ x"})["dependence"]
        for unit in (1, 7)
    )
    rho = weeks["estimate"].item()
    assert days["estimate"].item() == pytest.approx(rho ** (1 / 7))
    assert [weeks["rho_successive"].item(), days["rho_successive"].item()] == pytest.approx([rho, rho])


def test_a_fold_holds_whole_series_and_scores_them_as_new(plots):
    keys = {"reml": False, "validate": {"cross_validation": {"folds": "loo"}}}
    two = plots[plots["plot"] < 5]
    elpd = analysed(two, {"formula": "y ~ 1"}, **keys)["validation"]["elpd"][0]
    expected = 0
    for plot, held in two.groupby("plot"):
        tables = analysed(two[two["plot"] != plot], {"formula": "y ~ 1"}, reml=False)
        expected += stats.norm.logpdf(
            held["y"], tables["coefficients"]["estimate"][0], tables["fit"]["sigma"][0]
        ).sum()
    assert elpd == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("rows", "model", "words"),
    [
        (
            "plot >= 0",
            {"formula": "y ~ x + (1 | plot)", "correlation": "ar1(week | plot)"},
            "groups of `plot`",
        ),
        ("plot < 3", {"formula": "y ~ x", "correlation": "ar1(week | plot)"}, "blocks of neighbouring rows"),
        ("plot >= 0", {"formula": "y ~ x + ar1(week)"}, "blocks of neighbouring rows"),
    ],
)
@pytest.mark.long
def test_every_refit_draws_whole_series_or_blocks(plots, tmp_path, rows, model, words):
    data = plots.query(rows)
    validate = {"subsamples": 3, "bootstrap": 3, "cross_validation": {"folds": 3}}
    validate["power"] = {"model": "m", "n": len(data) - 5, "simulations": 3}
    result = glmflow.analyse({"models": {"m": model, "plain": "y ~ x"}, "validate": validate}, data, jobs=1)
    assert result.tables["validation"][["elpd", "selected"]].notna().all(axis=None)
    assert (result.tables["bootstrap"]["resamples"] == 3).all()
    assert result.tables["power"]["untested"][0] == 0
    result.save(tmp_path)
    methods = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert f"63.2% of the {words}" in methods
    assert f"folds of whole {words}" in methods


def test_independence_is_inside_rho_s_range_but_on_the_edge_of_a_range(dataset):
    data = dataset("meuse").assign(order=np.arange(155))
    structures = ["none", "ar1(order)", "spatial(x, y)"]
    spec = {"models": {"m": {"formula": "log(zinc) ~ dist", "correlation": structures}}, "validate": False}
    tables = glmflow.analyse(spec | {"inference": "asymptotic"}, data, jobs=1).tables
    tests = tables["tests"].set_index("full")
    assert set(tests["reduced"]) == {"m[none]"}
    assert (tests["p_value"] / tests["p_chisq"]).to_dict() == pytest.approx(
        {"m[ar1(order)]": 1, "m[spatial(x, y)]": 0.5}
    )


def test_a_parameter_at_its_bound_is_reported_as_its_limit_with_a_one_sided_profile():
    east, north = np.divmod(np.arange(36), 6)
    checkered = (-1.0) ** (east + north) + np.random.default_rng(1).normal(0, 0.5, 36)
    data = pd.DataFrame({"east": east, "north": north, "y": checkered})
    tables = analysed(data, {"formula": "y ~ 1", "correlation": "spatial(east, north)"})
    (row,) = tables["dependence"].itertuples()
    assert (row.estimate, row.conf_low) == (0, 0) and 0 < row.conf_high < 1
    assert "range is estimated as zero" in tables["ranking"]["note"][0]
    plain = stats.ttest_1samp(checkered, 0)
    assert tables["coefficients"][["p_value", "df"]].iloc[0].tolist() == pytest.approx(
        [plain.pvalue, 35], rel=1e-3
    )


@pytest.mark.parametrize(
    ("rows", "formula", "status", "note"),
    [
        ("week >= 0", "plot ~ 1", "not_converged", "has no maximum"),
        ("week < 2", "y ~ 1 + (1 | plot)", "singular", "cannot tell rho|estimated as zero"),
    ],
)
def test_a_likelihood_with_no_single_maximum_says_so(plots, rows, formula, status, note):
    data = plots.query(rows).assign(series=lambda own: own["plot"])
    (row,) = analysed(data, {"formula": formula, "correlation": "ar1(week | series)"})["ranking"].itertuples()
    assert row.status == status
    assert re.search(note, row.note)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"method": "bayes"}, "takes no `correlation`"),
        ({"method": "robust"}, "takes no `correlation`"),
        ({"link": "log"}, "needs the identity link"),
        ({"family": "lognormal", "hurdle": "~ 1"}, "cannot go with `hurdle`"),
        ({"formula": "y ~ ar1(week | plot)"}, "in the formula too"),
        ({"correlation": "corAR1(form = ~ week | plot)"}, "Write it as in `ar1"),
        ({"correlation": "week"}, "not a structure"),
    ],
)
def test_what_has_no_correlated_residual_is_refused(plots, model, cause):
    with pytest.raises(GlmflowError, match=cause):
        analysed(plots, {"formula": "y ~ x"} | model)
