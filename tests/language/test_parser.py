import random
import subprocess
import sys
from contextlib import suppress

import pytest

from glmflow.errors import GlmflowError
from glmflow.language.deparse import deparse
from glmflow.language.parser import MAX_DEPTH, MAX_LENGTH, parse_expression, parse_formula
from glmflow.language.syntax import Call, Formula, Logical, Name, Number, Text, names_in, parts_of
from glmflow.language.terms import expand


def shape(node):
    if not isinstance(node, Call):
        return deparse(node)
    return f"[{node.function} {' '.join(map(shape, node.arguments))}]"


# R: ?Syntax, and as.list(quote(...))
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", "[- [^ x 2]]"),
        ("z^-1", "[^ z [- 1]]"),
        ("2^3^2", "[^ 2 [^ 3 2]]"),
        ("2 ** 3 * 4", "[* [^ 2 3] 4]"),
        ("-a:b", "[: [- a] b]"),
        ("a:b^2", "[: a [^ b 2]]"),
        ("a * b %in% c:d", "[* a [%in% b [: c d]]]"),
        ("a %% b %/% c", "[%/% [%% a b] c]"),
        ("a - b - c", "[- [- a b] c]"),
        ("a / b * c", "[* [/ a b] c]"),
        ("!a == b", "[! [== a b]]"),
        ("!a & b", "[& [! a] b]"),
        ("a * !b + c", "[* a [! [+ b c]]]"),
        ("a | b && c || d", "[|| [| a [&& b c]] d]"),
        ("(1 + x | g)", "[( [| [+ 1 x] g]]"),
        ("case_when(a | b ~ 1, TRUE ~ 2,)", "[case_when [~ [| a b] 1] [~ TRUE 2]]"),
    ],
)
def test_precedence_is_that_of_r(text, expected):
    assert shape(parse_expression(text)) == expected


def test_a_run_of_plus_signs_is_one_call():
    assert shape(parse_expression("a + b + c - d + e")) == "[+ [- [+ a b c] d] e]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1e-8", Number(1e-8)),
        ("5L", Number(5)),
        (".5", Number(0.5)),
        ("Inf", Number(float("inf"))),
        ("TRUE", Logical(True)),
        ("NA", Logical(None)),
        ("T", Name("T")),
        (".", Name(".")),
        ("Sepal.Length", Name("Sepal.Length")),
        ("größe", Name("größe")),
        ("लंबाई", Name("लंबाई")),
        ("`TRUE`", Name("TRUE")),
        ("`area − (cm²)`", Name("area − (cm²)")),
        (r"`a\`b`", Name("a`b")),
        (r"'it\'s \u00e9\\'", Text("it's é\\")),
        ('"1–5 “m”"', Text("1–5 “m”")),
        ("f(x, k = 5)", Call("f", (Name("x"),), (("k", Number(5)),))),
    ],
)
def test_constants_and_names(text, expected):
    assert parse_expression(text) == expected


def test_the_left_side_is_optional():
    assert parse_formula("y ~\n x") == Formula(Name("y"), Name("x"))
    assert parse_formula("~x") == Formula(None, Name("x"))


def test_text_from_a_word_processor_means_what_it_shows():
    pasted = "y\u00a0∼ a − 1 + I(h == “wet” | h ≠ ‘dry’) + I(x ≥ –2)\u200b"
    assert parse_formula(pasted) == parse_formula('y ~ a - 1 + I(h == "wet" | h != "dry") + I(x >= -2)')


def test_every_node_knows_its_place():
    text = "-log( x ) + (`a b`)"
    nodes = [parse_expression(text)]
    for node in nodes:
        nodes.extend(parts_of(node))
    spans = [text[node.excerpt.start : node.excerpt.end] for node in nodes]
    assert spans == [text, "-log( x )", "(`a b`)", "log( x )", "`a b`", "x"]


