"""A search for the best subsets: what it proved, and what it only estimated."""

from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.report.figures.svg import Figure
from glmflow.report.sections.subsets import searched_formulas, terms_figure
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.text import Phrase
from glmflow.results.averages import CONFIDENCE_SET
from glmflow.results.searches import ProvedList

ROUGH = 0.007  # a Monte-Carlo error past which a sum of weights may well be out by 0.02


@dataclass(frozen=True)
class ShownProof:
    """`confidence_set` is None unless the subsets that were kept can fill it."""

    group: SetRanking
    proved: ProvedList
    mc_error: float
    confidence_set: int | None
    holds_null: bool
    figure: Figure | None


@dataclass(frozen=True)
class ProofContent:
    formulas: list[tuple[str, str]]
    was_asked: bool
    sets: list[ShownProof]
    several: bool


def prepare(source: Source) -> ProofContent | None:
    assert source.spec.dredge
    sets = [_shown(source, proved) for proved in source.read(ProvedList)]
    was_asked = source.spec.dredge.search == "best"
    return ProofContent(searched_formulas(source), was_asked, sets, len(source.sets) > 1) if sets else None


def warnings(source: Source) -> Iterator[Phrase]:
    if (error := _largest_error(source)) > ROUGH:
        yield source.wording("search").rough(error)


def methods(source: Source) -> Iterator[Phrase]:
    if lists := source.read(ProvedList):
        sampled = sum(one.sampled for one in lists)
        yield source.wording("search").estimation(sampled, _largest_error(source))


def _largest_error(source: Source, number: int | None = None) -> float:
    importance = source.summary.tables.get("importance")
    if importance is None or "mc_error" not in importance:
        return 0
    own = importance if number is None else importance[importance["set"] == number]
    return float(own["mc_error"].fillna(0).to_numpy().max(initial=0))


def _shown(source: Source, proved: ProvedList) -> ShownProof:
    group = source.sets[proved.set - 1]
    ranked = group.ranked
    sure = ranked if proved.is_whole else ranked[ranked["delta"] <= proved.horizon]
    size = int((sure["cum_weight"] < CONFIDENCE_SET).sum()) + 1
    is_filled = size <= len(sure)
    drawn = sure.head(size)
    if not is_filled:  # they would be a thin line at the top of the figure
        drawn = drawn.assign(weight=drawn["weight"] / drawn["weight"].sum())
    return ShownProof(
        group=group,
        proved=proved,
        mc_error=_largest_error(source, proved.set),
        confidence_set=size if is_filled else None,
        holds_null=bool(drawn["model"].isin([group.null]).any()),
        figure=terms_figure(source, drawn, is_confidence_set=is_filled) if len(drawn) > 1 else None,
    )
