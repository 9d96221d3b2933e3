"""The panels of an effect plot: which predictors each shows, and at what values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.inference.effects.far_values import held_range
from glmflow.inference.effects.predictors import FocalPredictors, Focus, arranged, span_of
from glmflow.inference.effects.views import View
from glmflow.inference.means.variables import QUANTILE_ROWS
from glmflow.language.syntax import Call, Expression, Name
from glmflow.language.transform import LOGARITHMS
from glmflow.language.values import Column, Factor
from glmflow.terms.smooths.smooth import is_smooth

MOST_PANELS = 12
MOST_WITH_PREDICTION = 3  # lines in a panel
PREDICTION_STRIDE = 5
MOST_SPLITS = 4
MOST_LEVELS = 60
POINTS_ON_A_LINE = 31
POINTS_ON_A_SMOOTH = 81
WIDE_RANGE = 20  # a transformed predictor whose largest value is this many times its least gets a log axis
TAIL, REACH = 0.005, 3  # see `held_range`: a line stops short of only a very few, very far values


@dataclass(frozen=True, eq=False)
class PanelPlan:
    """Its cells run along `x` for each level of `lines` in turn. `fixed` gives others one level each."""

    x: Focus
    lines: Focus | None
    fixed: tuple[tuple[Focus, int], ...]
    log_x: bool
    position: Array
    line: Index

    @property
    def others(self) -> list[Focus]:
        return [*([self.lines] if self.lines else []), *(focus for focus, _ in self.fixed)]

    @property
    def names(self) -> list[str]:
        return [focus.name for focus in (self.x, *self.others)]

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


def plan_panels(predictors: FocalPredictors, views: Sequence[View]) -> tuple[list[PanelPlan], list[str]]:
    """The panels, and the predictors that there is no room for."""
    side_by_side = len({view.name for view in views}) > 1
    room = MOST_PANELS // 2 if side_by_side else MOST_PANELS
    lines_are_free = all(view.line is None for view in views)
    panels: list[PanelPlan] = []
    groups = predictors.groups()
    for group in groups:
        x, *others = arranged([predictors[name] for name in group])
        if len(panels) >= room or len(x.labels) > MOST_LEVELS:
            continue
        lines = others.pop(0) if others and lines_are_free else None
        if lines and len(lines.labels) > MOST_LEVELS:
            continue
        # Any further variable of the interaction is averaged over, or held, like the rest.
        splits = [((others[0], k),) for k in range(len(others[0].labels))] if others else [()]
        most = max(MOST_SPLITS, room - len(panels)) if len(groups) == 1 else MOST_SPLITS
        planned = (plan_panel(predictors, x, lines, fixed) for fixed in splits[:most])
        panels += [panel for panel in planned if panel]
    drawn = {name for panel in panels for name in panel.names}
    return panels, list(dict.fromkeys(name for group in groups for name in group if name not in drawn))


def plan_panel(
    predictors: FocalPredictors, x: Focus, lines: Focus | None, fixed: tuple[tuple[Focus, int], ...]
) -> PanelPlan | None:
    """None if no row lies in it."""
    count = len(lines.labels) if lines else 1
    if x.has_levels:
        line, position = np.divmod(np.arange(count * len(x.labels)), len(x.labels))
        return PanelPlan(x, lines, fixed, log_x=False, position=position.astype(float), line=line)
    uses = [one for one in predictors.grid.expressions if x.name in predictors.variables.names_in([one])]
    log_x = _wants_log_axis(x, uses)
    points = POINTS_ON_A_SMOOTH if any(map(is_smooth, uses)) else POINTS_ON_A_LINE
    ranges = _ranges(x, lines, fixed)
    if not log_x:
        numbers = x.variable.numbers
        some = (
            numbers
            if len(numbers) < 2 * QUANTILE_ROWS
            else np.r_[numbers[:: len(numbers) // QUANTILE_ROWS], x.variable.ends]
        )
        low, high = held_range(some, TAIL, REACH)
        ranges = np.column_stack([np.maximum(ranges[:, 0], low), np.minimum(ranges[:, 1], high)])
    spans = {k: span_of(x, points, log_x, ends) for k, ends in enumerate(ranges) if ends[0] <= ends[1]}
    if not spans:
        return None
    position = np.concatenate(list(spans.values()))
    return PanelPlan(x, lines, fixed, log_x=log_x, position=position, line=np.repeat(list(spans), points))


def _wants_log_axis(x: Focus, uses: Sequence[Expression]) -> bool:
    assert not isinstance(x.values, Factor)
    low, high = x.variable.ends
    logged = any(isinstance(one, Call) and one.function in LOGARITHMS for one in uses)
    crowded = Name(x.name) not in uses and np.median(x.values) < high / WIDE_RANGE
    return bool((logged or crowded) and 0 < low < high / WIDE_RANGE)


def _ranges(x: Focus, lines: Focus | None, fixed: Sequence[tuple[Focus, int]]) -> Array:
    """(lines, 2): a level's line stops where its own rows do."""
    count = len(lines.labels) if lines else 1
    levels = lines if lines and lines.has_levels else None
    splits = [focus.nearest(slice(None)) == at for focus, at in fixed if focus.has_levels]
    if not splits and not levels:
        return np.tile(x.variable.ends, (count, 1))
    values = x.variable.column
    assert not isinstance(values, Factor)
    rows = np.logical_and.reduce([~np.isnan(values), *splits])
    if not levels:
        return np.tile([values[rows].min(initial=np.inf), values[rows].max(initial=-np.inf)], (count, 1))
    line = levels.nearest(slice(None))[rows]
    low = np.full(count, np.inf)
    high = np.full(count, -np.inf)
    np.minimum.at(low, line, values[rows])
    np.maximum.at(high, line, values[rows])
    return np.column_stack([low, high])


def is_adjusted(predictors: FocalPredictors, panel: PanelPlan) -> bool:
    """Whether other terms would hide the effect in the raw data."""
    is_hidden = held_predictors(predictors, panel) or predictors.exposures
    return bool(is_hidden) or not all(focus.has_levels for focus in panel.others)


def held_predictors(predictors: FocalPredictors, panel: PanelPlan) -> list[str]:
    """Those that it neither shows, nor works out from those that it shows."""
    shown = set(panel.names)
    everything = dict.fromkeys(name for group in predictors.groups() for name in group)
    return [name for name in everything if not shown.issuperset(predictors.grid.behind(name, shown))]
