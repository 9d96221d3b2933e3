"""A dredge: its 95% confidence set, and which terms the best models hold."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from glmflow.candidates.candidate import PART_KEYS
from glmflow.report.figures.subsets import terms_in_models
from glmflow.report.figures.svg import Figure
from glmflow.report.records import AveragingCounts, RedundantTerm
from glmflow.report.selection_table import term_cells
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.text import Phrase
from glmflow.spec.fields import listed
from glmflow.spec.grids import is_none
from glmflow.terms.design import INTERCEPT

MOST_DRAWN = 1000
MOST_TERMS = 40


@dataclass(frozen=True)
class SubsetsContent:
    """The confidence set has `size` models, of which the last trails the best by `delta`."""

    formulas: list[tuple[str, str]]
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
        is_dredged = counts and counts.dredged and group.search == "all"
        if counts and is_dredged and len(group.ranked) > 1 and group.scoring.by_likelihood:
            return _content(source, group, counts)
    return None


def opening(source: Source) -> Iterator[Phrase]:
    if source.spec.dredge and source.bests:
        is_stepwise = any(group.search == "stepwise" for group in source.sets)
        yield (
            source.wording("search").stepwise_caution()
            if is_stepwise
            else source.wording("subsets").opening()
        )
    if terms := source.read(RedundantTerm):
        yield source.wording("subsets").redundant(terms)


def methods(source: Source) -> Iterator[Phrase]:
    if terms := source.read(RedundantTerm):
        yield source.wording("subsets").redundant_in_methods(terms)


def _content(source: Source, group: SetRanking, counts: AveragingCounts) -> SubsetsContent:
    confidence_set = group.ranked.head(counts.confidence_set)
    return SubsetsContent(
        formulas=searched_formulas(source),
        criterion=group.criterion,
        dredged=counts.dredged,
        ranked=len(group.ranked),
        size=counts.confidence_set,
        delta=confidence_set["delta"].iloc[-1],
        holds_null=bool(confidence_set["model"].isin([group.null]).any()),
        figure=terms_figure(source, confidence_set),
    )


def searched_formulas(source: Source) -> list[tuple[str, str]]:
    """The mean's global formulas, and those of the other parts that vary, each after its key."""
    dredge = source.spec.dredge
    assert dredge is not None
    keys = ["formula", *(key for key, part in PART_KEYS.items() if part in dredge.vary)]
    found = [(key, text) for key in keys for text in listed(getattr(dredge, key)) or () if not is_none(text)]
    return found + [(name, str(text)) for name, text in dredge.parameters.items() if "mean" in dredge.vary]


def terms_figure(source: Source, best: pd.DataFrame, *, is_confidence_set: bool = True) -> Figure | None:
    """Otherwise the weights of the `best` are their shares among themselves."""
    drawn = best.head(MOST_DRAWN)
    models = drawn["model"].tolist()
    cells = term_cells(source.summary, models).loc[models]
    terms = [str(name) for name in cells if name != INTERCEPT and name not in source.labels.offsets]
    if not terms:
        return None
    held = cells[terms].notna().to_numpy(dtype=bool)
    weights = drawn["weight"].to_numpy()
    commonest = sorted(range(len(terms)), key=lambda j: -round(weights @ held[:, j], 9))[:MOST_TERMS]
    words = source.wording("subsets")
    chart = terms_in_models(
        [source.label(terms[j]) for j in commonest], held[:, commonest], weights, words, is_confidence_set
    )
    caption = words.caption(len(drawn), len(best), len(commonest), len(terms), is_confidence_set)
    return source.figure("terms-in-models", chart, caption)
