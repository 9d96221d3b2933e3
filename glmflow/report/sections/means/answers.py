"""What each model, and each average, says to one request under `means`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from glmflow.inference.prediction.averaged import AVERAGED
from glmflow.model.record import Record
from glmflow.report.effects.described import DescribedModel, value_text
from glmflow.report.effects.records import EffectModel
from glmflow.report.expectations import ValueFacts
from glmflow.report.sections.means.unset import UnsetPredictor, UnsetRow, unset_predictors
from glmflow.report.source import AnyRecord, Source
from glmflow.report.support import larger_than_chosen
from glmflow.report.tables import Column
from glmflow.spec.means import Means

MOST_ROWS = 200
MOST_MODELS = 8


@dataclass(frozen=True)
class ValueRow(Record, frame="means"):
    """A row of `means`, or of one of the tables below. `ratio` is that of a link scale in logarithms."""

    estimate: float | None
    std_error: float | None
    conf_low: float | None
    conf_high: float | None
    others: Mapping[str, str | float]  # the variables' values
    letters: str | None = None
    equals: float | None = None
    crossings: int | None = None
    df: float | None = None
    statistic: float | None = None
    p_value: float | None = None
    adjust: str | None = None
    ratio_of: str | None = None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    difference: float | None = None  # of the means as they are reported
    difference_low: float | None = None
    difference_high: float | None = None
    note: str | None = None  # why a cell is empty


class SlopeRow(ValueRow, frame="slopes"):
    pass


class SolutionRow(ValueRow, frame="solutions"):
    pass


class ContrastRow(ValueRow, frame="contrasts"):
    pass


@dataclass(frozen=True)
class ContrastParts(Record, frame="contrast_parts"):
    """Of `(A - B) - (C - D)`, the changes are from A to B, at C and then at D: ratios, if it is one."""

    words: str  # `labels`, as JSON
    first_change: float | None = None
    second_change: float | None = None

    @property
    def labels(self) -> list[str]:
        return list(json.loads(self.words))


@dataclass(frozen=True)
class QuestionScale(Record, frame="question_scales"):
    """Of slopes, solutions and contrasts."""

    reading: Literal["difference", "ratio", "odds", "other"]
    holds_for_means: bool  # whether what holds on the link scale holds of the means reported
    compared: str  # JSON: the variables that the contrasts are across
    is_date: bool  # the variable of a slope or a solution


@dataclass(frozen=True)
class ModelAnswer:
    """The first rows of the `table` and of the contrasts, of so many in all.

    An average is `described` by the models of its set. `larger` is the model to quote, if the ranking chose
    this one.
    """

    name: str
    keys: Means
    model: str
    set: int
    table: Literal["means", "slopes", "solutions"]
    rows: Sequence[ValueRow]
    total: int
    contrasts: Sequence[ValueRow]
    parts: list[ContrastParts]
    total_contrasts: int
    scale: QuestionScale | None
    variables: list[Column]
    within: list[Column]  # beside the contrasts
    compared: list[object]  # the variables that the contrasts are across
    moved: object  # the variable of a slope or a solution
    unset: list[UnsetPredictor]
    facts: ValueFacts
    described: list[DescribedModel]
    trials: float  # those of the row that the means are for, or 0 if they hold for any
    larger: str | None
    level: str
    significance: str  # as in "5%"

    @property
    def is_average(self) -> bool:
        return self.model == AVERAGED

    @property
    def is_tested(self) -> bool:
        return any(row.p_value is not None for row in self.contrasts)

    @property
    def is_plain_difference(self) -> bool:
        """Whether its contrasts are differences on the response's scale already."""
        values = np.array([(row.estimate, row.difference) for row in self.contrasts], float).T
        is_straight = self.scale is not None and self.scale.reading == "difference"
        # A contrast that the model fixes at zero keeps the rounding error of what it subtracts.
        rounding = 1e-7 * max((abs(row.estimate or 0) for row in self.rows), default=0)
        return is_straight and np.allclose(values[0], values[1], rtol=1e-5, atol=rounding, equal_nan=True)

    @property
    def adds_differences(self) -> bool:
        """Beside contrasts on another scale. One of relative hazards would hang on an arbitrary baseline."""
        return not self.is_plain_difference and (self.table == "solutions" or not self.facts.are_hazards)

    @property
    def adjust(self) -> str:
        """A family of one contrast needs none."""
        is_several = len({parts.words for parts in self.parts}) > 1 or len(self.weights) > 1
        return str(self.contrasts[0].adjust) if self.is_tested and is_several else "none"

    @property
    def weights(self) -> dict[str, list[tuple[str, str]]]:
        """Of each contrast that the user weighted: the means that it uses, each with its weight."""
        if self.keys.kind != "weights" or not self.parts:
            return {}
        labels = self.parts[0].labels
        return {
            name: [
                (label, value_text(f"{weight:.3g}"))
                for label, weight in zip(labels, own, strict=True)
                if weight
            ]
            for name, own in self.keys.contrasts.items()
        }

    @property
    def measures(self) -> list[str]:
        """What kinds of value its means are, or are averaged from."""
        return sorted({model.about.whole_measure for model in self.described})

    @property
    def are_probabilities(self) -> bool:
        kinds = {model.about.measure for model in self.described}
        return len(kinds) == 1 and self.described[0].about.gives_probability


