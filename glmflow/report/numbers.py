"""Numbers as the report and the terminal show them. The CSV files keep every digit."""

import math
from collections.abc import Iterable
from statistics import median
from typing import Any, Protocol

import pandas as pd

MINUS = "−"
DASH = "–"
MOST_DECIMALS = 6
LARGEST_PLAIN = 1e9
LARGEST_FIXED = 1e12  # even where a column has fixed decimals
FAR_LIMIT = 100  # standard errors: so skewed a limit is not known to their digits
COARSEST_PLAIN = -3  # the thousands; past that, most digits of a plain number would be noise

Number = Any  # a cell of a table: a Python or NumPy number, None or pandas.NA


class Estimated(Protocol):
    @property
    def estimate(self) -> float | None: ...
    @property
    def std_error(self) -> float | None: ...
    @property
    def conf_low(self) -> float | None: ...
    @property
    def conf_high(self) -> float | None: ...


def fixed(value: Number, decimals: int = 2) -> str:
    if pd.isna(value):
        return DASH
    if math.isinf(value):
        return "∞" if value > 0 else f"{MINUS}∞"
    if abs(value) >= LARGEST_FIXED:
        return significant(value)
    return f"{float(value):z.{decimals}f}".replace("-", MINUS)


def count(value: Number) -> str:
    return DASH if pd.isna(value) else f"{int(value):,}"


def counted(value: Number, noun: str) -> str:
    return f"{count(value)} {noun}{'' if value == 1 else 's'}"


def proportion(value: Number) -> str:
    """A p-value or a weight, which is never shown as zero."""
    return "< 0.001" if pd.notna(value) and value < 0.001 else fixed(value, 3)


def percent(share: float) -> str:
    """A share in a sentence. Rounding never makes it all or nothing."""
    if share > 0.99:
        return "over 99%"
    return "under 1%" if share < 0.01 else f"{share:.0%}"


def share(value: Number) -> str:
    """A share of draws, which unlike a weight can be all or nothing."""
    if pd.isna(value):
        return DASH
    return f"{value:.0%}" if value in (0, 1) else percent(value)


def degrees(values: Iterable[Number]) -> list[str]:
    """A column of degrees of freedom: whole numbers, unless a smooth makes one of them fractional."""
    values = list(values)
    whole = all(float(value).is_integer() for value in values if _is_finite(value))
    return [fixed(value, 0 if whole else 1) for value in values]


def to_error(value: Number, std_error: Number) -> str:
    """An estimate or a limit, to the second digit of its standard error."""
    if not _is_finite(value):
        return fixed(value)
    if not _is_finite(std_error) or std_error <= 0:
        return significant(value)
    place = _place_of(std_error, digit=2)
    return _to_place(value if round(value, max(place, 0)) else 0.0, place)


def estimate_of(row: Estimated) -> str:
    """To the second digit of its standard error, as are `limits_of`."""
    return to_error(row.estimate, row.std_error)


def limits_of(row: Estimated) -> str:
    def limit(value: Number) -> str:
        is_known = all(map(_is_finite, (value, row.estimate, row.std_error)))
        is_far = is_known and abs(value - row.estimate) > FAR_LIMIT * (row.std_error or math.inf)
        return significant(value) if is_far else to_error(value, row.std_error)

    return between(limit(row.conf_low), limit(row.conf_high))


def ratio_and_limits(ratio: Number, low: Number, high: Number) -> list[str]:
    """To three digits, or as many more as tell the limits apart."""
    is_narrow = all(map(_is_finite, (ratio, low, high))) and 0 < high - low < ratio / 10
    return [to_error(one, (high - low) / 4) if is_narrow else significant(one) for one in (ratio, low, high)]


def between(low: str, high: str) -> str:
    return DASH if low == high == DASH else f"{low} to {high}"


def significant(value: Number, digits: int = 3) -> str:
    if not _is_finite(value) or value == 0:
        return fixed(value, 0)
    return _to_place(value, _place_of(value, digits))


def aligned(values: Iterable[Number]) -> list[str]:
    """A column at one precision, which gives its typical value three digits and hides none as zero."""
    values = list(values)
    sizes = [abs(value) for value in values if _is_finite(value) and value != 0]
    place = _place_of(median(sizes), digit=3) if sizes else 0

    def show(value: Number) -> str:
        if not _is_finite(value):
            return fixed(value)
        lost = value != 0 and round(value, max(place, 0)) == 0
        return significant(value, 2) if lost else _to_place(value, place)

    return [show(value) for value in values]


def _is_finite(value: Number) -> bool:
    return bool(pd.notna(value)) and math.isfinite(value)


def _place_of(value: float, digit: int) -> int:
    """The decimal place of a significant digit, after rounding: the second of 0.0996 is at 2 (0.10)."""
    return digit - 1 - int(f"{value:.{digit - 1}e}".partition("e")[2])


def _to_place(value: float, place: int) -> str:
    if COARSEST_PLAIN <= place <= MOST_DECIMALS and abs(value) < LARGEST_PLAIN:
        return fixed(value, max(place, 0))
    if value == 0:
        return "0"
    exponent = math.floor(math.log10(abs(value)))
    decimals = min(max(exponent + place, 0), MOST_DECIMALS)
    if place > MOST_DECIMALS and exponent >= -3 and abs(value) < LARGEST_PLAIN:
        return fixed(value, decimals - exponent if exponent < 0 else decimals)
    mantissa, _, power = f"{value:.{decimals}e}".partition("e")
    return f"{mantissa}e{int(power)}".replace("-", MINUS)
