"""Find the candidate that wins a set on each draw of the rows.

This is branch and bound (Furnival & Wilson 1974, Technometrics 16, 499-511). No model fits better than one
that holds all its columns. So a few large models bound every candidate's criterion, and those that cannot
win are never fitted. The winners are those that fitting all would give.
"""

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.scope import PartTerm
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch
from glmflow.selection.criteria import criterion_values
from glmflow.selection.ranking import RankedSet
from glmflow.validation.costs import is_worth_bounding
from glmflow.validation.refitter import Refitted, Refitter, warm_start

TIE = 1e-5  # criteria this close differ by the solver's tolerance alone, and the full data's order decides
BOUND_MARGIN = 1e-2
FIRST_ROUND, ROUND_GROWTH = 2, 8


class Contest:
    """Arrays are (draws, candidates), in the order of `numbers`, which is that of the full data's ranking."""

    def __init__(self, refitter: Refitter, ranked: RankedSet, numbers: Index | None = None) -> None:
        self.refitter = refitter
        self.ranked = ranked
        self.ranking = refitter.study.ranking
        self.comparison = refitter.study.comparison
        self.numbers = ranked.ranked if numbers is None else numbers
        shape = (len(refitter.counts), len(self.numbers))
        self.tried = np.zeros(shape, bool)
        # Until a candidate is tried, these are the best that it could have.
        self.loglik = np.full(shape, np.inf)
        self.parameters = np.zeros(shape)
        self.jacobians = np.zeros(shape)
        for index, _, at in self.comparison.by_block(self.numbers):
            outcome = self.comparison.blocks[index].outcome
            if np.any(outcome.log_jacobian):
                each = outcome.weighted_log_jacobian
                self.jacobians[:, at] = (refitter.counts @ np.asarray(each))[:, None]
        self.sample_sizes = ranked.sample_size.in_draws(refitter.counts)
        self.c_hat = self._c_hat()

    def record(self, draws: Index, found: Refitted) -> None:
        """Take in fits, with a draw for each. Those of candidates outside the contest are passed over."""
        numbers = found.members + self.comparison.starts[found.block]
        order = np.argsort(self.numbers)
        places = order[np.minimum(np.searchsorted(self.numbers, numbers, sorter=order), len(order) - 1)]
        own = self.numbers[places] == numbers
        cells = (draws[own], places[own])
        fits = found.fits
        self.tried[cells] = True
        self.loglik[cells] = np.where(fits.usable, fits.ranked_loglik, np.nan)[own]
        self.parameters[cells] = fits.df[own]

    def decide(self) -> tuple[Index, Array]:
        """Each draw's winner, or -1 if it has none, and how far the full data's winner trails it."""
        wanted = np.ones(self.tried.shape, bool)
        for index, members, at in self.comparison.by_block(self.numbers):
            if not self.tried[:, at].all() and is_worth_bounding(self.comparison.blocks[index], len(at)):
                self._bound(index, members, at)
                wanted[:, at] = False
        wanted[:, 0] = True
        quota = FIRST_ROUND
        while True:
            self._try(wanted & ~self.tried)
            values = self._values()
            least = np.where(self.tried, values, np.inf).min(axis=1, keepdims=True)
            wanted = ~self.tried & (values < least + BOUND_MARGIN)
            if not wanted.any():
                break
            if quota < len(self.numbers):
                bounds = np.where(wanted, values, np.inf)
                wanted &= bounds <= np.partition(bounds, quota - 1, axis=1)[:, quota - 1, None]
            quota *= ROUND_GROWTH
        winners = self.numbers[np.argmax(self.tried & (values <= least + TIE), axis=1)]
        with np.errstate(invalid="ignore"):
            delta = np.where(winners == self.numbers[0], 0, values[:, 0] - least[:, 0])
        decided = np.isfinite(least[:, 0])
        return np.where(decided, winners, -1), np.where(decided & np.isfinite(delta), delta, np.nan)

    def names(self, winners: Index) -> np.ndarray:
        """Empty for a draw that has no winner."""
        return np.where(winners >= 0, np.array(self.comparison.names(np.maximum(winners, 0)), dtype=str), "")

    def unlisted_terms(self, winners: Index) -> list[PartTerm]:
        """Those of each winner that is not among the candidates, as only a search's can be."""
        return []

    def unlisted_estimates(self, winners: Index) -> list[tuple[int, Block, Array]]:
        """For each such winner: its draw, a block that holds it alone, and its coefficients."""
        return []

    def logliks(self, draws: Index, places: Index) -> Array:
        """(draws, places): the log-likelihoods of some candidates, which are fitted if they were not."""
        cells = np.ix_(draws, places)
        wanted = np.zeros(self.tried.shape, bool)
        wanted[cells] = True
        self._try(wanted & ~self.tried)
        return np.asarray(self.loglik[cells] + self.jacobians[cells])

    def _values(self) -> Array:
        """The criterion, or its bound. Infinite for a candidate that failed, or has too few rows."""
        df = self.parameters + (self.ranking.df - self.ranking.parameters)[self.numbers]
        n = self.sample_sizes[:, None]
        loglik = self.loglik + self.jacobians
        values = criterion_values(self.ranked.about.criterion, loglik, df, n, self.c_hat[:, None])
        return np.where(np.isnan(values), np.inf, values)

    def _try(self, wanted: Mask) -> None:
        draws, places = np.nonzero(wanted)
        for found in self.refitter.candidates(draws, self.numbers[places]):
            self.record(draws[found.at], found)

    def _bound(self, index: int, members: Index, at: Index) -> None:
        """Fit a model with every column, and for each term one with the columns of all who lack it."""
        block = self.comparison.blocks[index]
        whole = self.ranking.fits[index]
        masks = whole.masks[members]
        count = len(self.tried)
        covered = [
            np.ones(len(members), bool),
            *(own for own in ~block.members.present[members].T if own.any()),
        ]
        supersets = np.array([masks[own].any(axis=0) for own in covered])
        widest = np.array([np.argmax(masks.sum(axis=1) * own) for own in covered])
        draws, which = np.divmod(np.arange(count * len(covered)), len(covered))
        starts = warm_start(whole.take(members[widest]))
        fits = self.refitter.fit(index, draws, Batch(supersets[which], start=starts[which]))
        upper_bounds = np.where(fits.usable, fits.ranked_loglik, np.inf).reshape(count, -1)
        # A candidate cannot lose more columns to a draw than a model that holds it does.
        lost = np.where(fits.usable, supersets.sum(axis=1)[which] - fits.df, np.inf).reshape(count, -1)
        loglik = np.full((count, len(members)), np.inf)
        for bound, own in zip(upper_bounds.T, covered, strict=True):
            np.minimum(loglik, bound[:, None], out=loglik, where=own)
        parameters = np.maximum(masks.sum(axis=1) - lost[:, :1], 0)
        self.loglik[:, at] = np.where(self.tried[:, at], self.loglik[:, at], loglik)
        self.parameters[:, at] = np.where(self.tried[:, at], self.parameters[:, at], parameters)
        # A bounding model that is itself a candidate need not be fitted again.
        is_candidate = (supersets == masks[widest]).all(axis=1)[which] & ~self.tried[draws, at[widest[which]]]
        met = widest[which[is_candidate]]
        found = Refitted(index, draws, members[met], fits.take(is_candidate))
        self.record(draws[is_candidate], found)
        self.refitter.ledger.note_fits(self.numbers[at[met]], found.fits)

    def _c_hat(self) -> Array:
        """Estimated again if the ranking's came from a candidate, and from the same one."""
        ranked = self.ranked
        refitter = self.refitter
        draws = np.arange(len(refitter.counts))
        c_hat = np.full(len(draws), ranked.c_hat or 1.0)
        if ranked.c_hat_source is None:
            return c_hat
        block = self.comparison.blocks[self.comparison.locate(ranked.c_hat_source)[0]]
        if not block.problem.plain:
            return c_hat
        (found,) = refitter.candidates(draws, np.full(len(draws), ranked.c_hat_source))
        self.record(draws, found)
        fits = found.fits
        likelihood = block.problem.likelihood
        objective = Objective(block.problem, Batch(fits.masks, weights=refitter.counts.astype(float)))
        with np.errstate(all="ignore"):
            chisq = objective.total(
                lambda y, *eta: likelihood.pearson(y, *eta) ** 2, fits.coefficients, draws
            )
            spare = refitter.rows - fits.mean_df(block.mean)
            return np.where(fits.usable & (spare > 0), np.fmax(chisq / spare, 1), c_hat)
