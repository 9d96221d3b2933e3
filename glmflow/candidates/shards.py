"""Cut the fitting into shards of like cost, and put their fits together again."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.engine.fits import Fits
from glmflow.engine.groups import LARGEST_GROUP, rough_seconds
from glmflow.engine.problem import Batch
from glmflow.families.base import Glm

SHARD_SECONDS = 4  # a job takes about a second to start
MOST_SHARDS = 256
PENALISED_ROW_SECONDS = 7e-7  # for each random effect or smooth
SAMPLING_SECONDS = 2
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
        for run in _runs(block, len(twins))
    ]


def member_seconds(block: Block, own_rows: bool = False) -> float:
    """A guess from sizes alone, never from a clock, at what one member of a large batch costs."""
    problem, sampled = block.problem, np.linspace(0, len(block) - 1, 9).astype(np.intp)
    width = min(problem.size, 2 * int(block.masks(sampled).sum(axis=1).max()))
    # Against a GLM, several maxima take several starts, and other densities take longer to work out.
    hardness = 6 if not block.likelihood.unimodal else 1 if isinstance(block.family, Glm) else 3
    seconds = hardness * rough_seconds(problem, width, own_rows)
    if problem.random or problem.penalised:
        terms = len(problem.random) + len(problem.penalised)
        seconds += PENALISED_ROW_SECONDS * len(problem.y) * terms * len(problem.predictors) ** 1.5
    return max(seconds, SAMPLING_SECONDS) if block.method == "bayes" else seconds


def _runs(block: Block, twins: int) -> Iterable[tuple[int, int, float]]:
    each = twins * member_seconds(block, own_rows=twins > 1)
    count = -(-len(block) // max(1, min(LARGEST_GROUP, int(SHARD_SECONDS / each))))
    for i in range(count):
        first, stop = len(block) * i // count, len(block) * (i + 1) // count
        yield first, stop, (stop - first) * each


def pack(costs: Sequence[float]) -> list[range]:
    """Consecutive runs of items, each worth a job of its own."""
    ends = np.cumsum(costs)
    if not len(ends):
        return []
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
        block, members = twins[0], np.arange(piece.first, piece.stop)
        batch = Batch(block.masks(members))
        if len(twins) > 1:
            responses = np.repeat([twin.outcome.y.values for twin in twins], len(members), axis=0)
            batch = Batch(np.tile(batch.masks, (len(twins), 1)), responses=responses)
        most = (
            NAMED_ROOT_CELLS
            if len(twins) == 1 and (block.members.named or block.problem.penalised)
            else ROOT_CELLS
        )
        fits = block.solve(batch, roots=len(twins) * len(block) * block.problem.size**2 <= most)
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
        fits, count = Fits.from_arrays(fields[piece.key]), piece.stop - piece.first
        for i, comparison in enumerate(piece.comparisons):
            own = fits.take(slice(i * count, (i + 1) * count))
            parts.setdefault(comparison, {}).setdefault(piece.block, []).append(own)
    return [[Fits.join(block) for block in blocks.values()] for blocks in parts.values()]
