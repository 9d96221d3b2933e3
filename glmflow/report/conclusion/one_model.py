"""One model's associations and interactions, each with the test that is about it and about nothing else."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from glmflow.inference.effects.subjects import WHOLE
from glmflow.model.record import Record
from glmflow.report.conclusion.associations import (
    MOST_CHANGES,
    Association,
    SizedInteraction,
    association,
    strength,
)
from glmflow.report.effects.described import DescribedModel
from glmflow.report.effects.interactions import InteractionStatement, interactions
from glmflow.report.effects.records import StatementRow
from glmflow.report.effects.statements import by_changes
from glmflow.report.source import Source
from glmflow.report.support import TestedTerm, settled_by_profile, term_p_values


class MarginalRow(StatementRow, frame="marginal_statements"):
    """Of a predictor in an interaction, with its partners at their means or averaged over their levels."""


@dataclass(frozen=True)
class TermPredictors(Record, frame="effect_terms"):
    part: str
    term: str
    predictors: str  # JSON
    factors: str  # JSON: those of them that have levels
    is_of_association: bool  # its test

    @cached_property
    def names(self) -> list[str]:
        return list(json.loads(self.predictors))


@dataclass(frozen=True)
class AnovaVerdict(Record, frame="anova"):
    part: str
    term: str
    p_value: float | None


@dataclass(frozen=True)
class ModelAssociations:
    """Each test of the model's terms is in one of these, unless it supports a term that no sentence needs."""

    associations: list[Association]
    sized: list[SizedInteraction]
    interactions: list[InteractionStatement]  # the rest
    scatter: list[TestedTerm]  # the terms of a `dispersion` formula that their tests support
    doubtful: list[TestedTerm]


def associations_in(source: Source, model: DescribedModel) -> ModelAssociations:
    name = model.about.model
    alpha = 1 - source.spec.confidence
    part = WHOLE if model.info.zero_words else "mean"
    conditional = _by_predictor(row for row in source.read(StatementRow, [name]) if row.part == part)
    marginal = _by_predictor(source.read(MarginalRow, [name]))
    terms = source.read(TermPredictors, [name])
    p_values = term_p_values(source, name)
    joint = list(interactions(source, name))

    needing = [one for one in joint if one.part == part and not _averages_suffice(one, marginal)]
    sized = [shown for one in needing if (shown := _with_sizes(source, one, conditional))]
    covered = {variable for one in sized for variable in one.names}
    told_tests = {(one.part, one.term) for one in joint}
    settled = settled_by_profile(source, name)
    found = []
    for variable in dict.fromkeys(own for term in terms for own in term.names):
        if variable in covered:
            continue
        if variable in marginal:
            p_value = _marginal_test(source, model, variable, terms)
            found.append(_in_interaction(source, marginal[variable], p_value, joint, terms))
        elif rows := conditional.get(variable):
            key = _only_term(variable, terms)
            found.append(_alone(source, model, rows, p_values.get(key), settled))
            told_tests.add(key)
    tested = [
        TestedTerm(source.label(term), own, p_value)
        for (own, term), p_value in p_values.items()
        if (own, term) not in told_tests
    ]
    return ModelAssociations(
        associations=[_not_overstated(one) for one in found],
        sized=sized,
        interactions=[one for one in joint if all(one is not own.interaction for own in sized)],
        scatter=[one for one in tested if one.part == "dispersion" and one.p_value < alpha],
        doubtful=[one for one in tested if one.p_value >= alpha],
    )


def _not_overstated(found: Association) -> Association:
    """With no test of a factor, its sizes say more than that none of them is clear."""
    is_weak_claim = found.evidence == "not_shown" and found.is_against_baseline
    return replace(found, evidence="open") if is_weak_claim else found


