"""The effect plots' numbers: the expected response along each predictor, and the data behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Predictor
from glmflow.families.ordinal import Ordinal
from glmflow.families.zeros import ZeroPart
from glmflow.inference.effects.observed import Observed
from glmflow.inference.effects.predictors import Focus, Predictors, span_of
from glmflow.inference.effects.statements import ZERO_LOGIT, arranged
from glmflow.inference.frames import Rows
from glmflow.inference.grid import count_of
from glmflow.inference.prediction.limits import prediction_limits
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Call, Name
from glmflow.language.transform import LOGARITHMS
from glmflow.language.values import Column, Factor, Frame
from glmflow.model.expectation import Quantity
from glmflow.terms.smooths.smooth import is_smooth

MOST_PANELS = 12
MOST_WITH_PREDICTION = 3  # lines in a panel
PREDICTION_STRIDE = 5
MOST_SPLITS = 4
MOST_LEVELS = 60
POINTS_ON_A_LINE = 31
POINTS_ON_A_SMOOTH = 81
POINTS_IN_A_FIGURE = 3000
POINTS_IN_A_PANEL = 1000
WIDE_RANGE = 20  # a transformed predictor whose largest value is this many times its least gets a log axis


@dataclass(frozen=True, eq=False)
class Panel:
    """Its cells run along `x` for each level of `lines` in turn. `fixed` gives others one level each."""

    x: Focus
    lines: Focus | None
    fixed: tuple[tuple[Focus, int], ...]
    log_x: bool
    position: Array
    line: Index

    @property
    def names(self) -> list[str]:
        return [
            self.x.name,
            *([self.lines.name] if self.lines else []),
            *(focus.name for focus, _ in self.fixed),
        ]

    @property
    def predicted(self) -> Mask:
        """The cells that get prediction limits."""
        few = self.lines is None or len(self.lines.labels) <= MOST_WITH_PREDICTION
        along = np.arange(len(self.line)) - np.searchsorted(self.line, self.line)
        return np.asarray(few & (self.x.has_levels | (along % PREDICTION_STRIDE == 0)))

    def cells(self, position: Array, line: Index) -> dict[str, Column]:
        cells = {self.x.name: self.x.values[position.astype(np.intp)] if self.x.has_levels else position}
        if self.lines:
            cells[self.lines.name] = self.lines.values[line]
        return cells | {focus.name: focus.values[np.full(len(line), at)] for focus, at in self.fixed}


class View(NamedTuple):
    """A quantity to draw; None for the expected response. With a `line`, it is that line of its panels."""

    name: str
    quantity: Quantity | None = None
    line: int | None = None


def views_of(predictors: Predictors) -> list[View]:
    """What is drawn for each predictor, side by side. Ordered classes share one panel."""
    family = predictors.model.family
    if isinstance(family, Ordinal):
        return [
            View("classes", Quantity(partial(_class_probability, family, k), "logit"), line=k)
            for k in range(len(family.levels))
        ]
    if isinstance(family, ZeroPart) and predictors.groups("zero"):  # a constant part has nothing to show
        scale = "logit" if family.scale == "logit" else "identity" if family.support.has_negatives else "log"
        return [
            View("expected"),
            View("conditional", Quantity(family.conditional_mean, scale)),  # type: ignore[arg-type]
            View("zero", ZERO_LOGIT),
        ]
    return [View("expected")]


def _class_probability(family: Ordinal, k: int, *s: Array) -> Array:
    return family.class_probabilities(*s)[k]


def plan_panels(predictors: Predictors) -> tuple[list[Panel], list[str]]:
    """The panels, and the predictors that there is no room for."""
    family = predictors.model.family
    room = MOST_PANELS // (2 if isinstance(family, ZeroPart) and predictors.groups("zero") else 1)
    panels: list[Panel] = []
    groups = predictors.groups()
    for group in groups:
        x, *others = arranged([predictors[name] for name in group])
        if len(panels) >= room or len(x.labels) > MOST_LEVELS:
            continue
        lines = others.pop(0) if others and not family.has_thresholds else None
        if lines and len(lines.labels) > MOST_LEVELS:
            continue
        # Any further variable of the interaction is averaged over, or held, like the rest.
        splits = [((others[0], k),) for k in range(len(others[0].labels))] if others else [()]
        for fixed in splits[: max(MOST_SPLITS, room - len(panels) if len(groups) == 1 else 0)]:
            panels += _panel(predictors, x, lines, fixed)
    drawn = {name for panel in panels for name in panel.names}
    return panels, list(dict.fromkeys(name for group in groups for name in group if name not in drawn))


def _panel(
    predictors: Predictors, x: Focus, lines: Focus | None, fixed: tuple[tuple[Focus, int], ...]
) -> list[Panel]:
    count = len(lines.labels) if lines else 1
    if x.has_levels:
        line, position = np.divmod(np.arange(count * len(x.labels)), len(x.labels))
        return [Panel(x, lines, fixed, False, position.astype(float), line)]
    uses = [one for one in predictors.grid.expressions if x.name in predictors.variables.names_in([one])]
    low, high = x.variable.ends
    logged = any(isinstance(one, Call) and one.function in LOGARITHMS for one in uses)
    crowded = Name(x.name) not in uses and np.median(x.values) < high / WIDE_RANGE  # type: ignore[arg-type]
    log_x = bool((logged or crowded) and 0 < low < high / WIDE_RANGE)
    points = POINTS_ON_A_SMOOTH if any(map(is_smooth, uses)) else POINTS_ON_A_LINE
    spans = {
        k: span_of(x, points, log_x, ends)
        for k, ends in enumerate(_ranges(x, lines, fixed))
        if ends[0] <= ends[1]
    }
    if not spans:
        return []
    return [
        Panel(x, lines, fixed, log_x, np.concatenate(list(spans.values())), np.repeat(list(spans), points))
    ]


def _ranges(x: Focus, lines: Focus | None, fixed: Sequence[tuple[Focus, int]]) -> Array:
    """(lines, 2): a level's line stops where its own rows do."""
    count, values = len(lines.labels) if lines else 1, x.variable.column
    splits = [focus.nearest(slice(None)) == at for focus, at in fixed if focus.has_levels]
    if not splits and not (lines and lines.has_levels):
        return np.tile(x.variable.ends, (count, 1))
    assert not isinstance(values, Factor)
    rows = np.logical_and.reduce([~np.isnan(values), *splits])
    by_level = lines is not None and lines.has_levels
    line = (
        lines.nearest(slice(None))[rows] if lines and by_level else np.zeros(np.count_nonzero(rows), np.intp)
    )
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(low, line, values[rows])
    np.maximum.at(high, line, values[rows])
    return np.c_[low, high] if by_level else np.tile([low[0], high[0]], (count, 1))


