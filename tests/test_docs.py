"""The docs' examples run, their links lead somewhere, and the spec's pages name every key."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import glmflow
from glmflow.scaffold.project import example_files, write_project
from glmflow.spec.json_schema import json_schema
from glmflow.spec.load import load_spec

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])}
# What a part of a spec needs around it to be read.
SURROUNDINGS = {"response": "response: y\n", "models": "models: {full: ~ x}\n"}
QUOTED_TABLES = {
    *("ranking", "tests", "coefficients", "effect_sizes", "importance", "random", "dependence", "smooths"),
    *("anova", "means", "contrasts", "solutions"),
}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(language):
    found = [
        (page, block)
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", text_of(page), re.S)
    ]
    return [pytest.param(*pair, id=f"{pair[0]}-{number}") for number, pair in enumerate(found)]


def misquoted(page, block, result, report):
    """The decimals in the findings after a spec that no table holds, and percentages not in the report."""
    after = text_of(page).partition(block)[2].partition("```yaml")[0]
    findings = "".join(re.findall(r"## (?:What it finds|4. Read the answer)(.*?)\n## ", after, re.S))
    quoted = re.findall(r"\d+\.\d+%?", re.sub(r"`[^`]*`|< 0\.001", "", findings))
    tables = [table for name, table in result.tables.items() if name in QUOTED_TABLES]
    values = np.concatenate([table.select_dtypes("float").to_numpy().ravel() for table in tables])

    def is_found(number):
        if number.endswith("%"):
            return number in re.findall(r"\d+\.\d+%", report)
        return (abs(abs(values) - float(number)) <= 0.6 * 10.0 ** -len(number.partition(".")[2])).any()

    return [number for number in quoted if not is_found(number)]


@pytest.fixture(scope="module")
def specs(tmp_path_factory):
    """The folder of specs in a new project, with the examples' data beside its own."""
    project = tmp_path_factory.mktemp("docs")
    write_project(project, example_files())
    shutil.copytree(ROOT / "specs" / "data", project / "specs" / "data", dirs_exist_ok=True)
    return project / "specs"


@pytest.mark.parametrize(("page", "block"), blocks("yaml"))
@pytest.mark.long
def test_a_whole_spec_gives_what_its_page_says_and_a_part_of_one_is_valid(specs, tmp_path, page, block):
    keys = set(re.findall(r"^(\w+):", block, re.M))
    is_whole = "data" in keys and keys & {"models", "dredge"}
    added = "" if is_whole else "".join(text for key, text in SURROUNDINGS.items() if key not in keys)
    (specs / "example.yaml").write_text(block + added, encoding="utf-8")
    if is_whole:
        result = glmflow.analyse(specs / "example.yaml", jobs=1)
        assert (result.ranking["rank"] == 1).any()
        result.save(tmp_path)
        assert misquoted(page, block, result, (tmp_path / "report.html").read_text(encoding="utf-8")) == []
    else:
        assert load_spec(specs / "example.yaml").models


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", text_of("python.md"), re.S)
    names = {}
    exec(example, names)
    assert (tmp_path / "results" / "birds" / "report.html").exists()
    names["result"] = glmflow.analyse(
        {"family": "poisson", "dredge": "birds ~ cover + I(cover^2)"}, names["plots"]
    )
    (example,) = re.findall(r"```python\n(.*?)```", text_of("figures.md"), re.S)
    exec(example, names)
    assert list(tmp_path.glob("figure-2.*"))


def test_the_pages_of_the_spec_name_every_key_of_the_schema():
    schema = json_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section.get("properties", ())}
    quoted = " ".join(re.findall(r"`([^`\n]+)`", text_of("spec.md") + text_of("data.md")))
    assert keys - set(re.findall(r"\w+", quoted)) == set()


def test_the_table_of_keys_names_none_that_the_schema_lacks():
    table = text_of("spec.md").partition("## Keys")[2].partition("## Models")[0]
    named = {key for cell in re.findall(r"^\| (`.*?) \|", table, re.M) for key in re.findall(r"`(\w+)", cell)}
    assert named == set(json_schema()["properties"])


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    dead = []
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text_of(page)):
        name, _, anchor = target.partition("#")
        path = PAGES[page].parent / name if name else PAGES[page]
        headings = (
            re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            if anchor and path.exists()
            else []
        )
        anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
        dead += [target] * (not path.exists() or (bool(anchor) and anchor not in anchors))
    assert dead == []


def test_the_front_page_links_every_page_and_no_two_share_a_name():
    pages = [path.name for path in (ROOT / "docs").rglob("*.md")]
    assert sorted(["index.md", *re.findall(r"([\w-]+\.md)\)", text_of("index.md"))]) == sorted(pages)


def test_the_citation_has_the_package_s_version():
    assert f"\nversion: {glmflow.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
