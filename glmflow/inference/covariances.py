"""The tables `covariance` and `scaling`: what is needed to work further with a model's coefficients."""

import numpy as np

from glmflow.inference.frames import Rows, stacked
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Expression
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.terms.smooths.smooth import is_smooth

MOST_COEFFICIENTS = 200  # unless the model is named in detail: the table grows with their square


def covariance_tables(study: Study) -> Tables:
    parts = [_covariance_rows(study, model) for model in study.detailed]
    frames = {"covariance": [rows for rows in parts if rows], "scaling": _scaling_rows(study)}
    return Tables({name: stacked(own) for name, own in frames.items() if own})


def _covariance_rows(study: Study, model: FittedModel) -> Rows | None:
    """Of the coefficients that `coefficients` lists. One that is aliased or infinite has empty cells."""
    parts, names, slots = model.block.reported(model.member)
    count = len(slots)
    if not count or (count > MOST_COEFFICIENTS and not study.is_named_in_detail(model)):
        return None
    is_known = model.mask[slots] & np.isfinite(model.fit.variances[0, slots])
    root = np.where(is_known[:, None], model.root[slots], np.nan)
    return {
        "model": model.name,
        "part": [part for part in parts for _ in range(count)],
        "term": [name for name in names for _ in range(count)],
        "other_part": parts * count,
        "other_term": names * count,
        "estimate": (root @ root.T).ravel(),
    }


def _scaling_rows(study: Study) -> list[Rows]:
    if study.spec.standardise is None:
        return []
    evaluator = study.comparison.sample.evaluator
    variables: dict[Expression, None] = {}
    for block in study.comparison.blocks:
        coded = (coded for named in block.predictors.values() for coded in named.layout)
        fixed = [own.term for own in coded if own.term and block.estimates(own)]
        varying = [term for part in block.random for term in part.term.effects.terms]
        variables |= dict.fromkeys(variable for term in (*fixed, *varying) for variable in term.variables)
    scalings = {deparse(one): evaluator.scaling(one) for one in variables if not is_smooth(one)}
    return [{"variable": name, **own._asdict()} for name, own in scalings.items() if own]
