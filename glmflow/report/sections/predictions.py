"""Predictions for the rows of the `predict` file: averaged, and by each model in detail."""

from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.inference.prediction.averaged import AVERAGED
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.expectations import ValueFacts
from glmflow.report.sections.means import MeanRow
from glmflow.report.source import Source
from glmflow.report.text import Phrase
from glmflow.results.privacy import file_name

MOST_ROWS = 10


@dataclass(frozen=True)
class PredictionRow(Record, frame="predictions"):
    row: int
    estimate: float | None
    std_error: float | None
    conf_low: float | None
    conf_high: float | None
    pred_low: float | None
    pred_high: float | None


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
                facts=ValueFacts.of(source, own),
                new_limits=_new_limits(rows),
            )
            tables.append(table)
    return PredictionsContent(file_name(source.spec.predict.path), source.level, tables)


def methods(source: Source) -> Iterator[Phrase]:
    predictions = source.frame(PredictionRow)
    if predictions is not None and not predictions.empty:
        counts = (source.averaging_counts(group) for group in source.sets)
        are_averaged = any(own and own.averaged > 1 for own in counts)
        facts = ValueFacts.of(source, predictions)
        follows_means = source.frame(MeanRow) is not None
        yield source.wording("means").prediction_methods(facts, are_averaged, follows_means)


def _new_limits(rows: list[PredictionRow]) -> list[str]:
    ends = [end for row in rows for end in (row.pred_low, row.pred_high)]
    known = [end for end in ends if end is not None]
    if not known:
        return []
    are_whole = all(float(end).is_integer() for end in known)
    texts = [numbers.fixed(end, 0) for end in ends] if are_whole else numbers.aligned(ends)
    return list(map(numbers.between, texts[::2], texts[1::2]))
