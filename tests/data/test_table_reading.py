import datetime
import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from glmflow.data import delimited, reading, workbook_size
from glmflow.data.reading import read_table, table_from_dataframe
from glmflow.data.table import Table
from glmflow.errors import GlmflowError
from glmflow.language.values import Factor
from glmflow.spec.data_keys import Data

CLEAN = "site,wet,size,n\nForêt,TRUE,2.5,3\nLande,FALSE,NA,1200\nForêt,FALSE,1000.25,-4\n"
EXPECTED = {
    "site": ["Forêt", "Lande", "Forêt"],
    "wet": ["TRUE", "FALSE", "FALSE"],
    "size": [2.5, None, 1000.25],
    "n": [3, 1200, -4],
}
ROWS = [list(EXPECTED), ["Forêt", True, 2.5, 3], ["Lande", False, None, 1200], ["Forêt", False, 1000.25, -4]]
R_TABLE = """\
"site" "wet" "size" "n"
"1" "Forêt" TRUE 2.5 3
"2" "Lande" FALSE NA 1200
"3" "Forêt" FALSE 1000.25 -4
"""
MARCH_25 = 18711  # R: as.numeric(as.Date("2021-03-25"))


def values(column):
    if isinstance(column, Factor):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    return [None if np.isnan(number) else number for number in column]


def contents(table):
    return {name: values(table.column(name)) for name in table.names}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "plots").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "plots", Data(**options), "plots.csv")

    return read


@pytest.fixture
def column(read):
    def column(cells, levels=None, as_factor=False, parted="\t", **options):
        text = f"id{parted}x\n" + "".join(f'a{parted}"{cell}"\n' for cell in cells)
        return read(text, **options).column("x", levels, as_factor)

    return column


@pytest.fixture
def workbook(tmp_path):
    def workbook(rows, merged=None, **options):
        book = openpyxl.Workbook()
        book.active.append(["Notes on the survey"])
        sheet = book.create_sheet("Plots")
        for row in rows:
            sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
        book.save(tmp_path / "plots.xlsx")
        return read_table(tmp_path / "plots.xlsx", Data(**options), "plots.xlsx")

    return workbook


SAVED_AGAIN = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accents": CLEAN.replace("ê", "e\u0302"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", "   ").replace(".", ","),
    "excel's hint": "sep=|\n" + CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " ,\xa0"),
    "padded quotes": CLEAN.replace(",TRUE", ', "true"'),
    "blank rows and columns": "\n" + CLEAN.replace("\n", ",,\n,,,,,\n") + " \n",
    "trailing delimiter": CLEAN.replace("\n", ",\n").replace("n,\n", "n\n"),
    "titles": 'Ant survey\n"By Roux, May",,,\nYear:,2021\n\n' + CLEAN,
    "comments": "# made by, the logger\n" + CLEAN + "# end\n",
    "closing note": CLEAN + ",,,\nSource: field book,,,\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "thousands": CLEAN.replace("1200", '"1,200"').replace("1000.25", '"1,000.25"'),
    "spaced thousands": CLEAN.replace("1200", "1\u202f200").replace("-4", "\u22124"),
    "write.table": R_TABLE,
    "write.csv": '"",' + R_TABLE.replace(" ", ","),
    "write.table with commas": R_TABLE.replace(" ", ","),
}


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_file_reads_the_same_however_it_is_saved(read, way):
    table = read(SAVED_AGAIN[way])
    assert contents(table) == EXPECTED
    assert table.rows.tolist() == [1, 2, 3]
    assert table.column("wet").logical


def test_settings_say_what_cannot_be_found(read):
    text = "a;b;c;d\n1;2;3;4\n" + CLEAN.replace(",", ";")
    assert contents(read(text.encode("cp1252"), encoding="cp1252", header_row=3)) == EXPECTED


def test_short_rows_may_leave_out_remarks(read):
    assert contents(read('x,note\n1,\n2,"wet,\ncold"\n3\n')) == {
        "x": [1, 2, 3],
        "note": [None, "wet, cold", None],
    }


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["plots.csv", "empty"]),
        ("a,b\n", ["no rows"]),
        ("1\t2\n3\t4\n", ["no names"]),
        (CLEAN.encode("cp1252"), ["line 2", "cp1252"]),
        ("a,b\n1,2\n".encode("utf-16-le"), ["utf-16-le"]),
        (CLEAN + "Lande,TRUE,4\n", ["line 5", "this row has 3"]),
        (CLEAN + "Lande,TRUE,4,5,6\n", ["line 5", "this row has 5"]),
        ("id,x\n1,2,5\n2,3,5\n", ["line 2", "this row has 3"]),
        ('x,note\n1,"\n2,a\n3,"\n4,b\n', ["line 2", "quote"]),
        ('x,note\n1,a\n2,"b\n3,c\n', ["line 3", "quote"]),
        (CLEAN + "Total,,1002.75,1199\n", ["row 4", "Total"]),
        ("a,a\n1,2\n", ["2 columns", "`a`"]),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], ["damaged"]),
        (b"PK\x03\x04 not a workbook", ["workbook"]),
        (b"PAR1\0\0", ["parquet"]),
    ],
)
def test_a_broken_file_is_refused(read, content, words):
    with pytest.raises(GlmflowError) as raised:
        contents(read(content))
    assert all(word in str(raised.value) for word in words), str(raised.value)


