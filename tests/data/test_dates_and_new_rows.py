"""Dates, and files to predict. R: as.numeric(as.Date("2021-03-25")) is 18711."""

import pytest

from glmflow.data.dataset import Dataset
from glmflow.data.reading import read_new_rows, read_table
from glmflow.errors import GlmflowError
from glmflow.language.evaluator import Evaluator
from glmflow.language.parser import parse_expression
from glmflow.spec.load import load_spec

VISITS = "day,year,site\n2021-03-25,2021,Forêt\n2021-03-27,2021,Lande\n2022-03-25,2022,Lande\n"


@pytest.fixture
def load(tmp_path):
    """The dataset of one file, and the table of a second, to predict."""

    def load(text=VISITS, new=None, **options):
        spec = load_spec({"data": {"path": "d.csv", **options}, "models": {"m": "y ~ 1"}})
        (tmp_path / "d.csv").write_bytes(text.encode(spec.data.encoding or "utf-8"))
        table = read_table(tmp_path / "d.csv", spec.data, "d.csv")
        if new is None:
            return Dataset(spec, table)
        (tmp_path / "new.csv").write_bytes(new.encode() if isinstance(new, str) else new)
        return Dataset(spec, table), read_new_rows(tmp_path / "new.csv", spec.data, "new.csv", table)

    return load


@pytest.mark.parametrize(
    "cell",
    [
        *("Thursday, March 25, 2021", "Thu 25 Mar 2021", "Thu 25/03/2021", "25. 3. 2021"),
        *("2021-Mar-25", "Mar-25-2021", "2021年3月25日", "2021. 03. 25."),
    ],
)
def test_dates_as_spreadsheets_show_them(load, cell):
    assert load(f"day\tn\n{cell}\t1\n").table.column("day").tolist() == [18711]


@pytest.mark.parametrize(
    "form",
    [
        *(
            "{d}-{name}",
            "{name} 20{d:02}",
            "20{d:02}-0{m}",
            "{d:02}/0{m}",
            "{d}. März 202{m}",
            "{d} juin 202{m}",
        ),
        *("2021-0{m}-{d:02} 10:00 CEST", "20210{m}{d:02}T101500"),
    ],
)
def test_dates_that_cannot_be_read_never_become_a_wide_factor(load, form):
    cells = [form.format(d=d, m=m, name=name) for d in range(1, 29) for m, name in ((3, "Mar"), (4, "Apr"))]
    text = "day\tn\n" + "".join(f"{cell}\t1\n" for cell in cells)
    with pytest.raises(GlmflowError, match=r"row 1.*looks like a date"):
        load(text).frame(["day"])
    assert len(load(text, factors=["day"]).frame(["day"]).columns["day"].levels) == 56


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ('day > "2021-03-25"', [2, 3]),
        ('later - 2 == as.Date("2021-03-27")', [2]),
        ("day - min(day) < 5", [1, 2]),
        ('day %in% c(as.Date("2021-03-25"), NA)', [1]),
        ('day %in% c("2021-03-25", "2022-03-25")', [1, 3]),
        ("day > median(day)", [3]),
        ("as.numeric(day) == 18711", [1]),
    ],
)
def test_dates_compare_with_dates(load, condition, rows):
    dataset = load(derive={"later": "day + 2"}, filter=condition)
    assert dataset.rows.tolist() == rows
    assert dataset.is_date("later") and not dataset.is_date("year")


@pytest.mark.parametrize(
    "condition",
    ['year < "2022-01-01"', 'as.Date("2022-01-01") > year', 'year %in% "2022-01-01"', "day > 2021"],
)
def test_a_date_is_never_compared_with_a_number(load, condition):
    with pytest.raises(GlmflowError, match="is a date, but"):
        load(filter=condition)
    with pytest.raises(GlmflowError, match="is a date, but"):
        Evaluator(load().frame(["day", "year"])).value(parse_expression(condition))


@pytest.mark.parametrize("text", ["I(x = 1)", "as.numeric(x = 1)", 'factor(x = "a")'])
def test_one_equals_sign_is_no_comparison(load, text):
    with pytest.raises(GlmflowError, match="write `==`"):
        load(derive={"z": text})


def test_new_rows_hold_dates_where_the_data_do(load):
    dataset, new = load(new="day,year\n25 Mar 2021,\n")
    assert dataset.new_rows(new, ["day", "year"]).columns["day"].tolist() == [18711]
    dataset, new = load(new="day,year\n44280,2021-03-25\n")
    with pytest.raises(GlmflowError, match=r"(?s)`day` is not a date.*`year` holds dates"):
        dataset.new_rows(new, ["day", "year"])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_new_rows_keep_their_own_encoding(load, encoding):
    _, new = load(new="site,n\nForêt,1\n".encode(encoding), encoding="cp1252")
    assert new.column("site").levels == ("Forêt",)


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("x;n\n1.250;2\n", 1250),
        ("x;n\n1,250;2\n", 1.25),
        ("x,n\n1.250,2\n", 1.25),
        ("x;n\n1.250;2.5\n", 1.25),
    ],
)
def test_the_declared_decimal_mark_holds_only_for_new_rows_written_alike(load, text, x):
    _, new = load("x;n\n1,5;2\n", text, decimal=",")
    assert new.column("x").tolist() == [x]
