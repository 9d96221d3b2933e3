"""The opening: the best model of each set, its rivals, the rows used, and anything that went wrong."""

from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.model.info import ModelInfo
from glmflow.report import findings
from glmflow.report.effects.averaged import AveragedEffects, averaged_effects
from glmflow.report.records import FitRow
from glmflow.report.sections import contributed
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.support import DoubtfulTerm, doubtful_terms
from glmflow.report.text import Phrase


@dataclass(frozen=True)
class SetAnswer:
    number: int
    response: object
    reason: str | None  # why it is ranked apart from the first
    lead: findings.Lead
    contenders: findings.Contenders
    model: ModelInfo | None  # the best
    doubtful: list[DoubtfulTerm]  # of the best
    averaged: AveragedEffects | None
    fit: FitRow | None  # the best one's, unless it is the null model


@dataclass(frozen=True)
class AnswerContent:
    sets: list[SetAnswer]
    openings: list[object]
    rows: findings.RowsUsed
    troubles: list[findings.StatusGroup]
    warnings: dict[str, list[object]]  # by the name of the section that tells more


def prepare(source: Source) -> AnswerContent:
    # Whether the best model fits comes before any other caution.
    warnings = sorted(contributed(source, "warnings").items(), key=lambda item: item[0] != "checks")
    openings = contributed(source, "opening")
    if all(group.objections for group in source.sets):
        openings.pop("trust", None)  # refits share the ranking's fault, so their agreement is no comfort
    return AnswerContent(
        sets=[set_answer(source, group) for group in source.sets],
        openings=[sentence for own in openings.values() for sentence in own],
        rows=findings.rows_used(source.summary),
        troubles=findings.troubled_fits(source.summary),
        warnings=dict(warnings),
    )


def methods(source: Source) -> Iterator[Phrase]:
    for group in source.sets:
        if group.objections:
            number = group.number if len(source.sets) > 1 else None
            yield source.wording("objections").methods(group.objections, number)


def one_line(source: Source) -> Phrase:
    """The answer as provenance.json and the index of reports give it."""
    troubled = sum(int((group.candidates["status"] != "ok").sum()) for group in source.sets)
    return source.wording("answer").one_line(findings.lead_of(source.sets[0]), len(source.sets), troubled)


def set_answer(source: Source, group: SetRanking) -> SetAnswer:
    best = group.best
    null = source.info.get(group.null) if group.null else None
    fits = source.read(FitRow, [best]) if best and best != group.null else []
    return SetAnswer(
        number=group.number,
        response=source.label(group.response),
        reason=group.reason,
        lead=findings.lead_of(group),
        contenders=findings.contenders_of(group, null_has_offset=bool(null and null.mean.offsets)),
        model=source.info.get(best) if best else None,
        doubtful=doubtful_terms(source, best) if best else [],
        averaged=averaged_effects(source, group),
        fit=next(iter(fits), None),
    )
