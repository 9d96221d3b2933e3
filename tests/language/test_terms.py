import pytest

from glmflow.errors import GlmflowError
from glmflow.language.deparse import deparse
from glmflow.language.parser import parse_formula
from glmflow.language.terms import MAX_TERMS, expand

# R: t <- terms(~ ..., data = data.frame(a = 1, b = 1, d = 1)); attr(t, "intercept"); labels(t)
EXPANSIONS = [
    ("1", True, ""),
    ("0", False, ""),
    ("a + b + a", True, "a b"),
    ("b:a + a + b", True, "a b b:a"),
    ("a * b * c", True, "a b c a:b a:c b:c a:b:c"),
    ("a * b * c - a:b:c", True, "a b c a:b a:c b:c"),
    ("(a + b + c)^2", True, "a b c a:b a:c b:c"),
    ("(a + b + c)^9 - b:a", True, "a b c a:c b:c a:b:c"),
    ("(a + b):(c + d)", True, "a:c a:d b:c b:d"),
    ("a / b / c", True, "a a:b a:b:c"),
    ("(a + b) / c", True, "a b a:b:c"),
    ("a / (b + c)", True, "a a:b a:c"),
    ("a + b %in% a", True, "a a:b"),
    ("(a + b) %in% (c + d)", True, "a:c:d b:c:d"),
    ("-1 + a", False, "a"),
    ("a - 1 + 1", True, "a"),
    ("a + 0", False, "a"),
    ("a + -1", False, "a"),
    ("0 + a - 0", True, "a"),
    ("a - a + b:a", True, "a:b"),
    ("a + b - c", True, "a b"),
    (".", True, "a b d"),
    ("d + . - b", True, "d a"),
    (".^2 - a - d", True, "b a:b a:d b:d"),
    ("log(a) * I(b^2)", True, "log(a) I(b^2) log(a):I(b^2)"),
]


def terms_of(right):
    return expand(parse_formula(f"~ {right}").right, dot=["a", "b", "d"])


def labels(terms):
    return [term.label for term in terms.terms]


@pytest.mark.parametrize(("right", "intercept", "expected"), EXPANSIONS)
def test_terms_are_those_of_r(right, intercept, expected):
    terms = terms_of(right)
    assert (terms.intercept, labels(terms)) == (intercept, expected.split())


def test_a_key_ignores_the_order_of_variables():
    assert terms_of("a:b").terms[0].key == terms_of("b:a").terms[0].key != terms_of("a:d").terms[0].key


def test_offsets_smooths_and_random_effects_stand_apart():
    terms = terms_of("a * b + offset(log(t)) + s(x, k = 5) + (0 + z | g) - b")
    assert (terms.intercept, labels(terms)) == (True, ["a", "a:b"])
    assert list(map(deparse, terms.offsets)) == ["log(t)"]
    assert list(map(deparse, terms.smooths)) == ["s(x, k = 5)"]
    assert list(map(deparse, terms.variables)) == ["a", "b", "log(t)"]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("(1 | a/b)", [(True, [], "a", True), (True, [], "b:a", True)]),
        ("(1 | a/b/c)", [(True, [], "a", True), (True, [], "b:a", True), (True, [], "c:b:a", True)]),
        ("(1 | a:b) + (1 | b:a)", [(True, [], "a:b", True)]),
        ("(x || g)", [(True, ["x"], "g", False)]),
        ("(1 | g) + (0 + x | g)", [(True, [], "g", True), (False, ["x"], "g", True)]),
        ("s(g, bs = 're')", [(True, [], "g", True)]),
    ],
)
def test_random_effects(right, expected):
    random = terms_of(right).random
    assert [(r.effects.intercept, labels(r.effects), r.group_label, r.correlated) for r in random] == expected


@pytest.mark.parametrize(
    ("right", "words"),
    [("a + a^2", "`I(a^2)`"), ("(a^2 | g)", "`I(a^2)`"), (". - c", "`- c` removes nothing")],
)
def test_parts_that_do_nothing_get_a_caution(right, words):
    (caution,) = terms_of(right).cautions
    assert words in caution


def test_an_ordinary_formula_gets_no_caution():
    assert terms_of("(a + b + c)^2 - a:b - 1").cautions == ()


@pytest.mark.parametrize(
    ("right", "words"),
    [
        ("x + 1 | g", "own parentheses"),
        ("x * (1 | g)", "part of an interaction"),
        ("a:offset(t)", "part of an interaction"),
        ("(a + s(x))^2", "part of an interaction"),
        ("x - offset(t)", "subtracted"),
        ("x - (1 | g)", "subtracted"),
        ("(s(x) | g)", "inside a random effect"),
        ("(0 | g)", "nothing varies"),
        ("(1 | a + b)", "cannot group"),
        ("s(x, g, bs = 're')", "one column"),
        ("offset(a, b)", "one value"),
        ("x / 100", "`100` cannot be a term"),
        ("1 / x", "I(1/x)"),
        ("x^0.5", "I(x^0.5)"),
        ("x^-1", "I(x^-1)"),
        ("-x", "I(-x)"),
        ("a + (x > 2)", "inside `I()`"),
        ("'leaf area'", "`leaf area`"),
        (f"({' + '.join(f'x{i}' for i in range(40))})^20", f"{MAX_TERMS:,} terms"),
    ],
)
def test_what_would_be_misread_is_refused(right, words):
    with pytest.raises(GlmflowError) as caught:
        terms_of(right)
    (fault,) = caught.value.faults
    assert words in fault.cause + fault.mend


def test_a_huge_power_of_few_terms_stops_early():
    assert labels(terms_of("(a + b)^1e15")) == ["a", "b", "a:b"]