def test_an_encoding_that_is_not_meant_for_files(read):
    with pytest.raises(GlmflowError, match="not PUNYCODE text"):
        read("a,b\n1,2\n", encoding="punycode")


def test_gzip_stops_at_the_limit(read, monkeypatch):
    monkeypatch.setattr(reading, "MOST_UNPACKED_BYTES", 20)
    with pytest.raises(GlmflowError, match="limit"):
        read(gzip.compress(CLEAN.encode()))


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1.234", "2.345"], {}, [1.234, 2.345]),
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1,234", "1,000,000"], {}, [1234, 1e6]),
        (["1,234", "2"], {"decimal": "."}, [1234, 2]),
        (["1.234", "2,5"], {"decimal": ","}, [1234, 2.5]),
        (["1e3", "+.5", "#N/A", "N/A", "NaN", ""], {}, [1000, 0.5, None, None, None, None]),
        (["-999", "-999.0", "1", "."], {"na": ["-999.00", "."]}, [None, None, 1, None]),
        (["-999", "a", "b"], {"na": ["-999.00"]}, [None, "a", "b"]),
        (["None", "Na", "NA"], {}, ["None", "Na", None]),
        (["NA", "EU"], {"levels": ["NA", "EU"]}, ["NA", "EU"]),
        (["AA", "Aa", "aa"], {"levels": ["aa", "Aa", "AA"]}, ["AA", "Aa", "aa"]),
        (["1.1", "1.10"], {"levels": ["1.1", "1.10"]}, ["1.1", "1.10"]),
        (["1", "2", "2b"], {"as_factor": True}, ["1", "2", "2b"]),
        (["900000000000000001", "900000000000000002"], {"as_factor": True}, None),
        (["01/02/2021", "03/04/2021"], {"as_factor": True}, None),
        (["2021-03-25", "2021-03-25T12:00:00", "2021/3/26"], {}, [MARCH_25, MARCH_25 + 0.5, MARCH_25 + 1]),
        (["25/03/2021", "1.4.21"], {}, [MARCH_25, MARCH_25 + 7]),
        (["3/25/2021 6:00 PM", "4/1/2021"], {}, [MARCH_25 + 0.75, MARCH_25 + 7]),
        (["25-Mar-21", "March 25, 2021", "2021-03-25T03:00+03:00"], {}, [MARCH_25] * 3),
    ],
)
def test_cells_are_typed(column, cells, options, expected):
    assert values(column(cells, **options)) == (expected or cells)


@pytest.mark.parametrize(
    ("cells", "options", "row"),
    [
        (["1", "2", "12..5"], {}, 3),
        (["<0.1", "<0.1", "2"], {}, 1),
        (["1", "-", "-"], {}, 2),
        (["1", "Inf", "2"], {}, 2),
        (["1", "1e999"], {}, 2),
        (["1.5"] * 300 + ["nan"], {}, 301),
        (["1.5", "2.5", "3,5"], {}, 3),
        (["7", "1,234"], {}, 2),
        (["2.5", "1,234"], {}, 2),
        (["7"] * 300 + ["1.234"], {"parted": ";"}, 301),
        (["12%", "15%"], {}, 1),
        ([f"{i}.5 cm" for i in range(20)], {}, 1),
        (["Male", "Female", "male"], {}, 3),
        (["Lande", "Lande."], {}, 2),
        (["1.1", "1.10"], {"as_factor": True}, 2),
        (["01/02/2021", "03/04/2021"], {}, 1),
        (["13/02/2021", "02/13/2021"], {}, 1),
        (["2021-02-28", "2021-02-30"], {}, 2),
    ],
)
def test_a_doubtful_cell_is_refused_with_its_row(column, cells, options, row):
    with pytest.raises(GlmflowError) as raised:
        column(cells, **options)
    assert str(raised.value).startswith(f"plots.csv, row {row}: column `x` holds `{cells[row - 1]}`")


def test_another_column_never_turns_a_point_into_thousands(read, workbook):
    for table in (read('x,traps\n1.234,"1,2"\n'), workbook([["x", "y"], ["1.234", "1,5"]])):
        with pytest.raises(GlmflowError, match="decimal"):
            table.column("x")
    assert values(read("x;y\n1,234;1,5\n").column("x")) == [1.234]
    assert values(workbook([["x", "y"], [1.234, "1,5"], ["NA", "2,5"]]).column("x")) == [1.234, None]


def test_declared_levels_come_first_and_match_by_value(column):
    assert column(["1.0", "10", "3", "2"], ["3", "1"]).levels == ("3", "1", "2", "10")
    assert column(["False", "TRUE"], ["true", "false"]).levels == ("TRUE", "FALSE")
    assert column(["25/03/2021", "01/04/2021"], as_factor=True).levels == ("2021-03-25", "2021-04-01")


