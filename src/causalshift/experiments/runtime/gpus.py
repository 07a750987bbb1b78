"""Allocate a machine's GPUs to fit jobs. Snakemake's `gpu` resource is only a counter."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

GPU_LOCK_DIRECTORY = Path(".snakemake/gpus")


def get_job_device(device: str, resources: Any) -> str | None:
    """Return the device that a job may train on.

    Args:
        device: The config's `device`.
        resources: The job's Snakemake resources. `gpu` or SLURM's `gres` requests a GPU.

    Returns:
        `device` if the job has requested a GPU. Otherwise "cpu", or None if `device` is "cuda".
    """
    if resources.get("gpu") or "gpu" in resources.get("gres", ""):
        return device
    return None if device == "cuda" else "cpu"


@contextmanager
def acquire_gpu(gpu_count: int, lock_directory: Path) -> Iterator[int]:
    """Reserve one of the GPUs with the fewest jobs.

    Args:
        gpu_count: The number of visible GPUs.
        lock_directory: The directory of the lock files. The operating system releases the lock of
            a killed job.

    Yields:
        The index of the GPU.
    """
    for lock_index in count():
        lock_path = lock_directory / f"{socket.gethostname()}-{lock_index}.lock"
        lock = FileLock(lock_path, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        try:
            yield lock_index % gpu_count
        finally:
            lock.release()
        return


@contextmanager
def acquire_device(device: str | None) -> Iterator[str]:
    """Yield the `device` argument of `fit` for a result of `get_job_device`: "cpu" or "cuda:N".

    A cluster makes only one GPU visible to a job, which then needs no lock.

    Raises:
        ValueError: If `device` is None, or requires a GPU that is not usable.
    """
    if device is None:
        raise ValueError("config.device is 'cuda', but the job's resources have gpu=0 and no gres")

    import torch

    from causalshift.utils.devices import resolve_device

    if device not in ("auto", "cuda") or torch.cuda.device_count() < 2:
        yield str(resolve_device(device))
    else:
        with acquire_gpu(torch.cuda.device_count(), GPU_LOCK_DIRECTORY) as gpu_index:
            yield str(resolve_device(device, gpu_index))
