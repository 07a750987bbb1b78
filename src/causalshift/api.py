"""`fit`: from observations and environment labels to a model."""

import json
import warnings
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from tqdm import tqdm

from causalshift.config import DEFAULT_METHOD, DEFAULT_RECIPE, FitConfig
from causalshift.discovery.hints import DesignHints
from causalshift.discovery.strength import estimate_edge_strengths
from causalshift.errors import Diverged, HintConflictWarning, UnusedReferenceWarning
from causalshift.limits import EDGE_THRESHOLD
from causalshift.methods import import_method
from causalshift.methods.base import FitContext
from causalshift.methods.design import describe_design
from causalshift.model import Model
from causalshift.optim.checkpoint import Checkpointer, compute_checksum
from causalshift.optim.sampling import EnvironmentBatchSampler, create_validation_mask
from causalshift.utils.devices import isolate_torch_state, resolve_device
from causalshift.utils.temporal import assign_series
from causalshift.validation import ValidatedInputs, prepare_inputs


def _get_versions() -> dict[str, str]:
    return {name: version(name) for name in ("causalshift", "torch", "numpy", "scipy")}


def create_context(
    inputs: ValidatedInputs,
    config: FitConfig,
    device: torch.device,
    checkpoint: str | Path | None,
    progress_bar: tqdm,
) -> FitContext:
    """Return what a method receives for `inputs` and `config`, with its tensors on `device`."""
    dtype = torch.uint8 if inputs.model_x.dtype == np.uint8 else torch.float32
    x = torch.as_tensor(inputs.model_x, dtype=dtype, device=device)
    validation_mask = create_validation_mask(inputs.env, inputs.groups, config.seed)
    hints = DesignHints(inputs.control_index, inputs.target_names)

    def report_step(stage_name: str) -> None:
        progress_bar.set_postfix_str(stage_name, refresh=False)
        progress_bar.update()

    if checkpoint is None:
        checkpointer = Checkpointer(report_step)
    else:
        key = {
            "data": compute_checksum([x, torch.tensor(inputs.env), torch.tensor(validation_mask)]),
            "input_shape": inputs.center.shape,
            "references": inputs.reference_indices,
            "hints": asdict(hints),
            "settings": asdict(config),
            "device": device.type,
            "versions": _get_versions(),
        }
        checkpointer = Checkpointer(report_step, Path(checkpoint), json.dumps(key))
    return FitContext(
        x,
        inputs.center.shape,
        inputs.modality,
        inputs.env,
        validation_mask,
        inputs.reference_indices,
        config,
        checkpointer,
        series=assign_series(x, inputs.env, inputs.groups),
        hints=hints,
    )


