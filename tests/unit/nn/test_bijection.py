"""The bijection's inverse, determinant and handwritten gradients, against autograd."""

import pytest
import torch
from helpers.modules import perturb_parameters
from torch.autograd.functional import jacobian
from torch.testing import assert_close

from causalshift.nn.bijection import Bijection, _constrain_activation_parameters
from causalshift.optim.natural_gradient import NaturalGradient

RESTART_COUNT = 2


def create_nonlinear_bijection(latent_count=3, layer_count=3):
    x = torch.randn(latent_count, 100)
    bijection = perturb_parameters(Bijection(RESTART_COUNT, x, layer_count))
    perturbation = 0.2 * torch.randn(RESTART_COUNT, latent_count, latent_count)
    bijection.compose_linear(torch.eye(latent_count) + perturbation)
    return bijection.double()


def apply_reference_implementation(bijection, row):
    """Map one `row` to (restart, latent) by the formula in the docstring of `nn/bijection.py`."""
    activations = _constrain_activation_parameters(bijection.activation_parameters[:, None])
    h = row[:, None]
    for layer, weight in enumerate(bijection.affine_weights.unbind(1)):
        h = weight[..., :-1] @ h + weight[..., -1:]
        if layer < activations.shape[1]:
            c, k, w = activations[:, layer]
            h = h + c * h.hypot(w) + k * w * h / h.hypot(w)
    return (bijection.output_map @ h)[..., 0]


@pytest.mark.parametrize("latent_count", [1, 3])
@torch.no_grad()
def test_invert_recovers_inputs_of_every_scale(latent_count):
    bijection = create_nonlinear_bijection(latent_count, layer_count=8)
    x = torch.randn(latent_count, 3, 20).double() * torch.tensor([[0.01], [1], [100]])
    expected = x.expand(RESTART_COUNT, -1, -1, -1)
    assert_close(bijection.invert(bijection(x)[0]), expected, atol=1e-5, rtol=1e-6)


def test_output_and_log_determinant_match_reference_implementation():
    bijection, x = create_nonlinear_bijection(), torch.randn(3, 1, 5).double()
    z, log_abs_det_jacobian = bijection(x)
    for row_index, row in enumerate(x[:, 0].T):
        row_jacobian = jacobian(lambda row: apply_reference_implementation(bijection, row), row)
        assert_close(z[:, :, 0, row_index], apply_reference_implementation(bijection, row))
        assert_close(log_abs_det_jacobian[:, 0, row_index], row_jacobian.slogdet().logabsdet)


def test_gradients_match_finite_differences():
    bijection = create_nonlinear_bijection(latent_count=2, layer_count=2)
    x = torch.randn(2, 2, 3).double()
    assert torch.autograd.gradcheck(
        lambda *parameters: bijection(x, [parameter[:, None] for parameter in parameters]),
        (bijection.affine_weights, bijection.activation_parameters),
    )


def test_grouped_parameters_receive_gradient_of_each_environment():
    bijection, x = create_nonlinear_bijection(), torch.randn(3, 4, 5).double()
    optimizer = NaturalGradient(bijection.parameters(), learning_rate=0)

    def compute_gradients(x):
        grouped_parameters = optimizer.expand_parameters(x.shape[1])
        z, log_abs_det_jacobian = bijection(x, grouped_parameters)
        return torch.autograd.grad(z.sin().sum() + log_abs_det_jacobian.sum(), grouped_parameters)

    separate_gradients = zip(*map(compute_gradients, x.split(1, 1)), strict=True)
    expected = [torch.cat(gradients, 1) for gradients in separate_gradients]
    assert_close(compute_gradients(x), expected)


def test_standardized_latents_have_zero_mean_and_unit_variance():
    x = torch.randn(3, 2, 50)
    bijection = Bijection(2, x.flatten(1))
    bijection.compose_linear(torch.randn(3, 3))
    bijection.affine_weights.data[:, -1, :, -1] += 20
    bijection.standardize_latents(bijection.encode(x))
    stds, means = torch.std_mean(bijection.encode(x).flatten(2), -1)
    assert_close((means, stds), (torch.zeros(2, 3), torch.ones(2, 3)), atol=1e-4, rtol=0)
