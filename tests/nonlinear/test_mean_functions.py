"""A nonlinear formula's derivatives, and what its form shows."""

import numpy as np
import pytest

from glmflow.language.derivatives import CURVATURES
from glmflow.language.mean_formula import mean_function
from glmflow.language.named_curves import written_out
from glmflow.language.parser import parse_expression

X = np.array([0.2, 0.5, 0.9])


def function_of(text, parameters="ab"):
    return mean_function(written_out(parse_expression(text)), list(parameters), (), {"x"})


@pytest.mark.parametrize(
    "text",
    [
        *(f"a * {name}(b * x)" for name in ("exp", "log", *CURVATURES)),
        "(a * x)^b - a / (b + x)",
        "-a^2 + log(x, base = 1 + b) * a * b / pi",
        "SSgompertz(x, a, 2, b)",
    ],
)
def test_derivatives_agree_with_differences(text):
    function, at, step = function_of(text), np.array([[1.3], [0.7]]), 1e-6
    jet = function.at(list(at), [X], order=2)
    for k in range(2):
        above, below = (
            function.at(list(at + side * np.eye(2)[k, :, None]), [X], 1) for side in (step, -step)
        )
        assert jet.first[k] == pytest.approx((above.value - below.value) / (2 * step), rel=1e-6)
        for j in range(k + 1):
            difference = (above.first[j] - below.first[j]) / (2 * step) + np.zeros(3)
            assert jet.second.get((j, k), 0) + np.zeros(3) == pytest.approx(difference, rel=1e-5, abs=1e-8)


def test_a_power_of_zero_has_the_derivatives_of_its_limit():
    jet = function_of("a * x^b").at([np.ones(1), np.full(1, 0.5)], [np.zeros(1)], order=2)
    assert [jet.value[0], jet.first[1][0], jet.second[1, 1][0]] == [0, 0, 0]


def test_a_function_is_known_however_it_is_spelt():
    named = function_of("SSmicmen(x, a, b)")
    assert named.key == function_of("x / (x + b) * a").key != function_of("SSmicmen(x, b, a)").key
    assert named.linear == (0,)


def test_parameters_that_could_trade_places_are_noticed():
    assert function_of("a * exp(-b * x) + c * exp(-d * x)", "abcd").has_like_parts
    assert not function_of("SSfpl(x, a, b, c, d)", "abcd").has_like_parts
