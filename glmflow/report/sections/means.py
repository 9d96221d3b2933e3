"""The estimated marginal means that the spec asks for, and their contrasts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from glmflow.inference.prediction.averaged import AVERAGED
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.effects.described import DescribedModel, value_text
from glmflow.report.effects.records import EffectModel
from glmflow.report.expectations import ValueFacts
from glmflow.report.figures import Axis, Chart
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source
from glmflow.report.tables import Column
from glmflow.report.text import Phrase
from glmflow.spec.schema import Means

MOST_ROWS = 60
MOST_MODELS = 8
MOST_DRAWN = 3  # models


@dataclass(frozen=True)
class MeanRow(Record, frame="means"):
    estimate: float | None
    std_error: float | None
    conf_low: float | None
    conf_high: float | None
    others: Mapping[str, str | float]  # the variables' values

    @property
    def rounded_error(self) -> str:
        return numbers.to_error(self.std_error, self.std_error)


@dataclass(frozen=True)
class ContrastRow(Record, frame="contrasts"):
    estimate: float | None
    std_error: float | None
    p_value: float | None
    conf_low: float | None
    conf_high: float | None
    others: Mapping[str, str | float]  # the values of the variables under `within`
    ratio_of: Literal["odds", "means"] | None = None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    difference: float | None = None  # of the two means as they are reported
    difference_low: float | None = None
    difference_high: float | None = None

    @property
    def rounded_difference(self) -> str:
        low, high = self.difference_low, self.difference_high
        if low is None or high is None:
            return numbers.DASH
        size, *limits = (numbers.to_error(value, (high - low) / 4) for value in (self.difference, low, high))
        return f"{size} ({numbers.between(*limits)})"

    @property
    def ratio_limits(self) -> str:
        return numbers.between(numbers.significant(self.ratio_low), numbers.significant(self.ratio_high))


@dataclass(frozen=True)
class ContrastPair(Record, frame="contrast_pairs"):
    first: str
    second: str
    holds_for_means: bool  # whether the contrast on the link scale says the same of the means reported


@dataclass(frozen=True)
class ShownMeans:
    """The first `rows` of `total`. `measures` says what kinds of value they are, or are averaged from."""

    variables: list[Column]
    rows: list[MeanRow]
    total: int
    measures: list[str]
    facts: ValueFacts
    are_probabilities: bool
    trials: float  # those of the row that they are for, or 0 if they hold for any


@dataclass(frozen=True)
class ShownContrasts:
    within: list[Column]
    rows: list[ContrastRow]
    pairs: list[ContrastPair]
    shows_differences: bool  # of the means, where the contrasts are not those already
    total: int


@dataclass(frozen=True)
class MeansOfModel:
    name: str
    is_average: bool
    set: int | None  # if there are several
    open: bool
    means: ShownMeans
    contrasts: ShownContrasts | None


@dataclass(frozen=True)
class RequestedMeans:
    name: str
    models: list[MeansOfModel]
    figure: Figure | None


@dataclass(frozen=True)
class MeansContent:
    requests: list[RequestedMeans]
    level: str


def prepare(source: Source) -> MeansContent | None:
    requests = [_request(source, name, request) for name, request in source.spec.means.items()]
    return MeansContent(requests, source.level) if requests else None


def methods(source: Source) -> Iterator[Phrase]:
    means = source.frame(MeanRow)
    if means is None or means.empty:
        return
    contrasts = source.frame(ContrastRow)
    yield source.wording("means").methods(
        facts=ValueFacts.of(source, means),
        are_tested=contrasts is not None and contrasts["p_value"].notna().any(),
        are_averaged=(means["model"] == AVERAGED).any(),
    )


def _requested(source: Source, record: type[Record], name: str, model: str | None = None) -> pd.DataFrame:
    """The rows of one request, or of one model in it. They may be too many to read as records."""
    frame = source.frame(record)
    if frame is None:
        return pd.DataFrame(columns=["model", "set"])
    own = frame[frame["name"] == name]
    return own if model is None else own[own["model"] == model]


def _request(source: Source, name: str, request: Means) -> RequestedMeans:
    variables = list(dict.fromkeys((*request.vary, *request.at, *request.within)))
    frame = _requested(source, MeanRow, name)
    models: list[MeansOfModel] = []
    opened = set()
    # Each set has its own `averaged`.
    for position, (model, number) in enumerate(dict.fromkeys(zip(frame["model"], frame["set"], strict=True))):
        if position >= MOST_MODELS and model != AVERAGED:
            continue
        own = frame[(frame["model"] == model) & (frame["set"] == number)]
        shown = MeansOfModel(
            name=model,
            is_average=model == AVERAGED,
            set=number if len(source.sets) > 1 else None,
            open=number not in opened,
            means=_means(source, own, variables, model, number),
            contrasts=_contrasts(source, name, model, request.within),
        )
        models.append(shown)
        opened.add(number)
    first_set = [model for model in models if model.set == models[0].set]
    return RequestedMeans(name, models, _figure(source, name, first_set) if models else None)


def _means(source: Source, frame: pd.DataFrame, variables: list[str], model: str, number: int) -> ShownMeans:
    """An average is told by the models of its set."""
    rows = MeanRow.from_frame(frame.head(MOST_ROWS))
    is_one = model in source.info
    behind = [model] if is_one else [name for name, info in source.info.items() if info.set == number]
    described = source.read(EffectModel, behind)
    return ShownMeans(
        variables=[_variable(source, name, rows) for name in variables],
        rows=rows,
        total=len(frame),
        measures=sorted({about.whole_measure for about in described}),
        facts=ValueFacts.of(source, frame),
        are_probabilities=len({about.measure for about in described}) == 1 and described[0].gives_probability,
        trials=max((source.info[name].mean_trials for name in behind), default=0),
    )


def _contrasts(source: Source, name: str, model: str, within: Sequence[str]) -> ShownContrasts | None:
    frame = _requested(source, ContrastRow, name, model)
    if frame.empty:
        return None
    rows = ContrastRow.from_frame(frame.head(MOST_ROWS))
    pairs = ContrastPair.from_frame(_requested(source, ContrastPair, name, model).head(MOST_ROWS))
    are_differences = np.allclose(frame["estimate"], frame["difference"], rtol=1e-6, atol=0, equal_nan=True)
    columns = [_variable(source, one, rows) for one in within]
    return ShownContrasts(columns, rows, pairs, shows_differences=not are_differences, total=len(frame))


def _variable(source: Source, name: str, rows: Sequence[MeanRow | ContrastRow]) -> Column:
    # A variable that has the name of one of the table's own columns stands in backticks.
    column = f"`{name}`" if f"`{name}`" in rows[0].others else name
    values = (row.others[column] for row in rows)
    cells = [value if isinstance(value, str) else value_text(f"{value:.12g}") for value in values]
    return Column(source.label(name), cells, "text")


def _figure(source: Source, name: str, models: list[MeansOfModel]) -> Figure | None:
    """The first models, and the last, which is any average."""
    words = source.wording("means")
    shown = [*models[:-1][: MOST_DRAWN - 1], models[-1]]
    first = shown[0].means
    varying = [variable for variable in first.variables if len(set(variable.cells)) > 1]
    if not varying or len(first.rows) > MOST_ROWS / 2:
        return None
    described = [DescribedModel.of(source, about) for about in source.read(EffectModel, [shown[0].name])]
    cells = [
        ", ".join(map(str, values)) for values in zip(*(variable.cells for variable in varying), strict=True)
    ]
    across = words.axis(described[0] if described else None)
    down = Axis(", ".join(str(variable.header) for variable in varying), cells)
    chart = Chart(columns=1)
    panel = chart.panel(across, down, height=len(cells) * (18 + 8 * len(shown)))
    for position, model in enumerate(shown):
        at = np.arange(len(cells)) + (position - (len(shown) - 1) / 2) * 0.25
        values = [(row.conf_low, row.conf_high, row.estimate) for row in model.means.rows]
        low, high, estimate = np.array(values, float).T
        panel.intervals(at, low, high, estimate, source.colour(model.name), horizontal=True)
        if len(shown) > 1:
            chart.key(model.name, source.colour(model.name))
    return source.figure(f"means-{name}", chart, words.caption(source.level))
