"""Predictive checks: the data beside data simulated from the prior, and from the posterior."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array
from glmflow.model.record import Record
from glmflow.report.arrays import ColumnArrays
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source

HISTOGRAM_BINS = 20
FENCE = 3  # interquartile ranges
BOX_OPACITY = 0.35


@dataclass(frozen=True)
class SimulatedStatistic(Record, frame="predictive_statistics"):
    """`above` is the share of the simulations that exceed the data."""

    source: str
    statistic: str
    observed: float
    low: float
    high: float
    above: float


@dataclass(frozen=True, eq=False)
class SimulatedValues(ColumnArrays, frame="predictive_values"):
    """A model's first statistic, in each simulation."""

    source: np.ndarray
    value: Array


@dataclass(frozen=True, eq=False)
class SimulatedShares(ColumnArrays, frame="predictive_shares"):
    """The share of rows in each bin of the response. Only a class has a `label`."""

    source: np.ndarray
    response: np.ndarray
    position: Array
    label: np.ndarray
    observed: Array
    low: Array
    high: Array


@dataclass(frozen=True, eq=False)
class SimulatedGroups(ColumnArrays, frame="predictive_groups"):
    """The mean in each level of the `column` that fits worst, of so many `columns` that the model lacks."""

    source: np.ndarray
    column: np.ndarray
    columns: np.ndarray
    level: np.ndarray
    observed: Array
    low: Array
    high: Array


def predictive_figure(source: Source, model: str, lead: SimulatedStatistic) -> Figure | None:
    """The prior on the left and the posterior on the right, with a row for each kind of check."""
    words = source.wording("posterior")
    colour = source.colour(model)
    shares = SimulatedShares.read(source.summary, model)
    values = SimulatedValues.read(source.summary, model)
    groups = SimulatedGroups.read(source.summary, model)
    response = source.label(shares.response[0])
    chart = Chart(columns=2)
    for own_shares in shares.split(shares.source):
        _add_shares(source, chart, own_shares, response, colour)
    for own_values in values.split(values.source):
        _add_histogram(source, chart, own_values, lead, colour)
    for own_groups in groups.split(groups.source):
        _add_groups(source, chart, own_groups, response, colour)
    chart.key(words.label("data"), colours.INK)
    chart.key(words.label("simulated"), colour, "boxes")
    if groups:
        caption = words.predictive_caption(source.level, source.label(groups.column[0]), groups.columns[0])
    else:
        caption = words.predictive_caption(source.level)
    return source.figure(f"predictive-{model}", chart, caption)


def _add_shares(source: Source, chart: Chart, shares: SimulatedShares, response: object, colour: str) -> None:
    words = source.wording("posterior")
    classes = shares.label.tolist() if shares.label[0] else []
    at = np.arange(len(shares)) if classes else shares.position
    up = Axis(words.label("share"), limits=(0, None), percent=True)
    panel = chart.panel(Axis(response, levels=classes), up, words.shares_title(shares.source[0]), height=170)
    half = 0.3 * (at[1] - at[0])
    panel.boxes(at - half, shares.low, at + half, shares.high, colour, BOX_OPACITY)
    panel.points(at, shares.observed, colours.INK, size=5, opacity=1)


def _add_histogram(
    source: Source, chart: Chart, values: SimulatedValues, lead: SimulatedStatistic, colour: str
) -> None:
    words = source.wording("posterior")
    up = Axis(words.label("simulations"), whole=True, limits=(0, None))
    title = words.statistic_title(values.source[0], lead.statistic)
    panel = chart.panel(words.statistic_axis(lead.statistic), up, title, height=150)
    counts, edges = _histogram(values.value, lead.observed)
    gap = (edges[1] - edges[0]) / 20
    panel.boxes(edges[:-1] + gap, 0, edges[1:] - gap, counts, colour, BOX_OPACITY)
    panel.rule(x=lead.observed, colour=colours.INK, dashed=False)


def _histogram(values: Array, observed: float) -> tuple[np.ndarray, Array]:
    """Counts and edges. A prior's long tails would leave a single bar, so the end bins gather them."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    reach = FENCE * (upper - lower) or np.inf
    ends = np.clip([lower - reach, upper + reach], values.min(), values.max())
    low = min(ends[0], observed)
    high = max(ends[1], observed)
    margin = (high - low) / 100 or max(abs(low), 1) / 100
    edges = np.linspace(low - margin, high + margin, HISTOGRAM_BINS + 1)
    # A share moves in steps, and bins that held one step or two by turns would look ragged.
    distinct = np.unique(values[(values >= low) & (values <= high)])
    if len(distinct) > 1 and (step := np.diff(distinct).min()) > (high - low) / (10 * HISTOGRAM_BINS):
        width = step * np.ceil((high - low) / HISTOGRAM_BINS / step)
        edges = np.arange(distinct[0] - step / 2, distinct[-1] + width, width)
    return np.histogram(np.clip(values, low, high), edges)


def _add_groups(source: Source, chart: Chart, groups: SimulatedGroups, response: object, colour: str) -> None:
    words = source.wording("posterior")
    title = words.groups_title(groups.source[0], source.label(groups.column[0]))
    panel = chart.panel(words.groups_axis(response), Axis(levels=groups.level.tolist()), title)
    at = np.arange(len(groups))
    panel.boxes(groups.low, at - 0.25, groups.high, at + 0.25, colour, BOX_OPACITY)
    panel.points(groups.observed, at, colours.INK, size=6, opacity=1)
