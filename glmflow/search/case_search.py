"""The search of one case, cut into pieces that any shard can run, and the candidates that come of it."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.candidates.costs import member_seconds
from glmflow.candidates.shards import SHARD_SECONDS, Arrays, Piece, prefixed
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch
from glmflow.errors import located, refusal
from glmflow.search import costs
from glmflow.search.best import MOST_ENUMERATED, SAMPLE_SIZE, SAMPLES, BestSubsets, cutoff_of
from glmflow.search.bounds import Budget, OverBudget
from glmflow.search.finds import CellFinds, fitted_arrays, with_finds
from glmflow.search.refusals import (
    check_best,
    check_stepwise,
    has_bounds,
    instead_of_best,
    no_c_hat,
    whole_lacks_criterion,
)
from glmflow.search.space import Criterion, SubsetSpace
from glmflow.search.stepwise import Stepwise
from glmflow.selection.case import Case
from glmflow.selection.ranking import planned_sample_size, rank
from glmflow.selection.sets import ModelSet
from glmflow.spec.schema import Spec

MOST_SHARES = 16  # of one proof: each must find the first cut-off for itself
UNASKED_SECONDS = 0.15  # to learn how far a path ends behind the best subset

Progress = Callable[[float], None]


class Tasks(NamedTuple):
    """The pieces of a cell: so many shares of its proof or path, and then of its sample."""

    proofs: int
    proof_seconds: float
    samples: int = 0
    sample_seconds: float = 0


class CaseSearch:
    """A cell goes by the position of its global model's block. A piece's `first` numbers its task there."""

    def __init__(self, spec: Spec, case: Case) -> None:
        assert spec.dredge is not None
        self.spec = spec
        self.dredge = spec.dredge
        self.case = case
        self.kind = case.comparison.dredged.search
        self.cells = [blocks[0] for blocks in case.comparison.cells.values()]
        self._samples: dict[int, tuple[Mask, Array]] = {}

    # Before anything is fitted

    def check(self) -> None:
        for cell in self.cells:
            space = self._planned_space(cell)
            with space.block.candidate.blamed("search"):
                if cell not in self._set_of(cell).rivals and space.block.estimator.maximises_likelihood:
                    cause = "a quasi family is not ranked beside likelihoods, so it cannot be searched."
                    raise refusal(cause, "Give it a spec of its own.")
                if self.spec.rank.likelihood == "reml":
                    cause = f"`search: {self.kind}` compares plain likelihoods, and the ranking is by REML."
                    raise refusal(cause, "Remove `likelihood` from `rank`, or write `search: all`.")
                if space.criterion.extra_df and not self.spec.rank.c_hat and whole_lacks_criterion(space):
                    raise no_c_hat(space, self.dredge)
                if self.kind == "best":
                    check_best(space, was_asked=self.dredge.search == "best")
                else:
                    check_stepwise(space, self.dredge.direction)

    def pieces(self, number: int) -> Iterator[Piece]:
        """`number` is the position of the case."""
        for cell in self.cells:
            tasks = self._tasks(cell)
            for task in range(tasks.proofs + tasks.samples):
                seconds = tasks.proof_seconds if task < tasks.proofs else tasks.sample_seconds
                yield Piece(range(number, number + 1), cell, task, task + 1, seconds)

    def owns(self, piece: Piece) -> bool:
        return piece.block in self.cells

    def _tasks(self, cell: int) -> Tasks:
        space = self._planned_space(cell)
        if self.kind == "stepwise":
            return Tasks(1, costs.path_seconds(space))
        proof = costs.proof_seconds(space, self.dredge.keep)
        sample = min(SAMPLES * SAMPLE_SIZE, space.most_subsets) * member_seconds(space.block)
        proofs, samples = (int(np.clip(own // SHARD_SECONDS, 1, MOST_SHARES)) for own in (proof, sample))
        return Tasks(proofs, proof / proofs, samples, sample / samples)

    def _set_of(self, cell: int) -> ModelSet:
        return next(about for about in self.case.sets if cell in about.blocks)

    def _planned_space(self, cell: int) -> SubsetSpace:
        """Without any c_hat that is yet to be estimated."""
        comparison = self.case.comparison
        block = comparison.blocks[cell]
        about = self._set_of(cell)
        criterion = Criterion(
            name=about.criterion,
            sample_size=planned_sample_size(comparison, about, self.spec).total,
            c_hat=self.spec.rank.c_hat or 1,
            extra_df=int(about.criterion.startswith("Q")),
            log_jacobian=float(block.outcome.total_log_jacobian),
        )
        return SubsetSpace(block, block.problem, criterion)

    # In a shard

    def run(self, piece: Piece, done: Progress) -> Arrays:
        cell = piece.block
        tasks = self._tasks(cell)
        whose = "".join(f" for {key} `{label}`" for key, label in self.case.labels.items())
        with located(self.spec.place("dredge", "search"), f"the dredge{whose}"):
            if self.kind == "stepwise":
                return self._step(piece, done)
            if piece.first < tasks.proofs:
                return self._prove(piece, tasks.proofs, done)
            present, counts = self._sample(cell)
        own = np.array_split(np.arange(len(present)), tasks.samples)[piece.first - tasks.proofs]
        arrays = fitted_arrays(piece.key, self.spaces[cell].block, present[own], counts=counts[own])
        done(piece.seconds)
        return arrays

    @cached_property
    def spaces(self) -> dict[int, SubsetSpace]:
        """Each with the c_hat that the ranking will have: that of the global models and the named ones."""
        spaces = {cell: self._planned_space(cell) for cell in self.cells}
        if self.spec.rank.c_hat or not any(one.criterion.extra_df for one in spaces.values()):
            return spaces
        comparison = self.case.comparison
        fits = [block.solve(Batch(block.masks(np.arange(len(block))))) for block in comparison.blocks]
        ranking = rank(comparison, self.case.sets, self.case.nesting, fits, self.spec)
        for cell, space in spaces.items():
            c_hat = ranking.set_of(int(comparison.starts[cell])).c_hat
            if space.criterion.extra_df and (
                c_hat is None or np.isnan(ranking.value[comparison.starts[cell]])
            ):
                raise no_c_hat(space, self.dredge)
            spaces[cell] = replace(space, criterion=space.criterion._replace(c_hat=c_hat or 1))
        return spaces

    @cached_property
    def _best(self) -> dict[int, BestSubsets]:
        for space in self.spaces.values():
            if not space.whole.usable[0] and space.most_subsets > MOST_ENUMERATED:
                model = f"the global model{space.block.candidate.spec.cell}"
                cause = f"{model} could not be fitted, so nothing bounds its subsets."
                raise refusal(cause, instead_of_best(space))
        return {cell: BestSubsets(space, self.dredge.keep) for cell, space in self.spaces.items()}

    def _prove(self, piece: Piece, shares: int, done: Progress) -> Arrays:
        best = self._best[piece.block]
        rivals = [self._best[cell] for cell in self.cells if cell in self._set_of(piece.block).blocks]
        cutoff = cutoff_of(np.concatenate([one.seeds.values for one in rivals]), best.keep)
        budget = Budget(costs.MOST_BRANCHES / shares, costs.MOST_FITS / shares)
        try:
            found = best.prove(cutoff, budget, piece.first, shares, lambda part: done(part * piece.seconds))
        except OverBudget:
            cause = (
                f"the best {best.keep:,} subsets could not be proved within the budget of "
                f"{costs.MOST_BRANCHES:,} branches and {costs.MOST_FITS:,} fits."
            )
            mend = "Lower `keep`, write `max_terms`, name fewer terms, or use `search: stepwise`."
            raise refusal(cause, mend) from None
        ends = best.ends() if piece.first == 0 else found.present[:0]
        is_end = np.arange(len(ends) + len(found.present)) < len(ends)
        arrays = fitted_arrays(piece.key, best.space.block, np.vstack([ends, found.present]), is_end=is_end)
        return arrays | prefixed(piece.key, {"idle": best.idle})

    def _sample(self, cell: int) -> tuple[Mask, Array]:
        if cell not in self._samples:
            words = (zlib.crc32(str(word).encode()) for word in (*self.case.labels.values(), "subsets", cell))
            self._samples[cell] = self._best[cell].sample(np.random.default_rng([self.spec.seed, *words]))
        return self._samples[cell]

    def _step(self, piece: Piece, done: Progress) -> Arrays:
        space = self.spaces[piece.block]
        left = [piece.seconds]

        def advance() -> None:
            step = left[0] / max(len(space.scope.terms) / 2, 2)
            left[0] -= step
            done(step)

        path, value = Stepwise(space, self.dredge.direction).path(advance)
        # The end comes first, and so wins a tie with the model before it.
        arrays = fitted_arrays(piece.key, space.block, path[::-1], step=np.arange(len(path))[::-1])
        arrays |= prefixed(piece.key, _best_subset(space, value))
        done(left[0])
        return arrays

    # Once every shard is done

    def concluded(
        self, number: int, named_fits: Sequence[Fits], owners: Mapping[str, Arrays]
    ) -> tuple[Case, list[Fits]]:
        """The case with the subsets that were found, and the fits of each of its blocks."""
        finds = []
        for cell in self.cells:
            keys = [piece.key for piece in self.pieces(number) if piece.block == cell]
            finds.append(CellFinds.read(self.spaces[cell], self._set_of(cell).number, keys, owners))
        return with_finds(self.spec, self.case, named_fits, finds)


def _best_subset(space: SubsetSpace, reached: float) -> Arrays:
    """It and its criterion, if a little work proves them. `reached` is that of a subset already known."""
    is_cheap = costs.proof_seconds(space, 1) < UNASKED_SECONDS
    if not (is_cheap and space.block.likelihood.unimodal and has_bounds(space) and space.whole.usable[0]):
        return {}
    found = BestSubsets(space, 1).proved_best(costs.budget_of(space, 3 * UNASKED_SECONDS), reached + 1e-3)
    return {} if found is None else {"least_present": found[0], "least": np.array(found[1])}
