import numpy as np
import pytest

from glmflow.engine.linalg import inverse_root
from glmflow.engine.newton import damped_newton
from glmflow.engine.newton_step import NewtonStep


def maximise(derivatives, starts):
    """`derivatives(x)` gives the value, slope and second derivative of a function of one number."""

    def step_at(x, members):
        value, slope, second = derivatives(x[:, 0])
        roots = inverse_root(-second[:, None, None], np.ones(x.shape, bool))[0]
        return NewtonStep.solving(roots, value, slope[:, None], resolution=1e-10)

    with np.errstate(all="ignore"):
        return damped_newton(step_at, np.array(starts, float)[:, None])


def test_the_line_search_saves_steps_that_would_diverge():
    # Newton's own steps on -sqrt(1 + x^2) go from x to -x^3.
    def derivatives(x):
        root = np.hypot(1, x)
        return -root, -x / root, -(root**-3)

    optimum = maximise(derivatives, [0, 0.5, 1.5, -40])
    assert optimum.converged.all() and not optimum.drifting.any()
    assert optimum.x[:, 0] == pytest.approx([0] * 4, abs=1e-6)


def test_a_start_with_no_value_fails_alone():
    optimum = maximise(lambda x: (np.log(x) - x, 1 / x - 1, -(x**-2)), [-1, 3, 0.01])
    assert optimum.converged.tolist() == [False, True, True]
    assert optimum.value == pytest.approx([-np.inf, -1, -1])


def test_a_supremum_at_infinity_is_drifting():
    optimum = maximise(lambda x: (-np.exp(-x), np.exp(-x), -np.exp(-x)), [0])
    assert optimum.converged[0] and optimum.drifting[0]
    assert optimum.value[0] == pytest.approx(0, abs=1e-9)
