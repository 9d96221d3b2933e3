"""Each smooth of a model: a curve over its partial residuals, or a map."""

import numpy as np
import pandas as pd

from glmflow.report import numbers
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.sets import Row
from glmflow.report.source import Source

ALIKE = 2  # two axes whose ranges are within this factor are drawn to one scale


def curves_chart(source: Source, panels: list[Row]) -> Chart:
    # A curve that multiplies a number has units of its own.
    chart = Chart(share_y=not any(map(_is_slope, panels)))
    for about in panels:
        curve, points = (_of(source, name, about) for name in ("smooth_curves", "smooth_points"))
        up = f"Slope of {source.label(about['by'])}" if _is_slope(about) else "Partial effect"
        panel = chart.panel(
            Axis(source.label(about["x"]), dates=about["x_is_date"]), up, _title(source, about)
        )
        panel.rule(y=0)
        colour = source.colour(about["model"])
        x, y = points["x"].to_numpy(), points["y"].to_numpy()
        far = _outlying(y)
        panel.points(x[~far], y[~far])
        panel.points(x[far], y[far], size=4, fit=False)
        panel.band(curve["x"], curve["conf_low"], curve["conf_high"], colour)
        panel.line(curve["x"], curve["estimate"], colour)
    return chart


def maps_chart(source: Source, panels: list[Row]) -> Chart:
    chart = Chart(columns=min(2, len(panels)) or None)
    grids = [_of(source, "smooth_maps", about) for about in panels]
    reach = max((grid["estimate"].abs().max() for grid in grids), default=0) or 1
    for about, grid in zip(panels, grids, strict=True):
        half_x, half_y = (np.diff(np.unique(grid[name])).mean() / 2 for name in "xy")
        across, up = (
            Axis(source.label(about[name]), dates=about[f"{name}_is_date"], grid=False) for name in "xy"
        )
        alike = 1 / ALIKE < half_x / half_y < ALIKE
        panel = chart.panel(across, up, _title(source, about), 420 if len(panels) == 1 else 300, alike)
        x, y, estimate = grid[["x", "y", "estimate"]].to_numpy().T
        panel.boxes(x - half_x, y - half_y, x + half_x, y + half_y, colours.shades(0.9 * estimate / reach))
        sites = _of(source, "smooth_points", about)
        panel.points(sites["x"], sites["y"], colours.INK, size=2, opacity=0.5)
    for share in (-1, -0.5, 0.5, 1) if panels else ():
        chart.key(numbers.significant(share * reach, 2), colours.shades(0.9 * share)[0], "boxes")
    return chart


def _of(source: Source, name: str, about: Row) -> pd.DataFrame:
    frame = source.summary.details[name]
    own: pd.DataFrame = frame.loc[frame["panel"] == about["panel"]]
    return own


def _is_slope(about: Row) -> bool:
    return bool(about["by"]) and not about["level"]


def _title(source: Source, about: Row) -> str:
    return f"{source.label(about['by'])}: {about['level']}" if about["level"] else about["term"]


def _outlying(values: np.ndarray) -> np.ndarray:
    """Points that would squash the curve if the axis stretched to hold them."""
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [0.05, 0.95]) if len(finite) else (0, 0)
    return np.asarray(~(np.abs(values - (low + high) / 2) <= 1.5 * (high - low)))
