"""A user's templates reword the report, wherever a sentence appears."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from glmflow.errors import GlmflowError
from glmflow.model.record import Record
from glmflow.report.records import FitRow
from glmflow.report.render import render_report, write_results
from glmflow.report.templating import Templates
from glmflow.report.terminal import print_ranking
from glmflow.report.text import Code, Reference

MANUAL = (Path(__file__).parents[2] / "docs/reference/report.md").read_text(encoding="utf-8")


@pytest.fixture
def reworded(tmp_path, spec_with):
    """A spec whose templates' folder has these files under wording/."""

    def spec(**files):
        (tmp_path / "wording").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / f"wording/{name}.html").write_text(text, encoding="utf-8")
        return spec_with(report={"templates": tmp_path})

    return spec


def test_the_manuals_examples_reword_the_answer_and_the_methods(reworded, summary, tmp_path, capsys):
    answer, methods = re.findall(r"```jinja\n(\{% macro.*?)```", MANUAL, re.DOTALL)
    spec = reworded(answer=answer, methods=methods)
    write_results(spec, summary, tmp_path / "out")
    print_ranking(summary, spec)
    page, markdown, record = (
        (tmp_path / "out" / name).read_text(encoding="utf-8")
        for name in ("report.html", "methods.md", "provenance.json")
    )
    headline = "Of 2 models, slope had the lowest AICc."
    assert headline.replace("slope", "<code>slope</code>") in page
    assert json.loads(record)["answer"] == headline
    assert headline in capsys.readouterr().out
    assert "as our protocol says (Field team 2026)." in markdown
    for text in (page, markdown):
        assert "Field team (2026). Analysis protocol." in text
        assert "Array programming with NumPy" not in text
        assert "We fitted 2 candidate models" in text  # a macro that was left alone


def test_a_copied_macro_finds_what_its_file_sets(reworded, summary):
    spec = reworded(
        methods="{% macro software(versions, seed) %}{{ references.harris_2020() }}{% endmacro %}"
    )
    assert b"Array programming with NumPy" in render_report(spec, summary).files["methods.md"]


def test_an_edited_template_is_read_again(reworded, summary):
    for word in ("First", "Again"):
        spec = reworded(answer=f"{{% macro headline(lead) %}}{word}{{% endmacro %}}")
        assert render_report(spec, summary).answer == word


def test_a_faulty_macro_is_refused_with_its_line(reworded, summary):
    spec = reworded(answer="{% macro headline(lead) %}\n{{ lead.bets }}\n{% endmacro %}")
    with pytest.raises(GlmflowError, match=r"answer\.html, line 2: .*bets"):
        render_report(spec, summary)


def test_a_phrase_keeps_names_and_citations_apart_from_its_markup(reworded, tmp_path):
    reworded(rows='{% macro used(x) %}\n <em>See</em>\n {{ x|code }} {{ cite("A", "<B>") }}{% endmacro %}')
    name = "</code>  &amp;\n{{ x }}"
    phrase = Templates(tmp_path).wording("rows").used(name)
    assert phrase.parts == ("See", " ", Code(name), " ", Reference("A", "<B>"))
    assert phrase.__html__().startswith("<em>See</em> <code>&lt;/code&gt;  &amp;amp;")


@pytest.mark.parametrize("swept", ["before", "after"])
def test_templates_need_no_temporary_folder(tmp_path, monkeypatch, swept):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent" if swept == "before" else tmp_path))
    templates = Templates()
    for folder in list(tmp_path.iterdir()):
        folder.rmdir()
    assert str(templates.wording("tables").limits("95%")) == "95% CI"


def test_a_misspelt_frame_is_an_error():
    with pytest.raises(LookupError, match="coeficients"):

        @dataclass(frozen=True)
        class Misspelt(Record, frame="coeficients"):
            model: str


def test_a_missing_column_is_an_error_unless_it_is_optional(summary):
    assert FitRow.from_frame(summary.tables["fit"])[0].r2 is None
    with pytest.raises(LookupError, match="deviance"):
        FitRow.from_frame(pd.DataFrame({"model": ["a"]}))
