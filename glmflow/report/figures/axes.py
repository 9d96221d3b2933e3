"""An axis as a section declares it, and its limits and ticks once the data are known."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array
from glmflow.report.figures.lettering import LINE, clean, width
from glmflow.report.numbers import MINUS

PADDING = 0.04
DATE_STEPS = [("D", 1), ("D", 2), ("D", 7), ("D", 14), ("M", 1), ("M", 2), ("M", 3), ("M", 6)]
DATE_STEPS += [("Y", step * 10**power) for power in range(4) for step in (1, 2, 5)]
DAYS = {"D": 1, "M": 30.4, "Y": 365.25}

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Axis:
    """Level k of `levels` stands at k; on a y axis the first is at the top.

    `limits` bound the axis, and None leaves one to the data. `dates` are days since 1970. `whole` ticks only
    whole numbers. `ticks` gives positions and their words; an empty mapping gives no ticks. An axis that
    `holds` some values takes those in place of its marks', and lets the marks run off.
    """

    label: object = ""
    levels: Sequence[object] = ()
    limits: tuple[float | None, float | None] = (None, None)
    log: bool = False
    dates: bool = False
    whole: bool = False
    percent: bool = False
    ticks: Mapping[float, object] | None = None
    grid: bool = True
    holds: Sequence[float] = ()

    def warp(self, values: Array) -> Array:
        """Values on the scale along which the axis is even. What it cannot show is NaN."""
        if self.log:
            values = np.log10(np.where(values > 0, values, np.nan))
        return values

    def unwarp(self, warped: Array) -> Array:
        return 10.0 ** np.clip(warped, -307, 307) if self.log else warped

    def span(self, extents: Sequence[Array]) -> tuple[float, float]:
        """The warped limits that hold these values."""
        if len(self.levels):
            return -0.5, len(self.levels) - 0.5
        values = self.warp(np.concatenate([np.array(self.holds, float), *(() if self.holds else extents)]))
        given = self.warp(np.array(self.limits, float))
        values = np.append(values, given)
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        low, high = np.where(np.isfinite(given), given, (low, high)).tolist()
        if high - low <= 1e-12 * max(abs(low), abs(high)):
            spread = 1.0 if self.dates else abs(low) / 10 or 1.0
            return low - spread, low + spread
        margin = PADDING * (high - low)
        below, above = np.where(np.isfinite(given), 0, margin).tolist()
        return low - below, high + above

    def marks(self, span: tuple[float, float], length: float, across: bool) -> Ticks:
        """Warped positions and their words, as many as stand apart on `length` pixels."""
        low, high = span
        if len(self.levels):
            return [(float(position), clean(level)) for position, level in enumerate(self.levels)]
        if self.ticks is not None:
            places = self.warp(np.array(list(self.ticks), float))
            given = [(float(at), clean(text)) for at, text in zip(places, self.ticks.values(), strict=True)]
            return _thinned(sorted(t for t in given if low <= t[0] <= high), length / (high - low), across)
        ticks: Ticks = []
        for most in range(max(3, int(length / (42 if across else 30))), 0, -1):
            ticks = self._even(low, high, most)
            if len(_thinned(ticks, length / (high - low), across)) == len(ticks):
                return ticks
        return _thinned(ticks, length / (high - low), across)

    def _even(self, low: float, high: float, most: int) -> Ticks:
        if self.dates:
            return _dates(low, high, most)
        if self.log and high - low > 0.8:
            return [(math.log10(value), _words([value])[0]) for value in _decades(low, high, most)]
        values = _steps(10**low, 10**high, most, False) if self.log else _steps(low, high, most, self.whole)
        words = [f"{word}%" for word in _words([100 * v for v in values])] if self.percent else _words(values)
        return list(zip(self.warp(np.array(values)).tolist(), words, strict=True))


def _thinned(ticks: Ticks, pixels: float, across: bool) -> Ticks:
    kept: Ticks = []
    for at, text in ticks:
        if kept:
            last_at, last_text = kept[-1]
            needed = (width(text) + width(last_text)) / 2 + 8 if across else LINE
            if (at - last_at) * pixels < needed:
                continue
        kept.append((at, text))
    return kept


def _steps(low: float, high: float, most: int, whole: bool) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (unit * factor) <= most)
    step = max(step, 1) if whole else step
    return [k * step for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def _decades(low: float, high: float, most: int) -> list[float]:
    powers = range(max(math.floor(low), -307), min(math.ceil(high), 307) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        values = [f * 10.0**p for p in powers for f in factors if low <= p + math.log10(f) <= high]
        if len(values) <= most:
            return values
    stride = math.ceil(len(values) / most)
    return [value for value in values if round(math.log10(value)) % stride == 0]


def _dates(low: float, high: float, most: int) -> Ticks:
    unit, step = next((s for s in DATE_STEPS if (high - low) / (DAYS[s[0]] * s[1]) <= most), DATE_STEPS[-1])
    kind = f"datetime64[{unit}]"
    first, last = np.array([low, high]).astype("datetime64[D]").astype(kind).astype(int)
    counts = np.arange(first, last + 1)
    dates = counts[(counts + (1970 if unit == "Y" else 0)) % step == 0].astype(kind)
    days = dates.astype("datetime64[D]").astype(float)
    return [(float(day), str(date)) for day, date in zip(days, dates, strict=True) if low <= day <= high]


def _words(values: list[float]) -> list[str]:
    """The fewest digits that give every value."""
    largest = max(map(abs, values), default=0)
    if largest and not 1e-4 <= largest < 1e7:
        parts = [f"{value:.12e}".partition("e") for value in values]
        words = [f"{float(digits):.12g}e{int(power)}" if float(digits) else "0" for digits, _, power in parts]
    else:
        places = next(
            (p for p in range(15) if all(abs(round(v, p) - v) <= 1e-13 * largest for v in values)), 15
        )
        words = [f"{value:z{',' if largest >= 1e4 else ''}.{places}f}" for value in values]
    return [word.replace("-", MINUS) for word in words]
