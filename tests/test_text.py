"""Users' text shows as typed in every output, and never acts as markup, a formula, a path or a command."""

import csv
import getpass
import io
import json
import re
import shutil
import socket
import subprocess
import zipfile
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from glmflow import analyse
from glmflow.cli import glmflow
from glmflow.report.labels import Labels
from glmflow.report.paper.latex_text import latex
from glmflow.report.text import from_note
from glmflow.results.names import NameInfo

ROOT = Path(__file__).parents[1]
AWKWARD = "=1+1 <script>{{ x }}{0}$a_b$ 50%; ../x\\y|*'\"&lt;שם名"
PLACES = "yxztfgbABCDEIMNOLSTU"
ROWS = 72


def quoted(name):
    return "`{}`".format(name.replace("\\", "\\\\").replace("`", "\\`"))


def words(text):
    """The text, with a letter for each place that it goes to."""
    return {place: f"{text}{place}{number}" for number, place in enumerate(PLACES)}


def table(w):
    rng, row = np.random.default_rng(1), np.arange(ROWS)
    x, z = rng.normal(size=(2, ROWS))
    eta = 1.5 + 0.4 * x + 0.4 * (row % 3 == 1) + rng.normal(0, 0.5, 8)[row // 9]
    columns = {
        w["y"]: rng.poisson(np.exp(eta)) * (rng.random(ROWS) > 0.15),
        w["U"]: np.exp(eta / 2 + np.sin(2 * z) / 2 + rng.normal(0, 0.2, ROWS)),
        w["x"]: np.where(row == 5, np.nan, x),
        w["z"]: z,
        w["t"]: row,
        w["f"]: np.array([w["A"], w["B"], w["C"]])[row % 3],
        w["g"]: [f"{w['S']}{'abcdefgh'[i // 9]}" for i in row],
        w["b"]: np.array([w["D"], w["E"]])[row % 2],
        w["I"]: [f"{w['I']}r{i}" for i in row],
    }
    return pd.DataFrame(columns)


def specs(w):
    y, x, z, f, g, b, u = (quoted(w[place]) for place in "yxzfgbU")
    means = {
        w["L"]: {"vary": [w["f"]], "within": [w["b"]], "contrasts": "pairwise"},
        w["T"]: {"at": {w["x"]: [0, 1], w["f"]: w["B"]}},
    }
    return {
        "plain": {
            "data": {"id": w["I"], "coordinates": [w["x"], w["z"]], "time": w["t"]},
            "response": y,
            "family": "poisson",
            "models": {
                w["N"]: "~ 1",
                w["M"]: f"~ {x} + {f} + {b}",
                w["O"]: {"formula": f"~ {x} * {f} + {b}", "zero_inflation": f"~ {b}"},
                w["T"]: {"formula": f"{u} ~ {g} * {f} * {b} * {x}", "family": "gamma"},
            },
            "means": means,
            "predict": "new.csv",
            "validate": {
                "subsamples": 20,
                "bootstrap": 20,
                "influence": True,
                "cross_validation": {"group": w["g"]},
                "power": {"model": w["M"], "n": [40], "simulations": 20},
            },
            "report": {"detail": [w["M"], w["O"]], "labels": {w["x"]: w["L"]}},
        },
        "curved": {
            "models": {
                w["N"]: f"log({u}) ~ {x} + ({x} | {g})",
                w["M"]: f"log({u}) ~ {f} + s({z}, by = {f}, k = 5)",
            },
            "report": {"detail": "all"},
        },
        "dredged": {"dredge": {"formula": f"{u} ~ {x} * {f} + poly({z}, 2)"}},
        "ordinal": {
            "data": {"factors": {w["f"]: [w["C"], w["B"], w["A"]]}},
            "models": {w["M"]: {"formula": f"{f} ~ {x} + {b}", "family": "ordinal"}},
            "means": {w["L"]: {"vary": [w["b"]]}},
        },
        "binary": {"family": "binomial", "models": {w["M"]: f"{b} ~ {x}", w["O"]: f"{b} ~ {quoted(w['t'])}"}},
        "bayes": {"method": "bayes", "draws": 100, "warmup": 100, "models": {w["M"]: f"{u} ~ {x} + {f}"}},
        "many": {
            "response": [y, u],
            "by": w["b"],
            "family": "poisson",  # which rules out the second response
            "models": {w["N"]: "~ 1", w["M"]: f"~ {x} + {f}", w["O"]: f"~ {b}"},  # the last has one level
            "predict": "new.csv",
        },
    }


def file_name(text):
    return re.sub(r"[/\\]", "", text)


def write_spec(kind, text, folder):
    w = words(text)
    spec, data = specs(w)[kind], folder / f"{file_name(text)}.csv"
    table(w).to_csv(data, index=False)
    table(w).head(4).to_csv(folder / "new.csv", index=False)
    spec = {"title": w["T"], "description": w["D"], "validate": False} | spec
    spec["data"] = spec.get("data", {}) | {"path": str(data)}
    if "predict" in spec:
        spec["predict"] = str(folder / spec["predict"])
    path = folder / f"{file_name(text)}.yaml"
    path.write_text(json.dumps(spec, ensure_ascii=False, indent=1), encoding="utf-8")
    return path


class Page(HTMLParser):
    """The links and text of a page, but for the words of figures, which are wrapped or shortened."""

    def __init__(self, path):
        super().__init__()
        self.links, self.pieces = [], []
        self.feed(
            re.sub(r'<text\b[^<]*</text>|<p class="keys">(?s:.*?)</p>', "", path.read_text(encoding="utf-8"))
        )
        self.text = "".join(self.pieces)

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.pieces.append(data)


def mangled(shown, text):
    """Where a place's mark follows something other than the text, or its form in a formula."""
    forms = (text, quoted(text)[1:-1])
    forms += tuple(form.replace("'", "''") for form in forms)  # in the YAML of a suggested model
    forms += tuple(json.dumps(form, ensure_ascii=False)[1:-1] for form in forms)
    marks = "|".join(f"{place}{number}" for number, place in enumerate(PLACES))
    ends = (found.start() for found in re.finditer(f"(?<![0-9a-f])(?:{marks})(?![0-9])", shown))
    return {shown[max(end - 80, 0) : end + 10] for end in ends if not shown.endswith(forms, 0, end)}


def from_markdown(path):
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(path.read_text("utf-8"))
    inline = [child for token in tokens for child in token.children or ()]
    assert not [child for child in inline if re.match("html|link|image|s_", child.type)]
    return " ".join(child.content for child in inline)


def run(kind, text, folder):
    arguments = ["run", str(write_spec(kind, text, folder)), "--out", str(folder / "out"), "--jobs", "1"]
    done = CliRunner().invoke(glmflow, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    assert not mangled(done.output, text)


@pytest.fixture(scope="module", params=list(specs(words(""))))
def out(request, tmp_path_factory):
    if request.param == "bayes":
        pytest.importorskip("nutpie")
    folder = tmp_path_factory.mktemp("folder-of-ann")
    run(request.param, AWKWARD, folder)
    return folder / "out"


def test_pages_show_text_as_typed(out, text=AWKWARD):
    for path in out.rglob("*.html"):
        page = Page(path)
        assert "<script>" not in path.read_text(encoding="utf-8")
        assert text in page.text
        assert not mangled(page.text, text)
        assert all(re.fullmatch(r"data:.*|#[\w-]+|[\w-]+(/[\w-]+)*\.\w+", link) for link in page.links)


def test_figures_hold_only_drawing(out):
    figures = list(out.rglob("*.svg"))
    tags = {element.tag.split("}")[1] for path in figures for element in ElementTree.parse(path).iter()}
    assert figures
    assert tags <= {"svg", "g", "path", "text", "rect", "circle"}


def test_markdown_shows_text_as_typed(out, text=AWKWARD):
    shown = " ".join(map(from_markdown, out.rglob("*.md")))
    assert text in shown
    assert not mangled(shown, text)


def test_no_cell_starts_a_formula(out, text=AWKWARD):
    for path in out.glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert not [cell for cell in cells if re.match(r"[=@]|[+-](?![\d.e+-]*$|inf$)", cell)]
        assert not mangled("\n".join(cells), text)


def test_files_have_plain_names_and_stay_in_their_folder(out):
    assert len(list(out.parent.iterdir())) == 4  # the spec, two data files and the results
    assert all(re.fullmatch(r"\.?[a-z0-9][a-z0-9_-]*(\.\w+)?", path.name) for path in out.rglob("*"))


def test_nothing_names_the_machine(out):
    private = (out.parent.name, str(out.parents[1]), str(ROOT), f"/{getpass.getuser()}", socket.gethostname())
    for path in (path for path in out.rglob("*") if path.is_file()):
        content = path.read_bytes()
        if path.suffix == ".docx":
            with zipfile.ZipFile(path) as package:
                content = b"".join(map(package.read, package.namelist()))
        assert not [word for word in private if len(word) > 4 and word.encode() in content], path.name


@pytest.mark.filterwarnings("ignore:Glyph")  # the machine may have no font for Chinese
def test_drawn_figures_show_text_as_typed(dataset):
    label = "$a_b$ 50% {0} \\frac 名"
    spec = {"models": {"m": "dist ~ speed"}, "report": {"labels": {"speed": label}}, "validate": False}
    figures = analyse(spec, dataset("cars")).figures
    figure = next(one for one in figures.values() if label in [axes.get_xlabel() for axes in one.axes])
    figure.savefig(io.BytesIO(), format="pdf")  # read as mathematics, the label would be an error


def test_a_note_keeps_the_backticks_inside_a_term():
    assert str(from_note("`log(`Body mass`)` and `x` are aliased.")) == "log(`Body mass`) and x are aliased."


def test_a_colon_in_a_threshold_is_no_interaction():
    assert str(Labels({"x": "Mass"}, [NameInfo("9:30|x", "constant", "[]")]).of("9:30|x")) == "9:30|x"


def test_a_label_is_not_put_into_another_columns_name(dataset):
    data = dataset("trees").set_axis(["Mass", "Mass (g)", "a:b"], axis=1)
    spec = {"models": {"m": "`a:b` ~ Mass + log(`Mass (g)`)"}, "report": {"labels": {"Mass": "Weight"}}}
    page = analyse(spec, data)._repr_html_()
    assert "Weight" in page
    assert "Weight (g)" not in page
    assert "a × b" not in page


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("out", ["plain"], indirect=True)
def test_latex_tables_compile(out, tmp_path):
    tables = "".join(path.read_text(encoding="utf-8") for path in out.rglob("*.tex") if path.stem != "paper")
    assert "use XeLaTeX or LuaLaTeX" in tables or not re.search("[א-ת名]", tables)
    tables = re.sub("[א-ת名前]", "", tables) + latex("ΣΩ≈′‰±°µ²δ")
    preamble = r"\documentclass{article}\usepackage{array,booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{tables}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-500:]
