"""Expected values are R 4's, from evaluating the same text on the columns of `rows()`."""

import numpy as np
import pytest

from glmflow.errors import GlmflowError
from glmflow.language.evaluator import Evaluator, check_functions
from glmflow.language.factors import factor_from_labels
from glmflow.language.parser import parse_expression as parse
from glmflow.language.values import Frame

NA = np.nan


def frame(**columns):
    def typed(cells):
        if not any(isinstance(cell, str) for cell in cells):
            return np.array(cells, dtype=float)
        labels = [cell for cell in cells if cell is not None]
        return factor_from_labels(labels, np.array([-1 if c is None else labels.index(c) for c in cells]))

    length = len(next(iter(columns.values())))
    return Frame({name: typed(cells) for name, cells in columns.items()}, np.arange(1, length + 1), "d.csv")


def rows():
    return Evaluator(
        frame(
            x=[0.5, 1.5, 2.5, 3.5, 12],
            z=[-4, 0, NA, 2, 5],
            p=[0.125, 0.285, 0.5, 0.675, 0.995],
            g=["b", "a", "c", None, "a"],
            year=["2019", "2020", "2021", "2019", "2019"],
        )
    )


def message(action, text):
    with pytest.raises(GlmflowError) as caught:
        action(parse(text))
    return str(caught.value)


NUMBERS = [
    ("x + z + 1", [-2.5, 2.5, NA, 6.5, 18]),
    ("-x^2", [-0.25, -2.25, -6.25, -12.25, -144]),
    ("2^-x", [0.707106781, 0.353553391, 0.176776695, 0.0883883476, 0.000244140625]),
    ("x / 4 - z * 2", [8.125, 0.375, NA, -3.125, -7]),
    ("z %% 3", [2, 0, NA, 2, 2]),
    ("z %/% 3", [-2, 0, NA, 0, 1]),
    ("log(x, 2)", [-1, 0.584962501, 1.32192809, 1.80735492, 3.5849625]),
    ("log(base = 3, x)", [-0.630929754, 0.369070246, 0.834043767, 1.140314, 2.26185951]),
    ("log10(x) + log2(x) + log1p(x)", [-0.895564888, 1.67734449, 2.97263107, 3.85550036, 7.2290931]),
    ("sqrt(x) * exp(-x)", [0.428881942, 0.273277519, 0.129787779, 0.0564941314, 2.12841759e-05]),
    (
        "asin(sqrt(p)) + sin(x * pi) + cos(x)",
        [2.23894969, -0.366111023, 0.984254548, -0.972272972, 2.34388055],
    ),
    ("qlogis(p)", [-1.94591015, -0.919793362, 0, 0.730887509, 5.29330482]),
    ("floor(z / 2) + ceiling(x)", [-1, 2, NA, 5, 14]),
    ("round(x)", [0, 2, 2, 4, 12]),
    ("round(x / 10, 1)", [0, 0.1, 0.2, 0.3, 1.2]),
    ("round(p, 2)", [0.12, 0.28, 0.5, 0.68, 1]),
    ("round(x * 10, -1)", [0, 20, 20, 40, 120]),
    ("pmin(x, z)", [-4, 0, NA, 2, 5]),
    ("pmax(x, z, 2, na.rm = TRUE)", [2, 2, 2.5, 3.5, 12]),
    ('(x > 2) + (g == "b")', [1, 0, 1, NA, 1]),
    ("ifelse(z > 0, x, NA)", [NA, NA, NA, 3.5, 12]),
    ("ifelse(z > 0, log(z), 0)", [0, 0, NA, 0.693147181, 1.60943791]),
    ("cut(x, seq(0, 4, by = 2), labels = FALSE)", [1, 1, 2, 2, NA]),
    ("scale(z)", [-1.25830574, -0.198679854, NA, 0.331133089, 1.1258525]),
    ("scale(x, scale = FALSE)", [-3.5, -2.5, -1.5, -0.5, 8]),
    ("scale(x, center = FALSE)", [0.0778498944, 0.233549683, 0.389249472, 0.544949261, 1.86839747]),
    (
        "(z - mean(z, na.rm = TRUE)) / sd(z, na.rm = TRUE)",
        [-1.25830574, -0.198679854, NA, 0.331133089, 1.1258525],
    ),
    ("x - median(x) + min(x) * max(x) / sum(x)", [-1.7, -0.7, 0.3, 1.3, 9.8]),
    # These follow the documented definitions, where R has none or differs.
    ("case_when(z < 0 ~ 1, z < 3 ~ 2, TRUE ~ 3)", [1, 2, 3, 2, 3]),
    ("case_when(z <= 0 ~ 0, log(z) > 1 ~ log(z))", [0, 0, NA, NA, np.log(5)]),
    ("case_when(z > 0 ~ z, .default = -1)", [-1, -1, -1, 2, 5]),
    ("z - mean(z)", [-4.75, -0.75, NA, 1.25, 4.25]),
    ("as.numeric(year)", [2019, 2020, 2021, 2019, 2019]),
    ("squeeze(x, 0, 12)", (np.array([0.5, 1.5, 2.5, 3.5, 12]) / 12 * 4 + 0.5) / 5),
    ("7", [7] * 5),
    ('as.Date("2020-01-01")', [18262] * 5),
]
TRUTHS = [
    ("x > 2 & z > 0", "FF-TT"),
    ("x > 2 | z > 0", "FFTTT"),
    ("!z", "FT-FF"),
    ("is.na(z) | F", "FFTFF"),
    ("z %in% c(-4, NA)", "TFTFF"),
    ("z %in% 0:5", "FTFTT"),
    ('g %in% c("a", "c")', "FTTFT"),
    ('g != "a"', "TFT-F"),
    ("z > 0 & log(z) > 1", "FF-FT"),
    ('as.Date(z + 18262) >= "2020-01-01"', "FT-TT"),
    ("year >= 2020", "FTTFF"),
    ("year %in% c(2019, 2021)", "TFTTT"),
    ('x == "1.5"', "FTFFF"),
]
FACTORS = [
    ('ifelse(x > 2, "late", "Early")', ["Early", "late"], [0, 0, 1, 1, 1]),
    ("ifelse(x > 2, g, NA)", ["a", "c"], [-1, -1, 1, -1, 0]),
    ("factor(z)", ["-4", "0", "2", "5"], [0, 1, -1, 2, 3]),
    ("factor(x * 40000)", ["20000", "60000", "1e+05", "140000", "480000"], [0, 1, 2, 3, 4]),
    ('factor(g, levels = c("c", "a", "b"), labels = c("u", "v", "u"))', ["u", "v"], [0, 1, 0, -1, 1]),
    ('relevel(factor(g), ref = "b")', ["b", "a", "c"], [0, 1, 2, -1, 1]),
    ("factor(factor(g):factor(x > 2))", ["a:FALSE", "a:TRUE", "b:FALSE", "c:TRUE"], [2, 0, 3, -1, 1]),
    ("cut(x, 3)", ["(0.488,4.33]", "(8.17,12]"], [0, 0, 0, 0, 1]),
    (
        "cut(x * 1000, c(0, 1500, 2500, 20000))",
        ["(0,1.5e+03]", "(1.5e+03,2.5e+03]", "(2.5e+03,2e+04]"],
        [0, 0, 1, 2, 2],
    ),
    ("cut(z, c(-Inf, 0, Inf))", ["(-Inf,0]", "(0, Inf]"], [0, 0, -1, 1, 1]),
    ("cut(z, c(0, 2, Inf), right = FALSE)", ["[0,2)", "[2,Inf)"], [-1, 0, -1, 1, 1]),
    ("cut(x, c(0.5, 2.5, 12), include.lowest = TRUE)", ["[0.5,2.5]", "(2.5,12]"], [0, 0, 0, 1, 1]),
    (
        "cut(x, c(0.5, 2.5, 12), right = FALSE, include.lowest = T)",
        ["[0.5,2.5)", "[2.5,12]"],
        [0, 0, 1, 1, 1],
    ),
    ("cut(x, c(0, 1.5001, 1.5002, 12))", ["(0,1.5001]", "(1.5002,12]"], [0, 0, 1, 1, 1]),
]


