"""The coefficient plot's numbers: limits at two levels, on a scale that different units can share."""

from typing import Any

import numpy as np

from glmflow.arrays import Array
from glmflow.inference.estimates import wald_df
from glmflow.inference.variables import Variables
from glmflow.language.syntax import Name
from glmflow.language.values import Factor, Matrix
from glmflow.model.fitted import FittedModel
from glmflow.model.wald import critical_value
from glmflow.terms.design import CodedTerm

AIC_LEVEL = 0.85  # a coefficient whose limits at this level exclude zero lowers AIC (Arnold 2010)


def coefficient_limits(model: FittedModel, variables: Variables, confidence: float) -> dict[str, Any] | None:
    """Each slope and contrast. Those of numbers are per standard deviation, which `per_sd` marks."""
    layouts = [("mean", model.layout, 0)]
    parts = zip(model.block.parts, model.problem.predictors[1:], strict=True)
    layouts += [(part.name, part.layout, predictor.first) for part, predictor in parts]
    rows = [
        (part, name, first + column, spread, len(coded.term.variables) > 1)
        for part, layout, first in layouts
        for coded in layout
        if coded.term is not None and not coded.smooths
        for name, column, spread in zip(coded.names, coded.columns, _spreads(coded, variables), strict=True)
        if model.mask[first + column] and np.isfinite(model.fit.variances[0, first + column])
    ]
    if not rows:
        return None
    part_names, names, at, sizes, interacts = map(list, zip(*rows, strict=True))
    scale = np.nan_to_num(sizes, nan=1)
    limits = {"conf": _limits(model, confidence), "inner": _limits(model, min(AIC_LEVEL, confidence))}
    return {
        "model": model.name,
        "part": part_names,
        "term": names,
        "in_interaction": np.array(interacts),
        "per_sd": np.isfinite(sizes),
        "estimate": model.x[at] * scale,
        **{
            f"{kind}_{end}": ends[k, at] * scale
            for kind, ends in limits.items()
            for k, end in enumerate(("low", "high"))
        },
    }


def _limits(model: FittedModel, level: float) -> Array:
    if model.draws is not None:
        return np.quantile(model.draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    reach = critical_value(level, wald_df(model.block, model.fit)[0]) * np.sqrt(model.fit.variances[0])
    return np.array([model.x - reach, model.x + reach])


def _spreads(coded: CodedTerm, variables: Variables) -> Array:
    """For each column, the product of its numbers' standard deviations; NaN if it holds only levels."""
    assert coded.term is not None
    spreads, counted = np.ones(1), False
    for variable in coded.term.variables:
        value = variables.sample.evaluator.value(variable)
        if isinstance(value, Factor) or (isinstance(variable, Name) and variables[variable.name].has_levels):
            continue
        own = np.atleast_1d(np.std(value.values if isinstance(value, Matrix) else value, axis=-1, ddof=1))
        # Beside a factor, a polynomial's columns share one scale, as their order is not known here.
        spreads, counted = spreads * (own if len(own) == len(coded.columns) else own[0]), True
    return np.broadcast_to(spreads if counted else np.nan, len(coded.columns))
