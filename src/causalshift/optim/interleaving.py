"""Run several fits side by side on one device, in one process.

One fit's kernels are too small to fill a GPU, and separate processes only take turns on it. Here
each fit has a CUDA stream, and a thread that runs only during its time slice. It enqueues a few
steps and yields, so that the kernels of all fits overlap. Its random state is swapped at each
switch, so its result is the one that it would have alone.
"""

import gc
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import nullcontext

import torch

from causalshift.utils.rng import fork_seeded_rng

MAX_CONCURRENCY = 16  # torch has a pool of 32 streams


class _Worker[Result](threading.Thread):
    """Runs `function` in time slices. `future` holds its result or exception."""

    def __init__(self, function: Callable[[], Result], stream: torch.cuda.Stream | None) -> None:
        super().__init__(daemon=True)  # so that an interrupted run can exit
        self.function, self.stream = function, stream
        self.future: Future[Result] = Future()
        self.resumed, self.suspended = threading.Semaphore(0), threading.Semaphore(0)
        self.suspended_cpu_seconds = 0.0
        self.cpu_rng_state = torch.get_rng_state()
        # A CUDA graph keeps the state object under which it was captured.
        self.gpu_generator = torch.cuda.default_generators[stream.device.index] if stream else None
        self.gpu_rng_state = self.gpu_generator and self.gpu_generator.clone_state()

    def run(self) -> None:
        self.resumed.acquire()
        try:
            with torch.cuda.stream(self.stream) if self.stream else nullcontext():
                self.future.set_result(self.function())
        except BaseException as error:
            self.future.set_exception(error)
        self.suspended.release()

    def run_time_slice(self) -> None:
        """Called by the scheduler. It returns when the thread has yielded or ended."""
        torch.set_rng_state(self.cpu_rng_state)
        if self.gpu_generator and self.gpu_rng_state:
            self.gpu_generator.graphsafe_set_state(self.gpu_rng_state)
        self.resumed.release()
        self.suspended.acquire()
        self.cpu_rng_state = torch.get_rng_state()
        self.gpu_rng_state = self.gpu_generator and self.gpu_generator.graphsafe_get_state()

    def suspend(self) -> None:
        """Called by the thread. It returns in the next time slice."""
        start_time = time.process_time()
        self.suspended.release()
        self.resumed.acquire()
        self.suspended_cpu_seconds += time.process_time() - start_time


def yield_time_slice() -> None:
    """Let the other fits of `run_interleaved` proceed. Outside it, this does nothing."""
    if isinstance(worker := threading.current_thread(), _Worker):
        worker.suspend()


def get_cpu_seconds() -> float:
    """Return the process's CPU time, without that of other fits since this one began."""
    worker = threading.current_thread()
    return time.process_time() - (
        worker.suspended_cpu_seconds if isinstance(worker, _Worker) else 0
    )


def choose_concurrency(device: torch.device, fit_megabytes: int) -> int:
    """Return how many fits of `fit_megabytes` each to interleave on `device`: on a CPU, one."""
    if device.type != "cuda":
        return 1
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return max(1, min(MAX_CONCURRENCY, free_bytes // (fit_megabytes * 10**6)))


def run_interleaved[Result](
    functions: Sequence[Callable[[], Result]], device: torch.device, concurrency: int
) -> Iterator[tuple[int, Future[Result]]]:
    """Run `functions` side by side, switching wherever they call `yield_time_slice`.

    A function that runs out of device memory is run again later, among half as many.

    Args:
        functions: Each must be safe to call again, and must hold no lock that another needs.
        device: Where they compute. A GPU must have an index.
        concurrency: The largest number that may be in progress at once.

    Yields:
        Each function's index and its completed future, in the order of completion.
    """
    pending = deque(enumerate(functions))
    active: deque[tuple[int, _Worker[Result]]] = deque()
    is_gpu = device.type == "cuda"
    free_streams = [torch.cuda.Stream(device) if is_gpu else None for _ in range(concurrency)]
    with fork_seeded_rng(0, device):
        while pending or active:
            while pending and len(active) < concurrency:
                index, function = pending.popleft()
                worker = _Worker(function, free_streams.pop())
                worker.start()
                active.append((index, worker))
            index, worker = active.popleft()
            worker.run_time_slice()
            if not worker.future.done():
                active.append((index, worker))
                continue
            worker.join()
            free_streams.append(worker.stream)
            is_out_of_memory = isinstance(worker.future.exception(), torch.OutOfMemoryError)
            if is_out_of_memory and (concurrency > 1 or active):
                concurrency = max(1, min(concurrency, len(active) + 1) // 2)
                pending.appendleft((index, worker.function))
                del worker  # its traceback holds the fit's tensors
                gc.collect()
            else:
                yield index, worker.future
