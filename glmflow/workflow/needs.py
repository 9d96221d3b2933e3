"""The memory and time that each job asks a cluster for."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from glmflow.candidates.block import Block
    from glmflow.stages import Plan, Ranked

MEGABYTE = 1e6
LEAST_MEGABYTES = 600  # Python with its libraries, and the Snakemake that starts it on the node
PLANNING_MEGABYTES = 2000
BYTES_PER_FILE_BYTE = 10
BYTES_PER_DESIGN_CELL = 40
BYTES_PER_COEFFICIENT = 160  # of each candidate
PACKED = (".gz", ".bz2", ".xz", ".xlsx", ".xlsm", ".xlsb", ".ods", ".parquet", ".rds", ".rdata", ".rda")
PACKING = 5

SMALL_SECONDS = 10  # a stage this quick runs on in the job before it
LEAST_MINUTES = 10
SLOWNESS = 10  # of a busy node, against the plan's guesses
SECONDS_PER_MEGABYTE = 0.01
SECONDS_PER_CASE = 1
RESTARTS = 10  # the job that ranks may fit the dearest candidate about this often


@dataclass(frozen=True)
class Need:
    """`seconds` are the plan's guess. Each further attempt at a job asks for twice as much."""

    megabytes: float
    seconds: float = 0

    def memory(self, attempt: int = 1) -> int:
        return math.ceil(self.megabytes * 2.0 ** (attempt - 1))

    def minutes(self, attempt: int = 1) -> int:
        seconds = self.seconds + SECONDS_PER_MEGABYTE * self.megabytes
        return math.ceil((LEAST_MINUTES + SLOWNESS * seconds / 60) * 2.0 ** (attempt - 1))


@dataclass(frozen=True)
class Needs:
    """What a checkpoint leaves to do: the seconds of each shard, and of the job that gathers them."""

    megabytes: float
    shards: list[float]
    gathering: float

    def of(self, shard: int | None = None) -> Need:
        return Need(self.megabytes, self.gathering if shard is None else self.shards[shard])

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))


def planning_need(files: Iterable[Path]) -> Need:
    """Before there is a plan, only the sizes of the files are known."""
    return Need(PLANNING_MEGABYTES + 2 * _reading_megabytes(files))


def fitting_needs(plan: "Plan", files: Iterable[Path]) -> Needs:
    from glmflow.candidates.costs import member_seconds

    cases = [case.comparison.blocks for case in plan.cases]
    held = sum(_bytes_of(block) for blocks in cases for block in blocks) / MEGABYTE
    dearest = max(map(member_seconds, cases[0]))
    return Needs(
        LEAST_MEGABYTES + _reading_megabytes(files) + held,
        _sums([piece.seconds for piece in plan.pieces], plan.runs),
        len(cases) * (SECONDS_PER_CASE + RESTARTS * dearest),
    )


def refitting_needs(ranked: "Ranked", fitting: Needs) -> Needs:
    """A lone shard that is quick is no job: it is made by the one that ranks."""
    shards = _sums([one.seconds for _, one in ranked.refits], ranked.runs)
    return Needs(
        fitting.megabytes,
        [] if len(shards) == 1 and shards[0] <= SMALL_SECONDS else shards,
        fitting.gathering,
    )


def _reading_megabytes(files: Iterable[Path]) -> float:
    present = (path for path in files if path.is_file())  # a rule may have yet to make one
    sizes = (path.stat().st_size * (PACKING if path.suffix.lower() in PACKED else 1) for path in present)
    return BYTES_PER_FILE_BYTE * sum(sizes) / MEGABYTE


def _bytes_of(block: "Block") -> int:
    problem = block.problem
    # All random effects but the most numerous are factorised as one dense matrix.
    dense = sum(sorted(effect.levels * len(effect.columns) for effect in problem.random)[:-1])
    cells = len(problem.y) * problem.size + dense**2
    for correlation in filter(None, (effect.correlation for effect in problem.random)):
        cells += correlation.cells
    return BYTES_PER_DESIGN_CELL * cells + BYTES_PER_COEFFICIENT * len(block) * problem.size


def _sums(seconds: Sequence[float], runs: Iterable[range]) -> list[float]:
    return [float(sum(seconds[run.start : run.stop])) for run in runs]
