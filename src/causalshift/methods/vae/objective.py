"""Train a `VAE` under the papers' objective."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from torch import nn

from causalshift.config import Modality
from causalshift.methods.base import FitContext
from causalshift.methods.vae.estimator import VAE
from causalshift.methods.vae.hyperparameters import (
    IMPROVED,
    OBJECTIVE,
    PUBLISHED,
    PublishedHyperparameters,
)
from causalshift.optim.early_stopping import (
    EARLY_STOPPING,
    EarlyStopping,
    EarlyStoppingHyperparameters,
)
from causalshift.optim.loop import Stage, train_model


def get_batch_row_count(context: FitContext) -> int:
    """Return the number of rows per environment in a batch of the data in `context`."""
    is_image = context.modality is Modality.IMAGE
    return OBJECTIVE.image_training_row_count if is_image else OBJECTIVE.training_row_count


def train_objective(
    context: FitContext,
    model: VAE,
    stage: Stage,
    trainable: nn.Module | None = None,
    environment_count: int | None = None,
    stopping_options: EarlyStoppingHyperparameters | None = None,
) -> EarlyStopping | None:
    """Train a model in place.

    Args:
        context: The fit.
        model: Provides the loss.
        stage: Its step count is already scaled.
        trainable: The part of `model` to train. None means all.
        environment_count: Environments per batch. None means the sampler's default.
        stopping_options: None disables early stopping.

    Returns:
        The state of early stopping, if it is enabled.
    """
    sampler, validation_sampler = context.create_samplers(context.x)
    row_count, early_stopping = get_batch_row_count(context), None
    if stopping_options:
        compute_loss = partial(
            model.compute_loss, validation_sampler.sample_evenly(), sampler.row_counts
        )
        column_count = min(context.x.shape[1], OBJECTIVE.max_tolerance_column_count)
        early_stopping = EarlyStopping(
            model, compute_loss, column_count, stage.step_count, stopping_options
        )
    train_model(
        trainable or model,
        lambda: model.compute_loss(
            sampler.sample(row_count, environment_count), sampler.row_counts
        ),
        stage,
        early_stopping=early_stopping,
        checkpointer=context.checkpointer,
    )
    return early_stopping


def _train_epochs(
    context: FitContext, model: VAE, stage: Stage, epochs: int, environment_count: int | None = None
) -> None:
    sampler, _ = context.create_samplers(context.x)
    batch_size = get_batch_row_count(context) * (
        environment_count or sampler.environments_per_batch
    )
    stage = replace(
        stage, step_count=math.ceil(epochs * int(sampler.row_counts.sum()) / batch_size)
    )
    train_objective(context, model, stage, environment_count=environment_count)


def train_final_stage(context: FitContext, model: VAE, stage: Stage) -> None:
    """Train `model` for the `epochs` of `context`, else until early stopping, else for `stage`."""
    if context.config.epochs:
        _train_epochs(context, model, stage, context.config.epochs)
    elif context.uses_early_stopping:
        stage = context.scale_stage(replace(stage, step_count=IMPROVED.max_early_stopping_steps))
        train_objective(context, model, stage, stopping_options=EARLY_STOPPING)
    else:
        train_objective(context, model, context.scale_stage(stage))


def train_published_stage(
    context: FitContext, model: VAE, options: PublishedHyperparameters = PUBLISHED
) -> dict[str, Any]:
    """Train `model` with `options`: for the `epochs` of `context`, or else to a plateau.

    Returns:
        Entries of `Model.info`: the validation curve, and whether it has reached a plateau.
    """
    if context.config.epochs:
        _train_epochs(
            context, model, options.stage, context.config.epochs, options.environment_count
        )
        return {}
    # More effort requires a longer plateau, or it would change only the step limit.
    check_count = context.scale_step_count(options.plateau.max_checks_without_improvement)
    length_factor = max(1, options.max_length_factor * min(1, context.config.effort))
    stage = replace(options.stage, step_count=round(length_factor * options.stage.step_count))
    early_stopping = train_objective(
        context,
        model,
        context.scale_stage(stage),
        environment_count=options.environment_count,
        stopping_options=replace(options.plateau, max_checks_without_improvement=check_count),
    )
    assert early_stopping is not None
    indices = early_stopping.losses.isfinite().nonzero().flatten()
    return {
        "validation_steps": (indices * options.plateau.validation_interval).tolist(),
        "validation_losses": early_stopping.losses[indices].tolist(),
        "converged": bool(early_stopping.stop_step.isfinite()),
    }
