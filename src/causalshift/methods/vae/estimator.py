"""The papers' models: an autoencoder, a mechanism and a noise family."""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.distributions import Beta, Distribution, Gamma, Laplace, Normal, kl_divergence
from torch.nn.functional import softplus

from causalshift.config import Modality
from causalshift.methods.base import Estimator
from causalshift.methods.vae.hyperparameters import IMPROVED, VARIANTS
from causalshift.methods.vae.mechanisms import (
    EnvironmentEmbedding,
    MaskedMLPMechanism,
    PolynomialMechanism,
)
from causalshift.nn.autoencoder import Autoencoder, Posterior, sample_autoregressive
from causalshift.utils.batch import Batch

POLYNOMIAL_DEGREES = {None: 1, "linear": 1, "polynomial": 2}


class ObjectiveTerms(NamedTuple):
    """The parts of Eq. 8."""

    log_likelihood: Tensor  # (restart, environment, row)
    kl_divergence: Tensor  # (restart, environment, row)
    sparsity_penalty: Tensor  # (restart, environment)


def _create_normal(mean: Tensor, std: Tensor) -> Normal:
    return Normal(mean, std, validate_args=False)  # a diverged restart must not stop the others


class VAE(Estimator):
    """Gaussian noise: Eqs. 6-8 of the additive-noise paper, and their special cases.

    Args:
        autoencoder: The encoder and decoder.
        method: A key of `VARIANTS`.
        noise_family: The name of the noise family.
        parent_mask: Strictly lower triangular, boolean (child, parent).
        environment_count: The number of environments.
        use_embedding: Whether functions of the environment are lookup tables, or MLPs as published.
        l1_weight: γ of Eq. 8. Only training uses it.
    """

    has_reference: Tensor  # (restart, latent)

    def __init__(
        self,
        autoencoder: Autoencoder,
        method: str,
        noise_family: str,
        parent_mask: Tensor,
        environment_count: int,
        use_embedding: bool,
        l1_weight: float = IMPROVED.l1_weight,
    ) -> None:
        super().__init__()
        restart_count, latent_count = len(autoencoder.output_map), autoencoder.latent_count
        self.autoencoder, self.method, self.variant = autoencoder, method, VARIANTS[method]
        self.noise_family, self.use_embedding = noise_family, use_embedding
        self.l1_weight = l1_weight
        arguments = restart_count, parent_mask, environment_count, use_embedding
        self.mechanism: MaskedMLPMechanism | PolynomialMechanism = (
            MaskedMLPMechanism(*arguments)
            if self.variant.mechanism == "mlp"
            else PolynomialMechanism(*arguments, POLYNOMIAL_DEGREES[self.variant.mechanism])
        )
        self.noise_parameters = EnvironmentEmbedding(
            restart_count, (2, latent_count), environment_count, use_embedding
        )
        self.environment_bias = nn.Parameter(
            torch.zeros(restart_count, autoencoder.encoder.conditioning_width, environment_count)
        )
        self.register_buffer(
            "has_reference", torch.zeros(restart_count, latent_count, dtype=torch.bool)
        )

    @classmethod
    def from_config(
        cls,
        config: dict[str, Any],
        state: dict[str, Tensor],
        input_shape: tuple[int, ...],
        modality: Modality,
    ) -> Self:
        """Return a model with the shapes of `state`. See `Estimator.from_config`."""
        parent_mask = state["mechanism.parent_mask"][0]
        return cls(
            Autoencoder(1, input_shape, len(parent_mask), config["learns_noise"], modality),
            config["method"],
            config["noise"],
            parent_mask,
            state["environment_bias"].shape[-1],
            config["use_embedding"],
        )

    def get_config(self) -> dict[str, Any]:
        """Return the method, the noise family and the two options that the recipe sets."""
        return {
            "method": self.method,
            "noise": self.noise_family,
            "use_embedding": self.use_embedding,
            "learns_noise": self.autoencoder.learns_noise,
        }

    def set_autoencoder(self, autoencoder: Autoencoder) -> None:
        """Replace the networks by `autoencoder`, and reset the environment's bias to zero."""
        restart_count, _, environment_count = self.environment_bias.shape
        shape = restart_count, autoencoder.encoder.conditioning_width, environment_count
        self.autoencoder = autoencoder
        self.environment_bias = nn.Parameter(self.environment_bias.new_zeros(shape))

    def _compute_posterior(
        self, x: Tensor, env: Tensor, is_autoregressive: bool = False
    ) -> Posterior:
        bias = self.environment_bias[..., env] if self.variant.uses_environment else None
        return self.autoencoder.compute_posterior(x, bias, is_autoregressive)

    def _compute_noise_parameters(self, env: Tensor) -> tuple[Tensor, ...]:
        values = self.noise_parameters(env)
        return (values if self.variant.uses_environment else torch.zeros_like(values)).unbind(1)

    @property
    def encoder_uses_environment(self) -> bool:
        """False for VAE and β-VAE."""
        return self.variant.uses_environment

    def encode(self, x: Tensor, env: Tensor) -> Tensor:
        """Map `x` in `env` to the posterior mean of z."""
        return self._compute_posterior(x, env).mean

    def decode(self, z: Tensor) -> Tensor:
        """Map `z` to the mean of x: (restart, column, environment, row)."""
        return self.autoencoder.decode(z)

    def compute_location_scale(self, z: Tensor, env: Tensor) -> tuple[Tensor, Tensor]:
        """Return the prior's mean and standard deviation given the parents in `z`, in `env`."""
        effect, log_scale_effect = self.mechanism(z, env)
        mean, log_scale = self._compute_noise_parameters(env)
        return effect + mean, (log_scale_effect + log_scale).clamp(-12, 12).exp()

    def get_reference_flags(self) -> Tensor:
        """Return (restart, latent): whether a reference constrained each latent's warm-up."""
        return self.has_reference

    def compute_noise_cdf(self, z: Tensor, env: Tensor) -> Tensor | None:
        """Return the Gaussian CDF at the noises of `z` in `env`."""
        location, scale = self.compute_location_scale(z, env)
        return torch.special.ndtr(((z - location) / scale).double())

    def compute_terms(self, batch: Batch, row_counts: Tensor) -> ObjectiveTerms:
        """Return the objective's terms for one posterior sample of each row of `batch`.

        `row_counts` (environment,) is the number of training rows in every environment.
        """
        is_autoregressive = self.variant.mechanism is not None
        posterior = self._compute_posterior(batch.x, batch.env, is_autoregressive)
        if is_autoregressive:
            offsets, epsilon = sample_autoregressive(
                posterior.autoregressive_weights, self.mechanism.compute_posterior_mask(batch.env)
            )
        else:
            offsets = epsilon = torch.randn_like(posterior.mean)
        scale = posterior.log_scale.exp()
        z = posterior.mean + scale * offsets
        conditional = _create_normal(z - scale * epsilon, scale)  # given the earlier latents
        prior = _create_normal(*self.compute_location_scale(z, batch.env))
        kl = kl_divergence(conditional, prior).sum(1)
        penalty = self.l1_weight * self.mechanism.compute_l1_penalty(batch.env)
        log_likelihood = self.autoencoder.compute_log_likelihood(
            batch.x, z, posterior.decoder_log_std
        )
        return ObjectiveTerms(log_likelihood, kl, penalty)

    def compute_loss(self, batch: Batch, row_counts: Tensor) -> Tensor:
        """Return minus Eq. 8 per row: (restart,). The arguments are those of `compute_terms`."""
        log_likelihood, kl, penalty = self.compute_terms(batch, row_counts)
        negative_elbo = batch.average_rows(self.variant.kl_weight * kl - log_likelihood)
        return negative_elbo + penalty @ batch.environment_weights


