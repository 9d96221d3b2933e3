"""Files that could be misread in silence, or refused for no good reason. Values are worked out on paper."""

import datetime
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from glmflow import stages
from glmflow.data.dataset import Dataset
from glmflow.data.reading import read_table
from glmflow.errors import GlmflowError, ReadingOption
from glmflow.spec.data_keys import Data
from glmflow.spec.load import load_spec

ROWS = "a,17.5,1\nb,14.5,2\nc,24,3\nd,22,5\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text=None, **options):
        if text is not None:
            Path("d").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(Path("d"), Data(**options), "d")

    return read


@pytest.fixture
def planned(read):
    def planned(xs, formula="y ~ x", keys=(), **data):
        read("x,y\n" + "".join(f"{x},{i * i % 7}\n" for i, x in enumerate(xs)))
        spec = load_spec({"data": {"path": "d", **data}, "models": {"m": formula}, **dict(keys)})
        return stages.plan(spec, stages.read_inputs(spec))

    return planned


def save_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("d")


@pytest.mark.parametrize(
    "head",
    [
        "site,temp,flux\n,°C,mg m-2 d-1\n",
        "site,temp,flux\n-,(deg),[1]\n",
        "site,temp,flux\nunits,degrees,count\n",
        "site,temp,flux\nTS,Deg C,W/m^2\n,Avg,Tot\n",
        "site,temp,flux\n\nNA,%,NA\n",
        "site,temp,flux\n,-,-\n",
        ",degC,mg/L\nsite,temp,flux\n",
        "Survey\n-,°C,g\nsite,temp,flux\n",
    ],
)
def test_a_row_of_units_is_skipped_in_text_and_in_workbooks(read, head):
    rows = [
        [float(c) if c[:1].isdigit() else c for c in line.split(",")] for line in (head + ROWS).splitlines()
    ]
    text = read(head + ROWS)
    save_workbook(plots=rows)
    for table in (text, read()):
        assert (table.names, list(table.column("temp"))) == (("site", "temp", "flux"), [17.5, 14.5, 24, 22])


@pytest.mark.parametrize(
    "first", ["z,NA,NA", "z,BDL,trace", "z,lost,broken", "z,m,4", "s1,t,t", "z,-,n/a", "z,(1.5),<0.1"]
)
def test_a_first_row_of_data_is_never_taken_for_units(read, first):
    assert len(read(f"site,temp,flux\n{first}\n{ROWS}")) == 5


def test_names_that_are_also_units_stay_the_header(read):
    assert read("s,m,g\n" + ROWS).names == ("s", "m", "g")
    assert len(read("s,m,g\nz,NA,NA\n" + ROWS)) == 5


def test_skipped_lines_keep_the_numbers_of_the_others(read):
    with pytest.raises(GlmflowError, match="line 5"):
        read('a,b\r\n1,2\r\n"stray,3,4\r\n5,6\r\n7,8,9\r\n', skip_rows=[3])
    with pytest.raises(GlmflowError, match="names 9, but the last is 2"):
        read("a,b\n1,2\n", skip_rows=[9])
    save_workbook(plots=[["a", "b"], [1, 2], [], ["Total", 2], [3, 4]])
    assert list(read(skip_rows=[4]).column("b")) == [2, 4]


@pytest.mark.parametrize("code", ["BDL", "b.d.l.", "<0.05", "< LOD", "L0.05", "trace", "≥100"])
def test_a_value_beyond_detection_is_refused_however_common(read, code):
    table = read("x\ty\n" + f"{code}\t1\n" * 9 + "0.5\t1\n")
    with pytest.raises(GlmflowError, match=f"`x` holds `{code}`") as caught:
        table.column("x")
    assert not caught.value.faults[0].option.is_placeholder
    assert len(table.column("x", levels=[]).levels) == 2


def test_any_word_among_measurements_is_refused_but_one_among_doses_is_a_level(read):
    with pytest.raises(GlmflowError, match="`x` holds `dry`"):
        read("x,y\n" + "dry,1\n" * 9 + "0.5,1\n0.7,1\n1.2,1\n2,1\n").column("x")
    doses = read("x,y\n" + "control,1\n" * 13 + "0.5,1\n1,1\n2,1\n4,1\n" * 3)
    assert doses.column("x").levels == ("0.5", "1", "2", "4", "control")


@pytest.mark.parametrize(
    ("xs", "formula", "data"),
    [
        ([1, 2, 3, 4, 9999], "y ~ log(x)", {}),
        ([1, 2, 3, 4, -999], "x ~ y", {}),
        ([0, 900, 2000, 3000, -999], "y ~ x", {}),
        ([1990, 2000, 2010, 2020, 999], "y ~ x", {}),
        ([1, 2, 3, -999, -9999], "y ~ z", {"derive": {"w": "x / 10", "z": "scale(w)"}}),
        ([1, 2, 3, 4, 999], "y ~ z", {"derive": {"z": "ifelse(is.na(x), 0, x)"}}),
        ([1, 2, 3, 4, 999], "y ~ z", {"derive": {"z": "y^2 + mean(x)"}}),
    ],
)
def test_a_missing_code_that_would_reach_a_fit_is_refused(planned, xs, formula, data):
    with pytest.raises(GlmflowError, match=f"row 5: .* is {xs[-1]} in this row") as caught:
        planned(xs, formula, **data)
    assert caught.value.faults[0].option == ReadingOption("na", (str(xs[-1]),), is_placeholder=True)


