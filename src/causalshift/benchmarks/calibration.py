"""Compare the published recipe with alternatives, in the settings that the papers leave open.

Run `python -m causalshift.benchmarks.calibration suave`, or `tuning`. It prints a Markdown table.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from causalshift.api import create_context
from causalshift.benchmarks.suave_networks import SUAVE_LEARNING_RATE, SuaveLinearVAE
from causalshift.config import FitConfig
from causalshift.data.sources import load_dataset
from causalshift.methods.vae.hyperparameters import PUBLISHED
from causalshift.methods.vae.objective import train_published_stage
from causalshift.methods.vae.training import build_published_model
from causalshift.metrics.recovery import score_recovery
from causalshift.optim.sampling import EnvironmentBatchSampler
from causalshift.reporting.markdown.formatting import format_markdown_table
from causalshift.utils.devices import isolate_torch_state
from causalshift.validation import prepare_inputs

SUAVE_DATA = {"source": "suave", "latents": 5, "mixing": "given"}
CANDIDATES = {"l1_weight": (0.01, 0.3, 1.0, 3.0), "kl_weight": (1.5, 2.0, 4.0, 8.0)}
# The method, its noise family, the data's family and mixing, and the weight that is tuned.
TUNED_METHODS = (
    ("mlp", "gaussian", "additive", "smooth", "l1_weight"),
    ("polynomial", "gaussian", "additive", "leaky", "l1_weight"),
    ("polynomial", "gaussian", "polynomial", "smooth", "l1_weight"),
    ("linear", "gamma", "linear_gamma", "smooth", "l1_weight"),
    ("beta_vae", "gaussian", "additive", "leaky", "kl_weight"),
)


class Case(NamedTuple):
    """One row of the table.

    Attributes:
        data: The `settings` of `load_dataset`.
        method: One of the papers' methods.
        noise: Its noise family.
        changes: Values of "l1_weight" or "kl_weight"; or "settings", for the first author's.
    """

    data: dict[str, Any]
    method: str
    noise: str
    changes: dict[str, Any]


def list_cases(benchmark: str) -> Iterator[Case]:
    """Yield the cases of `benchmark`, which is "suave" or "tuning"."""
    if benchmark == "suave":
        yield Case(SUAVE_DATA, "linear", "gaussian", {"settings": "the first author's"})
        yield Case(SUAVE_DATA, "linear", "gaussian", {})
        return
    for method, noise, family, mixing, name in TUNED_METHODS:
        data = {"source": "synthetic", "family": family, "latents": 3, "mixing": mixing}
        yield from (Case(data, method, noise, {name: value}) for value in CANDIDATES[name])


def fit_case(case: Case, seed: int, effort: float, download_directory: str) -> list[float]:
    """Return the MPC, steps and CPU seconds of `case` with `seed` and `effort`."""
    dataset, device = load_dataset(case.data, download_directory, seed), torch.device("cpu")
    config = FitConfig(case.data["latents"], case.method, "published", seed=seed, effort=effort)
    inputs, options = prepare_inputs(dataset.x, dataset.env, config.latents), PUBLISHED
    with isolate_torch_state(seed, device):
        context = create_context(inputs, config, device, None, tqdm(disable=True))
        if "settings" in case.changes:
            model: Any = SuaveLinearVAE(
                len(inputs.center), config.latents, len(inputs.environments)
            )
            options = replace(
                options, stage=replace(options.stage, learning_rate=SUAVE_LEARNING_RATE)
            )
        else:
            model = build_published_model(context, case.noise)
        model.l1_weight = case.changes.get("l1_weight", model.l1_weight)
        kl_weight = case.changes.get("kl_weight", model.variant.kl_weight)
        model.variant = replace(model.variant, kl_weight=kl_weight)
        step_count = max(train_published_stage(context, model, options)["validation_steps"])
        cpu_seconds = context.checkpointer.elapsed_seconds[1]
        batch = EnvironmentBatchSampler(context.x, context.env).sample_evenly()
        z = model.requires_grad_(False).encode(batch.x, batch.env)[0].flatten(1).T
    assert dataset.z is not None
    assert batch.row_indices is not None
    true_z = dataset.z[batch.row_indices.flatten().numpy()]
    return [score_recovery(true_z, z.numpy()).mpc, step_count, cpu_seconds]


def main(argv: list[str] | None = None) -> None:
    """Print a row per case, for the command-line arguments `argv`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["suave", "tuning"])
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--downloads", default="resources/downloads", help="contains suave/")
    arguments = parser.parse_args(argv)
    seeds = (0, 1, 2) if arguments.benchmark == "suave" else (100, 101, 102)
    cases, rows = list(list_cases(arguments.benchmark)), []
    results = [
        fit_case(case, seed, arguments.effort, arguments.downloads)
        for case, seed in tqdm(list(product(cases, seeds)), "fitting", leave=False)
    ]
    for case, values in zip(cases, np.reshape(results, (len(cases), len(seeds), -1)), strict=True):
        mpc, step_count, cpu_seconds = values.mean(0)
        rows.append(
            [
                f"{case.data.get('family', case.data['source'])}, {case.data['mixing']}",
                case.method,
                ", ".join(f"{key}: {value}" for key, value in case.changes.items()) or "none",
                f"{mpc:.3f} ({', '.join(f'{value:.3f}' for value in values[:, 0])})",
                f"{step_count:.0f}",
                f"{cpu_seconds:.0f}",
            ]
        )
    print(f"The published recipe, with effort {arguments.effort:g}. Means of the seeds {seeds}.\n")
    header = ["data", "method", "changes", "MPC (each seed)", "last evaluated step", "CPU seconds"]
    print(format_markdown_table(header, rows))


if __name__ == "__main__":
    main()
