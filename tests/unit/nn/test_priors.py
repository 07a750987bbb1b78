"""The priors' densities, initialization and state."""

import math
from functools import partial

import pytest
import torch
from helpers.graphs import build_graph
from helpers.modules import (
    assert_identical,
    compute_dependency_mask,
    copy_state,
    perturb_parameters,
)
from torch import distributions
from torch.testing import assert_close

from causalshift.nn.basis import BASES
from causalshift.nn.noise import NOISE_CLASSES
from causalshift.nn.priors import (
    PRIOR,
    DiagonalGaussianPrior,
    FullCovariancePrior,
    MarginalizedSCMPrior,
    SCMPrior,
)

ENV = torch.arange(2)
SINGLE_EDGE_GRAPH = build_graph([(0, 1)], 2)


def create_marginalized_prior(z, mechanism="linear", graph=SINGLE_EDGE_GRAPH, reference_indices=()):
    """The last latent has no parents in the environments `reference_indices`."""
    reference_mask = torch.zeros(z.shape[:3], dtype=torch.bool)
    reference_mask[0, -1, list(reference_indices)] = True
    return MarginalizedSCMPrior(BASES[mechanism](graph[None], z), z, reference_mask)


@torch.no_grad()
def create_scm_prior(z, noise_family="gaussian", **options):
    """`options` are those of `create_marginalized_prior`."""
    return SCMPrior(create_marginalized_prior(z, **options), z, noise_family)


def simulate_skewed_chain(noise_family, shift_std=0.0):
    """Return z (2, 12, 1000). Each noise's lower bound is Gaussian with mean 0 and `shift_std`."""
    distribution_class = {"gamma": distributions.Gamma, "beta": distributions.Beta}[noise_family]
    noise = distribution_class(*torch.empty(2, 2, 12).uniform_(0.5, 2)).sample((1000,))
    z = noise.permute(1, 2, 0) + shift_std * torch.randn(2, 12, 1)
    z[1] += torch.linspace(-1, 1, 12)[:, None] * z[0]
    return z