def fit(
    x: Any,
    env: Any,
    latents: int | Literal["auto"],
    *,
    layer: str | None = None,
    method: str = DEFAULT_METHOD,
    recipe: str = DEFAULT_RECIPE,
    mechanism: str = "auto",
    noise: str = "auto",
    reference: Any = None,
    control: Any = None,
    targets: Any = None,
    groups: Any = None,
    seed: int = 0,
    device: str = "auto",
    effort: float = 1.0,
    epochs: int | None = None,
    checkpoint: str | Path | None = None,
    progress: bool = True,
) -> Model:
    """Recover latent causal variables and their graph.

    Args:
        x: Observations (row, column), as an array, data frame, tensor, SciPy sparse matrix or
            AnnData; keypoints (row, point, 2 or 3); or images (row, height, width[, channel]).
            For the last two, the papers' methods use their Mixer or convolutional networks.
            Counts are transformed, irrelevant columns are dropped, and sentinels, gross outliers
            and the masked cells of a `numpy.ma` array are treated as missing. A wide sparse
            matrix is reduced to its principal components. See `Model.preprocessing`.
        env: An environment label of any type per row; or the name of a column of the data frame
            `x`, or of the `obs` of the AnnData `x`.
        latents: The number of latents, or "auto" to estimate it.
        layer: The layer of the AnnData `x`. By default its `X` is used.
        method: "flow", this project's estimator, or one of the papers': "mlp", "polynomial",
            "linear", "ivae", "beta_vae" or "vae".
        recipe: How one of the papers' methods is trained: "improved" or "published".
        mechanism: For "flow": "auto", "mlp", "polynomial" or "linear".
        noise: "auto", "gaussian", "gamma" or "beta". Only "flow" selects; others use Gaussian.
        reference: Labels of environments, in each of which one latent has no parents. The
            baselines and the published recipe cannot use them.
        control: The label of the environment that perturbs nothing. By default it is estimated.
        targets: Maps labels to the name, or names, of the latents that those environments
            perturb. Equal names mean the same latent. By default they are estimated.
        groups: Labels, given like `env`. Rows that share one within an environment are held out
            together. By default a contiguous tenth of each environment is.
        seed: Determines the result, on one machine with the same library versions.
        device: "auto", "cpu", "cuda" or "cuda:N".
        effort: Multiplies the number of training steps.
        epochs: For the papers' methods, a fixed number of passes over x in the last stage.
        checkpoint: A file that is saved every 30 seconds, and deleted at the end. The same call
            resumes from it, and on a CPU gives the result of an uninterrupted fit.
        progress: Whether to show the step count and the stage on standard error.

    Returns:
        The fitted model, on the CPU.

    Raises:
        ValueError: If an argument is invalid.
        UnsupportedTypeError: If `x` has any other type.
        Diverged: If every restart diverges.

    Warns:
        CorruptCellWarning: If `x` has sentinels, gross outliers or masked cells.
        HintConflictWarning: If the data contradict `control` or `targets`.
        LatentCountWarning: If `latents` is "auto", and the data show no clear number.
        UnusedReferenceWarning: If the fit cannot use an environment in `reference`.
    """
    # Invalid settings are reported before the preprocessing, which determines `latents`.
    config = FitConfig(1, method, recipe, mechanism, noise, seed, effort, epochs)
    inputs = prepare_inputs(
        x, env, latents, reference, groups, control, targets, layer=layer, progress=progress
    )
    config = replace(config, latents=inputs.latent_count)
    return fit_inputs(inputs, config, device, checkpoint, progress)


def fit_inputs(
    inputs: ValidatedInputs,
    config: FitConfig,
    device: str = "auto",
    checkpoint: str | Path | None = None,
    progress: bool = True,
) -> Model:
    """Fit to the preprocessed `inputs` with `config`. The other arguments are those of `fit`."""
    method, torch_device = config.method, resolve_device(str(device))
    progress_bar = tqdm(desc=f"fitting {method}", unit=" steps", disable=not progress, leave=False)
    with isolate_torch_state(config.seed, torch_device), progress_bar:
        context = create_context(inputs, config, torch_device, checkpoint, progress_bar)
        try:
            result = import_method(method).fit_estimator(context)
        except Diverged as error:
            raise Diverged(f"{method} with seed {config.seed}: {error}") from None
        estimator = result.estimator.requires_grad_(False)
        sampler = EnvironmentBatchSampler(context.x, context.env, series=context.series)
        strengths = estimate_edge_strengths(estimator.encode, estimator.compute_effect, sampler)
        strength = strengths.mean.cpu().numpy()
        design = describe_design(
            context, result, strengths.mean > EDGE_THRESHOLD, inputs.environments
        )

    for conflict in design["hint_conflicts"]:
        warnings.warn(conflict, HintConflictWarning, 3)
    for label, reason in design["unused_reference"].items():
        warnings.warn(f"reference {label!r} is unused: {reason}", UnusedReferenceWarning, 3)
    seconds, cpu_seconds = context.checkpointer.elapsed_seconds
    info = {
        "settings": asdict(config),
        **design,
        "mechanism": result.mechanism,
        "noise": result.noise_family,
        "held_out": result.validation_loss,
        "diverged": result.diverged_count,
        **result.details,
        "preprocessing": inputs.preprocessor.report.summarize(),
        "device": torch_device.type,
        "seconds": seconds,
        "cpu_seconds": cpu_seconds,
        "versions": _get_versions(),
    }
    if (estimate := inputs.latent_estimate) and estimate.count == config.latents:
        info["latent_estimate"] = asdict(estimate) | {"statement": estimate.describe()}
    context.checkpointer.delete_file()
    return Model(
        estimator.cpu(),
        inputs.environments,
        inputs.center,
        inputs.scale,
        strength,
        info,
        inputs.preprocessor,
        inputs.column_names,
        inputs.layer,
    )
