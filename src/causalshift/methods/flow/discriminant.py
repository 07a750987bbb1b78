"""Select the projection that best predicts the environment on the validation rows."""

import math
from copy import deepcopy

import torch
from torch import Tensor, nn

from causalshift.methods.base import FitContext
from causalshift.methods.candidate import select_restarts
from causalshift.methods.flow.hyperparameters import PROJECTION
from causalshift.nn.discriminant import (
    EXTRA_FEATURE_COUNT,
    DiscriminantNetwork,
    SmoothDecoder,
    compute_classification_losses,
)
from causalshift.optim.loop import Stage, train_model
from causalshift.optim.sampling import SAMPLING
from causalshift.utils.linalg import compute_principal_axes, compute_whitening


def _find_changing_directions(whitened: Tensor, count: int) -> Tensor:
    """Directional regression (Li and Wang 2007): where means and covariances change most.

    `whitened` is (component, environment, row), and the result is (component, count).
    """
    by_environment = whitened.transpose(0, 1)
    means = by_environment.mean(-1).T
    moments = by_environment @ by_environment.mT / whitened.shape[-1]
    changes = moments - moments.mean(0)
    kernel = torch.einsum("eij,ejk->ik", changes, changes) + means @ means.T
    return compute_principal_axes(kernel, count)[1]


