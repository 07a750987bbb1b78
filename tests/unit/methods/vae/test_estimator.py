"""The terms of the papers' objectives, against `torch.distributions` and Monte Carlo estimates."""

import pytest
import torch
from helpers.modules import perturb_parameters
from torch import distributions
from torch.nn.functional import pad
from torch.testing import assert_close

from causalshift.methods.vae.estimator import VAE_CLASSES
from causalshift.nn.autoencoder import Autoencoder
from causalshift.utils.batch import Batch

ENV = torch.arange(2)
COMPLETE_MASK = torch.ones(3, 3, dtype=torch.bool).tril(-1)  # (child, parent)
SAMPLE_COUNT = 20_000


def create_vae(method, noise_family="gaussian"):
    parent_mask = COMPLETE_MASK & (method in ("mlp", "polynomial", "linear"))
    autoencoder = Autoencoder(1, (3,), 3, learns_noise=False)
    model = VAE_CLASSES[noise_family](autoencoder, method, noise_family, parent_mask, 2, True)
    return perturb_parameters(model, std=0.05).requires_grad_(False)


def create_constant_batch(row_count):
    """Return one random row, repeated `row_count` times in each of two environments."""
    return Batch(torch.randn(3, 1, 1).expand(-1, 2, row_count), ENV, torch.ones(2))


def assert_matches_monte_carlo_kl(actual, posterior, prior, sum_axis):
    """Allow 4 standard errors. `sum_axis` is an axis of the samples, whose axis 0 is the sample."""
    samples = posterior.sample((SAMPLE_COUNT,))
    log_ratios = (posterior.log_prob(samples) - prior.log_prob(samples)).sum(sum_axis)
    standard_error = log_ratios.std(0) / SAMPLE_COUNT**0.5
    assert ((log_ratios.mean(0) - actual).abs() < 4 * standard_error).all()


def test_linear_kl_term_matches_kl_between_joint_gaussians():
    model, batch = create_vae("linear"), create_constant_batch(SAMPLE_COUNT)
    perturb_parameters(model.mechanism, std=0.7)
    perturb_parameters(model.autoencoder.posterior_head, std=0.2)
    kl_terms = model.compute_terms(batch, torch.ones(2)).kl_divergence[0]
    mean, log_scale, autoregressive_weights, _ = (
        output[0, ..., 0]
        for output in model._compute_posterior(batch.x, ENV, is_autoregressive=True)
    )
    weights = model.mechanism.compute_weights(ENV)[0, ..., 0]
    noise_mean, noise_log_scale = model.noise_parameters(ENV)[0, ..., 0]
    for index, kl in enumerate(kl_terms):  # over environments
        posterior_map = (
            torch.eye(3) - autoregressive_weights[..., index] * COMPLETE_MASK
        ).inverse()
        prior_map = (torch.eye(3) - pad(weights[..., index], (0, 1))).inverse()
        posterior = distributions.MultivariateNormal(
            mean[:, index], scale_tril=(log_scale[:, index, None].exp() * posterior_map).tril()
        )
        prior = distributions.MultivariateNormal(
            prior_map @ noise_mean[:, index],
            scale_tril=(prior_map * noise_log_scale[:, index].exp()).tril(),
        )
        standard_error = kl.std() / len(kl) ** 0.5
        assert abs(kl.mean() - distributions.kl_divergence(posterior, prior)) < 4 * standard_error


@pytest.mark.parametrize("noise_family", ["gamma", "beta"])
def test_non_gaussian_kl_terms_match_monte_carlo(noise_family):
    model, batch = create_vae("polynomial", noise_family), create_constant_batch(1)
    row_counts = torch.tensor([10, 40])
    terms = model.compute_terms(batch, row_counts)

    distribution_class = {"gamma": distributions.Gamma, "beta": distributions.Beta}[noise_family]
    noise_prior = distribution_class(*model.noise_parameters(ENV).exp().double().unbind(1))
    noise_posterior = model._compute_noise_posterior(model._compute_posterior(batch.x, ENV), ENV)
    assert_matches_monte_carlo_kl(terms.kl_divergence, noise_posterior, noise_prior, sum_axis=2)

    mask = model.mechanism.monomial_mask[0]
    weight_posterior = distributions.Laplace(
        model.mechanism.compute_weights(ENV)[0, mask, :, 0],
        model.weight_log_scale[0, mask, :, 0].exp(),
    )
    weight_kl = terms.sparsity_penalty * row_counts
    weight_prior = distributions.Laplace(0, 1 / (model.l1_weight * row_counts))
    assert_matches_monte_carlo_kl(weight_kl, weight_posterior, weight_prior, sum_axis=1)


def test_non_gaussian_latents_satisfy_structural_equations():
    model, noise = create_vae("polynomial", "gamma"), torch.rand(1, 3, 2, 10)
    perturb_parameters(model.mechanism, std=0.5)
    z = model._solve_equations(model.mechanism.compute_weights(ENV), noise)
    assert_close(z, model.compute_effect(z, ENV) + noise)


@pytest.mark.parametrize(
    ("method", "is_unconditional"), [("vae", True), ("beta_vae", True), ("ivae", False)]
)
def test_only_unconditional_methods_are_independent_of_environment(method, is_unconditional):
    model = create_vae(method)
    z = model.encode(create_constant_batch(1).x, ENV)
    for values in z, *model.compute_location_scale(z, ENV):
        assert torch.allclose(values[:, :, 0], values[:, :, 1], atol=1e-6) == is_unconditional
