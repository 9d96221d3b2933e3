"""Predictions that have coordinates, as maps of the estimate and of its standard error."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.inference.prediction.tables import kept_name
from glmflow.model.record import Record
from glmflow.report.arrays import ColumnArrays
from glmflow.report.effects.described import DescribedModel
from glmflow.report.effects.records import EffectModel
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.maps import aspect_of, map_panel, pooled
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source

TAIL = 0.01  # of the cells, at each end, which a few wild values need not stretch the key to hold
WILD = 3  # times the range of the others


@dataclass(frozen=True)
class MapColumns(Record, frame="prediction_map"):
    east: str
    north: str


@dataclass(frozen=True, eq=False)
class SampledPlaces(ColumnArrays, frame="prediction_sites"):
    east: Array
    north: Array


@dataclass(frozen=True)
class MapFacts:
    is_pooled: bool
    has_sites: bool
    has_outside: bool
    has_blanks: bool
    is_clipped: bool


def prediction_map(source: Source, name: str, rows: pd.DataFrame, model: str | None) -> Figure | None:
    """Of the `rows` of one model or average. `model` is one whose response they share."""
    names = next(iter(source.read(MapColumns)), None)
    if names is None:
        return None
    east, north = (rows[kept_name(own)].to_numpy(float) for own in (names.east, names.north))
    placed = np.isfinite(east + north)
    columns = (rows["estimate"], rows["std_error"], rows["outside"].notna())
    values = [column.to_numpy(float)[placed] for column in columns]
    east, north = east[placed], north[placed]
    if not np.isfinite(values[0]).any() or not (np.ptp(east) or np.ptp(north)):
        return None
    aspect = aspect_of(names.north, north)
    cells, (estimate, std_error, outside) = pooled(east, north, *values, aspect=aspect)

    words = source.wording("predictions")
    about = next((DescribedModel.of(source, own) for own in source.read(EffectModel, [model or ""])), None)
    axes = Axis(source.label(names.east), grid=False), Axis(source.label(names.north), grid=False)
    chart = Chart(columns=2)
    sites = SampledPlaces.read(source.summary)
    is_clipped = False
    for own, part, colour in ((estimate, "estimate", colours.BLUE), (std_error, "error", colours.VERMILION)):
        if not np.isfinite(own).any():
            continue
        limits = _tamed_limits(own[np.isfinite(own)])
        is_clipped |= limits is not None
        key, title = words.key_title(part, about), words.map_title(part)
        panel = map_panel(
            chart, axes, cells, own, key, title=title, aspect=aspect, colour=colour, limits=limits
        )
        x, y = cells.east[outside > 0.5], cells.north[outside > 0.5]
        if cells.width:
            across, up = cells.width / 2, cells.height / 2
            panel.segments(x - across, y - up, x + across, y + up, colours.INK, 0.5, opacity=0.6)
        else:
            panel.points(x, y, colours.INK, 2, 1)
        if cells.width:
            panel.points(sites.east, sites.north, colours.INK, 2.5, 0.7, fit=False)
    facts = MapFacts(
        is_pooled=len(estimate) < len(east),
        has_sites=bool(cells.width and len(sites)),
        has_outside=bool((outside > 0.5).any()),
        has_blanks=bool(np.isnan(estimate).any()),
        is_clipped=is_clipped,
    )
    return source.figure(f"map-{name}", chart, words.map_caption(facts, bool(cells.width)))


def _tamed_limits(values: Array) -> tuple[float, float] | None:
    low, high = np.quantile(values, [TAIL, 1 - TAIL])
    return (low, high) if np.ptp(values) > WILD * (high - low) > 0 else None
