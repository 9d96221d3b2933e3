"""The tests between nested candidates."""

from dataclasses import dataclass

from glmflow.model.info import ModelInfo
from glmflow.report.records import NestedTestRow
from glmflow.report.source import Source

MOST_ROWS = 200


@dataclass(frozen=True)
class TestedModel:
    """A dredge's names are long, so its best model and those one term from it are described instead."""

    name: str
    is_best: bool = False
    added: object = None  # the term that it adds to the best
    removed: object = None


@dataclass(frozen=True)
class TestedPair:
    smaller: TestedModel
    larger: TestedModel
    row: NestedTestRow
    statistic: float | None


@dataclass(frozen=True)
class TestsContent:
    pairs: list[TestedPair]
    total: int
    counts_smoothness: bool


def prepare(source: Source) -> TestsContent | None:
    rows = source.read(NestedTestRow, most=MOST_ROWS)
    if not rows:
        return None
    pairs = [
        TestedPair(
            smaller=_described(source, row.reduced, row.full),
            larger=_described(source, row.full, row.reduced),
            row=row,
            statistic=row.chisq if row.f is None else row.f,
        )
        for row in rows
    ]
    has_smooths = any(source.info[row.full].mean.smooths for row in rows if row.full in source.info)
    counts_smoothness = has_smooths and source.spec.inference == "small_sample"
    return TestsContent(pairs, source.count(NestedTestRow), counts_smoothness)


def _described(source: Source, name: str, other_name: str) -> TestedModel:
    own, other = source.info.get(name), source.info.get(other_name)
    if own is None or other is None or own.named or other.named:
        return TestedModel(name)
    if name in source.bests:
        return TestedModel(name, is_best=True)
    differing = _terms(own) ^ _terms(other)
    if other_name not in source.bests or len(differing) != 1:
        return TestedModel(name)
    (term,) = differing
    if term in _terms(own):
        return TestedModel(name, added=source.label(term))
    return TestedModel(name, removed=source.label(term))


def _terms(model: ModelInfo) -> set[str]:
    return {term.label for term in model.mean.terms} | {smooth.label for smooth in model.mean.smooths}
