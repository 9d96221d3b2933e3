"""Effect plots: the expected response along each predictor, over the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, evenly_spread
from glmflow.report.effects.described import DescribedModel, labelled, value_text
from glmflow.report.effects.records import EffectCurves, EffectPanel, EffectPoints, is_undetermined
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.chart import Panel
from glmflow.report.figures.effect_scales import response_range, shared_where_alike, usual_width
from glmflow.report.source import Source

MOST_COLOURS = 6
LONG_LABEL = 45  # letters, past which a response needs taller panels
MOST_UPRIGHT = 8
NARROW_LETTERS = 22  # levels with longer names in all would be turned on end in a third of the page
UPRIGHT_LETTERS = 30  # levels whose names are longer than this in all are listed down the side
WIDE_RANGE = 50  # a ratio model whose values span this factor gets a log axis
MOST_WEIGHED = 300  # points that are sized by their trials, or shaped by their line


@dataclass(frozen=True)
class DrawnEffects:
    """What the caption of an effect plot must explain."""

    has_parts: bool
    has_points: bool
    has_prediction: bool
    has_blanks: bool  # in the estimates
    gaps: list[str]  # why a line or its band is missing in places
    is_adjusted: bool
    scales_differ: bool
    is_vague: bool  # whether its intervals are wider than the data
    undrawn: list[object]


class EffectChart:
    """A panel for each predictor or interaction of one model, in each view that varies along it.

    A `plain` one is fit for a paper: it has no prediction limits, and no labels on its points.
    """

    def __init__(
        self,
        source: Source,
        model: DescribedModel,
        panels: Sequence[EffectPanel],
        curves: EffectCurves,
        points: EffectPoints,
        plain: bool = False,
    ) -> None:
        self.source = source
        self.words = source.wording("effects")
        self.model = model
        self.panels = panels
        numbers = [plan.panel for plan in panels]
        self.curves = without_noise(curves.where(np.isin(curves.panel, numbers)))
        self.points = _on_known_curves(points.where(np.isin(points.panel, numbers)), self.curves, panels)
        self.plain = plain
        self.views: list[str] = list(dict.fromkeys(self.curves.view.tolist()))
        self._has_prediction = False
        self._scales_differ = False
        self._coloured = {plan.lines for plan in panels if 0 < len(plan.line_levels) <= MOST_COLOURS}
        self._level_colours: dict[tuple[str, str], str] = {}
        # Beside levels that have colours, the model's own would be read as a level's.
        self._colour = colours.INK if self._coloured else source.colour(model.about.model)

    def draw(self) -> tuple[Chart, DrawnEffects]:
        upright = not any(is_sideways(plan.x_levels) for plan in self.panels)
        chart = Chart(aligned=upright, labels_rows=not self.plain)
        chart.variables = [name for plan in self.panels for name in (plan.x, plan.lines)]
        for view in self.views:
            curves = self.curves.where(self.curves.view == view)
            plans = [plan for plan in self.panels if plan.panel in curves.panel]
            for plan, axis in zip(plans, self._response_axes(view, plans, curves), strict=True):
                self._add_panel(chart, plan, view, curves.where(curves.panel == plan.panel), axis)
        if not (upright and self._fits_narrow_panels()):
            chart.columns = min(2, len(chart.panels))
        drawn = DrawnEffects(
            has_parts=len(self.views) > 1,
            has_points=bool(self.points),
            has_prediction=self._has_prediction,
            has_blanks=bool(np.isnan(self.curves.estimate).any()),
            gaps=list(dict.fromkeys(note for note in self.curves.note if isinstance(note, str))),
            is_adjusted=any(plan.adjusted for plan in self.panels),
            scales_differ=self._scales_differ,
            is_vague=self._is_vague(),
            undrawn=[self.source.label(variable) for variable in self.model.about.undrawn_names],
        )
        return chart, drawn

    def _is_vague(self) -> bool:
        whole = self.curves.where(self.curves.view == "expected")
        values = self.points.y[np.isfinite(self.points.y)]
        return len(values) > 0 and bool(
            usual_width(np.array([whole.conf_low, whole.conf_high])) > np.ptp(values)
        )

    def _wants_log_axis(self) -> bool:
        if self.model.about.measure == "hazard":
            return True
        if not self.points or not self.model.about.is_logged:
            return False
        values = np.r_[self.points.y, self.curves.estimate]
        values = values[np.isfinite(values)]
        return bool(len(values) and 0 < values.min() * WIDE_RANGE < values.max())

    def _fits_narrow_panels(self) -> bool:
        letters = max(sum(map(len, plan.x_levels)) for plan in self.panels)
        label = self.words.response_axis(self.model, self.views[0])
        return letters <= NARROW_LETTERS and len(str(label)) <= LONG_LABEL

    def _response_axes(self, view: str, plans: list[EffectPanel], curves: EffectCurves) -> list[Axis]:
        """The panels that split one interaction always share theirs."""
        label = self.words.response_axis(self.model, view)
        is_whole = view == "expected"
        axis = Axis(label, log=self._wants_log_axis()) if is_whole else Axis(label, limits=(0, None))
        groups = by_effect(plans)
        ranges = []
        for group in groups:
            numbers = [plan.panel for plan in group]
            values = self.points.y[np.isin(self.points.panel, numbers) & is_whole]
            own = curves.where(np.isin(curves.panel, numbers))
            ranges.append(response_range(axis, own, values, self._shows_predictions(group[0])))
        shared = [tuple(axis.unwarp(own).tolist()) for own in shared_where_alike(ranges)]
        self._scales_differ |= len(set(shared)) > 1
        holds = {plan.panel: own for group, own in zip(groups, shared, strict=True) for plan in group}
        return [replace(axis, holds=holds[plan.panel]) for plan in plans]

    def _shows_predictions(self, plan: EffectPanel) -> bool:
        """Those of several curves would tangle."""
        return not self.plain and (bool(plan.x_levels) or len(plan.line_levels) <= 1)

    def _empty_panel(self, chart: Chart, plan: EffectPanel, response: Axis) -> Panel:
        levels = [value_text(level) for level in plan.x_levels]
        alike = [other.panel for other in self.panels if other.x == plan.x]
        along = self.curves.x[np.isin(self.curves.panel, alike)]
        predictor = Axis(
            self.source.label(plan.x),
            levels,
            log=plan.log_x,
            dates=plan.is_date and not levels,
            whole=plan.is_whole,
            holds=(along.min(), along.max()),
        )
        names_colours = len(self._coloured) > 1 and plan.lines in self._coloured
        title = self.words.panel_title(
            labelled(self.source, plan.conditions), self.source.label(plan.lines) if names_colours else None
        )
        if is_sideways(levels):
            return chart.panel(response, predictor, title)
        return chart.panel(predictor, response, title)

    def _add_panel(
        self, chart: Chart, plan: EffectPanel, view: str, curves: EffectCurves, axis: Axis
    ) -> None:
        panel = self._empty_panel(chart, plan, axis)
        shades = self._shades(chart, plan)
        count = len(shades)
        # At a level, the lines' estimates stand side by side.
        shifts = (np.arange(count) - (count - 1) / 2) * 0.7 / count if plan.x_levels else np.zeros(count)
        if view == "expected":
            self._add_points(panel, plan, shades if plan.line_levels else [colours.GREY], shifts)
        for line, (shade, shift) in enumerate(zip(shades, shifts, strict=True)):
            curve = curves.where(curves.line == line)
            series = line if count <= MOST_COLOURS else 0
            if plan.x_levels:
                beside = 0.08 / count if self.points and view == "expected" else 0
                self._add_levels(panel, plan, replace(curve, x=curve.x + shift + beside), shade, series)
            elif curve:
                self._add_line(panel, plan, curve, shade, series)

    def _shades(self, chart: Chart, plan: EffectPanel) -> list[str]:
        """A level keeps its colour in every panel. Too many to tell apart are drawn alike."""
        levels = [value_text(level) for level in plan.line_levels]
        if not levels:
            return [self._colour]
        variable = self.source.label(plan.lines)
        if len(levels) <= MOST_COLOURS:
            shades = [self._level_colour(str(variable), level) for level in levels]
        elif plan.lines_ordered:
            shades = colours.shades(np.linspace(0.25, 1, len(levels)))
        else:
            key = self.words.all_levels_key(variable, len(levels))
            chart.key(key, self._colour, "points" if plan.x_levels else "line")
            return [self._colour] * len(levels)
        for line, (level, shade) in enumerate(zip(levels, shades, strict=True)):
            series = line if len(levels) <= MOST_COLOURS else 0
            key = self.words.level_key(variable, level)
            chart.key(key, shade, "points" if plan.x_levels else "line", series=series)
        return shades

    def _level_colour(self, variable: str, level: str) -> str:
        return self._level_colours.setdefault((variable, level), colours.series(len(self._level_colours)))

    def _add_points(self, panel: Panel, plan: EffectPanel, shades: list[str], shifts: Array) -> None:
        points = self.points.where(self.points.panel == plan.panel)
        if not points:
            return
        x = points.x + shifts[points.line]
        if plan.x_levels:
            # The points stand beside the estimate, so that they do not hide it.
            jitter = 0 if self.model.about.binned else evenly_spread(len(points))
            x = x - (0.12 + 0.25 * jitter) / len(shifts)
        are_coloured = len(shades) <= MOST_COLOURS
        shade = np.array(shades)[points.line] if are_coloured else colours.GREY
        series = points.line if are_coloured and len(points) <= MOST_WEIGHED else 0
        opacity = 0.45 if len(shades) > 1 and len(points) < 200 else None
        across, up = (points.y, x) if len(panel.y.levels) else (x, points.y)
        panel.points(across, up, shade, self._diameters(points), opacity, rows=points.row, series=series)

    def _diameters(self, points: EffectPoints) -> Array | None:
        """A share of more trials is drawn larger."""
        about = self.model.about
        is_share = about.gives_probability or about.measure == "proportion"
        if not is_share or np.ptp(points.size) == 0 or len(points) > MOST_WEIGHED:
            return None
        return np.asarray(3 + 5 * np.sqrt(points.size / points.size.max()))

    def _predicted(self, plan: EffectPanel, curve: EffectCurves) -> EffectCurves:
        """The points whose prediction limits are drawn."""
        predicted = curve.where(~np.isnan(curve.pred_low) & self._shows_predictions(plan))
        self._has_prediction |= bool(predicted)
        return predicted

    def _add_line(
        self, panel: Panel, plan: EffectPanel, curve: EffectCurves, shade: str, series: int
    ) -> None:
        x = curve.x
        if x[0] == x[-1]:
            panel.intervals(
                x[0], curve.conf_low[0], curve.conf_high[0], curve.estimate[0], shade, series=series
            )
            return
        is_crowded = len(plan.line_levels) > MOST_COLOURS
        if predicted := self._predicted(plan, curve):
            panel.band(predicted.x, predicted.pred_low, predicted.pred_high, shade, 0.08)
            for end in (predicted.pred_low, predicted.pred_high):
                panel.line(predicted.x, end, shade, 0.8, dashed=True, opacity=0.6)
        if not is_crowded:
            panel.band(
                x, curve.conf_low, curve.conf_high, shade, 0.25 if len(plan.line_levels) <= 1 else 0.15
            )
        panel.line(x, curve.estimate, shade, 1 if is_crowded and not plan.lines_ordered else 2, series=series)

    def _add_levels(
        self, panel: Panel, plan: EffectPanel, curve: EffectCurves, shade: str, series: int
    ) -> None:
        sideways = bool(len(panel.y.levels))
        if predicted := self._predicted(plan, curve):
            at, low, high = predicted.x, predicted.pred_low, predicted.pred_high
            ends = (low, at, high, at) if sideways else (at, low, at, high)
            panel.segments(*ends, shade, 1, dashed=True, opacity=0.6)
        limits = curve.conf_low, curve.conf_high
        panel.intervals(curve.x, *limits, curve.estimate, shade, 2.5, horizontal=sideways, series=series)


def without_noise(curves: EffectCurves) -> EffectCurves:
    """Blank wherever the data leave the value wholly open."""
    is_noise = is_undetermined(curves.estimate, curves.conf_low, curves.conf_high)
    names = ("estimate", "conf_low", "conf_high", "pred_low", "pred_high")
    return replace(curves, **{name: np.where(is_noise, np.nan, getattr(curves, name)) for name in names})


def is_mostly_blank(curves: EffectCurves) -> bool:
    return bool(2 * np.isnan(curves.estimate).sum() > len(curves))


def _on_known_curves(
    points: EffectPoints, curves: EffectCurves, panels: Sequence[EffectPanel]
) -> EffectPoints:
    """Partial residuals follow their curve, so they are noise if it is."""
    adjusted = [plan.panel for plan in panels if plan.adjusted and not plan.x_levels]
    blank = [panel for panel in adjusted if is_mostly_blank(curves.where(curves.panel == panel))]
    return points.where(~np.isin(points.panel, blank))


def by_effect(panels: Sequence[EffectPanel]) -> list[list[EffectPanel]]:
    """Those that split one interaction by a further variable belong together."""
    groups: dict[tuple[str, ...], list[EffectPanel]] = {}
    for plan in panels:
        groups.setdefault((plan.x, plan.lines, *(name for name, _ in plan.conditions)), []).append(plan)
    return list(groups.values())


def is_sideways(levels: Sequence[str]) -> bool:
    return len(levels) > MOST_UPRIGHT or sum(map(len, levels)) > UPRIGHT_LETTERS