class NonGaussianVAE(VAE):
    """Eqs. 6-8 of the polynomial paper: Gamma or Beta noise, and a Laplace prior on the weights.

    The arguments are those of `VAE`.
    """

    mechanism: PolynomialMechanism

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        restart_count, _, environment_count = self.environment_bias.shape
        shape = restart_count, *self.mechanism.monomial_mask.shape[1:], environment_count, 1
        self.weight_log_scale = nn.Parameter(torch.full(shape, -5.0))

    def _create_distribution(self, alpha: Tensor, beta: Tensor) -> Distribution:
        """In float64: a concentrated posterior's KL term is a difference of very large numbers."""
        distribution_class = {"gamma": Gamma, "beta": Beta}[self.noise_family]
        alpha, beta = (value.double().nan_to_num(1).clamp(1e-2, 1e9) for value in (alpha, beta))
        return distribution_class(alpha, beta, validate_args=False)

    def _compute_noise_posterior(self, posterior: Posterior, env: Tensor) -> Distribution:
        """Return the family's member with about the mean and scale that the encoder implies."""
        scale = posterior.log_scale.exp()
        noise_mean = posterior.mean - self.mechanism(posterior.mean, env)[0]
        lower_distance = softplus(noise_mean / scale) + 0.3  # from the bound, in units of scale
        if self.noise_family == "gamma":
            return self._create_distribution(lower_distance**2, lower_distance / scale)
        upper_distance = softplus((1 - noise_mean) / scale) + 0.3
        factor = lower_distance * upper_distance / (lower_distance + upper_distance)
        return self._create_distribution(lower_distance * factor, upper_distance * factor)

    def _solve_equations(self, weights: Tensor, noise: Tensor) -> Tensor:
        """Solve z = g(z) + n, one latent at a time in causal order."""
        z, latent_count = noise, noise.shape[1]
        for latent in range(1, latent_count if self.mechanism.has_edges else 0):
            is_current = torch.arange(latent_count, device=z.device)[:, None, None] == latent
            z = torch.where(is_current, noise + self.mechanism.apply_weights(weights, z), z)
        return z

    def encode(self, x: Tensor, env: Tensor) -> Tensor:
        """Map `x` in `env` to the z of the noise's posterior mean."""
        noise = self._compute_noise_posterior(self._compute_posterior(x, env), env).mean.float()
        return self._solve_equations(self.mechanism.compute_weights(env), noise)

    def compute_location_scale(self, z: Tensor, env: Tensor) -> tuple[Tensor, Tensor]:
        """Return the parents' effect on `z` in `env`, and ones: the noise is additive."""
        return self.mechanism(z, env)[0], torch.ones_like(z)

    def compute_noise_cdf(self, z: Tensor, env: Tensor) -> None:
        """Return None for any `z` and `env`: encoded noises are posterior means, not samples."""
        return

    def compute_terms(self, batch: Batch, row_counts: Tensor) -> ObjectiveTerms:
        """Return the terms for `batch`. The penalty is the weights' KL term over `row_counts`."""
        posterior = self._compute_posterior(batch.x, batch.env)
        noise = self._compute_noise_posterior(posterior, batch.env)
        log_parameters = self._compute_noise_parameters(batch.env)
        noise_prior = self._create_distribution(*(value.exp() for value in log_parameters))
        kl = kl_divergence(noise, noise_prior)
        mask = self.mechanism.monomial_mask[..., None, None]
        scale = self.weight_log_scale[..., batch.env, :].exp()
        weights = Laplace(self.mechanism.compute_weights(batch.env), scale, validate_args=False)
        # λ(u) is sampled once per environment, so its rows share the KL term. At this scale of
        # the prior, each row's share tends to `l1_weight` times the L1 norm.
        prior_scale = 1 / (self.l1_weight * row_counts[batch.env, None])
        weight_prior = Laplace(scale.new_zeros(()), prior_scale, validate_args=False)
        weight_kl = (kl_divergence(weights, weight_prior) * mask).sum((1, 2, 4))
        penalty = weight_kl / row_counts[batch.env]
        z = self._solve_equations(weights.rsample() * mask, noise.rsample().float())
        log_likelihood = self.autoencoder.compute_log_likelihood(
            batch.x, z, posterior.decoder_log_std
        )
        return ObjectiveTerms(log_likelihood, kl.sum(1).float(), penalty)


VAE_CLASSES: dict[str, type[VAE]] = {
    "gaussian": VAE,
    "gamma": NonGaussianVAE,
    "beta": NonGaussianVAE,
}
