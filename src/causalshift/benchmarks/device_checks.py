"""Checks that a device computes what the CPU does, and that tracing and resuming change nothing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from causalshift.benchmarks.steps import build_stage
from causalshift.data.dataset import Dataset
from causalshift.metrics.latents import match_latents
from causalshift.model import Model, load
from causalshift.optim import checkpoint, tracing
from causalshift.optim.checkpoint import Checkpointer
from causalshift.optim.interleaving import run_interleaved
from causalshift.utils.rng import fork_seeded_rng

CPU = torch.device("cpu")
ROUNDING_TOLERANCE = 0.01  # relative, where only rounding may differ
MPC_TOLERANCE = 0.1  # the devices sample different batches
COMPARED_STEP_COUNT = 6
INTERLEAVED_SEED_COUNT = 3


class CheckResult(NamedTuple):
    """What a check measured, its value and the largest value that passes."""

    description: str
    value: float
    tolerance: float

    @property
    def has_passed(self) -> bool:
        """Whether the value is within the tolerance. NaN is not."""
        return self.value <= self.tolerance

    def __str__(self) -> str:
        status = "ok" if self.has_passed else "FAILED"
        return f"{status}: {self.description}: {self.value:.2g}, tolerance {self.tolerance}"


class _FitInterrupted(Exception):
    """Ends a fit between two steps, as a killed job would."""


def _compute_relative_error(actual: Tensor, expected: Tensor) -> float:
    return float((actual.cpu() - expected.cpu()).norm() / expected.cpu().norm())


def _compute_parameter_update(method: str, device: torch.device, is_traced: bool) -> Tensor:
    """Return the change of all parameters in a few steps, from a fixed seed."""
    with (
        patch.object(tracing, "MIN_TRACED_CALL_COUNT", 0 if is_traced else sys.maxsize),
        fork_seeded_rng(0, device),
    ):
        model, run_steps = build_stage(method, 2, device, Checkpointer())
        initial_parameters = parameters_to_vector(model.parameters()).detach()
        run_steps(COMPARED_STEP_COUNT)
    return parameters_to_vector(model.parameters()).detach() - initial_parameters


def check_tracing(method: str, device: torch.device) -> CheckResult:
    """Compare traced with eager steps of `method`, one of `TIMED_METHODS`, on `device`."""
    traced, eager = (
        _compute_parameter_update(method, device, is_traced) for is_traced in (True, False)
    )
    error = _compute_relative_error(traced, eager)
    return CheckResult("traced against eager steps", error, ROUNDING_TOLERANCE)


def _compute_outputs(model: Model, x: Tensor, device: torch.device) -> Tensor:
    estimator, env = deepcopy(model.estimator).to(device), torch.arange(x.shape[1], device=device)
    z = estimator.encode(x.to(device), env)
    outputs = z, estimator.decode(z), estimator.compute_effect(z, env)
    return torch.cat([output.flatten() for output in outputs])


def check_outputs(model: Model, device: torch.device) -> CheckResult:
    """Compare the latents, reconstructions and effects of `model` on `device` with the CPU's."""
    shape = model.center.size, min(10, len(model.environments)), 5  # (column, environment, row)
    x = torch.tensor(np.random.default_rng(0).random(shape)).float()
    error = _compute_relative_error(
        _compute_outputs(model, x, device), _compute_outputs(model, x, CPU)
    )
    return CheckResult("one model's outputs on both devices", error, ROUNDING_TOLERANCE)


def compute_mpc(model: Model, dataset: Dataset) -> float:
    """Return the mean correlation of the latents of `model` with the true latents of `dataset`."""
    assert dataset.z is not None
    return float(match_latents(dataset.z, model.transform(dataset.x, dataset.env))[1].mean())


def check_recovery(
    device_model: Model, cpu_model: Model, dataset: Dataset, path: Path
) -> CheckResult:
    """Compare the MPC of a fit on the device, once saved and loaded, with that of a CPU fit.

    Args:
        device_model: The fit on the device.
        cpu_model: The fit on the CPU, with the same settings.
        dataset: Their data, with true latents.
        path: Where to save `device_model`.

    Returns:
        The decrease in MPC.
    """
    device_model.save(path)
    decrease = compute_mpc(cpu_model, dataset) - compute_mpc(load(path), dataset)
    return CheckResult("MPC below the CPU's, after saving and loading", decrease, MPC_TOLERANCE)


