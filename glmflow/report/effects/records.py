"""The frames that `inference/effects/` makes."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from glmflow.arrays import Array, Index, Mask
from glmflow.model.record import Record
from glmflow.report.arrays import ColumnArrays

# What a value of the response is. An "outcome" is 0 or 1, a "share" is of trials, and a "class" is the
# expected score of ordered classes. A "typical" value is the mean of a transform, transformed back.
# A "hazard" is relative to that of the average row.
Measure = Literal["mean", "geometric", "typical", "proportion", "outcome", "share", "class", "hazard"]
BOUNDLESS = 1e6  # limits so many times below and above an estimate stand for 0 and infinity


@np.errstate(over="ignore")
def is_undetermined(estimate: ArrayLike, low: ArrayLike, high: ArrayLike) -> Mask:
    """Whether a ratio, or a value that cannot be negative, could be anything: its estimate is then noise."""
    estimate, low, high = (np.asarray(own, float) for own in (estimate, low, high))
    is_boundless = (low * BOUNDLESS <= estimate) & (estimate * BOUNDLESS <= high)
    return np.asarray(np.isinf(estimate) | (is_boundless & (low >= 0) & (low < 1) & (high > 1)))


@dataclass(frozen=True)
class EffectModel(Record, frame="effect_models"):
    model: str
    response: str
    is_column: bool  # or else an expression
    measure: Measure  # of the part that the mean's formula describes, as its comparisons speak of it
    value_measure: Measure  # of the same, as its values are given
    whole_measure: Measure  # of the expected response, with all its parts
    is_transformed: bool  # whether the model is of a curved function of the response
    is_logged: bool  # whether the model is of the response's logarithm
    is_typical: bool  # whether its values are typical ones, and so differ from E[y]
    within_group: bool  # whether a comparison within a group differs from that of the means over groups
    success: str
    truncated: bool
    mean_trials: float
    has_scale: bool
    ratio_name: str
    several: bool  # terms, so that each is shown with the others held
    has_numbers: bool
    has_factors: bool
    interacts: bool
    rows: int
    rows_shown: int
    binned: bool
    exposures: str  # JSON
    undrawn: str  # JSON
    columns: str  # JSON

    @cached_property
    def column_names(self) -> list[str]:
        """All that its formulas read, and those that these are derived from."""
        return list(json.loads(self.columns))

    @property
    def exposure_means(self) -> dict[str, float]:
        """The mean of each column in an offset."""
        return dict(json.loads(self.exposures))

    @property
    def undrawn_names(self) -> list[str]:
        return list(json.loads(self.undrawn))

    @property
    def gives_probability(self) -> bool:
        """Whether its values are the probability of one event."""
        return self.measure in ("outcome", "share")


@dataclass(frozen=True)
class StatementRow(Record, frame="effect_statements"):
    """A comparison between two values of `variable` or, in the forms "levels" and "course", one value."""

    part: str
    variable: str
    form: Literal["level", "step", "factor", "span", "levels", "course", "tangled"]
    where: str  # JSON
    reading: Literal["difference", "ratio", "odds", "other"] | None = None
    is_date: bool | None = None
    level: str | None = None
    baseline: str | None = None
    step: float | None = None
    mark: Literal["start", "peak", "trough", "end"] | None = None
    estimate: float | None = None
    conf_low: float | None = None
    conf_high: float | None = None
    runs_away: bool | None = None
    greatest: float | None = None  # the most that it can move a probability
    is_repeated: bool | None = None  # whether the whole response has the same comparison

    @cached_property
    def conditions(self) -> list[tuple[str, str]]:
        """Each variable that `variable` interacts with, and its value."""
        return [(name, value) for name, value in json.loads(self.where)]

    @cached_property
    def size(self) -> float | None:
        """The estimate, if it is fit to quote."""
        values = np.array([self.estimate, self.conf_low, self.conf_high], float)
        return None if is_undetermined(*values) else self.estimate

    @property
    def excludes_no_change(self) -> bool | None:
        """None if it has no limits."""
        if self.conf_low is None or self.conf_high is None:
            return None
        return not self.conf_low <= (1 if self.reading in ("ratio", "odds") else 0) <= self.conf_high


@dataclass(frozen=True)
class EffectPanel(Record, frame="effect_panels"):
    panel: int
    x: str
    levels: str  # JSON
    is_date: bool
    is_whole: bool
    log_x: bool
    lines: str
    line_labels: str  # JSON
    lines_ordered: bool
    fixed: str  # JSON
    adjusted: bool  # whether its points are partial residuals

    @cached_property
    def x_levels(self) -> list[str]:
        return list(json.loads(self.levels))

    @cached_property
    def line_levels(self) -> list[str]:
        return list(json.loads(self.line_labels))

    @property
    def conditions(self) -> list[tuple[str, str]]:
        return [(name, value) for name, value in json.loads(self.fixed)]


@dataclass(frozen=True)
class PlottedCoefficient(Record, frame="effect_coefficients"):
    model: str
    part: str
    term: str
    in_interaction: bool
    per_sd: bool
    estimate: float
    conf_low: float
    conf_high: float
    inner_low: float
    inner_high: float


@dataclass(frozen=True, eq=False)
class EffectCurves(ColumnArrays, frame="effect_curves"):
    optional = ("pred_low", "pred_high", "note")

    panel: Index
    view: np.ndarray  # "expected", "classes", or one side of the response: "conditional" and "zero"
    line: Index
    x: Array
    estimate: Array
    conf_low: Array
    conf_high: Array
    pred_low: Array
    pred_high: Array
    note: np.ndarray  # why a point lacks its estimate or its limits


@dataclass(frozen=True, eq=False)
class EffectPoints(ColumnArrays, frame="effect_points"):
    panel: Index
    line: Index
    x: Array
    y: Array
    size: Array
    row: Index


@dataclass(frozen=True, eq=False)
class RocCurve(ColumnArrays, frame="roc"):
    false_positive: Array
    true_positive: Array
