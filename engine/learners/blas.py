"""A matrix product's rounding depends on how many threads compute it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_limits: list[threadpool_limits] = []  # one for each unit at work


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep results repeatable. The limit is the whole process's, so it is lifted only when the last unit is done."""
    with _lock:
        _limits.append(threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
