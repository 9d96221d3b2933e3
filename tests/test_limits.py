"""The limits: that their page is true, and that each refusal comes before the memory is spent."""

import gzip
import json
import re
import struct
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import openpyxl
import pytest

import glmflow
from glmflow.errors import GlmflowError

CONSTANTS = {
    "Bytes in the file": "spec.document.MOST_BYTES",
    "Keys and values": "spec.document.MOST_VALUES",
    "Characters, with aliases": "spec.document.MOST_CHARACTERS",
    "Levels of keys": "spec.document.DEEPEST",
    "Specs in a chain": "spec.extension.MOST_EXTENDED",
    "Bytes in the data": "data.reading.MOST_BYTES",
    "Bytes in a packed": "data.reading.MOST_UNPACKED_BYTES",
    "Bytes in one line": "data.delimited.LONGEST_LINE",
    "Cells of a sheet": "data.workbook_size.MOST_CELLS",
    "Cells of a parquet": "data.parquet.MOST_CELLS",
    "Bytes in an R file": "data.r_files.MOST_BYTES",
    "Cells of text in an R": "data.r_files.MOST_TEXTS",
    "Values in an R file": "data.r_files.MOST_SEQUENCE_VALUES",
    "Files stacked": "spec.data_keys.MOST_STACKED_FILES",
    "Files joined": "spec.data_keys.MOST_JOINS",
    "The size of a number": "language.functions.site.LARGEST_NUMBER",
    "Characters in a formula": "language.parser.MAX_LENGTH",
    "Operations": "language.parser.MAX_DEPTH",
    "Terms": "language.terms.MAX_TERMS",
    "Values of `seq`": "language.functions.lists.LONGEST_SEQUENCE",
    "Intervals": "language.functions.categories.MOST_INTERVALS",
    "Names and operations": "language.ranges.MOST_PARTS",
    "Characters in all": "language.functions.text.MOST_PASTED_CHARACTERS",
    "Columns of a design": "language.coding.MAX_COLUMNS",
    "Columns times rows": "language.coding.MAX_CELLS",
    "Rows, once": "data.frequencies.MOST_ROWS",
    "Classes": "candidates.outcome.MOST_CLASSES",
    "Random effects of one": "terms.random_effects.MOST_EFFECTS",
    "Random effects crossed": "terms.random_effects.MOST_CROSSED",
    "Levels of a structure": "estimators.bayes.estimator.MOST_CORRELATED",
    "Bytes in a tree": "data.trees.MOST_TREE_BYTES",
    "Places": "terms.covariance.spatial.MOST_PLACES",
    "Random effects that meet": "candidates.correlation.MOST_JOINED",
    "Those effects times": "candidates.correlation.MOST_CELLS",
    "Random effects in all": "candidates.correlation.MOST_BESIDE_STRUCTURE",
    "`k`": "terms.smooths.calls.MOST_K",
    "Parameters of a nonlinear": "candidates.nonlinear.MOST_PARAMETERS",
    "Those with a random": "candidates.nonlinear.MOST_RANDOM",
    "Variables of `te`": "terms.smooths.calls.MOST_MARGINS",
    "Nodes": "spec.schema.MOST_NODES",
    "Named candidates": "spec.grids.MOST_NAMED_MODELS",
    "Subsets of": "candidates.lattice.MOST_SUBSETS",
    "Subsets times": "candidates.lattice.MOST_CELLS",
    "Responses": "selection.cases.MOST_CASES",
    "Means": "inference.means.requests.MOST_MEANS",
    "Values of a number": "inference.means.requests.MOST_VALUES",
    "Contrasts": "inference.means.requests.MOST_CONTRASTS",
    "Contrasts in one request under": "inference.means.requests.MOST_BY_DUNNETT",
    "Solutions": "inference.means.requests.MOST_SOLUTIONS",
    "Responses under": "spec.means.MOST_TARGETS",
    "Figures": "spec.plots.MOST_PLOTS",
    "Panels": "inference.effects.plot_requests.MOST_PANELS",
    "Cells along": "report.figures.maps.MOST_CELLS",
    "Dots": "report.figures.maps.MOST_DOTS",
    "Sampled sites": "inference.prediction.tables.MOST_SITES",
    "Cells of a dredge": "spec.grids.MOST_DREDGE_CELLS",
    "Terms that vary": "candidates.dredge.MOST_OTHER_TERMS",
    "`keep`": "spec.subset_keys.MOST_KEPT",
    "Terms that `search": "search.refusals.MOST_TERMS",
    "Columns of those": "search.refusals.MOST_COLUMNS",
    "Branches": "search.costs.MOST_BRANCHES",
    "Fits of one": "search.costs.MOST_FITS",
    "Subsamples": "spec.validation_keys.MOST_RESAMPLES",
    "Rows, for": "validation.refusals.MOST_ROWS_LEFT_OUT",
    "Named models times": "validation.cross_validation.MOST_PREDICTIONS",
    "`power.n`": "validation.refusals.MOST_SIMULATED_CELLS",
    "Estimated hours": "validation.refusals.MOST_HOURS",
    "Bayesian candidates": "estimators.bayes.estimator.MOST_CANDIDATES",
    "`chains`": "spec.schema.MOST_CHAINS",
    "`draws`": "spec.schema.MOST_DRAWS",
    "Numbers that the draws": "estimators.bayes.estimator.MOST_KEPT_VALUES",
}


