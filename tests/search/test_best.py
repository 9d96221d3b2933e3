"""`search: best` against `search: all`, which fits every subset and is itself held to MuMIn."""

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow import stages
from glmflow.search import case_search, costs
from glmflow.spec.load import load_spec

CRITERIA = ("AICc", "AIC", "BIC", "QAIC", "QAICc")
FAMILIES = ("gaussian", "poisson", "binomial", "negbin", "gamma")
CONDITIONS = (
    {},
    {"rule": "(x0 | x1) & dc(x2, x3) & !(f & x4)"},
    {"max_terms": 4, "fixed": ["x1"]},
    {"never_together": [["x0", "x1", "g"]], "min_terms": 2},
    {"rule": "xor(x0, `x2:g`) & x3 + x4 + x5 <= 2"},
    {"max_correlation": 0.5},
    {"fixed": ["x0:f"], "rule": "x3 == x4"},
)
TERMS = "x0 + x1 + x2 + x3 + x4 + x5 + f + g + x0:f + x2:g + x3:x4 + I(x5^2)"


def simulated(family, seed, rows=120, columns=6):
    rng = np.random.default_rng(seed)
    correlation = rng.uniform(0, 0.85) ** np.abs(np.subtract.outer(*[np.arange(columns)] * 2))
    x = rng.multivariate_normal(np.zeros(columns), correlation, rows)
    f, g, site = rng.choice(list("pqr"), rows), rng.choice(list("uv"), rows), np.arange(rows) % 12
    eta = x @ (rng.normal(size=columns) * rng.choice([0, 0.1, 0.3], columns)) + 0.3 * (f == "q") * x[:, 0]
    mean = np.exp(1 + eta + 0.2 * rng.normal(size=12)[site])
    y = {
        "gaussian": rng.normal(eta),
        "poisson": rng.poisson(mean),
        "binomial": rng.binomial(1, 1 / (1 + np.exp(-2 * eta))),
        "negbin": rng.negative_binomial(3, 3 / (3 + mean)),
        "gamma": rng.gamma(3, mean),
    }[family]
    data = pd.DataFrame(x + 2, columns=[f"x{j}" for j in range(columns)])
    return data.assign(y=y, f=f, g=g, site=site.astype(str), effort=rng.uniform(1, 2, rows))


def core_tables(spec, data):
    """Without the tables that describe single models, which take longer than the search."""
    loaded = load_spec(spec | {"validate": False})
    plan = stages.plan(loaded, stages.read_inputs(loaded, data))
    ranked = stages.rank(plan, [stages.fit(plan, shard) for shard in range(plan.shards)])
    return stages.core_tables(ranked.studies).tables


def assert_best_is_all(spec, data, keep):
    everything = core_tables(spec, data)
    best = core_tables(spec | {"dredge": spec["dredge"] | {"search": "best", "keep": keep}}, data)
    top, expected = best["ranking"].head(keep), everything["ranking"].head(keep)
    pd.testing.assert_frame_equal(*(own[["model", "rank", "df", "extends"]] for own in (top, expected)))
    assert top["delta"].tolist() == pytest.approx(expected["delta"].tolist(), abs=2e-3)
    assert top["weight"].tolist() == pytest.approx(expected["weight"].tolist(), rel=0.1)
    assert set(best["ranking"]["model"]) <= set(everything["ranking"]["model"])
    sums = everything["importance"].merge(best["importance"], "left", ["part", "term"]).fillna(0)
    assert sums["sum_of_weights_y"].tolist() == pytest.approx(sums["sum_of_weights_x"].tolist(), abs=0.02)
    return best, everything


