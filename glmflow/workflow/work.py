"""The files that the jobs of one analysis hand to each other."""

from dataclasses import dataclass
from pathlib import Path

WORK_FOLDER = ".work"


@dataclass(frozen=True)
class Work:
    """The folder for one version of a spec and its data. Rules make one whose path holds wildcards."""

    folder: Path

    @property
    def plan(self) -> Path:
        return self.folder / "plan"

    @property
    def spec(self) -> Path:
        """A folder with one file, the spec as it was planned, so that edits cannot reach a running fit."""
        return self.plan / "spec"

    @property
    def inputs(self) -> Path:
        return self.plan / "inputs"

    @property
    def shard_count(self) -> Path:
        return self.plan / "shards.txt"

    def fit(self, shard: int | str) -> Path:
        return self.folder / "fits" / f"{shard}.npz"

    def fits(self) -> list[Path]:
        return [self.fit(shard) for shard in range(int(self.shard_count.read_text(encoding="utf-8")))]

    @property
    def summary(self) -> Path:
        return self.folder / "summary"

    @property
    def receipt(self) -> Path:
        """Stands for the published results, which no rule may name: Snakemake deletes a job's outputs."""
        return self.folder / "receipt.txt"

    @property
    def fault(self) -> Path:
        return self.folder / "fault.txt"
