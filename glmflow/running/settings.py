"""The numerical settings that an analysis runs under, inside a program that has its own."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from threadpoolctl import threadpool_limits


class _OneBlasThread:
    """The matrices are too small to gain from threads, whose number can change the last digit.

    The limit is the whole process's, so of analyses that overlap the first sets it and the last lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits.enter_context(threadpool_limits(1))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


_ONE_BLAS_THREAD = _OneBlasThread()


@contextmanager
def own_settings() -> Iterator[None]:
    with _ONE_BLAS_THREAD, np.errstate(divide="warn", over="warn", under="ignore", invalid="warn"):
        yield
