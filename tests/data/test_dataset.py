"""Expected values are worked out on paper from PLOTS."""

import numpy as np
import pytest

from glmflow.data.dataset import Dataset
from glmflow.data.reading import read_table
from glmflow.data.sample import common_rows
from glmflow.errors import GlmflowError
from glmflow.language.evaluator import Evaluator
from glmflow.language.parser import parse_expression as parse
from glmflow.language.syntax import Name
from glmflow.spec.load import load_spec

PLOTS = """\
Plot,Habitat,Area (ha),count,cover,trials,block,junk
P1,heath,1,0,0,4,1,1
P2,wood,2,3,50,0,2,2
P3,heath,3,NA,20,5,3,oops
P4,bog,0,8,100,6,1,4
P5,wood,NA,2,10,2,2,5
P6,wood,4,5,80,9,3,6
"""


@pytest.fixture
def table(tmp_path):
    def read(text, name="new.csv"):
        (tmp_path / name).write_text(text)
        return read_table(tmp_path / name, load_spec({"data": name, "models": {"m": "y ~ 1"}}).data, name)

    return read


@pytest.fixture
def dataset(table):
    def build(**steps):
        data = {"path": "plots.csv", "rename": {"area": "Area (ha)"}, **steps}
        return Dataset(load_spec({"data": data, "models": {"m": "y ~ 1"}}), table(PLOTS, "plots.csv"))

    return build


def sample(dataset, *needed, positive=None, **options):
    reasons = {parse(text): reason for text, reason in (positive or {}).items()}
    return common_rows(dataset, [parse(text) for text in needed], reasons, **options)


def losses(found):
    return [(entry.reason, entry.column, list(entry.rows)) for entry in found.dropped]


def test_derive_runs_in_order_and_learns_from_the_rows_that_the_filter_keeps(dataset):
    data = dataset(derive={"area": "area * 10", "centred": "area - mean(area)"}, filter="area > 15")
    frame = data.frame(["centred"])
    assert (list(frame.rows), data.filtered_out) == ([2, 3, 6], 3)
    assert list(frame.columns["centred"]) == [-10, 0, 10]
    assert data.sources("centred") == ["area"]


def test_a_bad_column_is_refused_only_when_used(dataset):
    data = dataset(derive={"double": "junk * 2"})
    assert len(data.frame(["count"])) == 6
    with pytest.raises(GlmflowError, match="oops"):
        data.frame(["double"])


def test_all_faults_of_the_steps_are_reported_together(dataset):
    with pytest.raises(GlmflowError) as caught:
        dataset(
            derive={"a": "lg(count) + b", "b": "counts"},
            factors={"Habitats": ["bog"]},
            filter="`Area (ha)` > 1",
        )
    wanted = ["before data.derive", "no function `lg`", "Write `count`", "Write `Habitat`", "Write `area`"]
    assert [words in str(fault) for words, fault in zip(wanted, caught.value.faults, strict=True)] == [
        True
    ] * 5


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ({"filter": "area > 100"}, "the filter leaves none of the 6 rows"),
        ({"filter": "area"}, "not true or false"),
        ({"filter": 'Habitat != "Bog"'}, "no level `Bog`"),
        ({"filter": "big > 0", "derive": {"big": "log(area)"}}, "row 4"),
        ({"rename": {"count": "cover"}}, "already has"),
        ({"rename": {"cover": "percent"}}, "new name comes first"),
    ],
)
def test_bad_steps_are_refused(dataset, steps, words):
    with pytest.raises(GlmflowError, match=words):
        dataset(**steps)


def test_an_undeclared_level_is_refused_only_if_it_passes_the_filter(dataset):
    factors = {"Habitat": ["wood", "heath"]}
    with pytest.raises(GlmflowError, match="row 4: `Habitat` is `bog`"):
        dataset(factors=factors).frame(["Habitat"])
    frame = dataset(factors=factors, filter='Habitat != "bog"').frame(["Habitat"])
    assert Evaluator(frame).value(Name("Habitat")).levels == ("wood", "heath")


def test_numeric_and_derived_columns_can_be_factors(dataset):
    factors = {
        "block": ["3", "1", "2"],
        "big": ["true", "false"],
        "twice": ["200.0", "0", "100", "40", "160"],
    }
    data = dataset(derive={"big": "cover > 30", "twice": "cover * 2"}, factors=factors, filter="block != 2")
    evaluator = Evaluator(data.frame(factors, as_factor=["trials"]))
    assert evaluator.value(Name("block")).levels == ("3", "1")
    assert evaluator.value(Name("twice")).levels == ("200.0", "0", "40", "160")
    assert evaluator.value(Name("trials")).levels == ("4", "5", "6", "9")
    assert list(evaluator.value(Name("big")).codes) == [1, 1, 0, 0]
    assert list(evaluator.numbers(Name("big"))) == [0, 0, 1, 1]


