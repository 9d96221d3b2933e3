import io
import subprocess
import sys
from datetime import date
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text

from glmflow.report.figures import Axis, Chart
from glmflow.report.figures.export import Drawings, saved
from glmflow.report.figures.layout import lay_out
from glmflow.report.figures.lettering import width, wrap
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source

TYPED = "$a_b$ <b> & 50%"


def scatter(x=(1, 2, 3), y=(10, 20, 40), **axes):
    chart = Chart()
    chart.panel(**axes).points(x, y)
    return Figure("test", lay_out(chart), "A caption")


def drawn(chart):
    return Drawings({"a": Figure("a", lay_out(chart), "")})["a"]


def texts(figure):
    return [node.text for node in ElementTree.fromstring(figure.svg()).iterfind(".//{*}text")]


def ticks(axis, *values):
    return [text for _, text in axis.marks(axis.span([np.array(values, float)]), 300, across=True)]


def test_users_text_is_shown_as_typed():
    figure = scatter(title=f"{TYPED}\x00")
    assert TYPED in texts(figure)
    assert "<b>" not in figure.__html__()


def test_matplotlib_does_not_read_users_text_as_mathematics():
    typed = r"_a $\frac$"  # not valid mathematics, and hidden from a legend if taken for a label
    chart = Chart()
    panel = chart.panel(Axis(typed, levels=[typed, "b"]), typed, typed)
    panel.line([0, 1], [0, 1], label=typed)
    panel.text(0.5, 0.5, typed)
    chart.key(typed, "#123456")
    drawing = drawn(chart)
    drawing.savefig(io.BytesIO())
    (axes,) = drawing.axes
    words = [axes.title, axes.xaxis.label, axes.yaxis.label, axes.get_xticklabels()[0]]
    words += [*axes.texts, *drawing.legends[0].get_texts()]
    assert [text.get_text() for text in words] == [typed] * 7


def test_ticks_labels_and_rules_follow_a_users_changes():
    chart = Chart()
    panel = chart.panel("Mass", "Length", "Fish")
    panel.points([1, 2, 3], [10, 20, 40])
    panel.rule(y=15)
    drawing = drawn(chart)
    (axes,) = drawing.axes
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.get_title()) == ("Mass", "Length", "Fish")
    axes.set_xlim(0, 1000)
    axes.set_xlabel("Area (m$^2$)")
    drawing.draw_without_rendering()
    assert {"0", "1000"} <= {label.get_text() for label in axes.get_xticklabels()}
    assert axes.xaxis.label.get_parse_math()
    assert "Mass" not in [text.get_text() for text in drawing.findobj(Text)]
    assert axes.lines[0].get_window_extent().width == pytest.approx(axes.get_window_extent().width)


def test_a_date_axis_takes_dates():
    chart = Chart()
    chart.panel(Axis(dates=True)).points([18262, 19358], [1, 2])
    (axes,) = drawn(chart).axes
    axes.set_xlim(date(2020, 1, 1), date(2024, 1, 1))
    assert axes.get_xlim()[0] == 18262  # R: as.numeric(as.Date("2020-01-01"))
    assert "2024" in [label.get_text() for label in axes.get_xticklabels()]