@pytest.mark.parametrize(("text", "expected"), NUMBERS, ids=[case[0] for case in NUMBERS])
def test_numbers(text, expected):
    np.testing.assert_allclose(rows().value(parse(text)), expected, rtol=1e-8)


@pytest.mark.parametrize(("text", "expected"), TRUTHS)
def test_logic_has_three_values(text, expected):
    evaluator = rows()
    assert evaluator.value(parse(text)).logical
    assert "".join({0: "F", 1: "T"}.get(v, "-") for v in evaluator.numbers(parse(text))) == expected


@pytest.mark.parametrize(("text", "levels", "codes"), FACTORS)
def test_factors(text, levels, codes):
    factor = rows().value(parse(text))
    assert (list(factor.levels), list(factor.codes)) == (levels, codes)


def test_levels_sort_without_regard_to_case_or_accents_and_numbers_by_value():
    assert factor_from_labels(["Zea", "\u00c9rable", "alder"], np.arange(3)).levels == (
        "alder",
        "\u00c9rable",
        "Zea",
    )
    assert factor_from_labels(["10", "9", "-1"], np.arange(3)).levels == ("-1", "9", "10")


def test_poly_keeps_its_basis_on_new_rows():
    # R: P <- poly(x, 3); P[1, ]; predict(P, c(1, 20))
    evaluator, basis = rows(), parse("poly(x, 3)")
    assert evaluator.value(basis).suffixes == ("1", "2", "3")
    np.testing.assert_allclose(evaluator.value(basis).values[:, 0], [-0.379628301, 0.640454774, -0.456516346])
    expected = [[-0.325395687, 1.73544366, NA], [0.366364738, 7.17145303, NA], [0.21241784, 131.681274, NA]]
    np.testing.assert_allclose(evaluator.on(frame(x=[1, 20, NA])).value(basis).values, expected)


