"""Lend the cores that Snakemake leaves idle to the seeds of running fit jobs.

Each core is a lock file in the fork server's directory, and each job holds one.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from causalshift.experiments.runtime.fork_server import DIRECTORY_VARIABLE

CORE_COUNT_VARIABLE = "CAUSALSHIFT_CORE_COUNT"
JOB_POLL_SECONDS = 0.05
IDLE_POLL_SECONDS = 1  # longer, so that a new job takes precedence over a further seed


def set_core_count(core_count: int) -> None:
    """Let the jobs share `core_count` cores, or with 0 none. Call `enable_fork_server` first."""
    os.environ[CORE_COUNT_VARIABLE] = str(core_count)


def _get_core_count() -> int:
    return int(os.environ.get(CORE_COUNT_VARIABLE, 0))


def _lock_idle_core() -> BaseFileLock | None:
    for index in range(_get_core_count()):
        lock = FileLock(Path(os.environ[DIRECTORY_VARIABLE]) / f"core-{index}", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        return lock
    return None


@contextmanager
def acquire_core() -> Iterator[None]:
    """Hold a core, after waiting for a seed that has borrowed it."""
    while not (lock := _lock_idle_core()) and _get_core_count():
        time.sleep(JOB_POLL_SECONDS)
    try:
        yield
    finally:
        if lock:
            lock.release()


def run_on_idle_cores[Result](functions: Sequence[Callable[[], Result]]) -> list[Result]:
    """Return the results of `functions`, run one at a time plus one per idle core.

    Args:
        functions: They run in threads, so each must do its work in another process.
    """
    if not _get_core_count():
        return [function() for function in functions]
    pending = deque(functions)
    futures: list[Future[Result]] = []
    running: set[Future[Result]] = set()
    borrowed_locks: list[BaseFileLock] = []
    with ThreadPoolExecutor(_get_core_count()) as executor:
        while pending or running:
            while pending and len(running) <= len(borrowed_locks):
                futures.append(executor.submit(pending.popleft()))
                running.add(futures[-1])
            done, running = wait(running, IDLE_POLL_SECONDS, FIRST_COMPLETED)
            for future in done:
                future.result()  # raises before a further function starts
                if borrowed_locks:
                    borrowed_locks.pop().release()
            for _ in () if done else pending:
                if not (lock := _lock_idle_core()):
                    break
                borrowed_locks.append(lock)
    return [future.result() for future in futures]
