"""One real browser, and each report made once, for all the tests in this folder."""

import os
import shutil
from functools import cache
from pathlib import Path

import pytest

import glmflow
from glmflow.errors import GlmflowError

SPECS = Path(__file__).parents[3] / "specs"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# A desk in light and a phone in dark. test_examples.py has the other pairs, and no scripts.
SCREENS = {"wide-light": (1280, "light"), "narrow-dark": (380, "dark")}


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("GLMFLOW_REQUIRE_BROWSER") else pytest.skip
        give_up(f"no browser on PATH: looked for {', '.join(BROWSERS)}")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="package")
def faults():
    """Errors, breaches of a page's policy, and requests for other files. A test fails if it leaves any."""
    return []


@pytest.fixture(scope="package")
def tabs(browser, faults):
    """One with scripts and one without, used by turns, since a new tab costs more than a test."""

    def tab(scripts):
        rights = ["clipboard-read", "clipboard-write"]
        page = browser.new_page(java_script_enabled=scripts, offline=True, permissions=rights)
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        return page

    return {scripts: tab(scripts) for scripts in (True, False)}


@pytest.fixture
def visit(tabs, faults):
    def visit(path, width=1280, scheme="light", scripts=True):
        page = tabs[scripts]
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media="screen", color_scheme=scheme)
        page.goto(path.as_uri())
        return page

    faults.clear()
    yield visit
    assert faults == []


@pytest.fixture(params=SCREENS)
def screen(request):
    return SCREENS[request.param]


@pytest.fixture(scope="package")
def example(tmp_path_factory):
    """The folder of an example's results, by the example's name."""

    @cache
    def example(name):
        folder = tmp_path_factory.mktemp(name)
        try:
            glmflow.analyse(SPECS / f"{name}.yaml", jobs=1).save(folder)
        except GlmflowError as error:
            if "glmflow[bayes]" not in str(error):
                raise
            pytest.skip("the extra `bayes` is not installed")
        return folder

    return example


@pytest.fixture(scope="package")
def sent(tmp_path_factory):
    """A report as a co-author has it: alone in a folder."""
    return lambda folder: Path(shutil.copy(folder / "report.html", tmp_path_factory.mktemp("sent")))