def curve_rows(predictors: Predictors, panels: Sequence[Panel], confidence: float) -> Iterator[Rows]:
    """All panels are worked out together, since the search for prediction limits costs most by the call."""
    model = predictors.model
    cells = [panel.cells(panel.position, panel.line) for panel in panels]
    joined = _joined([predictors.grid.at(own, model) for own in cells])
    keys = {
        "model": model.name,
        "panel": np.repeat(np.arange(len(panels)), [len(panel.line) for panel in panels]),
        "line": np.concatenate([panel.line for panel in panels]),
        "x": np.concatenate([panel.position for panel in panels]),
    }
    for view, quantity, line in views_of(predictors):
        linked = model.linked(joined, quantity)
        linked = replace(linked, back=expit) if quantity is ZERO_LOGIT else linked
        estimate, _, low, high = linked.estimate(confidence)
        rows = {**keys, "view": view, "estimate": estimate, "conf_low": low, "conf_high": high}
        if line is not None:
            rows["line"] = line
        yield rows if quantity else rows | _prediction_rows(predictors, panels, cells, joined, confidence)


def _prediction_rows(
    predictors: Predictors,
    panels: Sequence[Panel],
    cells: Sequence[dict[str, Column]],
    joined: Sequence[Predictor],
    confidence: float,
) -> Rows:
    """Each limit takes a search, so only some of a line's points get them."""
    wanted = np.concatenate([panel.predicted for panel in panels])
    ends, at = np.full((2, len(wanted)), np.nan), np.flatnonzero(wanted)
    if len(at):
        some = [predictor.take(at) for predictor in joined]
        model, evaluator = predictors.model, _slopes_on(predictors, cells, at)
        ends[:, at] = prediction_limits(model, evaluator, model.linked(some), confidence, predictors=some)
    return {"pred_low": ends[0], "pred_high": ends[1]}


