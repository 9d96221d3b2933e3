"""The jobs of the Snakemake workflow: each reads its work folder, calls one stage and writes the outcome.

A job is a process of its own, so each imports only what it needs.
"""

import shutil
from collections.abc import Iterable, Iterator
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
    from glmflow.candidates.shards import Arrays
    from glmflow.stages import Plan, Ranked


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
        table.save(work.inputs / f"{name}.arrow")
    work.fit_count.write_text(str(shards), encoding="utf-8")


def fit(work: Work, shard: int) -> None:
    from glmflow import stages

    with _keeping_faults(work):
        _save(stages.fit(_planned(work), shard), work.fit(shard))


def rank(work: Work) -> None:
    """Count the shards of refits. Unless there are several, go on to the summary, which saves two jobs."""
    from glmflow import stages

    work.ranked.mkdir()
    with _keeping_faults(work):
        ranked = _ranked(work)
        shards_left = ranked.shards if ranked.shards > 1 else 0
        if not shards_left:
            refits = [stages.refit(ranked, shard) for shard in range(ranked.shards)]
            _save_summary(ranked, refits, work.early_summary)
    work.refit_count.write_text(str(shards_left), encoding="utf-8")


def refit(work: Work, shard: int) -> None:
    from glmflow import stages

    with _keeping_faults(work):
        _save(stages.refit(_ranked(work), shard), work.refit(shard))


def summarise(work: Work) -> None:
    with _keeping_faults(work):
        _save_summary(_ranked(work), map(_load, work.refits()), work.late_summary)


def render(work: Work, path: Path, out: Path) -> None:
    from glmflow.report.render import write_results
    from glmflow.results.summary import Summary

    with _keeping_faults(work):
        spec = load_member(path)
        _refuse_if_changed(work, spec, path)
        write_results(spec, Summary.load(work.late_summary if work.refits() else work.early_summary), out)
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


def _ranked(work: Work) -> "Ranked":
    from glmflow import stages

    return stages.rank(_planned(work), map(_load, work.fits()))


def _save_summary(ranked: "Ranked", refits: Iterable["Arrays"], folder: Path) -> None:
    from glmflow import stages

    folder.mkdir()
    stages.summarise(ranked, refits).save(folder)


def _save(arrays: "Arrays", path: Path) -> None:
    import numpy as np

    np.savez(path, allow_pickle=False, **arrays)


def _load(path: Path) -> "Arrays":
    import numpy as np

    with np.load(path) as arrays:
        return dict(arrays)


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
