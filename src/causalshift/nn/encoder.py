"""The base class of maps from observations to latents."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn


class LatentEncoder(nn.Module, ABC):
    """A trainable map from x to z, followed by a fixed linear map.

    Graph search rescales and permutes latents through `output_map`, so that the trainable part
    keeps the scale that its learning rate suits.

    Args:
        restart_count: The number of stacked models.
        latent_count: The number of latents.
    """

    output_map: Tensor  # (restart, latent, latent)

    def __init__(self, restart_count: int, latent_count: int) -> None:
        super().__init__()
        self.register_buffer("output_map", torch.eye(latent_count).repeat(restart_count, 1, 1))

    @abstractmethod
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Encode `x` (column, environment, row) for training.

        Returns:
            z (restart, latent, environment, row), and the term (restart, environment, row) that
            turns log p(z) into log p(x) or into a lower bound on it.
        """

    def encode(self, x: Tensor) -> Tensor:
        """Map `x` (column, environment, row) to z (restart, latent, environment, row)."""
        return self(x)[0]

    @torch.no_grad()
    def compose_linear(self, matrix: Tensor) -> None:
        """Apply `matrix` ([restart,] latent, latent) to the latents from now on."""
        self.output_map.copy_(matrix @ self.output_map)

    @torch.no_grad()
    def standardize_latents(self, z: Tensor) -> None:
        """Give the latents unit variance from now on. `z` is a sample of them, as from `encode`."""
        self.compose_linear(torch.diag_embed(1 / (z.flatten(2).std(-1) + 1e-12)))