@pytest.mark.parametrize(
    ("xs", "formula", "data", "rows"),
    [
        ([1, 2, 3, 4, 999], "y ~ x", {"not_na": [999]}, 5),
        ([1, 2, 3, 4, 999], "y ~ x", {"na": [999]}, 4),
        ([1, 2, 3, 4, 999], "y ~ z", {"derive": {"z": "scale(x)"}, "filter": "x < 999"}, 4),
        ([1, 2, 3, 4, 999], "y ~ x", {"derive": {"x": "ifelse(x == 999, NA, x)"}}, 4),
        ([1, 2, 3, 4, 999], "y ~ I(x == 999)", {}, 5),
        ([1, 1, 2, 2, 999], "y ~ factor(x)", {}, 5),
        ([1010, 1012, 1013, 1015, 999], "y ~ x", {}, 5),
        ([20, 150, 400, 700, 999], "y ~ x", {}, 5),
    ],
)
def test_a_code_that_is_dealt_with_or_lies_among_the_rest_passes(planned, xs, formula, data, rows):
    assert planned(xs, formula, **data).rows == rows


def test_a_missing_code_in_one_of_several_responses_rules_out_that_one(planned):
    plan = planned([1, 2, 3, 4, 999], "~ 1", {"response": "columns(y, x)"})
    assert [case.labels["response"] for case in plan.cases] == ["y"]


def test_a_header_takes_the_case_of_the_spec_unless_two_match(read):
    def names(header, formula):
        spec = load_spec({"data": "d", "models": {"m": formula}})
        return Dataset(spec, read(f"{header}\n1,2,3\n")).names

    assert names("RANK,Y,T", "y ~ rank(RANK) + t") == ["RANK", "y", "t"]
    assert names("RANK,Rank,y", "y ~ rank") == ["RANK", "Rank", "y"]
    assert names("RANK,PI,y", "y ~ I(rank * pi)") == ["rank", "PI", "y"]


def test_a_sheet_that_describes_the_data_is_passed_over(read):
    about = [["y", "the count"], ["x", "the cover"], ["year", 2021]]
    save_workbook(About=about, Codes=[["code", "meaning"], ["a", "b"]], Plots=[["x", "y"], [1, 2], [3, 4]])
    spec = load_spec({"data": "d", "models": {"m": "y ~ x"}})
    assert read().file == stages.read_inputs(spec)["data"].file == "d (sheet Plots)"
    spec = load_spec({"data": "d", "models": {"m": "code ~ meaning"}})
    assert stages.read_inputs(spec)["data"].file == "d (sheet Codes)"


def test_durations_are_days_in_a_workbook_and_refused_as_text(read):
    hours = [datetime.timedelta(hours=36), datetime.time(18), "NA", datetime.datetime(1900, 1, 2, 6)]
    save_workbook(pots=[["soak", "y"], *([cell, 1] for cell in hours)])
    np.testing.assert_equal(read().column("soak"), [1.5, 0.75, np.nan, 2.25])
    with pytest.raises(GlmflowError, match="not a plain number"):
        read("soak,y\n" + "".join(f"{hour}:30:00,1\n" for hour in range(95, 115))).column("soak")


def test_parquet_s_categories_are_factors_whoever_wrote_them(read):
    pyarrow.parquet.write_table(pa.table({"plot": pa.array([10, 2, None]).dictionary_encode()}), "d")
    assert read().column("plot").levels == ("2", "10")
    pd.DataFrame({"dose": pd.Categorical([0.5, 2.0]), "x": [1, 2]}).to_parquet("d")
    assert (read().column("dose").levels, list(read().column("x"))) == (("0.5", "2"), [1, 2])


@pytest.mark.parametrize(
    ("content", "option"),
    [
        ("x,é\n1,2\n".encode("cp1252"), ReadingOption("encoding", "cp1252")),
        ("x,y\n1,2\n".encode("utf-16-le"), ReadingOption("encoding", "utf-16-le")),
        (b"x,y\n1,1\n-,2\nn.d.,3\n", ReadingOption("na", ("-", "n.d."), is_placeholder=True)),
        (b"x;y\n1.000;1\n2.000;2\n", ReadingOption("decimal", ".")),
        (b"\n2019\t2020\n1\t2\n", ReadingOption("header_row", 2)),
    ],
)
def test_a_refusal_carries_the_option_that_mends_it(read, content, option):
    def first_column(**options):
        table = read(content, **options)
        return table.column(table.names[0])

    with pytest.raises(GlmflowError) as caught:
        first_column()
    assert caught.value.faults[0].option == option
    assert first_column(**{option.key: list(option.value) if option.key == "na" else option.value})[0] == 1


def test_an_ods_file_has_its_merged_cells_filled_and_its_durations_in_days(read):
    def text(words, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{words}</text:p></table:table-cell>'
        )

    def duration(iso):
        return f'<table:table-cell office:value-type="time" office:time-value="{iso}"/>'

    covered = "<table:covered-table-cell/>"
    rows = [
        text("site") + text("soak"),
        text("Alder", 'table:number-rows-spanned="2"') + duration("PT36H00M00S"),
        covered + duration("PT18H00M00S"),
        text("Brook") + duration("PT120H00M00S"),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile("d", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<x><table:table table:name="pots">{body}</table:table></x>')
    assert (list(read().column("site").codes), list(read().column("soak"))) == ([0, 0, 1], [1.5, 0.75, 5])
