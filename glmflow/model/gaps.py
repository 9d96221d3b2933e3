"""Why a cell of a table is empty: the causes, and the words of the column `note`."""

from collections.abc import Sequence
from enum import IntEnum, auto

import numpy as np

from glmflow.arrays import Index, Mask


class Gap(IntEnum):
    """Where several hold, the later is the deeper cause, so the greatest is the one to give."""

    NONE = 0
    NO_NEW_LIMITS = auto()
    OPEN_LIMIT = auto()
    FIXED = auto()
    AT_END = auto()
    TOO_LARGE = auto()
    ON_EDGE = auto()
    UNDETERMINED = auto()
    INFINITE = auto()
    NO_ROWS_TO_SPARE = auto()
    UNREACHED = auto()
    NO_MEAN_OVER_GROUPS = auto()
    OUT_OF_RANGE = auto()
    NOT_ESTIMABLE = auto()
    MISSING = auto()
    # Of tests
    NO_ADDED_DF = auto()
    LARGER_UNFITTED = auto()
    SMALLER_UNFITTED = auto()
    NO_COLUMNS = auto()
    NO_CELLS = auto()
    NO_SMOOTH_TEST = auto()


NOTES = {
    Gap.NO_NEW_LIMITS: "The mean is too uncertain to give an interval for a new observation.",
    Gap.OPEN_LIMIT: "The data set no limit on one side, or on both.",
    Gap.FIXED: "The model lacks the term for it, and so fixes its value.",
    Gap.AT_END: "The estimate cannot be told from the end of its range, so it has no interval.",
    Gap.TOO_LARGE: "The value is too large to compute.",
    Gap.ON_EDGE: "It rests on a mean at the very end of its range, so it has no interval.",
    Gap.UNDETERMINED: "The data do not determine the curve there.",
    Gap.INFINITE: "It depends on a coefficient that has no finite estimate.",
    Gap.NO_ROWS_TO_SPARE: "No degrees of freedom are left to estimate the scatter.",
    Gap.UNREACHED: "The curve does not pass through this response.",
    Gap.NO_MEAN_OVER_GROUPS: "The curves of over 1% of groups leave the response's range, so have no mean.",
    Gap.OUT_OF_RANGE: "The prediction there is outside the range that the link or the response allows.",
    Gap.NOT_ESTIMABLE: "It needs a combination of predictors that the rows fitted do not have.",
    Gap.MISSING: "A value that the model needs is missing or undefined there.",
    Gap.NO_ADDED_DF: "The larger model has no more effective parameters than the smaller.",
    Gap.LARGER_UNFITTED: "The larger of the two models compared could not be fitted.",
    Gap.SMALLER_UNFITTED: "The smaller of the two models compared could not be fitted.",
    Gap.NO_COLUMNS: "Other terms can stand in for it.",
    Gap.NO_CELLS: (
        "Type III needs rows in every combination of the levels that it is averaged over. Write `anova: 2`."
    ),
    Gap.NO_SMOOTH_TEST: "A posterior has no test of a smooth. Compare the model with one that lacks it.",
}
NO_GAPS: Index = np.zeros(1, np.intp)
NOTE_OF_CODE = [NOTES.get(gap) for gap in Gap]


def gap_where(holds: Mask | np.bool | bool, gap: Gap | Index) -> Index:
    return np.where(holds, gap, Gap.NONE)


def deepest(*gaps: Index) -> Index:
    """For each row, of arrays that broadcast."""
    return np.asarray(np.maximum.reduce(np.broadcast_arrays(*gaps)))


def notes_of(gaps: Index | Sequence[Gap]) -> list[str | None]:
    return [NOTE_OF_CODE[gap] for gap in gaps]
