"""Which candidates are nested in which, by the spaces that their columns span, however terms are spelt."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.engine.columns import Columns
from glmflow.engine.groups import screen
from glmflow.selection.relations import Relation, relation


@dataclass(frozen=True, eq=False)
class _Space:
    """The larger block's columns, then the smaller's other columns, then the offsets' difference."""

    columns: Columns
    small: Index
    offset: int | None


class Nesting:
    """Works before any fit, so that a requested test can be refused at once."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self._relations: dict[tuple[int, int], Relation] = {}
        self._spaces: dict[tuple[int, int], _Space] = {}

    def relation(self, small: int, large: int) -> Relation:
        """Between two blocks."""
        if (small, large) not in self._relations:
            self._relations[small, large] = relation(
                self.comparison.blocks[small], self.comparison.blocks[large]
            )
        return self._relations[small, large]

    def inside(self, smaller: Index, larger: Index) -> Mask:
        """(smaller, larger): whether the first candidate is strictly nested in the second."""
        result = np.zeros((len(smaller), len(larger)), bool)
        highs = [
            (index, self._masks(index, members), at)
            for index, members, at in self.comparison.by_block(larger)
        ]
        for small, members, rows in self.comparison.by_block(smaller):
            low = self._masks(small, members)
            for large, high, columns in highs:
                if self.relation(small, large).obstacle is None:
                    fewer = low.sum(axis=1)[:, None] < high.sum(axis=1)
                    result[np.ix_(rows, columns)] = fewer & self._within(small, low, large, high)
        return result

    def obstacle(self, first: int, second: int) -> str:
        """Why neither of two candidates is nested in the other."""
        located = [self.comparison.locate(number) for number in (first, second)]
        sized = [
            (self._masks(index, np.array([member])), index, number)
            for (index, member), number in zip(located, (first, second), strict=True)
        ]
        (low, small, reduced), (high, large, full) = sorted(sized, key=lambda entry: entry[0].sum())
        if reason := self.relation(small, large).obstacle:
            return reason
        space, names = (
            self._space(small, large),
            [self.comparison.name_of(number) for number in (reduced, full)],
        )
        spanned = self._spanned(space, large, high)[0]
        block = self.comparison.blocks[small]
        if len(lacking := np.flatnonzero(low[0, block.mean] & ~spanned[space.small])):
            return f"`{names[0]}` has `{block.design.names[lacking[0]]}`, which `{names[1]}` lacks"
        if space.offset is not None and not spanned[space.offset]:
            return f"their offsets differ by something that `{names[1]}` does not have as a term"
        return "they are the same model, written in two ways"

    def _masks(self, index: int, members: Index) -> Mask:
        block = self.comparison.blocks[index]
        masks = block.masks(members)
        return masks if block.members.named else screen(block.problem, masks)[0]

    def _within(self, small: int, low: Mask, large: int, high: Mask) -> Mask:
        space = self._space(small, large)
        spanned = self._spanned(space, large, high)
        needs = low[:, self.comparison.blocks[small].mean].astype(np.float32)
        within = needs @ (~spanned[:, space.small]).astype(np.float32).T == 0
        return np.asarray(within if space.offset is None else within & spanned[:, space.offset])

    def _spanned(self, space: _Space, large: int, high: Mask) -> Mask:
        masks, mean = np.zeros((len(high), len(space.columns)), bool), self.comparison.blocks[large].mean
        masks[:, mean] = high[:, mean]
        return space.columns.spanned(masks)

    def _space(self, small: int, large: int) -> _Space:
        if (small, large) not in self._spaces:
            self._spaces[small, large] = _joint_space(
                self.comparison.blocks[small], self.comparison.blocks[large]
            )
        return self._spaces[small, large]


def _joint_space(small: Block, large: Block) -> _Space:
    places: dict[Hashable, int] = dict(large.design.keys)
    extra: list[Array] = []
    for key, column in small.design.keys.items():
        if key not in places:
            places[key] = len(places)
            extra.append(small.design.columns.values[column])
    offset = None
    ours, theirs = (np.zeros(1) if b.design.offset is None else b.design.offset for b in (small, large))
    if not np.allclose(ours, theirs, rtol=1e-12, atol=1e-12):
        offset = len(places)
        extra.append(ours - theirs)
    columns = Columns(np.vstack([large.design.columns.values, *extra])) if extra else large.design.columns
    return _Space(columns, np.array([places[key] for key in small.design.keys], dtype=np.intp), offset)


def neighbours(inside: Mask) -> Mask:
    """The nested pairs that have no candidate between them."""
    counts = inside.astype(np.float32)
    return np.asarray(inside & (counts @ counts == 0))