@pytest.mark.parametrize(
    ("text", "expected"), [("poly(x, 2, raw = TRUE)", [12, 144]), ("cbind(x, 20 - x)", [12, 8])]
)
def test_matrices(text, expected):
    assert list(rows().value(parse(text)).values[:, -1]) == expected


@pytest.mark.parametrize(
    "text", ["scale(x)", "x - mean(x + 0 * z)", "squeeze(x, 0, 12)", 'g == "a"', "x * pi"]
)
def test_one_new_row_gets_the_value_that_it_had_in_fitting(text):
    evaluator = rows()
    new = evaluator.on(frame(x=[2.5], g=["c"], pi=[3]))
    assert new.numbers(parse(text)) == evaluator.numbers(parse(text))[2]


@pytest.mark.parametrize("text", ["g", "cut(x, 3)", "factor(x)", "x > 2", "year", "g:year"])
def test_new_rows_get_the_levels_of_the_rows_fitted(text):
    evaluator = rows()
    fitted = evaluator.value(parse(text))
    new = evaluator.on(frame(x=[12, NA], g=["a", None], year=[2019, NA])).value(parse(text))
    assert (new.levels, list(new.codes)) == (fitted.levels, [fitted.codes[-1], -1])


def test_a_level_not_fitted_is_refused():
    assert "d.csv, row 2: `g` is `new`" in message(rows().on(frame(g=["a", "new"])).value, "g")


def test_a_column_named_like_a_constant_wins():
    assert list(Evaluator(frame(T=[4, 5])).value(parse("T + F"))) == [4, 5]


@pytest.mark.parametrize(
    "text",
    [
        "log(z)",
        "log(z) > 1",
        "is.na(log(z))",
        "log(z) %in% c(1, 2)",
        "exp(log(z))",
        "log(z)^0",
        "pmax(log(z), 0, na.rm = TRUE)",
        "ifelse(log(z) > 0, 1, 2)",
        "ifelse(x < 1, log(z), 2)",
        "case_when(log(z) > 0 ~ 1, TRUE ~ 2)",
        "x - mean(log(z))",
        "cut(log(z), 2)",
        "scale(log(z))",
        "poly(log(z), 2)",
    ],
)
def test_a_value_that_is_not_finite_is_refused_and_never_missing(text):
    assert not rows().missing(parse(text))[[0, 1, 3, 4]].any()
    assert "d.csv, row 1: `log(z)` is not a finite number where `z` is -4." in message(rows().value, text)


def test_a_row_that_is_missing_anyway_is_not_refused():
    assert list(rows().missing(parse("1 / (x - 2.5) + z"))) == [False, False, True, False, False]
    assert np.isnan(rows().value(parse("1 / (x - 2.5) + z"))[2])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 / z", "row 2"),
        ("ifelse(x > 3, Inf, 1)", "row 4"),
        ("g * 2", "`g` is a factor"),
        ("year - 2000", "as.numeric(year)"),
        ("mean(g)", "`g` is a factor"),
        ('g == "A"', 'Write "a"'),
        ('g %in% c("a", "d")', "no level `d`"),
        ("year == 2018", "no level `2018`"),
        ("g == TRUE", "no level `TRUE`"),
        ('g > "a"', "not text"),
        ('x == "big"', "numbers with text"),
        ("as.numeric(g)", "row 1: `g` is `b`"),
        ('factor(g, levels = c("a", "b"))', "row 3: `g` is `c`"),
        ('ifelse(x > 3, "NA", x)', "without quotes"),
        ("squeeze(x, 0, 10)", "row 5"),
        ("poly(x, 5)", "6 different values"),
        ("poly(x, z)", "fixed value"),
        ("2 * poly(x, 2)", "several columns"),
        ("scale(0 * x + 0.1)", "cannot be scaled"),
        ("cut(x, c(1, 1, 2))", "must all differ"),
        ('cut(x, c(0, 1, 20), labels = "a")', "1 labels for 2 levels"),
        ("x %in% 1:1e9", "sequence"),
        ("x %in% z", "fixed value"),
    ],
)
def test_traps_are_refused(text, words):
    assert words in message(rows().value, text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sqr(x)", "`sqrt`"),
        ("ln(x)", "`log`"),
        ('system("ls")', "no function `system`"),
        ("x == c(1, 2)", "%in%"),
        ("x == 1:3", "%in%"),
        ("x > 2020-01-31", "without quotes"),
        ("x == NA", "is.na"),
        ("max(x, 0)", "pmax"),
        ("mean(x, narm = TRUE)", "`na.rm`"),
        ("mean(x, na.rm = 2)", "TRUE or FALSE"),
        ("ifelse(x > 1, 2)", "`no`"),
        ("I(x = 1)", "`==`"),
        ("case_when(x > 1, 2)", "condition ~ value"),
        ("log(a ~ b)", "case_when"),
        ("cut(x, seq(1))", "`seq` takes"),
    ],
)
def test_wrong_calls_are_refused_without_data(text, words):
    assert words in message(check_functions, text)
