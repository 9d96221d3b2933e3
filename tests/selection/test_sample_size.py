"""What AICc and BIC count."""

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.selection.sample_size import SampleSize

DOSES = pd.DataFrame({"dose": [1, 10, 100], "dead": [50, 250, 450], "alive": [450, 250, 50]})
MODELS = {"null": "~ 1", "dose": "~ log(dose)", "each": "~ factor(dose)"}
BATCHES = {"response": "cbind(dead, alive)", "family": "binomial", "models": MODELS, "validate": False}


def ranking(spec, data):
    return glmflow.analyse(spec, data).ranking.set_index("model").sort_index()


def test_batches_rank_as_their_animals_do_however_they_are_written():
    counted = DOSES.melt("dose", var_name="fate", value_name="n").assign(
        y=lambda d: (d["fate"] == "dead") * 1
    )
    animals = ranking(BATCHES | {"response": "y"}, counted.loc[counted.index.repeat(counted["n"])])
    for spec, data in (
        (BATCHES, DOSES),
        (BATCHES | {"response": "dead / 500", "weights": "dead + alive"}, DOSES),
        (BATCHES | {"response": "y", "weights": "n"}, counted),
    ):
        table = ranking(spec, data)
        assert table["sample_size"].tolist() == [1500] * 3
        assert table["n"].tolist() == [len(data)] * 3
        assert table["delta"].tolist() == pytest.approx(animals["delta"].tolist(), abs=1e-6)


def test_a_beta_binomial_makes_the_set_count_rows_unless_it_has_too_few():
    spec = BATCHES | {"models": MODELS | {"extra": {"formula": "~ log(dose)", "family": "betabinomial"}}}
    few = ranking(spec, DOSES)
    assert few["sample_size"].tolist() == [1500] * 4
    assert few.loc["extra", "status"] == "too_few_rows"
    assert np.isnan(few.loc["extra", "AICc"])
    assert few["rank"].count() == 3
    assert set(ranking(spec, pd.concat([DOSES] * 4))["sample_size"]) == {12}


@pytest.mark.parametrize(
    "keys",
    [
        {"family": "quasibinomial"},
        {"rank": {"c_hat": 2}},
        {"response": "I(dead > 100)", "weights": "dose / 3"},
    ],
)
def test_overdispersed_trials_and_fractional_weights_count_rows(keys):
    assert set(ranking(BATCHES | keys, pd.concat([DOSES] * 4))["sample_size"]) == {12}


def test_the_weights_of_ordered_classes_are_frequencies():
    rows = pd.DataFrame({"y": [1, 2, 3] * 2, "x": [0] * 3 + [1] * 3, "n": [9, 5, 2, 3, 6, 8]})
    spec = {"family": "ordinal", "models": {"null": "y ~ 1", "x": "y ~ x"}, "validate": False}
    long = ranking(spec, rows.loc[rows.index.repeat(rows["n"])])
    assert ranking(spec | {"weights": "n"}, rows)["AICc"].tolist() == pytest.approx(long["AICc"].tolist())


def test_a_given_number_is_the_n_of_the_criteria_and_of_too_few_rows():
    table = ranking(BATCHES | {"sample_size": 4}, DOSES)
    assert table["status"].to_dict() == {"dose": "ok", "each": "too_few_rows", "null": "ok"}
    dose = table.loc["dose"]
    assert dose["AICc"] == pytest.approx(dose["AIC"] + 2 * 2 * 3 / (4 - 2 - 1))
    assert dose["BIC"] == pytest.approx(-2 * dose["loglik"] + 2 * np.log(4))


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ("row", "Write `rows`"),
        ("Dose", "Write `dose`"),
        (0, "whole number"),
        (4.5, "whole"),
        ("tank", "row 2"),
    ],
)
def test_a_faulty_sample_size_is_refused(asked, words):
    with pytest.raises(glmflow.GlmflowError, match=words):
        glmflow.analyse(BATCHES | {"sample_size": asked}, DOSES.assign(tank=["a", None, "b"]))


def test_the_report_and_the_methods_say_what_was_counted(tmp_path):
    glmflow.analyse(BATCHES, DOSES).save(tmp_path / "out")
    counted = "1,500, the number of binomial trials."
    assert f"The n of AICc is {counted}" in " ".join((tmp_path / "out/report.html").read_text().split())
    assert f"The sample size in AICc was {counted}" in (tmp_path / "out/methods.md").read_text()


def test_subsamples_rank_by_their_own_trials():
    # On its 4 rows, a subsample would have no AICc for a model of 3 parameters.
    rows = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "dead": [40, 20, 10, 11, 22, 41]}).eval(
        "alive = 50 - dead"
    )
    spec = BATCHES | {"models": {"null": "~ 1", "bent": "~ poly(dose, 2)"}, "validate": {"subsamples": 20}}
    assert glmflow.analyse(spec, rows).tables["validation"].set_index("model").loc["bent", "selected"] == 1


def test_a_draw_counts_each_copy_of_a_group_and_a_group_that_it_holds_in_part():
    groups = SampleSize("groups", 3, groups=np.array([2, 0, 0, 1, 1, 2]))
    draws = np.array([[1, 1, 1, 1, 1, 1], [0, 2, 2, 0, 0, 0], [1, 0, 3, 0, 0, 0]])
    assert groups.in_draws(draws).tolist() == [3, 2, 2]
