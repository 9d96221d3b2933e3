"""Predictions for the rows of the `predict` file: averaged, and by each model in detail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from glmflow.inference.prediction.averaged import AVERAGED
from glmflow.inference.prediction.tables import kept_name
from glmflow.model.record import Record
from glmflow.number_text import number_label
from glmflow.report import numbers
from glmflow.report.effects.described import value_text
from glmflow.report.expectations import ValueFacts
from glmflow.report.figures.predictions import prediction_map
from glmflow.report.figures.svg import Figure
from glmflow.report.sections.means.answers import ValueRow
from glmflow.report.source import Source
from glmflow.report.tables import Column
from glmflow.report.text import Phrase
from glmflow.results.privacy import file_name

MOST_ROWS = 200
MOST_KEPT = 4  # columns


@dataclass(frozen=True)
class PredictionRow(Record, frame="predictions"):
    row: int
    estimate: float | None
    std_error: float | None
    conf_low: float | None
    conf_high: float | None
    pred_low: float | None
    pred_high: float | None
    outside: str | None = None  # the numbers that lie beyond the data
    new_groups: str | None = None
    note: str | None = None
    others: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Marked:
    """How many rows have a mark, and all the names that the marks list."""

    count: int
    names: list[str]

    @classmethod
    def of(cls, frame: pd.DataFrame, column: str) -> Self | None:
        marks = frame[column].dropna() if column in frame else None
        if marks is None or marks.empty:
            return None
        names = (name for mark in pd.unique(marks) for name in mark.split(", "))
        return cls(len(marks), list(dict.fromkeys(names)))


@dataclass(frozen=True)
class ModelPredictions:
    """The first `rows` of `total`, by one model or by the average of `averaged_over` models."""

    name: str
    averaged_over: int | None
    set: int | None  # if there are several
    open: bool
    rows: list[PredictionRow]
    total: int
    facts: ValueFacts
    new_limits: list[str]  # each row's limits for a new observation, if any row has them
    kept: list[Column]  # the first of those under `keep`
    outside: Marked | None
    new_groups: Marked | None
    map: Figure | None


@dataclass(frozen=True)
class PredictionsContent:
    file: str
    level: str
    tables: list[ModelPredictions]


def prepare(source: Source) -> PredictionsContent | None:
    predictions = source.frame(PredictionRow)
    if predictions is None or predictions.empty or source.spec.predict is None:
        return None
    tables = []
    for group in source.sets:
        in_set = predictions[predictions["set"] == group.number]
        counts = source.averaging_counts(group)
        averaged = counts.averaged if counts else 0
        names = [AVERAGED, *source.detailed] if averaged > 1 else source.detailed
        found = [(name, own) for name in names if len(own := in_set[in_set["model"] == name])]
        for position, (name, own) in enumerate(found):
            rows = PredictionRow.from_frame(own.head(MOST_ROWS))
            table = ModelPredictions(
                name=name,
                averaged_over=averaged if name == AVERAGED else None,
                set=group.number if len(source.sets) > 1 else None,
                open=position == 0,
                rows=rows,
                total=len(own),
                facts=_value_facts(source, own),
                new_limits=_new_limits(rows),
                kept=_kept_columns(source, source.spec.predict.keep, rows),
                outside=Marked.of(own, "outside"),
                new_groups=Marked.of(own, "new_groups"),
                map=None if position else prediction_map(source, name, own, group.best),
            )
            tables.append(table)
    return PredictionsContent(file_name(source.spec.predict.path), source.level, tables)


def methods(source: Source) -> Iterator[Phrase]:
    predictions = source.frame(PredictionRow)
    if predictions is not None and not predictions.empty:
        counts = (source.averaging_counts(group) for group in source.sets)
        are_averaged = any(own and own.averaged > 1 for own in counts)
        facts = _value_facts(source, predictions)
        follows_means = source.frame(ValueRow) is not None
        yield source.wording("means").prediction_methods(facts, are_averaged, follows_means)


def _value_facts(source: Source, frame: pd.DataFrame) -> ValueFacts:
    facts = ValueFacts.of(source, frame)
    are_known = source.spec.predict is not None and source.spec.predict.groups == "known"
    return replace(facts, has_groups=False, in_known_groups=facts.has_groups) if are_known else facts


def _kept_columns(source: Source, names: Sequence[str], rows: list[PredictionRow]) -> list[Column]:
    def text(cell: str | float | None) -> str:
        return (
            numbers.DASH
            if cell is None
            else cell
            if isinstance(cell, str)
            else value_text(number_label(cell))
        )

    cells = {name: [row.others.get(kept_name(name)) for row in rows] for name in names[:MOST_KEPT]}
    return [
        Column.of(source.label(name), map(text, own), "number" if float in map(type, own) else "text")
        for name, own in cells.items()
    ]


def _new_limits(rows: list[PredictionRow]) -> list[str]:
    ends = [end for row in rows for end in (row.pred_low, row.pred_high)]
    known = [end for end in ends if end is not None]
    if not known:
        return []
    are_whole = all(float(end).is_integer() for end in known)
    texts = [numbers.fixed(end, 0) for end in ends] if are_whole else numbers.aligned(ends)
    return list(map(numbers.between, texts[::2], texts[1::2]))
