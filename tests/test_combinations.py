"""A covering sample of benchmarks/combinations.py, and the table of docs/reference/combinations.md."""

import runpy
from itertools import product
from pathlib import Path

import pytest

from glmflow.families import FAMILIES

ROOT = Path(__file__).parents[1]
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "benchmarks")
    GRID = runpy.run_path(str(ROOT / "benchmarks" / "combinations.py"))
Cell, PARTS, LAYOUTS = GRID["Cell"], GRID["PARTS"], GRID["LAYOUTS"]
ROWS = [
    [cell.strip() for cell in line.strip("|").split("|")]
    for line in (ROOT / "docs" / "reference" / "combinations.md").read_text(encoding="utf-8").splitlines()
    if line.startswith("|")
]
TABLE = {
    row[0].strip("`"): dict(zip((*PARTS, "bayes"), row[1:], strict=True))
    for row in ROWS
    if len(row) == 7 and row[0].startswith("`")
}
REASONS = {row[0]: row[1] for row in ROWS if len(row[0]) == 1}

MIXED = ("random", "smooth")
SAMPLE = [
    Cell("gaussian", ("dispersion", *MIXED), "by"),
    Cell("student", ("dispersion", *MIXED), "dredge"),
    Cell("lognormal", ("hurdle", "dispersion", *MIXED), "by"),
    Cell("gamma", ("hurdle", "dispersion", *MIXED), "named"),
    Cell("inverse_gaussian", ("hurdle", "dispersion", *MIXED), "dredge"),
    Cell("tweedie", ("zero_inflation", "dispersion", *MIXED), "named"),
    Cell("beta", ("hurdle", "dispersion", *MIXED), "named"),
    Cell("poisson", ("zero_inflation", *MIXED), "dredge"),
    Cell("poisson", ("hurdle", "smooth"), "named"),
    Cell("quasipoisson", ("smooth",), "by"),
    Cell("negbin", ("hurdle", "dispersion", *MIXED), "named"),
    Cell("negbin", ("zero_inflation",), "by"),
    Cell("nbinom1", ("zero_inflation", "dispersion", *MIXED), "named"),
    Cell("nbinom1", ("hurdle",), "dredge"),
    Cell("binomial", ("zero_inflation", *MIXED), "named"),
    Cell("quasibinomial", ("smooth",), "dredge"),
    Cell("betabinomial", ("zero_inflation", "dispersion", *MIXED), "dredge"),
    Cell("binomial", ("hurdle",), "by"),
    Cell("betabinomial", ("hurdle",), "named"),
    Cell("tweedie", ("hurdle",), "named"),
    Cell("compois", ("zero_inflation", "dispersion"), "named"),
    Cell("compois", MIXED, "named"),
    Cell("compois", ("hurdle",), "dredge"),
    Cell("truncated_poisson", MIXED, "named"),
    Cell("truncated_negbin", ("dispersion", *MIXED), "named"),
    Cell("ordbeta", ("dispersion", *MIXED), "named"),
    Cell("ordinal", ("dispersion", *MIXED), "named"),
    Cell("weibull", ("hurdle",), "dredge"),
    Cell("weibull", ("censored", "dispersion", *MIXED), "named"),
    Cell("gaussian", ("censored",), "dredge"),
    Cell("cox", (), "by"),
    Cell("ordinal", (), "by"),
    Cell("lognormal", ("correlation",), "stepwise"),
    Cell("poisson", ("phylo",), "best"),
    Cell("beta", ("nonlinear",), "dredge"),
    Cell("gamma", ("hurdle", "dispersion", *MIXED), "named", "bayes"),
    Cell("poisson", ("zero_inflation",), "dredge", "bayes"),
    Cell("gaussian", (), "by", "bayes"),
]


@pytest.mark.parametrize("cell", SAMPLE, ids=str)
@pytest.mark.long
def test_a_cell_gives_sane_numbers_and_a_report(cell, tmp_path):
    assert GRID["faults_of"](cell, tmp_path) == []
    assert (tmp_path / "results" / "report.html").stat().st_size


def test_the_sample_covers_the_pairs_that_the_page_says():
    met = set()
    for cell in SAMPLE:
        met |= set(product([cell.family, cell.layout, cell.method], cell.parts)) | {
            (cell.layout, cell.method)
        }
    offered = {(family, part) for family, part in product(TABLE, PARTS) if TABLE[family][part] == "yes"}
    assert met >= {*offered, *product((*LAYOUTS, "ml", "bayes"), PARTS), *product(LAYOUTS, ("ml", "bayes"))}


def test_the_page_has_every_family():
    assert set(TABLE) == set(GRID["TRUTHS"]) == {family.name for family in FAMILIES.values()}


@pytest.mark.parametrize("family", TABLE)
def test_the_page_gives_the_products_refusals(family):
    for key, mark in TABLE[family].items():
        refusal = GRID["refusal_of"](Cell(family, method=key) if key == "bayes" else Cell(family, (key,)))
        assert refusal is None if mark == "yes" else REASONS[mark] in refusal, (key, refusal)