@pytest.mark.parametrize(
    ("text", "marked", "words"),
    [
        ("y ~ log(x) + sqrt(z", "(", "never closed"),
        ("y ~ x)", ")", "closes nothing"),
        ("y ~ x +", "+", "stops short"),
        ("y ~ a + * b", "*", "missing before"),
        ("y + x", "y + x", "no `~`"),
        ("y = x", "=", "in place of `~`"),
        ("y ~ a ~ b", "~", "one `~`"),
        ("y ~ a, b", ",", "comma"),
        ("y ~ x + body mass index", "body mass index", "`body mass index`"),
        ("y ~ 15N", "15N", "starts with a digit"),
        ("y ~ 2(x)", "(", "sign is missing"),
        ("y ~ d$x", "$", "name alone"),
        ("y ~ splines::ns(x)", "::", "name alone"),
        ("y ~ x[1]", "[", "round parentheses"),
        ("y ~ a × b", "×", "a * b"),
        ("y ~ cover%", "%", "backticks"),
        ("y ~ `a b", "`", "none closes"),
        ("y ~ I(h == “wet)", "“", "quote"),
        ("y ~ I(x<-1)", "<-", "`< -`"),
        ("y ~ I(x => 1)", "=>", "`>=`"),
        ("y ~ I(1 < x < 5)", "1 < x < 5", "`&`"),
        ("y ~ I(a AND b)", "AND", "`&`"),
        ("y ~ s(x, k = 1, k = 2)", "k = 2", "twice"),
        (r"y ~ I(h == 'a\d')", r"'a\d'", "backslash"),
        ("y ~ `^`(a)", "`^`", "not a function"),
    ],
)
def test_a_slip_is_marked_and_explained(text, marked, words):
    with pytest.raises(GlmflowError) as caught:
        parse_formula(text)
    (fault,) = caught.value.faults
    assert text[fault.excerpt.start : fault.excerpt.end] == marked
    assert words in fault.cause + fault.mend


@pytest.mark.parametrize(("text", "words"), [("Native = 1", "`==`"), (" ", "empty"), ("~ x", "Leave out")])
def test_slips_in_an_expression(text, words):
    with pytest.raises(GlmflowError, match=words):
        parse_expression(text)


@pytest.mark.parametrize(
    "text",
    ["(" * 3000 + "x" + ")" * 3000, "-" * 3000 + "x", "x^" * 3000 + "x", "x" * (MAX_LENGTH + 1)],
    ids=len,
)
def test_text_past_a_limit_is_refused(text):
    with pytest.raises(GlmflowError, match=f"{MAX_DEPTH} operations|{MAX_LENGTH:,}"):
        parse_expression(text)


def test_the_deepest_tree_can_be_walked():
    text = "f(k = " * (MAX_DEPTH - 1) + "x" + ")" * (MAX_DEPTH - 1)
    tree = parse_expression(text)
    assert {tree} == {parse_expression(text)}
    assert (deparse(tree), names_in(tree)) == (text, [Name("x")])


def test_a_sum_of_a_thousand_terms():
    text = " + ".join(f"predictor_{i}" for i in range(1000))
    tree = parse_expression(text)
    assert {tree} == {parse_expression(text)}
    assert deparse(tree) == text
    assert len(names_in(tree)) == len(expand(tree).terms) == 1000


def test_any_text_gives_a_tree_that_survives_deparsing_or_a_refusal():
    pieces = [*"ab10.()()+-*/:^|!~=<,`'\\$% “−", "s(", "offset(", "%in%", "(1|g)", "NA", "1e999"]
    draw = random.Random(1)
    trees = []
    for _ in range(3000):
        with suppress(GlmflowError):
            trees.append(parse_formula("~" + "".join(draw.choices(pieces, k=draw.randint(1, 6)))).right)
            expand(trees[-1], ["a", "b"])
    assert len(trees) > 100
    assert [parse_expression(deparse(tree)) for tree in trees] == trees


def test_formulas_are_read_without_numpy():
    code = "import sys, glmflow.language.parser, glmflow.language.terms; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
