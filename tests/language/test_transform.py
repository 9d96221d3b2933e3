"""Expected Jacobians are derivatives worked out on paper."""

import numpy as np
import pytest

from glmflow.language.evaluator import Evaluator
from glmflow.language.parser import parse_expression as parse
from glmflow.language.transform import transform_of
from glmflow.language.values import Frame

Y = np.array([0.02, 0.3, 0.55, 0.7, 0.9])


def transformed(text, y=Y):
    y = np.array(y, dtype=float)
    evaluator = Evaluator(Frame({"y": y, "x": y + 1}, np.arange(1, len(y) + 1), "d.csv"))
    return transform_of(parse(text), evaluator), evaluator


@pytest.mark.parametrize(
    ("text", "slope"),
    [
        ("y", np.ones(5)),
        ("I(-y)", -np.ones(5)),
        ("log(y)", 1 / Y),
        ("log10(y)", 1 / Y / np.log(10)),
        ("log(y, 0.5)", 1 / Y / np.log(0.5)),
        ("log(y + 1e-8)", 1 / (Y + 1e-8)),
        ("log1p(y)", 1 / (1 + Y)),
        ("sqrt(y)", 0.5 / np.sqrt(Y)),
        ("I(1 / y)", -1 / Y**2),
        ("I((y^0.3 - 1) / 0.3)", Y**-0.7),
        ("I(2^y)", 2**Y * np.log(2)),
        ("abs(y - 3)", -np.ones(5)),
        ("asin(sqrt(y))", 0.5 / np.sqrt(Y * (1 - Y))),
        ("log(y / (1 - y))", 1 / (Y * (1 - Y))),
        ("qlogis(y)", 1 / (Y * (1 - Y))),
        ("scale(log(y))", 1 / Y / np.log(Y).std(ddof=1)),
        ("I((y - mean(y)) / sd(x) * pi)", np.full(5, np.pi / Y.std(ddof=1))),
        ("squeeze(y, 0, 2)", np.full(5, 0.4)),
    ],
)
def test_a_monotone_left_side_has_a_jacobian_and_an_inverse(text, slope):
    transform, evaluator = transformed(text)
    assert (transform.column, transform.note) == ("y", "")
    np.testing.assert_allclose(transform.log_jacobian, np.log(np.abs(slope)), atol=1e-12)
    values = evaluator.numbers(parse(text))
    np.testing.assert_allclose(transform.inverse(values), Y, rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("sqrt(y)", [-1, 0, 0.01, 30, np.nan], [0, 0, 1e-4, 900, np.nan]),
        ("I(y^2)", [-1, 100], [0, 10]),
        ("I(1 / y)", [-1, 0.1, 1e6], [np.inf, 10, 1e-6]),
        ("log(y + 1)", [-3, 40], [np.expm1(-3), np.expm1(40)]),
        ("I(2 * y + 1)", [-7, 7], [-4, 3]),
        ("asin(sqrt(y))", [-0.1, 2], [0, 1]),
        ("log(y / (1 - y))", [-20, 20], [1 / (1 + np.exp(20)), 1 / (1 + np.exp(-20))]),
        ("I(y / (1 + y))", [-1, 0.99], [-0.5, 99]),
    ],
)
def test_the_inverse_reaches_past_the_data_and_stops_at_the_end_of_its_range(text, values, expected):
    np.testing.assert_allclose(transformed(text)[0].inverse(np.array(values)), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "y", "column", "words"),
    [
        ("I(y / x)", Y, None, "several columns"),
        ("I(y^2)", [-1, 2, 3], None, "not monotone"),
        ("I(1 / y)", [-1, 2, 3], None, "not monotone"),
        ("I(1 / y)", [-1e-9, 2, 3], None, "not monotone"),
        ("abs(y)", [-0.001, 2, 3], None, "not monotone"),
        ("I(0 * y)", Y, None, "not monotone"),
        ("round(y)", Y, None, "`round`"),
        ("I(y > 0.5)", Y, None, "`>`"),
        ("cbind(y, 1 - y)", Y, None, "`cbind`"),
        ("sqrt(y)", [0, 1, 2], "y", "not finite where y is 0"),
        ("I(y^3)", [-1, 0, 2], "y", "not finite"),
        ("log(y + 0.49)", [0, 1, 2], "y", "constant"),
        ("log10(0.01 + y)", [0, 1, 2], "y", "constant"),
        ("log1p(y)", [0, 3, 4], "y", "constant"),
        ("qlogis(y + 1e-8)", [0, 0.1, 0.5], "y", "has zeros"),
        ("logit(y - 1e-8)", [0.1, 0.5, 1], "y", "has ones"),
        ("log((y + 1e-8) / (100 - y + 1e-8))", [10, 50, 100], "y", "values of 100"),
        ("sqrt(y + 1e-8)", [0, 1, 2], "y", "constant"),
        ("I((y + 1e-8)^0.2)", [0, 1, 2], "y", "constant"),
        ("I(1 / (y + 1e-8))", [0, 1, 2], "y", "constant"),
        ("scale(log2(1000 * y + 1))", [0, 1, 2], "y", "constant"),
    ],
)
def test_a_response_of_its_own_says_why(text, y, column, words):
    transform, _ = transformed(text, y)
    assert transform.log_jacobian is None
    assert transform.column == column
    assert words in transform.note


@pytest.mark.parametrize(("constant", "least"), [(0.5, 1), (0.1, 0.2), (1, 2)])
def test_a_constant_of_half_the_least_value_still_ranks(constant, least):
    transform, _ = transformed(f"log(y + {constant})", [0, least, 5])
    assert transform.log_jacobian[0] == pytest.approx(-np.log(constant))


@pytest.mark.parametrize(
    "text", ["sqrt(y + 0.375)", "I(1 / (y + 1))", "qlogis((y + 1) / 7)", "I((y + 0.01)^2)"]
)
def test_the_usual_constants_still_rank(text):
    assert transformed(text, [0, 1, 5])[0].log_jacobian is not None


def test_only_the_log_of_the_column_itself_gives_geometric_means():
    texts = ["log(y)", "I(log10(y))", "log(y + 1)", "sqrt(y)", "y"]
    assert [transformed(text)[0].is_log for text in texts] == [True, True, False, False, False]
