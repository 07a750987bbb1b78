"""The fitted `flow` estimator."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from causalshift.config import Modality
from causalshift.methods.base import Estimator
from causalshift.nn.basis import get_basis_class
from causalshift.nn.bijection import Bijection
from causalshift.nn.priors import MarginalizedSCMPrior, SCMPrior
from causalshift.nn.projection import Projection


class Flow(Estimator):
    """A projection, a bijection and a structural prior, with an exact likelihood.

    Args:
        projection: Maps x to one coordinate per latent.
        bijection: Maps those coordinates to z.
        prior: The structural causal model of z.
    """

    def __init__(self, projection: Projection, bijection: Bijection, prior: SCMPrior) -> None:
        super().__init__()
        self.projection, self.bijection, self.prior = projection, bijection, prior

    @classmethod
    def from_config(
        cls,
        config: dict[str, Any],
        state: dict[str, Tensor],
        input_shape: tuple[int, ...],
        modality: Modality,
    ) -> Self:
        """Return a `Flow` with the shapes of `state`. See `Estimator.from_config`."""
        reference_mask = state["prior.reference_mask"]
        projection_state = {
            key.removeprefix("projection."): tensor for key, tensor in state.items()
        }
        # Placeholders with the saved shapes. A discarded restart may have had more parents.
        z = torch.randn(*reference_mask.shape, 4)
        graph = torch.zeros_like(state["prior.basis.graph"])
        graph[:, : state["prior.basis.parent_selector"].shape[2]] = True
        basis = get_basis_class(config["mechanism"])(graph, z)
        prior = SCMPrior(MarginalizedSCMPrior(basis, z, reference_mask), z, config["noise"])
        prior.noise.tail_exponent = config["tail_exponent"]
        bijection = Bijection(1, z[0, :, 0], state["bijection.affine_weights"].shape[1] - 1)
        return cls(Projection.from_state(projection_state), bijection, prior)

    def get_config(self) -> dict[str, Any]:
        """Return the mechanism, the noise family and its tail exponent."""
        return {
            "mechanism": self.prior.basis.name,
            "noise": self.prior.noise_family,
            "tail_exponent": self.prior.noise.tail_exponent,
        }

    @property
    def encoder_uses_environment(self) -> bool:
        """False: only the prior depends on the environment."""
        return False

    def encode(self, x: Tensor, env: Tensor) -> Tensor:
        """Map `x` to z. `env` is not used."""
        return self.bijection.encode(self.projection.transform(x))

    def decode(self, z: Tensor) -> Tensor:
        """Map `z` to x (1, column, environment, row)."""
        return self.projection.inverse_transform(self.bijection.invert(z))

    def compute_location_scale(self, z: Tensor, env: Tensor) -> tuple[Tensor, Tensor]:
        """Return the parents' effect on `z` in `env`, and ones: the noise is additive."""
        return self.prior.compute_effect(z, env), torch.ones_like(z)

    def get_reference_flags(self) -> Tensor:
        """Return (1, latent): whether each latent has a reference environment."""
        return self.prior.reference_mask.any(-1)

    def compute_noise_cdf(self, z: Tensor, env: Tensor) -> Tensor:
        """Return the CDF at the noises of `z` in `env`, by numerical integration."""
        prior, grid = self.prior, torch.linspace(-4, 4, 1601).sinh()  # finest at the center
        origin = prior.compute_residual(prior.support_origin.expand(-1, -1, len(env), -1), env)
        density = prior.noise.log_prob(grid, env, origin, prior.has_shared_origin).exp()
        integrals = torch.cumulative_trapezoid(density, grid).flatten(0, 2)
        residuals = prior.compute_residual(z, env).flatten(0, 2)
        probabilities = [
            np.interp(residual, grid[1:], integral / integral[-1])
            for residual, integral in zip(residuals, integrals, strict=True)
        ]
        return torch.as_tensor(np.stack(probabilities)).view_as(z)

    def compute_projection_log_det(self, x: Tensor) -> Tensor:
        """Return the log volume of the projection's decoder at `x`: (environment, row)."""
        return self.projection.compute_log_det(self.projection.transform(x))
