"""A search made again on each draw of the rows, since the winner there is seldom among the subsets listed."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.dredge import subsets_of
from glmflow.candidates.scope import PartTerm
from glmflow.engine.problem import Batch
from glmflow.search import costs
from glmflow.search.best import BestSubsets
from glmflow.search.bounds import Budget
from glmflow.search.finds import blocks_of
from glmflow.search.space import Criterion, SubsetSpace
from glmflow.search.stepwise import Stepwise
from glmflow.selection.ranking import RankedSet
from glmflow.validation.contest import TIE, Contest
from glmflow.validation.estimable import estimates_in
from glmflow.validation.refitter import Refitter


class SearchEnd(NamedTuple):
    """The subset at which the search of one cell ended on one draw."""

    value: float
    space: SubsetSpace
    present: Mask


class SearchedContest(Contest):
    """The winner is a named model, or what the search reaches in a cell that holds some of `numbers`.

    One that is not listed has the number `len(comparison)`.
    """

    def __init__(self, refitter: Refitter, ranked: RankedSet, numbers: Index | None = None) -> None:
        study = refitter.study
        comparison = study.comparison
        assert comparison.searched is not None and study.spec.dredge is not None
        self.direction = study.spec.dredge.direction
        numbers = ranked.ranked if numbers is None else numbers
        blocks = [comparison.blocks[index] for index, _, _ in comparison.by_block(numbers)]
        scopes = {subsets_of(block).scope for block in blocks if not block.members.named}
        scopes |= {
            scope
            for (scope, _), name in comparison.dredged.stand_ins.items()
            if comparison.named[name] in numbers
        }
        self.wholes = [
            cell.whole for cell in comparison.searched.cells if subsets_of(cell.whole).scope in scopes
        ]
        is_named = numbers < len(comparison.named)
        super().__init__(refitter, ranked, np.r_[numbers[0], numbers[1:][is_named[1:]]])
        self._reached: dict[int, SearchEnd] = {}

    def decide(self) -> tuple[Index, Array]:
        self._try(~self.tried)
        values = self._values()
        of_named = np.where(self.numbers < len(self.comparison.named), values, np.inf)
        least = of_named.min(axis=1)
        winners = self.numbers[np.argmax(of_named <= least[:, None] + TIE, axis=1)]
        for draw in range(len(winners)):
            ends = [self._search(whole, draw) for whole in self.wholes]
            best = min(filter(None, ends), key=lambda reached: reached.value, default=None)
            if None in ends:
                least[draw] = np.inf
            elif best is not None and best.value < least[draw] - TIE:
                least[draw], winners[draw] = best.value, self._number_of(best)
                self._reached[draw] = best
        with np.errstate(invalid="ignore"):
            delta = np.where(winners == self.numbers[0], 0, values[:, 0] - least)
        decided = np.isfinite(least)
        return np.where(decided, winners, -1), np.where(decided & np.isfinite(delta), delta, np.nan)

    def unlisted(self, winners: Index) -> dict[int, SearchEnd]:
        """By draw, the winners that have no number of their own."""
        return {
            int(draw): self._reached[int(draw)] for draw in np.flatnonzero(winners == len(self.comparison))
        }

    def names(self, winners: Index) -> np.ndarray:
        names = super().names(np.where(winners == len(self.comparison), -1, winners)).astype(object)
        for draw, reached in self.unlisted(winners).items():
            names[draw] = str(_block_of(reached).members.names(np.array([0]))[0])
        return names.astype(str)

    def unlisted_terms(self, winners: Index) -> list[PartTerm]:
        ends = self.unlisted(winners).values()
        return [one.space.scope.terms[j] for one in ends for j in np.flatnonzero(one.present)]

    def unlisted_estimates(self, winners: Index) -> list[tuple[int, Block, Array]]:
        found = []
        for draw, reached in self.unlisted(winners).items():
            block = _block_of(reached)
            masks = block.masks(np.array([0]))
            fit = self.refitter.fit_block(block, np.array([draw]), Batch(masks), as_reported=True)
            found.append((draw, block, estimates_in(block, masks, fit, self.refitter, np.array([draw]))))
        return found

    def _search(self, whole: Block, draw: int) -> SearchEnd | None:
        """None if it could not be finished."""
        criterion = Criterion(
            name=self.ranked.about.criterion,
            sample_size=self.sample_sizes[draw],
            c_hat=self.c_hat[draw],
            extra_df=int(self.ranked.about.criterion.startswith("Q")),
            log_jacobian=float(np.sum(self.refitter.counts[draw] * whole.outcome.weighted_log_jacobian)),
        )
        space = SubsetSpace(whole, self.refitter.problem_on(whole, draw), criterion)
        if self.ranked.about.search == "stepwise":
            path, value = Stepwise(space, self.direction).path()
            return SearchEnd(value, space, path[-1])
        budget = Budget(costs.MOST_BRANCHES, costs.MOST_FITS)
        found = BestSubsets(space, 1).proved_best(budget) if space.whole.usable[0] else None
        return None if found is None else SearchEnd(found[1], space, found[0])

    def _number_of(self, reached: SearchEnd) -> int:
        comparison = self.comparison
        for index in comparison.cells.get(reached.space.scope, ()):
            member = subsets_of(comparison.blocks[index]).member_with(reached.present)
            if member is not None and (number := comparison.starts[index] + member) in self.ranked.ranked:
                return int(number)
        return len(comparison)


def _block_of(reached: SearchEnd) -> Block:
    return blocks_of(reached.space.block, reached.present[None])[0]


def search_seconds(comparison: Comparison) -> float:
    """To search every cell on one draw."""
    wholes = [block for block in comparison.blocks if not block.members.named]
    if comparison.searched is not None:
        wholes = [cell.whole for cell in comparison.searched.cells]
    spaces = [SubsetSpace(whole, whole.problem, Criterion("AIC", comparison.n)) for whole in wholes]
    if comparison.dredged.search == "stepwise":
        return sum(map(costs.path_seconds, spaces))
    return sum(costs.SET_UP_SECONDS + costs.proof_seconds(space, 1) for space in spaces)
