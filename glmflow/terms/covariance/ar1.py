"""Series in time, `ar1(time | group)`: rho to the power of the time between two rows.

Each value depends on the one before it alone, so the root's inverse has two diagonals, and every cost is
linear. Jones (1993), Longitudinal Data with Serial Correlation, chapter 3.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.correlation import Kriging, MarkovCorrelation, PriorScale, Root, Sites, Transitions
from glmflow.errors import refusal, some_names
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import label_number, sort_key, with_levels
from glmflow.language.values import Factor
from glmflow.terms.covariance.structure import Setting, Structure

DIGITS = 13  # times that agree to so many are one: arithmetic leaves 0.1 + 0.2 beside 0.3

# The longest time in which the correlation falls to 1 / e. Past the first the series is a constant, and past
# the second its precision is lost to rounding.
MOST_SPANS = 1e5
MOST_USUAL_GAPS = 1e9


class Ar1(Structure):
    name = "ar1"
    unit = "time"
    for_repeats = "If they belong to different series, name those after a bar, as in `ar1(year | site)`."

    def coordinates(self, setting: Setting, evaluator: Evaluator) -> Array:
        (time,) = setting.call.positions
        setting.fitted.value(time)
        # Unchecked, a factor keeps the levels whose rows were dropped, and so its gaps.
        if isinstance(fitted := setting.fitted.unchecked(time), Factor):
            _refuse_unordered(setting, fitted)
            own = evaluator.unchecked(time)
            assert isinstance(own, Factor)
            codes = with_levels(own, fitted.levels).codes
            if (codes < 0).any():
                evaluator.value(time)  # refuses the level, with its row
            return codes[None].astype(float)
        largest = np.abs(setting.fitted.numbers(time)).max(initial=1e-290)
        return np.round(evaluator.numbers(time), max(DIGITS - int(np.ceil(np.log10(largest))), 0))[None]

    def correlation(self, setting: Setting, sites: Sites) -> "Autoregression":
        times = sites.coordinates[0]
        gaps = np.diff(times)[np.diff(sites.blocks) == 0]
        is_whole = bool((times % 1 == 0).all() and gaps.max() < 2**53)
        step = float(np.gcd.reduce(gaps.astype(np.int64)) if is_whole else gaps.min())
        span = float(np.bincount(sites.blocks[1:][np.diff(sites.blocks) == 0], gaps).max())
        # Where every gap is even, a negative rho is the same model as its opposite.
        return Autoregression(
            sites, step, float(np.median(gaps)), span, may_alternate=is_whole and step % 2 == 1
        )


def _refuse_unordered(setting: Setting, factor: Factor) -> None:
    """Text is sorted by the alphabet, which puts April first."""
    (time,) = setting.call.positions
    are_numbers = all(label_number(level) is not None for level in factor.levels)
    are_iso_dates = all(len(level) == 10 and level[4] == level[7] == "-" for level in factor.levels)
    is_sorted = list(factor.levels) == sorted(factor.levels, key=sort_key)
    if is_sorted and not (are_numbers or are_iso_dates or setting.order_is_given(time)):
        raise refusal(
            f"`{deparse(time)}` holds text ({some_names(factor.levels, 3)}), whose order in time is unknown.",
            "List its levels in order under `data.factors`, or give the time as a number or a date.",
            excerpt=time.excerpt,
        )


@dataclass(frozen=True, eq=False)
class Autoregression(MarkovCorrelation):
    """tanh(t) is the correlation over one `step`, which no gap is shorter than."""

    name = "ar1"
    has_sparse_kriging = True
    sites: Sites
    step: float
    usual_gap: float
    span: float  # of the longest series
    may_alternate: bool
    kind: str = ""

    @property
    def parameter(self) -> str:
        return "rho"

    @property
    def bounds(self) -> tuple[float, float]:
        highest = self._falling_in(min(MOST_SPANS * self.span, MOST_USUAL_GAPS * self.usual_gap))
        return -highest if self.may_alternate else 0.0, highest

    @property
    def independent_at(self) -> float:
        return 0.0

    @property
    def start(self) -> float:
        return self._falling_in(2 * self.usual_gap)

    def _falling_in(self, time: float) -> float:
        """The t at which the correlation falls to 1 / e in this `time`."""
        return float(-np.log(np.tanh(self.step / time / 2)) / 2)

    def grid(self, count: int) -> Array:
        alternates = self.may_alternate and self.usual_gap < 4 * self.step
        lowest = -2 if alternates else self._falling_in(self.usual_gap / 3)
        return np.linspace(lowest, self._falling_in(3 * self.span), count)

    def reported(self, t: Array) -> Array:
        return np.asarray(np.sign(t) * np.abs(np.tanh(t)) ** (1 / self.step))

    def in_other_terms(self, t: Array) -> dict[str, Array]:
        """rho is for one unit of time, and so is nearly 0 for hourly dates, and nearly 1 for seconds."""
        steps = self.usual_gap / self.step
        return {"rho_successive": np.where((t >= 0) | (steps % 1 == 0), np.tanh(t), np.nan) ** steps}

    @cached_property
    def prior_scale(self) -> PriorScale:
        """The correlation over the usual gap."""
        steps = self.usual_gap / self.step
        name = "rho" if self.usual_gap == 1 else f"rho^{self.usual_gap:.3g}"
        low = -1 if self.may_alternate and steps == 1 else 0
        return PriorScale(
            name, low, 1, 0, lambda t: np.tanh(t) ** steps, lambda r: np.arctanh(r ** (1 / steps))
        )

    def can_add(self, sites: Sites, t: float) -> bool:
        """Between whole steps, a series that alternates has no values."""
        return t >= 0 or (self.step == 1 and not (sites.coordinates % 1).any())

    @cached_property
    def parents(self) -> Index:
        return np.where(np.r_[False, np.diff(self.blocks) == 0], np.arange(self.levels) - 1, -1)

    @cached_property
    def _lags(self) -> tuple[Array, Index]:
        """The distinct steps back to a parent, and which is each level's. A series' first has the last."""
        lags = np.r_[np.inf, np.diff(self.sites.coordinates[0])] / self.step
        return np.unique(np.where(self.parents < 0, np.inf, lags), return_inverse=True)

    def transitions(self, t: float) -> Transitions:
        lags, which = self._lags
        finite = lags[:-1]
        a = np.r_[_powers(t, finite), 0]
        v = np.r_[-np.expm1(2 * finite * _log_size(t)), 1]
        a_slope = np.r_[finite * _powers(t, finite - 1) / np.cosh(t) ** 2, 0]
        return Transitions(a[which], v[which], a_slope[which], (-2 * a * a_slope)[which])

    def root(self, t: float) -> Root:
        return Innovations(*self.transitions(t)[:2])

    def between(self, t: float, sites: Sites) -> Array:
        lags = np.abs(sites.coordinates[0][:, None] - self.sites.coordinates[0]) / self.step
        return np.asarray(_powers(t, lags) * (sites.blocks[:, None] == self.blocks))

    def kriging(self, t: float, sites: Sites) -> Kriging:
        """Only the levels just before and just after a time have any weight."""
        from scipy.sparse import csr_array

        times, wanted = self.sites.coordinates[0], sites.coordinates[0]
        later = np.searchsorted(self.blocks + 1j * times, sites.blocks + 1j * wanted, side="right")
        beside = np.array([later - 1, later])
        is_level = (beside >= 0) & (beside < self.levels)
        beside = np.where(is_level, beside, 0)
        a = _powers(t, np.abs(times[beside] - wanted) / self.step)
        a *= is_level & (self.blocks[beside] == sites.blocks)
        unexplained = 1 - a**2
        across = 1 - (a[0] * a[1]) ** 2
        weights = a * unexplained[::-1] / across
        cells = np.tile(np.arange(len(wanted)), 2), beside.ravel()
        matrix = csr_array((weights.ravel(), cells), shape=(len(wanted), self.levels))
        return Kriging(matrix, unexplained[0] * unexplained[1] / across)

    def take(self, levels: Index) -> Self:
        return self.at(self.sites.take(levels))

    def at(self, sites: Sites) -> Self:
        return replace(self, sites=sites)


def _log_size(t: float) -> float:
    """log |tanh(t)|, without cancellation near 1."""
    size = max(abs(t), 1e-150)
    return float(np.log(np.tanh(size)) if size < 1 else np.log1p(-2 / (np.exp(2 * size) + 1)))


def _powers(t: float, lags: Array) -> Array:
    """tanh(t) to the power of `lags`. Between whole lags, a negative one oscillates."""
    sizes = np.exp(lags * _log_size(t))
    return np.asarray(sizes * np.cos(np.pi * (lags % 2)) if t < 0 else sizes)


class Innovations(Root):
    """Whitened, each value is what the one before it did not predict, in standard deviations."""

    def __init__(self, a: Array, v: Array) -> None:
        self.diagonal = 1 / np.sqrt(v)
        self.below = -(a * self.diagonal)[1:]
        self.log_determinant = float(np.log(v).sum())

    @property
    def sparse(self) -> Any:
        """L's inverse, as a SciPy array."""
        from scipy.sparse import diags_array

        return diags_array([self.diagonal, self.below], offsets=[0, -1], format="csr")

    def solve(self, values: Array, *, transposed: bool = False) -> Array:
        solved = values * self.diagonal
        if transposed:
            solved[..., :-1] += self.below * values[..., 1:]
        else:
            solved[..., 1:] += self.below * values[..., :-1]
        return solved

    def innovations(self, values: Array) -> tuple[Array, Array]:
        return self.solve(values), 1 / self.diagonal

    def times(self, values: Array, *, transposed: bool = False) -> Array:
        from scipy.linalg.lapack import dtbtrs

        bands = np.array([self.diagonal, np.r_[self.below, 0]])
        columns = values.reshape(-1, values.shape[-1]).T
        solved = dtbtrs(bands, columns, uplo="L", trans="T" if transposed else "N")[0]
        return np.asarray(solved.T.reshape(values.shape))
