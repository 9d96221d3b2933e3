"""Model matrices that a hurdle, an ordinal dispersion formula or `||` would leave without a meaning."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.errors import refusal
from glmflow.terms.design import Design
from glmflow.terms.random_effects import RandomPart, tied_slopes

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


def refuse_distant_slopes(parts: Sequence[RandomPart]) -> None:
    """A slope that may not correlate with the intercept pivots about zero, so that must be in reach.

    Far from there it moves all of a group's rows alike, and its variance is estimated as nearly zero.
    """
    for part, name, distance in tied_slopes(parts):
        if distance > FARTHEST_ZERO:
            raise refusal(
                f"the slopes of `{name}` are uncorrelated with the intercepts of `{part.group}`, which ties "
                f"them to where `{name}` is 0, far outside the data.",
                f"Centre it, as in `(scale({name}) || {part.group})`, or write one term with a single `|`.",
                excerpt=part.term.group[0].excerpt,
            )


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
