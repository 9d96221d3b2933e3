"""What an analysis found and whether to believe it, as facts.

`wording/conclusion.html` puts them into words, for the report's opening, the index, the terminal and the
manuscript alike. `told.py` gathers those words.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from glmflow.model.info import ModelInfo
from glmflow.report import findings
from glmflow.report.conclusion.doubts import DoubtedModel, doubted_models
from glmflow.report.conclusion.effects import MainEffects, main_effects
from glmflow.report.records import FitRow
from glmflow.report.sections import contributed
from glmflow.report.sections.checks import CheckedModel, checked_models
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source

if TYPE_CHECKING:
    from glmflow.report.sections.trust import Refits

DECISIVE_WEIGHT = 0.9  # Burnham & Anderson (2002), section 4.2: past this, one model may stand for the set
# The chance that a new study picks the same model: under the first it is unlikely to, and from the second
# it is as sure as a study of the usual power.
UNLIKELY = 0.5
RELIABLE = 0.8

Certainty = Literal["clear", "flawed", "leading", "uncertain"]


@dataclass(frozen=True)
class SetConclusion:
    """`model`, `fit` and `checks` are of the first in the ranking, and None where they were not made.

    If nothing could be ranked, `checks` are of the model whose effects are quoted.
    """

    number: int
    response: object
    reason: str | None  # why it is ranked apart from the first
    lead: findings.Lead
    contenders: findings.Contenders
    certainty: Certainty | None  # None where there was no choice, or no winner
    refits: "Refits | None"
    effects: MainEffects | None
    model: ModelInfo | None
    fit: FitRow | None
    checks: CheckedModel | None
    doubted: list[DoubtedModel]

    @property
    def r2(self) -> tuple[str, float] | None:
        """The name and value of the R² that suits the best model. A ranking cannot say if any is good."""
        fit = self.fit
        if fit is None or self.lead.objections:
            return None
        measures = {
            "r2_marginal": None if fit.r2_conditional is None else fit.r2_marginal,
            "r2": fit.r2,
            "r2_tjur": fit.r2_tjur,
            "r2_deviance": fit.r2_deviance,
            "r2_lr": fit.r2_lr,
        }
        return next(((name, value) for name, value in measures.items() if value is not None), None)

    @property
    def null_wins(self) -> bool:
        """Whether a model without predictors, or with only an offset, beats some candidate with them."""
        if self.model is None or self.effects is None or self.lead.objections:
            return False
        parts = self.model.parts.values()
        has_slopes = any(effect.terms for part in parts for effect in part.random)
        is_bare = not has_slopes and not any(part.terms or part.smooths for part in parts)
        return is_bare and bool(self.effects.basis != "best" or self.effects.left_out)


@dataclass(frozen=True)
class Conclusion:
    """`troubles` are the fits that bear on it: a winner that is not sound, and any that is not ranked."""

    sets: list[SetConclusion]
    cautions: list[object]  # on how the ranking was made
    rows: findings.RowsUsed
    troubles: list[findings.StatusGroup]
    warnings: dict[str, list[object]]  # by the name of the section that tells more


def conclusion_of(source: Source) -> Conclusion:
    return source.remembered(_conclusion)


def _conclusion(source: Source) -> Conclusion:
    checked = {model.name: model for model in checked_models(source)}
    return Conclusion(
        sets=[_of_set(source, group, checked) for group in source.sets],
        cautions=[sentence for own in contributed(source, "opening").values() for sentence in own],
        rows=findings.rows_used(source.summary),
        troubles=[
            group
            for group in findings.troubled_fits(source.summary, only_decisive=True)
            if not _is_a_failed_check(group, checked)
        ],
        warnings=contributed(source, "warnings"),
    )


def _is_a_failed_check(group: findings.StatusGroup, checked: dict[str, CheckedModel]) -> bool:
    first = group.models.first[0]
    is_alone = group.status == "separated" and group.models.total == 1
    return is_alone and bool(first.rank) and first.model in checked and checked[first.model].tells_separation


def _of_set(source: Source, group: SetRanking, checked: dict[str, CheckedModel]) -> SetConclusion:
    best = group.best or ""
    null = source.info.get(group.null) if group.null else None
    lead = findings.lead_of(group)
    contenders = findings.contenders_of(group, null_has_offset=bool(null and null.mean.offsets))
    refits = _refits(source, group)
    certainty = _certainty(group, lead, contenders, refits)
    effects = None
    with source.omissions.guard("table", "main_effects"):
        effects = main_effects(source, group)
    checks = checked.get(best or (effects.ranked.model if effects else ""))
    return SetConclusion(
        number=group.number,
        response=effects.model.response if effects else source.label(group.response),
        reason=group.reason,
        lead=lead,
        contenders=contenders,
        certainty="flawed" if certainty == "clear" and checks and checks.failures else certainty,
        refits=refits,
        effects=effects,
        model=source.info.get(best),
        fit=next(iter(source.read(FitRow, [best])), None) if best != group.null else None,
        checks=checks,
        doubted=doubted_models(source, group, effects, contenders),
    )


def _refits(source: Source, group: SetRanking) -> "Refits | None":
    """They share the fault of a ranking that has no winner, so there their agreement is no comfort."""
    if group.objections or "refits" not in source.summary.details:
        return None
    from glmflow.report.sections.trust import refits_of

    return refits_of(source, group)


def _certainty(
    group: SetRanking, lead: findings.Lead, others: findings.Contenders, refits: "Refits | None"
) -> Certainty | None:
    if lead.best is None or lead.objections or (lead.runner_up is None and lead.search == "all"):
        return None
    agreement = refits.wins.best.agreement if refits and refits.wins else None
    has_usurper = bool(refits and refits.wins and refits.wins.usurper)
    hangs_on_a_row = bool(refits and refits.changes and refits.changes.count)
    may_have_rivals = others.ties or others.rivals or lead.horizon <= others.closeness.margin
    if may_have_rivals or has_usurper or (agreement is not None and agreement < UNLIKELY):
        return "uncertain"
    # Stacking weights are no probabilities, and a clear lead by LOO has passed two standard errors.
    is_heavy = not group.scoring.by_likelihood or (lead.best.weight or 0) >= DECISIVE_WEIGHT
    is_repeatable = agreement is None or agreement >= RELIABLE
    is_whole = lead.ranked == lead.candidates
    return "clear" if is_heavy and is_repeatable and is_whole and not hangs_on_a_row else "leading"
