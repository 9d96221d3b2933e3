"""The files that the jobs of one analysis hand to each other."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from glmflow.workflow.needs import Needs

WORK_FOLDER = ".work"

# Inside the folder of a checkpoint:
NEEDS = "needs.json"
STAMP = "stamp.json"
SPEC = "spec.yaml"  # as it was planned, so that edits cannot reach a running fit
INPUTS = "inputs"
LONE_FIT = "fit.npz"
RANKED = "ranked"
RANKING = "ranking.npz"
SUMMARY = "summary"


@dataclass(frozen=True)
class Work:
    """The folder for one version of a spec. Rules make one whose path holds wildcards.

    A job goes on to the next stage if that is small, and keeps the outcome inside its own output.
    """

    folder: Path

    @property
    def plan(self) -> Path:
        return self.folder / "plan"

    @property
    def ranked_by_plan(self) -> bool:
        return (self.plan / RANKED).is_dir()

    @property
    def fitting(self) -> Needs:
        return Needs.load(self.plan / NEEDS)

    def fit(self, shard: int | str) -> Path:
        return self.folder / "fits" / f"{shard}.npz"

    def fits(self) -> list[Path]:
        if self.ranked_by_plan:
            return [self.plan / LONE_FIT]
        return [self.fit(shard) for shard in range(len(self.fitting.shards))]

    @property
    def rank(self) -> Path:
        return self.folder / RANKED

    @property
    def ranked(self) -> Path:
        """Where the ranking is, whichever job made it."""
        return self.plan / RANKED if self.ranked_by_plan else self.rank

    @property
    def refitting(self) -> Needs:
        return Needs.load(self.ranked / NEEDS)

    def refit(self, shard: int | str) -> Path:
        return self.folder / "refits" / f"{shard}.npz"

    def refits(self) -> list[Path]:
        return [self.refit(shard) for shard in range(len(self.refitting.shards))]

    @property
    def summarise(self) -> Path:
        return self.folder / SUMMARY

    @property
    def summary(self) -> Path:
        """Where the summary is, whichever job made it."""
        return self.summarise if self.refits() else self.ranked / SUMMARY

    @property
    def has_summary(self) -> bool:
        return (self.ranked / NEEDS).is_file() and self.summary.is_dir()

    @property
    def receipt(self) -> Path:
        """Says from which wording and templates the published results were made."""
        return self.folder / "receipt.txt"

    def log(self, job: str) -> Path:
        return self.folder / "logs" / f"{job}.log"

    def clear(self) -> None:
        """Remove all that followed from an earlier plan."""
        self.receipt.unlink(missing_ok=True)
        for folder in (self.summarise, self.refit(0).parent, self.rank, self.fit(0).parent):
            if folder.exists():
                shutil.rmtree(folder)

    @property
    def fault(self) -> Path:
        return self.folder / "fault.txt"


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a place for a file or folder, which takes the name `path` only when it is complete.

    Snakemake's own record of unfinished jobs is not enough: it is lost with the folder `.snakemake`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder, path.name)
        yield draft
        if path.is_dir():  # from a job that outlived a killed Snakemake
            path.replace(Path(folder, ".earlier"))
        draft.replace(path)
