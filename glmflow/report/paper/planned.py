"""The answers to the spec's own questions that the report's opening has no room for."""

from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.report.conclusion.planned import answering_model, planned_answers
from glmflow.report.sections.means.answers import ModelAnswer, answers_to
from glmflow.report.sections.means.sentences import sentences_of, weighted_contrasts
from glmflow.report.sections.means.tables import size_texts
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.text import Phrase

MOST_CONTRASTS = 3  # in a sentence: more are read better in their table


@dataclass(frozen=True)
class ToldContrast:
    name: Phrase
    size: list[str]  # with its limits
    p_value: float | None


def further_answers(source: Source, group: SetRanking, quoted: str | None, told: int) -> Iterator[Phrase]:
    """Past the first `told` of them. A model is named unless it is `quoted`."""
    yield from (answer.words for answer in planned_answers(source, group, quoted)[told:])
    model = answering_model(source, group)
    for name in source.spec.means:
        for answer in answers_to(source, name):
            if answer.model == model and _suits_a_sentence(source, answer, quoted):
                sentence = source.wording("paper").contrasts(answer, _contrasts(source, answer))
                yield source.wording("means").opening(answer, [sentence], model != quoted)


def _suits_a_sentence(source: Source, answer: ModelAnswer, quoted: str | None) -> bool:
    rows = answer.contrasts
    is_few = 0 < answer.total_contrasts <= MOST_CONTRASTS and all(row.std_error for row in rows)
    if not is_few or answer.within or answer.table == "solutions":
        return False
    is_main_effect = answer.model == quoted and answer.table == "means" and answer.keys.kind == "control"
    is_told = is_main_effect or sentences_of(source, answer) or weighted_contrasts(source, answer)
    return not is_told and bool(rows[0].ratio_of or answer.is_plain_difference)


def _contrasts(source: Source, answer: ModelAnswer) -> list[ToldContrast]:
    return [
        ToldContrast(
            source.wording("means").contrast_name(answer, row, parts.labels),
            size_texts(row),
            row.p_value,
        )
        for row, parts in zip(answer.contrasts, answer.parts, strict=True)
    ]
