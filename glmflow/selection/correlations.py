"""Correlated residuals in the ranking: which models they nest, and what to say of one at a bound."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from glmflow.arrays import Mask
from glmflow.candidates.block import Block
from glmflow.engine.fits import Ending, Fits

if TYPE_CHECKING:
    from glmflow.terms.covariance.placement import Placed

NO_CORRELATION = "the residuals are no more alike than independent ones"
# What it means when a parameter ends at its lower, and at its upper bound.
AT_BOUNDS = {
    "rho": (
        "rho is as low as these times allow",
        "rho is estimated as 1: each series wanders without return",
    ),
    "range": (
        f"The range is estimated as zero: {NO_CORRELATION}",
        "The range has no finite estimate: the residuals follow a trend across the whole area",
    ),
    "lambda": (
        "lambda is estimated as 0: relatives are no more alike than other species",
        "lambda is estimated as 1, which is Brownian motion",
    ),
    "alpha": (
        "alpha is estimated as 0: nothing pulls a species back",
        f"alpha has no finite estimate: {NO_CORRELATION}",
    ),
}


def correlation_obstacle(small: "Placed | None", large: "Placed | None") -> tuple[str | None, bool]:
    """Why the smaller's correlation is no special case of the larger's, and whether it lies on its edge."""
    if small is large:
        return None, False
    if large is None:
        return "only the smaller has a `correlation`", False
    structure = large.correlation
    if small is None and structure.independent_at is not None:
        return None, structure.independent_at in structure.bounds
    if small is None:
        return f"no parameter of `{large.call.label}` makes the rows independent, with equal variances", False
    if replace(small.call, kind=large.call.kind) == large.call and structure.contains(small.correlation.kind):
        return None, True
    return f"their correlations differ (`{small.call.label}` and `{large.call.label}`)", False


def correlation_marks(block: Block, fits: Fits) -> Mask:
    """(members, 3): whether the parameter is at its lower bound, at its upper one, or anywhere on a ridge."""
    if block.correlation is None or block.correlation.correlation.parameter is None:
        return np.zeros((len(fits), 3), bool)
    at_bounds = np.isclose(fits.coefficients[:, -1:], block.correlation.correlation.bounds, rtol=0, atol=1e-9)
    return np.asarray(
        np.c_[at_bounds, np.isnan(fits.variances[:, -1])] & (fits.endings < Ending.NO_START)[:, None]
    )


def correlation_note(block: Block, fits: Fits, member: int) -> str:
    if block.correlation is None or (parameter := block.correlation.correlation.parameter) is None:
        return ""
    ridge = f"The data cannot tell {parameter} from the other variances, so its estimate is one of many"
    marks = correlation_marks(block, fits.take(np.array([member])))[0]
    found = [words for words, holds in zip((*AT_BOUNDS[parameter], ridge), marks, strict=True) if holds]
    return f"{found[0]}. It still counts in df." if found and fits.usable[member] else ""
