"""The coefficient plot's numbers: limits at two levels, on a scale that different units can share."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.inference.frames import Rows
from glmflow.inference.means.variables import Variables
from glmflow.language.syntax import Name
from glmflow.language.values import Factor, Matrix
from glmflow.model.fitted import FittedModel
from glmflow.terms.design import CodedTerm

AIC_LEVEL = 0.85  # a coefficient whose limits at this level exclude zero lowers AIC (Arnold 2010)


class Slope(NamedTuple):
    part: str
    name: str
    slot: int
    sd: float  # of its column's numbers; NaN for a contrast of levels
    in_interaction: bool


def coefficient_limits(model: FittedModel, variables: Variables, confidence: float) -> Rows | None:
    """Each slope and contrast. Those of numbers are per standard deviation, which `per_sd` marks."""
    is_drawn = model.mask & np.isfinite(model.fit.variances[0])
    slopes = [slope for slope in _slopes(model, variables) if is_drawn[slope.slot]]
    if not slopes:
        return None
    slots = np.array([slope.slot for slope in slopes])
    sds = np.array([slope.sd for slope in slopes])
    scale = np.nan_to_num(sds, nan=1)
    estimates = model.uncertainty.coefficients().take(slots)
    low, high = estimates.limits(confidence) * scale
    inner_low, inner_high = estimates.limits(min(AIC_LEVEL, confidence)) * scale
    return {
        "model": model.name,
        "part": [slope.part for slope in slopes],
        "term": [slope.name for slope in slopes],
        "per_sd": np.isfinite(sds),
        "in_interaction": np.array([slope.in_interaction for slope in slopes]),
        "estimate": model.x[slots] * scale,
        "conf_low": low,
        "conf_high": high,
        "inner_low": inner_low,
        "inner_high": inner_high,
    }


def _slopes(model: FittedModel, variables: Variables) -> Iterator[Slope]:
    for part in model.block.predictors.values():
        for coded in model.layout if part.name == "mean" else part.layout:
            if coded.term is not None and coded.is_parametric:
                in_interaction = len(coded.term.variables) > 1
                for name, column, sd in zip(
                    coded.names, coded.columns, _spreads(coded, variables), strict=True
                ):
                    yield Slope(part.name, name, part.slots.start + column, sd, in_interaction)


def _spreads(coded: CodedTerm, variables: Variables) -> Array:
    """For each column, the product of its numbers' standard deviations; NaN if it holds only levels."""
    assert coded.term is not None
    sds = []
    for variable in coded.term.variables:
        value = variables.sample.evaluator.coded(variable)
        if isinstance(value, Factor) or (isinstance(variable, Name) and variables[variable.name].has_levels):
            continue
        own = np.atleast_1d(np.std(value.values if isinstance(value, Matrix) else value, axis=-1, ddof=1))
        # Beside a factor, a polynomial's columns share one scale, as their order is not known here.
        sds.append(own if len(own) == len(coded.columns) else own[0])
    return np.broadcast_to(prod(sds) if sds else np.nan, len(coded.columns))
