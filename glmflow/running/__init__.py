"""Run every stage of a plan in turn, in this process or several, without Snakemake."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from glmflow import stages
from glmflow.candidates.shards import Arrays
from glmflow.results.summary import Summary

BAR_FROM_SECONDS = 1

Work = stages.Plan | stages.Ranked


def run_stages(plan: stages.Plan, jobs: int | None = None) -> tuple[stages.Ranked, Summary]:
    """With `jobs` unset, work of several shards uses every core that the process may use."""
    fits = _run_shards("Fitting", plan, plan, [], jobs)
    ranked = stages.rank(plan, fits)
    refits = _run_shards("Refitting", ranked, plan, fits, jobs)
    del fits  # `ranked` holds them joined
    return ranked, stages.summarise(ranked, refits)


def _run_shards(
    title: str, work: Work, plan: stages.Plan, fits: Sequence[Arrays], jobs: int | None
) -> list[Arrays]:
    with _progress(title, work.seconds) as done:
        if work.shards > 1 and jobs != 1:
            from glmflow.running.workers import run_in_workers, worker_count

            if (workers := worker_count(work.shards, jobs)) > 1:
                return run_in_workers(
                    plan, fits, work.shards, workers, partial(done, work.seconds / work.shards)
                )
        if isinstance(work, stages.Plan):
            return [stages.fit(work, shard, done) for shard in range(work.shards)]
        return [stages.refit(work, shard, done) for shard in range(work.shards)]


@contextmanager
def _progress(title: str, seconds: float) -> Iterator[stages.Progress]:
    if seconds < BAR_FROM_SECONDS or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda seconds: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    # With workers the bar moves only as a shard ends, so a spinner shows that the run is alive.
    columns = (SpinnerColumn(), *Progress.get_default_columns())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        yield partial(bar.advance, bar.add_task(title, total=seconds))