def _joined(parts: Sequence[Sequence[Predictor]]) -> list[Predictor]:
    return [
        replace(
            own[0],
            columns=ModelMatrix(np.hstack([one.columns.values for one in own])),
            offset=None if own[0].offset is None else np.concatenate([one.offset for one in own]),
        )
        for own in zip(*parts, strict=True)
    ]


def _slopes_on(predictors: Predictors, cells: Sequence[dict[str, Column]], at: Index) -> Evaluator:
    """The variables of the random slopes in every cell: as set, or at their mean or their first level."""
    variables = predictors.variables
    slopes = (one for term in predictors.model.candidate.terms.random for one in term.effects.variables)
    columns: dict[str, Column] = {}
    for name in variables.names_in(slopes):
        column = variables[name].column
        if isinstance(column, Factor):
            codes = [getattr(own.get(name), "codes", np.zeros(count_of(own), np.intp)) for own in cells]
            columns[name] = replace(column, codes=np.concatenate(codes))
        else:
            usual = column[0] if predictors[name].has_levels else variables[name].mean
            columns[name] = np.concatenate([own.get(name, np.full(count_of(own), usual)) for own in cells])
    rows = np.arange(sum(map(count_of, cells))) + 1
    return variables.sample.on(Frame(columns, rows, "the grid").take(at), columns)


def is_adjusted(predictors: Predictors, panel: Panel) -> bool:
    """Whether other terms would hide the effect in the raw data."""
    others = [focus for focus in (panel.lines, *(focus for focus, _ in panel.fixed)) if focus]
    everything = {name for group in predictors.groups() for name in group}
    hidden = everything.difference(panel.names) or (
        predictors.model.candidate.terms.offsets and predictors.exposures
    )
    return bool(hidden) or not all(focus.has_levels for focus in others)


def observed_for(
    predictors: Predictors, panels: Sequence[Panel], rng: np.random.Generator
) -> Observed | None:
    if predictors.model.family.has_thresholds:
        return None
    whole = sum(not panel.fixed or panel.fixed[0][1] == 0 for panel in panels)
    return Observed(predictors.model, min(POINTS_IN_A_PANEL, POINTS_IN_A_FIGURE // max(whole, 1)), rng)


def point_rows(predictors: Predictors, panel: Panel, observed: Observed) -> Rows:
    rows, column = observed.rows, panel.x.variable.column
    x = (
        panel.x.nearest(rows).astype(float)
        if panel.x.has_levels or isinstance(column, Factor)
        else column[rows]
    )
    line = panel.lines.nearest(rows) if panel.lines else np.zeros(len(rows), np.intp)
    shown = np.logical_and.reduce([~np.isnan(x), *(focus.nearest(rows) == at for focus, at in panel.fixed)])
    values = [observed.values]
    if is_adjusted(predictors, panel):
        target = observed.expected(predictors.grid.at(panel.cells(x, line), predictors.model))
        values += [observed.fitted, target]
    x, line, sizes, values = x[shown], line[shown], observed.sizes[shown], [own[shown] for own in values]
    if observed.is_binned and len(x):
        bins = observed.bins(x, line, panel.x.has_levels)
        totals = np.asarray(np.bincount(bins, sizes), float)
        means = [np.bincount(bins, own * sizes) / totals for own in (x, line, *values)]
        x, middle, *values = (np.asarray(own, float) for own in means)
        line, sizes = middle.round().astype(np.intp), totals
    y = observed.moved(*values) if len(values) > 1 else values[0]
    return {"line": line, "x": x, "y": observed.in_data_units(y), "size": sizes}