def _measure_unexplained_std(components: Tensor, latent_count: int) -> float:
    """Return how far `components` (row, component) are from being a function of the top ones.

    That is the largest standard deviation that a regression on random Fourier features leaves,
    relative to the smallest of the top components. It is large under folds, nuisance or noise.
    """
    rows = components[:: max(1, len(components) // PROJECTION.regression_row_count)].double().cpu()
    top, minor = rows.tensor_split([latent_count], 1)
    stds = top.std(0)
    feature_count = min(PROJECTION.fourier_feature_count, len(rows) // 10)
    generator = torch.Generator().manual_seed(0)
    frequencies = torch.randn(latent_count, feature_count // 2, generator=generator) / 2
    angles = top / stds @ frequencies.double()
    features = torch.cat([top, angles.cos(), angles.sin()], 1)
    gram = features.T @ features + 1e-3 * torch.eye(features.shape[1])
    residual = minor - features @ torch.linalg.solve(gram, features.T @ minor)
    return float(torch.linalg.matrix_norm(residual, 2) / len(rows) ** 0.5 / stds[-1])


def _sum_squared_weights(module: nn.Module) -> Tensor:
    return torch.stack([weight.square().sum((1, 2)) for weight in module.parameters()]).sum(0)


def _compute_autoencoding_loss(decoder: SmoothDecoder, h: Tensor, components: Tensor) -> Tensor:
    """The loss of reconstructing `components` (component, row) from `h` (restart, latent, row)."""
    error = (decoder(h) - components).square().sum(1).mean(-1)
    # Without a fixed scale, a larger h would allow smaller decoder weights, and cancel their decay.
    moments = nn.functional.pad(h, (0, 0, 0, 1), value=1)
    moments = moments @ moments.mT / h.shape[-1] - torch.eye(moments.shape[1], device=h.device)
    return (
        PROJECTION.reconstruction_weight * error
        + PROJECTION.decoder_weight_decay * _sum_squared_weights(decoder.residual)
        + PROJECTION.whitening_weight * moments.square().sum((1, 2))
    )


class DiscriminantSelector:
    """Trains projections of increasing flexibility, and keeps each only if it is clearly better.

    Args:
        context: The fit.
        components: Its centered principal components by descending variance, (row, component).
    """

    def __init__(self, context: FitContext, components: Tensor) -> None:
        self.context, self.components = context, components
        self.sampler, validation_sampler = context.create_samplers(components)
        # Each environment is one class, so few environments get more rows instead of repetitions.
        self.class_count = min(len(self.sampler.env), SAMPLING.max_environments_per_batch)
        self.row_factor = max(1, SAMPLING.min_environments_per_batch / self.class_count)
        row_count = round(PROJECTION.statistics_row_count * self.row_factor)
        self.training_batch = self.sampler.sample_evenly(row_count)
        self.validation_batch = validation_sampler.sample_evenly(row_count)

    def select_network(self) -> DiscriminantNetwork | None:
        """Return one restart, or None if the top principal components are as good as any."""
        network = self._create_network()
        principal = select_restarts(network, torch.ones(PROJECTION.autoencoder_count).long())
        self._train_network(network, PROJECTION.linear)
        losses = self._compute_validation_losses(network)
        best_index = 1 + losses[1:].mean(-1).nan_to_num(torch.inf).argmin(0, keepdim=True)
        candidates = [select_restarts(network, best_index)]
        latent_count, min_gain = self.context.latent_count, PROJECTION.min_relative_gain
        if _measure_unexplained_std(self.components, latent_count) < PROJECTION.max_unexplained_std:
            # The top components can have lost only a latent of very small variance. Lesser gains
            # come from undoing the mixing, which the bijection does more precisely.
            min_gain = max(min_gain, PROJECTION.min_relative_gain_if_injective / latent_count)
        else:
            nonlinear = select_restarts(network, best_index)
            candidates.append(self._select_nonlinear_network(nonlinear, principal))
        # If the principal components are Gaussian in each environment, a head only overfits.
        network.uses_head = False
        baselines = losses[0], self._compute_validation_losses(network)[0]
        selected, selected_losses = None, min(baselines, key=lambda values: float(values.mean()))
        for candidate in candidates:
            candidate_losses = self._compute_validation_losses(candidate)[0]
            if self._is_improvement(selected_losses, candidate_losses, min_gain):
                selected, selected_losses = candidate, candidate_losses
        return selected

    def _select_nonlinear_network(
        self, network: DiscriminantNetwork, principal: DiscriminantNetwork
    ) -> DiscriminantNetwork:
        """Train `network` on as a classifier and `principal` as autoencoders. Return the best."""
        network.add_residual_encoder()
        self._train_network(network, PROJECTION.nonlinear)
        return min(
            [network, *self._train_autoencoders(principal)],
            key=lambda model: float(self._compute_validation_losses(model).mean().nan_to_num(1e9)),
        )

    def _train_autoencoders(self, network: DiscriminantNetwork) -> list[DiscriminantNetwork]:
        """Also reconstruct x, which has more information on the latents than a few labels have.

        That holds where x has no other variation. The head is added late, since with it a
        projection that is not injective is a local optimum.
        """
        network.add_residual_encoder()
        decoder = SmoothDecoder(network.initial_matrices.pinverse()).to(self.components.device)
        network.uses_head = False
        self._train_network(network, PROJECTION.autoencoder_restarts, decoder)
        best_index = self._compute_validation_losses(network).mean(-1).argsort()[:1]
        network, decoder = (
            select_restarts(network, best_index),
            select_restarts(decoder, best_index),
        )
        self._train_network(network, PROJECTION.autoencoding, decoder)
        without_head, network.uses_head = deepcopy(network), True
        self._train_network(network, PROJECTION.autoencoding_with_head, decoder)
        return [without_head, network]

    def _create_network(self) -> DiscriminantNetwork:
        """The restarts: fixed principal components, then two trainable starting points."""
        latent_count, stds = self.context.latent_count, self.components.std(0)
        principal = torch.eye(len(stds)).to(stds)[:latent_count]
        whitened = self.training_batch.x / stds[:, None, None]
        changing = _find_changing_directions(whitened, latent_count).T / stds
        matrices = [
            compute_whitening((matrix * stds) @ (matrix * stds).T)[0] @ matrix
            for matrix in (principal, principal, changing)
        ]
        # Whitened only down to a floor, so that the smallest components are not amplified.
        linear_scale = (stds.square() + PROJECTION.whitening_floor**2).rsqrt()
        is_trainable = torch.arange(len(matrices), device=stds.device) > 0
        return DiscriminantNetwork(torch.stack(matrices), is_trainable, linear_scale).to(
            stds.device
        )

    def _train_network(
        self, network: DiscriminantNetwork, stage: Stage, decoder: SmoothDecoder | None = None
    ) -> None:
        row_count = max(
            round(PROJECTION.min_class_row_count * self.row_factor),
            PROJECTION.class_rows_per_feature * (self.context.latent_count + EXTRA_FEATURE_COUNT),
        )

        def compute_loss() -> Tensor:
            components = self.sampler.sample(row_count, self.class_count).x
            h = network.project(components.flatten(1))
            features = network.compute_features(h).unflatten(2, components.shape[1:])
            loss = compute_classification_losses(features, features).mean(-1)
            if encoder := network.residual_encoder:
                loss = loss + PROJECTION.weight_decay * _sum_squared_weights(encoder)
            if decoder:
                loss = loss + _compute_autoencoding_loss(decoder, h, components.flatten(1))
            return loss

        model = nn.ModuleList([network, decoder]) if decoder else network
        stage = self.context.scale_stage(stage)
        train_model(model, compute_loss, stage, checkpointer=self.context.checkpointer)

    @torch.no_grad()
    def _compute_validation_losses(self, network: DiscriminantNetwork) -> Tensor:
        """Return (restart, block): one block per environment, or several if there are few.

        Chunks of environments keep the cost linear.
        """
        chunk_count = -(-len(self.sampler.env) // SAMPLING.max_environments_per_batch)
        chunks = (
            batch.x.tensor_split(chunk_count, 1)
            for batch in (self.validation_batch, self.training_batch)
        )
        block_count = min(round(self.row_factor), self.validation_batch.x.shape[-1])
        losses = []
        for validation, training in zip(*chunks, strict=True):
            blocks, features = network(validation).tensor_split(block_count, -1), network(training)
            block_losses = [compute_classification_losses(block, features) for block in blocks]
            losses.append(torch.stack(block_losses, -1))
        return torch.cat(losses, 1).flatten(1)

    def _is_improvement(
        self, old_losses: Tensor, new_losses: Tensor, min_relative_gain: float
    ) -> bool:
        """Blocks are the units of the standard error, since their rows may be dependent."""
        weights = self.training_batch.environment_weights
        weights = weights.repeat_interleave(len(new_losses) // len(weights))
        gains, weights = old_losses - new_losses, weights / weights.sum()
        gain = gains @ weights
        standard_error = ((gains - gain) * weights).norm()
        information = (math.log(self.class_count) - new_losses @ weights).clamp(min=0)
        min_gain = min_relative_gain * information
        return bool(gain > min_gain + PROJECTION.standard_error_multiplier * standard_error)
