"""What a model's own tests say of its terms. A ranking can favour a term that they do not support."""

from dataclasses import dataclass

from glmflow.model.record import Record
from glmflow.report.records import CoefficientRow
from glmflow.report.source import Source
from glmflow.terms.design import INTERCEPT

SKEWED = 1.25  # the ratio of a profile's two sides from which it, and not chance, parts from Wald's limits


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
class TestedTerm:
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


def settled_by_profile(source: Source, model: str) -> list[str]:
    """The coefficients whose signs only their profile limits show."""
    return [row.term for row in source.read(CoefficientRow, [model]) if _is_settled_by_profile(row)]


def _is_settled_by_profile(row: CoefficientRow) -> bool:
    """Whether a slope's profile limits exclude zero though Wald's do not, as happens near separation."""
    if row.part != "mean" or row.term == INTERCEPT:
        return False
    if row.conf_low is None or row.conf_high is None or row.profile_low is None or row.profile_high is None:
        return False
    estimate = (row.conf_low + row.conf_high) / 2
    near, far = sorted((estimate - row.profile_low, row.profile_high - estimate))
    return far > SKEWED * near and row.conf_low * row.conf_high < 0 < row.profile_low * row.profile_high
