"""Time one training step: eager, traced, and traced with stacked restarts."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from causalshift.config import FitConfig
from causalshift.data.synthetic import generate
from causalshift.method_registry import METHODS, get_method_spec
from causalshift.methods.base import FitContext
from causalshift.methods.flow import training as flow_training
from causalshift.methods.hyperparameters import CandidateStage
from causalshift.methods.trainer import StageTrainer
from causalshift.methods.vae import training as vae_training
from causalshift.methods.vae.estimator import VAE
from causalshift.methods.vae.hyperparameters import OBJECTIVE, PUBLISHED, VARIANTS
from causalshift.nn.autoencoder import Autoencoder
from causalshift.nn.bijection import Bijection
from causalshift.optim.checkpoint import Checkpointer
from causalshift.optim.loop import train_model
from causalshift.optim.tracing import MIN_TRACED_CALL_COUNT
from causalshift.utils.devices import isolate_torch_state
from causalshift.validation import ValidatedInputs, prepare_inputs

LATENT_COUNT = 5
STACKED_RESTART_COUNT = 8
ROUND_COUNT = 5
WARMUP_STEP_COUNT = 19  # not timed: they record the trace, and update preconditioners more often


class StepMode(NamedTuple):
    """The length and the restarts of a timed stage. Its length determines whether it is traced."""

    step_count: int
    restart_count: int


STEP_MODES = {
    "eager": StepMode(MIN_TRACED_CALL_COUNT - 1, 1),
    "replayed": StepMode(WARMUP_STEP_COUNT + 60, 1),
    f"replayed, {STACKED_RESTART_COUNT} stacked": StepMode(
        WARMUP_STEP_COUNT + 40, STACKED_RESTART_COUNT
    ),
}


class BenchmarkStage(NamedTuple):
    """An untrained model, and a function that trains it in place for a number of steps."""

    model: nn.Module
    run_steps: Callable[[int], None]


@cache
def _generate_inputs() -> ValidatedInputs:
    dataset = generate("additive", LATENT_COUNT, "smooth", seed=0)
    return prepare_inputs(dataset.x, dataset.env, LATENT_COUNT)


def _build_flow_stage(context: FitContext, restart_count: int) -> BenchmarkStage:
    """A bijection under MLP mechanisms on a chain graph."""
    trainer = StageTrainer(context, context.x, Bijection)
    candidate = trainer.create_candidate(restart_count)
    chain_graph = torch.ones(LATENT_COUNT - 1, dtype=torch.bool).diag(1)
    graphs = chain_graph.expand(restart_count, -1, -1).to(context.x.device)
    trainer.structure.set_prior(candidate, "mlp", graphs)

    def run_steps(step_count: int) -> None:
        trainer.train_stage(candidate, CandidateStage("benchmark", step_count))

    return BenchmarkStage(candidate, run_steps)


def _build_vae_stage(context: FitContext, restart_count: int) -> BenchmarkStage:
    """The published recipe, with Gaussian noise."""
    method, (sampler, _) = context.config.method, context.create_samplers(context.x)
    parent_mask = torch.ones(LATENT_COUNT, LATENT_COUNT, dtype=torch.bool).tril(-1)
    parent_mask &= VARIANTS[method].mechanism is not None
    autoencoder = Autoencoder(restart_count, context.input_shape, LATENT_COUNT, learns_noise=False)
    model = VAE(
        autoencoder, method, "gaussian", parent_mask, len(sampler.env), use_embedding=False
    ).to(context.x.device)

    def compute_loss() -> Tensor:
        batch = sampler.sample(OBJECTIVE.training_row_count, PUBLISHED.environment_count)
        return model.compute_loss(batch, sampler.row_counts)

    def run_steps(step_count: int) -> None:
        stage = replace(PUBLISHED.stage, step_count=step_count)
        train_model(model, compute_loss, stage, checkpointer=context.checkpointer)

    return BenchmarkStage(model, run_steps)


# By `MethodSpec.module`. A method in another module has no step benchmark until it is added here.
STAGE_BUILDERS = {
    flow_training.__name__: _build_flow_stage,
    vae_training.__name__: _build_vae_stage,
}
TIMED_METHODS = [method for method, spec in METHODS.items() if spec.module in STAGE_BUILDERS]


def build_stage(
    method: str, restart_count: int, device: torch.device, checkpointer: Checkpointer
) -> BenchmarkStage:
    """Build a typical training stage on synthetic data.

    Args:
        method: One of `TIMED_METHODS`.
        restart_count: The number of stacked models.
        device: Where the model and the data are.
        checkpointer: Is notified of each step.

    Returns:
        The model, and the function that trains it.
    """
    inputs = _generate_inputs()
    context = FitContext(
        x=torch.as_tensor(inputs.model_x, dtype=torch.float32, device=device),
        input_shape=inputs.center.shape,
        modality=inputs.modality,
        env=inputs.env,
        validation_mask=np.arange(len(inputs.env)) % 10 == 0,
        reference_indices=[],
        config=FitConfig(LATENT_COUNT, method),
        checkpointer=checkpointer,
    )
    return STAGE_BUILDERS[get_method_spec(method).module](context, restart_count)


def _measure_milliseconds(method: str, mode: StepMode, device: torch.device) -> float:
    timestamps: list[float] = []
    read_clock = time.perf_counter if device.type == "cuda" else time.process_time

    def record_timestamp(stage_name: str) -> None:
        if device.type == "cuda" and len(timestamps) + 1 in (WARMUP_STEP_COUNT, mode.step_count):
            torch.cuda.synchronize(device)
        timestamps.append(read_clock())

    with isolate_torch_state(0, device):
        stage = build_stage(method, mode.restart_count, device, Checkpointer(record_timestamp))
        stage.run_steps(mode.step_count)
    seconds = timestamps[-1] - timestamps[WARMUP_STEP_COUNT - 1]
    return 1000 * seconds / (mode.step_count - WARMUP_STEP_COUNT) / mode.restart_count


def measure_step_times(method: str, device: torch.device) -> dict[str, float]:
    """Time a step on one thread. The modes are interleaved, since a machine's speed drifts.

    Args:
        method: One of `TIMED_METHODS`.
        device: Where to train.

    Returns:
        For each key of `STEP_MODES`, the median milliseconds per step and restart.
    """
    rounds = [
        [_measure_milliseconds(method, mode, device) for mode in STEP_MODES.values()]
        for _ in range(ROUND_COUNT)
    ]
    return dict(zip(STEP_MODES, np.median(rounds, 0).tolist(), strict=True))
