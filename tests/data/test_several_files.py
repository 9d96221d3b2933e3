"""Stacks, joins and what new rows make of them. Expected values are worked out on paper."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.data.dataset import Dataset
from glmflow.data.inputs import read_inputs
from glmflow.data.table import Table
from glmflow.errors import GlmflowError
from glmflow.language.values import Factor
from glmflow.spec.load import load_spec

COUNTS = "site,year,y\nA,2019,1\nB,2019,4\nA,2020,2\nC,2020,9\n,2020,3\nB,2020,5\n"
SITES = "site;elev;soil\nB;2,5;peat\nA;1,5;clay\nspare;0,5;sand\n;7,5;rock\n"


def values(column):
    if isinstance(column, Factor):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    return [None if np.isnan(number) else number for number in column]


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def spec(files, keys=(), **data):
        for name, text in files.items():
            Path(name).write_bytes(text.encode())
        return {"data": {"path": "a", **data}, "models": {"m": "y ~ 1"}, "validate": False, **dict(keys)}

    return spec


@pytest.fixture
def table(spec):
    return lambda files, **data: read_inputs(load_spec(spec(files, **data)))["data"]


@pytest.fixture
def matched(table):
    def matched(ours, theirs, **data):
        files = {
            "a": "k\ty\n" + "".join(f"{key}\t1\n" for key in ours),
            "b": "k\tv\n" + "".join(f"{key}\t{i}\n" for i, key in enumerate(theirs)),
        }
        return values(table(files, join={"path": "b", "by": "k"}, **data).column("v"))

    return matched


def test_a_join_keeps_every_row_and_survives_being_saved(table):
    table({"a": COUNTS, "b": SITES}, join={"path": "b", "by": "site"}).save(Path("saved"))
    joined = Table.load(Path("saved"))
    assert values(joined.column("elev")) == [1.5, 2.5, 1.5, None, None, 2.5]
    assert values(joined.take(np.array([1, 1, 3])).column("soil")) == ["peat", "peat", None]
    assert list(joined.joins[0].unmatched) == [4, 5]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (["7", "8"], ["8", "07"], [1, 0]),
        (["7.0", "2,5", "x"], ["x", "2.50", " 7"], [2, 1, 0]),
        (["8E+00", "x"], ["x", "8"], [1, 0]),
        (["12E3", "1"], ["12000", "1"], [None, 1]),
        (["900000000000000001", "5"], ["900000000000000002", "5"], [None, 1]),
        (["Fore\u0302t", "a\xa0b"], ["a b", "For\xeat"], [1, 0]),
        (["25/03/2021", "01/04/2021"], ["2021-04-01", "2021-03-25"], [1, 0]),
        (["01/04/2021", "02/04/2021"], ["25/03/2021", "1/4/2021"], [1, None]),
        (["NA", "a"], ["NA", "a", "NA"], [None, 1]),
    ],
)
def test_keys_match_by_value(matched, ours, theirs, expected):
    assert matched(ours, theirs) == expected


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (["7"], ["7", "1", "07"], "b, row 1: `k` is `7` both here and in row 3"),
        (["S1", "s2"], ["S1", "S2"], "b, row 2: `k` is `S2`, but a has `s2`"),
        (["a", "Lande."], ["a", "Lande"], "is `Lande`, but a has `Lande.`"),
        (["S1"], ["1"], "no row of a has a match in b"),
    ],
)
def test_a_join_that_would_repeat_or_lose_rows_is_refused(matched, ours, theirs, words):
    with pytest.raises(GlmflowError, match=words):
        matched(ours, theirs)


def test_rs_row_names_are_a_key_only_when_they_are_asked_for(table):
    files = {"a": '"","y"\n"p2",1\n"p1",2\n', "b": '"v" "w"\n"p1" 10 1\n"p2" 20 1\n'}
    assert values(table(files, join={"path": "b", "by": "row.names"}).column("v")) == [20, 10]
    assert table(files).names == ("y",)


def test_declared_levels_may_differ_by_case(matched):
    assert matched(["a", "A"], ["A", "a"], factors={"k": ["a", "A"]}) == [1, 0]


def test_a_join_may_use_a_column_that_an_earlier_one_brought(table):
    joins = [{"path": "b", "by": "site"}, {"path": "c", "by": {"soil": "kind", "year": "year"}}]
    soils = "KIND,Year,ph\nclay,2019,7\npeat,2020,4\npeat,2019,5\n"
    assert values(table({"a": COUNTS, "b": SITES, "c": soils}, join=joins).column("ph")) == [
        7,
        5,
        None,
        None,
        None,
        4,
    ]


def test_a_fault_names_the_file_that_holds_it(table):
    joined = table(
        {"a": COUNTS, "b": "site,elev,y\nB,2,0\nC,3,0\nA,oops,0\n"}, join={"path": "b", "by": "site"}
    )
    with pytest.raises(GlmflowError, match="b, row 3: column `elev` holds `oops`"):
        joined.column("elev")
    with pytest.raises(GlmflowError, match="`y` is a column of both a and b"):
        joined.column("y")
    with pytest.raises(GlmflowError, match="b, row 2: column `y` holds `oops`"):
        table({"a": COUNTS, "b": "site,year,y\nA,1,1\nB,2,oops\nC,3,1\n"}, path=["a", "b"]).column("y")


def test_stacked_files_may_be_written_differently(table):
    files = {
        "a": "plot,day,x\n1,25/03/2021,1.5\n2,26/03/2021,2.25\n",
        "b": "X;Plot;Day;late\n3,5;north;2021-03-27;1\n1,250;south;2021-03-28;2\n4;east;;3\n",
    }
    stacked = table(files, path=["a", "b"])
    assert values(stacked.column("x")) == [1.5, 2.25, 3.5, 1.25, 4]
    assert values(stacked.column("day")) == [18711, 18712, 18713, 18714, None]
    assert values(stacked.column("plot")) == ["1", "2", "north", "south", "east"]
    assert values(stacked.column("late")) == [None, None, 1, 2, 3]


def test_a_column_under_two_names_and_a_copied_file_are_refused(table):
    with pytest.raises(GlmflowError, match="b: this file has no column `y`, but has `count`"):
        table({"a": COUNTS, "b": "site,year,count\nA,2021,1\n"}, path=["a", "b"]).column("y")
    with pytest.raises(GlmflowError, match="b: this file is a copy of a"):
        table({"a": COUNTS, "b": COUNTS}, path=["a", "b"])


def test_new_rows_go_through_joins_summaries_and_lags(spec):
    derive = {"within": "year - mean(year, by = place)", "before": "lag(y, order = year, by = place)"}
    files = {"a": COUNTS, "b": SITES, "new": "Place,year,soil,y\nB,2021,silt,8\nB,2022,silt,\nA,2020,silt,\n"}
    join = {"path": "b", "by": "site"}
    loaded = load_spec(spec(files, {"predict": "new"}, join=join, rename={"place": "site"}, derive=derive))
    inputs = read_inputs(loaded)
    new = Dataset(loaded, inputs["data"]).new_rows(inputs["predict"], ["elev", "soil", "within", "before"])
    assert {name: values(column) for name, column in new.columns.items()} == {
        "elev": [2.5, 2.5, 1.5],
        "soil": ["silt"] * 3,
        "within": [1.5, 2.5, 0.5],
        "before": [5, 8, 1],
    }


def test_every_file_is_in_the_provenance_and_unmatched_rows_in_the_report(spec, tmp_path):
    files = {"a": COUNTS, "a2": "site,year,y\nA,2021,3\n", "b": SITES, "new": "site\nA\n", "_base": "seed: 3"}
    keys = {"predict": "new", "extends": "_base", "models": {"m": "y ~ elev"}}
    result = glmflow.analyse(
        spec(files, keys, path=["a", tmp_path / "a2"], join={"path": tmp_path / "b", "by": "site"})
    )
    hashes = [hashlib.sha256(text.encode()).hexdigest() for text in files.values()]
    assert [(one["file"], one["sha256"]) for one in result.provenance["files"]] == list(
        zip(files, hashes, strict=True)
    )
    result.save("out")
    page = " ".join(Path("out/report.html").read_text(encoding="utf-8").split())
    assert "2 rows of the data had no match in <code>b</code>" in page and all(one in page for one in hashes)
    assert tmp_path.name not in page + Path("out/provenance.json").read_text(encoding="utf-8")


def test_a_dataframe_is_joined_like_a_file(spec):
    loaded = load_spec(spec({"b": "site,elev\n07,1\n8,2\n"}, join={"path": "b", "by": "site"}))
    frame = pd.DataFrame({"site": pd.Categorical([8, 7]), "y": [1, 2]})
    assert values(read_inputs(loaded, frame)["data"].column("elev")) == [2, 1]
