import csv

import numpy as np
import pandas as pd
import pytest

from glmflow.results.csv_files import write_csv


def written(table, folder):
    write_csv(table, folder / "table.csv")
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_floats_come_back_to_the_last_bit(tmp_path):
    rng = np.random.default_rng(1)
    values = [*rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500), 5e-324, np.inf]
    assert [float(row[0]) for row in written(pd.DataFrame({"x": values}), tmp_path)[1:]] == values


def test_every_kind_of_gap_is_an_empty_cell(tmp_path):
    table = pd.DataFrame(
        {
            "float": [-1.5, np.nan],
            "int": pd.array([3, None], "Int64"),
            "text": ['a, "é"\nb', None],
            "level": pd.Categorical(["=x", None]),
            "nothing": [None, None],
        }
    )
    assert written(table, tmp_path)[1:] == [["-1.5", "3", 'a, "é"\nb', " =x", ""], [""] * 5]
    assert (tmp_path / "table.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("text", ["=1+1", "@x", "+a", "-a", "-1+1", "-1 - 0", "\t=1", "-1\n=2"])
def test_text_that_a_spreadsheet_would_run_gets_a_space(tmp_path, text):
    assert written(pd.DataFrame({text: [text]}), tmp_path) == [[f" {text}"]] * 2


@pytest.mark.parametrize("text", ["+", "-1", "+2.5", "-1e-3", "a=b", "x + y"])
def test_harmless_text_is_unchanged(tmp_path, text):
    assert written(pd.DataFrame({text: [text, "=1"]}), tmp_path) == [[text], [text], [" =1"]]


def test_an_empty_table_keeps_its_header(tmp_path):
    assert written(pd.DataFrame(columns=["a", "b"]), tmp_path) == [["a", "b"]]
