import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from glmflow.terms.smooths.curves import build_curves
from glmflow.terms.smooths.points import distinct_points, equal_cells
from glmflow.terms.smooths.registry import BASES


def curves_of(covariates, kind, k):
    curves = build_curves(*distinct_points(covariates), BASES[kind], k)
    return curves, curves.table[:, curves.position]


@pytest.mark.parametrize("kind", ["tp", "cr", "cc"])
def test_the_ridge_is_the_integral_of_squared_curvature(kind):
    x = np.random.default_rng(1).beta(2, 3, (1, 60))
    curves, values = curves_of(x, kind, 8)
    grid = np.linspace(x.min(), x.max(), 20001)
    bends = np.diff(curves.at(grid[None])[curves.free :], 2)
    penalty = bends @ bends.T
    assert penalty / penalty[0, 0] == pytest.approx(np.eye(len(penalty)), abs=2e-3)
    assert values.sum(axis=1) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("kind", "ends"), [("cr", "natural"), ("cc", "periodic")])
def test_knot_bases_are_scipys_splines(kind, ends):
    x = np.random.default_rng(2).gamma(2, size=(1, 50))
    curves, values = curves_of(x, kind, 7)
    knots = np.quantile(x, np.linspace(0, 1, 7))
    at_knots = curves.at(knots[None])
    if kind == "cc":
        assert curves.at(x + 3 * np.ptp(x)) == pytest.approx(values)
        at_knots[:, -1] = at_knots[:, 0]
    assert CubicSpline(knots, at_knots, axis=1, bc_type=ends)(x[0]) == pytest.approx(values)


@pytest.mark.parametrize("variables", [1, 2])
def test_sampled_knots_ignore_the_order_of_rows(variables):
    rng = np.random.default_rng(3)
    points, order = rng.random((variables, 2500)), rng.permutation(2500)
    assert curves_of(points[:, order], "tp", 12)[1] == pytest.approx(curves_of(points, "tp", 12)[1][:, order])


@pytest.mark.parametrize(
    ("points", "kind"), [(np.indices((9, 9)).reshape(2, -1) * 1.0, "tp"), (np.arange(25.0)[None], "cc")]
)
def test_rounding_cannot_turn_the_columns_of_a_symmetric_design(points, kind):
    nudged = points * (1 + 2**-50)
    assert curves_of(nudged, kind, 13)[1] == pytest.approx(curves_of(points, kind, 13)[1], abs=1e-6)


def test_cells_hold_equal_counts_of_neighbours():
    points = np.indices((8, 8)).reshape(2, -1) * 1.0
    cells = equal_cells(points, 16)
    assert np.bincount(cells).tolist() == [4] * 16
    assert all(np.ptp(points[:, cells == cell], axis=1).tolist() == [1, 1] for cell in range(16))
