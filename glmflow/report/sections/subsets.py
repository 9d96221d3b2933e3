"""A dredge: its 95% confidence set, and which terms the best models hold."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from glmflow.report.figures.subsets import terms_in_models
from glmflow.report.figures.svg import Figure
from glmflow.report.records import AveragingCounts, RedundantTerm
from glmflow.report.selection_table import term_cells
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.text import Phrase
from glmflow.terms.design import INTERCEPT

MOST_DRAWN = 1000
MOST_TERMS = 40


@dataclass(frozen=True)
class SubsetsContent:
    """The confidence set has `size` models, of which the last trails the best by `delta`."""

    formula: str
    criterion: str
    dredged: int
    ranked: int
    size: int
    delta: float
    holds_null: bool
    figure: Figure | None


def prepare(source: Source) -> SubsetsContent | None:
    for group in source.sets:
        counts = source.averaging_counts(group)
        if counts and counts.dredged and len(group.ranked) > 1 and group.scoring.by_likelihood:
            return _content(source, group, counts)
    return None


def opening(source: Source) -> Iterator[Phrase]:
    if source.spec.dredge:
        yield source.wording("subsets").opening()
    if terms := source.read(RedundantTerm):
        yield source.wording("subsets").redundant(terms)


def methods(source: Source) -> Iterator[Phrase]:
    if terms := source.read(RedundantTerm):
        yield source.wording("subsets").redundant_in_methods(terms)


def _content(source: Source, group: SetRanking, counts: AveragingCounts) -> SubsetsContent:
    assert source.spec.dredge
    confidence_set = group.ranked.head(counts.confidence_set)
    return SubsetsContent(
        formula=str(source.spec.dredge.formula),
        criterion=group.criterion,
        dredged=counts.dredged,
        ranked=len(group.ranked),
        size=counts.confidence_set,
        delta=confidence_set["delta"].iloc[-1],
        holds_null=bool(confidence_set["model"].isin([group.null]).any()),
        figure=_figure(source, confidence_set),
    )


def _figure(source: Source, confidence_set: pd.DataFrame) -> Figure | None:
    drawn = confidence_set.head(MOST_DRAWN)
    models = drawn["model"].tolist()
    cells = term_cells(source.summary, models).loc[models]
    terms = [str(name) for name in cells if name != INTERCEPT and name not in source.labels.offsets]
    if not terms:
        return None
    held = cells[terms].notna().to_numpy(dtype=bool)
    weights = drawn["weight"].to_numpy()
    commonest = sorted(range(len(terms)), key=lambda j: -round(weights @ held[:, j], 9))[:MOST_TERMS]
    words = source.wording("subsets")
    chart = terms_in_models([source.label(terms[j]) for j in commonest], held[:, commonest], weights, words)
    caption = words.caption(len(drawn), len(confidence_set), len(commonest), len(terms))
    return source.figure("terms-in-models", chart, caption)
