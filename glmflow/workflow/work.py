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
    def fit_count(self) -> Path:
        return self.plan / "shards.txt"

    def fit(self, shard: int | str) -> Path:
        return self.folder / "fits" / f"{shard}.npz"

    def fits(self) -> list[Path]:
        return [self.fit(shard) for shard in _shards(self.fit_count)]

    @property
    def ranked(self) -> Path:
        return self.folder / "ranked"

    @property
    def refit_count(self) -> Path:
        return self.ranked / "shards.txt"

    def refit(self, shard: int | str) -> Path:
        return self.folder / "refits" / f"{shard}.npz"

    def refits(self) -> list[Path]:
        return [self.refit(shard) for shard in _shards(self.refit_count)]

    @property
    def early_summary(self) -> Path:
        """Written by `rank`, where the refits are too few to be worth jobs of their own."""
        return self.ranked / "summary"

    @property
    def late_summary(self) -> Path:
        return self.folder / "summary"

    @property
    def receipt(self) -> Path:
        """Stands for the published results, which no rule may name: Snakemake deletes a job's outputs."""
        return self.folder / "receipt.txt"

    @property
    def fault(self) -> Path:
        return self.folder / "fault.txt"


def _shards(count: Path) -> range:
    return range(int(count.read_text(encoding="utf-8")))
