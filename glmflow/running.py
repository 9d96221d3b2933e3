"""Run every stage of a plan in turn, in this process or several, without Snakemake."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from glmflow import handover, stages
from glmflow.candidates.shards import Arrays
from glmflow.results.summary import Summary
from glmflow.spec.schema import Spec

BAR_FROM_SECONDS = 1
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "MKL_NUM_THREADS"), "1"
)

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
            import loky

            if (workers := min(work.shards, jobs or loky.cpu_count())) > 1:
                return _in_processes(work, plan, fits, workers, done)
        return [_run(work, shard, done) for shard in range(work.shards)]


def _run(work: Work, shard: int, done: stages.Progress = lambda seconds: None) -> Arrays:
    return stages.fit(work, shard, done) if isinstance(work, stages.Plan) else stages.refit(work, shard, done)


def _in_processes(
    work: Work, plan: stages.Plan, fits: Sequence[Arrays], workers: int, done: stages.Progress
) -> list[Arrays]:
    """Each worker makes the plan again from saved inputs, as a Snakemake job does."""
    import loky

    with TemporaryDirectory(prefix="glmflow-") as name:
        folder = Path(name)
        handover.save_inputs(plan.inputs, folder / "inputs")
        paths = [handover.save_arrays(arrays, folder / f"{shard}.npz") for shard, arrays in enumerate(fits)]
        pool = loky.ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(plan.spec, folder / "inputs", paths), env=ONE_THREAD
        )
        try:
            futures = [pool.submit(_work_on, shard) for shard in range(work.shards)]
            for _ in loky.as_completed(futures):
                done(work.seconds / work.shards)
            return [future.result() for future in futures]
        finally:
            pool.shutdown(kill_workers=True)


_WORKER: list[Work] = []  # what a worker process has made ready


def _start_worker(spec: Spec, inputs: Path, fits: Sequence[Path]) -> None:
    plan = stages.plan(spec, handover.load_inputs(inputs))
    _WORKER.append(stages.rank(plan, map(handover.load_arrays, fits)) if fits else plan)


def _work_on(shard: int) -> Arrays:
    return _run(_WORKER[0], shard)


@contextmanager
def _progress(title: str, seconds: float) -> Iterator[stages.Progress]:
    if seconds < BAR_FROM_SECONDS or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda seconds: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        yield partial(bar.advance, bar.add_task(title, total=seconds))
