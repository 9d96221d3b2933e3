"""A smooth's shape on the link scale: a curve with its band and partial residuals, or a map."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.inference.smooths.fitted import FittedSmooth, WorkingRows
from glmflow.model.drawn_rows import NO_ROW

CURVE_POINTS = 100
LINE_POINTS = 40  # of one among many
MAP_SIDE = 40
TOO_FAR = 0.1  # of the map's side: further than this from any row, nothing is drawn
MOST_POINTS = 400

Cells = dict[str, Array | Index]


def curve(one: FittedSmooth, confidence: float) -> Cells:
    x = np.linspace(one.covariates.min(), one.covariates.max(), max(CURVE_POINTS, 3 * one.smooth.call.k))
    weights = np.zeros((len(x), len(one.model.x)))
    weights[:, one.columns] = one.smooth.basis.at(x[None]).T
    found = one.model.uncertainty.linear(weights)
    low, high = found.limits(confidence)
    return {"x": x, "estimate": found.value, "conf_low": low, "conf_high": high, "line": np.zeros(len(x))}


def group_curves(one: FittedSmooth) -> Cells:
    """A line for each group of a smooth that has them, over the group's own range."""
    x, codes = one.arguments
    grids = {code: _grid(x[codes == code]) for code in np.unique(codes)}
    return _lines(
        [(grid, one.at(np.array([grid, np.full(len(grid), code)]))) for code, grid in grids.items()]
    )


def level_curves(levels: list[FittedSmooth]) -> Cells:
    """A line for each of these smooths."""
    grids = [_grid(one.covariates[0]) for one in levels]
    return _lines([(grid, one.at(grid[None])) for one, grid in zip(levels, grids, strict=True)])


def _grid(x: Array) -> Array:
    return np.linspace(x.min(), x.max(), LINE_POINTS)


def _lines(lines: list[tuple[Array, Array]]) -> Cells:
    x, estimate = np.hstack(lines)
    line = np.repeat(np.arange(len(lines), dtype=float), LINE_POINTS)
    return {"x": x, "estimate": estimate, "conf_low": np.nan * x, "conf_high": np.nan * x, "line": line}


def partial_residuals(one: FittedSmooth, rows: WorkingRows) -> Cells:
    """The curve plus the working residuals, pooled over `rows` neighbours where one row says too little."""
    family = one.model.family
    order = np.argsort(one.covariates[0], kind="stable")
    own = one.rows[order]
    # Observed curvature can be near zero in any row, which would throw its residual far away.
    weights = rows.weights[own] if family.has_deviance else np.full(len(own), rows.weights[own].mean())
    weights = weights * one.multiplier[own] ** 2
    pooled = len(own) / MOST_POINTS
    scaled = one.smooth.call.by is not None and one.smooth.level is None
    if family.support.measure != "density" or scaled:
        pooled = max(pooled, min(len(own) / 20, 10 if scaled else 2 / max(float(np.median(weights)), 0.1)))
    size = int(np.ceil(pooled))
    pools = np.arange(len(own)) * (len(own) // size) // len(own)
    x = np.bincount(pools, one.covariates[0, order]) / np.bincount(pools)
    with np.errstate(all="ignore"):
        residuals = np.bincount(pools, rows.scores[own] * one.multiplier[own]) / np.bincount(pools, weights)
    fitted = one.at(x[None])
    numbers = one.model.sample.frame.rows[own] if size == 1 else np.full(len(x), NO_ROW)
    return {"x": x, "y": fitted + residuals, "rows": np.full(len(x), float(size)), "row": numbers}


def surface(one: FittedSmooth, third: float | None = None) -> Cells:
    """Its value at the centres of a grid's cells, missing where no row is near.

    A smooth of three variables is cut at a value of the `third`.
    """
    from scipy.ndimage import distance_transform_edt

    plane = one.covariates[:2]
    low = plane.min(axis=1, keepdims=True)
    side = np.ptp(plane, axis=1, keepdims=True)
    side = np.where(side > 0, side, 1)
    grid = np.indices((MAP_SIDE, MAP_SIDE)).reshape(2, -1)
    occupied = np.zeros((MAP_SIDE, MAP_SIDE), bool)
    occupied[*np.minimum((plane - low) / side * MAP_SIDE, MAP_SIDE - 1).astype(int)] = True
    near = distance_transform_edt(~occupied).ravel() <= round(TOO_FAR * MAP_SIDE)
    centres = low + side * (grid + 0.5) / MAP_SIDE
    estimate = one.at(centres if third is None else np.vstack([centres, np.full(len(near), third)]))
    return {"x": centres[0], "y": centres[1], "estimate": np.where(near, estimate, np.nan)}


def sites(one: FittedSmooth) -> Cells:
    """Where the rows lie on a map, thinned."""
    stride = 1 + len(one.rows) // (2 * MOST_POINTS)
    x, y = one.covariates[:2, ::stride]
    return {"x": x, "y": y, "rows": np.ones(len(x)), "row": one.model.sample.frame.rows[one.rows[::stride]]}
