"""The opening: what was found, with one figure, then how sure the ranking is and what is wrong."""

from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.report import findings
from glmflow.report.conclusion.told import Told, told
from glmflow.report.figures.headline import headline_figure
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source
from glmflow.report.text import Phrase


@dataclass(frozen=True)
class AnswerContent:
    told: Told
    figure: Figure | None


def prepare(source: Source) -> AnswerContent:
    words = told(source)
    effects = words.facts.sets[0].effects
    figure = None
    with source.omissions.guard("figure", "finding"):
        if effects:
            figure = headline_figure(source, effects.ranked.model, effects.variables)
    return AnswerContent(words, figure)


def methods(source: Source) -> Iterator[Phrase]:
    for group in source.sets:
        if group.objections:
            number = group.number if len(source.sets) > 1 else None
            yield source.wording("objections").methods(group.objections, number)


def one_line(source: Source) -> Phrase:
    """The ranking's answer, as provenance.json gives it."""
    troubled = sum(int((group.candidates["status"] != "ok").sum()) for group in source.sets)
    return source.wording("answer").one_line(findings.lead_of(source.sets[0]), len(source.sets), troubled)