def answers_to(source: Source, name: str) -> list[ModelAnswer]:
    """Those of the first models, and of each set's average."""
    return list(source.remembered(_all_answers)[name])


def _all_answers(source: Source) -> dict[str, list[ModelAnswer]]:
    return {name: _answers(source, name) for name in source.spec.means}


def _answers(source: Source, name: str) -> list[ModelAnswer]:
    keys = source.spec.means[name]
    record = {"means": ValueRow, "slopes": SlopeRow, "solutions": SolutionRow}[keys.table]
    frame = _requested(source, record, name)
    models = dict.fromkeys(zip(frame["model"], frame["set"], strict=True))
    return [
        _answer(source, name, record, model, number)
        for position, (model, number) in enumerate(models)
        if position < MOST_MODELS or model == AVERAGED
    ]


def _requested(source: Source, record: type[Record], name: str) -> pd.DataFrame:
    """The rows of one request. They may be too many to read as records."""
    frame = source.frame(record)
    return pd.DataFrame(columns=["model", "set"]) if frame is None else frame[frame["name"] == name]


def _answer(source: Source, name: str, record: type[ValueRow], model: str, number: int) -> ModelAnswer:
    def own(record: type[Record]) -> pd.DataFrame:
        frame = _requested(source, record, name)
        return frame[(frame["model"] == model) & (frame["set"] == number)]

    def first_of(record: type[AnyRecord]) -> list[AnyRecord]:
        frame = own(record)
        return record.from_frame(frame.head(MOST_ROWS)) if len(frame) else []

    keys = source.spec.means[name]
    rows = first_of(record)
    contrasts = first_of(ContrastRow)
    scale = next(iter(first_of(QuestionScale)), None)
    behind = (
        [model] if model in source.info else [one.model for one in source.info.values() if one.set == number]
    )
    compared = json.loads(scale.compared) if scale else []
    return ModelAnswer(
        name=name,
        keys=keys,
        model=model,
        set=number,
        table=keys.table,
        rows=rows,
        total=len(own(record)),
        contrasts=contrasts,
        parts=first_of(ContrastParts),
        total_contrasts=len(own(ContrastRow)),
        scale=scale,
        variables=[_variable(source, one, rows) for one in keys.variables],
        within=[_variable(source, one, contrasts) for one in keys.within if contrasts],
        compared=list(map(source.label, compared)),
        moved=source.label(keys.moved) if keys.moved else None,
        unset=unset_predictors(
            source, first_of(UnsetRow), [source.info[one] for one in behind], keys, compared
        ),
        facts=ValueFacts.of(source, own(record)),
        described=[DescribedModel.of(source, about) for about in source.read(EffectModel, behind)],
        trials=max((source.info[one].mean_trials for one in behind), default=0),
        larger=larger_than_chosen(source, model),
        level=source.level,
        significance=f"{(1 - source.spec.confidence) * 100:.6g}%",
    )


def _variable(source: Source, name: str, rows: Sequence[ValueRow]) -> Column:
    # A variable that has the name of one of the table's own columns stands in backticks.
    column = f"`{name}`" if f"`{name}`" in rows[0].others else name
    values = (row.others[column] for row in rows)
    cells = [value if isinstance(value, str) else value_text(f"{value:.12g}") for value in values]
    return Column(source.label(name), cells, "text")
