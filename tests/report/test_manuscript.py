"""The Word and LaTeX manuscripts, and Table 1."""

import base64
import io
import json
import re
import shutil
import subprocess
import time
import zipfile

import docx
import pytest
from PIL import Image

import glmflow
from glmflow.report.paper.latex import tables_file
from glmflow.report.paper.latex_text import latex
from glmflow.report.paper.manuscript import Manuscript, Section
from glmflow.report.paper.widths import PrintedTable
from glmflow.report.paper.word import word_file
from glmflow.report.tables import Column, Grid

AWKWARD = 'Dębina <w:b/> & "Łąka" 5% $x_1$ \x07'
PLAIN = "grid[~FoodTreatment + offset(log(BroodSize)), none]"
SPEC = {
    "title": AWKWARD,
    "validate": False,
    "response": "SiblingNegotiation",
    "data": {"derive": {"late": "ArrivalTime - 24"}, "filter": "row_number() <= 200"},
    "models": {
        "grid": {
            "formula": [
                "~ FoodTreatment + late + offset(log(BroodSize)) + (1 | Nest)",
                "~ FoodTreatment + offset(log(BroodSize))",
            ],
            "family": "poisson",
            "zero_inflation": ["none", "~ FoodTreatment"],
        },
        "spread": {"formula": "~ FoodTreatment", "family": "negbin", "dispersion": "~ SexParent"},
    },
    "report": {"labels": {"FoodTreatment": AWKWARD}, "detail": [PLAIN]},
}
SHOWN = AWKWARD.replace("\x07", "").strip()


@pytest.fixture(scope="module")
def result(dataset):
    return glmflow.analyse(SPEC, dataset("Owls"))


