"""A run of draws that one job refits, and what all kinds of refit share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Index, slices
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.shards import Arrays
from glmflow.model.study import Study
from glmflow.selection.ranking import RankedSet

PIECE_SECONDS = 1.5
PIECE_CELLS = 2**21  # draws times rows, or times candidates, that a piece may hold


class Refit(NamedTuple):
    """Draws `first` to `stop` of one kind. `target` is a power analysis's size, or a test's reduced model."""

    kind: str
    target: int
    first: int
    stop: int
    seconds: float

    @property
    def draws(self) -> range:
        return range(self.first, self.stop)


Outcomes = Mapping[Refit, Arrays]


def contest_width(comparison: Comparison) -> int:
    """The numbers held for one draw: a count for each row, or a contest's arrays for each candidate."""
    return max(comparison.n, 4 * len(comparison))


def cut(kind: str, draws: int, each: float, width: int, target: int = 0, step: int = 1) -> Iterator[Refit]:
    """Pieces of whole `step`s, for draws that take `each` seconds and hold `width` numbers."""
    most = step * max(1, int(min(PIECE_SECONDS / each, PIECE_CELLS / width)) // step)
    for run in slices(draws, most):
        yield Refit(kind, target, run.start, run.stop, (run.stop - run.start) * each)


def of_kind(outcomes: Outcomes, kind: str, target: int | None = None) -> list[Arrays]:
    """In the order of their draws, however the shards came in."""
    return [outcomes[one] for one in sorted(outcomes) if one.kind == kind and target in (None, one.target)]


def joined(parts: Sequence[Arrays], name: str) -> np.ndarray:
    return np.concatenate([part[name] for part in parts])


def can_refit(block: Block) -> bool:
    return block.estimator.maximises_likelihood


def refittable(study: Study, numbers: Index) -> Index:
    """Those of `numbers` that have a maximum-likelihood fit."""
    by_likelihood = np.array([can_refit(block) for block in study.comparison.blocks])
    return numbers.compress(by_likelihood[study.comparison.block_of(numbers)] & study.ranking.usable[numbers])


def contested(study: Study) -> list[RankedSet]:
    """The sets that are ranked by a criterion which a refit can give."""
    return [
        one
        for one in study.ranking.sets
        if 0 < len(one.ranked) == len(refittable(study, one.ranked)) and one.about.scoring.by_likelihood
    ]
