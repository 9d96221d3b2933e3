"""Processes that share the shards of one stage, and never outlive the run that started them."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import loky
from loky.process_executor import TerminatedWorkerError

from glmflow import handover, stages
from glmflow.candidates.shards import Arrays
from glmflow.spec.schema import Spec

T = TypeVar("T")

WATCH_SECONDS = 0.2
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "MKL_NUM_THREADS"), "1"
)
KILLED = "A fitting process was killed, most likely for lack of memory.\nRun again with fewer jobs"


def fit_in_workers(plan: stages.Plan, workers: int, done: stages.Progress) -> list[Arrays]:
    return _run(_fit, plan, [], plan.shards, workers, partial(done, plan.seconds / plan.shards))


def refit_in_workers(
    ranked: stages.Ranked, fits: Sequence[Arrays], workers: int, done: stages.Progress
) -> list[stages.Outcomes]:
    handed = [*fits, stages.ranked_arrays(ranked)]
    advance = partial(done, ranked.seconds / ranked.shards)
    return _run(_refit, ranked.plan, handed, ranked.shards, workers, advance)


def _run(
    stage: Callable[[int], T],
    plan: stages.Plan,
    handed: Sequence[Arrays],
    shards: int,
    workers: int,
    done: Callable[[], None],
) -> list[T]:
    with TemporaryDirectory(prefix="glmflow-") as name:
        folder = Path(name)
        handover.save_inputs(plan.inputs, folder / "inputs")
        paths = [handover.save_arrays(arrays, folder / f"{k}.npz") for k, arrays in enumerate(handed)]
        job = _Job(plan.spec, folder, paths)
        pool = loky.ProcessPoolExecutor(
            workers, initializer=_start, initargs=(job, os.getpid()), env=ONE_THREAD
        )
        try:
            with _interrupts_held():
                futures = [pool.submit(stage, shard) for shard in range(shards)]
            for future in loky.as_completed(futures):
                future.result()  # a failure ends the run now, not after the other shards
                done()
            return [future.result() for future in futures]
        except TerminatedWorkerError as error:
            raise ChildProcessError(KILLED) from error
        finally:
            pool.shutdown(kill_workers=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers that start meanwhile inherit this, so Ctrl-C reaches only their parent, even as they import."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@dataclass
class _Job:
    spec: Spec
    folder: Path
    handed: Sequence[Path]  # for refits: each shard of fits, and last the ranking

    @cached_property
    def plan(self) -> stages.Plan:
        """Each worker makes the plan again from saved inputs, as a Snakemake job does."""
        return stages.plan(self.spec, handover.load_inputs(self.folder / "inputs"))

    @cached_property
    def ranked(self) -> stages.Ranked:
        *fits, ranking = map(handover.load_arrays, self.handed)
        return stages.restored(self.plan, fits, ranking)


_OWN: list[_Job] = []  # in a worker


def _start(job: _Job, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # on Windows, a launcher may stand between the two
        threading.Thread(target=_leave_with, args=(parent, job.folder), daemon=True).start()
    _OWN.append(job)


def _leave_with(parent: int, folder: Path) -> None:
    """A parent that is killed can neither stop its workers nor remove its copy of the data."""
    while os.getppid() == parent:
        time.sleep(WATCH_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _fit(shard: int) -> Arrays:
    return stages.fit(_OWN[0].plan, shard)


def _refit(shard: int) -> stages.Outcomes:
    return stages.refit(_OWN[0].ranked, shard)
