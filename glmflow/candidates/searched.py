"""What a search leaves beside its subsets: the sample that stands for the rest, its paths and its proof."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.candidates.block import Block


@dataclass(frozen=True)
class PathStep:
    """`change` is as `- x` or `+ x`, and None at the start. `number` is the candidate that it reaches."""

    change: str | None
    number: int


@dataclass(frozen=True, eq=False)
class SearchedCell:
    """`whole` is the block of the cell's global model.

    For a path, `least` is the criterion of the cell's best subset, `least_name`, where that was sought.
    """

    whole: Block
    path: tuple[PathStep, ...] = ()
    least: float = np.nan
    least_name: str | None = None


@dataclass(frozen=True, eq=False)
class Searched:
    """Arrays have a row for each candidate, by its number.

    Those that are not `listed` are a sample of all the other subsets, and serve only in sums and averages.
    `counts` is (candidates, samples): how many subsets each stands for in each independent sample.
    """

    cells: list[SearchedCell]
    listed: Mask
    kept: Mask  # those of a list that is proved to be the best
    counts: Array

    @cached_property
    def stands_for(self) -> Array:
        return np.asarray(self.counts.mean(axis=1))
