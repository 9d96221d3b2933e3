"""Which columns name rows or groups, rather than measure something. Only their names and values can tell."""

import re

import numpy as np

from glmflow.arrays import Array
from glmflow.language.values import Column, Factor, is_missing

MOSTLY = 0.8
CODE_DIGITS = 6
ID_NAME = re.compile(r"(^|[\W_])(id|Id|ID)$|[a-z](Id|ID)$|^(id|Id|ID)[\W_]")
# Not words such as `species` or `litter`, whose numbers are often a richness or a depth.
GROUPS = (
    "animal|batch|block|brood|cage|family|farm|field|group|habitat|individual|lake|location|nest|observer|"
    "pair|plant|plot|pond|pot|quadrat|record|region|rep|replicate|ring|row|sample|site|station|subject|tag|"
    "tank|transect|trap|treatment|tree|trt|obs|index|no|nr|#"
)
# The whole name, so that `plot_area` and `eggs_per_nest` stay measurements.
GROUP_NAME = re.compile(rf"(sub|study)?[\W_]*({GROUPS})[\W_]*(no|nr|num|number)?\.?|.*code", re.IGNORECASE)
TIME_NAME = re.compile(r"(age|day|hour|minute|month|time|week|year)s?", re.IGNORECASE)


def names_groups(name: str) -> bool:
    return bool(GROUP_NAME.fullmatch(name))


def numbers_groups(name: str, column: Column) -> bool:
    """Whether whole numbers stand for levels, as in `site` = 1, 2, 3."""
    if isinstance(column, Factor) or not names_groups(name):
        return False
    return np.array_equal(column, np.round(column), equal_nan=True)


def is_identifier(name: str, column: Column) -> bool:
    """Give it the whole column, since leaving rows out breaks a run of serial numbers."""
    if ID_NAME.search(name):
        return True
    known = column[~is_missing(column)]
    if isinstance(known, Factor):
        return len(np.unique(known.codes)) == len(known)
    if _is_long_code(known):
        return True
    # Rows that were deleted leave gaps. Years are serial too, but start high.
    steps = np.diff(np.sort(known))
    is_serial = known.min() in (0, 1) and steps.min() > 0 and np.mean(steps == 1) >= MOSTLY
    return bool(is_serial) and not TIME_NAME.fullmatch(name)


def _is_long_code(values: Array) -> bool:
    """Whole numbers that all have the same many digits, as rings, tags and dates such as 20240531 do."""
    if not (np.isfinite(values).all() and values.min() >= 10 ** (CODE_DIGITS - 1)):
        return False
    return bool((values == np.round(values)).all() and np.ptp(np.floor(np.log10(values))) == 0)
