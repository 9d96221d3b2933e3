"""One reference grid for all the candidates of an average, which holds them at the same data values."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.inference.means.grid import ReferenceGrid
from glmflow.inference.means.variables import Variables
from glmflow.language.syntax import Expression


class SharedTerm(NamedTuple):
    """The variables of a term or an offset, and the candidates that have it."""

    expressions: tuple[Expression, ...]
    holders: Mask
    is_effect: bool  # whether it is a term that moves the expected response


class SharedGrid:
    """`pieces` holds every term of the candidates `numbers`, with a mask over those."""

    def __init__(self, variables: Variables, comparison: Comparison, numbers: Index) -> None:
        self.variables = variables
        self.count = len(numbers)
        self.pieces: list[SharedTerm] = []
        for index, members, positions in comparison.by_block(numbers):
            for piece in _pieces(comparison.blocks[index], members):
                holders = np.zeros(len(numbers), bool)
                holders[positions] = piece.holders
                self.pieces.append(piece._replace(holders=holders))
        expressions = tuple(dict.fromkeys(one for piece in self.pieces for one in piece.expressions))
        names = variables.names_in(expressions)
        following = [name for name in names if self._stands_in_for_its_sources(name, names)]
        self.grid = ReferenceGrid(variables, names, expressions, following)

    def users(self, name: str) -> Mask:
        """The candidates that have this very column."""
        masks = [one.holders for one in self.pieces if name in self.variables.names_in(one.expressions)]
        return np.asarray(np.logical_or.reduce([np.zeros(self.count, bool), *masks]))

    def _stands_in_for_its_sources(self, name: str, names: list[str]) -> bool:
        """A model that has both, as x and its square, holds each at its own mean, as will the average."""
        sources = self.variables.made_from(name, names) or []
        return bool(sources) and not any((self.users(name) & self.users(one)).any() for one in sources)


def _pieces(block: Block, members: Index) -> list[SharedTerm]:
    everyone = np.ones(len(members), bool)
    pieces = [
        SharedTerm(tuple(coded.term.variables), holders, is_effect=True)
        for coded, holders in zip(block.members.coded, block.members.uses(members).T, strict=True)
        if coded.term is not None and holders.any()
    ]
    offsets = list(block.design.offsets)
    for part, terms in block.candidate.parts.items():
        is_effect = part in (*block.family.effect_parts, *block.candidate.mean_parts)
        pieces += [SharedTerm(tuple(term.variables), everyone, is_effect) for term in terms.terms]
        offsets += terms.offsets
    return pieces + [SharedTerm((offset,), everyone, is_effect=False) for offset in offsets]
