"""What a model's own tests say of its terms. A ranking can favour a term that they do not support."""

from dataclasses import dataclass

from glmflow.model.record import Record
from glmflow.report.source import Source


@dataclass(frozen=True)
class TermVerdict(Record, frame="terms"):
    term: str
    p_value: float | None
    part: str = "mean"


@dataclass(frozen=True)
class SmoothVerdict(Record, frame="smooths"):
    term: str
    p_value: float | None


@dataclass(frozen=True)
class DoubtfulTerm:
    term: object
    part: str
    p_value: float


def term_p_values(source: Source, model: str) -> dict[tuple[str, str], float]:
    """By part and term, for those that have a test."""
    found = {(row.part, row.term): row.p_value for row in source.read(TermVerdict, [model])}
    found |= {("mean", row.term): row.p_value for row in source.read(SmoothVerdict, [model])}
    return {key: p_value for key, p_value in found.items() if p_value is not None}


def larger_than_chosen(source: Source, model: str) -> str | None:
    """The largest of its set, if the ranking chose `model` over it, and both are in detail."""
    larger = (group.largest for group in source.sets if model == group.best != group.largest)
    return next((name for name in larger if name in source.detailed), None)


def doubtful_terms(source: Source, model: str) -> list[DoubtfulTerm]:
    """Those whose tests miss the level of the spec's `confidence`."""
    return [
        DoubtfulTerm(source.label(term), part, p_value)
        for (part, term), p_value in term_p_values(source, model).items()
        if p_value >= 1 - source.spec.confidence
    ]
