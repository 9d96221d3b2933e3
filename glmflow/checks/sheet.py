"""The numbers behind the figures of residuals and data, gathered into one long frame."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glmflow.arrays import Array, Index
from glmflow.language.values import Column, Factor
from glmflow.model.study import Study

KEYS = ("model", "figure", "variable", "layer")
NUMBERS = ("x", "y", "low", "high")
MOST_POINTS = 600
MOST_LEVELS = 30
MOST_BINS = 12
QUARTILES = np.array([[0.5], [0.25], [0.75]])

Key = tuple[str, str, str]


class Sheet:
    """A panel is keyed by its model, figure and variable, and has layers of `NUMBERS` and labels."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._keys: list[tuple[str, ...]] = []
        self._numbers: list[Array] = []
        self._labels: list[Sequence[str]] = []

    def add(self, key: Key, layer: str, *numbers: ArrayLike, labels: Sequence[str] = ()) -> None:
        block = np.full((len(NUMBERS), np.size(numbers[0])), np.nan)
        for row, values in zip(block, numbers, strict=False):
            row[:] = values
        self._keys.append((*key, layer))
        self._numbers.append(block)
        self._labels.append(labels)

    def add_scatter(self, key: Key, column: Column, values: Array, shown: Index, means: bool = False) -> None:
        """The `shown` rows as points, and the quartiles, or the `means`, of all in bins or levels."""
        if isinstance(column, Factor):
            places = self._add_levels(key, column)
            bins = np.nan_to_num(places, nan=-1).astype(np.intp)
        else:
            places, bins = column, equal_bins(column, min(MOST_BINS, round(len(column) ** 0.5 / 3)))
            if self._study.comparison.sample.dataset.is_date(key[2]):
                self.add(key, "dates", 0)
        self.add(key, "points", places[shown], values[shown])
        kept = np.flatnonzero(bins >= 0)
        bins, places, values = bins[kept], places[kept], values[kept]
        if len(kept) and bins.any():
            centres = bin_means(bins, places)
            self.add(
                key, "trend", centres, *([bin_means(bins, values)] if means else _quartiles(bins, values))
            )

    def _add_levels(self, key: Key, factor: Factor) -> Array:
        """Each row's place among the commonest levels."""
        counts = np.bincount(factor.codes + 1, minlength=len(factor.levels) + 1)[1:]
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))])
        places = np.full(len(counts) + 1, np.nan)
        places[kept] = np.arange(len(kept))
        self.add(
            key, "levels", places[kept], np.count_nonzero(counts), labels=[factor.levels[j] for j in kept]
        )
        return places[factor.codes]

    def frame(self) -> pd.DataFrame:
        sizes = [block.shape[1] for block in self._numbers]
        layer = np.repeat(np.arange(len(sizes)), sizes)
        keys = zip(KEYS, zip(*self._keys, strict=True), strict=True)
        columns: dict[str, object] = {name: pd.array(words, dtype="str").take(layer) for name, words in keys}
        labelled = np.array([len(own) > 0 for own in self._labels])[layer]
        labels = pd.array(["", *(label for own in self._labels for label in own)], dtype="str")
        columns["label"] = labels.take(np.cumsum(labelled) * labelled)
        return pd.DataFrame(columns | dict(zip(NUMBERS, np.hstack(self._numbers), strict=True)), copy=False)


def equal_bins(values: Array, count: int) -> Index:
    """Up to `count` bins with about as many rows each. Ties stay together, and a missing value is -1."""
    ordered = np.sort(values)
    ordered = ordered[~np.isnan(ordered)]
    if count < 2 or not len(ordered):
        return np.full(len(values), -1)
    edges = ordered[np.arange(1, count) * len(ordered) // count]
    bins = np.searchsorted(edges, values) + np.searchsorted(edges, values, side="right")
    return np.where(np.isnan(values), -1, _merged(bins, len(ordered) / count / 2))


def _merged(bins: Index, fewest: float) -> Index:
    """Join each bin with too few rows to the next."""
    joined, number, rows = [], 0, 0
    for size in np.bincount(bins).tolist():
        if rows >= fewest and size:
            number, rows = number + 1, 0
        joined.append(number)
        rows += size
    return np.minimum(joined, max(number - (rows < fewest), 0))[bins]


def bin_means(bins: Index, values: Array) -> Array:
    counts = np.bincount(bins)
    return np.asarray(np.bincount(bins, values)[counts > 0] / counts[counts > 0])


def _quartiles(bins: Index, values: Array) -> Array:
    """(3, bins): the median, then the lower and upper quartile."""
    order = np.argsort(values)
    ordered = values[order[np.argsort(bins[order].astype(np.int8), kind="stable")]]
    counts = np.bincount(bins)
    counts = counts[counts > 0]
    places = np.cumsum(counts) - counts + QUARTILES * (counts - 1)
    return np.asarray(np.interp(places, np.arange(len(ordered)), ordered))


def largest(values: Array, count: int) -> Index:
    """The rows of the largest values, from the largest down. Missing values come last."""
    values = np.where(np.isnan(values), -np.inf, values)
    rows = np.flatnonzero(values >= np.sort(values[:: max(1, len(values) // 5000)])[-count:][0])
    return rows[np.argsort(-values[rows], kind="stable")[:count]]
