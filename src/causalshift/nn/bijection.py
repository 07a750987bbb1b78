"""An invertible map with an exact Jacobian determinant, for stacked restarts.

Affine maps alternate with the elementwise activation

    f(a) = a + c·r + k·w·a/r,    r = √(a² + w²),

in which c weighs a smooth hinge, k weighs a sigmoid, and w is the width of both. f is strictly
increasing for |c| < 1 and k > c² − 1.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from causalshift.nn.encoder import LatentEncoder
from causalshift.utils.parameters import ParameterGroup

LAYER_COUNT = 8
BISECTION_ITERATIONS = 40


def _apply_activation(a: Tensor, r: Tensor, c: Tensor, k_times_w: Tensor) -> Tensor:
    return torch.addcmul(a, c, r).addcdiv_(a * k_times_w, r)


def _invert_activation(h: Tensor, c: Tensor, k: Tensor, w: Tensor) -> Tensor:
    """Solve f(a) = h by bisection, within bounds that follow from |a| ≤ r ≤ |a| + w."""
    half_interval = (h.abs() + (c.abs() + k.abs()) * w) / (1 - c.abs())
    a = torch.zeros_like(h)
    for _ in range(BISECTION_ITERATIONS):
        half_interval /= 2
        a += half_interval * (h - _apply_activation(a, a.hypot(w), c, k * w)).sign()
    return a


class _SavedTensors(NamedTuple):
    """What the backward pass needs. Axis 0 of each tensor is the layer."""

    inputs: Tensor  # of each affine map
    weights: Tensor
    c: Tensor
    k: Tensor
    w: Tensor
    r: Tensor
    a_over_r: Tensor
    w_over_r: Tensor
    slope: Tensor  # f′(a) = 1 + c·a/r + k·(w/r)³
    group_count: int


class _FusedLayers(torch.autograd.Function):
    """All layers in one autograd node, with a third of the operations that autograd would run.

    `affine_weights` is (layer + 1, restart, group, size, size + 1), and `activation_parameters`
    is (3, layer, restart, size, group). Every group holds the same values, and receives the
    gradient of its own rows, which the natural gradient needs.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, affine_weights: Tensor, activation_parameters: Tensor
    ) -> tuple[Tensor, Tensor]:
        weights, biases = (
            part.contiguous() for part in affine_weights[:, :, 0].split([len(x), 1], -1)
        )
        c, k, w = activation_parameters[..., :1].contiguous()
        inputs = x.new_empty(len(weights), weights.shape[1], *x.shape)
        inputs[0] = x
        a, r = torch.empty_like(inputs), torch.empty_like(inputs[1:])
        for layer, (layer_c, k_times_w, w_squared) in enumerate(zip(c, k * w, w * w, strict=True)):
            layer_a = torch.baddbmm(biases[layer], weights[layer], inputs[layer], out=a[layer])
            layer_r = torch.mul(layer_a, layer_a, out=r[layer]).add_(w_squared).sqrt_()
            inputs[layer + 1] = _apply_activation(layer_a, layer_r, layer_c, k_times_w)
        z = torch.baddbmm(biases[-1], weights[-1], inputs[-1])
        a_over_r, w_over_r = a[:-1].div_(r), w / r
        slope = (w_over_r * w_over_r).mul_(w_over_r).mul_(k).addcmul_(c, a_over_r).add_(1)
        ctx.saved = _SavedTensors(
            inputs, weights, c, k, w, r, a_over_r, w_over_r, slope, affine_weights.shape[2]
        )
        return z, slope.prod(0).log_().sum(1)

    @staticmethod
    def backward(ctx: Any, grad_z: Tensor, grad_log_slope: Tensor) -> tuple[None, Tensor, Tensor]:
        inputs, weights, c, k, w, r, a_over_r, w_over_r, slope, group_count = ctx.saved
        grad_slope = grad_log_slope[:, None] / slope
        scaled_grad_slope = (grad_slope * w_over_r).mul_(w_over_r)
        # grad_slope · f″(a) · r
        curvature_term = (w_over_r * a_over_r).mul_(-3 * k).add_(c).mul_(scaled_grad_slope)
        grad_a, grad_h = torch.empty_like(inputs), torch.empty_like(r)
        torch.div(curvature_term, r, out=grad_a[:-1])
        grad_a[-1] = grad_z
        for layer in reversed(range(len(r))):
            torch.bmm(weights[layer + 1].mT, grad_a[layer + 1], out=grad_h[layer])
            grad_a[layer].addcmul_(grad_h[layer], slope[layer])

        def sum_by_group(values: Tensor) -> Tensor:
            return values.unflatten(-1, (group_count, -1)).sum(-1)

        grad_c = sum_by_group(grad_slope.mul_(a_over_r).addcmul_(grad_h, r))
        grad_k = sum_by_group(scaled_grad_slope.mul_(w_over_r).addcmul_(grad_h, a_over_r * w))
        grad_w = sum_by_group(
            (a_over_r * a_over_r).mul_(a_over_r).mul_(k).addcmul_(c, w_over_r).mul_(grad_h)
        )
        grad_w -= sum_by_group(curvature_term.mul_(a_over_r)) / w
        grad_a, inputs = (
            values.unflatten(-1, (group_count, -1)).transpose(2, 3) for values in (grad_a, inputs)
        )
        grad_affine = torch.cat([grad_a @ inputs.mT, grad_a.sum(-1, keepdim=True)], -1)
        return None, grad_affine, torch.stack([grad_c, grad_k, grad_w])


