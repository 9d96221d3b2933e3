"""The page as a whole: its figures, cases, themes, policy and print, and a user's own templates."""

import io
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import glmflow
from glmflow.report.index import write_index
from glmflow.report.render import write_results

pytestmark = pytest.mark.long

GROUND = "() => getComputedStyle(document.body).backgroundColor"
FOLDED_HEIGHT = 3500
LIGHT, DARK = "rgb(253, 253, 252)", "rgb(26, 26, 26)"


def saved(page, control):
    with page.expect_download() as download:
        control.press("Enter")
    return download.value.suggested_filename, download.value.path().read_bytes()


def unfolded(part):
    part.evaluate("part => { for (; part; part = part.parentElement) part.open = true; }")
    return part


def follow(page, link):
    """A click through the keyboard, which needs no script of the page's."""
    target = link.get_attribute("href")  # the link is hidden once its case is left
    link.press("Enter")
    page.wait_for_url(f"**{target}")


@pytest.mark.parametrize("name", ["absence", "subsets"])  # the longest openings
def test_the_first_screen_says_what_was_found_and_whether_to_believe_it(visit, example, name):
    page = visit(example(name) / "report.html")
    assert page.evaluate("() => document.documentElement.scrollHeight") < FOLDED_HEIGHT
    answer = page.locator("#answer")
    for part in (answer.locator(".found"), answer.locator("figure"), answer.get_by_text("The checks find")):
        assert part.evaluate("part => part.getClientRects()[0].bottom") < 800


def test_the_index_tells_each_finding_and_leads_to_its_report(visit, example, screen, tmp_path):
    shutil.copytree(example("sleep"), tmp_path / "sleep")
    write_index(tmp_path, ["sleep"])
    page = visit(tmp_path / "index.html", *screen, scripts=False)
    for words in ("18 people", "is 10.5 higher", "fails the check of normality"):  # lme4's slope is 10.467
        assert page.get_by_text(words).is_visible()
    assert page.evaluate("() => document.documentElement.scrollWidth") <= screen[0]
    follow(page, page.get_by_role("link", name="Reaction times"))


def test_a_figure_is_saved_and_copied_whole_and_on_white(visit, example, screen):
    page = visit(example("absence") / "report.html", *screen)
    figure = unfolded(page.locator("#checks figure").first)
    name, svg = saved(page, figure.get_by_role("button", name="Save SVG"))
    ours, published = map(ElementTree.fromstring, (svg, (example("absence") / "figures" / name).read_bytes()))
    assert " ".join(ours.itertext()).split() == " ".join(published.itertext()).split()

    image = Image.open(io.BytesIO(saved(page, figure.get_by_role("button", name="Save PNG"))[1]))
    assert image.width == pytest.approx(float(published.get("width")) * 300 / 96, abs=4)
    assert image.getpixel((1, 1)) == (255, 255, 255, 255)
    assert image.convert("L").getextrema()[0] < 60

    figure.get_by_role("button", name="Copy figure").click()
    page.get_by_text("Copied.").wait_for()
    assert page.evaluate("async () => (await navigator.clipboard.read())[0].types") == ["image/png"]


