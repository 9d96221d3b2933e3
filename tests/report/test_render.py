import json
import re

import pytest

from glmflow.errors import GlmflowError
from glmflow.report.index import write_index
from glmflow.report.render import render_report, write_results
from glmflow.report.terminal import print_ranking
from glmflow.spec.load import load_spec

HOSTILE = "<script>{{ 7 * 7 }} {x} [bold]50%"
ESCAPED = "&lt;script&gt;{{ 7 * 7 }} {x} [bold]50%"


def test_the_contents_follow_the_sections_that_have_something_to_show(spec_with, summarise):
    for dropped, rows in [(0, []), (2, ["rows"])]:
        html = render_report(spec_with(), summarise({"model": "a", "delta": 0}, dropped=dropped)).html
        expected = ["answer", "ranking", "coefficients", *rows, "methods", "provenance", "glossary"]
        assert re.findall('<section id="(.*?)"', html) == re.findall('href="#(.*?)"', html) == expected


def test_users_text_stays_text(spec_with, summarise):
    spec = spec_with(title=HOSTILE, description=HOSTILE, report={"labels": {"x": HOSTILE}})
    summary = summarise(
        {"model": HOSTILE, "delta": 0, "formula": HOSTILE},
        {"model": f"{HOSTILE}2", "delta": 1, "extends": HOSTILE},
        {"model": "c", "status": "failed", "note": HOSTILE},
    )
    html = render_report(spec, summary).html
    assert html.count("<script") == 1  # the page's own
    assert "&amp;lt;" not in html
    assert f"<code>{ESCAPED}</code> is the best" in html


def test_nothing_missing_shows_as_a_python_word(spec_with, summarise):
    summary = summarise({"model": "a", "delta": 0}, {"model": "b", "set": 2, "status": "failed"})
    body = render_report(spec_with(), summary).html.partition("<body>")[2]
    assert not re.search(r"\b(nan|None|NA|inf)\b", body)
    assert "It has another response." in body


def test_a_long_ranking_shows_its_top_and_its_null_model(spec_with, summarise):
    summary = summarise(*({"model": f"m{i}", "delta": i} for i in range(5000)), null="m400")
    summary.details["models"]["named"] = summary.details["models"]["model"] == "m0"
    ranking = render_report(spec_with(), summary).html.split("<section")[2]
    assert re.findall(r"<code>m(\d+)</code>", ranking.partition("</table>")[0]) == [
        *map(str, range(128)),
        "400",
    ]
    assert "129 of 5,000 candidates" in ranking


def test_a_usual_ranking_is_shown_whole(spec_with, summarise):
    summary = summarise(*({"model": f"m{i}", "delta": i} for i in range(256)))
    summary.details["models"]["named"] = False
    ranking = render_report(spec_with(), summary).html.partition('id="ranking"')[2].partition("</table>")[0]
    assert re.findall(r"<code>m(\d+)</code>", ranking) == list(map(str, range(256)))


def test_results_repeat_and_name_no_folder(tmp_path, summary):
    path = tmp_path / "plots.yaml"
    path.write_text(
        "# from ann@lab-pc\ndescription: See C:\\Users\\ann smith\\notes.docx first.\n"
        "data: /home/ann/plots.csv  # or /home/ann/old.csv\nmodels: {null: y ~ 1}\n"
    )
    runs = []
    for out in (tmp_path / "a", tmp_path / "b"):
        write_results(load_spec(path), summary, out)
        runs.append(
            {
                file.name: file.read_text(encoding="utf-8", errors="replace")
                for file in (*out.glob("[!.]*.*"), *out.glob("paper/*"))
            }
        )
    assert runs[0] == runs[1]
    assert set(runs[0]) >= {
        "report.html",
        "methods.md",
        "selection.tex",
        "provenance.json",
        *(f"{name}.csv" for name in summary.tables),
    }
    assert not re.search(rf"\bann\b|lab-pc|{re.escape(str(tmp_path))}", "".join(runs[0].values()))
    record = json.loads(runs[0]["provenance.json"])
    assert record["data"] == {"file": "plots.csv", "sha256": "ab" * 32, "rows": 50}
    assert record["spec"] == {
        "description": "See notes.docx first.",
        "data": "plots.csv",
        "models": {"null": "y ~ 1"},
    }


