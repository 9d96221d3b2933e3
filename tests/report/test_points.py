"""What a figure's scale holds, and how its points are named."""

import json
import re
from html import unescape

import numpy as np
import openpyxl
import pandas as pd
import pytest

import glmflow
from glmflow.data.reading import read_file
from glmflow.data.table import Table
from glmflow.inference.effects.far_values import held_range
from glmflow.report.figures import Chart
from glmflow.report.figures.export import png
from glmflow.report.figures.headline import headline_figure
from glmflow.report.figures.layout import lay_out
from glmflow.report.source import Source
from glmflow.spec.data_keys import FileOptions


def sheet_rows(path, **options):
    table = Table.of(read_file(path, FileOptions(**options), path.name))
    assert table.sheet_rows.locate(table.rows)[1].tolist() == table.column("row").tolist()
    return len(table)


# The column `row` holds the number that a spreadsheet shows beside each row.
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("row,a\n2,1\n3,1\n4,1\n\n\n", {}),
        ("Plots of 2024\n\nrow,a,b\n,(cm),(kg)\n5,1,1\n\n7,1,1\n,,\n9,1,1", {}),
        ("row,a\r\n2,1\r\n3,1\r\n4,1\r\n5,1\r\n", {"skip_rows": [3]}),
        ("row,a\r\r\n3,1\r\r\n5,1\r\r\n7,1\r\r\n", {}),
        ('row,"a\nb",c\n2,1,"two\nlines"\n3,1,x\n\n5,1,x\n', {}),
        ("row,a,b\n2,1,1\n# a remark\n4,1,1\n5,1,1\n", {}),
    ],
)
def test_rows_of_a_text_file_keep_their_numbers_in_a_spreadsheet(tmp_path, text, options):
    (tmp_path / "d.csv").write_bytes(text.encode())
    assert sheet_rows(tmp_path / "d.csv", **options) == 3


def test_rows_of_a_workbook_keep_their_numbers(tmp_path):
    book = openpyxl.Workbook()
    for row in ([], ["Plots"], ["row", "a", "b"], [4, 1, 1], [], [6, 1, 1], [7, 1, 1], [8, 1, 1]):
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    assert sheet_rows(tmp_path / "d.xlsx", skip_rows=[7]) == 3


@pytest.fixture(scope="module")
def slip(tmp_path_factory):
    """Two stacked files and a join. The sixth row of data in the second, its line 8, has a slip."""
    folder = tmp_path_factory.mktemp("slip")
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"tag": [f"<t{k}>" for k in range(60)], "site": np.tile(range(6), 10)})
    data = data.assign(x=rng.uniform(0, 10, 60).round(2), y=rng.normal(20, 1, 60).round(2))
    data.loc[35, "y"] = 2150
    data.loc[32, "x"] = np.nan
    data[:30].to_csv(folder / "a.csv", index=False)
    (folder / "b.csv").write_text("Second year\n" + data[30:].to_csv(index=False))
    pd.DataFrame({"site": range(6), "depth": [3, 1, 4, 1, 5, 9]}).to_csv(folder / "s.csv", index=False)
    files = {"path": [str(folder / "a.csv"), str(folder / "b.csv")], "id": "tag", "filter": "site != 0"}
    files["join"] = {"path": str(folder / "s.csv"), "by": "site"}
    result = glmflow.analyse(
        {"data": files, "models": {"m": {"formula": "y ~ x + depth", "method": "robust"}}}
    )
    return result, data


def test_a_far_point_is_marked_labelled_and_listed_and_squashes_nothing(slip):
    result, data = slip
    figure = result._report.charts["figures/effects-m"]
    for placed in figure.page.panels:
        assert 14 < placed.y_span[0] < placed.y_span[1] < 26
        assert [(mark.shape, mark.rows.tolist()) for mark in placed.edge_marks] == [("up", [36])]
        assert "<t35>" in [words.text for words in placed.words]
    assert "A triangle at the edge" in str(figure.caption)
    cells = re.findall(r"<td[^>]*>(?:<div>)?(.*?)</", figure.extremes)
    assert list(map(unescape, cells)) == ["8 of b.csv", "<t35>", "2150", f"{data['x'][35]:g}", "9", "36"]


def test_every_point_carries_its_files_own_row(slip):
    result, data = slip
    html = result._report.charts["figures/residuals-m"].__html__()
    names = json.loads(re.search("data-names='(.*?)'", html)[1])
    fitted = data.query("site != 0").dropna()
    expected = {(f"{k + 2}" if k < 30 else f"{k - 27}:1"): tag for k, tag in fitted["tag"].items()}
    assert names == {"word": "Spreadsheet row", "files": ["a.csv", "b.csv"], "ids": expected}
    assert set(" ".join(re.findall('data-rows="(.*?)"', html)).split()) == set(expected)
    assert "5 of b.csv" in result._report.html  # the row that was dropped


def test_the_headline_is_one_row_of_panels_and_can_be_an_image(slip):
    result, _ = slip
    figure = headline_figure(Source(result._spec, result.summary), "m", ["depth"])
    assert [str(panel.x.label) for panel in figure.chart.panels] == ["depth", "x"]
    assert len(figure.page.rows) == 1
    assert int.from_bytes(png(figure, 48)[16:20]) == figure.page.width / 2


def test_an_axis_holds_all_of_a_normal_sample_and_no_far_value():
    values = np.random.default_rng(1).normal(size=1000)
    assert held_range(values, 0.04, 0.6).tolist() == [values.min(), values.max()]
    assert held_range(np.r_[values, 50], 0.04, 0.6)[1] < 3
    assert held_range(np.r_[values, 50], 0.04, 0.6, also=np.array([60.0]))[1] == 60


def test_one_wild_interval_runs_off_and_is_marked():
    chart = Chart()
    chart.panel().intervals([0, 1, 2], [-1, 0, -4000], [1, 3, 3960], [0, 1.5, -20], horizontal=True)
    (placed,) = lay_out(chart).panels
    assert placed.x_span == pytest.approx((-1.16, 3.16))
    assert {mark.shape for mark in placed.edge_marks} == {"left", "right"}


def test_a_line_stops_short_of_a_far_predictor_and_balance_flattens_no_panel():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": np.r_[rng.uniform(size=39), 500], "f": np.tile(["a", "b"], 20)})
    data["y"] = rng.normal(size=40)
    spec = {"models": {"line": "y ~ x", "means": "y ~ f", "none": "y ~ 1"}, "report": {"detail": "all"}}
    charts = glmflow.analyse(spec, data)._report.charts
    (placed,) = charts["figures/effects-line"].page.panels
    assert placed.x_span[1] < 1.1
    assert placed.far_rows == [40]
    assert str(charts["figures/residuals-means"].chart.panels[2].x.label) == "Rows, in their order"
    assert [panel.title for panel in charts["figures/residuals-none"].chart.panels] == [
        "QQ plot",
        "Influence",
    ]
