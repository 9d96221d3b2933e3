"""Advice changes the spec, and works when it is followed."""

import numpy as np
import pandas as pd
import pytest
import yaml

import glmflow
from glmflow.errors import GlmflowError
from glmflow.report.terminal import print_ranking


def analyse(frame, **spec):
    return glmflow.analyse({"validate": False, **spec}, frame)


def flagged(result, name):
    return result.checks[(result.checks["check"] == name) & (result.checks["verdict"] != "ok")]


@pytest.fixture
def traps():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame({"x": rng.normal(size=120), "days": rng.integers(2, 20, 120)})
    return frame.assign(y=rng.poisson(frame["days"] * np.exp(frame["x"] / 2)), logged=np.log(frame["days"]))


def test_max_terms_counts_a_factor_once():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({name: rng.permutation(36) % 4 for name in "abc"}).map("pqrs".__getitem__)
    frame["y"] = rng.normal(size=36)
    dredge = {"formula": "y ~ a + b + c", "max_terms": 3}
    (mend,) = flagged(analyse(frame, dredge=dredge), "sample_size")["mend"]
    assert mend == "max_terms: 2"  # 36 rows bear 7 slopes, and each factor has 3
    assert flagged(analyse(frame, dredge=dredge | yaml.safe_load(mend)), "sample_size").empty


def test_never_together_keeps_its_earlier_pairs_and_spares_fixed_terms(traps):
    traps["copy"] = traps["x"] + np.random.default_rng(1).normal(0, 0.1, len(traps))
    dredge = {"formula": "y ~ x + copy + days + logged", "never_together": [["days", "logged"]]}
    mends = set(flagged(analyse(traps, dredge=dredge), "vif")["mend"])
    assert mends == {"never_together: [[days, logged], [x, copy]]"}
    assert flagged(analyse(traps, dredge=dredge | yaml.safe_load(*mends)), "vif").empty
    assert set(flagged(analyse(traps, dredge=dredge | {"fixed": ["x", "copy"]}), "vif")["mend"]) == {""}


def test_a_candidate_that_the_spec_has_is_not_advised(traps):
    def mends(*families):
        models = {"m": {"formula": "y ~ x", "family": list(families)}}
        found = flagged(analyse(traps, models=models, report={"detail": ["m[poisson]"]}), "dispersion")
        return list(found["mend"])

    assert (mends("poisson", "nbinom1"), mends("poisson", "negbin")) == (["family: negbin"], [""])


@pytest.mark.parametrize(("ages", "curve"), [(6, "factor(age)"), (40, "s(age)")])
def test_a_parabola_that_does_not_fit_is_replaced(ages, curve):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"age": np.arange(120) % ages * 6 / ages, "x": rng.normal(size=120)})
    frame["y"] = np.sin(frame["age"]) + rng.normal(0, 0.2, 120)
    (mend,) = flagged(analyse(frame, models={"m": "y ~ age + I(age^2) + x"}), "residual_pattern")["mend"]
    assert mend == f"formula: y ~ {curve} + x"
    assert flagged(analyse(frame, models={"m": yaml.safe_load(mend)}), "residual_pattern").empty


def test_a_rewritten_formula_keeps_its_smooths(traps):
    spec = {"family": "poisson", "models": {"m": "y ~ s(x) + offset(days)"}}
    (mend,) = analyse(traps, **spec).checks.query("check.str.contains('offset')")["mend"]
    assert mend == "formula: y ~ s(x) + offset(log(days))"


def test_a_line_that_would_be_refused_is_not_advised():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"y": 1 + rng.poisson(1, 400)})
    model = {"formula": "y ~ 1", "family": "poisson"}
    found = flagged(analyse(frame, models={"m": model}), "zero_inflation")
    assert found["mend"].item() == "family: truncated_poisson"
    frame.loc[0, "y"] = 0
    assert flagged(analyse(frame, models={"m": model}), "zero_inflation")["mend"].item() == "hurdle: ~ 1"
    inflated = analyse(frame, models={"m": model | {"zero_inflation": "~ 1"}})
    assert flagged(inflated, "zero_inflation")["mend"].item() == ""