@pytest.mark.long
def test_a_fresh_notebook_can_show_a_figure_and_keeps_its_settings():
    code = """
import sys, matplotlib
from glmflow.report.figures import Chart, export, layout, svg
chart = Chart()
chart.panel("x", "y").points([1], [2])
names = set(matplotlib.rcParams) - {"backend"}  # to read that would import pyplot
before = {name: matplotlib.rcParams[name] for name in names}
image, _ = export.Drawings({"a": svg.Figure("a", layout.lay_out(chart), "")})["a"]._repr_png_()
assert image.startswith(b"\\x89PNG")
assert "matplotlib.pyplot" not in sys.modules
assert {name: matplotlib.rcParams[name] for name in names} == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_callers_settings_do_not_reach_a_saved_figure():
    theirs = {
        "savefig.transparent": True,
        "xtick.direction": "in",
        "text.antialiased": False,
        "font.weight": 700,
    }
    plain = saved(scatter(), "png")
    with matplotlib.rc_context(theirs):
        assert saved(scatter(), "png") == plain
        assert matplotlib.rcParams["xtick.direction"] == "in"


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<svg"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_files_repeat(suffix, start):
    content = saved(scatter(), suffix)
    assert content.startswith(start)
    assert b"CreationDate" not in content
    assert content == saved(scatter(), suffix)


def test_matplotlib_gets_the_data_in_their_own_units():
    chart = Chart()
    chart.panel(y=Axis(log=True)).line([1, 2, 3], [10, 100, 1000])
    (axes,) = Drawings({"a": Figure("a", lay_out(chart), "")})["a"].axes
    assert axes.get_yscale() == "log"
    assert axes.lines[0].get_xydata() == pytest.approx(np.array([[1, 10], [2, 100], [3, 1000]]))


def test_a_mark_stands_where_its_axes_say():
    chart = Chart()
    chart.panel(Axis(limits=(0, 10)), Axis(limits=(0, 4))).segments(0, 0, 5, 3, "#123456")
    plot = ElementTree.fromstring(Figure("a", lay_out(chart), "").svg()).find(".//{*}svg")
    _, _, across, down = map(float, plot.get("viewBox").split())
    assert plot.find("*[@stroke='#123456']").get("d") == f"M0 {down:.0f}L{across / 2:.0f} {down / 4:.0f}"


@pytest.mark.parametrize(
    ("axis", "values", "expected"),
    [
        (Axis(), (-1, 1), ["−1.0", "−0.5", "0.0", "0.5", "1.0"]),
        (Axis(), (2001, 2004.5), ["2001", "2002", "2003", "2004"]),
        (Axis(whole=True), (0, 1), ["0", "1"]),
        (Axis(percent=True, limits=(0, 0.4)), (), ["0%", "10%", "20%", "30%", "40%"]),
        (Axis(log=True), (1, 1000, 0), ["1", "3", "10", "30", "100", "300", "1000"]),
        (Axis(dates=True), (18262, 19358), ["2020", "2021", "2022", "2023"]),
    ],
)
def test_ticks(axis, values, expected):
    assert ticks(axis, *values) == expected


@pytest.mark.parametrize("y", [[], [0], [np.nan], [np.inf, 1], [1e-300, 2e-300], [1e300, -1e300], [5, 5]])
@pytest.mark.parametrize("log", [False, True])
def test_any_numbers_can_be_drawn(y, log):
    chart = Chart()
    panel = chart.panel(y=Axis(log=log))
    panel.points(np.arange(len(y)), y)
    panel.line(np.arange(len(y)), y, label="a")
    panel.band(np.arange(len(y)), y, y)
    content = Figure("a", lay_out(chart), "").svg()
    assert ElementTree.fromstring(content).find(".//{*}svg") is not None
    assert b"nan" not in content
    drawn(chart).draw_without_rendering()


def test_long_names_wrap_and_keep_their_ends():
    lines = wrap("temperature_of_the_water_" * 8 + "at_site_12", 150)
    assert len(lines) == 3
    assert all(width(line) <= 150 for line in lines)
    assert lines[-1].endswith("site_12")


def test_every_level_is_named():
    levels = [f"Level number {i}" for i in range(30)]
    chart = Chart()
    chart.panel(x=Axis(levels=levels))
    assert texts(Figure("a", lay_out(chart), ""))[-30:] == levels


def test_file_names_are_safe_and_distinct(spec_with, summary):
    source = Source(spec_with(), summary)
    names = [source.figure(name, scatter().chart, "").name for name in ("../Å b", "a/B", "魚", "x" * 300)]
    assert names == ["a-b", "a-b-2", "figure", "x" * 60]
    assert source.figure("empty", Chart(), "") is None


@pytest.mark.long
def test_an_ordinary_report_does_not_import_matplotlib(tmp_path, request):
    spec = request.config.rootpath / "specs" / "absence.yaml"
    code = "import sys, glmflow; glmflow.analyse(sys.argv[1]).save(sys.argv[2]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code, spec, tmp_path], capture_output=True, check=True)
    assert list((tmp_path / "figures").glob("*.svg"))
    assert b"matplotlib" not in run.stdout.split()


def test_a_shared_axis_lines_up_beside_a_titled_panel():
    chart = Chart(share_y=True)
    for title in ("Colours: sex", ""):
        chart.panel("x", "y", title).points([1, 2], [3, 4])
    titled, plain = Figure("f", lay_out(chart), "").page.panels
    assert titled.top == plain.top
