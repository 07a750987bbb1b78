"""Fit one of the papers' methods: the `MethodModule` that the registry names."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from causalshift.config import Modality
from causalshift.discovery.orders import get_causal_order
from causalshift.methods.base import FitContext, TrainingResult
from causalshift.methods.candidate import find_best_restart, select_restarts
from causalshift.methods.images import project_images
from causalshift.methods.vae.estimator import VAE, VAE_CLASSES
from causalshift.methods.vae.hyperparameters import IMPROVED, PUBLISHED, VARIANTS
from causalshift.methods.vae.initialization import (
    distill_networks,
    initialize_prior_parameters,
    normalize_latents,
)
from causalshift.methods.vae.mechanisms import MaskedMLPMechanism
from causalshift.methods.vae.objective import (
    get_batch_row_count,
    train_final_stage,
    train_objective,
    train_published_stage,
)
from causalshift.methods.vae.warmup import run_warmup
from causalshift.nn.autoencoder import Autoencoder
from causalshift.optim.loop import Stage


def get_estimator_class(config: dict[str, Any]) -> type[VAE]:
    """Return the class for the noise family in `config`."""
    return VAE_CLASSES[config["noise"]]


def _build_model(
    context: FitContext,
    autoencoder: Autoencoder,
    noise_family: str,
    parent_mask: Tensor,
    l1_weight: float = IMPROVED.l1_weight,
) -> VAE:
    method, use_embedding = context.config.method, context.config.recipe == "improved"
    parent_mask = parent_mask.cpu() & (VARIANTS[method].mechanism is not None)
    environment_count = int(context.env.max()) + 1
    return VAE_CLASSES[noise_family](
        autoencoder, method, noise_family, parent_mask, environment_count, use_embedding, l1_weight
    ).to(context.x.device)


def build_published_model(context: FitContext, noise_family: str) -> VAE:
    """Return a random model for `context` and `noise_family`, in a fixed order with all edges."""
    latent_count = context.latent_count
    autoencoder = Autoencoder(1, context.input_shape, latent_count, False, context.modality)
    parent_mask = torch.ones(latent_count, latent_count, dtype=torch.bool).tril(-1)
    l1_weight = (
        VARIANTS[context.config.method].published_l1_weight
        if noise_family == "gaussian"
        else PUBLISHED.non_gaussian_l1_weight
    )
    return _build_model(context, autoencoder, noise_family, parent_mask, l1_weight)


def _train_unconditional(context: FitContext, noise_family: str) -> VAE:
    """VAE and β-VAE have no warm-up, since it would show them the environment."""
    sampler, _ = context.create_samplers(context.x)
    x = sampler.sample_evenly(IMPROVED.initialization_row_count).x.flatten(1)
    latent_count = context.latent_count
    # With a learned decoder noise, any β above 1 leads to posterior collapse.
    autoencoder = Autoencoder.from_pca(
        IMPROVED.restart_count, x, latent_count, False, context.initial_subspace
    ).to(x.device)
    parent_mask = torch.zeros(latent_count, latent_count, dtype=torch.bool, device=x.device)
    normalize_latents(autoencoder, x[:, None], parent_mask, noise_family)
    model = _build_model(context, autoencoder, noise_family, parent_mask)
    train_final_stage(context, model, IMPROVED.unconditional)
    return model


def _train_after_warmup(context: FitContext, noise_family: str) -> tuple[VAE, int, Tensor]:
    """Return the model, the number of restarts that diverged, and the reference mask."""
    trainer, candidate = run_warmup(context, noise_family)
    autoencoder, batch = candidate.encoder, trainer.structure.large_batch
    assert isinstance(autoencoder, Autoencoder)
    graph = candidate.graphs[0]
    order = get_causal_order(graph)
    parent_mask = graph[order][:, order].T
    autoencoder.compose_linear(torch.eye(len(order), device=graph.device)[order])
    normalize_latents(autoencoder, batch.x, parent_mask, noise_family)
    model = _build_model(context, autoencoder, noise_family, parent_mask)
    reference_mask = candidate.causal_prior.reference_mask[:, order]
    model.has_reference = reference_mask.any(-1)
    initialize_prior_parameters(model, batch)

    # The new parameters train first, so that their errors do not distort the networks.
    new_modules = nn.ModuleList([autoencoder.posterior_head, model.noise_parameters])
    if isinstance(model.mechanism, MaskedMLPMechanism):
        new_modules.append(model.mechanism)
    for network in (autoencoder.encoder, autoencoder.decoder):
        network.requires_grad_(False)
    stage = Stage("objective: prior", model.variant.prior_steps, IMPROVED.prior_learning_rate)
    train_objective(context, model, context.scale_stage(stage), new_modules)
    train_final_stage(context, model.requires_grad_(True), IMPROVED.final)
    return model, trainer.selector.diverged_count, reference_mask[0]


@torch.no_grad()
def _select_result(
    context: FitContext, model: VAE, diverged_count: int = 0, reference_mask: Tensor | None = None
) -> TrainingResult:
    sampler, validation_sampler = context.create_samplers(context.x)
    losses = model.compute_loss(validation_sampler.sample_evenly(), sampler.row_counts)
    best_index = find_best_restart(losses)
    return TrainingResult(
        select_restarts(model, best_index),
        model.variant.mechanism or "none",
        model.noise_family,
        float(losses[best_index]),
        diverged_count + int((~losses.isfinite()).sum()),
        reference_mask=reference_mask,
    )


def _fit_improved_on_vectors(context: FitContext, noise_family: str) -> TrainingResult:
    if VARIANTS[context.config.method].uses_environment:
        return _select_result(context, *_train_after_warmup(context, noise_family))
    return _select_result(context, _train_unconditional(context, noise_family))


def fit_estimator(context: FitContext) -> TrainingResult:
    """Train the method and recipe that the settings name.

    On keypoints and images, the improved recipe first runs on MLPs, which are then distilled into
    the paper's networks.

    Args:
        context: The data and settings.

    Returns:
        A `VAE`, and its validation loss.
    """
    noise_family = "gaussian" if context.config.noise == "auto" else context.config.noise
    if context.config.recipe == "published":
        model = build_published_model(context, noise_family)
        details = train_published_stage(context, model)
        return replace(_select_result(context, model), details=details)
    if context.modality is Modality.VECTOR:
        return _fit_improved_on_vectors(context, noise_family)
    is_image = context.modality is Modality.IMAGE
    vector_context = project_images(context)[1] if is_image else context.replace_vectors(context.x)
    teacher = _fit_improved_on_vectors(vector_context.replace_config(epochs=None), noise_family)
    assert isinstance(teacher.estimator, VAE)
    model = teacher.estimator
    distill_networks(model, context, vector_context.x, max(1, get_batch_row_count(context) // 2))
    train_final_stage(context, model, IMPROVED.final_images if is_image else IMPROVED.final)
    return _select_result(context, model, teacher.diverged_count)