def test_the_page_gives_every_limit_as_the_code_has_it():
    page = (Path(__file__).parents[1] / "docs" / "reference" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (.+) \| (\d[\d,e+]*) \|$", page, re.MULTILINE)
    for (what, stated), (opening, constant) in zip(rows, CONSTANTS.items(), strict=True):
        module, _, name = constant.rpartition(".")
        assert what.startswith(opening)
        assert float(stated.replace(",", "")) == getattr(import_module(f"glmflow.{module}"), name), what


def spec(formula="y ~ x0", data="small.csv", more=""):
    return f"data: {data}\nmodels:\n  m: {formula}\n{more}"


THIRTY = " + ".join(f"x{i}" for i in range(30))
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
CHAIN = ", ".join(["d0: x0", *(f"d{i + 1}: d{i} + 1" for i in range(299))])
GRID = ", ".join(f"~ I(x0 + {i})" for i in range(101))
NESTED_RANGES = "rowSums(columns(x0:x29) * " * 5 + "1" + ")" * 5
LONG_PASTE = f"'paste(id, \"{'x' * 2000}\")'"
R_HEAD = b"X\n" + struct.pack(">3i", 2, 0x40000, 0x20300)
PAST_A_LIMIT = {
    "spec size": (spec() + "#" * 500_000, "500,000 bytes"),
    "aliases": (ALIASES, "100,000 values"),
    "nested keys": ("a: " + "[" * 1000 + "]" * 1000, "20"),
    "formula length": (spec("y ~ " + "x0 + " * 10_001 + "x1"), "50,000"),
    "formula depth": (spec("y ~ " + "log(" * 2000 + "x0" + ")" * 2000), "100 operations"),
    "derived depth": (spec("y ~ d299", f"{{path: small.csv, derive: {{{CHAIN}}}}}"), "100 operations"),
    "terms": (spec(f"y ~ ({THIRTY})^30"), "2,000 terms"),
    "sequence": (spec("y ~ I(x0 %in% 1:1e12)"), "100,000 steps"),
    "number": (spec("y ~ exp(5 * x0)"), "1e+50"),
    "tiny numbers": (spec("y ~ I(x0 * 1e-200)"), "1e-50"),
    "id as a factor": (spec("y ~ id", "long.csv"), "`id` has 100,000 levels"),
    "two wide factors": (spec("y ~ a + b", "long.csv"), "2,000 columns"),
    "id as groups": (spec("y ~ 1", "long.csv", "by: id"), "10,000"),
    "grid": (spec(f"{{formula: [{GRID}], dispersion: [{GRID}]}}", more="response: y"), "10,000 named"),
    "dredge": (spec(more=f"dredge: {{formula: y ~ {THIRTY}, search: all}}"), "max_terms"),
    "terms of a search": (spec(more=f"dredge: {{formula: 'y ~ ({THIRTY})^2', search: best}}"), "100 terms"),
    "varied terms": (
        spec(more=f"dredge: {{formula: y ~ 1, dispersion: ~ {THIRTY}, vary: dispersion}}"),
        "limit is 10",
    ),
    "places": (spec("y ~ spatial(u, v)", "long.csv"), "5,000"),
    "tensor": (spec("y ~ te(u, v, k = 100)", "long.csv"), "500"),
    "spline": (spec("y ~ ns(u, 50000)", "long.csv"), "500"),
    "resamples": (spec(more="validate: {bootstrap: 1000000000}"), "at most 100,000"),
    "rows left out": (spec("y ~ 1", "long.csv", "validate: {influence: true}"), "10,000"),
    "gzip": (spec(data="bomb.gz"), "500 MB"),
    "endless line": (spec(data="line.gz"), "1,000,000 bytes"),
    "zipped sheet": (spec(data="bomb.xlsx"), "500 MB"),
    "far cell": (spec(data="far.xlsx"), "20,000,000 cells"),
    "packed R file": (spec(data="bomb.rds"), "200 MB"),
    "R texts": (spec(data="texts.rds"), "2,000,000 cells of text"),
    "R sequence": (spec(data="sequence.rds"), "50,000,000 values"),
    "stacked files": (spec(data=f"{{path: {[f'{i}.csv' for i in range(1001)]}}}"), "at most 1000"),
    "stacked bytes": (spec(data="{path: [half.csv, other.csv]}"), "2,000,000,000 bytes"),
    "joins": (spec(data=f"{{path: small.csv, join: [{'{path: small.csv, by: y}, ' * 21}]}}"), "at most 20"),
    "rows of a join": (spec("y ~ 1", "{path: long.csv, join: {path: long.csv, by: y}}"), "repeat rows"),
    "ranges": (spec("y ~ r", f"{{path: small.csv, derive: {{r: {NESTED_RANGES}}}}}"), "1,000,000 names"),
    "pasted text": (spec("y ~ p", f"{{path: long.csv, derive: {{p: {LONG_PASTE}}}}}"), "100,000,000 char"),
    "repeated cells": (spec(data="bomb.ods"), "20,000,000 cells"),
}
# RLIMIT_DATA caps the memory that is asked for. RLIMIT_AS would also count what libraries only reserve.
CHECK_UNDER_A_CAP = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
from threadpoolctl import threadpool_limits
from glmflow import stages
from glmflow.errors import GlmflowError
from glmflow.spec.load import load_spec
said = {}
for name in sys.argv[1:]:
    try:
        spec = load_spec(name + ".yaml")
        with threadpool_limits(1):
            said[name] = repr(stages.plan(spec, stages.read_inputs(spec)).candidates)
    except (GlmflowError, MemoryError, RecursionError) as error:
        said[name] = f"{type(error).__name__}: {error}"
print(json.dumps(said))
"""


def write_tables(folder):
    small = [
        [*(f"x{i}" for i in range(30)), "y"],
        *([(r * i + r) % 41 for i in range(31)] for r in range(40)),
    ]
    (folder / "small.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in small))
    long = (f"n{i},a{i % 1499},b{i % 1511},{i % 7},{i % 997},{i % 991}\n" for i in range(100_000))
    (folder / "long.csv").write_text("id,a,b,y,u,v\n" + "".join(long))
    (folder / "bomb.gz").write_bytes(gzip.compress(b"1,2\n" * 250_000) * 5000)
    (folder / "line.gz").write_bytes(gzip.compress(b"a," * 500_000) * 50)

    (folder / "bomb.rds").write_bytes(gzip.compress(R_HEAD) + gzip.compress(bytes(10**6)) * 201)
    (folder / "texts.rds").write_bytes(gzip.compress(R_HEAD + b"\0\4\0\x09\0\0\0\0" * 2_000_001, 1))
    # `1:2e9` as R saves it: a class named by two symbols and a type, then the length, start and step.
    names = b"".join(struct.pack(">4i", 2, 1, 9, len(name)) + name for name in (b"compact_intseq", b"base"))
    sequence = (
        struct.pack(">i", 238) + names + struct.pack(">7i3di", 2, 13, 1, 13, 254, 14, 3, 2e9, 1, 1, 254)
    )
    (folder / "sequence.rds").write_bytes(R_HEAD + sequence)
    for name in ("half.csv", "other.csv"):
        with (folder / name).open("wb") as sparse:
            sparse.truncate(10**9 + 1)

    with zipfile.ZipFile(folder / "bomb.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.infolist()[0].file_size = 10**9
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(folder / "true.xlsx")
    with zipfile.ZipFile(folder / "true.xlsx") as true, zipfile.ZipFile(folder / "far.xlsx", "w") as stale:
        for name in true.namelist():
            stale.writestr(name, true.read(name).replace(b"A1:XFD1048576", b"A1:B2"))
    with zipfile.ZipFile(folder / "bomb.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "content.xml",
            '<table:table table:name="a"><table:table-row table:number-rows-repeated="1000000">'
            '<table:table-cell table:number-columns-repeated="1000" office:value="1"/>',
        )


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    write_tables(folder)
    for name, (text, _) in PAST_A_LIMIT.items():
        (folder / f"{name}.yaml").write_text(text)
    command = [sys.executable, "-c", CHECK_UNDER_A_CAP, *PAST_A_LIMIT]
    return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_names_it_within_two_gigabytes(refusals, name):
    assert refusals[name].startswith("GlmflowError") and PAST_A_LIMIT[name][1] in refusals[name]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (spec('y ~ system("touch made")'), "no function `system`"),
        (spec('y ~ I(__import__("os"))'), "no function `__import__`"),
        (spec('y ~ eval(parse(text = "1"))'), "no function `eval`"),
        (spec(data='!!python/object/apply:os.mkdir ["made"]'), "there is no file"),
        (spec(data="https://example.invalid/d.csv"), "fetches nothing"),
        (spec(more="predict: s3://example.invalid/d.csv"), "fetches nothing"),
        (spec(more="report: {templates: 'ftp://example.invalid/t'}"), "fetches nothing"),
    ],
)
def test_a_spec_runs_no_code_and_fetches_nothing(tmp_path, monkeypatch, text, words):
    monkeypatch.chdir(tmp_path)
    Path("small.csv").write_text("x0,y\n1,2\n2,5\n3,4\n")
    Path("spec.yaml").write_text(text)
    with pytest.raises(GlmflowError, match=words):
        glmflow.analyse("spec.yaml")
    assert not Path("made").exists()
