"""The opening says what was found, and claims no more than the estimates and their tests bear."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmflow
from glmflow.report.conclusion import conclusion_of
from glmflow.report.conclusion.told import told
from glmflow.report.effects.sizes import RoundedDifference
from glmflow.report.index import write_index
from glmflow.report.source import Source
from glmflow.report.terminal import print_ranking
from glmflow.spec.load import load_spec

QUICK = {"validate": False}


@pytest.fixture(scope="module")
def plots():
    """Balanced in `a`, `b` and `g`, so that a difference of plain means is the model's."""
    rng = np.random.default_rng(4)
    rows = pd.DataFrame({"a": ["lo", "up"] * 60, "b": np.repeat(["dry", "wet"], 60)})
    rows["g"] = np.tile(np.repeat(["p", "q", "r"], 2), 20)
    rows[["x", "z", "noise"]] = rng.normal(size=(120, 3))
    return rows.assign(area=rng.uniform(1, 30, 120), y=2 * rows["x"] + rows["noise"])


def said(rows, models, **keys):
    spec = QUICK | {"models": {"m": models} if isinstance(models, str) else models} | keys
    words = told(Source(load_spec(spec), glmflow.analyse(spec, rows).summary))
    return " ".join(map(str, words.sets[0].effects)), words


def test_a_slope_is_told_with_its_interval_and_an_idle_one_is_not_claimed(plots):
    text, _ = said(plots, "y ~ x")
    line = stats.linregress(plots["x"], plots["y"])
    low, high = line.slope + stats.t.ppf([0.025, 0.975], 118) * line.stderr
    size = re.match(
        r"For each rise of 1 in x, mean y is (\S+) higher \(95% CI (\S+) to (\S+); p < 0.001", text
    )
    assert list(map(float, size.groups())) == pytest.approx([line.slope, low, high], abs=0.005)
    text, words = said(plots, "y ~ z")
    assert text.startswith("There is no clear association with z.")
    assert "may still exist" in str(words.sets[0].basis)


def test_a_ratio_is_told_in_percent_on_both_sides_of_no_change(plots):
    counts = np.where(plots["a"] == "up", 10, 11) + np.tile([-3, -3, 3, 3], 30)
    text, _ = said(plots.assign(n=counts), "n ~ a", family="poisson")
    # The log of a ratio of Poisson totals has a variance of the sum of their reciprocals.
    low, high = 10 / 11 * np.exp(stats.norm.ppf([0.025, 0.975]) * np.sqrt(1 / 600 + 1 / 660))
    assert f"9% lower (95% CI {100 * (1 - low):.0f}% lower to {100 * (high - 1):.0f}% higher;" in text


def test_the_test_of_a_bend_is_not_taken_for_that_of_the_curve(plots):
    text, _ = said(plots, "y ~ x + I(x^2)")
    assert text.startswith("Across the range of x, mean y rises from")
    assert "no clear association" not in text
    assert "does not support the term I(x^2)" in text


def test_a_hump_is_told_by_its_peak(plots):
    text, _ = said(plots.assign(y=plots["noise"] - 3 * plots["x"] ** 2), "y ~ s(x)")
    peak = re.search(r"rises from .* near (\S+), then falls to .*; overall p < 0.001", text)
    assert abs(float(peak[1].replace("−", "-"))) < 0.3


def test_the_test_of_a_slope_beside_an_offset_is_not_quoted_for_their_sum(plots):
    rows = plots.assign(n=np.random.default_rng(1).poisson(plots["area"]))
    text, _ = said(rows, "n ~ log(area) + offset(log(area))", family="poisson")
    assert re.match(r"For each doubling of area, mean n is [^;]* \(95% CI [^;]*\)\.", text)


def test_a_factor_that_stands_for_the_intercept_is_not_said_to_differ(plots):
    text, _ = said(plots.assign(y=50 + plots["noise"]), "y ~ 0 + g")
    assert "p < 0.001" not in text


def test_opposite_effects_are_not_averaged_away(plots):
    crossed = plots.assign(y=plots["noise"] + 2 * ((plots["a"] == "up") == (plots["b"] == "wet")))
    text, _ = said(crossed, "y ~ a * b")
    assert re.search(r"depends on b \(p < 0.001\)\. .* lower where b is dry .* higher where it is wet", text)
    for formula in ("y ~ a * b", "y ~ a * b * g"):
        assert "no clear association" not in said(crossed, formula)[0]