@pytest.mark.parametrize("name", ["logged", "band"])
def test_a_derived_value_that_is_not_finite_is_refused_only_in_the_rows_fitted(dataset, name):
    derive = {"logged": "log(area)", "band": 'ifelse(logged > 1, "big", "small")'}
    with pytest.raises(GlmflowError, match=r"row 4: `log\(area\)` is not a finite number where `area` is 0"):
        sample(dataset(derive=derive), name).evaluator.value(Name(name))
    assert len(sample(dataset(derive=derive, filter="area > 0"), name).evaluator.value(Name(name))) == 4
    found = sample(dataset(derive=derive), name, "ifelse(cover < 100, cover, NA)")
    assert len(found.evaluator.value(Name(name))) == 4


def test_a_mean_over_a_value_that_is_not_finite_spoils_every_row_unless_it_is_filtered_out(dataset):
    data = dataset(derive={"centred": "log(area) - mean(log(area))"}, filter="area > 0")
    assert sample(data, "centred").evaluator.numbers(Name("centred"))[0] == pytest.approx(-np.log(24) / 4)
    with pytest.raises(GlmflowError, match="row 4"):
        dataset(derive={"centred": "log(area) - mean(log(area))"}, filter="area > 0 | is.na(centred)")


def test_common_rows_names_what_cost_each_row(dataset):
    found = sample(
        dataset(), "count", "log(area + 1)", "cut(cover, c(0, 100))", positive={"trials": "no weight"}
    )
    assert (list(found.frame.rows), found.eligible) == ([4, 6], 6)
    assert losses(found) == [
        ("missing", "count", [3]),
        ("missing", "area", [5]),
        ("missing", "cut(cover, c(0, 100))", [1]),
        ("no weight", "trials", [2]),
    ]


def test_rows_without_trials_are_dropped_and_carried_columns_drop_none(dataset):
    within = np.array([True, True, False, False, True, False])
    found = sample(dataset(), positive={"cbind(trials, 0)": "no trials"}, carried=["area"], within=within)
    assert (list(found.frame.rows), found.eligible) == ([1, 5], 3)
    np.testing.assert_array_equal(found.frame.columns["area"], [1, np.nan])


def test_no_rows_left_names_the_columns(dataset):
    with pytest.raises(GlmflowError, match="`count`: missing in 1; `area`: missing in 1"):
        sample(dataset(filter='Plot %in% c("P3", "P5")'), "count", "area")


def test_a_term_whose_missing_rows_depend_on_the_rows_is_refused(dataset):
    with pytest.raises(GlmflowError, match="depends on which rows"):
        sample(dataset(), "cut(cover, c(min(cover), 50, 100))")


def test_squeeze_in_derive_uses_the_number_of_rows_fitted(dataset, table):
    data = dataset(derive={"share": "squeeze(cover, 0, 100)", "same": "share"})
    for needed, n in (((), 6), (("count", "area"), 4)):
        found = sample(data, "same", *needed)
        assert found.evaluator.numbers(Name("same"))[0] == 0.5 / n
        assert found.on(table("cover\n0\n"), ["same"]).numbers(Name("same")) == 0.5 / n


def test_new_rows_keep_what_derive_learnt_and_skip_the_filter(dataset, table):
    data = dataset(
        derive={"area": "area * 10", "centred": "area - mean(area + 0 * count)"}, filter="area < 35"
    )
    for text in ("Area (ha),x\n5,1\n", "area\n5\n", "centred\n40\n"):
        assert list(data.new_rows(table(text), ["centred"]).columns["centred"]) == [40]
    with pytest.raises(GlmflowError, match=r"`area` is needed, but .*new.csv has no such column"):
        data.new_rows(table("cover\n1\n"), ["centred"])


def test_new_rows_take_the_levels_of_the_rows_fitted(dataset, table):
    found = sample(dataset(factors={"block": ["3", "1", "2"]}), "block", "trials", as_factor=["trials"])
    new = found.on(table("block,trials\n2,9\n"), ["block", "trials"])
    assert [new.value(Name(name)).codes[0] for name in ("block", "trials")] == [2, 5]
