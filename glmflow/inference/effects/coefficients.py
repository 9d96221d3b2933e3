"""The coefficient plot's numbers: limits at two levels, on a scale that different units can share."""

from typing import Any

import numpy as np

from glmflow.arrays import Array
from glmflow.inference.variables import Variables
from glmflow.language.syntax import Name
from glmflow.language.values import Factor, Matrix
from glmflow.model.fitted import FittedModel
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
    estimates = model.uncertainty.coefficients().take(np.array(at))
    low, high = estimates.limits(confidence) * scale
    inner_low, inner_high = estimates.limits(min(AIC_LEVEL, confidence)) * scale
    return {
        "model": model.name,
        "part": part_names,
        "term": names,
        "per_sd": np.isfinite(sizes),
        "in_interaction": np.array(interacts),
        "estimate": model.x[at] * scale,
        "conf_low": low,
        "conf_high": high,
        "inner_low": inner_low,
        "inner_high": inner_high,
    }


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