@pytest.mark.parametrize("seed", range(15))
def test_the_best_subsets_are_the_top_of_all(seed):
    criterion = CRITERIA[seed % 5]
    family = FAMILIES[1 + seed % 2] if criterion.startswith("Q") else FAMILIES[(seed + seed // 5 * 2) % 5]
    offset = " + offset(log(effort))" if seed % 4 == 1 else ""
    dredge = {"formula": f"y ~ {TERMS}{offset}", "family": family, **CONDITIONS[seed % 7]}
    dredge |= {"link": "log"} if family == "gamma" else {}
    assert_best_is_all({"dredge": dredge, "rank": criterion}, simulated(family, seed), (1, 7, 40)[seed % 3])


@pytest.mark.parametrize(
    ("family", "keys"),
    [
        ("negbin", {"family": ["poisson", "negbin"]}),
        ("negbin", {"family": "poisson", "hurdle": "~ x0 + x1", "vary": ["mean", "zero"]}),
        ("gaussian", {"dispersion": "~ x0 + g", "vary": ["mean", "dispersion"], "fixed": ["dispersion(g)"]}),
        ("gaussian", {"formula": "y ~ x0 + x1 + x2 + x3 + f + (1 | site)"}),
        ("poisson", {"formula": "pmin(y, 3) ~ x0 + x1 + x2 + x3 + f", "family": "ordinal"}),
        ("poisson", {"formula": "y ~ x0 + x1 + x2 + x3 + f + I(0 * x4)", "family": "quasipoisson"}),
    ],
)
def test_so_they_are_in_grids_other_parts_and_other_models(family, keys):
    assert_best_is_all({"dredge": {"formula": "y ~ x0 + x1 + x2 + x3 + f"} | keys}, simulated(family, 1), 10)


def test_a_global_model_that_cannot_be_fitted_costs_only_itself():
    data = simulated("gaussian", 1, rows=30).eval("y = x0 + x1 - x2")
    spec = {"dredge": {"formula": "y ~ x0 + x1 + x2 + x3"}}
    best, _ = assert_best_is_all(spec, data, 5)
    assert best["ranking"].set_index("model")["status"]["x0 + x1 + x2 + x3"] == "failed"


def test_averages_estimate_those_of_all_subsets_and_a_named_model_counts_once():
    formula = f"y ~ {' + '.join(f'x{j}' for j in range(14))}"
    data = simulated("gaussian", 3, columns=14)
    winner = core_tables({"dredge": {"formula": formula, "search": "best"}}, data)["ranking"]["formula"][0]
    best, everything = assert_best_is_all(
        {"dredge": {"formula": formula}, "models": {"mine": winner}}, data, 5
    )
    assert best["ranking"]["model"].tolist()[0] == "mine"
    assert len(best["ranking"]) == 5 + 2
    assert 0 < best["importance"]["mc_error"].max() < 0.007
    ours, theirs = (own["averaged"].query("kind == 'full'") for own in (best, everything))
    assert (np.abs(ours["estimate"] - theirs["estimate"]) < 0.05 * theirs["std_error"]).all()
    assert ours["std_error"].tolist() == pytest.approx(theirs["std_error"].tolist(), rel=0.05)


def test_the_tables_do_not_depend_on_how_a_proof_is_shared_out(monkeypatch):
    formula = f"y ~ {' + '.join(f'x{j}' for j in range(14))}"
    spec = {"dredge": {"formula": formula, "search": "best", "keep": 300}}
    data = simulated("gaussian", 5, columns=14)
    whole = core_tables(spec, data)
    monkeypatch.setattr(case_search, "SHARD_SECONDS", 1e-3)
    monkeypatch.setattr(case_search, "MOST_SHARES", 3)
    monkeypatch.setattr("glmflow.candidates.shards.SHARD_SECONDS", 1e-3)
    monkeypatch.setattr("glmflow.search.best.BEAM_FACTOR", 0.1)  # so that the shares must find the rest
    shared = core_tables(spec, data)
    for name in ("ranking", "importance", "averaged"):
        pd.testing.assert_frame_equal(shared[name], whole[name], rtol=1e-6)


def test_a_search_past_its_budget_gives_no_list(monkeypatch):
    monkeypatch.setattr(costs, "MOST_BRANCHES", 50)
    with pytest.raises(glmflow.GlmflowError, match=r"(?s)could not be proved.*max_terms.*stepwise"):
        core_tables({"dredge": {"formula": f"y ~ {TERMS}", "search": "best"}}, simulated("gaussian", 1))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"formula": "y ~ s(x0) + x1"}, "no bound with smooths"),
        ({"formula": "y ~ x0 + x1 + I(x0 + x1)"}, r"`I\(x0 \+ x1\)` follows from the others"),
        ({"formula": "y ~ 0 + f + g"}, "those of `g` depend"),
        ({"formula": "y ~ x0", "method": "robust"}, "`method: robust` does not give"),
        ({"formula": "y ~ x0 + x1", "rule": "x0 & !x0"}, "no subset meets"),
        ({"formula": "y ~ x0", "direction": "forward"}, "is for `search: stepwise`"),
    ],
)
def test_a_search_that_could_prove_nothing_is_refused(keys, message):
    with pytest.raises(glmflow.GlmflowError, match=message):
        core_tables({"dredge": {"search": "best"} | keys}, simulated("gaussian", 1))


@pytest.mark.parametrize("seed", range(6))
def test_each_step_is_to_the_best_neighbour_among_all_subsets(seed):
    family, direction = FAMILIES[1 + seed % 3], ("both", "forward")[seed % 2]
    dredge = {"formula": f"y ~ {TERMS}", "family": family}
    data = simulated(family, seed)
    everything = core_tables({"dredge": dredge}, data)["ranking"]
    values = {
        frozenset(name.split(" + ")) - {"1"}: value
        for name, value in everything[["model", "AICc"]].to_numpy()
    }
    path = [frozenset() if direction == "forward" else max(values, key=len)]
    while True:
        moves = [
            one for one in values if len(one ^ path[-1]) == 1 and (direction == "both" or one > path[-1])
        ]
        if (best := min([path[-1], *moves], key=values.get)) == path[-1]:
            break
        path.append(best)
    steps = core_tables({"dredge": dredge | {"search": "stepwise", "direction": direction}}, data)["steps"]
    assert [frozenset(name.split(" + ")) - {"1"} for name in steps["model"]] == path
