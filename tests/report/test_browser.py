"""The example reports, and an awkward one, in a real browser."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmflow
from glmflow.errors import GlmflowError

SPECS = sorted((Path(__file__).parents[2] / "specs").glob("*.yaml"))
FAULTS = (Path(__file__).parent / "layout_faults.js").read_text(encoding="utf-8")
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
USUAL_BYTES = 1_500_000


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("GLMFLOW_REQUIRE_BROWSER") else pytest.skip
        give_up(f"no browser on PATH: looked for {', '.join(BROWSERS)}")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def assert_sound(browser, report):
    assert report.stat().st_size < USUAL_BYTES
    for width in (380, 1400):
        page, requests = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.goto(report.as_uri())
        faults = page.evaluate(FAULTS)
        links = page.eval_on_selector_all("a:not([href^='#'])", "links => links.map(link => link.href)")
        page.close()
        assert set(links) <= {path.as_uri() for path in report.parent.rglob("*")}
        assert requests == [report.as_uri()]
        assert faults == [], f"at {width} px"


@pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.stem)
def test_an_example_report(browser, spec, tmp_path):
    try:
        glmflow.analyse(spec, jobs=1).save(tmp_path)
    except GlmflowError as error:
        if "glmflow[bayes]" not in str(error):
            raise
        pytest.skip("the extra `bayes` is not installed")
    assert_sound(browser, tmp_path / "report.html")


def test_the_page_check_sees_faults(browser):
    page = browser.new_page(viewport={"width": 380, "height": 900})
    words = '<text x="90" y="20">overlapping</text>' * 2
    page.set_content(
        f'<a href="#no">a</a><figure class="panels"><svg viewBox="0 0 99 50" width="500">{words}'
    )
    faults = " ".join(page.evaluate(FAULTS))
    assert all(fault in faults for fault in ("px wide", "dead link", "is cut", "overlaps"))


def test_the_overview_of_groups(browser, dataset, tmp_path):
    spec = {"by": "wool", "family": "negbin", "models": {"null": "breaks ~ 1", "tension": "breaks ~ tension"}}
    glmflow.analyse(spec, dataset("warpbreaks")).save(tmp_path)
    reports = list(tmp_path.rglob("report.html"))
    assert len(reports) == 3
    for report in reports:
        assert_sound(browser, report)


def test_long_names_and_thirty_levels(browser, tmp_path):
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
    assert_sound(browser, tmp_path / "report.html")