@pytest.fixture(scope="module")
def out(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manuscript")
    result.save(folder)
    return folder


@pytest.fixture(scope="module")
def document(out):
    return docx.Document(out / "paper/paper.docx")


def rows_of(table):
    header, *body = ([" ".join(cell.text.split()) for cell in row.cells] for row in table.rows)
    return [dict(zip(header, row, strict=True)) for row in body]


def text_of(document):
    return " ".join(" ".join(paragraph.text for paragraph in document.paragraphs).split())


def wide_table(columns):
    numbers = [Column(f"Value {j}", [f"−{j}.123 to −{j}.001"] * 3) for j in range(columns)]
    return Grid("Dębina", [Column("Name", ["Dębina", "x" * 120, "Nguyễn Þór"], "name"), *numbers])


def test_the_manuscript_has_its_parts_in_order(document):
    headings = [one.text for one in document.paragraphs if one.style.name == "Heading 1"]
    assert headings[-3:] == ["Methods", "Results", "References"]
    assert document.paragraphs[0].text.strip() == SHOWN
    captions = [one.text for one in document.paragraphs if "Caption" in one.style.name]
    labels = [caption.partition(".")[0] for caption in captions]
    main = [f"Table {number + 1}" for number in range(labels.index("Figure 1"))]
    others = [f"Table S{number + 1}" for number in range(len(document.tables) - len(main))]
    assert labels == [*main, "Figure 1", *others]
    assert "Figure 1 shows the main result." in text_of(document)


def test_the_results_are_the_sentences_of_the_first_screen(document, out):
    finding = json.loads((out / "provenance.json").read_text(encoding="utf-8"))["finding"]
    assert finding
    for sentence in finding:
        assert " ".join(sentence.replace("\x07", " ").split()) in text_of(document)


def test_table_1_describes_each_model_in_columns(document, result):
    rows = rows_of(document.tables[0])
    assert [row["AICc"] for row in rows] == [f"{value:.2f}" for value in result.ranking["AICc"]]
    parts = ("Model", "Fixed effects", "Offset", "Random effects", "Zero part", "Dispersion", "Family")
    mixed = ("grid", f"{SHOWN} + late", "log(BroodSize)", "intercept by Nest")
    plain = ("grid", SHOWN, "log(BroodSize)", "–")
    assert {tuple(row[part] for part in parts) for row in rows} == {
        (*mixed, "–", "–", "Poisson"),
        (*mixed, f"zero inflation: {SHOWN}", "–", "Poisson"),
        (*plain, "–", "–", "Poisson"),
        (*plain, f"zero inflation: {SHOWN}", "–", "Poisson"),
        ("spread", SHOWN, "–", "–", "–", "SexParent", "negative binomial (NB2)"),
    }
    assert "Link: log." in text_of(document)


def test_the_methods_name_every_part_and_what_failed(document, result):
    text = text_of(document)
    assert "The numeric predictor was late." in text
    assert f"{SHOWN} (Deprived and Satiated; reference level Deprived)" in text
    assert "We computed late as ArrivalTime - 24." in text
    assert "Some models had an offset of log(BroodSize)." in text
    assert f"zero-inflation part (logit link; Lambert 1992), with the term {SHOWN}" in text
    assert "dispersion parameter (θ), with the term SexParent." in text
    assert "an intercept for Nest" in text
    checks = result.checks.query("model == @PLAIN and check == 'dispersion'")
    assert list(checks["verdict"]) == ["fail"]
    assert re.search(r"failed the checks? of [^.]*dispersion", text.partition("Methods")[2])
    assert not re.search(r"if any|Model averaging|ordinal|correlated residuals", text)


def test_the_figure_is_whole_and_fits_the_page(document, out):
    (shape,) = document.inline_shapes
    image = Image.open(out / "paper/figure-1.png")
    page = document.sections[-1]
    assert shape.width <= page.page_width - page.left_margin - page.right_margin
    assert shape.width / shape.height == pytest.approx(image.width / image.height, rel=0.01)
    assert image.width / shape.width.inches == pytest.approx(180, abs=1)
    assert image.convert("L").getextrema()[0] < 100  # it is not blank


def test_the_page_offers_the_same_file(out):
    (encoded,) = re.findall(
        r'download="paper.docx" href="data:[^,]*,([^"]*)"', (out / "report.html").read_text("utf-8")
    )
    assert base64.b64decode(encoded) == (out / "paper/paper.docx").read_bytes()


def test_the_same_analysis_gives_the_same_bytes(result, out, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 2e9)
    result.save(tmp_path)
    assert (tmp_path / "paper/paper.docx").read_bytes() == (out / "paper/paper.docx").read_bytes()
    assert not [name for name in zipfile.ZipFile(out / "paper/paper.docx").namelist() if "docProps" in name]


def test_a_manuscript_can_be_declined(dataset, tmp_path):
    spec = {"models": {"m": "dist ~ speed"}, "validate": False, "report": {"manuscript": False}}
    glmflow.analyse(spec, dataset("cars")).save(tmp_path)
    assert not list(tmp_path.glob("paper/paper.*"))
    assert "paper.docx" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    methods = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert "`sigma` came from the chi-square distribution" in methods
    assert "rank" not in methods + (tmp_path / "paper/selection.md").read_text(encoding="utf-8").lower()


def test_a_planned_question_is_told_and_tabled_from_the_largest_model(dataset, tmp_path):
    spec = {
        "models": {"parallel": "Gas ~ Insul + Temp", "own": "Gas ~ Insul * Temp"},
        "means": {"rates": {"slope": "Temp", "vary": ["Insul"], "contrasts": "pairwise"}},
        "report": {"detail": "all"},
        "validate": False,
    }
    glmflow.analyse(spec, dataset("whiteside")).save(tmp_path)
    text = text_of(docx.Document(tmp_path / "paper/paper.docx"))
    # R: confint(lm(Gas ~ Insul * Temp, MASS::whiteside)) gives InsulAfter:Temp as 0.1153, 0.0509 to 0.1797
    assert "slopes in Temp is 0.115 for After − Before (95% CI 0.051 to 0.180; p < 0.001)" in text
    assert re.search(r"Table \d\. Contrasts of the slopes in Temp across Insul under own", text)
    assert re.search(r"Table S\d\. Slopes in Temp under parallel", text)
    assert "across Insul under parallel" not in text  # which holds them at zero
    assert "The comparison depends" not in text  # straight lines have one slope
    assert not re.search(r"\de−1\d", (tmp_path / "paper/contrasts.md").read_text(encoding="utf-8"))


def test_all_the_cases_share_one_manuscript(dataset, tmp_path):
    spec = {"models": {"null": "breaks ~ 1", "m": "breaks ~ tension"}, "by": "wool", "validate": False}
    glmflow.analyse(spec, dataset("warpbreaks")).save(tmp_path)
    (file,) = tmp_path.rglob("*.docx")
    document = docx.Document(file)
    assert [row["n"] if "n" in row else row["Rows"] for row in rows_of(document.tables[0])] == ["27", "27"]
    assert re.search(r"A: Models of breaks.*B: Models of breaks", text_of(document))


@pytest.mark.parametrize("columns", [2, 7, 30])
def test_a_wide_table_turns_the_page_or_is_continued_and_loses_no_cell(columns):
    table = wide_table(columns)
    paper = Manuscript(
        "T",
        [],
        Section("References", []),
        [PrintedTable.of(table)],
        [],
        [],
        "",
        "Table",
        "Figure",
        "Continued.",
    )
    document = docx.Document(io.BytesIO(word_file(paper)))
    page = document.sections[-1]
    assert (page.page_width > page.page_height) == (columns > 2)
    assert (len(document.tables) > 1) == (columns == 30)
    room = page.page_width - page.left_margin - page.right_margin
    assert all(sum(column.width for column in part.columns) <= room for part in document.tables)
    cells = {
        column.cells[0].text: [cell.text for cell in column.cells[1:]]
        for part in document.tables
        for column in part.columns
    }
    assert cells == {column.header: column.cells for column in table.columns}


def test_columns_share_no_more_than_the_room():
    for part in PrintedTable.of(wide_table(30)).parts(40):
        assert sum(part.widths(40)) <= 40 + 1e-9


def test_latex_spells_letters_that_pdflatex_cannot_read():
    assert latex("De\N{COMBINING OGONEK}bina") == "Dębina"
    assert latex("Nguyễn") == r"Nguy\~{\^{e}}n"
    assert r"\def\encodingdefault{T1}" in tables_file([wide_table(1)], "")
    assert "XeLaTeX" not in tables_file([wide_table(1)], "")
    assert "XeLaTeX" in tables_file([Grid("Москва", wide_table(1).columns)], "")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("name", ["paper.tex", "tables.tex"])
def test_latex_compiles_and_fits_the_page(out, tmp_path, name):
    shutil.copytree(out / "paper", tmp_path, dirs_exist_ok=True)
    tables = (tmp_path / "selection.tex").read_text("utf-8") + tables_file([wide_table(30)], "Continued.")
    preamble = r"\documentclass{article}\usepackage{array,booktabs,longtable}\begin{document}"
    (tmp_path / "tables.tex").write_text(f"{preamble}\n{tables}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-500:]
    assert "Overfull" not in done.stdout
