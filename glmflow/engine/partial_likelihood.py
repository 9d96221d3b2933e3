"""Cox's partial likelihood, with Efron's ties, as the objective of a batch.

Each event is set against the rows at risk at its time. With r = exp(eta), an event's term is its eta less
the log of their total r. Therneau & Grambsch (2000), Modeling Survival Data, sections 3.1 to 3.3.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from glmflow.arrays import Array, Index, Mask, slices
from glmflow.engine.cross import PRODUCT_CELLS, Cross
from glmflow.engine.fits import Fits
from glmflow.engine.linalg import bordered_root, diagonals
from glmflow.engine.objective import SHARING_MEMBERS, SecondOrder
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.risk_sets import EfronTerms, RiskSets, risk_sets_of

CELLS_AT_ONCE = 2**18  # members times event times times columns, so that the temporaries stay in cache
UNINFORMED = 1e-10  # of a column's sum of squares: what rounding leaves of one that no risk set varies

# A search's Hessians take time in so many periods, if those hold this many event times each. That is two
# thirds of their cost. Under a wider range of log risks a few rows dominate each set, and it is too rough.
PERIODS = 32
TIMES_IN_A_PERIOD = 6
MILD_RISKS = 8


class Risks(NamedTuple):
    """The sums at some coefficients. Arrays have their members last."""

    terms: EfronTerms
    log_risks: Array  # (rows, members): eta, less a constant that keeps its exponential in range
    weights: Array
    weighted_risks: Array
    totals: Array  # (terms, members): the risk that each event is set against


class PartialLikelihood:
    """A batch's `weights` count copies of the rows, and the problem's multiply their terms."""

    def __init__(self, problem: Problem, batch: Batch) -> None:
        self.problem = problem
        self.batch = batch
        self.sets = risk_sets_of(problem.y)
        self.columns = problem.mean.columns.values
        self._weights = np.ones((len(problem.y), 1)) if problem.weights is None else problem.weights[:, None]

    @cached_property
    def _shared_terms(self) -> EfronTerms:
        return self.sets.efron_terms(self._weights)

    def risks(self, x: Array, members: Index) -> Risks:
        eta = self.columns.T @ x.T
        if self.problem.mean.offset is not None:
            eta += self.problem.mean.offset[:, None]
        if self.batch.weights is None:
            weights, terms = self._weights, self._shared_terms
        else:
            copies = self.batch.weights[members].T
            weights = self._weights * copies
            terms = self.sets.efron_terms(weights, copies)
        eta -= eta.max(axis=0)
        weighted = np.exp(eta)
        weighted *= weights
        totals = self.sets.accumulated(self.sets.leaving @ weighted).take(terms.times, axis=0)
        totals -= terms.fractions * (self.sets.failing @ weighted).take(terms.times, axis=0)
        if self.batch.weights is not None:  # a term that a member lacks may have nobody at risk
            totals += terms.weights == 0
        return Risks(terms, eta, weights, weighted, totals)

    def evaluate(self, x: Array, members: Index, *, rough: bool = False) -> SecondOrder:
        """As `Objective.evaluate`. A `rough` Hessian may be out by a part in a thousand."""
        rows = len(self.problem.y)
        width = rows + len(self.columns) * (self.sets.count if self._cross.shared else rows)
        runs = slices(len(x), max(1, CELLS_AT_ONCE // width))
        parts = [self.second_order(self.risks(x[run], members[run]), rough=rough) for run in runs]
        return SecondOrder._make(map(np.concatenate, zip(*parts, strict=True)))

    def second_order(self, at: Risks, emphasis: Array | None = None, *, rough: bool = False) -> SecondOrder:
        """The objective and its derivatives. `emphasis` (times, 1) multiplies each event time's share."""
        terms = at.terms
        events = at.weights * self.sets.is_event[:, None]
        if emphasis is not None:
            terms = terms._replace(weights=terms.weights * emphasis[terms.times])
            events = events * self.sets.of_rows(emphasis)
        value = _total(events, at.log_risks) - _total(terms.weights, np.log(at.totals))
        steps = terms.weights / at.totals
        expected = self._exposures(terms, steps)
        expected *= at.weighted_risks
        gradient = self.columns @ events - self.columns @ expected
        about_zero = self._cross.unpack(self._cross.packed(expected.T, slice(0, len(expected))))
        if rough and self._periods is not None and at.log_risks.min() > -MILD_RISKS:
            squared_means = self._periods.squared_means(at)
        else:
            squared_means = self._squared_means(at, steps / at.totals)
        return SecondOrder(value, gradient.T, about_zero.transpose(2, 0, 1) - squared_means)

    def _exposures(self, terms: EfronTerms, steps: Array) -> Array:
        """(rows, members): the baseline hazard that each row has met. A tied event meets part of its last."""
        whole = self.sets.accumulated(terms.summing @ steps, onwards=True)
        unmet = terms.summing @ (terms.fractions * steps)
        return np.asarray(self.sets.of_rows(whole) - self.sets.failing.T @ unmet)

    def _squared_means(self, at: Risks, scales: Array) -> Array:
        """(members, columns, columns): the sum over the terms of m m', where m is the mean row at risk.

        A term's m is (S - f D) / total, with S and D the sums over the rows at risk and over its tied events.
        """
        sets, terms = self.sets, at.terms
        shape = len(self.columns), sets.count, at.totals.shape[1]
        at_risk = sets.accumulated((self._leaving @ at.weighted_risks).reshape(shape))
        if not terms.fractions.any():  # no events are tied
            return _weighted_squares(at_risk, terms.summing @ scales)
        tied = (self._failing @ at.weighted_risks).reshape(shape)
        by_fraction = scales * terms.fractions
        whole, cross = terms.summing @ scales, terms.summing @ by_fraction
        mean_fraction = cross / np.where(whole == 0, 1, whole)
        spread = terms.summing @ (by_fraction * terms.fractions) - mean_fraction * cross
        at_risk -= mean_fraction * tied
        return _weighted_squares(at_risk, whole) + _weighted_squares(tied, spread)

    @cached_property
    def _leaving(self) -> csr_array:
        return self.sets.by_last_time(self.columns)

    @cached_property
    def _failing(self) -> csr_array:
        return self.sets.by_last_time(self.columns * self.sets.is_event)

    @cached_property
    def _periods(self) -> "_Periods | None":
        """None where they would save little."""
        if len(self.batch) < SHARING_MEMBERS:
            return None
        periods = _Periods(self.problem)
        return periods if periods.sets.count * TIMES_IN_A_PERIOD <= self.sets.count else None

    @cached_property
    def _cross(self) -> Cross:
        is_small = len(self.columns) * self.columns.size <= PRODUCT_CELLS
        return Cross(self.columns, self.columns, shared=len(self.batch) >= SHARING_MEMBERS and is_small)

    def identified(self) -> Mask:
        """The batch's masks, less the columns that vary in no risk set but as earlier ones do."""
        members = np.arange(1 if self.batch.weights is None else len(self.batch))
        information = self.evaluate(np.zeros((len(members), len(self.columns))), members).negative_hessian
        varies = diagonals(information) > UNINFORMED * np.vecdot(self.columns, self.columns)
        return bordered_root(information, self.batch.masks & varies, UNINFORMED)[1]

    def cumulative_hazards(self, at: Risks) -> Array:
        """(times, members): the baseline's, through each event time, for a row whose log risk is 0."""
        return self.sets.accumulated(at.terms.summing @ (at.terms.weights / at.totals), onwards=True)

    def expected_events(self, at: Risks) -> Array:
        """(rows, members). A row's event, less this, is its martingale residual."""
        return np.exp(at.log_risks) * self._exposures(at.terms, at.terms.weights / at.totals)

    def row_terms(self, at: Risks) -> Array:
        """(rows, members): shares of the objective whose slopes are the rows' own scores.

        An event's term alone leaves out the row's part in other events' risk sets, which its martingale
        residual puts back. Those residuals sum to zero.
        """
        summing = at.terms.summing
        log_totals = self.sets.of_rows(summing @ np.log(at.totals) / summing.sum(axis=1)[:, None])
        own = np.where(self.sets.is_event[:, None], at.log_risks - log_totals + 1, 0)
        return own - self.expected_events(at)


