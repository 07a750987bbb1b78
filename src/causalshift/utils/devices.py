"""Device selection, and isolation of a fit from the caller's torch settings."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch

from causalshift.utils.rng import fork_seeded_rng

logger = logging.getLogger(__name__)


def resolve_device(name: str, default_index: int | None = None) -> torch.device:
    """Return the device for `name`. `fit`, the workflow's jobs and the Snakefile all call this.

    A GPU is usable if a matrix product runs on it. Otherwise "auto" logs the reason, and selects
    the CPU.

    Args:
        name: "auto", "cpu", "cuda" or "cuda:N".
        default_index: The GPU for "auto" and "cuda". By default, torch's current one.

    Raises:
        ValueError: If `name` is none of these, or it requires a GPU that is not usable.
    """
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise ValueError(f"device must be auto, cpu or cuda, not {name!r}")
    if name == "cpu":
        return torch.device("cpu")
    try:
        return _initialize_gpu(int(name.partition(":")[2]) if ":" in name else default_index)
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        reason = str(error).strip().partition("\n")[0]
    if name != "auto":
        raise ValueError(f"device is {name!r}, but {reason}")
    # NVML also counts the GPUs that CUDA cannot use. A machine with none needs no warning.
    _log_fallback(logging.WARNING if torch.cuda.device_count() else logging.INFO, reason)
    return torch.device("cpu")


def _initialize_gpu(index: int | None) -> torch.device:
    """Return the GPU `index` after running a kernel on it, or raise `RuntimeError`."""
    # torch reports a driver that is too old only as a warning.
    with warnings.catch_warnings(record=True, action="always") as caught_warnings:
        is_available = torch.cuda.is_available()
    if not is_available:
        causes = [str(warning.message) for warning in caught_warnings or []]
        causes += [] if torch.version.cuda else [f"torch {torch.__version__} is a CPU build"]
        raise RuntimeError(": ".join(["torch finds no GPU that it can use", *causes]))
    if (index or 0) >= torch.cuda.device_count():
        raise RuntimeError(f"torch finds {torch.cuda.device_count()} GPUs")
    try:
        torch.cuda.init()
        device = torch.device("cuda", torch.cuda.current_device() if index is None else index)
        matrix = torch.ones(2, 2, device=device)
        (matrix @ matrix).sum().item()  # `item` synchronizes, which raises a kernel's error
    except (RuntimeError, AssertionError) as error:
        raise RuntimeError(f"a test operation failed on the GPU: {error}") from error
    return device


@cache  # once per process, not once per fit
def _log_fallback(level: int, reason: str) -> None:
    logger.log(level, "device 'auto' selects the CPU, because %s", reason)


@contextmanager
def isolate_torch_state(seed: int, device: torch.device) -> Iterator[None]:
    """Run on `device` with one thread and generators seeded by `seed`, and restore both on exit.

    The tensors are too small to gain from threads, and results then do not depend on core count.
    """
    thread_count, dtype = torch.get_num_threads(), torch.get_default_dtype()
    with (
        torch.cuda.device(device) if device.type == "cuda" else nullcontext(),
        fork_seeded_rng(seed, device),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast(device.type, enabled=False),
    ):
        torch.set_num_threads(1)
        torch.set_default_dtype(torch.float32)
        torch.set_flush_denormal(True)  # the tails of Gaussian units would be ten times slower
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_default_dtype(dtype)
            torch.set_num_threads(thread_count)
