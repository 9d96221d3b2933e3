"""The one figure of the first screen: a model's clearest effects, in a single row of panels."""

from collections.abc import Sequence

import numpy as np

from glmflow.report.effects.described import DescribedModel
from glmflow.report.effects.records import EffectCurves, EffectModel, EffectPanel, EffectPoints
from glmflow.report.figures.chart import Panel
from glmflow.report.figures.effects import EffectChart, by_effect, is_mostly_blank, without_noise
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source

MOST_PANELS = 3
MOST_LEVELS = 10  # more are listed down a panel that would fill the screen
LEAST_SHARE = 0.3  # of the axis. Estimates that the data would leave less are drawn without them
HEIGHTS = {1: 190, 2: 175}  # by the number of panels


def headline_figure(source: Source, model: str, variables: Sequence[str] = ()) -> Figure | None:
    """None if the model has no effect to draw. Panels of `variables` come first, in their order."""
    about = next(iter(source.read(EffectModel, [model])), None)
    curves = EffectCurves.read(source.summary, model)
    if about is None or not curves:
        return None
    curves = without_noise(curves.where(curves.view == curves.view[0]))
    panels = source.read(EffectPanel, [model])
    groups = [own for own in by_effect(panels) if _shows_something(own, curves)]
    if not groups:
        return None
    groups.sort(key=lambda own: _priority(own, curves, variables))
    described = DescribedModel.of(source, about)
    points = EffectPoints.read(source.summary, model)
    for room in (MOST_PANELS, MOST_PANELS - 1):  # long labels leave room for only two in a row
        shown = _within(groups, room)
        chart, drawn = EffectChart(source, described, shown, curves, points, plain=True).draw()
        if len(shown) <= (chart.columns or room):
            break
    if drawn.has_points and np.median(list(map(_share_of_axis, chart.panels))) < LEAST_SHARE:
        none = points.where(np.zeros(len(points), bool))
        chart, drawn = EffectChart(source, described, shown, curves, none, plain=True).draw()
    chart.lists_rows = False
    for panel in chart.panels:
        panel.height = HEIGHTS.get(len(shown))
    is_partial = len(shown) < len(panels) or bool(drawn.undrawn)
    return source.figure("finding", chart, source.wording("figures").headline(described, drawn, is_partial))


def _shows_something(group: list[EffectPanel], curves: EffectCurves) -> bool:
    own = curves.where(np.isin(curves.panel, [plan.panel for plan in group]))
    if group[0].x_levels:
        return bool(np.isfinite(own.estimate).any())
    return not all(map(is_mostly_blank, own.split(own.line)))


def _within(groups: list[list[EffectPanel]], room: int) -> list[EffectPanel]:
    shown = groups[0][: MOST_PANELS + 1]
    for group in groups[1:]:
        if len(shown) + len(group) <= room and len(group[0].x_levels) <= MOST_LEVELS:
            shown += group
    return shown


def _share_of_axis(panel: Panel) -> float:
    """How much of the response's axis the estimates and their intervals fill."""
    is_sideways = bool(len(panel.y.levels))
    axis = panel.x if is_sideways else panel.y
    estimated = [(mark.x if is_sideways else mark.y).ravel() for mark in panel.marks if mark.rows is None]
    low, high = axis.span([])
    values = axis.warp(np.concatenate([np.zeros(0), *estimated])).clip(low, high)
    values = values[np.isfinite(values)]
    return float(np.ptp(values) / (high - low)) if len(values) else 1.0


def _priority(
    group: list[EffectPanel], curves: EffectCurves, variables: Sequence[str]
) -> tuple[bool, int, float]:
    """The least is drawn first. An effect is clear if it moves the estimate by many intervals' widths."""
    first = group[0]
    names = {first.x, first.lines, *(name for name, _ in first.conditions)}
    asked = next((place for place, name in enumerate(variables) if name in names), len(variables))
    own = curves.where(np.isin(curves.panel, [plan.panel for plan in group]))
    own = own.where(np.isfinite(own.estimate) & np.isfinite(own.conf_low) & np.isfinite(own.conf_high))
    lines = own.split(own.line) if first.lines_ordered else [own]
    clarity = (np.ptp(one.estimate) / (np.median(one.conf_high - one.conf_low) or 1) for one in lines if one)
    return len(first.x_levels) > MOST_LEVELS, asked, -float(max(clarity, default=0))
