"""A folder of specs and a folder of results, as Snakemake sees them while it plans its jobs."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from glmflow.errors import GlmflowError, Place, refusal
from glmflow.results.manifest import is_intact
from glmflow.spec.extension import is_analysis
from glmflow.spec.load import load_spec
from glmflow.spec.paths import composed
from glmflow.spec.schema import Spec
from glmflow.workflow.failures import system_message
from glmflow.workflow.fingerprints import (
    UNREAD,
    Stamp,
    attests,
    data_files,
    index_fingerprint,
    report_fingerprint,
    spec_fingerprint,
)
from glmflow.workflow.needs import Need, planning_need
from glmflow.workflow.work import STAMP, WORK_FOLDER, Work

SUFFIXES = (".yaml", ".yml")
PLACEHOLDER = re.compile(r"[{}]|<\w+>")  # Snakemake would fill it in
UNFINISHED = "the run stopped before this report was written. Snakemake's log has the cause."


def spec_files(folder: Path) -> list[Path]:
    """Hidden files are left out, as editors and macOS leave them beside the real ones."""
    paths = (path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in paths if is_analysis(path) and path.is_file())


def load_member(path: Path) -> Spec:
    """Read a spec, unless another in its folder would write to the same results."""
    for other in spec_files(path.parent):
        if other != path and composed(other.stem).casefold() == composed(path.stem).casefold():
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
        return re.sub("[%{}<]", lambda match: f"%{ord(match[0]):X}", composed(self.path.name))

    @property
    def name(self) -> str:
        return composed(self.path.stem)

    @property
    def out(self) -> Path:
        return self.results / self.name

    @cached_property
    def spec(self) -> Spec | None:
        try:
            return load_member(self.path)
        except Exception:
            return None

    @cached_property
    def work(self) -> Work:
        version = spec_fingerprint(self.spec) if self.spec else UNREAD
        return Work(self.results / WORK_FOLDER / self.label / version)

    @property
    def planning_need(self) -> Need:
        return planning_need(data_files(self.spec) if self.spec else [])

    def is_planned(self, is_made: Callable[[Path], bool]) -> bool:
        """Whether the plan is of today's data. A file that a rule makes may be gone, as `temp` ones are."""
        if self.spec is None or not (self.work.plan / STAMP).is_file():
            return False
        stamp = Stamp.load(self.work.plan / STAMP)
        if any(path.exists() or not is_made(path) for path in stamp.changed_files(self.spec)):
            return False
        return self.work.has_summary or _are_installed(stamp.versions)

    @property
    def is_rendered(self) -> bool:
        """Whether the results are of the plan, in today's words, and as they were written."""
        if self.spec is None or not attests(self.work.receipt, report_fingerprint(self.spec, self.out)):
            return False
        return is_intact(self.out, "results")

    @property
    def failure(self) -> str | None:
        """Why the run that has just ended did not publish this analysis."""
        if self.work.fault.exists():
            return self.work.fault.read_text(encoding="utf-8")
        is_current = self.is_rendered and self.is_planned(is_made=lambda path: False)
        return None if is_current else f"{self.path}: {UNFINISHED}"


def _are_installed(versions: Mapping[str, str]) -> bool:
    """Shards that were fitted before an upgrade are not mixed with those after it."""
    from glmflow.results.versions import installed_versions

    return installed_versions(versions) == versions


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
        return list(dict.fromkeys(analysis.name for analysis in self.analyses.values()))

    @property
    def index_receipt(self) -> Path:
        return self.results / WORK_FOLDER / "index.txt"

    @property
    def is_indexed(self) -> bool:
        return attests(self.index_receipt, index_fingerprint(self.results, self.names))

    def index_after_failure(self, attempted: Iterable[Analysis]) -> str:
        """Write the index, whose own job never runs after a failure, and return what went wrong."""
        from glmflow.report.index import write_index

        failures = {each.name: failure for each in attempted if (failure := each.failure)}
        try:
            write_index(self.results, self.names, failures)
        except GlmflowError as error:
            return "\n\n".join([*failures.values(), str(error)])
        except OSError as error:
            return "\n\n".join([*failures.values(), system_message(error)])
        return "\n\n".join(failures.values())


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
