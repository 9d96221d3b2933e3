"""Effect plots: the expected response along each predictor, over the data."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.report.effects.described import DescribedModel, labelled, value_text
from glmflow.report.effects.records import EffectCurves, EffectPanel, EffectPoints
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.chart import Panel
from glmflow.report.source import Source

MOST_COLOURS = 6
LONG_LABEL = 45  # letters, past which a response needs taller panels
MOST_UPRIGHT = 8
NARROW_LETTERS = 22  # levels with longer names in all would be turned on end in a third of the page
UPRIGHT_LETTERS = 30  # levels whose names are longer than this in all are listed down the side
WIDE_RANGE = 50  # a ratio model whose values span this factor gets a log axis
FAR = 2.5  # times the range of the middle 96% of points
MOST_WEIGHED = 300  # points that are sized by their trials
GOLDEN = 0.618  # its multiples spread evenly, and alike in every run


class EffectChart:
    """A row of panels for each predictor or interaction of one model, with a panel for each view.

    Drawing sets `has_prediction`, and counts the points that are `hidden`.
    """

    def __init__(
        self,
        source: Source,
        model: DescribedModel,
        panels: Sequence[EffectPanel],
        curves: EffectCurves,
        points: EffectPoints,
    ) -> None:
        self.source = source
        self.words = source.wording("effects")
        self.model = model
        self.panels = panels
        self.curves = curves
        self.points = points
        self.views: list[str] = list(dict.fromkeys(curves.view.tolist()))
        self.log_y = self._spans_magnitudes()
        self.has_prediction = False
        self.hidden = 0
        self._coloured = {plan.lines for plan in panels if 0 < len(plan.line_levels) <= MOST_COLOURS}
        self._level_colours: dict[tuple[str, str], str] = {}
        # Beside levels that have colours, the model's own would be read as a level's.
        self._colour = colours.INK if self._coloured else source.colour(model.about.model)

    def draw(self) -> Chart:
        upright = not any(_is_sideways(plan.x_levels) for plan in self.panels)
        if len(self.views) > 1:
            chart = Chart(columns=len(self.views))
        elif upright and self._fits_narrow_panels():
            chart = Chart(share_y=True)
        else:
            chart = Chart(columns=min(2, len(self.panels)), share_y=upright)
        for plan in self.panels:
            curves = self.curves.where(self.curves.panel == plan.panel)
            for view in self.views:
                self._add_panel(chart, plan, view, curves.where(curves.view == view))
        return chart

    def _spans_magnitudes(self) -> bool:
        if not self.points or not self.model.about.is_logged:
            return False
        values = np.r_[self.points.y, self.curves.estimate]
        values = values[np.isfinite(values)]
        return bool(len(values) and 0 < values.min() * WIDE_RANGE < values.max())

    def _fits_narrow_panels(self) -> bool:
        letters = max(sum(map(len, plan.x_levels)) for plan in self.panels)
        label = self.words.response_axis(self.model, self.views[0])
        return letters <= NARROW_LETTERS and len(str(label)) <= LONG_LABEL

    def _response_axis(self, view: str, curves: EffectCurves) -> Axis:
        label = self.words.response_axis(self.model, view)
        if view == "expected":
            return Axis(label, log=self.log_y)
        if view == "conditional":
            top = np.fmax.reduce(np.fmin(curves.conf_high, 3 * curves.estimate))
            return Axis(label, limits=(0, 1.04 * top) if 0 < top < np.inf else (None, None))
        return Axis(label, limits=(0, 1))

    def _empty_panel(self, chart: Chart, plan: EffectPanel, response: Axis) -> Panel:
        levels = [value_text(level) for level in plan.x_levels]
        predictor = Axis(
            self.source.label(plan.x),
            levels,
            log=plan.log_x,
            dates=plan.is_date and not levels,
            whole=plan.is_whole,
        )
        names_colours = len(self._coloured) > 1 and plan.lines in self._coloured
        title = self.words.panel_title(
            labelled(self.source, plan.conditions), self.source.label(plan.lines) if names_colours else None
        )
        if _is_sideways(levels):
            return chart.panel(response, predictor, title)
        return chart.panel(predictor, response, title)

    def _add_panel(self, chart: Chart, plan: EffectPanel, view: str, curves: EffectCurves) -> None:
        panel = self._empty_panel(chart, plan, self._response_axis(view, curves))
        shades = self._shades(chart, plan)
        count = len(shades)
        # At a level, the lines' estimates stand side by side.
        shifts = (np.arange(count) - (count - 1) / 2) * 0.7 / count if plan.x_levels else np.zeros(count)
        if view == "expected":
            self._add_points(panel, plan, shades if plan.line_levels else [colours.GREY], shifts)
        for line, (shade, shift) in enumerate(zip(shades, shifts, strict=True)):
            curve = curves.where(curves.line == line)
            if plan.x_levels:
                self._add_levels(panel, curve, shade, shift, count)
            elif curve:
                self._add_line(panel, plan, curve, shade)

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
        for level, shade in zip(levels, shades, strict=True):
            chart.key(self.words.level_key(variable, level), shade, "line")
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
            jitter = 0 if self.model.about.binned else np.arange(len(points)) * GOLDEN % 1
            x = x - (0.12 + 0.25 * jitter) / len(shifts)
        y = self._without_far(points.y) if plan.adjusted and not self.log_y else points.y
        shade = np.array(shades)[points.line] if len(shades) <= MOST_COLOURS else colours.GREY
        opacity = 0.45 if len(shades) > 1 and len(points) < 200 else None
        across, up = (y, x) if len(panel.y.levels) else (x, y)
        panel.points(across, up, shade, self._diameters(points), opacity)

    def _diameters(self, points: EffectPoints) -> Array | None:
        """A share of more trials is drawn larger."""
        about = self.model.about
        is_share = about.gives_probability or about.measure == "proportion"
        if not is_share or np.ptp(points.size) == 0 or len(points) > MOST_WEIGHED:
            return None
        return np.asarray(3 + 5 * np.sqrt(points.size / points.size.max()))

    def _without_far(self, y: Array) -> Array:
        """A row with a tiny fitted value can be adjusted to a huge one, which would flatten the rest."""
        known = y[np.isfinite(y)]
        if len(known) <= 20:
            return y
        low, high = np.quantile(known, [0.02, 0.98])
        if high <= low:
            return y
        far = np.abs(y - (low + high) / 2) > FAR * (high - low)
        self.hidden += int(far.sum())
        return np.where(far, np.nan, y)

    def _predicted(self, curve: EffectCurves) -> EffectCurves:
        """The points that have prediction limits."""
        predicted = curve.where(~np.isnan(curve.pred_low))
        self.has_prediction |= bool(predicted)
        return predicted

    def _add_line(self, panel: Panel, plan: EffectPanel, curve: EffectCurves, shade: str) -> None:
        x = curve.x
        if x[0] == x[-1]:
            panel.intervals(x[0], curve.conf_low[0], curve.conf_high[0], curve.estimate[0], shade, fit=False)
            return
        is_alone = len(plan.line_levels) <= 1
        is_crowded = len(plan.line_levels) > MOST_COLOURS
        if predicted := self._predicted(curve):
            if is_alone:
                fit = _is_modest(predicted.pred_high, curve, panel)
                panel.band(predicted.x, predicted.pred_low, predicted.pred_high, shade, 0.08, fit=fit)
            for end in (predicted.pred_low, predicted.pred_high):
                fit = _is_modest(end, curve, panel)
                panel.line(predicted.x, end, shade, 0.8, dashed=True, opacity=0.6, fit=fit)
        if not is_crowded:
            fit = _is_modest(curve.conf_high, curve, panel)
            panel.band(x, curve.conf_low, curve.conf_high, shade, 0.25 if is_alone else 0.15, fit=fit)
        panel.line(x, curve.estimate, shade, 1 if is_crowded and not plan.lines_ordered else 2)

    def _add_levels(self, panel: Panel, curve: EffectCurves, shade: str, shift: float, lines: int) -> None:
        sideways = bool(len(panel.y.levels))
        if self.points:
            shift += 0.08 / lines
        if predicted := self._predicted(curve):
            at = predicted.x + shift
            low, high = predicted.pred_low, predicted.pred_high
            ends = (low, at, high, at) if sideways else (at, low, at, high)
            panel.segments(*ends, shade, 1, dashed=True, fit=_is_modest(high, curve, panel))
        panel.intervals(
            curve.x + shift,
            curve.conf_low,
            curve.conf_high,
            curve.estimate,
            shade,
            width=2.5,
            horizontal=sideways,
            fit=_is_modest(curve.conf_high, curve, panel),
        )


def _is_sideways(levels: Sequence[str]) -> bool:
    return len(levels) > MOST_UPRIGHT or sum(map(len, levels)) > UPRIGHT_LETTERS


def _is_modest(ends: Array, curve: EffectCurves, panel: Panel) -> bool:
    """Limits far beyond the data would flatten everything else, so they run off the panel instead."""
    sideways = bool(len(panel.y.levels))
    drawn = [mark.x if sideways else mark.y for mark in panel.marks if mark.kind == "points"]
    values = np.concatenate([curve.estimate, *drawn])
    values = values[np.isfinite(values)]
    ends = ends[~np.isnan(ends)]
    if not len(values) or not len(ends) or not np.isfinite(ends).all():
        return False
    return bool(panel.y.log or ends.max() - values.max() <= 3 * max(np.ptp(values), np.abs(values).max()))
