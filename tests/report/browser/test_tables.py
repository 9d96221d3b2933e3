"""Sorting, filtering, copying and saving a table, by pointer and by keyboard."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import glmflow

pytestmark = pytest.mark.long

NAMES = ["=1+1", "+cmd|calc", "@SUM(A1)", "-2+3", '"Dębina", <b>old</b>', "007", "1-2"]
CLIPBOARD = "async type => (await (await navigator.clipboard.read())[0].getType(type)).text()"


def table_in(page, label):
    box = page.locator(f".scroll[aria-label='{label}']").first
    box.evaluate("box => { for (let part = box; part; part = part.parentElement) part.open = true; }")
    return box


def press(box, label):
    box.locator(f"xpath=following-sibling::*/button[.='{label}']").first.press("Enter")


def column(box, header):
    place = box.locator("th").all_text_contents().index(header) + 1
    return box.locator(f"tbody tr:visible td:nth-child({place})").all_text_contents()


def saved(page, box):
    with page.expect_download() as download:
        press(box, "Save CSV")
    content = download.value.path().read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    return download.value.suggested_filename, io.StringIO(content.decode("utf-8-sig"))


def copied(page, box, flavour):
    press(box, "Copy table")
    page.get_by_text("Copied.").wait_for()
    return page.evaluate(CLIPBOARD, flavour)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Its models have names that a spreadsheet would run, or take for a number or a date."""
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(1500, 8)), columns=list("abcdefgy"))
    models = {name: f"y ~ {x}" for name, x in zip(NAMES, "abcdefg", strict=True)}
    folder = tmp_path_factory.mktemp("awkward")
    glmflow.analyse({"models": models, "validate": False}, data).save(folder)
    return folder


def test_a_column_sorts_by_its_numbers_and_back(visit, example, screen):
    ranking = pd.read_csv(example("subsets") / "ranking.csv")
    box = table_in(visit(example("subsets") / "report.html", *screen), "Ranking")
    ascending = [f"−{-loglik:.2f}" for loglik in sorted(ranking["loglik"])]
    sort = box.get_by_role("button", name="Log-lik.")
    sort.click()
    assert column(box, "Log-lik.") == ascending
    sort.press("Enter")
    assert column(box, "Log-lik.") == ascending[::-1]
    assert box.locator("[aria-sort=descending]").inner_text().split() == ["Log-lik."]
    sort.press("Space")
    assert column(box, "Rank") == list(map(str, ranking["rank"]))

    box.get_by_role("button", name="Weight").click()
    assert column(box, "Weight")[0] == "< 0.001"


def test_a_filter_keeps_the_rows_with_every_word_and_only_those_are_saved(visit, example, screen):
    ranking = pd.read_csv(example("subsets") / "ranking.csv")
    wanted = ranking[ranking["model"].str.contains("Eth:Age") & ranking["model"].str.contains("Lrn")]
    page = visit(example("subsets") / "report.html", *screen)
    box = table_in(page, "Ranking")
    page.get_by_label("Filter rows: Ranking").fill("lrn eth:age")
    assert column(box, "Rank") == list(map(str, wanted["rank"]))
    assert page.get_by_text(f"{len(wanted)} of {len(ranking)} rows").is_visible()

    name, file = saved(page, box)
    table = pd.read_csv(file)
    assert name == "ranking.csv"
    assert table["Model"].tolist() == wanted["model"].tolist()
    assert table["Log-lik."].tolist() == pytest.approx(wanted["loglik"].tolist(), abs=0.005)

    page.emulate_media(media="print")
    assert len(column(box, "Rank")) == len(ranking)


def test_a_saved_interval_is_two_columns_of_numbers(visit, example):
    best = pd.read_csv(example("absence") / "ranking.csv")["model"][0]
    coefficients = pd.read_csv(example("absence") / "coefficients.csv").query("model == @best")
    page = visit(example("absence") / "report.html")
    table = pd.read_csv(saved(page, table_in(page, f"Coefficients of {best}"))[1])
    for end, name in [("lower", "conf_low"), ("upper", "conf_high")]:
        assert table[f"95% CI, {end}"].tolist() == pytest.approx(coefficients[name].tolist(), abs=0.005)


def test_names_stay_text_in_a_spreadsheet(visit, awkward, screen):
    """They are written as in ranking.csv, with a space before any that would be run."""
    expected = pd.read_csv(awkward / "ranking.csv", dtype={"model": str})
    assert " =1+1" in expected["model"].tolist()
    page = visit(awkward / "report.html", *screen)
    box = table_in(page, "Ranking")
    pasted = csv.DictReader(io.StringIO(copied(page, box, "text/plain")), delimiter="\t")
    for rows in (list(pasted), list(csv.DictReader(saved(page, box)[1]))):
        assert [row["Model"] for row in rows] == expected["model"].tolist()
        assert [float(row["Log-lik."]) for row in rows] == pytest.approx(list(expected["loglik"]), abs=0.005)

    html = page.evaluate(CLIPBOARD, "text/html")
    assert ">&nbsp;=1+1</td>" in html
    assert "&lt;b&gt;old" in html


def test_names_and_headers_stay_in_view_as_a_table_scrolls(visit, example):
    for scripts in (True, False):
        box = table_in(visit(example("subsets") / "report.html", 380, scripts=scripts), "Ranking")
        box.focus()
        assert box.evaluate("box => { box.scrollTo(9999, 9999); return box.scrollLeft && box.scrollTop; }")
        frame, name = box.bounding_box(), box.locator("td.name").last.bounding_box()
        assert name["x"] == pytest.approx(frame["x"], abs=1)
        assert box.locator("th").last.bounding_box()["y"] == pytest.approx(frame["y"], abs=1)


def test_a_phone_labels_each_value_of_a_stacked_row(visit, example):
    page = visit(example("absence") / "report.html", 380, scripts=False)
    box = table_in(page, "Coefficients of full[negbin]")
    cells = box.locator("tbody tr").first.locator("td")
    labels = cells.evaluate_all("cells => cells.map(cell => getComputedStyle(cell, '::before').content)")
    assert labels == [f'"{header}"' for header in box.locator("th").all_text_contents()]
