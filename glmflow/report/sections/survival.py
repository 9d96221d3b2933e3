"""Censored responses: how many rows are censored, and each model's curves over Kaplan and Meier's."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.model.info import ModelInfo
from glmflow.model.record import Record
from glmflow.report.arrays import ColumnArrays
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source
from glmflow.report.text import Phrase


@dataclass(frozen=True)
class CensoredResponse(Record, frame="censoring"):
    """`value` is what `left`, a call of `Surv`, holds the censored values of."""

    left: str
    value: str
    is_left: bool
    rows: int
    censored: int


@dataclass(frozen=True)
class SurvivalPanel(Record, frame="survival_panels"):
    """With no `variable`, one line holds all the rows."""

    model: str
    panel: int
    variable: str
    labels: str  # JSON
    are_ranges: bool  # whether each label is itself JSON: the least and the greatest value


@dataclass(frozen=True, eq=False)
class SurvivalCurves(ColumnArrays, frame="survival_curves"):
    panel: Index
    line: Index
    x: Array
    observed: Array
    fitted: Array


@dataclass(frozen=True)
class ModelCurves:
    name: str
    figure: Figure | None


@dataclass(frozen=True)
class SurvivalContent:
    responses: list[CensoredResponse]
    models: list[ModelCurves]
    has_hazards: bool


def prepare(source: Source) -> SurvivalContent | None:
    panels = source.read(SurvivalPanel)
    if not panels:
        return None
    responses = censored_responses(source)
    models = [source.info[name] for name in dict.fromkeys(panel.model for panel in panels)]
    figures = [
        ModelCurves(info.model, _figure(source, info, responses[info.left], panels)) for info in models
    ]
    has_hazards = any(not info.distribution.has_row_distribution for info in models)
    return SurvivalContent(list(responses.values()), figures, has_hazards)


def methods(source: Source) -> Iterator[Phrase]:
    words = source.wording("survival")
    for response in censored_responses(source).values():
        yield words.censoring_in_methods(response, source.label(response.value))
    of_hazards = [info for info in source.info.values() if not info.distribution.has_row_distribution]
    if of_hazards:
        yield words.cox_in_methods(list(dict.fromkeys(info.strata for info in of_hazards)))
    if source.count(SurvivalPanel):
        yield words.curves_in_methods()


def censored_responses(source: Source) -> dict[str, CensoredResponse]:
    return {response.left: response for response in source.read(CensoredResponse)}


def _figure(
    source: Source, info: ModelInfo, response: CensoredResponse, panels: list[SurvivalPanel]
) -> Figure | None:
    words = source.wording("survival")
    curves = SurvivalCurves.read(source.summary, info.model)
    own = [plan for plan in panels if plan.model == info.model]
    chart = Chart(columns=2)
    for plan in own:
        up = Axis(words.share_axis(response), limits=(0, 1), percent=True)
        title = words.panel_title(source.label(plan.variable)) if plan.variable else ""
        panel = chart.panel(source.label(response.value), up, title, height=240)
        labels = json.loads(plan.labels)
        in_panel = curves.where(curves.panel == plan.panel)
        for position, line in enumerate(in_panel.split(in_panel.line)):
            colour = colours.series(position)
            label = labels[line.line[0]]
            label = words.range_label(json.loads(label)) if plan.are_ranges else label
            panel.line(*_steps(line.x, line.observed), colour, width=1, opacity=0.75)
            is_smooth = info.distribution.has_row_distribution
            panel.line(
                *((line.x, line.fitted) if is_smooth else _steps(line.x, line.fitted)),
                colour,
                label=label,
                series=position,
            )
    caption = words.caption(info, response, any(plan.are_ranges for plan in own))
    return source.figure(f"survival-{info.model}", chart, caption)


def _steps(x: Array, y: Array) -> tuple[Array, Array]:
    """Each value holds until the next x."""
    return np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