class _Periods:
    """Runs of event times, through each of which the mean row at risk is taken to stay as at its middle."""

    def __init__(self, problem: Problem) -> None:
        y = problem.y
        cuts = np.quantile(y.values[~y.is_censored], np.arange(1, PERIODS) / PERIODS)
        periods = np.searchsorted(cuts, y.values).astype(float)
        self.sets = RiskSets(replace(y, values=periods, limits=np.where(y.is_censored, periods, np.inf)))
        self.columns = np.vstack([np.ones(len(y)), problem.mean.columns.values])
        self._leaving = self.sets.by_last_time(self.columns)

    def squared_means(self, at: Risks) -> Array:
        leaving = (self._leaving @ at.weighted_risks).reshape(len(self.columns), self.sets.count, -1)
        at_risk = self.sets.accumulated(leaving) - leaving / 2
        means = at_risk[1:] / np.where(at_risk[0] > 0, at_risk[0], 1)
        return _weighted_squares(means, self.sets.failing @ at.weights)


def _weighted_squares(vectors: Array, weights: Array) -> Array:
    """(members, columns, columns), from (columns, times, members) and the (times, members) `weights`."""
    vectors = np.ascontiguousarray(vectors.transpose(2, 0, 1))
    return np.asarray((vectors * np.ascontiguousarray(weights.T)[:, None]) @ vectors.mT)


def _total(weights: Array, values: Array) -> Array:
    return np.asarray(weights[:, 0] @ values if weights.shape[1] == 1 else np.vecdot(weights.T, values.T))


def at_estimates(problem: Problem, x: Array) -> tuple[PartialLikelihood, Risks]:
    """The likelihood of all the rows, and its sums at coefficients `x` (members, size)."""
    partial = PartialLikelihood(problem, Batch(np.ones(x.shape, bool)))
    return partial, partial.risks(x, np.arange(len(x)))


def relative_to_average(problem: Problem, fits: Fits) -> Fits:
    """In place, give the idle intercept the value that makes eta average zero over the rows.

    Hazards are then relative to the average row, and their limits do not depend on how terms are coded.
    """
    mean = problem.mean
    intercept = mean.columns.intercept
    fits.coefficients[:, intercept] = 0
    fits.coefficients[:, intercept] = -fits.coefficients @ mean.columns.means
    if mean.offset is not None:
        fits.coefficients[:, intercept] -= mean.offset.mean()
    for directions in (fits.roots, fits.limits):
        if directions is not None:
            directions[:, intercept] = -mean.columns.means @ directions
    return fits
