"""A continuous response that was recorded in coarse steps, so that each value stands for an interval."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from glmflow.arrays import Array
from glmflow.candidates.outcome import Outcome
from glmflow.checks.residuals import Residuals
from glmflow.language.values import Frame

# In the residuals' standard deviations. A finer step moves no check, and a coarser one is no measurement.
FINEST_STEP, COARSEST_STEP = 0.05, 2
FEWEST_VALUES = 3
OFF_STEP = 0.02  # of a step, which lets thirds be written to three decimals
EXTREME = 1e-15


@dataclass(frozen=True, eq=False)
class Rounding:
    """`step` is in the data's units. Each row's value lay between the quantiles `lower` and `upper`."""

    step: float
    lower: Array
    upper: Array


def rounding_of(residuals: Residuals, outcome: Outcome, frame: Frame) -> Rounding | None:
    transform = outcome.transform
    if transform is None or transform.column is None:
        return None
    recorded = frame.columns[transform.column]
    if not isinstance(recorded, np.ndarray) or (step := _step(recorded)) is None:
        return None
    ends = [recorded - step / 2, recorded + step / 2]
    if transform.branch is not None:
        ends = [transform.branch.curve(end)[0] for end in ends]
    chances = [residuals.family.cdf(residuals.y.with_values(end), *residuals.scales) for end in ends]
    # An end outside the range of the transform, as below zero for a root, gives way to the value itself.
    chances = [np.where(np.isnan(own), residuals.interval[1], own) for own in chances]
    lower, upper = ndtri(np.clip(np.sort(chances, axis=0), EXTREME, 1 - EXTREME))
    width = float(np.sqrt(np.mean((upper - lower) ** 2)))
    if not FINEST_STEP < width < COARSEST_STEP:
        return None
    # The fitted variance includes that of the rounding: Sheppard (1897), Proc. London Math. Soc. 29, 353-380.
    unrounded = np.sqrt(1 - width**2 / 12)
    return Rounding(step, ndtr(lower / unrounded), ndtr(upper / unrounded))


def _step(values: Array) -> float | None:
    """The spacing of values that are often tied, and all lie a whole number of steps apart."""
    distinct = np.unique(values)
    if not FEWEST_VALUES <= len(distinct) <= len(values) / 2:
        return None
    gaps = np.diff(distinct)
    steps = gaps / gaps.min()
    return float(gaps.min()) if (np.abs(steps - steps.round()) < OFF_STEP * steps).all() else None