def test_an_idle_interaction_leaves_the_main_effect_to_be_told(plots):
    rows = plots.assign(y=plots["noise"] + 2 * (plots["a"] == "up"))
    text, _ = said(rows, "y ~ a * b")
    size = re.match(r"Where a is up rather than lo \(averaged over b\), mean y is (\S+) higher", text)
    assert float(size[1]) == pytest.approx(np.ptp(rows.groupby("a")["y"].mean()), abs=0.005)
    assert "no clear interaction between a and b" in text


def test_an_empty_cell_leaves_the_comparisons_that_the_data_hold(plots):
    rows = plots.assign(y=plots["noise"] + 2 * (plots["a"] == "up")).query("not (g == 'p' and a == 'lo')")
    text, _ = said(rows, "y ~ a * g")
    assert re.search(r"higher where g is q .* higher where it is r .*; 1 other comparison cannot be", text)


def test_a_fit_that_cannot_be_ranked_still_has_a_finding(plots):
    text, words = said(plots.assign(y=plots["y"] > 0), "y ~ x", family="binomial", method="firth")
    assert text.startswith("For each rise of 1 in x, the odds of y")
    assert "best" not in f"{words.sets[0].basis} {words.sets[0].checks}"


def test_levels_are_compared_with_the_specs_own_control(plots):
    rows = plots.assign(y=plots["noise"] + plots["g"].map({"p": 0, "q": 2, "r": 5}))
    text, _ = said(rows, "y ~ g", means={"g": {"vary": ["g"], "contrasts": "control", "control": "q"}})
    sizes = re.match(
        r"Compared with g = q, mean y is (\S+) lower for p .* and (\S+) higher for r .* adjusted", text
    )
    means = rows.groupby("g")["y"].mean()
    assert list(map(float, sizes.groups())) == pytest.approx(np.diff(means), abs=0.005)


def test_levels_that_differ_only_from_each_other_are_not_called_alike(plots):
    """The standard error of a difference is near 0.22, so 0.3 is not clear and 0.6 is."""
    level = plots["noise"] - plots.groupby("g")["noise"].transform("mean")
    rows = plots.assign(y=level + plots["g"].map({"p": 0, "q": -0.3, "r": 0.3}))
    assert "clear association with g, though no level differs clearly from p." in said(rows, "y ~ g")[0]
    assert "those levels may still differ from each other" in said(rows, "y ~ g * x")[0]


def test_a_null_model_that_wins_is_the_finding(plots):
    text, _ = said(plots, {"flat": "noise ~ 1", "full": "noise ~ g + b"})
    assert text.startswith("The best model has no predictors")
    mean = re.search(r"mean noise is (\S+) ", text)[1].replace("−", "-")
    assert float(mean) == pytest.approx(plots["noise"].mean(), abs=0.005)
    assert "those of the model full, whose rank is 2" in text


