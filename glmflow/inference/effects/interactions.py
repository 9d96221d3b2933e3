"""The size of each interaction: how one predictor's comparison changes with the value of another."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from glmflow.engine.problem import Predictor
from glmflow.inference.effects.predictors import FocalPredictors, Focus, arranged
from glmflow.inference.effects.statements import FEW, MOST_PREDICTORS, PROBES, PredictorEffect
from glmflow.inference.effects.subjects import Subject, subjects_of
from glmflow.inference.frames import Rows
from glmflow.inference.means.differences import predictor_difference


def interactions(predictors: FocalPredictors, confidence: float) -> Iterator[Rows]:
    """For each set of variables that share a term: a row for each size, or one without if it has none."""
    model = predictors.model
    for subject in subjects_of(model, predictors.grid.at({}, model)):
        if not model.candidate.has_coefficients(subject.part):
            continue  # its variables act together by the function's form, which is no finding
        groups = [group for group in predictors.groups(subject.part) if len(group) > 1]
        for group in groups[:MOST_PREDICTORS]:
            focus, *partners = arranged([predictors[name] for name in group])
            keys = {
                "model": model.name,
                "part": subject.part,
                "variable": focus.title,
                "partners": json.dumps([partner.title for partner in partners]),
                "term": _testing_term(predictors, subject.part, group),
                "is_date": focus.variable.is_date,
            }
            is_pair = len(partners) == 1 and subject.has_one_effect
            sizes = (
                _sizes(predictors, subject, focus, partners[0].extremes(), confidence) if is_pair else None
            )
            yield keys | (sizes or {"form": "tangled", "where": "[]"})


def _testing_term(predictors: FocalPredictors, part: str, group: Sequence[str]) -> str:
    """The one term whose loss leaves the variables additive. Without its margins, it tests them too."""
    terms = predictors.model.candidate.formulas[part].terms
    keys = {term.key for term in terms}
    joint = [term for term in terms if set(predictors.varying_in(term.variables)) == set(group)]
    if len(joint) == 1 and all(joint[0].key - {variable} in keys for variable in joint[0].variables):
        return joint[0].label
    return ""


def _sizes(
    predictors: FocalPredictors, subject: Subject, focus: Focus, partner: Focus, confidence: float
) -> Rows | None:
    """Each comparison of `focus` at each later value of `partner`, against the same at its first."""
    effect = PredictorEffect(predictors, subject, focus, [partner], confidence)
    later = np.arange(1, len(partner.labels))
    form: Rows
    if focus.has_levels:
        size = len(focus.labels)
        positions = np.arange(1, size)
        if not 0 < len(positions) * len(later) <= FEW:
            return None
        cells = effect.at(focus.values)
        form = {"form": "level", "level": focus.labels[1:] * len(later), "baseline": focus.labels[0]}
    else:
        if not 0 < len(later) <= FEW or (stepped := effect.stepped()) is None:
            return None
        size = PROBES + 1
        positions = np.array([PROBES])
        cells, form = stepped
    starts = np.repeat(np.arange(len(partner.labels)) * size, len(positions))
    compared = starts + np.tile(positions, len(partner.labels))
    own = subject.model.family.position(subject.part)
    comparisons: list[Predictor] = [predictor.take(compared) for predictor in cells]
    comparisons[own] = predictor_difference(cells[own], compared, starts)
    rest = np.arange(len(positions), len(compared))
    return {
        **form,
        **effect.read(subject.differences(comparisons, rest, rest % len(positions))),
        "where": [text for text in effect.where[1:] for _ in positions],
        "partner_baseline": partner.labels[0],
    }