@contextmanager
def _record_steps(interrupt_after: int | None = None) -> Iterator[list[str]]:
    """Yield the stage name of each step. Save and end the fit after `interrupt_after` steps."""
    stage_names: list[str] = []
    on_step_end = Checkpointer.on_step_end

    def record_step(checkpointer: Checkpointer, next_step: int) -> None:
        if checkpointer.path:  # an alignment between stages is not checkpointed, and runs again
            stage_names.append(checkpointer.stage_name)
        if len(stage_names) == interrupt_after:
            with patch.object(checkpoint, "SAVE_INTERVAL_SECONDS", 0):
                on_step_end(checkpointer, next_step)
            raise _FitInterrupted
        on_step_end(checkpointer, next_step)

    with patch.object(Checkpointer, "on_step_end", record_step), suppress(_FitInterrupted):
        yield stage_names


def _find_interruption_step(stage_names: list[str]) -> int:
    """Return a step count that ends inside a stage, so that optimizer state must be restored."""
    step_counts = (
        step_count
        for step_count in range(1, len(stage_names))
        if stage_names[step_count - 1] == stage_names[step_count]
    )
    return min(step_counts, key=lambda step_count: abs(step_count - len(stage_names) / 2))


def check_resume(
    fit_dataset: Callable[..., Model], dataset: Dataset, path: Path
) -> list[CheckResult]:
    """Interrupt a fit halfway, resume it, and compare it with an uninterrupted fit.

    Args:
        fit_dataset: `fit`, with every argument bound but `checkpoint`.
        dataset: The data that it fits.
        path: The checkpoint file, which must not exist.

    Returns:
        The relative error of the latents, and the difference in step count: a fit that ignored
        its checkpoint would have the same latents, but would repeat steps. If the latents differ,
        a third result compares two uninterrupted fits, to detect nondeterministic kernels.
    """

    def compute_latents() -> Tensor:
        return torch.as_tensor(fit_dataset(checkpoint=path).transform(dataset.x, dataset.env))

    with (
        patch.object(tracing, "MIN_TRACED_CALL_COUNT", 0),  # short stages use CUDA graphs too
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
    ):
        with _record_steps() as expected_steps:
            expected = compute_latents()
        with _record_steps(_find_interruption_step(expected_steps)) as interrupted_steps:
            fit_dataset(checkpoint=path)
        with _record_steps() as resumed_steps:
            error = _compute_relative_error(compute_latents(), expected)
        extra_step_count = len(interrupted_steps) + len(resumed_steps) - len(expected_steps)
        # No tolerance: in a short fit, a lost generator state changes the latents by under 1%.
        results = [
            CheckResult("resumed against uninterrupted latents", error, 0),
            CheckResult("steps repeated or skipped on resuming", abs(extra_step_count), 0),
        ]
        if error:
            repeat_error = _compute_relative_error(compute_latents(), expected)
            results.append(CheckResult("latents of two uninterrupted fits", repeat_error, 0))
    return results


def check_interleaving(
    fit_dataset: Callable[..., Model], dataset: Dataset, device: torch.device
) -> CheckResult:
    """Compare seeds that are fitted side by side with the same seeds alone, and time both.

    Args:
        fit_dataset: `fit`, with every argument bound but `seed`.
        dataset: The data that it fits.
        device: Its device.

    Returns:
        The largest relative error of the latents.
    """

    def compute_latents(seed: int) -> Tensor:
        return torch.as_tensor(fit_dataset(seed=seed).transform(dataset.x, dataset.env))

    fits = [partial(compute_latents, seed) for seed in range(INTERLEAVED_SEED_COUNT)]
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        start_time = time.perf_counter()
        expected = [run_fit() for run_fit in fits]
        middle_time = time.perf_counter()
        futures = dict(run_interleaved(fits, device, len(fits)))
    ratio = (time.perf_counter() - middle_time) / (middle_time - start_time)
    error = max(
        _compute_relative_error(future.result(), expected[seed]) for seed, future in futures.items()
    )
    return CheckResult(f"interleaved against separate fits, in {ratio:.0%} of the time", error, 0)
