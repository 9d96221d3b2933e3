"""The jobs of the Snakemake workflow: each reads its work folder, calls stages and writes the outcome.

A job is a process of its own, so each imports only what it needs.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from glmflow.errors import GlmflowError, Place, refusal
from glmflow.spec.load import load_spec
from glmflow.spec.schema import Spec
from glmflow.workflow.failures import system_message
from glmflow.workflow.fingerprints import (
    PATTERN,
    Stamp,
    content,
    data_files,
    report_fingerprint,
    spec_fingerprint,
)
from glmflow.workflow.needs import SMALL_SECONDS, Needs, fitting_needs, planning_need, refitting_needs
from glmflow.workflow.project import load_member
from glmflow.workflow.work import INPUTS, LONE_FIT, NEEDS, RANKED, RANKING, SPEC, STAMP, SUMMARY, Work, whole

if TYPE_CHECKING:
    from glmflow.results.summary import Summary
    from glmflow.stages import Plan, Ranked

CHANGED = "the spec or its data changed while Snakemake was running."


def plan(work: Work, path: Path, out: Path) -> None:
    """Cut the fitting into shards. A small analysis goes on to its report, in this one job."""
    with _keeping_faults(work):
        spec = load_member(path)

        from glmflow import handover, stages
        from glmflow.results.versions import fitting_versions

        _check_writable(spec, out)
        contents = [content(file) for file in data_files(spec)]
        planned = stages.plan(spec, stages.read_inputs(spec))
        stamp = Stamp(contents, fitting_versions(planned.cases))
        _refuse_if_changed(work, spec, path, stamp)
        work.clear()
        for earlier in set(work.folder.parent.glob(PATTERN)) - {work.folder}:
            shutil.rmtree(earlier)

        needs, summary = fitting_needs(planned, data_files(spec)), None
        with whole(work.plan) as folder:
            folder.mkdir()
            (folder / SPEC).write_text(spec.text, encoding="utf-8", newline="")
            stamp.save(folder / STAMP)
            needs.save(folder / NEEDS)
            if _is_small(planned, needs):
                fits = stages.fit(planned, 0)
                summary = _save_ranked(stages.rank(planned, [fits]), needs, folder / RANKED)
                if summary is None:
                    handover.save_arrays(fits, folder / LONE_FIT)
            if summary is None:
                handover.save_inputs(planned.inputs, folder / INPUTS)
        if summary is not None:
            _publish(work, spec, summary, out)


def fit(work: Work, shard: int) -> None:
    from glmflow import handover, stages

    with _continuing(work, work.fit(shard)) as path:
        handover.save_arrays(stages.fit(_planned(work), shard), path)


def rank(work: Work) -> None:
    from glmflow import handover, stages

    with _continuing(work, work.rank) as folder:
        ranked = stages.rank(_planned(work), map(handover.load_arrays, work.fits()))
        _save_ranked(ranked, work.fitting, folder)


def refit(work: Work, shard: int) -> None:
    from glmflow import handover, stages

    with _continuing(work, work.refit(shard)) as path:
        handover.save_outcomes(stages.refit(_ranked(work), shard), path)


def summarise(work: Work) -> None:
    from glmflow import handover, stages

    with _continuing(work, work.summarise) as folder:
        stages.summarise(_ranked(work), map(handover.load_outcomes, work.refits())).save(folder)


def render(work: Work, path: Path, out: Path) -> None:
    from glmflow.results.summary import Summary

    with _keeping_faults(work):
        spec = load_member(path)
        _refuse_if_changed(work, spec, path, Stamp.load(work.plan / STAMP))
        _check_writable(spec, out)
        _publish(work, spec, Summary.load(work.summary), out)


def _check_writable(spec: Spec, out: Path) -> None:
    from glmflow.report.templating import templates_folder
    from glmflow.results.file_names import likely_names
    from glmflow.results.publish import check_destination

    check_destination(out, likely_names(spec))
    templates_folder(spec)


def _is_small(plan: "Plan", needs: Needs) -> bool:
    """Whether the whole analysis fits in what the planning job has asked a cluster for."""
    granted = planning_need(data_files(plan.spec))
    quick = plan.seconds <= SMALL_SECONDS and needs.gathering <= 60 * granted.minutes()
    return plan.shards == 1 and quick and needs.megabytes <= granted.megabytes


def _planned(work: Work) -> "Plan":
    from glmflow import handover, stages

    return stages.plan(load_spec(work.plan / SPEC), handover.load_inputs(work.plan / INPUTS))


def _ranked(work: Work) -> "Ranked":
    from glmflow import handover, stages

    saved = handover.load_arrays(work.ranked / RANKING)
    return stages.restored(_planned(work), map(handover.load_arrays, work.fits()), saved)


def _save_ranked(ranked: "Ranked", fitting: Needs, folder: Path) -> "Summary | None":
    """Cut the refits into shards. If they are quick, go on to the summary."""
    from glmflow import handover, stages

    folder.mkdir()
    needs = refitting_needs(ranked, fitting)
    needs.save(folder / NEEDS)
    if needs.shards:
        handover.save_arrays(stages.ranked_arrays(ranked), folder / RANKING)
        return None
    summary = stages.summarise(ranked, [stages.refit(ranked, shard) for shard in range(ranked.shards)])
    summary.save(folder / SUMMARY)
    return summary


def _publish(work: Work, spec: Spec, summary: "Summary", out: Path) -> None:
    from glmflow.report.render import write_results

    write_results(spec, summary, out)
    with whole(work.receipt) as path:
        path.write_text(report_fingerprint(spec, out), encoding="utf-8")
    work.fault.unlink(missing_ok=True)  # of an attempt before this one


def _refuse_if_changed(work: Work, spec: Spec, path: Path, stamp: Stamp) -> None:
    """Else a report could show one version's spec above another's numbers. A `temp` file may be gone."""
    if spec_fingerprint(spec) != work.folder.name or any(map(Path.exists, stamp.changed_files(spec))):
        raise refusal(CHANGED, "Run `snakemake` again.", Place(str(path)))


@contextmanager
def _continuing(work: Work, output: Path) -> Iterator[Path]:
    """Yield a place for a job's output. A job that outlives its Snakemake must not add to a later plan."""
    with _keeping_faults(work), whole(output) as draft:
        stamp = Stamp.load(work.plan / STAMP)
        yield draft
        if Stamp.load(work.plan / STAMP) != stamp:
            raise refusal(CHANGED, "Run `snakemake` again.", Place(work.folder.parent.name))


@contextmanager
def _keeping_faults(work: Work) -> Iterator[None]:
    """Leave the message where the workflow finds it, for the index and the end of its log."""
    try:
        yield
    except (GlmflowError, OSError, MemoryError) as error:
        message = str(error) if isinstance(error, GlmflowError) else system_message(error)
        with suppress(OSError), whole(work.fault) as path:  # the disk may be full
            path.write_text(message, encoding="utf-8")
        raise
