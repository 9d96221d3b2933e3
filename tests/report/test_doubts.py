"""What the report says where an estimate, or the model that it comes from, cannot be trusted."""

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.report.conclusion.associations import association
from glmflow.report.conclusion.told import told
from glmflow.report.effects.described import value_text
from glmflow.report.effects.records import StatementRow, is_undetermined
from glmflow.report.render import render_report
from glmflow.report.source import Source
from glmflow.spec.load import load_spec


def source_of(rows, **keys):
    spec = {"validate": False} | keys
    return Source(load_spec(spec), glmflow.analyse(spec, rows).summary)


def text_of(phrases):
    return " ".join(map(str, phrases))


@pytest.fixture(scope="module")
def plots():
    """Each level of `g` and of `a` has the same values of `y`, so neither has any effect."""
    rng = np.random.default_rng(3)
    rows = pd.DataFrame({"g": np.repeat(list("pqrstu"), 20), "a": np.tile(np.repeat(["lo", "up"], 10), 6)})
    x = rng.normal(size=10)
    return rows.assign(x=np.tile(x, 12), y=np.tile(x + rng.normal(size=10), 12))


def test_a_quoted_runner_up_is_called_singular_beside_its_effects(plots):
    words = told(source_of(plots, models={"flat": "y ~ 1", "mixed": "y ~ a + (1 | g)"}))
    assert "The model mixed is singular" in str(words.sets[0].basis)
    assert "mixed is not the best, but its estimates are quoted. It is singular" in text_of(words.warnings)


def test_the_authors_hear_of_the_model_that_answers_their_questions(plots):
    models = {"line": "y ~ x", "mixed": "y ~ x + a + (1 | g)"}
    words = told(source_of(plots, models=models, means={"asked": {"vary": ["a"], "contrasts": "pairwise"}}))
    assert "it answers the planned questions. It is singular" in text_of(words.for_authors)
    assert "mixed" not in text_of(words.warnings)


def test_a_singular_model_that_bears_on_nothing_is_left_to_the_ranking(plots):
    words = told(source_of(plots, models={"line": "y ~ x", "mixed": "y ~ a + (1 | g)"}))
    assert "mixed" not in text_of(words.for_authors)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((1e-101, 0, np.inf), True),
        ((np.inf, 0, np.inf), True),
        ((1e-20, 1e-45, 1e5), True),
        ((1.2, 1e-4, 1e4), False),
        ((1e-20, 1e-30, 1e-10), False),  # clearly lower
        ((1e-9, 1e-19, 0.5), False),  # a probability that is at most a half
        ((5, 3, np.inf), False),
        ((0, -3, 3), False),
        ((2, np.nan, np.nan), False),
    ],
)
def test_only_an_interval_from_nothing_to_infinity_leaves_a_size_open(size, expected):
    assert is_undetermined(*size) == expected


def test_near_copies_get_no_size_and_no_axis_of_their_own():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 2, 30)
    rows = pd.DataFrame({"x": x, "z": x + rng.normal(0, 1e-5, 30), "w": rng.normal(size=30)})
    source = source_of(rows.assign(n=rng.poisson(3, 30)), models={"m": "n ~ x + z + w"}, family="poisson")
    report = render_report(source.spec, source.summary)
    assert report.html.count("is not estimable from these data") == 2
    assert "∞ times" not in report.html
    for name in ("finding", "effects-m"):
        holds = [placed.panel.y.holds for placed in report.charts[f"figures/{name}"].page.panels]
        assert np.nanmax(holds) < 100


def test_the_first_interval_of_a_sentence_is_the_one_that_is_labelled(plots):
    source = source_of(plots, models={"m": "y ~ a"})
    rows = [
        StatementRow("mean", "a", "levels", "[]", level="lo", estimate=0.0),
        StatementRow("mean", "a", "levels", "[]", level="up", estimate=0.5, conf_low=0.3, conf_high=0.7),
    ]
    model = told(source).sets[0].facts.effects.model
    sentence = source.wording("associations").association(model, association(source, rows, None))
    assert "0.50 (95% CI 0.30 to 0.70) for up" in str(sentence)


def test_a_term_of_a_curve_is_told_by_its_parameter(plots):
    curve = {"formula": "y ~ k + b * x", "parameters": {"k": "~ a", "b": "~ 1"}}
    assert "the term a (parameter k; p" in text_of(
        told(source_of(plots, models={"m": curve})).sets[0].effects
    )


def test_contrasts_of_hazards_are_ratios_alone(plots):
    spec = {"models": {"m": "Surv(exp(y), x > -1) ~ a"}, "family": "cox"}
    source = source_of(plots, **spec, means={"asked": {"vary": ["a"], "contrasts": "pairwise"}})
    page = render_report(source.spec, source.summary).html
    assert "Hazard ratio" in page
    assert "Difference (95% CI)" not in page
    assert "The last column compares" not in page


@pytest.mark.parametrize(("first", "unknown"), [((2.0, 1.0, 3.0), "the change"), ((None,) * 3, "with x")])
def test_a_stretch_with_no_size_does_not_speak_for_the_whole_curve(plots, first, unknown):
    source = source_of(plots, models={"m": "y ~ x"})
    sizes = dict(zip(("estimate", "conf_low", "conf_high"), first, strict=True))
    rows = [
        StatementRow("mean", "x", "level", "[]", "difference", level="1", baseline="0", **sizes),
        StatementRow("mean", "x", "level", "[]", "difference", level="2", baseline="1"),
    ]
    model = told(source).sets[0].facts.effects.model
    sentence = str(source.wording("associations").association(model, association(source, rows, None)))
    assert sentence.count("cannot be estimated") == 1
    assert sentence.endswith(f"{unknown} cannot be estimated.")


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("0.007000000000000001", "0.007"),
        ("3.7e-09", "3.7e−9"),
        ("1e+05", "100,000"),
        ("0.123456789", "0.123"),
    ],
)
def test_a_value_in_a_sentence_has_no_idle_digits(label, text):
    assert value_text(label) == text
