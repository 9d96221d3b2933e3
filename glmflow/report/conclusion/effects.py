"""The main effects of one set: which estimates to quote, and which of them there is room for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from glmflow.report.conclusion.associations import Association, PlannedAnswer, SizedInteraction, association
from glmflow.report.conclusion.one_model import ModelAssociations, TermPredictors, associations_in
from glmflow.report.effects.averaged import AveragedEffects, averaged_effects
from glmflow.report.effects.described import DescribedModel
from glmflow.report.effects.interactions import InteractionStatement
from glmflow.report.effects.records import EffectModel
from glmflow.report.effects.sizes import RoundedValue
from glmflow.report.records import CoefficientRow, RankingRow
from glmflow.report.sections.averaging import ImportanceRow, VariableWeight
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.support import TestedTerm

MOST_SIZES = 4  # sentences that give a size, planned ones among them: more would not fit a screen
MOST_PLANNED = 2
FEW_SIZES = 2  # with fewer, an association that is not clear has room for its size too
MOST_OF_THE_WEIGHT = 0.7  # well past the half that an idle term can get
NEARLY_ALL_WEIGHT = 0.9  # about what a term gets whose own p is 0.01
REACHES_NO_CHANGE = 0.99  # a strength: its interval ends at no change, and does not cross it

# Under these objections the first model's estimates mislead as much as its rank does.
SPOILING = {"copied_rows", "unranked_fits_better", "unranked_fits_exactly"}

# "searched" is the best model, where a search chose it. "other" stands in for a best that has no effects.
Basis = Literal["best", "averaged", "searched", "other"]


@dataclass(frozen=True)
class RandomSlope:
    term: object
    group: object


@dataclass(frozen=True)
class MainEffects:
    """`sized` runs from the strongest down. `further` and `untold` name what there was no room for."""

    basis: Basis
    model: DescribedModel
    ranked: RankingRow
    planned: list[PlannedAnswer]
    sized: list[Association | SizedInteraction]
    further: list[object]  # the predictors with a clear association
    untold: list[object]  # those with an open one
    unclear: list[Association]
    interactions: list[InteractionStatement]
    scatter: list[TestedTerm]
    doubtful: list[TestedTerm]
    left_out: list[object]  # the columns that only other candidates use
    varying: list[RandomSlope]
    averaged: AveragedEffects | None
    favoured: list[object]  # the interactions that most of the averaged weight has
    mean: RoundedValue | None  # of the response, if the best model is no more than that

    @property
    def variables(self) -> list[str]:
        """Those of the sentences that give sizes, in their order."""
        return [name for one in self.sized for name in one.names]


def main_effects(source: Source, group: SetRanking) -> MainEffects | None:
    if any(objection.reason in SPOILING for objection in group.objections):
        return None
    averaged = averaged_effects(source, group)
    model = averaged.described if averaged else _model_to_quote(source, group)
    if model is None:
        return None
    name = model.about.model
    basis = _basis(source, group, name, averaged)
    found = _of_average(source, averaged) if averaged else associations_in(source, model)
    if basis == "searched":  # its p-values take no account of the search
        found = replace(
            found,
            associations=[
                replace(one, p_value=None) if one.evidence == "shown" else one for one in found.associations
            ],
        )
    planned = _planned(source, group, None if averaged else name)
    sized, spare, unclear = _by_room(found, MOST_SIZES - len(planned))
    return MainEffects(
        basis=basis,
        model=model,
        ranked=source.read(RankingRow, [name])[0],
        planned=planned,
        sized=sized,
        further=[one.x for one in spare if isinstance(one, Association) and one.evidence == "shown"],
        untold=[one.x for one in spare if isinstance(one, Association) and one.evidence == "open"],
        unclear=unclear,
        interactions=[one.interaction for one in spare if isinstance(one, SizedInteraction)]
        + found.interactions,
        scatter=found.scatter,
        doubtful=found.doubtful,
        left_out=_left_out(source, group, model) if basis in ("best", "searched") else [],
        varying=[
            RandomSlope(source.label(term.label), source.label(effect.group))
            for effect in model.info.mean.random
            for term in effect.terms
            if not effect.structure
        ],
        averaged=averaged,
        favoured=_favoured_interactions(source, group) if averaged and averaged.interacting else [],
        mean=_plain_mean(source, group),
    )


def _model_to_quote(source: Source, group: SetRanking) -> DescribedModel | None:
    """The best, unless it has no predictor or is not in detail. Then the first that has one.

    Some methods of fitting give no likelihood to rank by, so an unranked model will do where none is ranked.
    """
    names = (group.ranked if group.best else group.candidates)["model"]
    ranked = set(names[names.isin(source.detailed)])
    described = [about for about in source.read(EffectModel) if about.model in ranked]
    telling = (about for about in described if source.read(TermPredictors, [about.model], most=1))
    about = next(telling, None) or next((one for one in described if one.model == group.best), None)
    return DescribedModel.of(source, about) if about else None


def _basis(source: Source, group: SetRanking, name: str, averaged: AveragedEffects | None) -> Basis:
    if averaged:
        return "averaged"
    if name != group.best:
        return "other"
    return "best" if source.info[name].named else "searched"


def _of_average(source: Source, averaged: AveragedEffects) -> ModelAssociations:
    """A few models without a predictor can hold a limit at no change. That does not show it to be idle."""
    weights = {
        row.variable: row.sum_of_weights for row in source.read(VariableWeight) if row.set == averaged.set
    }
    found = []
    for variable, run in groupby(averaged.rows, lambda row: row.variable):
        own = association(source, list(run), None)
        is_favoured = weights.get(variable, 0) >= NEARLY_ALL_WEIGHT and own.strength > REACHES_NO_CHANGE
        found.append(replace(own, evidence="open") if own.evidence == "not_shown" and is_favoured else own)
    return ModelAssociations(found, [], [], [], [])


def _planned(source: Source, group: SetRanking, quoted: str | None) -> list[PlannedAnswer]:
    if not source.spec.means or group is not source.sets[0]:
        return []
    from glmflow.report.conclusion.planned import planned_answers

    return planned_answers(source, group, quoted)[:MOST_PLANNED]


def _by_room(
    found: ModelAssociations, room: int
) -> tuple[list[Association | SizedInteraction], Sequence[Association | SizedInteraction], list[Association]]:
    """Those to tell with their sizes, those to name, and those that are not clear."""

    def precedence(one: Association | SizedInteraction) -> tuple[bool, float]:
        return isinstance(one, Association) and one.evidence == "open" and one.strength < 1, -one.strength

    unclear = [one for one in found.associations if one.evidence == "not_shown"]
    rest: list[Association | SizedInteraction] = [
        *found.sized,
        *(one for one in found.associations if one.evidence != "not_shown"),
    ]
    rest.sort(key=precedence)
    if len(rest) + len(unclear) <= FEW_SIZES - (MOST_SIZES - room):
        rest += [one for one in unclear if one.has_one_size]
        unclear = [one for one in unclear if not one.has_one_size]
    return rest[:room], rest[room:], unclear


def _left_out(source: Source, group: SetRanking, model: DescribedModel) -> list[object]:
    rows = (row for row in source.read(VariableWeight) if row.set == group.number)
    return [source.label(row.variable) for row in rows if row.variable not in model.about.column_names]


def _favoured_interactions(source: Source, group: SetRanking) -> list[object]:
    """In any formula that moves the expected response: a zero part's and a curve's parameter's do."""
    terms = dict.fromkeys(
        row.term
        for row in source.read(ImportanceRow)
        if row.set == group.number and row.part != "dispersion" and row.sum_of_weights >= MOST_OF_THE_WEIGHT
    )
    return [source.label(term) for term in terms if len(source.labels.factors(term)) > 1]


def _plain_mean(source: Source, group: SetRanking) -> RoundedValue | None:
    """As the pooled estimate of a meta-analysis is."""
    about = next(iter(source.read(EffectModel, [group.best or ""])), None)
    if about is None or about.is_transformed or about.has_numbers or about.has_factors:
        return None
    info = source.info[about.model]
    is_plain = info.is_normal_linear and info.scale == "identity" and info.left == about.response
    if not is_plain or info.mean.terms or info.mean.offsets or not info.mean.intercept:
        return None
    rows = (row for row in source.read(CoefficientRow, [info.model]) if row.part == "mean")
    row = next(rows, None)
    if row is None or row.estimate is None or row.conf_low is None:
        return None
    return RoundedValue.of(row.estimate, row.conf_low, row.conf_high)
