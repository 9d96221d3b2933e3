"""Model matrices that a hurdle, or an ordinal dispersion formula, would leave without a meaning."""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.errors import refusal
from glmflow.terms.design import Design

FARTHEST_ZERO = 3  # past the nearest row: in standard deviations of a column, or on an offset's log scale


def refuse_distant(design: Design) -> None:
    """Thresholds and slopes are in units of the spread where this formula is zero, which must be in reach."""
    columns, offset = design.columns, design.offset
    gaps = np.abs(np.clip(0, *columns.extremes)) * np.sqrt(design.rows)
    is_far = (gaps > FARTHEST_ZERO * columns.spreads) & (columns.spreads > 0)
    distant = [f"`{design.names[j]}`" for j in np.flatnonzero(is_far)]
    if offset is not None and abs(np.clip(0, offset.min(), offset.max())) > FARTHEST_ZERO:
        distant.append("the offset")
    if distant:
        cause = f"{distant[0]} lies far from zero, and here no intercept can make up for that."
        raise refusal(cause, "Centre it in `dispersion`, as in `~ scale(year)`.")


def refuse_lone_trials(design: Design, trials: Array) -> None:
    """Above a hurdle a lone trial always succeeds, so the other rows must determine the mean."""
    if (trials > 1).all():
        return
    known = design.columns.independent(np.flatnonzero(~design.shrunk))
    lost = np.setdiff1d(known, ModelMatrix(design.columns.values[:, trials > 1]).independent(known))
    if len(lost):
        raise refusal(
            f"`{design.names[lost[0]]}` rests on rows of one trial, which say nothing above a hurdle.",
            "Remove its term or those rows, or write `zero_inflation` in place of `hurdle`.",
        )
