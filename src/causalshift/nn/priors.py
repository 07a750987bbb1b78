"""The densities of the latents under which stages train, from the least to the most structured."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from causalshift.nn import support
from causalshift.nn.basis import Basis, LinearBasis
from causalshift.nn.noise import NOISE_CLASSES
from causalshift.nn.regression import Regression, fit_bayesian_regression
from causalshift.utils.temporal import prewhiten


@dataclass(frozen=True)
class PriorHyperparameters:
    """Weights and rates of the structural priors."""

    # The row count against which the prior on explicit weights is weighed. With fewer, the
    # encoder distorts heavy tails until the weights appear small.
    weight_prior_row_count: int = 320
    negligible_weight_variance: float = 1e-3
    reference_weight: float = 0.3  # of each reference environment, relative to all the data
    variance_update_rate: float = 0.2
    variance_iterations: int = 3  # when the weights are made explicit


PRIOR = PriorHyperparameters()


class Prior(nn.Module, ABC):
    """A density of z given the environment.

    All but `SCMPrior` fit each environment's parameters to the batch in closed form, and omit a
    constant.
    """

    @abstractmethod
    def compute_loss(self, z: Tensor, env: Tensor, autocorrelation: float = 0.0) -> Tensor:
        """Evaluate the negative log density, without changing any state.

        Args:
            z: Shape (restart, latent, environment, row).
            env: Environment indices, shape (environment,).
            autocorrelation: As in `Batch`. The Gaussian priors then score the innovations.

        Returns:
            Nats per row, shape (restart, environment).
        """

    def run_training_step(self, z: Tensor, env: Tensor, autocorrelation: float = 0.0) -> Tensor:
        """Update any running statistics from `z` and `env`, and return their loss."""
        return self.compute_loss(z, env, autocorrelation)


class DiagonalGaussianPrior(Prior):
    """Independent latents, with a mean and a scale per environment."""

    def compute_loss(self, z: Tensor, env: Tensor, autocorrelation: float = 0.0) -> Tensor:
        """Return the sum of the log standard deviations of `z`: (restart, environment)."""
        z = prewhiten(z, autocorrelation)
        centered = z - z.mean(-1, keepdim=True)
        return (centered.square().mean(-1) + 1e-12).log().sum(1) / 2


class FullCovariancePrior(Prior):
    """A mean and a full covariance per environment. It identifies z up to an affine map."""

    def compute_loss(self, z: Tensor, env: Tensor, autocorrelation: float = 0.0) -> Tensor:
        """Return half the log determinant of the covariance of `z`: (restart, environment)."""
        z = prewhiten(z, autocorrelation)
        centered = (z - z.mean(-1, keepdim=True)).transpose(1, 2).double()
        covariance = centered @ centered.mT / z.shape[-1]
        ridge = 1e-6 * covariance.diagonal(dim1=-2, dim2=-1).diag_embed()
        return (covariance + ridge).slogdet().logabsdet.float() / 2


class CausalPrior(Prior):
    """A prior with a graph: z_i = Σ_k a_ik(u) φ_ik(parents) + n_i."""

    basis: Basis  # φ, and the graph
    noise_family: str
    reference_mask: Tensor  # (restart, latent, environment): where a latent has no parents


class MarginalizedSCMPrior(CausalPrior):
    """Gaussian noise, with each environment's weights a(u) integrated out.

    The weights' prior has mean zero, which is the convention. A latent with a reference
    environment learns that mean instead, and is penalized for depending on its parents there.
    `free_mean_weights` does the same for latents that their children identify.

    Args:
        basis: The features of each latent's parents.
        z: A sample of the latents from every environment.
        reference_mask: Boolean, shape (restart, latent, environment).
    """

    noise_variance: Tensor  # (restart, latent, environment): a running estimate
    has_mean_weights: Tensor  # (restart, latent)

    def __init__(self, basis: Basis, z: Tensor, reference_mask: Tensor) -> None:
        super().__init__()
        self.basis, self.noise_family = basis, "gaussian"
        self.raw_mean_weights = nn.Parameter(torch.zeros_like(basis(z[..., :1])[..., :1, :]))
        self.register_buffer("noise_variance", z.var(-1) + 1e-12)
        self.register_buffer("reference_mask", reference_mask)
        self.register_buffer("has_mean_weights", reference_mask.any(-1))
        self.has_references = self.learns_mean_weights = bool(reference_mask.any())

    def free_mean_weights(self) -> None:
        """Drop the convention for every latent that has parents and children.

        Subtracting a function of its parents from such a latent makes its children depend on them
        in new ways, so the likelihood identifies it.
        """
        self.has_mean_weights |= self.basis.graph.any(1) & self.basis.graph.any(2)
        self.learns_mean_weights = bool(self.has_mean_weights.any())

    def compute_mean_weights(self) -> Tensor:
        """Return the prior mean of the weights: (restart, latent, feature, 1, 1)."""
        # The factor raises this parameter's effective learning rate.
        return 3 * self.raw_mean_weights * self.has_mean_weights[..., None, None, None]

    def _prewhiten_variables(self, z: Tensor, autocorrelation: float) -> tuple[Tensor, Tensor]:
        """Return the features of `z` and `z` itself, both prewhitened by `autocorrelation`."""
        return prewhiten(self.basis(z), autocorrelation), prewhiten(z, autocorrelation)

    def fit_regression(self, features: Tensor, z: Tensor, env: Tensor) -> Regression:
        """Regress `z` on `features` in the environments `env`, around the mean weights."""
        if self.learns_mean_weights:
            z = z - (self.compute_mean_weights() * features).sum(2)
        return fit_bayesian_regression(features, z, self.noise_variance[..., env])

    def compute_loss(self, z: Tensor, env: Tensor, autocorrelation: float = 0.0) -> Tensor:
        """Return the negative log marginal likelihood of `z`, with the reference penalty."""
        features, z = self._prewhiten_variables(z, autocorrelation)
        return self._sum_losses(self.fit_regression(features, z, env), features, z, env)

    def run_training_step(self, z: Tensor, env: Tensor, autocorrelation: float = 0.0) -> Tensor:
        """Update `noise_variance` in the environments `env`, and return the loss of `z`."""
        features, z = self._prewhiten_variables(z, autocorrelation)
        regression = self.fit_regression(features, z, env)
        self.noise_variance[..., env] = self.noise_variance[..., env].lerp(
            regression.noise_variance.nan_to_num(1), PRIOR.variance_update_rate
        )
        return self._sum_losses(regression, features, z, env)

    def _sum_losses(
        self, regression: Regression, features: Tensor, z: Tensor, env: Tensor
    ) -> Tensor:
        loss = regression.loss
        if self.has_references:
            conditional = fit_bayesian_regression(features, z, self.noise_variance[..., env]).loss
            mutual_information = z.var(-1).log() / 2 - conditional
            weight = PRIOR.reference_weight * self.reference_mask.shape[-1]
            loss = loss + weight * self.reference_mask[..., env] * mutual_information.relu()
        return loss.sum(1)


class SCMPrior(CausalPrior):
    """Explicit weights a(u) and noise parameters for every environment.

    They start at the regression of `z`, and are learned as offsets in each environment's units.

    Args:
        marginalized: Provides the basis, the references and the regression. It is modified.
        z: A sample of the latents from every environment, in order.
        noise_family: A key of `NOISE_CLASSES`.
        autocorrelation: As in `Batch`. It applies to the regression only: the density is that of
            single rows.
    """

    initial_weights: Tensor  # (restart, latent, feature, environment, 1)
    weight_scale: Tensor  # the unit of `weight_delta`
    feature_mean: Tensor
    latent_mean: Tensor  # (restart, latent, environment, 1)
    noise_scale: Tensor  # signed, so that every noise has its bound on the left
    support_origin: Tensor  # (restart, latent, 1, 1)
    has_shared_origin: Tensor  # (restart, 1, 1, 1): whether all supports begin at the origin

    def __init__(
        self,
        marginalized: MarginalizedSCMPrior,
        z: Tensor,
        noise_family: str,
        autocorrelation: float = 0.0,
    ) -> None:
        super().__init__()
        self.basis, self.noise_family = marginalized.basis, noise_family
        features, env = self.basis(z), torch.arange(z.shape[2], device=z.device)
        variables = prewhiten(features, autocorrelation), prewhiten(z, autocorrelation)
        for _ in range(PRIOR.variance_iterations):
            regression = marginalized.fit_regression(*variables, env)
            marginalized.noise_variance = regression.noise_variance
        weights = regression.weights.mT[..., None] + marginalized.compute_mean_weights()
        residual = z - (weights * features).sum(2)
        residual = residual - residual.mean(-1, keepdim=True)
        noise_scale = residual.std(-1, keepdim=True) + 1e-9
        skewness = (residual / noise_scale).pow(3).mean((2, 3), keepdim=True)
        noise_scale = noise_scale.copysign(skewness)
        feature_std = features.std(-1, keepdim=True)
        weight_scale = torch.where(feature_std > 0, noise_scale[:, :, None] / feature_std, 0)
        self.register_buffer("initial_weights", weights)
        self.register_buffer("weight_scale", weight_scale)
        self.register_buffer("feature_mean", features.mean(-1, keepdim=True))
        self.register_buffer("latent_mean", z.mean(-1, keepdim=True))
        self.register_buffer("noise_scale", noise_scale)
        self.register_buffer("reference_mask", marginalized.reference_mask)
        self.weight_delta = nn.Parameter(torch.zeros_like(weights))
        self.register_buffer("support_origin", torch.zeros_like(z[..., :1, :1]))
        self.register_buffer("has_shared_origin", self.support_origin[:, :1].bool())
        self.noise = NOISE_CLASSES[noise_family](*self._initialize_support(z, env))

    @torch.no_grad()
    def _initialize_support(self, z: Tensor, env: Tensor) -> tuple[Tensor, Tensor]:
        """Set the origin, and return each environment's initial lower and upper bounds."""
        if self.noise_family == "gaussian":
            return z[..., 0], z[..., 0]  # unbounded: only the shape is used
        if isinstance(self.basis, LinearBasis):
            unit_vectors = torch.eye(z.shape[1] + 1).to(z)[1:, None].expand(*z.shape[:3], -1)
            if self.noise_family == "beta":
                self.noise_scale *= support.estimate_orientation(
                    self.compute_residual(unit_vectors, env), self.compute_residual(z, env)
                )
            self.support_origin, self.has_shared_origin = support.estimate_origin(
                self.compute_residual(unit_vectors, env), self.compute_residual(z, env)
            )
        lower, upper = support.estimate_bounds(self.compute_residual(z, env))
        origin = self.compute_residual(self.support_origin.expand(-1, -1, len(env), -1), env)
        origin, std = origin[..., 0], self.noise_scale[..., 0].abs()
        # A skewed noise rarely reaches its far bound, so the range is an upper quantile.
        support_range = ((upper - origin) * std).quantile(0.7, -1, keepdim=True).clamp(min=1e-6)
        is_shared = self.has_shared_origin[..., 0]
        return (
            origin.where(is_shared, lower.clamp(-4, -0.5)),
            (origin + support_range / std).where(is_shared, upper.clamp(0.5, 4)),
        )

    def compute_weights(self) -> Tensor:
        """Return a(u): (restart, latent, feature, environment, 1)."""
        return self.initial_weights + self.weight_delta * self.weight_scale

    def compute_effect(self, z: Tensor, env: Tensor) -> Tensor:
        """Return g(parents, u) for `z` in `env`, up to a constant per environment, like z."""
        features = self.basis(z) - self.feature_mean[..., env, :]
        return (self.compute_weights()[..., env, :] * features).sum(2)

    def compute_residual(self, z: Tensor, env: Tensor) -> Tensor:
        """Return the standardized noise that `z` implies in `env`, shaped like z."""
        centered = z - self.latent_mean[:, :, env]
        return (centered - self.compute_effect(z, env)) / self.noise_scale[:, :, env]

    def log_prob(self, z: Tensor, env: Tensor) -> Tensor:
        """Return log p(`z` | `env`): (restart, environment, row)."""
        points = torch.cat([self.support_origin.expand(-1, -1, len(env), -1), z], -1)
        origin, residual = self.compute_residual(points, env).split([1, z.shape[-1]], -1)
        log_density = self.noise.log_prob(residual, env, origin, self.has_shared_origin)
        return (log_density - self.noise_scale[:, :, env].abs().log()).sum(1)

    def compute_loss(self, z: Tensor, env: Tensor, autocorrelation: float = 0.0) -> Tensor:
        """Return −log p(`z` | `env`), plus the weights' prior at its optimal scale."""
        weights, mask = self.compute_weights()[..., 0], self.reference_mask
        reference_average = mask[:, :, None] / mask.sum(-1).clamp(min=1)[..., None, None]
        has_reference = mask.any(-1)[..., None, None]
        variance_ratio = self.basis(z).flatten(3).var(-1) / z.flatten(2).var(-1)[..., None]
        deviations = weights - has_reference * weights.mean(-1, keepdim=True)
        weight_variance = deviations.square().mean(-1) * variance_ratio
        reference_penalty = (reference_average * weights).sum(-1).square() * variance_ratio
        description_length = (weight_variance / PRIOR.negligible_weight_variance).log1p()
        penalty = (
            description_length / (2 * PRIOR.weight_prior_row_count)
            + PRIOR.reference_weight * reference_penalty
        )
        return penalty.sum((1, 2))[:, None] - self.log_prob(z, env).mean(-1)