def _by_predictor(rows: Iterable[StatementRow]) -> dict[str, list[StatementRow]]:
    """A trend's change over its whole span only repeats its step or its course, and is left out."""
    found: dict[str, list[StatementRow]] = {}
    for row in rows:
        if row.form not in ("span", "tangled"):
            found.setdefault(row.variable, []).append(row)
    return found


def _only_term(variable: str, terms: list[TermPredictors]) -> tuple[str, str]:
    """Empty unless one term holds the whole association. Beside `x`, a test of `I(x^2)` is of the bend."""
    own = [term for term in terms if variable in term.names and term.part != "dispersion"]
    is_whole = len(own) == 1 and own[0].names == [variable] and own[0].is_of_association
    return (own[0].part, own[0].term) if is_whole else ("", "")


def _alone(
    source: Source, model: DescribedModel, rows: list[StatementRow], p_value: float | None, settled: list[str]
) -> Association:
    if source.spec.means and not model.info.zero_words:
        from glmflow.report.conclusion.planned import against_control

        if planned := against_control(source, model.about.model, rows[0]):
            compared, is_adjusted = planned
            return replace(association(source, compared, p_value), is_adjusted=is_adjusted)
    return association(source, rows, p_value, settled)


def _marginal_test(
    source: Source, model: DescribedModel, variable: str, terms: list[TermPredictors]
) -> float | None:
    """Its row of any ANOVA table. Type III tests it where a numeric partner is zero, which is not asked."""
    if source.spec.anova == 3 and model.about.has_numbers:
        return None
    key = _only_term(variable, [term for term in terms if len(term.names) == 1])
    if model.info.zero_words or model.info.mean.smooths:
        return None
    rows = source.read(AnovaVerdict, [model.about.model])
    return next((row.p_value for row in rows if (row.part, row.term) == key), None)


def _in_interaction(
    source: Source,
    rows: list[StatementRow],
    p_value: float | None,
    joint: list[InteractionStatement],
    terms: list[TermPredictors],
) -> Association:
    """Opposite effects can cancel in an average, so one is called absent only if they were not found."""
    variable = rows[0].variable
    own = [one for one in joint if variable in one.names]
    groups = [one.names for one in own] or [term.names for term in terms if term.part != "dispersion"]
    partners = dict.fromkeys(name for group in groups for name in group if name != variable)
    found = association(source, rows, p_value)
    may_cancel = not own or any(
        one.is_shown is not False or len(one.names) > 2 or not one.term for one in own
    )
    factors = {name for term in terms for name in json.loads(term.factors)}
    evidence = "open" if found.evidence == "not_shown" and may_cancel else found.evidence
    return replace(
        found,
        evidence=evidence,
        averaged_over=[source.label(name) for name in partners if name in factors],
        at_means=[source.label(name) for name in partners if name not in factors],
    )


def _averages_suffice(interaction: InteractionStatement, marginal: dict[str, list[StatementRow]]) -> bool:
    """For a pair that was not shown to interact, if it has no empty cell. Three may hide a pair that does."""
    rows = (row for name in interaction.names for row in marginal.get(name, ()))
    has_averages = all(row.estimate is not None for row in rows)
    return has_averages and not interaction.is_shown and len(interaction.names) == 2


def _with_sizes(
    source: Source, interaction: InteractionStatement, conditional: dict[str, list[StatementRow]]
) -> SizedInteraction | None:
    """Through the first of its predictors whose comparisons fit a sentence, or else the one with fewest."""
    usable = [
        rows
        for variable in interaction.names
        if (rows := conditional.get(variable))
        and rows[0].form in ("level", "step", "factor")
        and {variable, *dict(rows[0].conditions)} == set(interaction.names)
        and any(row.size is not None for row in rows)
    ]
    if not usable:
        return None
    rows = min(usable, key=lambda own: (max(len(own), MOST_CHANGES), sum(row.size is None for row in own)))
    return SizedInteraction(interaction, by_changes(source, rows, (), MOST_CHANGES), strength(rows))
