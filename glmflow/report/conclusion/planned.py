"""The answers to the spec's own questions, under `means`, where they are short enough for the opening."""

from collections.abc import Iterator
from dataclasses import replace

from glmflow.report.conclusion.associations import PlannedAnswer
from glmflow.report.effects.records import StatementRow
from glmflow.report.sections.means.answers import ModelAnswer, answers_to
from glmflow.report.sections.means.sentences import sentences_of, weighted_contrasts
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source


def planned_answers(source: Source, group: SetRanking, quoted: str | None) -> list[PlannedAnswer]:
    """From the largest model, which the data had no part in choosing. It is named unless it is `quoted`."""
    answering = answering_model(source, group)
    found = []
    for name in source.spec.means:
        answers = [answer for answer in answers_to(source, name) if answer.set == group.number]
        first = min(answers, key=lambda answer: answer.model != answering, default=None)
        if first and (sentences := sentences_of(source, first) or weighted_contrasts(source, first)):
            words = source.wording("means").opening(first, sentences, first.model != quoted)
            found.append(PlannedAnswer(words, first.model, leads=first.keys.kind != "weights"))
    return found


def against_control(source: Source, model: str, like: StatementRow) -> tuple[list[StatementRow], bool] | None:
    """A factor's comparisons with the spec's own control, and whether their intervals are adjusted."""
    for name, keys in source.spec.means.items():
        if keys.kind != "control" or keys.table != "means" or keys.variables != [like.variable] or keys.at:
            continue
        for answer in answers_to(source, name):
            if answer.model == model and _compares_alike(answer, like):
                return list(_as_statements(answer, like)), answer.adjust != "none"
    return None


def answering_model(source: Source, group: SetRanking) -> str | None:
    """The largest model stands for the best only if both have the same curve, or neither has one."""
    curves = [source.info[name].curve for name in (group.largest, group.best) if name in source.info]
    return group.largest if curves[:1] == curves[-1:] else group.best


def _compares_alike(answer: ModelAnswer, like: StatementRow) -> bool:
    is_whole = 0 < len(answer.contrasts) == answer.total_contrasts
    if not is_whole or like.form != "level" or answer.scale is None or answer.scale.reading != like.reading:
        return False
    is_ratio = like.reading in ("ratio", "odds")
    return bool(answer.contrasts[0].ratio_of) if is_ratio else answer.is_plain_difference


def _as_statements(answer: ModelAnswer, like: StatementRow) -> Iterator[StatementRow]:
    for row, parts in zip(answer.contrasts, answer.parts, strict=True):
        level, control = parts.labels
        named = replace(like, level=level, baseline=control, runs_away=None)
        if row.ratio_of:
            yield replace(named, estimate=row.ratio, conf_low=row.ratio_low, conf_high=row.ratio_high)
        else:
            yield replace(named, estimate=row.estimate, conf_low=row.conf_low, conf_high=row.conf_high)
