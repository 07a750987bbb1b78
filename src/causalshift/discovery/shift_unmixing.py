"""Linear unmixing of latents when each environment changes few mechanisms.

In a linear Gaussian model, an intervention leaves the noises of all other mechanisms as they are.
So the map B from the latents to the noises is the one under which each environment is standard
normal, apart from few coordinates. That needs neither a causal order nor a named control. After a
perfect intervention, its target is independent of the other noises: it is a row of their precision
matrix in that environment.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from causalshift.errors import Diverged
from causalshift.nn.layers import LinearMap
from causalshift.optim.loop import Stage, train_model
from causalshift.utils.linalg import compute_whitening


@dataclass(frozen=True)
class ShiftUnmixingHyperparameters:
    """The search of `unmix_shifts`. Divergences are in nats per row."""

    control_candidate_count: int = 2
    starts_per_control: int = 8
    single_targets: Stage = Stage("unmixing: one target each", 150, 0.05)
    target_sets: Stage = Stage("unmixing: target sets", 60, 0.02)
    target_pairs: Stage = Stage("unmixing: two targets each", 250, 0.05)
    # Pairs are tried if single targets leave more changes than this per environment, unless
    # nearly every mechanism changes.
    max_single_change_count: float = 1.3
    max_pair_changed_fraction: float = 0.8
    max_relative_changes: float = 0.9  # of the result from pairs, for it to be preferred
    tie_break_weight: float = 0.01  # relative to one environment
    min_full_effort: float = 0.2
    target_set_round_count: int = 3
    residual_floor: float = 0.05  # relative to a typical divergence
    initial_temperature: float = 0.3  # of the soft maximum, relative to a typical divergence
    final_temperature: float = 0.01
    # A further target must explain this much of its environment's divergence.
    min_relative_gain: float = 0.1
    min_gain: float = 0.02


SHIFT_UNMIXING = ShiftUnmixingHyperparameters()


class ShiftUnmixing(NamedTuple):
    """The result of `unmix_shifts`."""

    matrix: Tensor  # (latent, latent)
    target_mask: Tensor  # (latent, environment)
    explained_fraction: float  # of the environments' divergence, by `target_mask`
    changed_fraction: float  # of all mechanisms in all environments, counting small changes too


class _NoiseMoments(NamedTuple):
    """Of the noises under candidate maps. Each shape starts with (candidate, environment)."""

    excess: Tensor  # (..., noise): half of the second moment's excess over 1
    covariance: Tensor  # (..., noise, noise)
    precision: Tensor
    divergence: Tensor  # the KL divergence from the standard normal distribution

    def compute_single_gains(self) -> Tensor:
        """Return (..., noise): how far the divergence falls if one mechanism is free."""
        return self.excess + self.precision.diagonal(dim1=-2, dim2=-1).log() / 2

    def compute_pair_gains(self) -> Tensor:
        """Return (..., pair): how far the divergence falls if two mechanisms are free."""
        size = self.excess.shape[-1]
        first, second = torch.triu_indices(size, size, 1, device=self.excess.device)
        gains, dependence = self.compute_single_gains(), self._compute_dependence()
        pair_gains = gains[..., None] + gains[..., None, :] + (1 - dependence).log() / 2
        return pair_gains.flatten(-2).index_select(-1, first * size + second)

    def _compute_dependence(self) -> Tensor:
        """The squared partial correlations between the noises, with a zero diagonal."""
        diagonal = self.precision.diagonal(dim1=-2, dim2=-1)
        dependence = self.precision.square() / (diagonal[..., None] * diagonal[..., None, :])
        return dependence * (1 - torch.eye(diagonal.shape[-1], device=diagonal.device))

    def compute_cycle_losses(self, assignment: Tensor) -> Tensor:
        """Return how much of each environment's gain needs a cycle in the graph.

        A cut makes its target's noise depend on those of its ancestors. So of two noises, only one
        may depend on the other. `assignment` (..., noise) is each environment's soft target.
        """
        dependence, weights = self._compute_dependence(), assignment[..., None]
        mean = (weights * dependence).sum(1, keepdim=True) / (weights.sum(1, keepdim=True) + 0.1)
        return (weights * dependence.minimum(mean.mT)).sum((-2, -1)) / 2

    def compute_set_gains(self, mask: Tensor) -> Tensor:
        """Return how far it falls if those in `mask` (candidate, environment, noise) are free."""
        block = self.precision * mask[..., None] * mask[..., None, :] + (1 - mask).diag_embed()
        return (self.excess * mask).sum(-1) + block.slogdet().logabsdet / 2


class _EnvironmentMoments:
    """The moments of `z` (latent, environment, row), after whitening by `whitening`."""

    def __init__(self, z: Tensor) -> None:
        z = z.transpose(0, 1).double()
        mean = z.mean(-1, keepdim=True)
        covariance = (z - mean) @ (z - mean).mT / z.shape[-1]
        whitening, _, is_positive_definite = compute_whitening(covariance.mean(0))
        if not is_positive_definite:
            raise Diverged("the pooled covariance of z is not positive definite")
        covariance = whitening @ covariance @ whitening.T + 1e-6 * torch.eye(z.shape[1]).to(z)
        self.whitening, self.mean = whitening.float(), (whitening @ (mean - mean.mean(0))).float()
        self.covariance, self.precision = covariance.float(), covariance.inverse().float()
        self.log_det = covariance.logdet().float()

    def transform(self, maps: Tensor) -> _NoiseMoments:
        """Apply affine `maps` (candidate, noise, latent + 1), whose last column is the offset."""
        matrix, offset = maps[:, None].split([maps.shape[1], 1], -1)
        inverse = torch.linalg.inv_ex(matrix).inverse
        covariance = matrix @ self.covariance @ matrix.mT
        mean = (matrix @ self.mean + offset)[..., 0]
        excess = (covariance.diagonal(dim1=-2, dim2=-1) + mean.square() - 1) / 2
        divergence = excess.sum(-1) - self.log_det / 2 - matrix.slogdet().logabsdet
        return _NoiseMoments(excess, covariance, inverse.mT @ self.precision @ inverse, divergence)

    def standardize(self, indices: Tensor) -> Tensor:
        """Return the affine maps that make each of the environments `indices` standard normal."""
        matrix = torch.linalg.cholesky(self.covariance[indices]).inverse()
        return torch.cat([matrix, -matrix @ self.mean[indices]], -1)


def _create_starts(environments: _EnvironmentMoments, control_index: int | None) -> Tensor:
    """Standardize likely controls, then rotate: onto the shifts of the means, or at random."""
    options, (environment_count, latent_count, _) = SHIFT_UNMIXING, environments.mean.shape
    indices = torch.arange(environment_count, device=environments.mean.device)
    if control_index is None:  # the control is near every other environment
        stride = -(-environment_count // 100)
        divergences = environments.transform(environments.standardize(indices[::stride])).divergence
        controls = indices[::stride][divergences.sqrt().nan_to_num().mean(1).argsort()]
    else:
        controls = indices[[control_index]]
    starts = []
    for standardization in environments.standardize(controls[: options.control_candidate_count]):
        shifts = (standardization[:, :-1] @ environments.mean + standardization[:, -1:])[..., 0].T
        directions = torch.randn(options.starts_per_control, latent_count, latent_count).to(shifts)
        directions[0] *= 1e-3
        for position in range(latent_count):  # Gram-Schmidt, with the largest shift as the pivot
            pivot = shifts[:, shifts.norm(dim=0).argmax()]
            directions[0, :, position] += pivot
            shifts = shifts - pivot.outer(pivot @ shifts) / (pivot @ pivot + 1e-12)
        starts.append(torch.linalg.qr(directions).Q.mT @ standardization)
    return torch.cat(starts)


@torch.no_grad()
def _select_targets(moments: _NoiseMoments, thresholds: Tensor) -> Tensor:
    """Add targets greedily. Return a mask of floats, shape (1, environment, noise)."""
    mask, gain = torch.zeros_like(moments.excess), torch.zeros_like(moments.divergence)
    additions = torch.eye(mask.shape[-1]).to(mask)
    for _ in additions:
        best_gain, best = moments.compute_set_gains(mask.maximum(additions[:, None])).max(0)
        is_added = best_gain > gain + thresholds
        mask, gain = (
            mask.maximum(additions[best] * is_added[..., None]),
            best_gain.where(is_added, gain),
        )
    return mask


def _find_latent_rows(moments: _NoiseMoments, mask: Tensor, changed_mask: Tensor) -> Tensor:
    """Express each latent in the noises. One that no environment cuts is its own noise.

    `mask` has the main targets, and `changed_mask` every change, as from `_select_targets`.
    """
    precision, covariance = moments.precision[0], moments.covariance[0]
    diagonal = precision.diagonal(dim1=-2, dim2=-1)
    # Zero unless the environment changes the weights of the parents.
    dependence = (diagonal * covariance.diagonal(dim1=-2, dim2=-1)).log()
    # In an environment with several targets, a row also holds the others: use those with fewest.
    target_counts = changed_mask[0].sum(-1, keepdim=True).where(mask[0] > 0, torch.inf)
    weights = mask[0] * (target_counts == target_counts.amin(0)) * dependence.square()
    rows = (precision * (weights / diagonal)[..., None]).sum(0)
    rows = nn.functional.normalize(rows + 1e-8 * torch.eye(len(rows)).to(rows), dim=-1)
    is_alone = (mask[0] * (mask[0].sum(-1, keepdim=True) == 1)).any(0)
    return rows.where(is_alone[:, None], _intersect_target_spans(precision, mask[0], rows))


def _intersect_target_spans(precision: Tensor, mask: Tensor, rows: Tensor) -> Tensor:
    """Return the direction that the environments which target each latent have in common.

    The targets' rows of `precision` span those latents. `mask` is (environment, noise), and `rows`
    decide where several directions are common.
    """
    spans = precision * mask[..., None]
    projections = torch.einsum("el,eij->lij", mask, spans.pinverse(1e-5) @ spans)
    kernels = projections + SHIFT_UNMIXING.tie_break_weight * rows[:, :, None] * rows[:, None]
    return torch.linalg.eigh(kernels).eigenvectors[..., -1]


class _ShiftUnmixer:
    """The search of `unmix_shifts`, which has the same arguments."""

    def __init__(
        self, z: Tensor, row_counts: Tensor, control_index: int | None, effort: float
    ) -> None:
        self.environments, self.weights = _EnvironmentMoments(z), row_counts / row_counts.sum()
        self.step_factor = min(1, effort / SHIFT_UNMIXING.min_full_effort)
        self.starts = _create_starts(self.environments, control_index)
        self.typical_divergence = self.environments.transform(self.starts[:1]).divergence[0].mean()
        # Four times the gain that sampling error gives to a mechanism's free parameters.
        sampling_gains = 2 * (len(z) + 1) / row_counts.clamp(max=z.shape[-1])
        self.min_gains = SHIFT_UNMIXING.min_gain + sampling_gains

    def find_unmixing(self, assumes_pairs: bool) -> ShiftUnmixing:
        """Assume one target per environment, or two, and then allow any number."""
        best_map = self._anneal_starts(assumes_pairs)
        mask = self._select_main_targets(best_map)

        def compute_loss() -> Tensor:
            moments = self.environments.transform(best_map.weight)
            return self._sum_residuals(moments.divergence - moments.compute_set_gains(mask))

        for _ in range(SHIFT_UNMIXING.target_set_round_count):
            train_model(best_map, compute_loss, self._scale_stage(SHIFT_UNMIXING.target_sets))
            mask = self._select_main_targets(best_map)
        noise_map = best_map.weight.detach()
        moments = self.environments.transform(noise_map)
        gain, divergence = moments.compute_set_gains(mask), moments.divergence
        changed_mask = _select_targets(moments, self.min_gains)
        matrix = _find_latent_rows(moments, mask, changed_mask) @ noise_map[0, :, :-1]
        return ShiftUnmixing(
            matrix @ self.environments.whitening,
            mask[0].T.bool(),
            float(gain @ self.weights / (divergence @ self.weights)),
            float(changed_mask.mean()),
        )

    def _anneal_starts(self, assumes_pairs: bool) -> LinearMap:
        """Optimize every start under a soft maximum over the targets, and return the best."""
        options = SHIFT_UNMIXING
        stage = self._scale_stage(options.target_pairs if assumes_pairs else options.single_targets)
        decay = (options.final_temperature / options.initial_temperature) ** (1 / stage.step_count)
        maps = LinearMap(self.starts.clone())
        temperature = options.initial_temperature * self.typical_divergence

        def run_annealed_step() -> Tensor:
            moments = self.environments.transform(maps.weight)
            gains = (
                moments.compute_pair_gains() if assumes_pairs else moments.compute_single_gains()
            )
            logits = gains / temperature.mul_(decay)
            gain = (logits.logsumexp(-1) - math.log(logits.shape[-1])) * temperature
            residuals = moments.divergence - gain
            if not assumes_pairs:
                residuals = residuals + moments.compute_cycle_losses(logits.detach().softmax(-1))
            return self._sum_residuals(residuals)

        train_model(maps, run_annealed_step, stage)
        best_index = run_annealed_step().detach().nan_to_num(torch.inf).argmin(0, keepdim=True)
        return LinearMap(maps.weight.detach()[best_index])

    def _scale_stage(self, stage: Stage) -> Stage:
        return replace(stage, step_count=math.ceil(stage.step_count * self.step_factor))

    def _sum_residuals(self, residuals: Tensor) -> Tensor:
        """Concave, so that environments with further targets do not bias the others."""
        floor = SHIFT_UNMIXING.residual_floor * self.typical_divergence
        return (residuals + floor).log() @ self.weights

    def _select_main_targets(self, noise_map: LinearMap) -> Tensor:
        moments = self.environments.transform(noise_map.weight.detach())
        thresholds = self.min_gains.maximum(SHIFT_UNMIXING.min_relative_gain * moments.divergence)
        return _select_targets(moments, thresholds)


def unmix_shifts(
    z: Tensor, row_counts: Tensor, control_index: int | None = None, effort: float = 1
) -> ShiftUnmixing:
    """Find the latents of which each environment changes the fewest.

    Args:
        z: Latents up to an affine map, shape (latent, environment, row).
        row_counts: The number of independent rows in each environment, shape (environment,).
        control_index: The environment that changes no mechanism, if it is known.
        effort: Below `SHIFT_UNMIXING.min_full_effort`, it reduces the step counts in proportion.

    Returns:
        The linear map, a first estimate of the targets, and how well they describe the changes.

    Raises:
        Diverged: If the latents are linearly dependent.
    """
    options, unmixer = SHIFT_UNMIXING, _ShiftUnmixer(z, row_counts, control_index, effort)
    result = unmixer.find_unmixing(assumes_pairs=False)
    min_fraction = options.max_single_change_count / len(z)
    if len(z) > 2 and min_fraction < result.changed_fraction < options.max_pair_changed_fraction:
        paired = unmixer.find_unmixing(assumes_pairs=True)
        if paired.changed_fraction < options.max_relative_changes * result.changed_fraction:
            return paired
    return result
