from itertools import compress, product

import numpy as np
import pytest

from glmflow.errors import GlmflowError
from glmflow.language.coding import MAX_COLUMNS, full_codings, term_columns
from glmflow.language.deparse import deparse
from glmflow.language.parser import parse_formula
from glmflow.language.terms import expand
from glmflow.language.values import Factor, Matrix

X = np.arange(1.0, 7.0)
VALUES = {
    "a": Factor(np.array([0, 1, 2, 0, 1, 2]), ("A", "B", "C")),
    "b": Factor(np.array([0, 0, 0, 1, 1, 1]), ("L", "M")),
    "fed": Factor(np.array([1, 0, 1, 0, 1, 0]), ("FALSE", "TRUE"), logical=True),
    "gap": Factor(np.array([0, -1, 1, 0, 1, 0]), ("p", "q")),
    "site": Factor(np.zeros(6, dtype=np.intp), ("North",)),
    "tag": Factor(np.arange(6), tuple(map(str, range(MAX_COLUMNS + 2)))),
    "poly(z, 1)": Matrix(X[None], ("1",)),
    "poly(z, 2)": Matrix(np.array([X, X**2]), ("1", "2")),
    **dict.fromkeys(["x", "z", "`c d`", "scale(x)"], X),
}

# R: colnames(model.matrix(~ ..., d)), less the intercept
NAMES = [
    ("a", "aB;aC"),
    ("0 + a + b", "aA;aB;aC;bM"),
    ("0 + x + b", "x;bL;bM"),
    ("0 + x:b + a", "aA;aB;aC;x:bL;x:bM"),
    ("a * b", "aB;aC;bM;aB:bM;aC:bM"),
    ("a:b", "aA:bL;aB:bL;aC:bL;aA:bM;aB:bM;aC:bM"),
    ("a + a:b", "aB;aC;aA:bM;aB:bM;aC:bM"),
    ("b / a", "bM;bL:aB;bM:aB;bL:aC;bM:aC"),
    ("x * a", "x;aB;aC;x:aB;x:aC"),
    ("x:a", "x:aA;x:aB;x:aC"),
    ("x + b:x", "x;x:bM"),
    ("x:z + x:b", "x:z;x:bM"),
    ("fed + `c d`:fed", "fedTRUE;fedFALSE:`c d`;fedTRUE:`c d`"),
    ("0 + x:a + x:b", "x:aA;x:aB;x:aC;x:bM"),
    ("x + b + x:b:fed", "x;bM;x:bL:fedFALSE;x:bM:fedFALSE;x:bL:fedTRUE;x:bM:fedTRUE"),
    ("b * poly(z, 2)", "bM;poly(z, 2)1;poly(z, 2)2;bM:poly(z, 2)1;bM:poly(z, 2)2"),
    ("poly(z, 1) + scale(x)", "poly(z, 1);scale(x)"),
]


class Lookup:
    def value(self, expression):
        return VALUES[deparse(expression)]

    coded = value


def is_factor(expression):
    return isinstance(Lookup().value(expression), Factor)


def coded_alone(terms, intercept):
    return [full[0] for full in full_codings(terms, intercept, is_factor, np.ones((1, len(terms)), bool))]


def columns_of(right):
    model = expand(parse_formula(f"~ {right}").right)
    codings = coded_alone(model.terms, model.intercept)
    return [term_columns(term, full, Lookup()) for term, full in zip(model.terms, codings, strict=True)]


@pytest.mark.parametrize(("right", "expected"), NAMES)
def test_columns_are_those_of_r(right, expected):
    assert [name for columns in columns_of(right) for name in columns.names] == expected.split(";")


def test_values_of_an_interaction():
    # R: t(model.matrix(~ x * a * b, d))[c("x:aB:bM", "x:aC:bM"), ]
    values = columns_of("x * a * b")[-1].values
    assert values.tolist() == [[0, 0, 0, 0, 5, 0], [0, 0, 0, 0, 0, 6]]
    assert values.dtype == np.float64
    assert values.flags.c_contiguous


def test_a_key_names_the_same_column_in_either_order():
    (one,), (other,) = columns_of("a:b:poly(z, 2)"), columns_of("poly(z, 2):b:a")
    by_key = dict(zip(other.keys, other.values.tolist(), strict=True))
    assert len(by_key) == 12
    assert [by_key[key] for key in one.keys] == one.values.tolist()


@pytest.mark.parametrize("intercept", [True, False])
def test_sub_models_coded_together_are_coded_as_they_would_be_alone(intercept):
    terms = expand(parse_formula("~ x * a * b").right).terms
    present = np.array(list(product([False, True], repeat=len(terms))))
    together = full_codings(terms, intercept, is_factor, present)
    for model, held in enumerate(present):
        alone = coded_alone(list(compress(terms, held)), intercept)
        assert [full[model].tolist() for full in compress(together, held)] == [f.tolist() for f in alone]


def test_a_missing_level_is_not_taken_for_the_baseline():
    np.testing.assert_array_equal(columns_of("gap")[0].values, [[0, np.nan, 1, 0, 1, 0]])


def test_a_factor_with_one_level_is_refused():
    with pytest.raises(GlmflowError, match='`site` has only one level, "North"'):
        columns_of("x + site")


def test_a_term_with_too_many_columns_is_refused():
    with pytest.raises(GlmflowError, match=r"(?s)`tag` has 2,002 levels.*data\.id"):
        columns_of("tag")
