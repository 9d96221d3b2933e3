"""The jobs of the Snakemake workflow: each reads its work folder, calls one stage and writes the outcome.

A job is a process of its own, so each imports only what it needs.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from glmflow.errors import GlmflowError, Place, refusal
from glmflow.spec.load import load_spec
from glmflow.spec.schema import Spec
from glmflow.workflow.fingerprints import PATTERN, fitting_fingerprint, index_fingerprint, report_fingerprint
from glmflow.workflow.project import Project, load_member
from glmflow.workflow.work import Work

if TYPE_CHECKING:
    from glmflow.stages import Plan


def plan(work: Work, path: Path, out: Path) -> None:
    with _keeping_faults(work):
        spec = load_member(path)

        from glmflow import stages
        from glmflow.report.render import templates_folder
        from glmflow.results.publish import check_destination

        check_destination(out)
        templates_folder(spec)
        inputs = stages.read_inputs(spec)
        shards = stages.plan(spec, inputs).shards
        _refuse_if_changed(work, spec, path)

    for earlier in set(work.folder.parent.glob(PATTERN)) - {work.folder}:
        shutil.rmtree(earlier)
    work.spec.mkdir(parents=True)
    (work.spec / path.name).write_text(spec.text, encoding="utf-8", newline="")
    work.inputs.mkdir()
    for name, table in inputs.items():
        table.save(work.inputs / f"{name}.npz")
    work.shard_count.write_text(str(shards), encoding="utf-8")


def fit(work: Work, shard: int) -> None:
    import numpy as np

    from glmflow import stages

    with _keeping_faults(work):
        np.savez(work.fit(shard), allow_pickle=False, **stages.fit(_planned(work), shard))


def summarise(work: Work) -> None:
    import numpy as np

    from glmflow import stages

    fits = []
    for path in work.fits():
        with np.load(path) as arrays:
            fits.append(dict(arrays))
    with _keeping_faults(work):
        summary = stages.summarise(_planned(work), fits)
    work.summary.mkdir()
    summary.save(work.summary)


def render(work: Work, path: Path, out: Path) -> None:
    from glmflow.report.render import write_results
    from glmflow.results.summary import Summary

    with _keeping_faults(work):
        spec = load_member(path)
        _refuse_if_changed(work, spec, path)
        write_results(spec, Summary.load(work.summary), out)
    work.receipt.write_text(report_fingerprint(spec, out), encoding="utf-8")


def index(project: Project) -> None:
    from glmflow.report.index import write_index

    write_index(project.results, project.names)
    project.index_receipt.write_text(index_fingerprint(project.results, project.names), encoding="utf-8")


def _planned(work: Work) -> "Plan":
    from glmflow import stages
    from glmflow.data.table import Table

    (path,) = work.spec.iterdir()
    return stages.plan(load_spec(path), {saved.stem: Table.load(saved) for saved in work.inputs.iterdir()})


def _refuse_if_changed(work: Work, spec: Spec, path: Path) -> None:
    """Else a report could show one version's spec above another's numbers."""
    if fitting_fingerprint(spec) != work.folder.name:
        cause = "the spec or its data changed while Snakemake was running."
        raise refusal(cause, "Run `snakemake` again.", Place(str(path)))


@contextmanager
def _keeping_faults(work: Work) -> Iterator[None]:
    """Leave a refusal where the workflow finds it, for the index and the end of its log."""
    try:
        yield
    except GlmflowError as error:
        work.fault.write_text(str(error), encoding="utf-8")
        raise