def test_no_effect_is_quoted_from_rows_that_are_copies(plots):
    rows = plots.assign(site=np.arange(120) // 10)
    rows["y"] = rows.groupby("site")["y"].transform("mean")
    text, words = said(rows, {"mixed": "y ~ x + (1 | site)", "plain": "y ~ x"})
    assert text == "No effect is quoted, because the first model in the ranking may mislead."
    assert "no fault" not in str(words.sets[0].checks)


def test_a_stepwise_search_warns_first_and_quotes_no_p_value(plots):
    text, words = said(plots, {}, dredge={"formula": "y ~ x + z", "search": "stepwise"})
    assert text.startswith("The search chose this model")
    assert "p < 0.001" not in text
    assert words.facts.sets[0].certainty == "uncertain"


def test_a_predictor_with_most_of_the_weight_is_not_called_idle(plots):
    """Its t is 2.7, so the models without it keep over 2.5% of the weight, and hold its lower limit at 0."""
    columns = np.c_[np.ones(120), plots[["x", "z", "area"]]]
    noise = plots["noise"] - columns @ np.linalg.lstsq(columns, plots["noise"])[0]
    slope = 2.7 * noise.std() / plots["z"].std() / np.sqrt(120)
    text, _ = said(plots.assign(y=2 * plots["x"] + slope * plots["z"] + noise), {}, dredge="y ~ x + z + area")
    assert re.search(r"rise of 1 in z, mean y is \S+ higher \((95% CI )?0(\.0+)? to", text)
    assert "no clear association with area." in text


def test_an_event_that_never_happens_is_not_told_as_its_opposite(plots):
    spec = QUICK | {"family": "binomial", "models": {"m": "I(y > 99) ~ x"}}
    source = Source(load_spec(spec), glmflow.analyse(spec, plots).summary)
    assert source.info["m"].success == "TRUE"


def test_an_average_names_the_interaction_that_it_hides(plots):
    rows = plots.assign(y=plots["noise"] + np.where(plots["a"] == "up", 2, -2) * plots["x"])
    assert "models that have the interaction a:x, so" in said(rows, {}, dredge="y ~ a * x")[0]
    top = np.where((plots["a"] == "up") == (plots["b"] == "wet"), 30, 15)
    rows = plots.assign(y=top * plots["area"] / (4 + plots["area"]) + plots["noise"])
    curve = {"formula": "y ~ SSmicmen(area, top, half)", "parameters": {"top": "~ a * b"}}
    assert "models that have the interaction a:b, so" in said(rows, {}, dredge=curve)[0]


def test_an_average_outside_its_interval_does_not_lend_it_a_direction():
    assert RoundedDifference.of(-0.01, 0, 3).spans_zero
    assert not RoundedDifference.of(0.5, 0, 3).spans_zero


@pytest.mark.parametrize(
    ("second", "certainty"),
    [
        ({"delta": 9}, "clear"),
        ({"delta": 3}, "leading"),
        ({"delta": 1, "extends": "a"}, "leading"),
        ({"delta": 1}, "uncertain"),
        ({"status": "failed"}, None),
    ],
)
def test_how_sure_the_ranking_is(summarise, spec_with, second, certainty):
    summary = summarise({"model": "a", "delta": 0}, {"model": "b"} | second)
    assert conclusion_of(Source(spec_with(), summary)).sets[0].certainty == certainty


@pytest.fixture(scope="module")
def saved(dataset, tmp_path_factory):
    """The winner is sound, and the loser, a Poisson model, is not."""
    results = tmp_path_factory.mktemp("results")
    models = {"wide": {"formula": "~ Eth", "family": "negbin"}, "tight": "~ Eth + Age"}
    spec = QUICK | {"response": "Days", "family": "poisson", "description": "Truants <b>", "models": models}
    glmflow.analyse(spec, dataset("quine")).save(results / "sound")
    glmflow.analyse(spec | {"models": {"tight": "~ Eth"}}, dataset("quine")).save(results / "flawed")
    return results


def test_a_losers_fault_stands_lower_down_and_is_not_folded(saved):
    opening, _, rest = (saved / "sound/report.html").read_text(encoding="utf-8").partition("</section>")
    assert "fails the check" not in opening
    assert re.search(r'</details>\s*<p class="remark"><code>tight</code> fails the check', rest)
    opening = (saved / "flawed/report.html").read_text(encoding="utf-8").partition("</section>")[0]
    assert opening.index('href="#attention"') < opening.index("mean <code>Days") < opening.index("fails the")


def test_the_glossary_has_the_terms_of_its_own_page(saved):
    terms = re.findall("<dt>(.*?)</dt>", (saved / "sound/report.html").read_text(encoding="utf-8"))
    assert {"AICc", "Link"} <= set(terms)
    assert not {"Hazard", "Hurdle", "BIC", "LOO, elpd"} & set(terms)


def test_the_index_and_the_terminal_repeat_the_finding(saved, summary, capsys):
    write_index(saved, ["sound", "flawed"])
    sound, flawed = (saved / "index.html").read_text(encoding="utf-8").split("<article>")[1:]
    finding = json.loads((saved / "sound/provenance.json").read_bytes())["finding"]
    assert finding[0].startswith("Where Eth is N rather than A, mean Days is 43% lower")  # 12.18 / 21.23
    assert "Truants &lt;b&gt;" in sound
    assert finding[0].replace("<", "&lt;") in sound
    assert "Needs attention" not in sound
    assert "The model tight fails the checks of dispersion" in flawed
    print_ranking(summary, finding=finding)
    assert finding[0] in capsys.readouterr().out
