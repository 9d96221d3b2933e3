"""Worker processes that never outlive the run that started them."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import loky
from loky.process_executor import TerminatedWorkerError

T = TypeVar("T")

WATCH_SECONDS = 0.2
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "MKL_NUM_THREADS"), "1"
)
KILLED = "A fitting process was killed, most likely for lack of memory.\nRun again with fewer jobs"


@contextmanager
def started(
    tasks: Sequence[Callable[[], T]],
    workers: int,
    prepare: Callable[[], None] | None = None,
    scratch: Path | None = None,
) -> Iterator[list[Future[T]]]:
    """The tasks, under way. Each worker first calls `prepare`, and removes `scratch` if it is orphaned."""
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_start, initargs=(prepare, os.getpid(), scratch), env=ONE_THREAD
    )
    try:
        with _interrupts_held():
            futures = [pool.submit(task) for task in tasks]
        yield futures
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


def _start(prepare: Callable[[], None] | None, parent: int, scratch: Path | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # on Windows, a launcher may stand between the two
        threading.Thread(target=_leave_with, args=(parent, scratch), daemon=True).start()
    if prepare:
        prepare()


def _leave_with(parent: int, scratch: Path | None) -> None:
    """A parent that is killed can neither stop its workers nor remove its copy of the data."""
    while os.getppid() == parent:
        time.sleep(WATCH_SECONDS)
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
