"""Fit the projection from x to one coordinate per latent, and its decoder."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from causalshift.config import Modality
from causalshift.methods.base import FitContext
from causalshift.methods.flow.discriminant import DiscriminantSelector
from causalshift.methods.flow.hyperparameters import PROJECTION
from causalshift.methods.images import project_images
from causalshift.nn.autoencoder import Autoencoder
from causalshift.nn.discriminant import DiscriminantNetwork
from causalshift.nn.layers import BatchedMLP
from causalshift.nn.projection import Projection
from causalshift.optim.loop import Stage, train_model
from causalshift.utils.linalg import compute_principal_axes, compute_whitening
from causalshift.utils.rng import fork_seeded_rng


class ProjectionResult(NamedTuple):
    """What `fit_projection` returns."""

    projection: Projection
    x: Tensor  # (row, latent): the projection of every row, centered and whitened
    kind: str  # "pca", "linear" or "nonlinear"


@torch.no_grad()
def _convert_network(network: DiscriminantNetwork, component_map: Tensor, x: Tensor) -> Projection:
    """Fold `component_map` (component, column) and the output's whitening into the weights."""
    h = network.project(component_map @ x.T)[0]
    mean = h.mean(1, keepdim=True)
    whitening = compute_whitening(h.cov().view(len(h), -1))[0]
    if encoder := network.residual_encoder:
        weight, bias = encoder.input_layer.augmented_weight.split([len(component_map), 1], -1)
        encoder.input_layer.augmented_weight = nn.Parameter(
            torch.cat([weight @ component_map, bias], -1)
        )
        output_weight = encoder.output_layer.augmented_weight
        output_weight[..., -1:] -= mean
        output_weight.copy_(whitening @ output_weight)
        encoder.requires_grad_(False)
    projection_matrix = whitening @ network.compute_matrices() @ component_map
    reconstruction_matrix = x.T @ (whitening @ (h - mean)).T / (len(x) - 1)  # least squares
    return Projection(projection_matrix, reconstruction_matrix[None], encoder)


def _select_projection(context: FitContext) -> tuple[Projection, str]:
    x, latent_count = context.x, context.latent_count
    variances, axes = compute_principal_axes(x.double().T @ x.double() / len(x))
    rank = int((variances > PROJECTION.min_relative_variance * variances[-1]).sum())
    stds, top_axes = variances[-latent_count:].sqrt(), axes[:, -latent_count:]
    if rank > latent_count:
        component_count = min(rank, PROJECTION.max_component_count)
        component_map = (axes[:, -component_count:].flip(1).T / stds.mean()).float()
        # Its own random stream, so that a rejected projection has no effect on the fit.
        with fork_seeded_rng(context.config.seed, x.device):
            network = DiscriminantSelector(context, x @ component_map.T).select_network()
        if network:
            kind = "nonlinear" if network.residual_encoder else "linear"
            return _convert_network(network, component_map, x), kind
    return Projection((top_axes / stds).T[None].float(), (top_axes * stds)[None].float()), "pca"


def _reconstruct(projection: Projection, x: Tensor) -> Tensor:
    """Encode and decode `x` (column, ...)."""
    return projection.inverse_transform(projection.transform(x)[None])[0]


def _train_reconstruction(
    context: FitContext, projection: Projection, trainable: nn.Module, stage: Stage
) -> None:
    """Train `trainable`, a part of `projection`, to minimize the squared error of x."""
    sampler, _ = context.create_samplers(context.x)

    def compute_loss() -> Tensor:
        x = sampler.sample(PROJECTION.decoder_row_count).x
        return (_reconstruct(projection, x) - x).square().mean()[None]

    trainable.requires_grad_(True)
    train_model(
        trainable, compute_loss, context.scale_stage(stage), checkpointer=context.checkpointer
    )
    trainable.requires_grad_(False)


def _fit_image_autoencoder(context: FitContext) -> Projection:
    """Train an autoencoder on the principal components of images, which are `context.x`."""
    sampler, _ = context.create_samplers(context.x)
    x = sampler.sample_evenly(PROJECTION.statistics_row_count).x.flatten(1)
    networks = Autoencoder.from_pca(1, x, context.latent_count, subspace=context.initial_subspace)
    matrix = torch.zeros(1, context.latent_count, len(x))  # the networks include the linear part
    projection = Projection(matrix, matrix.mT.clone(), networks.encoder, networks.decoder)
    projection.to(x.device).requires_grad_(False)
    # The decoder trains first, so that the encoder stays as smooth as possible.
    _train_reconstruction(context, projection, networks.decoder, PROJECTION.image_decoder)
    _train_reconstruction(context, projection, projection, PROJECTION.image_autoencoder)
    return projection


def _is_lossless(context: FitContext, autoencoder: Projection, discriminant: Projection) -> bool:
    """Return whether `autoencoder` preserves the validation rows and their `discriminant` output.

    With a nuisance variable, such as a varying background, an autoencoder drops a latent. If that
    latent has little variance, only the whitened output of `discriminant` shows the loss.
    """
    _, validation_sampler = context.create_samplers(context.x)
    x = validation_sampler.sample_evenly(PROJECTION.statistics_row_count).x.flatten(1)
    reconstruction = _reconstruct(autoencoder, x)
    errors = (reconstruction - x).square().sum(0) / x.var(1).sum()
    output_errors = (discriminant.transform(reconstruction) - discriminant.transform(x)).square()
    # Medians, since the tails of the latents dominate the means.
    return bool(
        errors.median() < PROJECTION.max_image_error
        and output_errors.sum(0).median() < PROJECTION.max_discriminant_error
    )


def _add_decoder(context: FitContext, projection: Projection) -> None:
    """Learn the curvature of x over `projection`, for `reconstruct` and `intervene`."""
    column_count = context.x.shape[1]
    decoder = BatchedMLP((1,), context.latent_count, PROJECTION.decoder_width, column_count)
    projection.residual_decoder = decoder.to(context.x.device)
    _train_reconstruction(context, projection, decoder, PROJECTION.decoder)


def fit_projection(context: FitContext) -> ProjectionResult:
    """Fit the projection of the observations in `context`, and return it with its output.

    With as many columns as latents, it only whitens. Images are first reduced to their principal
    components, on which a nearly lossless autoencoder is usually the most precise projection.
    """
    pca = None
    if context.modality is Modality.IMAGE:
        pca, context = project_images(context)
    projection, kind = _select_projection(context)
    if pca:
        with fork_seeded_rng(context.config.seed, context.x.device):
            autoencoder = _fit_image_autoencoder(context)
            if _is_lossless(context, autoencoder, projection):
                projection, kind = autoencoder, "nonlinear"
    if not projection.residual_decoder and context.x.shape[1] > context.latent_count:
        _add_decoder(context, projection)
    x = projection.transform(context.x.T).T
    projection.pca = pca
    return ProjectionResult(projection, x, kind)
