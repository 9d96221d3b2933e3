import pytest

from glmflow.language.deparse import deparse, quote_name
from glmflow.language.parser import parse_expression

# R: deparse(str2lang(text), backtick = TRUE, control = NULL)
CASES = [
    ("I(x ** 2)", "I(x^2)"),
    ("I(week>2)", "I(week > 2)"),
    ("poly(dens,2L)", "poly(dens, 2)"),
    ("poly(degree=2,x)", "poly(degree = 2, x)"),
    ("I(1 / y)", "I(1/y)"),
    ("I(- x*(a+b))", "I(-x * (a + b))"),
    ("I(a %% 2==0&! b)", "I(a%%2 == 0 & !b)"),
    ("I(a%in%c('x',NA))", 'I(a %in% c("x", NA))'),
    ("factor(a : b)", "factor(a:b)"),
    ("log(`count`+0.00000001)", "log(count + 1e-08)"),
    ("log(`leaf area`)", "log(`leaf area`)"),
    ("c(1e4,100000,120000,1e-3,.0001,1.50,-Inf)", "c(10000, 1e+05, 120000, 0.001, 1e-04, 1.5, -Inf)"),
    ("0.1234567890123456789", "0.123456789012346"),
    ("'say \"a\"'", r'"say \"a\""'),
]


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_expressions_are_written_as_r_writes_them(text, expected):
    assert deparse(parse_expression(text)) == expected


@pytest.mark.parametrize("name", ["x", "Sepal.Length", "a_1", ".a", "größe", "T"])
def test_plain_names_stay_bare(name):
    assert quote_name(name) == name


@pytest.mark.parametrize("name", ["a b", "15N", "_a", ".5a", "cm²", "a-b", "in", "NA", "TRUE"])
def test_other_names_get_backticks(name):
    assert quote_name(name) == f"`{name}`"
