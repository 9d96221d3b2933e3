"""An estimate and its limits, rounded for a sentence."""

from dataclasses import dataclass
from typing import Self

from glmflow.report import numbers

LARGEST_PERCENT = 2  # a greater ratio reads better as "4.2 times"
FAR = 5  # a limit of "400% higher" is as far as a reader follows
SMALLEST_PERCENT = 0.005  # a lesser ratio would round to "100% lower"


@dataclass(frozen=True)
class RoundedDifference:
    """Sizes without signs, so that none has to be read against "lower".

    Limits that span zero run from below to above it. Others run from the nearer to zero to the farther.
    """

    size: str
    is_lower: bool
    first: str
    last: str
    spans_zero: bool

    @classmethod
    def of(cls, estimate: float, low: float, high: float, digits: int = 2) -> Self:
        """To so many `digits` of the standard error."""

        def size(value: float) -> str:
            shown = numbers.to_error(abs(value), (high - low) / 4 * 10 ** (2 - digits))
            return shown if float(shown.replace(numbers.MINUS, "-")) else numbers.significant(abs(value), 1)

        # An average can lie just outside an interval that ends at zero.
        spans_zero = low < 0 < high or (low * high == 0 and estimate * (low + high) < 0)
        first, last = (low, high) if spans_zero else sorted((low, high), key=abs)
        return cls(size(estimate), estimate < 0, size(first), size(last), spans_zero)


@dataclass(frozen=True)
class RoundedRatio:
    """With enough digits to tell the ratio from its limits, and them from 1."""

    value: str
    low: str
    high: str
    percent: str  # its distance from 1
    is_higher: bool
    is_multiple: bool
    is_near_zero: bool
    spans_one: bool
    in_percent: RoundedDifference | None  # unless it or its limits are too far from 1 to read so

    @classmethod
    def of(cls, estimate: float, low: float, high: float) -> Self:
        def rounded(value: float) -> str:
            if not 0.1 < value < 10:
                return numbers.significant(value, 2 if high > 2 * low else 3)
            shown = numbers.to_error(value, min((high - low) / 2, 0.5))
            return numbers.to_error(value, abs(value - 1) * 10) if float(shown) == 1 != value else shown

        is_moderate = estimate < LARGEST_PERCENT and low > FAR**-2 and high < FAR
        change, least, most = (100 * (value - 1) for value in (estimate, low, high))
        percent = abs(change)
        return cls(
            value=rounded(estimate),
            low=rounded(low),
            high=rounded(high),
            percent=numbers.significant(percent, 3 if percent >= 99.5 else 2),
            is_higher=estimate > 1,
            is_multiple=estimate >= LARGEST_PERCENT,
            is_near_zero=estimate < SMALLEST_PERCENT,
            spans_one=low <= 1 <= high,
            in_percent=RoundedDifference.of(change, least, most, digits=1) if is_moderate else None,
        )


@dataclass(frozen=True)
class RoundedValue:
    """One at a boundary has no limits."""

    value: str
    low: str | None = None
    high: str | None = None

    @classmethod
    def of(cls, estimate: float, low: float | None, high: float | None) -> Self:
        if low is None or high is None:
            return cls(numbers.fixed(estimate, 3))
        error = min(estimate - low, high - estimate) / 2
        return cls(*(numbers.to_error(value, error) for value in (estimate, low, high)))
