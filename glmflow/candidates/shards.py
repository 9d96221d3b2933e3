"""Cut the fitting into shards of like cost, and put their fits together again."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.engine.groups import LARGEST_GROUP, rough_seconds
from glmflow.engine.problem import Batch, Fits

SHARD_SECONDS = 4  # a job takes about a second to start
MOST_SHARDS = 256

Arrays = dict[str, np.ndarray]


class Piece(NamedTuple):
    """A run of one block's members. Pieces follow from the plan alone, so no result depends on the shards."""

    comparison: int
    block: int
    first: int
    stop: int
    seconds: float

    @property
    def key(self) -> str:
        return f"{self.comparison}.{self.block}.{self.first}"


def cut_pieces(comparisons: Sequence[Comparison]) -> list[Piece]:
    return [
        Piece(c, b, *run)
        for c, comparison in enumerate(comparisons)
        for b, block in enumerate(comparison.blocks)
        for run in _runs(block)
    ]


def _runs(block: Block) -> Iterable[tuple[int, int, float]]:
    each = rough_seconds(block.problem)
    count = -(-len(block) // max(1, min(LARGEST_GROUP, int(SHARD_SECONDS / each))))
    for i in range(count):
        first, stop = len(block) * i // count, len(block) * (i + 1) // count
        yield first, stop, (stop - first) * each


def pack(costs: Sequence[float], seconds: float = SHARD_SECONDS) -> list[range]:
    """Consecutive runs of items, each of about `seconds` in all."""
    ends = np.cumsum(costs)
    if not len(ends):
        return []
    count = int(np.clip(round(ends[-1] / seconds), 1, MOST_SHARDS))
    shard = ((ends - np.asarray(costs) / 2) / ends[-1] * count).astype(int)
    edges = [0, *(np.flatnonzero(np.diff(shard)) + 1).tolist(), len(ends)]
    return [range(first, stop) for first, stop in pairwise(edges)]


def fit_pieces(
    comparisons: Sequence[Comparison], pieces: Iterable[Piece], done: Callable[[float], None]
) -> Arrays:
    arrays: Arrays = {}
    for piece in pieces:
        block = comparisons[piece.comparison].blocks[piece.block]
        fits = block.solve(Batch(block.masks(np.arange(piece.first, piece.stop))))
        arrays |= {f"{piece.key}.{name}": array for name, array in fits.arrays().items()}
        done(piece.seconds)
    return arrays


def gather(pieces: Sequence[Piece], shards: Iterable[Mapping[str, np.ndarray]]) -> list[list[Fits]]:
    """The fits of each block of each comparison."""
    fields: dict[str, Arrays] = {piece.key: {} for piece in pieces}
    for shard in shards:
        for key, array in shard.items():
            piece_key, _, name = key.rpartition(".")
            fields[piece_key][name] = array
    parts: dict[int, dict[int, list[Fits]]] = {}
    for piece in pieces:
        parts.setdefault(piece.comparison, {}).setdefault(piece.block, []).append(Fits(**fields[piece.key]))
    return [[Fits.join(block) for block in blocks.values()] for blocks in parts.values()]
