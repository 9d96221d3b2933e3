"""The rankings of several responses to the same models, so that their tables are made at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pandas.api.extensions import ExtensionArray

from glmflow.arrays import Index, Mask
from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.selection.ranking import Ranking

CASE = "(case)"  # the column that tells which case a row belongs to, until the tables are labelled
Cells = dict[str, Any]  # a table as its columns, which cost far less to make than a DataFrame


class Run(NamedTuple):
    """Some candidates of one block, and their positions among those that were asked for."""

    block: Block
    members: Index
    fits: Fits
    positions: Index


class Stack:
    """Candidates are numbered on through the rankings, which must be twins. Most stacks have only one."""

    def __init__(self, rankings: Sequence[Ranking]) -> None:
        self.rankings = rankings
        self.comparison = rankings[0].comparison
        self.variance_factor = rankings[0].variance_factor

    def gathered(self, read: Callable[[Ranking], np.ndarray]) -> np.ndarray:
        return (
            read(self.rankings[0])
            if len(self.rankings) == 1
            else np.concatenate([read(r) for r in self.rankings])
        )

    @cached_property
    def usable(self) -> Mask:
        return self.gathered(lambda ranking: ranking.usable)

    def numbered(self, each: Iterable[Index]) -> Index:
        """Numbers in the stack, from numbers within each of its rankings."""
        return np.concatenate([numbers + case * len(self.comparison) for case, numbers in enumerate(each)])

    def cases(self, numbers: Index) -> Index:
        return numbers // len(self.comparison)

    def local(self, numbers: Index) -> Index:
        return numbers if len(self.rankings) == 1 else numbers % len(self.comparison)

    def names(self, numbers: Index) -> ExtensionArray:
        return self.comparison.names(self.local(numbers))

    def blocks(self, numbers: Index) -> Index:
        return self.comparison.block_of(self.local(numbers))

    @cached_property
    def fits(self) -> list[Fits]:
        return [
            Fits.join([ranking.fits[index] for ranking in self.rankings])
            for index in range(len(self.comparison.blocks))
        ]

    def rows(self, numbers: Index) -> Iterator[tuple[int, Index, Index, Index]]:
        """Each block that holds some of `numbers`: their members, rows in its `fits`, and positions."""
        for index, members, positions in self.comparison.by_block(self.local(numbers)):
            yield (
                index,
                members,
                members + self.cases(numbers[positions]) * len(self.comparison.blocks[index]),
                positions,
            )

    def runs(self, numbers: Index) -> Iterator[Run]:
        for index, members, rows, positions in self.rows(numbers):
            fits = replace(self.fits[index], roots=None, limits=None).take(rows)
            if len(self.rankings) > 1:
                responses = np.array([r.comparison.blocks[index].outcome.y.values for r in self.rankings])
                fits = replace(fits, responses=responses[self.cases(numbers[positions])])
            yield Run(self.comparison.blocks[index], members, fits, positions)
