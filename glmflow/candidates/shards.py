"""Cut the fitting into shards of like cost, and put their fits together again."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.costs import member_seconds
from glmflow.candidates.reported import reported_fits
from glmflow.engine.fits import Fits
from glmflow.engine.groups import LARGEST_GROUP
from glmflow.engine.problem import Batch

SHARD_SECONDS = 4  # a job takes about a second to start
MOST_SHARDS = 256
ROOT_CELLS = 2**18  # a larger block keeps no covariances: the few that are needed are fitted again
NAMED_ROOT_CELLS = 2**23  # the same for named models and smooths, whose covariances are more often needed

Arrays = dict[str, np.ndarray]


class Piece(NamedTuple):
    """A run of one block's members, in one comparison or several twins.

    Pieces follow from the plan alone, so no result depends on the shards.
    """

    comparisons: range
    block: int
    first: int
    stop: int
    seconds: float

    @property
    def key(self) -> str:
        return f"{self.comparisons.start}.{self.block}.{self.first}"


def twin_runs(comparisons: Sequence[Comparison]) -> list[range]:
    firsts = [i for i, comparison in enumerate(comparisons) if comparison.twin_of is None]
    return [range(first, stop) for first, stop in pairwise([*firsts, len(comparisons)])]


def cut_pieces(comparisons: Sequence[Comparison]) -> list[Piece]:
    return [
        Piece(twins, b, *run)
        for twins in twin_runs(comparisons)
        for b, block in enumerate(comparisons[twins.start].blocks)
        if block.members.named or not comparisons[twins.start].awaits_search
        for run in _runs(block, len(twins))
    ]


def _runs(block: Block, twins: int) -> Iterable[tuple[int, int, float]]:
    each = twins * member_seconds(block, own_rows=twins > 1)
    count = -(-len(block) // max(1, min(LARGEST_GROUP, int(SHARD_SECONDS / each))))
    for i in range(count):
        first = len(block) * i // count
        stop = len(block) * (i + 1) // count
        yield first, stop, (stop - first) * each


def pack(costs: Sequence[float]) -> list[range]:
    """Consecutive runs of items, each worth a job of its own."""
    ends = np.cumsum(costs)
    if not len(ends):
        return []
    if ends[-1] < SHARD_SECONDS:
        return [range(len(ends))]
    count = int(np.clip(round(ends[-1] / SHARD_SECONDS), 1, MOST_SHARDS))
    shard = ((ends - np.asarray(costs) / 2) / ends[-1] * count).astype(int)
    edges = [0, *(np.flatnonzero(np.diff(shard)) + 1).tolist(), len(ends)]
    return [range(first, stop) for first, stop in pairwise(edges)]


def fit_pieces(
    comparisons: Sequence[Comparison], pieces: Iterable[Piece], done: Callable[[float], None]
) -> Arrays:
    arrays: Arrays = {}
    for piece in pieces:
        twins = [comparisons[c].blocks[piece.block] for c in piece.comparisons]
        block = twins[0]
        members = np.arange(piece.first, piece.stop)
        batch = Batch(block.masks(members))
        if len(twins) > 1:
            responses = np.repeat([twin.outcome.y.values for twin in twins], len(members), axis=0)
            batch = Batch(np.tile(batch.masks, (len(twins), 1)), responses=responses)
        most = (
            NAMED_ROOT_CELLS
            if len(twins) == 1 and (block.members.named or block.is_penalised)
            else ROOT_CELLS
        )
        fits = reported_fits(block, batch, roots=len(twins) * len(block) * block.problem.size**2 <= most)
        arrays |= prefixed(piece.key, fits.arrays())
        done(piece.seconds)
    return arrays


def gather(pieces: Sequence[Piece], shards: Iterable[Mapping[str, np.ndarray]]) -> dict[int, list[Fits]]:
    """The fits of each block, for each comparison that `pieces` hold."""
    fields = by_prefix(shards)
    parts: dict[int, dict[int, list[Fits]]] = {}
    for piece in pieces:
        fits = Fits.from_arrays(fields[piece.key])
        count = piece.stop - piece.first
        for i, comparison in enumerate(piece.comparisons):
            own = fits.take(slice(i * count, (i + 1) * count))
            parts.setdefault(comparison, {}).setdefault(piece.block, []).append(own)
    return {comparison: list(map(Fits.join, blocks.values())) for comparison, blocks in parts.items()}


def prefixed(prefix: object, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Names that let the arrays of many owners share one file."""
    return {f"{prefix}:{name}": array for name, array in arrays.items()}


def by_prefix(shards: Iterable[Mapping[str, np.ndarray]]) -> defaultdict[str, Arrays]:
    """Undoes `prefixed`."""
    owners: defaultdict[str, Arrays] = defaultdict(dict)
    for shard in shards:
        for key, array in shard.items():
            prefix, _, name = key.partition(":")
            owners[prefix][name] = array
    return owners
