"""Check a GPU against the CPU, and time both: python -m causalshift.benchmarks.gpu"""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from causalshift.api import fit
from causalshift.benchmarks.device_checks import (
    CPU,
    CheckResult,
    check_interleaving,
    check_outputs,
    check_recovery,
    check_resume,
    check_tracing,
    compute_mpc,
)
from causalshift.benchmarks.steps import TIMED_METHODS, measure_step_times
from causalshift.config import Modality
from causalshift.data.dataset import Dataset
from causalshift.data.synthetic import generate
from causalshift.method_registry import METHODS
from causalshift.optim.tracing import TracingWarning
from causalshift.utils.devices import resolve_device

LATENT_COUNT = 3
MAX_RESUME_EFFORT = 0.05  # the resume check needs every stage, but no convergence


@dataclass(frozen=True)
class Case:
    """One value of `--cases`.

    Attributes:
        options: Keywords of `fit`.
        family: The family of the synthetic data.
        modality: What a row of the data is.
        effort_multiplier: A factor on `--effort`.
    """

    options: dict[str, Any] = field(default_factory=dict)
    family: str = "additive"
    modality: Modality = Modality.VECTOR
    effort_multiplier: float = 1.0


CASES = {method: Case({"method": method}) for method in METHODS} | {
    "flow-beta": Case({"mechanism": "linear", "noise": "beta"}, "linear_beta"),
    "linear-gamma": Case({"method": "linear", "noise": "gamma"}, "linear_gamma"),
    "keypoints": Case({"method": "mlp"}, "additive", Modality.KEYPOINTS, 0.3),
    "images": Case({"method": "mlp"}, "additive_colours", Modality.IMAGE, 0.5),
    "flow-images": Case({}, "additive_colours", Modality.IMAGE),
}


def _generate_dataset(case: Case) -> Dataset:
    match case.modality:
        case Modality.VECTOR:
            return generate(case.family, LATENT_COUNT, "smooth", seed=0)
        case Modality.KEYPOINTS:
            dataset = generate(case.family, LATENT_COUNT, "smooth", seed=0, columns=8)
            return replace(dataset, x=dataset.x.reshape(-1, 4, 2))
        case Modality.IMAGE:
            return generate(case.family, LATENT_COUNT, "images", seed=0, rows=100)


def _check_fits(case: Case, device: torch.device, effort: float) -> Iterator[CheckResult]:
    dataset, effort = _generate_dataset(case), effort * case.effort_multiplier
    fit_dataset = partial(fit, dataset.x, dataset.env, LATENT_COUNT, progress=False, **case.options)
    with tempfile.TemporaryDirectory() as directory:
        checkpoint_path, model_path = Path(directory, "checkpoint"), Path(directory, "model")
        models = []
        for fit_device in (CPU, device):
            model = fit_dataset(device=str(fit_device), effort=effort, checkpoint=checkpoint_path)
            seconds, mpc = model.info["seconds"], compute_mpc(model, dataset)
            print(f"  fit on {fit_device}: {seconds:.1f} s, MPC {mpc:.3f}")
            models.append(model)
        cpu_model, device_model = models
        yield check_outputs(device_model, device)
        yield check_recovery(device_model, cpu_model, dataset, model_path)
        short_fit = partial(fit_dataset, device=str(device), effort=min(effort, MAX_RESUME_EFFORT))
        yield from check_resume(short_fit, dataset, checkpoint_path)
        yield check_interleaving(short_fit, dataset, device)


def _print_step_times(method: str, device: torch.device) -> None:
    for timed_device in dict.fromkeys([CPU, device]):
        step_times = measure_step_times(method, timed_device)
        text = "; ".join(f"{mode} {milliseconds:.2f}" for mode, milliseconds in step_times.items())
        print(f"  ms per step and model on {timed_device}: {text}")


def run_case(name: str, device: torch.device, effort: float) -> list[CheckResult]:
    """Run the checks of one case, and print its timings.

    Args:
        name: A key of `CASES`.
        device: The device under test.
        effort: Multiplies the number of training steps.

    Returns:
        The result of each check.
    """
    results = []
    with warnings.catch_warnings(
        record=True, action="always", category=TracingWarning
    ) as recorded_warnings:
        if name in TIMED_METHODS:
            results.append(check_tracing(name, device))
            _print_step_times(name, device)
        results.extend(_check_fits(CASES[name], device, effort))
    for message in dict.fromkeys(str(warning.message) for warning in recorded_warnings):
        print(f"  warning: {message}")
    # A fallback gives correct numbers, so no other check detects it.
    fallback_count = sum(warning.category is TracingWarning for warning in recorded_warnings)
    return [
        *results,
        CheckResult("failures to trace or to capture a CUDA graph", fallback_count, 0),
    ]


def main(argv: list[str] | None = None) -> int:
    """Run the command with the arguments `argv`. Return 1 if a check fails, or else 0."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N or cpu")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES, help="default: all")
    parser.add_argument("--effort", type=float, default=1.0, help="multiplies the training steps")
    arguments = parser.parse_args(argv)
    try:
        device = resolve_device(arguments.device)
    except ValueError as error:
        parser.error(str(error))
    device_name = "the CPU itself, no GPU"
    if device.type == "cuda":
        torch.cuda.set_device(device)
        device_name = torch.cuda.get_device_name(device)
    print(f"Checking {device_name}; torch {torch.__version__}; synthetic data.")
    failure_count = 0
    for name in arguments.cases:
        print(name, flush=True)
        for result in run_case(name, device, arguments.effort):
            failure_count += not result.has_passed
            print(f"  {result}", flush=True)
    print(f"{failure_count} checks failed.")
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
