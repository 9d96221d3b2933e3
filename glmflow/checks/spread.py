"""Tests of whether the residuals' size changes, which allow for the ties that fitting puts between them.

Within a fitted block of two rows the residuals are equal in size, and within one of four they are still
alike. Levene's, Glejser's and Breusch & Pagan's tests take that for a spread that differs among the blocks.
So each sum of squares is judged against its expectation under the hat matrix.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from glmflow.arrays import Array, Index, evenly_spread
from glmflow.checks.f_tests import directions_of, odds
from glmflow.checks.finding import FEWEST_DF
from glmflow.checks.fit import Tested
from glmflow.language.values import Factor

HIGHEST_LEVERAGE = 0.9
ROWS_FOR_A_LEVEL = 4
PROBED_ROWS = 200  # whose correlations with all others stand for the rest: more cost time, for little
NEGLIGIBLE_SHIFT = 0.05  # about how far the ties can move a statistic, in its standard deviations


class Sizes:
    """The absolute values, or the squares, of studentised residuals. A test gives its p-value and its R²."""

    def __init__(self, tested: Tested, left: Array, *, squared: bool) -> None:
        """`left` is what `tested.unexplained` leaves of the residuals."""
        self._tested = tested
        self._squared = squared
        self._rows = np.flatnonzero(tested.leverage < HIGHEST_LEVERAGE)
        self._scales = np.sqrt(1 - tested.leverage[self._rows])
        self._values = np.abs(left[self._rows] / self._scales) ** (1 + squared)

    def __len__(self) -> int:
        return len(self._rows)

    def along(self, columns: Array) -> tuple[float, float]:
        """Glejser's test, of (columns, tested rows) whose entries are of the order of 1."""
        columns = columns[:, self._rows]
        directions = directions_of(columns - columns.mean(axis=1, keepdims=True))
        centred = self._values - self._values.mean()
        share = np.sum((directions @ centred) ** 2) / (centred @ centred)
        return self._judged(share, len(directions), len(self), lambda at: directions[:, at].T @ directions)

    def between(self, factor: Factor) -> tuple[float, float]:
        """Levene's test, over the levels with enough rows."""
        codes = factor.codes[self._rows] + 1  # a missing level is 0
        counts = np.bincount(codes)
        kept = (codes > 0) & (counts[codes] >= ROWS_FOR_A_LEVEL)
        if not kept.any():
            return np.nan, np.nan
        centred = self._values[kept] - self._values[kept].mean()
        explained = np.sum(np.bincount(codes[kept], centred, len(counts)) ** 2 / np.maximum(counts, 1))

        def projection(at: Index) -> Array:
            of_levels = (codes[at, None] == codes) / counts[codes]
            return np.asarray((of_levels - 1 / len(centred)) * (kept[at, None] & kept))

        added = len(np.unique(codes[kept])) - 1
        return self._judged(explained / (centred @ centred), added, len(centred), projection)

    @cached_property
    def _probed(self) -> Index:
        """Evenly spread, with a jitter that keeps them out of step with any design."""
        return np.sort(np.argsort(evenly_spread(len(self)))[:PROBED_ROWS])

    @cached_property
    def _correlations(self) -> Array | None:
        """(probed, rows): of each size with the others. None where they are too slight to count."""
        basis = self._tested.basis
        if len(basis) ** 1.5 < NEGLIGIBLE_SHIFT * self._tested.n:
            return None
        probed = self._probed
        hat = (basis[:, self._rows[probed]].T @ basis)[:, self._rows]
        rho = np.clip(hat / self._scales / self._scales[probed, None], -1, 1)
        rho[np.arange(len(probed)), probed] = 0
        if self._squared:
            return np.asarray(rho**2)
        return np.asarray((np.sqrt(1 - rho**2) + rho * np.arcsin(rho) - 1) / (np.pi / 2 - 1))

    def _judged(
        self, share: float, added: int, rows: int, projection: Callable[[Index], Array]
    ) -> tuple[float, float]:
        """`projection` gives rows of the matrix that takes the sizes to the part that is explained."""
        inflation = redundancy = 1.0
        if added and self._correlations is not None:
            own = projection(self._probed)
            trace = own[np.arange(len(own)), self._probed].sum()
            inflation += max(np.vdot(own, self._correlations) / trace, 0) if trace > 0 else 0
            redundancy += np.vdot(self._correlations, self._correlations) / len(own)
        expected = added * inflation
        left = rows - 1 - expected
        if not added or left / redundancy < FEWEST_DF:
            return np.nan, np.nan
        return float(fdtrc(added, left / redundancy, odds(share) * left / expected)), float(share)
