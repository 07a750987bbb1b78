"""Run a fit so that an interrupted job resumes from its checkpoint."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from causalshift.errors import CheckpointMismatchError
from causalshift.experiments.runtime.gpus import acquire_device


def run_resumable_fit[Result](
    fit: Callable[..., Result], checkpoint_path: Path, device: str | None
) -> Result:
    """Call `fit` on an allocated device, discarding a checkpoint that does not match.

    Args:
        fit: A function that accepts the keywords `device`, `checkpoint` and `progress`.
        checkpoint_path: The job's checkpoint file, which need not exist.
        device: The result of `get_job_device`, or of `acquire_device`.

    Returns:
        The return value of `fit`.
    """
    with acquire_device(device) as allocated_device:
        run_fit = partial(fit, device=allocated_device, checkpoint=checkpoint_path, progress=False)
        try:
            return run_fit()
        except CheckpointMismatchError:  # the inputs, device or library versions have changed
            checkpoint_path.unlink()
            return run_fit()