@pytest.mark.parametrize("family", ["poisson", "negbin", "quasipoisson"])
def test_an_exposure_is_told_from_its_logarithm(traps, family):
    found = analyse(traps, family=family, models={"m": "y ~ x + offset(days)"}).checks
    assert set(found["mend"]) == {"", "formula: y ~ x + offset(log(days))"}
    for offset in ("log(days)", "logged"):
        sound = analyse(traps, family=family, models={"m": f"y ~ x + offset({offset})"})
        assert set(sound.checks["verdict"]) == {"ok"}


def test_an_offset_too_wide_to_fit_is_refused_with_its_mend(traps):
    with pytest.raises(GlmflowError, match=r"write `offset\(log\(hours\)\)`"):
        analyse(traps.assign(hours=24 * traps["days"]), family="poisson", models={"m": "y ~ offset(hours)"})


@pytest.fixture
def trends():
    rng = np.random.default_rng(6)
    site, year = np.divmod(np.arange(200), 10)
    y = rng.normal(rng.normal(size=20)[site] + rng.normal(0, 0.3, 20)[site] * (year - 4.5))
    return pd.DataFrame({"site": site, "year": 2010 + year, "age": 7 + year, "y": y})


@pytest.mark.parametrize("random", ["(year || site)", "(1 | site) + (0 + year | site)"])
def test_uncorrelated_slopes_far_from_zero_are_refused(trends, random):
    with pytest.raises(GlmflowError, match=r"`\(scale\(year\) \|\| site\)`"):
        analyse(trends, models={"m": f"y ~ year + {random}"})
    centred = analyse(trends, models={"m": "y ~ year + (scale(year) || site)"})
    assert set(centred.checks["verdict"]) == set(centred.ranking["status"]) == {"ok"}


def test_uncorrelated_slopes_nearer_to_zero_are_noted(trends):
    result = analyse(trends, models={"m": "y ~ age + (age || site)"})
    note = result.ranking["note"].item()
    assert "ties them to where `age` is 0" in note
    assert "no more than chance" not in note


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
@pytest.mark.long
def test_rows_that_copy_their_group_leave_no_winner(family, capsys):
    rng = np.random.default_rng(2)
    values = rng.poisson(9, 20) if family != "binomial" else rng.integers(2, size=20)
    frame = pd.DataFrame({"id": np.arange(20), "x": rng.normal(size=20), "y": values}).iloc[
        np.arange(80) // 4
    ]
    result = analyse(
        frame, family=family, quadrature=1, models={"plain": "y ~ x", "mixed": "y ~ x + (1 | id)"}
    )
    print_ranking(result.summary)
    said = capsys.readouterr().out
    assert "No candidate can be called the best. The response never varies within id" in said
    assert "fewer terms" not in said


def test_a_few_ties_by_chance_are_no_copies(capsys):
    frame = pd.DataFrame({"id": [0, 0, 1, 1, *range(2, 30)], "y": [1, 1, 2, 2, *np.arange(28) % 4]})
    print_ranking(analyse(frame, family="poisson", models={"m": "y ~ (1 | id)"}).summary)
    assert "never varies" not in capsys.readouterr().out


@pytest.mark.parametrize(("term", "is_advised"), [("year", True), ("I(site > 1)", False)])
def test_few_groups_are_advised_as_fixed_only_if_that_swallows_no_term(trends, term, is_advised):
    note = analyse(trends.query("site < 4"), models={"m": f"y ~ {term} + (1 | site)"}).ranking["note"].item()
    assert "only 4 levels" in note
    assert ("fixed effect" in note) == is_advised


@pytest.mark.parametrize(
    ("family", "draw", "check", "mend"),
    [
        ("poisson", lambda rng: rng.binomial(6, 0.7, 300), "dispersion", "family: compois"),
        ("gaussian", lambda rng: rng.normal(0.3, 0.5, 300).clip(0, 1), "shapiro_wilk", "family: ordbeta"),
    ],
)
def test_a_family_that_is_advised_passes_the_check(family, draw, check, mend):
    frame = pd.DataFrame({"y": draw(np.random.default_rng(4))})
    found = flagged(analyse(frame, models={"m": {"formula": "y ~ 1", "family": family}}), check)
    assert found["mend"].item() == mend
    mended = analyse(frame, models={"m": {"formula": "y ~ 1", "family": mend.removeprefix("family: ")}})
    assert flagged(mended, check).empty
