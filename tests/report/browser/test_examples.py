"""Every example, and an awkward report, as a co-author has them: wide and narrow, light and dark."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmflow

pytestmark = pytest.mark.long

HERE = Path(__file__).parent
EXAMPLES = sorted(path.stem for path in (HERE.parents[2] / "specs").glob("*.yaml"))
LAYOUT_FAULTS = (HERE / "layout_faults.js").read_text(encoding="utf-8")
CONTROL_FAULTS = (HERE / "control_faults.js").read_text(encoding="utf-8")
USUAL_BYTES = 1_500_000
TEXT_WITHOUT_CONTROLS = """() => {
  const main = document.querySelector("main").cloneNode(true);
  main.querySelectorAll(".tools").forEach(tools => tools.remove());
  return main.textContent.replace(/\\s/g, "");
}"""


def layout_faults(page, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    return page.evaluate(LAYOUT_FAULTS)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_report(visit, example, sent, name):
    report = sent(example(name))
    assert report.stat().st_size < USUAL_BYTES

    page = visit(report)
    plain = visit(report, scripts=False)
    assert plain.locator("button, input").count() == 0
    assert plain.evaluate(TEXT_WITHOUT_CONTROLS) == page.evaluate(TEXT_WITHOUT_CONTROLS)
    assert [
        *page.evaluate(CONTROL_FAULTS),
        *layout_faults(page, 1280, "light"),
        *layout_faults(page, 380, "dark"),
        *layout_faults(plain, 1280, "dark"),
        *layout_faults(plain, 380, "light"),
    ] == []


def test_the_page_check_sees_faults(visit, tmp_path):
    words = '<text x="90" y="20">overlapping</text>' * 2
    (tmp_path / "bad.html").write_text(
        '<body style="background:#fff"><a href="#no">a</a><a href="b.csv" style="color:#ccc">b</a>'
        '<div class="scroll"><table width="900"><thead><tr><th>c<tbody><tr><td>d</table></div>'
        f'<figure class="panels"><svg viewBox="0 0 99 50" width="500">{words}'
    )
    found = " ".join(visit(tmp_path / "bad.html", 380).evaluate(LAYOUT_FAULTS))
    for fault in ("px wide", "dead link", "not sent", "out of sight", "too faint", "is cut", "overlaps"):
        assert fault in found


def test_long_names_and_thirty_levels(visit, tmp_path):
    rng = np.random.default_rng(1)
    y, x, f = (
        "number_of_seedlings_counted_in_the_second_spring",
        "mean_soil_temperature_at_ten_cm_" * 2,
        "site",
    )
    sites = [f"Upper Wharfedale, the meadow by the old mill, plot {i}" for i in range(30)]
    data = pd.DataFrame({x: rng.normal(5e6, 1e5, 300), f: sites * 10, "g": rng.choice(["<b>", "$a_b$"], 300)})
    data[y] = rng.poisson(np.exp(1 + (data[x] - 5e6) / 4e5 + np.tile(rng.normal(0, 0.5, 30), 10)))
    spec = {
        "family": "poisson",
        "models": {"a_model_whose_name_goes_on_and_on_without_any_space_at_all": f"{y} ~ {x} * {f}"},
        "dredge": f"{y} ~ {x} * g + {f}",
        "means": {"sites": {"vary": [f]}},
    }
    glmflow.analyse(spec, data).save(tmp_path)
    assert (tmp_path / "report.html").stat().st_size < USUAL_BYTES
    page = visit(tmp_path / "report.html")
    assert layout_faults(page, 380, "light") == []
    # No screen is wide enough for names as long as these, and such tables scroll.
    assert [fault for fault in layout_faults(page, 1280, "light") if "out of sight" not in fault] == []
