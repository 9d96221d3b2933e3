"""Processes that share the shards of one stage, and never outlive the run that started them."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import loky
from loky.process_executor import TerminatedWorkerError

from glmflow import handover, stages
from glmflow.candidates.shards import Arrays
from glmflow.spec.schema import Spec

WATCH_SECONDS = 0.2
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "MKL_NUM_THREADS"), "1"
)
KILLED = "A fitting process was killed, most likely for lack of memory.\nRun again with fewer jobs"


def worker_count(shards: int, jobs: int | None) -> int:
    return min(shards, jobs or int(loky.cpu_count()))


def run_in_workers(
    plan: stages.Plan, fits: Sequence[Arrays], shards: int, workers: int, done: Callable[[], None]
) -> list[Arrays]:
    """The shards of the fitting or, given its `fits`, of the refitting."""
    with TemporaryDirectory(prefix="glmflow-") as name:
        folder = Path(name)
        handover.save_inputs(plan.inputs, folder / "inputs")
        paths = [handover.save_arrays(arrays, folder / f"{shard}.npz") for shard, arrays in enumerate(fits)]
        job = _Job(plan.spec, folder, paths)
        pool = loky.ProcessPoolExecutor(
            workers, initializer=_start, initargs=(job, os.getpid()), env=ONE_THREAD
        )
        try:
            with _interrupts_held():
                futures = [pool.submit(_work_on, shard) for shard in range(shards)]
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


class _Job:
    def __init__(self, spec: Spec, folder: Path, fits: Sequence[Path]) -> None:
        self.spec, self.folder, self.fits = spec, folder, fits

    @cached_property
    def work(self) -> stages.Plan | stages.Ranked:
        """Each worker makes the plan again from saved inputs, as a Snakemake job does."""
        plan = stages.plan(self.spec, handover.load_inputs(self.folder / "inputs"))
        return stages.rank(plan, map(handover.load_arrays, self.fits)) if self.fits else plan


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


def _work_on(shard: int) -> Arrays:
    work = _OWN[0].work
    return stages.fit(work, shard) if isinstance(work, stages.Plan) else stages.refit(work, shard)
