"""Whether residuals are alike where rows lie close together."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from glmflow.arrays import Array, slices, some_rows
from glmflow.checks import structure_mends
from glmflow.checks.check import Coverage, check
from glmflow.checks.finding import Finding, Verdict, judge, passed, untested, upper_tail
from glmflow.checks.fit import Fit, is_constant, shared
from glmflow.model.study import Study

MOST_PLACES = 4000
FEWEST_PLACES = 5
PLACES_FOR_SKEWNESS = 300
CELLS_AT_ONCE = 2**16


class Places:
    """The distinct positions of a study's rows, or a random `MOST_PLACES` of them.

    With rows of weights that sum to 1, I is a mean correlation between a place and its neighbours, and a
    random sample of places estimates that same mean.
    """

    def __init__(self, study: Study) -> None:
        self.names = study.spec.data.coordinates
        east, north = (study.comparison.sample.frame.columns[name] for name in self.names)
        self.is_numeric = isinstance(east, np.ndarray) and isinstance(north, np.ndarray)
        positions = np.zeros(0, complex)
        if isinstance(east, np.ndarray) and isinstance(north, np.ndarray):
            positions = east + 1j * north
        self.rows = np.flatnonzero(np.isfinite(positions))
        self.codes, distinct = pd.factorize(positions[self.rows])
        self.total = len(distinct)
        self._rng = study.rng("checks", "places")
        self.chosen = some_rows(self.total, MOST_PLACES, self._rng)
        self.east, self.north = distinct[self.chosen].real.copy(), distinct[self.chosen].imag.copy()

    def __len__(self) -> int:
        return len(self.chosen)

    def pooled(self, residuals: Array) -> Array:
        """One residual for each place, with the variance of a single row's."""
        sums = np.bincount(self.codes, residuals[self.rows]) / np.sqrt(np.bincount(self.codes))
        return np.asarray(sums[self.chosen])

    def nearness(self) -> Iterator[tuple[slice, Array]]:
        """Blocks of rows of 1 / distance, so that memory does not grow with the square of the places."""
        for rows in slices(len(self), CELLS_AT_ONCE // len(self)):
            yield rows, _inverse_distances(self.east[rows], self.north[rows], self.east, self.north)

    @cached_property
    def totals(self) -> Array:
        return np.concatenate([block.sum(axis=1) for _, block in self.nearness()])

    @cached_property
    def weight_sums(self) -> tuple[float, float]:
        """Cliff and Ord's S1 and S2."""
        shares = 1 / self.totals
        s1 = 0.0
        columns = np.zeros(len(self))
        for rows, block in self.nearness():
            columns += shares[rows] @ block
            block *= block
            s1 += shares[rows] ** 2 @ block.sum(axis=1) + shares[rows] @ block @ shares
        return s1, float(np.sum((1 + columns) ** 2))

    @cached_property
    def skewnesses(self) -> tuple[float, float]:
        """The skewness of I for normal residuals, and what each unit of their squared skewness adds."""
        some = some_rows(len(self), PLACES_FOR_SKEWNESS, self._rng)
        weights = _inverse_distances(self.east[some], self.north[some], self.east[some], self.north[some])
        weights /= weights.sum(axis=1, keepdims=True)
        form = (weights + weights.T) / 2
        form += form.mean() - form.mean(axis=0) - form.mean(axis=1, keepdims=True)
        form -= np.trace(form) / (len(some) - 1) * (np.eye(len(some)) - 1 / len(some))
        squares = form * form
        spread = (2 * squares.sum()) ** 1.5
        return float(8 * np.sum(form @ form * form) / spread), float(4 * np.sum(squares * form) / spread)


def _inverse_distances(east: Array, north: Array, other_east: Array, other_north: Array) -> Array:
    squares = (east[:, None] - other_east) ** 2
    squares += (north[:, None] - other_north) ** 2
    squares[squares == 0] = np.inf
    return np.asarray(np.reciprocal(np.sqrt(squares, out=squares), out=squares))


@shared
def places_of(study: Study) -> Places:
    return Places(study)


def has_places(fit: Fit) -> bool:
    return bool(fit.study.spec.data.coordinates)


def _places_used(fit: Fit) -> Coverage:
    places = places_of(fit.study)
    return Coverage(len(places), places.total, "places")


@check(title="spatial independence", applies=has_places, coverage=_places_used, symbol="I")
def moran(fit: Fit) -> Finding:
    """Moran's I of the Pearson residuals, with rows of 1 / distance scaled to sum to 1, as `ape::Moran.I`.

    One-sided, from its moments under permutation. Cliff & Ord (1981), Spatial Processes, chapter 2.
    """
    places = places_of(fit.study)
    if not places.is_numeric:
        return untested("the coordinates are not numbers")
    n = len(places)
    if n < FEWEST_PLACES:
        return untested(f"the rows lie in fewer than {FEWEST_PLACES} places")
    values = places.pooled(fit.comparable_residuals)
    if is_constant(values):
        return untested("the residuals are the same in every place")
    values = (values - values.mean()) / values.std()
    neighbours = np.concatenate([block @ values for _, block in places.nearness()]) / places.totals
    statistic = float(values @ neighbours / n)
    s1, s2 = places.weight_sums
    kurtosis = np.mean(values**4)
    plain_part = n * ((n**2 - 3 * n + 3) * s1 - n * s2 + 3 * n**2)
    kurtosis_part = kurtosis * (n * (n - 1) * s1 - 2 * n * s2 + 6 * n**2)
    variance = (plain_part - kurtosis_part) / ((n - 1) * (n - 2) * (n - 3) * n**2) - 1 / (n - 1) ** 2
    excess = statistic + 1 / (n - 1)
    normal_skewness, added = places.skewnesses
    p_value = upper_tail(excess / np.sqrt(variance), normal_skewness + added * float(np.mean(values**3)) ** 2)
    if (verdict := judge(p_value, excess, notable=0.002, grave=0.02)) == Verdict.OK:
        return passed(statistic, p_value, "No sign that near residuals are alike.")
    meaning = (
        "Residuals close together are alike, so the rows hold less information than the model assumes: "
        "intervals are too narrow, and the ranking favours large models."
    )
    return Finding(statistic, p_value, verdict, meaning, structure_mends.in_space(fit, places.names, n))
