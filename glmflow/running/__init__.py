"""Run every stage of a plan in turn, in this process or several, without Snakemake."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from glmflow import stages
from glmflow.cores import lent_to_fits, processes_for
from glmflow.results.summary import Summary

BAR_FROM_SECONDS = 1


def run_stages(plan: stages.Plan, jobs: int | None = None) -> tuple[stages.Ranked, Summary]:
    """With `jobs` unset, work of several shards uses every core that the process may use."""
    with _progress("Fitting", plan.seconds) as done:
        if (count := processes_for(plan.shards, jobs)) > 1:
            from glmflow.running.workers import fit_in_workers

            fits = fit_in_workers(plan, count, done)
        else:
            with lent_to_fits(jobs):
                fits = [stages.fit(plan, shard, done) for shard in range(plan.shards)]
    ranked = stages.rank(plan, fits)
    with _progress("Refitting", ranked.seconds) as done:
        if (count := processes_for(ranked.shards, jobs)) > 1:
            from glmflow.running.workers import refit_in_workers

            refits = refit_in_workers(ranked, fits, count, done)
        else:
            del fits  # `ranked` holds them joined
            refits = [stages.refit(ranked, shard, done) for shard in range(ranked.shards)]
    return ranked, stages.summarise(ranked, refits)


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
