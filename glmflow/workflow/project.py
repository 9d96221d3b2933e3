"""A folder of specs and a folder of results, as Snakemake sees them while it plans its jobs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from glmflow.errors import GlmflowError, Place, refusal
from glmflow.spec.load import load_spec
from glmflow.spec.schema import Spec
from glmflow.workflow.failures import system_message
from glmflow.workflow.fingerprints import (
    fitting_fingerprint,
    index_fingerprint,
    input_files,
    report_fingerprint,
)
from glmflow.workflow.needs import Need, planning_need
from glmflow.workflow.work import WORK_FOLDER, Work

SUFFIXES = (".yaml", ".yml")
PLACEHOLDER = re.compile(r"[{}]|<\w+>")  # Snakemake would fill it in
UNFINISHED = "the run stopped before this report was written. Snakemake's log has the cause."


def spec_files(folder: Path) -> list[Path]:
    """Hidden files are left out, as editors and macOS leave them beside the real ones."""
    paths = (path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in paths if path.is_file())


def load_member(path: Path) -> Spec:
    """Read a spec, unless another in its folder would write to the same results."""
    for other in spec_files(path.parent):
        if other != path and other.stem.casefold() == path.stem.casefold():
            cause = f"this spec and {other.name} would write to the same folder of results."
            raise refusal(cause, "Rename one of them.", Place(str(path)))
    return load_spec(path)


@dataclass(frozen=True)
class Analysis:
    """One spec of a project. Nothing here raises its faults: those belong to its own job."""

    path: Path
    results: Path

    @property
    def label(self) -> str:
        """The file's name as a wildcard's value."""
        return re.sub("[%{}<]", lambda match: f"%{ord(match[0]):X}", self.path.name)

    @property
    def out(self) -> Path:
        return self.results / self.path.stem

    @cached_property
    def spec(self) -> Spec | None:
        try:
            return load_member(self.path)
        except Exception:
            return None

    @cached_property
    def work(self) -> Work:
        version = fitting_fingerprint(self.spec) if self.spec else "unread"
        return Work(self.results / WORK_FOLDER / self.label / version)

    @property
    def data_files(self) -> list[Path]:
        """Those that Snakemake can take as inputs: a missing one would stop the other specs too."""
        paths = input_files(self.spec) if self.spec else []
        return [path for path in paths if path.is_file() and not PLACEHOLDER.search(str(path))]

    @property
    def planning_need(self) -> Need:
        return planning_need(path for path in (input_files(self.spec) if self.spec else []) if path.is_file())

    @property
    def is_published(self) -> bool:
        return self.spec is not None and _holds(self.work.receipt, report_fingerprint(self.spec, self.out))

    @property
    def failure(self) -> str | None:
        """Why the run that has just ended did not publish this analysis."""
        if self.work.receipt.exists():
            return None  # a fault may be left from an attempt before the one that succeeded
        if self.work.fault.exists():
            return self.work.fault.read_text(encoding="utf-8")
        return f"{self.path}: {UNFINISHED}"


@dataclass(frozen=True)
class Project:
    specs: Path
    results: Path

    @classmethod
    def from_config(cls, config: Mapping[str, object]) -> "Project":
        project = cls(_folder(config, "specs"), _folder(config, "results"))
        if not project.analyses:
            mend = "Put a .yaml file there, or name another folder with `--config specs=DIR`."
            raise refusal("there is no spec in this folder.", mend, Place(str(project.specs)))
        return project

    @cached_property
    def analyses(self) -> dict[str, Analysis]:
        analyses = (Analysis(path, self.results) for path in spec_files(self.specs))
        return {analysis.label: analysis for analysis in analyses}

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(analysis.path.stem for analysis in self.analyses.values()))

    @property
    def work(self) -> Work:
        return Work(self.results / WORK_FOLDER / "{spec}" / "{version}")

    @property
    def receipts(self) -> list[Path]:
        return [analysis.work.receipt for analysis in self.analyses.values()]

    @property
    def index_receipt(self) -> Path:
        return self.results / WORK_FOLDER / "index.txt"

    def drop_stale_receipts(self) -> None:
        """Remove each receipt that is no longer true, so that Snakemake runs its job again."""
        stale = [each.work.receipt for each in self.analyses.values() if not each.is_published]
        # Snakemake overlooks a missing file unless a job that needs it has to run, so the index's goes too.
        if stale or not _holds(self.index_receipt, index_fingerprint(self.results, self.names)):
            for receipt in (self.index_receipt, *stale):
                receipt.unlink(missing_ok=True)

    def forget_faults(self) -> None:
        for analysis in self.analyses.values():
            analysis.work.fault.unlink(missing_ok=True)

    def index_after_failure(self) -> str:
        """Write the index, whose own job never runs after a failure, and return what went wrong."""
        from glmflow.report.index import write_index

        failures = {each.path.stem: each.failure for each in self.analyses.values() if each.failure}
        try:
            write_index(self.results, self.names, failures)
        except GlmflowError as error:
            return "\n\n".join([*failures.values(), str(error)])
        except OSError as error:
            return "\n\n".join([*failures.values(), system_message(error)])
        return "\n\n".join(failures.values())


def _holds(receipt: Path, fingerprint: str) -> bool:
    return receipt.is_file() and receipt.read_text(encoding="utf-8") == fingerprint


def _folder(config: Mapping[str, object], key: str) -> Path:
    value = config.get(key, key)
    if type(value) not in (str, int):  # Snakemake has turned `2024.10` into 2024.1
        raise refusal(f"Snakemake read `{key}` as {value}, not as a folder.", "Write `./` before its name.")
    if PLACEHOLDER.search(str(value)):
        raise refusal(
            f"Snakemake cannot use the braces or angle brackets in `{key}={value}`.",
            "Choose a folder without them.",
        )
    folder = Path(str(value)).expanduser()
    if folder.is_file():
        raise refusal(f"`{key}` must be a folder, but {folder} is a file.", f"Add `--config {key}=DIR`.")
    return folder
