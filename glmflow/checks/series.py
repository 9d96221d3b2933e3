"""The residuals in order of time: as one series, and as one for each level of a factor."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.checks.fit import Fit, normal_scores
from glmflow.language.deparse import deparse
from glmflow.language.values import Factor

FEWEST_STEPS = 5
MOST_LAGS = 20
MOST_CROSSED = 4  # factors whose pairs are tried: each pair sorts the rows


@dataclass(frozen=True, eq=False)
class Series:
    """Residuals in order of time. Where `runs` is given, each of its values is a series, with mean zero."""

    values: Array
    runs: Index | None = None
    within: str = ""

    def pairs(self, lag: int) -> tuple[Array, Array]:
        """The later and the earlier of the values that lie `lag` steps apart in one series."""
        kept = slice(None) if self.runs is None else self.runs[lag:] == self.runs[:-lag]
        return self.values[lag:][kept], self.values[:-lag][kept]

    def correlations(self) -> tuple[Array, Array]:
        """The correlation at each lag from 1 on, and the pairs that it rests on."""
        found: list[tuple[float, float]] = []
        variance = np.mean(self.values**2)
        # Centring a series of T values leaves each pair a correlation of -1 / (T - 1).
        others = None if self.runs is None else np.bincount(self.runs)[self.runs].astype(float) - 1
        for lag in range(1, min(MOST_LAGS, max(len(self.values) // 3, 1)) + 1):
            later, earlier = self.pairs(lag)
            if len(later) >= FEWEST_STEPS - 1:
                bias = 0 if others is None else np.mean(1 / Series(others, self.runs).pairs(lag)[0])
                found.append((float(np.mean(later * earlier) / variance + bias), len(later)))
        correlations, pairs = np.array(found, float).reshape(-1, 2).T
        return np.clip(correlations, -1, 1), pairs


class SeriesFactor(NamedTuple):
    label: str
    codes: Index


def has_times(fit: Fit) -> bool:
    return bool(fit.study.spec.data.time)


def all_series(fit: Fit) -> list[Series]:
    """The one series of all rows, and any within a factor. That comes first if the rows share their times."""
    rows, steps = _steps(fit)
    whole = Series(_pooled(fit.comparable_residuals[rows], steps))
    is_shared = len(whole.values) < len(rows)
    within = _within_factor(fit, _drawn_residuals(fit)[rows], rows, steps, is_shared)
    if within is None:
        return [whole]
    return [within, whole] if is_shared else [whole, within]


def apart_from_course(fit: Fit) -> Series | None:
    """Those within a factor, once the mean at each time is taken out."""
    rows, steps = _steps(fit)
    values = _drawn_residuals(fit)[rows]
    course = np.bincount(steps, values) / np.bincount(steps)
    return _within_factor(fit, values - course[steps], rows, steps, is_shared=True)


def _steps(fit: Fit) -> tuple[Index, Index]:
    """The rows that have a time, and its place among the distinct ones."""
    column = fit.frame.columns[fit.study.spec.data.time or ""]
    times = np.where(column.codes < 0, np.nan, column.codes) if isinstance(column, Factor) else column
    rows = np.flatnonzero(~np.isnan(times))
    return rows, np.unique(times[rows], return_inverse=True)[1]


def _drawn_residuals(fit: Fit) -> Array:
    """Estimated slopes would leave the residuals of one group negatively correlated."""
    residuals = fit.independent.standardised
    return residuals if residuals.any() else normal_scores(fit.quantiles)


def _pooled(values: Array, cells: Index) -> Array:
    return np.asarray(np.bincount(cells, values) / np.sqrt(np.bincount(cells)))


def _within_factor(fit: Fit, values: Array, rows: Index, steps: Index, is_shared: bool) -> Series | None:
    """Shared times take the coarsest factor that tells all their rows apart. Otherwise the finest serves."""
    found = None
    for factor in sorted(_factors(fit, is_shared), key=lambda own: own.codes.max()):
        cells, cell = np.unique(factor.codes[rows] * len(rows) + steps, return_inverse=True)
        _, runs, lengths = np.unique(cells // len(rows), return_inverse=True, return_counts=True)
        is_long = lengths[runs] > 2  # two values about their mean say nothing
        if len(lengths) < 2 or is_long.sum() < max(len(cells) / 2, FEWEST_STEPS):
            continue
        pooled = _pooled(values, cell)
        centred = pooled - (np.bincount(runs, pooled) / lengths)[runs]
        found = Series(centred[is_long], np.unique(runs[is_long], return_inverse=True)[1], factor.label)
        if is_shared and len(cells) == len(rows):
            break
    return found


def _factors(fit: Fit, crossed: bool) -> Iterator[SeriesFactor]:
    """The model's groups and factors. If `crossed`, also their pairs, as for each species at each site."""
    block = fit.model.block
    factors = [SeriesFactor(part.group, part.effect.codes) for part in block.random if not part.placed]
    placed = filter(None, (*(part.placed for part in block.random), block.correlation))
    factors += [SeriesFactor(own.call.group_label, own.row_blocks) for own in placed if own.call.group]
    evaluator = fit.model.sample.evaluator
    for variable in fit.model.candidate.variables:
        if isinstance(value := evaluator.value(variable), Factor):
            factors.append(SeriesFactor(deparse(variable), value.codes))
    yield from factors
    for first, second in combinations(factors[:MOST_CROSSED], 2) if crossed else ():
        codes = np.unique(first.codes * (second.codes.max() + 1) + second.codes, return_inverse=True)[1]
        yield SeriesFactor(f"{first.label}:{second.label}", codes)
