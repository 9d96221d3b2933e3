"""The paths and functions that workflows/glmflow.smk builds its rules from.

Hashes say whether work still holds, so inputs are `ancient` and stale jobs are forced. Only a file that a
rule makes is an ordinary input, so that running that rule runs what follows.

Snakemake counts a parameter as a reason to run again unless its function takes `output`, so each here does.
"""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient

from glmflow.errors import GlmflowError
from glmflow.results.file_names import ALWAYS_WRITTEN, INDEX, METHODS, OTHER_TABLES, REPORT
from glmflow.workflow.fingerprints import template_files
from glmflow.workflow.host import Snakemake, expect_declared_files, spellings
from glmflow.workflow.needs import Need
from glmflow.workflow.project import PLACEHOLDER, Analysis, Project
from glmflow.workflow.work import WORK_FOLDER, Work

Wildcards = Any


class ProjectRules:
    """One project in one run of Snakemake."""

    def __init__(self, workflow: Any, checkpoints: Any, config: Mapping[str, object]) -> None:
        try:
            self.project = Project.from_config(config)
        except GlmflowError as error:
            raise WorkflowError(str(error)) from None
        self._snakemake = Snakemake(workflow)
        self._checkpoints = checkpoints
        self._attempted: dict[str, Analysis] = {}
        self._named = {
            each.name: each for each in self.project.analyses.values() if not PLACEHOLDER.search(each.name)
        }

        results = self.project.results
        self.work = Work(results / WORK_FOLDER / "{spec}" / "{version}")
        self.index = (results / INDEX).as_posix()
        self.index_receipt = self.project.index_receipt
        self.index_log = results / WORK_FOLDER / "index.log"
        self.always_written = [(results / "{name}" / name).as_posix() for name in ALWAYS_WRITTEN]
        self.other_result = (results / "{name}" / "{file}").as_posix()
        self.constraints = {
            "spec": "[^/]+",
            "version": "[0-9a-f]+",
            "shard": r"\d+",
            "name": _one_of(self._named),
            "file": _one_of([METHODS, *(f"{table}.csv" for table in OTHER_TABLES)]),
        }

    # Inputs

    def sources(self, wildcards: Wildcards) -> list[str]:
        analysis = self._analysis(wildcards)
        return self._inputs([analysis.path, *(analysis.spec.files() if analysis.spec else [])])

    def templates(self, wildcards: Wildcards) -> list[str]:
        spec = self._analysis(wildcards).spec
        return self._inputs(template_files(spec) if spec else [])

    def fits(self, wildcards: Wildcards) -> list[str]:
        return _ancient(self._planned(wildcards).fits())

    def ranking(self, wildcards: Wildcards) -> list[str]:
        work = self._ranked(wildcards)
        return _ancient([work.plan if work.ranked_by_plan else work.rank])

    def refits(self, wildcards: Wildcards) -> list[str]:
        return _ancient(self._ranked(wildcards).refits())

    def summary(self, wildcards: Wildcards) -> list[str]:
        work = self._ranked(wildcards)
        return _ancient([work.summarise]) if work.refits() else self.ranking(wildcards)

    def receipt(self, wildcards: Wildcards) -> Path:
        return self._attempt(self._named[wildcards.name]).work.receipt

    def reports(self, wildcards: Wildcards) -> list[Path]:
        """The receipts too: where a report exists, Snakemake would overlook that it cannot be made."""
        if not self.project.is_indexed:
            self._snakemake.force([self.index_receipt])
        receipts = [self._attempt(each).work.receipt for each in self.project.analyses.values()]
        return [*receipts, *(each.out / REPORT for each in self._named.values())]

    # Parameters

    def program(self, wildcards: Wildcards, output: object) -> list[str]:
        # With -P, a script of the user's such as random.py cannot stand in for a module.
        return [sys.executable, "-P", "-m", "glmflow", "stage"]

    def folder(self, wildcards: Wildcards, output: object) -> str:
        return str(self._work(wildcards).folder)

    def spec_and_results(self, wildcards: Wildcards, output: object) -> list[str]:
        analysis = self._analysis(wildcards)
        return [str(analysis.path), str(analysis.out)]

    def results_and_names(self, wildcards: Wildcards, output: object) -> list[str]:
        return [str(self.project.results), *self.project.names]

    def environment(self, wildcards: Wildcards) -> str | None:
        """The jobs need the very glmflow that the Snakefile imported, so they have no other."""
        return self._snakemake.conda_environment

    # Resources

    def memory(self, job: str) -> Callable[[Wildcards, int], int]:
        return lambda wildcards, attempt: self._need(job, wildcards).memory(attempt)

    def minutes(self, job: str) -> Callable[[Wildcards, int], int]:
        return lambda wildcards, attempt: self._need(job, wildcards).minutes(attempt)

    def _need(self, job: str, wildcards: Wildcards) -> Need:
        """A dry run asks before there is a plan. A real one asks again as the job starts."""
        work = self._work(wildcards)
        if job != "plan":
            with suppress(FileNotFoundError, IndexError):
                needs = work.refitting if job == "refit" else work.fitting
                return needs.of(int(wildcards.shard) if job in ("fit", "refit") else None)
        return self._analysis(wildcards).planning_need

    # What these rest on

    def _analysis(self, wildcards: Wildcards) -> Analysis:
        return self.project.analyses[wildcards.spec]

    def _work(self, wildcards: Wildcards) -> Work:
        return Work(self.project.results / WORK_FOLDER / wildcards.spec / wildcards.version)

    def _planned(self, wildcards: Wildcards) -> Work:
        """The work folder, once it says what there is to fit."""
        self._checkpoints.plan.get(**wildcards)
        return self._work(wildcards)

    def _ranked(self, wildcards: Wildcards) -> Work:
        """The work folder, once it says what there is to refit."""
        work = self._planned(wildcards)
        if not work.ranked_by_plan:
            self._checkpoints.rank.get(**wildcards)
        return work

    def _inputs(self, paths: Iterable[Path]) -> list[str]:
        """A missing file that no rule makes would stop every spec, so it is left to its own job to name."""
        inputs = []
        for path in paths:
            name = spellings(path)[0]
            if PLACEHOLDER.search(name):
                continue
            if made := self._snakemake.made_as(path):
                inputs.append(made)
            elif path.is_file():
                inputs.append(ancient(name))
        return inputs

    def _attempt(self, analysis: Analysis) -> Analysis:
        """Force the first job of an analysis whose work no longer holds. The rest follow from it."""
        if analysis.label in self._attempted or not self._snakemake.schedules:
            return analysis
        if not self._attempted:
            self._snakemake.add_handlers(self._on_start, self._on_error)
        self._attempted[analysis.label] = analysis
        if not analysis.is_planned(is_made=lambda path: self._snakemake.made_as(path) is not None):
            self._snakemake.force([analysis.work.plan])
        elif not analysis.is_rendered:
            self._snakemake.force([analysis.work.receipt])
        return analysis

    def _on_start(self) -> None:
        expect_declared_files()
        for analysis in self._attempted.values():
            analysis.work.fault.unlink(missing_ok=True)
            spec, folder = analysis.spec, analysis.work.folder
            read = [*spec.files(), *template_files(spec)] if spec else []
            made = [*folder.glob("*"), *folder.glob("*/*"), analysis.out / REPORT]
            _date_no_later_than_now([analysis.path, *read, *made])

    def _on_error(self) -> None:
        # A job's own message is far up the log by now.
        if message := self.project.index_after_failure(self._attempted.values()):
            print(f"\n{message}\n", file=sys.stderr)


def _one_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


def _ancient(paths: Iterable[Path]) -> list[str]:
    return [ancient(path.as_posix()) for path in paths]


def _date_no_later_than_now(paths: Iterable[Path]) -> None:
    """A zip file from further east unpacks into the future, and Snakemake fails a job with such an input."""
    for path in paths:
        with suppress(OSError):
            if path.stat().st_mtime > time.time():
                os.utime(path)
