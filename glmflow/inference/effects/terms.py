"""Which predictors each term reads, so that the report knows what a term's test is a test of."""

import json
from collections.abc import Iterator

from glmflow.inference.effects.predictors import FocalPredictors
from glmflow.inference.frames import Rows
from glmflow.language.syntax import Call
from glmflow.language.terms import Term
from glmflow.terms.smooths.calls import read_call
from glmflow.terms.smooths.smooth import is_smooth
from glmflow.terms.smooths.variables import columns_read


def term_predictors(predictors: FocalPredictors) -> Iterator[Rows]:
    """A row for each fixed term of each part, named as in the tables `terms` and `smooths`.

    Its test `is_of_association` unless an offset adds to what its predictors do, or it also stands in for the
    intercept, as a factor does in `y ~ 0 + f`.
    """
    model = predictors.model
    formulas = model.candidate.formulas
    offset = set(predictors.varying_in(one for formula in formulas.values() for one in formula.offsets))
    for part, formula in formulas.items():
        has_intercept = formula.intercept or (part == "mean" and bool(model.family.intercepts))
        for term in formula.terms:
            read = [predictors[name] for name in predictors.varying_in(term.variables)]
            factors = [focus.title for focus in read if focus.has_levels]
            is_moved = any(focus.name in offset for focus in read)
            yield {
                "model": model.name,
                "part": part,
                "term": _tested_as(term),
                "predictors": json.dumps([focus.title for focus in read]),
                "factors": json.dumps(factors),
                "is_of_association": not is_moved and (has_intercept or not factors),
            }


def columns_used(predictors: FocalPredictors) -> list[str]:
    """Every column of a term, an offset or a random effect, with those that it is derived from."""
    expressions = []
    for formula in predictors.model.candidate.formulas.values():
        slopes = (term for effect in formula.random for term in effect.effects.terms)
        expressions += [variable for term in (*formula.terms, *slopes) for variable in term.variables]
        expressions += [
            *formula.offsets,
            *(variable for effect in formula.random for variable in effect.group),
        ]
    dataset = predictors.variables.sample.dataset
    names = columns_read(expressions)
    return list(dict.fromkeys([*names, *(source for name in names for source in dataset.sources(name))]))


def _tested_as(term: Term) -> str:
    first = term.variables[0]
    return read_call(first).label if isinstance(first, Call) and is_smooth(first) else term.label