def _constrain_activation_parameters(unconstrained: Tensor) -> Tensor:
    """Map (restart, group, 3, layer, size) to valid c, k, w: (3, layer, restart, size, group)."""
    raw_c, raw_k, log_w = (2 * unconstrained).permute(2, 3, 0, 4, 1)
    c = 0.98 * raw_c.tanh()
    return torch.stack([c, (1 - c * c) * raw_k.clamp(-4, 4).expm1(), log_w.exp() + 1e-4])


class Bijection(LatentEncoder):
    """The map of this module's docstring. It starts as a random rotation.

    Args:
        restart_count: The number of stacked models.
        x: A whitened sample (size, row). The initial activation widths cover the scales from its
            median absolute deviation to its tails.
        layer_count: The number of activation layers.
    """

    def __init__(self, restart_count: int, x: Tensor, layer_count: int = LAYER_COUNT) -> None:
        size = len(x)
        super().__init__(restart_count, size)
        median = x.median(1).values.cpu()
        min_scale = float((x.cpu() - median[:, None]).abs().median().clamp(min=1e-4)) / 2
        scales = min_scale * (1.5 / min_scale) ** torch.rand(restart_count, layer_count + 1, size)
        output_centers = scales * torch.randn_like(scales)
        input_centers = torch.cat([median.expand(restart_count, 1, -1), output_centers[:, :-1]], 1)
        rotations = torch.linalg.qr(torch.randn(restart_count, layer_count + 1, size, size)).Q
        biases = output_centers[..., None] - rotations @ input_centers[..., None]
        zeros, log_widths = torch.zeros_like(scales[:, 1:]), scales[:, :-1].log() / 2
        self.affine_weights = nn.Parameter(torch.cat([rotations, biases], -1))
        self.activation_parameters = nn.Parameter(torch.stack([zeros, zeros, log_widths], 1))

    def get_parameter_groups(self) -> list[ParameterGroup]:
        """Return the optimizer options of the affine maps."""
        return [ParameterGroup(self.affine_weights, is_matrix=True)]

    def forward(
        self, x: Tensor, grouped_parameters: list[Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Apply the map.

        Args:
            x: Shape (size, environment, row).
            grouped_parameters: This module's parameters, expanded to (restart, environment, ...),
                to obtain a gradient for each environment.

        Returns:
            z (restart, size, environment, row), and log |det ∂z/∂x| (restart, environment, row).
        """
        affine_weights, activation_parameters = grouped_parameters or [
            parameter[:, None] for parameter in self.parameters()
        ]
        z, log_slope = _FusedLayers.apply(
            x.flatten(1),
            affine_weights.permute(2, 0, 1, 3, 4),
            _constrain_activation_parameters(activation_parameters),
        )
        matrices = torch.cat([affine_weights.mean(1)[..., :-1], self.output_map[:, None]], 1)
        log_abs_det_jacobian = log_slope + matrices.slogdet().logabsdet.sum(1, keepdim=True)
        return (
            (self.output_map @ z).unflatten(-1, x.shape[1:]),
            log_abs_det_jacobian.unflatten(-1, x.shape[1:]),
        )

    @torch.no_grad()
    def standardize_latents(self, z: Tensor) -> None:
        """Also center `z`. No prior constrains its mean, which drifts and costs precision."""
        mean = z.flatten(2).mean(-1, keepdim=True)
        self.affine_weights[:, -1, :, -1:] -= torch.linalg.solve_ex(self.output_map, mean).result
        super().standardize_latents(z)

    def invert(self, z: Tensor) -> Tensor:
        """Map `z` (restart, size, environment, row) back to x, with the same shape."""
        weights, biases = self.affine_weights.double().transpose(0, 1).split([z.shape[1], 1], -1)
        constrained = _constrain_activation_parameters(self.activation_parameters[:, None])
        activation_parameters = constrained.double().transpose(0, 1)
        h = torch.linalg.solve(self.output_map.double(), z.flatten(2).double())
        h = torch.linalg.solve(weights[-1], h - biases[-1])
        for layer in reversed(range(len(activation_parameters))):
            a = _invert_activation(h, *activation_parameters[layer])
            h = torch.linalg.solve(weights[layer], a - biases[layer])
        return h.view_as(z).to(z.dtype)