def test_an_unused_column_may_be_faulty(read):
    assert values(read("x,y,z,z\n1,2,1,1\n2,3,1,1\n3,?,1,1\n").column("x")) == [1, 2, 3]


def test_workbooks(workbook):
    table = workbook([["Ant survey"], [], *ROWS])
    assert (contents(table), table.file) == (EXPECTED, "plots.xlsx (sheet Plots)")
    assert contents(workbook([["x", "y", "z"], *ROWS], sheet="2", header_row=2)) == EXPECTED
    with pytest.raises(GlmflowError, match="`Plots`"):
        workbook(ROWS, sheet="plot")
    table = workbook([["site", "day"], ["a", datetime.date(2021, 3, 25)], [None, "2021-03-26"]], "A2:A3")
    assert contents(table) == {"site": ["a", "a"], "day": [MARCH_25, MARCH_25 + 1]}
    assert table.is_date("day") and not table.is_date("site")


def test_an_old_excel_file(read, monkeypatch):
    content = Path(__file__).with_name("plots.xls").read_bytes()  # ROWS, written by xlwt
    assert contents(read(content)) == EXPECTED
    monkeypatch.setattr(workbook_size, "MOST_CELLS", 15)
    with pytest.raises(GlmflowError, match="limit of 15 cells"):
        read(content)


def test_an_open_document_file_with_its_endless_blank_rows(read, tmp_path):
    def cell(value):
        kind = {str: "string", bool: "boolean"}.get(type(value), "float")
        key = "value" if kind == "float" else f"{kind}-value"
        held = f'office:value-type="{kind}" office:{key}="{str(value).lower() if value in (0, 1) else value}"'
        return f"<table:table-cell {'' if value is None else held}/>"

    blank = '<table:table-cell table:number-columns-repeated="1020"/></table:table-row>'
    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}{blank}" for row in ROWS)
    rows += f'<table:table-row table:number-rows-repeated="1048572">{blank}'
    with zipfile.ZipFile(tmp_path / "plots.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Plots">{rows}</table:table>')
    assert contents(read((tmp_path / "plots.ods").read_bytes())) == EXPECTED


def test_uneven_rows_are_read_across_batches(read, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 1)
    table = read("x  y\n" + "".join(f"{i:<5} {-i}\n" for i in range(250)) + "# the end\n")
    assert contents(table) == {"x": list(range(250)), "y": [-i for i in range(250)]}


def test_a_far_off_cell_is_refused_before_it_fills_the_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ100000"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(GlmflowError, match="limit"):
        read_table(tmp_path / "far.xlsx", Data(), "far.xlsx")


def test_a_dataframe_and_its_parquet_file_keep_categories(read, tmp_path):
    frame = pd.DataFrame(
        {
            "site": pd.Categorical(EXPECTED["site"], ["Lande", "Forêt"]),
            "wet": pd.array([True, False, False], "boolean"),
            "size": pd.array(EXPECTED["size"], "Float32"),
            "n": pd.array(EXPECTED["n"], "Int64"),
            "day": pd.to_datetime(["2021-03-25", None, "2021-03-26"]).tz_localize("Asia/Tokyo"),
        },
        index=[9, 9, 2],
    )
    before = frame.copy()
    direct = table_from_dataframe(frame, Data())
    direct.save(tmp_path / "saved")
    for table in (direct, read(frame.to_parquet()), Table.load(tmp_path / "saved")):
        assert contents(table) == EXPECTED | {"day": [MARCH_25, None, MARCH_25 + 1]}
        assert table.column("site").levels == ("Lande", "Forêt")
    pd.testing.assert_frame_equal(frame, before)
    assert direct.sha256 == table_from_dataframe(before, Data()).sha256
    assert direct.sha256 != table_from_dataframe(frame.assign(n=1), Data()).sha256


def test_odd_dataframe_columns():
    frame = pd.DataFrame(
        {
            "mixed": [1, "2.5", None],
            "bins": pd.cut([1, 12, 3], [0, 2, 10, 20]),
            "codes": pd.Categorical([2.0, 1.0, None]),
            "nothing": None,
            "lists": [[1], [2], None],
            7: pd.to_timedelta([1, 2, None], "D"),
        },
        index=pd.Index(["a", "b", "c"], name="plot"),
    )
    assert contents(table_from_dataframe(frame, Data())) == {
        "plot": ["a", "b", "c"],
        "mixed": [1, 2.5, None],
        "bins": ["(0, 2]", "(10, 20]", "(2, 10]"],
        "codes": ["2", "1", None],
        "nothing": [None] * 3,
        "lists": ["[1]", "[2]", None],
        "7": [1, 2, None],
    }


def test_a_saved_table_keeps_its_settings_and_can_be_renamed(read, tmp_path):
    read("x;y;z;z\n1.234;-9;1;1\n", decimal=",", na=["-9"]).save(tmp_path / "saved")
    table = Table.load(tmp_path / "saved").renamed({"x": "y", "y": "x"})
    assert (values(table.column("y")), values(table.column("x")), table.file) == ([1234], [None], "plots.csv")