def test_a_template_can_extend_the_one_that_it_replaces(tmp_path, spec_with, summary):
    (tmp_path / "sections").mkdir()
    (tmp_path / "sections/answer.html").write_text(
        '{% extends "glmflow/sections/answer.html" %}{% block summary %}<p>Draft</p>{% endblock %}'
    )
    html = render_report(spec_with(report={"templates": tmp_path}), summary).html
    assert re.search("<p>Draft</p>.*is the best", html, re.DOTALL)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{% if %}", "cannot be read"),
        ("{{ titel }}", "titel"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ title.__class__ }}", "unsafe"),
        ('{% include "../pyproject.toml" %}', "no template"),
        ('{% include "header.html" %}', "itself"),
    ],
)
def test_a_faulty_template_is_refused_with_its_line(tmp_path, spec_with, summary, text, cause):
    (tmp_path / "header.html").write_text(f"<header>\n{text}")
    with pytest.raises(GlmflowError, match=rf"header\.html, line 2: .*{cause}"):
        write_results(spec_with(report={"templates": tmp_path}), summary, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_missing_templates_folder_is_refused(tmp_path, spec_with, summary):
    with pytest.raises(GlmflowError, match="no such folder"):
        render_report(spec_with(report={"templates": tmp_path / "absent"}), summary)


def test_the_index_links_reports_and_shows_failures(tmp_path, spec_with, summary):
    write_results(spec_with(title=HOSTILE), summary, tmp_path / "a #1")
    for _ in range(2):
        write_index(tmp_path, ["a #1", "b"], {"b": "/home/ann/specs/b.yaml, line 2: <oops>"})
    html = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert f'<a href="a%20%231/report.html">{ESCAPED}</a>' in html
    assert "slope is the best of 2 candidates" in html
    assert "<pre>b.yaml, line 2: &lt;oops&gt;</pre>" in html
    assert "b/report.html" not in html


def test_the_index_spares_a_users_own(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(GlmflowError, match=r"index\.html"):
        write_index(tmp_path, [])
    assert (tmp_path / "index.html").read_text() == "mine"


@pytest.mark.parametrize("terminal", [False, True])
def test_the_terminal_shows_the_top_rows_as_typed(summarise, capsys, monkeypatch, terminal):
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    others = ({"model": f"m{i}", "delta": i} for i in range(1, 30))
    print_ranking(summarise({"model": "[/b]:smile:\x1b[2J", "delta": 0}, *others))
    printed = capsys.readouterr().out
    assert printed.count("[/b]:smile:\\x1b[2J") == 2
    assert "m9" in printed
    assert " m10" not in printed
    assert "20 more" in printed


def test_an_infinite_coefficient_is_not_shown_as_an_absent_term(spec_with, summary):
    summary.tables["selection"]["x"] = float("nan")
    summary.tables["coefficients"]["note"] = ["infinite", None]
    assert render_report(spec_with(), summary).html.split("<section")[2].count(">infinite</td>") == 1


def test_an_f_test_gives_both_its_degrees_of_freedom(spec_with, summary):
    summary.tables["tests"].loc[0] = ["flat", "slope", 1.0, 9.0, 9.5, 48.0, 0.0034, "F", False]
    tests = render_report(spec_with(), summary).html.split("<section")[3]
    assert re.findall('<td class="number">(.*?)</td>', tests) == ["0.003", "9.50", "1, 48"]


def test_a_binary_model_says_which_outcome_it_is_of(spec_with, summary):
    summary.details["models"]["success"] = "alive"
    assert "for the probability of <code>alive</code>" in render_report(spec_with(), summary).html