def test_gaussian_priors_match_maximum_likelihood_gaussian_of_each_environment():
    z = torch.einsum("ij,jen->ien", torch.eye(3) + 0.3 * torch.randn(3, 3), torch.randn(3, 2, 40))
    omitted_constant = 3 * math.log(2 * math.pi * math.e) / 2
    for environment_index, rows in enumerate(z.unbind(1)):
        full_covariance = rows.cov(correction=0)
        for prior, covariance in [
            (FullCovariancePrior(), full_covariance),
            (DiagonalGaussianPrior(), full_covariance.diag().diag()),
        ]:
            gaussian = distributions.MultivariateNormal(rows.mean(1), covariance)
            loss = prior.compute_loss(z[None], ENV)[0, environment_index] + omitted_constant
            assert_close(loss, -gaussian.log_prob(rows.T).mean(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("mechanism", BASES)
def test_effect_depends_on_exactly_the_parents(mechanism):
    graph = build_graph([(3, 1), (3, 0), (1, 0)], 4)  # not in index order; latent 2 is isolated
    prior = create_scm_prior(torch.randn(1, 4, 2, 50), mechanism=mechanism, graph=graph)
    perturb_parameters(prior)
    assert torch.equal(compute_dependency_mask(lambda z: prior.compute_effect(z, ENV), 4), graph.T)


def test_scm_prior_initializes_weights_by_regression_in_each_environment():
    z, weights = torch.randn(1, 2, 2, 2000), torch.tensor([[1.5], [-0.5]])
    z[:, 1] = weights * z[:, 0] + 0.1 * z[:, 1]
    prior = create_scm_prior(z)
    slopes = (prior.compute_effect(z + 1, ENV) - prior.compute_effect(z, ENV))[0, 1, :, :1]
    assert_close(slopes, weights, atol=0.01, rtol=0)


@pytest.mark.parametrize("noise_family", NOISE_CLASSES)
@torch.no_grad()
def test_scm_prior_integrates_to_one(noise_family):
    z = -torch.rand(1, 2, 2, 500).square()  # negative skewness, so noise_scale is negative
    z[:, 1] += torch.tensor([[0.5], [-0.5]]) * z[:, 0]
    prior = perturb_parameters(create_scm_prior(z, noise_family), std=0.1)
    axis = torch.linspace(-4, 4, 801)
    uniform_grid = torch.cartesian_prod(axis, axis).T
    grid = (0.3 * uniform_grid.sinh())[None, :, None].expand(-1, -1, 2, -1)  # covers the tails
    cell_areas = (0.3 * 0.01 * uniform_grid.cosh()).prod(0)
    assert_close(prior.log_prob(grid, ENV).exp() @ cell_areas, torch.ones(1, 2), atol=2e-3, rtol=0)


@pytest.mark.parametrize("parent_sign", [1, -1])
@pytest.mark.parametrize("noise_family", ["gamma", "beta"])
def test_shared_support_origin_is_estimated_for_either_parent_sign(noise_family, parent_sign):
    z, origin = simulate_skewed_chain(noise_family), torch.tensor([3.0, -2.0])[:, None, None]
    z[0] *= parent_sign
    prior = create_scm_prior((z + origin)[None], noise_family)
    assert prior.has_shared_origin.all()
    assert float(prior.support_origin[0, 0]) == pytest.approx(3, abs=0.05)
    assert (prior.noise_scale[0, 0] * parent_sign > 0).all()


@pytest.mark.parametrize("noise_family", ["gamma", "beta"])
def test_support_origin_is_not_shared_if_bounds_vary_between_environments(noise_family):
    z = simulate_skewed_chain(noise_family, shift_std=3.0)
    assert not create_scm_prior(z[None], noise_family).has_shared_origin.any()


@torch.no_grad()
def test_reference_penalizes_dependence_only_in_its_environment():
    z = torch.randn(1, 2, 2, 200)
    z[:, 1, 0] += z[:, 0, 0]  # the edge exists only in environment 0

    def compute_loss(reference_indices):
        prior = create_marginalized_prior(z, reference_indices=reference_indices)
        return prior.compute_loss(z, ENV)[0]

    penalty = compute_loss([0]) - compute_loss([])
    assert penalty[0] > 0.1
    assert penalty[1] == 0
    assert_close(compute_loss([1]), compute_loss([]), atol=0.01, rtol=0)


PRIOR_FACTORIES = {
    "diagonal": lambda z: DiagonalGaussianPrior(),
    "full_covariance": lambda z: FullCovariancePrior(),
    "marginalized": create_marginalized_prior,
    "marginalized_with_reference": partial(create_marginalized_prior, reference_indices=[0]),
    **{f"scm_{name}": partial(create_scm_prior, noise_family=name) for name in NOISE_CLASSES},
}


@pytest.mark.parametrize("is_grad_enabled", [True, False])
@pytest.mark.parametrize("prior_name", PRIOR_FACTORIES)
def test_compute_loss_changes_no_state(prior_name, is_grad_enabled):
    prior = PRIOR_FACTORIES[prior_name](torch.randn(1, 2, 2, 50))
    z = (3 * torch.randn(1, 2, 2, 50)).requires_grad_()
    initial_state, rng_state = copy_state(prior), torch.get_rng_state()
    with torch.set_grad_enabled(is_grad_enabled):
        first_loss, second_loss = prior.compute_loss(z, ENV), prior.compute_loss(z, ENV)
    assert_identical(prior.state_dict(), initial_state)
    assert_identical(torch.get_rng_state(), rng_state)
    assert_identical(second_loss, first_loss)


@pytest.mark.parametrize("is_grad_enabled", [True, False])
def test_run_training_step_updates_noise_variance_only_in_batch_environments(is_grad_enabled):
    prior = create_marginalized_prior(torch.randn(1, 2, 2, 50))
    z, env = (3 * torch.randn(1, 2, 1, 50)).requires_grad_(), torch.tensor([1])
    expected_loss, expected_variance = prior.compute_loss(z, env), prior.noise_variance.clone()
    batch_variance = prior.fit_regression(prior.basis(z), z, env).noise_variance
    expected_variance[..., 1:].lerp_(batch_variance, PRIOR.variance_update_rate)
    with torch.set_grad_enabled(is_grad_enabled):
        assert_identical(prior.run_training_step(z, env), expected_loss)
    assert_identical(prior.noise_variance, expected_variance)
    assert not prior.noise_variance.requires_grad


def test_only_latents_with_parents_and_children_learn_their_mean_weights():
    z = torch.randn(1, 3, 2, 50).cumsum(1)
    prior = create_marginalized_prior(z, graph=build_graph([(0, 1), (1, 2)], 3))
    prior.free_mean_weights()
    prior.compute_loss(z, ENV).sum().backward()
    assert prior.raw_mean_weights.grad.flatten(2).any(-1).tolist() == [[False, True, False]]
