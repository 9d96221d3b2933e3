"""Which candidates are nested in which, by the spaces that their columns span, however terms are spelt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.candidates.comparison import Comparison
from glmflow.selection.relations import Relation, relation
from glmflow.selection.spaces import Space, joint_space

MOST_KEPT = 500  # up to this many named models, all their pairs are worked out once


@dataclass(frozen=True, eq=False)
class _Members:
    """Some members of a block: the columns of their means, and their numbers of parameters."""

    block: int
    masks: Mask
    sizes: Index


class Nesting:
    """Works before any fit, so that a requested test can be refused at once."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self._relations: dict[tuple[int, int], Relation] = {}
        self._spaces: dict[tuple[int, int], Space] = {}

    def relation(self, small: int, large: int) -> Relation:
        """Between two blocks."""
        if (small, large) not in self._relations:
            self._relations[small, large] = relation(
                self.comparison.blocks[small], self.comparison.blocks[large]
            )
        return self._relations[small, large]

    def inside(self, smaller: Index, larger: Index) -> Mask:
        """(smaller, larger): whether the first candidate is strictly nested in the second."""
        named = len(self.comparison.named)
        if named <= MOST_KEPT and max(smaller.max(initial=0), larger.max(initial=0)) < named:
            return self._among_named[np.ix_(smaller, larger)]
        return self._inside(smaller, larger)

    @cached_property
    def _among_named(self) -> Mask:
        named = np.arange(len(self.comparison.named))
        return self._inside(named, named)

    def _inside(self, smaller: Index, larger: Index) -> Mask:
        result = np.zeros((len(smaller), len(larger)), bool)
        highs = [
            (self._members(index, members), at) for index, members, at in self.comparison.by_block(larger)
        ]
        for index, members, rows in self.comparison.by_block(smaller):
            low = self._members(index, members)
            for high, columns in highs:
                if self.relation(low.block, high.block).obstacle is None:
                    result[np.ix_(rows, columns)] = (low.sizes[:, None] < high.sizes) & self._within(
                        low, high
                    )
        return result

    def obstacle(self, first: int, second: int) -> str:
        """Why neither of two candidates is nested in the other."""
        pair = []
        for number in (first, second):
            index, member = self.comparison.locate(number)
            pair.append((self._members(index, np.array([member])), self.comparison.name_of(number)))
        (low, reduced), (high, full) = sorted(pair, key=lambda entry: entry[0].sizes[0])
        if reason := self.relation(low.block, high.block).obstacle:
            return reason
        space = self.space(low.block, high.block)
        spanned = space.spanned(high.masks)[0]
        if len(lacking := np.flatnonzero(low.masks[0] & ~spanned[space.small])):
            column = self.comparison.blocks[low.block].design.names[lacking[0]]
            return f"`{reduced}` has `{column}`, which `{full}` lacks"
        if space.offset is not None and not spanned[space.offset]:
            return f"their offsets differ by something that `{full}` does not have as a term"
        return "they are the same model, written in two ways"

    def _members(self, index: int, members: Index) -> _Members:
        block = self.comparison.blocks[index]
        masks = block.members.masks(members)
        others = block.masks(members[:1])[0, masks.shape[1] :].sum()
        return _Members(index, masks, masks.sum(axis=1) + others)

    def _within(self, low: _Members, high: _Members) -> Mask:
        space = self.space(low.block, high.block)
        spanned = space.spanned(high.masks)
        within = low.masks.astype(np.float32) @ (~spanned[:, space.small]).astype(np.float32).T == 0
        return np.asarray(within if space.offset is None else within & spanned[:, space.offset])

    def space(self, small: int, large: int) -> Space:
        """Of the means of two blocks."""
        if (small, large) not in self._spaces:
            self._spaces[small, large] = joint_space(
                self.comparison.blocks[small].design, self.comparison.blocks[large].design
            )
        return self._spaces[small, large]


def neighbours(inside: Mask) -> Mask:
    """The nested pairs that have no candidate between them."""
    packed = np.packbits(inside, axis=1)
    two_steps = np.array([np.bitwise_or.reduce(packed[row], axis=0) for row in inside], np.uint8).reshape(
        packed.shape
    )
    return np.asarray(inside & ~np.unpackbits(two_steps, axis=1, count=len(inside)).view(bool))
