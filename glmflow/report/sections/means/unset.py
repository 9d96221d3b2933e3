"""Where the predictors stand that a request neither varies nor sets, and which its contrasts depend on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from glmflow.model.info import ModelInfo
from glmflow.model.record import Record
from glmflow.report.labels import unquoted
from glmflow.report.source import Source
from glmflow.spec.means import Means


@dataclass(frozen=True)
class UnsetRow(Record, frame="unset_columns"):
    """One with no `mean` is averaged over its levels, as a number with two values is."""

    column: str
    mean: float | None
    is_date: bool


@dataclass(frozen=True)
class UnsetPredictor:
    label: object
    row: UnsetRow
    is_moved: bool  # whether the slopes are in it
    is_classed_number: bool  # whether it is averaged as a factor is, though the data hold it as a number
    modifies: bool  # whether the contrasts would differ at another of its values


def unset_predictors(
    source: Source, rows: Sequence[UnsetRow], models: Sequence[ModelInfo], keys: Means, compared: list[str]
) -> list[UnsetPredictor]:
    """An offset's column is not among them, nor one that is solved for."""
    terms = [term for model in models for term in _terms(source, model)]
    used = {column for term in terms for column in term}
    modifying = {
        column
        for term in terms
        if _is_contrasted(term, keys, compared)
        for column, is_straight in term.items()
        if not (is_straight and column == keys.slope)
    }
    return [
        UnsetPredictor(
            label=source.label(row.column),
            row=row,
            is_moved=row.column == keys.slope,
            is_classed_number=row.mean is None and not source.labels.has_levels(row.column),
            modifies=row.column in modifying,
        )
        for row in rows
        if row.column in used and not (keys.solve and row.column == keys.moved)
    ]


def _terms(source: Source, model: ModelInfo) -> Iterator[dict[str, bool]]:
    """The columns of each term, and whether they enter it as they are. A nonlinear mean is one term."""
    columns_in = source.labels.columns_in
    everything: set[str] = set()
    for part in model.parts.values():
        for term in part.terms:
            own = {column: unquoted(text) == column for text in term.variables for column in columns_in(text)}
            everything.update(own)
            yield own
        for smooth in part.smooths:
            texts = filter(None, (*smooth.covariates, smooth.by))
            yield {column: False for text in texts for column in columns_in(text)}
    if model.curve:
        yield dict.fromkeys(everything, False)


def _is_contrasted(columns: Collection[str], keys: Means, compared: list[str]) -> bool:
    """Whether a term of these columns has a part in the contrasts."""
    if not compared or (keys.slope and keys.slope not in columns):
        return False
    needs = all if keys.kind == "interaction" else any
    return needs(name in columns for name in compared)
