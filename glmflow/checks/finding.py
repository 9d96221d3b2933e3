"""What a check gives back, and how evidence becomes a verdict."""

from dataclasses import dataclass
from enum import StrEnum
from math import nan

import numpy as np
from scipy.special import gammainc, gammaincc, ndtr

# A model takes up to ten tests, several of them cautious, and a report shows two models. At these levels
# a sound report is flagged about one time in twenty at most: benchmarks/check_rates.py.
WARN_LEVEL = 0.005
FAIL_LEVEL = 0.0001
HINT_LEVEL = 0.05
FEWEST_DF = 3
TOO_FEW = "too few rows are left to judge by"
TOO_EXTREME = "some fitted values are too extreme to judge by"
CROWDED = "the small number of rows behind some coefficients"
UNTESTED = "Not tested"


class Verdict(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Finding:
    """`meaning` quotes users' names in backticks. `mend` is a line for the spec, if one would help."""

    statistic: float = nan
    p_value: float = nan
    verdict: Verdict = Verdict.OK
    meaning: str = ""
    mend: str = ""
    term: str = ""


def judge(p_value: float, size: float, notable: float, grave: float) -> Verdict:
    """A departure must be both beyond chance and large enough to matter: big data reject any model."""
    if p_value < FAIL_LEVEL and size >= grave:
        return Verdict.FAIL
    return Verdict.WARN if p_value < WARN_LEVEL and size >= notable else Verdict.OK


def worst(*verdicts: Verdict) -> Verdict:
    return max(verdicts, key=list(Verdict).index)


def passed(statistic: float, p_value: float, meaning: str) -> Finding:
    if np.isnan(p_value):
        return untested(TOO_EXTREME, statistic)
    if p_value < WARN_LEVEL:
        meaning = "There is a departure, but it is too slight to matter."
    elif p_value < HINT_LEVEL:
        meaning = "There is a hint of a departure, but chance often gives one among so many checks."
    return Finding(statistic, p_value, Verdict.OK, meaning)


def excused(statistic: float, p_value: float, excuse: str) -> Finding:
    """For the usual test, which R gives too, where a fairer one finds nothing."""
    return Finding(statistic, p_value, meaning=f"The departure fades once {excuse} is allowed for.")


def untested(reason: str, statistic: float = nan) -> Finding:
    return Finding(statistic, meaning=f"{UNTESTED}: {reason}.")


def upper_tail(z: float, skewness: float) -> float:
    """P(Z >= z) for a standardised statistic, from the gamma curve with its skewness (Pearson's type III)."""
    if abs(skewness) < 0.01:
        return float(ndtr(-z))
    shape = 4 / skewness**2
    reach = max(shape + np.sign(skewness) * z * np.sqrt(shape), 0)
    if skewness > 0:
        return float(gammaincc(shape, reach))
    # The curve has a last value on this side, which the statistic itself need not respect.
    return float(max(gammainc(shape, reach), ndtr(-z)))
