"""Effect plots, the coefficient plot and the ROC curve."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.report.effect_words import Wording, value_text
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.chart import Kind, Panel
from glmflow.report.sets import Row
from glmflow.report.source import Source

MOST_COLOURS = 6
LONG_LABEL = 45  # letters, past which a response needs taller panels
MOST_UPRIGHT = 8
NARROW_LETTERS = 22  # levels with longer names in all would be turned on end in a third of the page
UPRIGHT_LETTERS = 30  # levels whose names are longer than this in all are listed down the side
WIDE_RANGE = 50  # a ratio model whose values span this factor gets a log axis
FAR = 2.5  # times the range of the middle 96% of points
PART_TITLES = {"mean": "Mean", "zero": "Zero part", "dispersion": "Dispersion"}

Arrays = Mapping[str, np.ndarray]


def where(arrays: Arrays, keep: np.ndarray) -> dict[str, np.ndarray]:
    return {name: values[keep] for name, values in arrays.items()}


class EffectChart:
    """A row of panels for each predictor or interaction of one model."""

    def __init__(self, source: Source, about: Row, curves: Arrays, points: Arrays | None) -> None:
        self.source, self.about, self.curves, self.points = source, about, curves, points
        self.colour = source.colour(about["model"])
        self.views = list(dict.fromkeys(curves["view"].tolist()))
        self.is_probability = about["measure"] in ("class", "outcome", "share")
        self.has_prediction, self.hidden, self.ordered = False, 0, False
        self.log_y = self._spans_magnitudes()
        self._colours: dict[tuple[str, str], str] = {}
        self._coloured: dict[str, int] = {}  # the number of levels of each variable shown by colour

    def _spans_magnitudes(self) -> bool:
        if self.points is None or self.is_probability or self.about["zero_kind"] or not len(self.points["y"]):
            return False
        values = np.r_[self.points["y"], self.curves["estimate"]]
        values = values[np.isfinite(values)]
        is_geometric = self.about["measure"] == "geometric"
        return bool(is_geometric and len(values) and 0 < values.min() * WIDE_RANGE < values.max())

    def draw(self, panels: Sequence[Row]) -> Chart:
        apart = len(self.views) > 1
        upright = not any(_is_sideways(json.loads(about["levels"])) for about in panels)
        letters = max(sum(map(len, json.loads(about["levels"]))) for about in panels)
        is_narrow = (
            upright
            and letters <= NARROW_LETTERS
            and len(str(self._y_axis(self.views[0], self.curves).label)) <= LONG_LABEL
        )
        columns = 3 if apart else None if is_narrow else min(2, len(panels))
        chart = Chart(columns, share_y=upright and not apart)
        levels = {about["lines"]: json.loads(about["line_labels"]) for about in panels}
        self._coloured = {name: len(own) for name, own in levels.items() if 0 < len(own) <= MOST_COLOURS}
        if self._coloured:
            self.colour = colours.INK  # the model's own colour would be read as a level's
        for about in panels:
            curves = where(self.curves, self.curves["panel"] == about["panel"])
            for views in ([view] for view in self.views) if apart else [self.views]:
                self._panel(chart, about, curves, views)
        return chart

    def _y_axis(self, view: str, curves: Arrays) -> Axis:
        response = self.source.label(self.about["response"])
        is_hurdle = self.about["zero_kind"] == "hurdle"
        if view == "classes":
            return Axis(f"Probability of each class of {response}", limits=(0, 1))
        if view == "zero":
            return Axis(
                "Probability of a zero" if is_hurdle else "Probability of an extra zero", limits=(0, 1)
            )
        if view == "conditional":
            own = where(curves, curves["view"] == view)
            top = np.fmax.reduce(np.fmin(own["conf_high"], 3 * own["estimate"]))
            words = "when above zero" if is_hurdle else "without extra zeros"
            what = f"Share of {response}" if self.about["measure"] == "share" else response
            return Axis(f"{what} {words}", limits=(0, 1.04 * top) if 0 < top < np.inf else (None, None))
        if self.is_probability:
            return Axis(f"Probability of {Wording(self.source, self.about).event()}")
        return Axis(response, log=self.log_y)

    def _panel(self, chart: Chart, about: Row, curves: Arrays, views: list[str]) -> None:
        label = self.source.label
        levels = [value_text(level) for level in json.loads(about["levels"])]
        x = Axis(
            label(about["x"]),
            levels,
            log=about["log_x"],
            dates=about["is_date"] and not levels,
            whole=about["is_whole"],
        )
        y = self._y_axis(views[0], curves)
        sideways = _is_sideways(levels)
        title = ", ".join(
            f"{label(name)} = {value_text(value)}" for name, value in json.loads(about["fixed"])
        )
        if len(self._coloured) > 1 and about["lines"] in self._coloured:
            title += f"{'; colours' if title else 'Colours'}: {label(about['lines'])}"
        panel = chart.panel(*((y, x) if sideways else (x, y)), title=title)
        self.ordered = about["lines_ordered"]
        names = [
            (str(label(about["lines"])), value_text(level)) for level in json.loads(about["line_labels"])
        ]
        own = where(curves, curves["view"] == views[0])
        series = [where(own, own["line"] == k) for k in range(len(names) or 1)]
        shades = self._shades(chart, names, "points" if levels else "line")
        shifts = (np.arange(len(series)) - (len(series) - 1) / 2) * 0.7 / len(series) * bool(levels)
        if self.points is not None and views == ["expected"]:
            points = where(self.points, self.points["panel"] == about["panel"])
            self._points(panel, points, shades if names else [colours.GREY], shifts, about["adjusted"])
        for curve, shade, shift in zip(series, shades, shifts, strict=True):
            if levels:
                self._levels(panel, curve, shade, shift, sideways, len(series))
            else:
                self._line(panel, curve, shade, len(series))

    def _shades(self, chart: Chart, names: Sequence[tuple[str, str]], kind: Kind) -> list[str]:
        """A level keeps its colour in every panel. Too many to tell apart are drawn alike."""
        if not names:
            return [self.colour]
        if len(names) > MOST_COLOURS and self.ordered:
            shades = colours.shades(np.linspace(0.25, 1, len(names)))
        elif len(names) > MOST_COLOURS:
            chart.key(f"One for each of the {len(names)} levels of {names[0][0]}", self.colour, kind)
            return [self.colour] * len(names)
        else:
            shades = [self._colours.setdefault(name, colours.series(len(self._colours))) for name in names]
        for (variable, level), shade in zip(names, shades, strict=True):
            chart.key(f"{variable} = {level}", shade, "line")
        return shades

    def _points(self, panel: Panel, points: Arrays, shades: list[str], shifts: Array, adjusted: bool) -> None:
        sideways = bool(len(panel.y.levels))
        jitter = sideways or bool(len(panel.x.levels))
        count, line = len(points["x"]), points["line"]
        if not count:
            return
        # At a level the points stand beside the estimate, so that they do not hide it.
        spread = np.arange(count) * 0.618 % 1 * (not self.about["binned"])
        x = points["x"] + shifts[line] - jitter * (0.12 + 0.25 * spread) / len(shifts)
        weighed = (
            (self.is_probability or self.about["measure"] == "proportion")
            and np.ptp(points["size"]) > 0
            and count <= 300
        )
        size = 3 + 5 * np.sqrt(points["size"] / points["size"].max()) if weighed else None
        shade = np.array(shades)[line] if len(shades) <= MOST_COLOURS else colours.GREY
        opacity = 0.45 if len(shades) > 1 and count < 200 else None
        y = points["y"]
        if adjusted and len(known := y[np.isfinite(y)]) > 20 and not self.log_y:
            # A row with a tiny fitted value can be adjusted to a huge one, which would flatten the rest.
            low, high = np.quantile(known, [0.02, 0.98])
            far = np.abs(y - (low + high) / 2) > FAR * (high - low) if high > low else np.zeros(count, bool)
            self.hidden += int(far.sum())
            y = np.where(far, np.nan, y)
        across, up = (y, x) if sideways else (x, y)
        panel.points(across, up, shade, size, opacity)

    def _prediction(self, curve: Arrays) -> tuple[Array, Array, Array] | None:
        """Where there are prediction limits, and their two ends."""
        if "pred_low" not in curve or not (known := ~np.isnan(curve["pred_low"])).any():
            return None
        self.has_prediction = True
        return curve["x"][known], curve["pred_low"][known], curve["pred_high"][known]

    def _line(self, panel: Panel, curve: Arrays, shade: str, lines: int) -> None:
        x = curve["x"]
        if not len(x):
            return
        if x[0] == x[-1]:
            panel.intervals(
                x[0], curve["conf_low"][0], curve["conf_high"][0], curve["estimate"][0], shade, fit=False
            )
            return
        if predicted := self._prediction(curve):
            at, *ends = predicted
            if lines == 1:
                panel.band(at, ends[0], ends[1], shade, 0.08, fit=_is_modest(ends[1], curve, panel))
            for end in ends:
                panel.line(at, end, shade, 0.8, dashed=True, opacity=0.6, fit=_is_modest(end, curve, panel))
        if lines <= MOST_COLOURS:
            fit = _is_modest(curve["conf_high"], curve, panel)
            panel.band(x, curve["conf_low"], curve["conf_high"], shade, 0.25 if lines == 1 else 0.15, fit)
        panel.line(x, curve["estimate"], shade, 2 if lines <= MOST_COLOURS or self.ordered else 1)

    def _levels(
        self, panel: Panel, curve: Arrays, shade: str, shift: float, sideways: bool, lines: int
    ) -> None:
        shift += 0.08 / lines * (self.points is not None)
        if predicted := self._prediction(curve):
            at, low, high = predicted[0] + shift, *predicted[1:]
            line = (low, at, high, at) if sideways else (at, low, at, high)
            panel.segments(*line, shade, 1, dashed=True, fit=_is_modest(high, curve, panel))
        at = curve["x"] + shift
        fit = _is_modest(curve["conf_high"], curve, panel)
        panel.intervals(
            at, curve["conf_low"], curve["conf_high"], curve["estimate"], shade, 2.5, sideways, fit
        )


def _is_sideways(levels: Sequence[str]) -> bool:
    return len(levels) > MOST_UPRIGHT or sum(map(len, levels)) > UPRIGHT_LETTERS


def _is_modest(ends: Array, curve: Arrays, panel: Panel) -> bool:
    """Limits far beyond the data would flatten everything else, so they run off the panel instead."""
    sideways = bool(len(panel.y.levels))
    drawn = [mark.x if sideways else mark.y for mark in panel.marks if mark.kind == "points"]
    values = np.concatenate([curve["estimate"], *drawn])
    values, ends = values[np.isfinite(values)], ends[~np.isnan(ends)]
    if not len(values) or not len(ends) or not np.isfinite(ends).all():
        return False
    return bool(panel.y.log or ends.max() - values.max() <= 3 * max(np.ptp(values), np.abs(values).max()))


def coefficient_chart(source: Source, rows: Sequence[Row], link: str, colour: str) -> Chart:
    chart = Chart(columns=1)
    parts = list(dict.fromkeys(row["part"] for row in rows))
    for part in parts:
        own = [row for row in rows if row["part"] == part]
        names = [f"{source.label(row['term'])}{', per SD' if row['per_sd'] else ''}" for row in own]
        title = PART_TITLES[part] if parts != ["mean"] else ""
        scale = f", on the {link.replace('_', ' ')} scale" if part == "mean" and link != "identity" else ""
        panel = chart.panel(f"Coefficient{scale}", Axis(levels=names), title)
        panel.rule(x=0)
        at = np.arange(len(own))
        value = {key: [row[key] for row in own] for key in own[0]}
        panel.intervals(at, value["conf_low"], value["conf_high"], None, colour, 1.2, horizontal=True)
        panel.intervals(
            at, value["inner_low"], value["inner_high"], value["estimate"], colour, 4, horizontal=True
        )
    return chart


def roc_chart(source: Source, curves: Mapping[str, Arrays], areas: Mapping[str, str]) -> Chart:
    chart = Chart(columns=2)
    across, up = (Axis(f"{kind} positive rate", limits=(0, 1)) for kind in ("False", "True"))
    panel = chart.panel(across, up, height=280)
    panel.line([0, 1], [0, 1], colours.GREY, 1, dashed=True)
    distinct = len(set(map(source.colour, curves))) == len(curves)
    for k, (model, curve) in enumerate(curves.items()):
        colour = source.colour(model) if distinct else colours.series(k)
        panel.line(curve["false_positive"], curve["true_positive"], colour)
        chart.key(f"{model}, AUC {areas[model]}", colour, "line")
    return chart
