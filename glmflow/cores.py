"""How many processes a piece of work may use."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_JOBS_OF_A_FIT: ContextVar[int | None] = ContextVar("jobs", default=1)


def processes_for(tasks: int, jobs: int | None) -> int:
    """With `jobs` unset, one for each core that this process may use."""
    if tasks == 1 or jobs == 1:
        return 1
    import multiprocessing

    import loky

    # In the caller's own pool the cores are taken, and a daemon may start no process at all.
    in_pool = multiprocessing.parent_process() is not None
    if multiprocessing.current_process().daemon or (in_pool and jobs is None):
        return 1
    return min(tasks, jobs or int(loky.cpu_count()))


@contextmanager
def lent_to_fits(jobs: int | None) -> Iterator[None]:
    """Let a fit share its own tasks among `jobs` processes, while no other fit runs."""
    token = _JOBS_OF_A_FIT.set(jobs)
    try:
        yield
    finally:
        _JOBS_OF_A_FIT.reset(token)


def processes_within_fit(tasks: int) -> int:
    return processes_for(tasks, _JOBS_OF_A_FIT.get())
