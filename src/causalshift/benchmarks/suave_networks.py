"""The method `linear` with the settings of the first author's code, yuhangliu01/SuaVE.

They contradict both papers, which state three layers and a learning rate of 0.001. So they serve
only to check this project's model, objective and training loop against that code.
"""

import math

import torch
from torch import Tensor, nn

from causalshift.methods.vae.estimator import VAE
from causalshift.methods.vae.mechanisms import EnvironmentEmbedding, PolynomialMechanism
from causalshift.nn.autoencoder import Autoencoder, Posterior
from causalshift.nn.layers import NEGATIVE_SLOPE, BatchedLinear, BatchedMLP

SUAVE_LEARNING_RATE = 0.005
SUAVE_WIDTH = 128


def _create_network(input_size: int, output_size: int) -> BatchedMLP:
    """Return an MLP of four layers, with Xavier's normal initialization."""
    network = BatchedMLP((1,), input_size, SUAVE_WIDTH, output_size)
    extra_layer = BatchedLinear((1,), SUAVE_WIDTH, SUAVE_WIDTH)
    for layer in (*network.children(), extra_layer):
        nn.init.xavier_normal_(layer.get_parameter("augmented_weight")[0, :, :-1])
    layers = nn.Sequential(network.hidden_layer, nn.LeakyReLU(NEGATIVE_SLOPE), extra_layer)
    network.add_module("hidden_layer", layers)
    return network


class _BoundedMechanism(PolynomialMechanism):
    def compute_weights(self, env: Tensor) -> Tensor:
        return super().compute_weights(env).tanh()


class SuaveLinearVAE(VAE):
    """Linear Gaussian latents, without an L1 term, and with prior weights between -1 and 1.

    The posterior has a network of x for its mean, one of x and u for its variances, and one of u
    for its weights.

    Args:
        column_count: The number of columns of x.
        latent_count: The number of latents.
        environment_count: The number of environments.
    """

    def __init__(self, column_count: int, latent_count: int, environment_count: int) -> None:
        autoencoder = Autoencoder(1, (column_count,), latent_count, learns_noise=False)
        autoencoder.encoder = _create_network(column_count, latent_count)
        autoencoder.decoder = _create_network(latent_count, column_count)
        autoencoder.posterior_head = BatchedLinear((1,), SUAVE_WIDTH, 1 + latent_count)
        parent_mask = torch.ones(latent_count, latent_count, dtype=torch.bool).tril(-1)
        super().__init__(
            autoencoder, "linear", "gaussian", parent_mask, environment_count, False, 0
        )
        self.mechanism = _BoundedMechanism(1, parent_mask, environment_count, False, degree=1)
        self.log_variance_network = _create_network(column_count, latent_count)
        self.posterior_weights = EnvironmentEmbedding(
            1, parent_mask.shape, environment_count, use_embedding=False
        )
        for embedding in list(self.modules()):
            if isinstance(embedding, EnvironmentEmbedding):
                embedding.network = _create_network(environment_count, math.prod(embedding.shape))

    def _compute_posterior(
        self, x: Tensor, env: Tensor, is_autoregressive: bool = False
    ) -> Posterior:
        log_variance = self.log_variance_network(x.flatten(1), self.environment_bias[..., env])
        return self.autoencoder.compute_posterior(x, is_autoregressive=False)._replace(
            log_scale=(log_variance / 2).clamp(-12, 4).unflatten(-1, x.shape[1:]),
            autoregressive_weights=self.posterior_weights(env).expand(-1, -1, -1, -1, x.shape[-1]),
        )