def test_a_point_names_its_row_to_the_keyboard_and_the_pointer(visit, example, screen):
    page = visit(example("absence") / "report.html", *screen)
    figure = unfolded(page.locator("#checks figure[data-names]").first)
    figure.locator(".panels").press("ArrowRight")
    named = figure.locator(".tip").inner_text()
    assert 2 <= int(re.search(r"\d+", named)[0]) <= 147  # 146 children, under a header

    figure.locator(".ring").first.scroll_into_view_if_needed()
    ring = figure.locator(".ring").first.bounding_box()
    page.keyboard.press("Escape")
    assert figure.locator(".ring").count() == 0
    page.mouse.move(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    assert figure.locator(".tip").inner_text() == named


@pytest.mark.parametrize("scripts", [True, False])
def test_the_page_holds_the_manuscript(visit, example, sent, scripts):
    page = visit(sent(example("absence")), scripts=scripts)
    name, content = saved(page, unfolded(page.locator("a.attachment").first))
    assert content == (example("absence") / "paper" / name).read_bytes()


@pytest.mark.parametrize("scripts", [True, False])
def test_a_case_opens_in_the_page_with_a_way_on_and_back(visit, example, sent, screen, scripts):
    page = visit(sent(example("months")), *screen, scripts)
    follow(page, page.locator("#winners").get_by_role("link", name="Ozone, Month 6"))
    case = page.locator("#case-2")
    assert abs(case.bounding_box()["y"]) < 80
    assert "9 of the 30 rows" in case.inner_text()  # June has nine readings of ozone
    assert case.locator("figure").count() > 1

    follow(page, case.get_by_role("link", name="Next"))
    assert page.locator("#case-3 .way b").inner_text() == "Solar.R, Month 6"
    follow(page, page.locator("#case-3 nav").get_by_role("link", name="Ranking", exact=True))
    back = page.locator("#case-3").get_by_role("link", name="All cases")
    assert 0 <= back.bounding_box()["y"] < 80
    follow(page, back)
    assert abs(page.locator("#winners").bounding_box()["y"]) < 80


def test_hundreds_of_groups_fit_one_page(visit, tmp_path):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["x", "y"]).assign(plot=np.arange(3000) // 15)
    glmflow.analyse({"by": "plot", "models": {"null": "y ~ 1", "x": "y ~ x"}}, rows).save(tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 500_000
    page = visit(tmp_path / "report.html", 380)
    page.get_by_label("Filter rows: Best models").fill("plot 199")
    follow(page, page.locator("#winners").get_by_role("link", name="plot 199"))
    name, content = saved(page, page.locator("#case-199").get_by_role("button", name="Save CSV").first)
    assert name == "plot-199-ranking.csv"
    assert sorted(pd.read_csv(io.BytesIO(content), keep_default_na=False)["Model"]) == ["null", "x"]


def test_the_theme_follows_the_system_until_the_reader_chooses(visit, example):
    report = example("absence") / "report.html"
    assert visit(report, scheme="dark", scripts=False).evaluate(GROUND) == DARK
    page = visit(report, scheme="dark")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate(GROUND) == LIGHT
    page.get_by_role("button", name="Dark theme").click()
    assert page.evaluate(GROUND) == DARK
    assert "invert" in page.locator(".panels > svg").first.evaluate("svg => getComputedStyle(svg).filter")


def test_print_is_black_on_white_and_unfolded_with_no_controls(visit, example):
    page = visit(example("absence") / "report.html", scheme="dark")
    page.emulate_media(media="print")
    assert page.evaluate("() => getComputedStyle(document.body).color") == "rgb(28, 30, 33)"
    assert page.locator(".tools:visible, nav:visible").count() == 0
    assert page.locator("table:visible").count() == page.locator("table").count()


def test_the_policy_lets_no_other_script_run(visit, example, faults, tmp_path):
    html = (example("absence") / "report.html").read_text(encoding="utf-8")
    stray = "<script>document.title = 'ran'</script><svg onload=\"document.title = 'ran'\"></svg>"
    (tmp_path / "report.html").write_text(html.replace("</main>", f"{stray}</main>"), encoding="utf-8")
    assert visit(tmp_path / "report.html").title() != "ran"
    assert faults
    assert all("Content Security Policy" in fault for fault in faults)
    faults.clear()


@pytest.fixture
def with_templates(tmp_path, spec_with, summary):
    def report(files):
        (tmp_path / "own").mkdir()
        for name, text in files.items():
            (tmp_path / "own" / name).write_text(text)
        write_results(spec_with(report={"templates": tmp_path / "own"}), summary, tmp_path / "out")
        return tmp_path / "out/report.html"

    return report


def test_a_users_colours_and_images_keep_the_light_page(visit, with_templates, faults, tmp_path):
    Image.new("RGB", (3, 3)).save(tmp_path / "logo.png")
    css = ":root { --blue: rgb(0, 80, 0); } h1 { color: navy; background: url(../logo.png); }"
    page = visit(with_templates({"custom.css": css}), scheme="dark")
    assert page.evaluate(GROUND) == LIGHT
    control = page.get_by_role("button", name="Copy table").first
    assert control.evaluate("button => getComputedStyle(button).color") == "rgb(0, 80, 0)"
    assert faults == [(tmp_path / "logo.png").as_uri()]
    faults.clear()


def test_a_users_script_and_layout_of_tables_still_work(visit, with_templates):
    table = """{% macro show(table) %}<div class="scroll"><table>
      <thead><tr>{% for column in table.columns %}<th>{{ column.header }}{% endfor %}<tbody>
      {% for _, cells in table.rows %}<tr>{% for content, style, bar in cells %}<td>{{ content }}{% endfor %}
      {% endfor %}</table></div>{% endmacro %}"""
    header = "<h1>{{ title }}</h1><script>document.title = 'mine'</script>"
    page = visit(with_templates({"table.html": table, "header.html": header, "style.css": ""}))
    assert page.title() == "mine"
    assert page.get_by_role("button", name=re.compile("theme")).count() == 0
    assert b'"slope"' in saved(page, page.get_by_role("button", name="Save CSV").first)[1]
