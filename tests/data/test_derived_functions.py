"""Functions that look across rows and columns. Expected values are worked out on paper from VOLES."""

import numpy as np
import pytest

import glmflow
from glmflow.candidates.candidate import parse_candidate
from glmflow.data.dataset import Dataset
from glmflow.data.inputs import read_inputs
from glmflow.errors import GlmflowError
from glmflow.language.evaluator import Evaluator
from glmflow.language.parser import parse_formula
from glmflow.language.syntax import Name
from glmflow.language.terms import expand
from glmflow.language.values import Factor
from glmflow.spec.grids import all_models
from glmflow.spec.load import load_spec

VOLES = """\
site,year,a,b,c,sex,day
N,2019,1,0,2,Male,2020-12-31
N,2020,0,NA,4,male,2021-03-01
N,2022,5,1,0,FEMALE,1969-12-31
S,2020,3,1,1,female,NA
S,2021,6,2,0,NA,2020-02-29
"""


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "voles.csv").write_text(VOLES)
    return lambda formula="a ~ 1", **data: {
        "data": {"path": tmp_path / "voles.csv", **data},
        "models": {"m": formula},
        "validate": False,
    }


@pytest.fixture
def derived(spec):
    def derived(text, **data):
        loaded = load_spec(spec(derive={"z": text}, **data))
        value = Evaluator(Dataset(loaded, read_inputs(loaded)["data"]).frame(["z"])).value(Name("z"))
        if isinstance(value, Factor):
            return [value.levels[code] if code >= 0 else None for code in value.codes]
        return [None if np.isnan(number) else number for number in value]

    return derived


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rowSums(columns(a:c))", [3, None, 6, 5, 8]),
        ("rowSums(columns(c:b, a) > 0, na.rm = TRUE)", [2, 1, 2, 3, 2]),
        ("rowMeans(cbind(a, b), na.rm = TRUE)", [0.5, 0, 3, 2, 4]),
        ("rowSums(columns(a, c) / rowSums(columns(a, c)))", [1, 1, 1, 1, 1]),
        ("mean(b, by = site)", [0.5, 0.5, 0.5, 1.5, 1.5]),
        ("sd(a, by = site:year)", [None] * 5),
        ("n(by = b)", [1, None, 2, 2, 1]),
        ("lag(a, order = year, by = site)", [None, 1, None, None, 3]),
        ("lag(a, 2, order = year, by = site)", [None, None, 0, None, None]),
        ("lag(site, order = row_number())", [None, "N", "N", "N", "S"]),
        ("rank(b)", [1, None, 2.5, 2.5, 4]),
        ("toupper(substr(sex, 1, 1))", ["M", "M", "F", "F", None]),
        (
            'paste(site, b, day, sep = "/")',
            ["N/0/2020-12-31", None, "N/1/1969-12-31", None, "S/2/2020-02-29"],
        ),
        ("year(day)", [2020, 2021, 1969, None, 2020]),
        ("month(day)", [12, 3, 12, None, 2]),
        ("yday(day)", [366, 60, 365, None, 60]),
        ("year(min(day, by = site))", [1969, 1969, 1969, 2020, 2020]),
    ],
)
def test_values(derived, text, expected):
    assert derived(text) == expected


@pytest.mark.parametrize(
    ("text", "condition", "expected"),
    [
        ("a - mean(a, by = site)", "a > 0", [-2, 2, -1.5, 1.5]),
        ("n()", "a > 0", [4] * 4),
        ("rank(a)", "a > 1", [2, 1, 3]),
        ("n(by = site)", "z > 2 & a > 0", [3, 3]),
        ("lag(a, order = year, by = site)", "year > 2019", [1, None, None, 3]),
        ("row_number()", "a > 1", [3, 4, 5]),
    ],
)
def test_what_each_function_sees_of_the_filter(derived, text, condition, expected):
    assert derived(text, filter=condition) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lag(a, order = year)", "row 5: `year` is 2021, and several rows"),
        ("lag(a)", "needs its argument `order`"),
        ("lag(log(b), order = year, by = site)", r"row 1: `log\(b\)` is not a finite number"),
        ("year(year)", "needs a date"),
        ("columns(a:c)", "several columns"),
        ("rowSums(columns(a:c) / max(columns(a:c)))", "each column, or of them all"),
        ("rowSums(columns(a:k))", "no such column"),
        ("substr(sex, 1, 1)", "differs only in case"),
    ],
)
def test_refusals(derived, text, words):
    with pytest.raises(GlmflowError, match=words):
        derived(text)


@pytest.mark.parametrize("term", ["mean(c, by = site)", "lag(c, order = year, by = site)", "row_number()"])
def test_what_looks_at_other_rows_cannot_stand_in_a_formula(spec, term):
    with pytest.raises(GlmflowError, match="cannot stand in a model"):
        glmflow.analyse(spec(f"a ~ {term}"))


@pytest.mark.parametrize(
    ("written", "shown"),
    [("~ .", "~ site + year"), ("~ . - site", "~ (site + year) - site"), ("~ . + c", "~ site + year + c")],
)
def test_a_dot_in_a_zero_part_is_the_mean_s_terms_and_is_shown_so(spec, written, shown):
    model = {"formula": "a ~ site + year + offset(c)", "family": "poisson", "zero_inflation": written}
    loaded = load_spec(spec(model))
    dataset = Dataset(loaded, read_inputs(loaded)["data"])
    candidate = parse_candidate(all_models(loaded)[0], loaded, dataset, None)
    assert candidate.part_formula("zero_inflation") == shown
    assert candidate.parts["zero"] == expand(parse_formula(shown).right)
