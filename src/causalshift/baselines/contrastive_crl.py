"""Contrastive CRL (Buchholz et al., NeurIPS 2023).

For linear Gaussian latents, the log-odds of the control against an environment with a perfect
intervention on latent t are quadratic in z_t and in the control's noise of z_t. The method trains
an encoder and the coefficients of that quadratic form to classify rows.

Two things are added for data other than the authors', and have no effect on their benchmark:
observations of a large magnitude are standardized, and environments may repeat a target.
"""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn
from torch.nn.functional import softplus

from causalshift.utils.rng import fork_seeded_rng


@dataclass(frozen=True)
class ContrastiveHyperparameters:
    """The authors' settings for their synthetic benchmark, and our `min_learning_rate`.

    Attributes:
        hidden_width: The width of the encoder's hidden layer.
        negative_slope: The slope of its leaky ReLU.
        epoch_count: The largest number of passes over the perturbed rows, at effort 1.
        batch_size: The number of pairs of a perturbed row and a control row per step.
        learning_rate: Adam's initial learning rate.
        min_learning_rate: Training ends below it, since later epochs leave the loss unchanged.
        decay_factor: Multiplies the learning rate when the validation loss has stopped falling.
        plateau_epoch_count: The number of epochs without improvement that cause no decay.
        validation_fraction: The fraction of each environment's rows that selects the epoch.
        sparsity_weight: The weight η of the L1 norm of the edge weights.
        acyclicity_weight: The weight μ of the NOTEARS penalty.
        centering_weight: The weight κ of the squared mean of the control's latents.
        edge_threshold: The magnitude above which a weight is an edge.
        max_unscaled_magnitude: Observations with a larger root mean square are standardized.
            Standardizing the authors' data, whose scale is small, would worsen the results.
    """

    hidden_width: int = 512
    negative_slope: float = 0.2
    epoch_count: int = 200
    batch_size: int = 512
    learning_rate: float = 5e-4
    min_learning_rate: float = 1e-6
    decay_factor: float = 0.3
    plateau_epoch_count: int = 3
    validation_fraction: float = 0.2
    sparsity_weight: float = 1e-4
    acyclicity_weight: float = 1e-5
    centering_weight: float = 0.1
    edge_threshold: float = 0.3
    max_unscaled_magnitude: float = 10.0


HYPERPARAMETERS = ContrastiveHyperparameters()


class RowPairs(NamedTuple):
    """Pairs of a control row and a perturbed row.

    Attributes:
        row_indices: Shape (2, pair): the control rows, and then the perturbed rows.
        perturbation_indices: The perturbation of each pair, shape (pair,).
    """

    row_indices: Tensor
    perturbation_indices: Tensor


class ContrastiveModel(nn.Module):
    """An encoder, and one quadratic classifier per perturbation.

    Args:
        column_count: The number of observed columns.
        latent_count: The number of latents.
        target_indices: The latent that each perturbation targets, shape (perturbation,).
    """

    def __init__(self, column_count: int, latent_count: int, target_indices: Tensor) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Linear(column_count, HYPERPARAMETERS.hidden_width),
            nn.LeakyReLU(HYPERPARAMETERS.negative_slope, inplace=True),
            nn.Linear(HYPERPARAMETERS.hidden_width, latent_count),
        )
        self.target_indices, self.identity = target_indices, torch.eye(latent_count)
        self.unmasked_weights = nn.Parameter(torch.zeros(latent_count, latent_count))
        self.inverse_noise_stds = nn.Parameter(torch.ones(latent_count, 1))
        # Per perturbation: the constant term, the factor of z_t, and the inverse of z_t's std.
        self.coefficients = nn.Parameter(torch.tensor([0.0, 1, 1]).repeat(len(target_indices), 1))

    def compute_edge_weights(self) -> Tensor:
        """Return the edge weights, shape (child, parent), with a zero diagonal."""
        return self.unmasked_weights * (1 - self.identity)

    def compute_cross_entropy(self, z: Tensor, perturbation_indices: Tensor) -> Tensor:
        """Return the classification loss of the latents `z` (2, pair, latent) of `RowPairs`."""
        selectors = self.identity[self.target_indices]
        noise_map = self.inverse_noise_stds * (self.identity - self.compute_edge_weights())
        noise = (z * (selectors @ noise_map).index_select(0, perturbation_indices)).sum(-1)
        target_z = (z * selectors.index_select(0, perturbation_indices)).sum(-1)
        offset, slope, inverse_std = self.coefficients.index_select(0, perturbation_indices).T
        log_odds = offset + slope * target_z + (inverse_std * target_z) ** 2 - noise**2
        return (softplus(-log_odds[0]) + softplus(log_odds[1])).mean()

    def compute_penalty(self, control_z: Tensor) -> Tensor:
        """Return the regularization terms, for the control's latents (row, latent)."""
        weights = self.compute_edge_weights()
        return (
            HYPERPARAMETERS.sparsity_weight * weights.abs().sum()
            + HYPERPARAMETERS.acyclicity_weight
            * (torch.matrix_exp(weights**2).trace() - len(weights))
            + HYPERPARAMETERS.centering_weight * control_z.mean(0).square().sum()
        )


def _validate_targets(targets: Mapping[str, Sequence[int]], latent_count: int) -> None:
    expected = {(), *((index,) for index in range(latent_count))}
    if (actual := set(map(tuple, targets.values()))) != expected:
        raise ValueError(
            "targets must have a control, at most one target per environment, and an environment "
            f"for each of the {latent_count} latents, but its target sets are {sorted(actual)}"
        )


def _split_row_pairs(
    control_rows: np.ndarray, perturbed_rows: list[np.ndarray], rng: np.random.Generator
) -> tuple[RowPairs, RowPairs]:
    """Return the training and the validation pairs. Each perturbation reuses the control's rows."""

    def split_rows(rows: np.ndarray) -> list[np.ndarray]:
        validation_count = math.ceil(HYPERPARAMETERS.validation_fraction * len(rows))
        return np.split(rng.permutation(rows), [-validation_count])

    splits = []
    for control, *perturbed in zip(*map(split_rows, [control_rows, *perturbed_rows]), strict=True):
        pairs = np.hstack([[np.resize(control, len(rows)), rows] for rows in perturbed])
        perturbation_indices = np.arange(len(perturbed)).repeat(list(map(len, perturbed)))
        splits.append(RowPairs(torch.from_numpy(pairs), torch.from_numpy(perturbation_indices)))
    return splits[0], splits[1]


def _orient_repeated_targets(model: ContrastiveModel, x: Tensor, pairs: RowPairs) -> None:
    """Negate the initial slope of each perturbation that shifts `x` against its target's first.

    The encoder can adapt the sign of a latent to only one of the perturbations that target it.
    """
    control_mean = x[pairs.row_indices[0].unique()].mean(0)
    first_shifts: dict[int, Tensor] = {}
    for index, target in enumerate(model.target_indices.tolist()):
        shift = x[pairs.row_indices[1, pairs.perturbation_indices == index]].mean(0) - control_mean
        if shift @ first_shifts.setdefault(target, shift) < 0:
            model.coefficients.data[index, 1] *= -1


def _encode_rows(model: ContrastiveModel, x: Tensor) -> Tensor:
    """Encode `x` (row, column) without gradients, in batches that fit in the CPU's cache."""
    with torch.no_grad():
        return torch.cat([model.encoder(batch) for batch in x.split(HYPERPARAMETERS.batch_size)])


def _train_model(
    model: ContrastiveModel, x: Tensor, training: RowPairs, validation: RowPairs, epoch_count: int
) -> None:
    """Train `model` in place, and restore the epoch with the lowest validation cross-entropy."""
    optimizer = torch.optim.Adam(model.parameters(), HYPERPARAMETERS.learning_rate, fused=True)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimizer, factor=HYPERPARAMETERS.decay_factor, patience=HYPERPARAMETERS.plateau_epoch_count
    )
    validation_rows, inverse_indices = validation.row_indices.unique(return_inverse=True)
    validation_x = x[validation_rows]
    best_loss, best_state = math.inf, deepcopy(model.state_dict())
    for _ in range(epoch_count):
        pair_order = torch.randperm(len(training.perturbation_indices))
        for batch in pair_order.split(HYPERPARAMETERS.batch_size):
            batch_x = x.index_select(0, training.row_indices[:, batch].flatten())
            z = model.encoder(batch_x).unflatten(0, (2, -1))
            loss = model.compute_cross_entropy(z, training.perturbation_indices[batch])
            optimizer.zero_grad()
            (loss + model.compute_penalty(z[0])).backward()
            optimizer.step()
        z = _encode_rows(model, validation_x)[inverse_indices]
        validation_loss = model.compute_cross_entropy(z, validation.perturbation_indices).item()
        scheduler.step(validation_loss)
        if validation_loss < best_loss:
            best_loss, best_state = validation_loss, deepcopy(model.state_dict())
        if scheduler.get_last_lr()[0] < HYPERPARAMETERS.min_learning_rate:
            break
    model.load_state_dict(best_state)


def fit_contrastive_crl(
    x: np.ndarray,
    env: np.ndarray,
    latent_count: int,
    seed: int,
    *,
    targets: Mapping[str, Sequence[int]],
    effort: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit contrastive CRL.

    Args:
        x: Observations, shape (row, column).
        env: Environment labels, shape (row,).
        latent_count: The number of latents.
        seed: The random seed.
        targets: The indices of the latents that each label targets: none for a control, and
            otherwise one. Environments with the same target share that latent's mechanism.
        effort: Multiplies the number of epochs.

    Returns:
        The latents, shape (row, latent), and the graph, in which [i, j] is the edge i → j.

    Raises:
        ValueError: If `targets` has no control, several targets in one environment, or no
            environment for some latent.
    """
    _validate_targets(targets, latent_count)
    perturbations = [label for label, indices in targets.items() if indices]
    training, validation = _split_row_pairs(
        np.flatnonzero(~np.isin(env, perturbations)),
        [np.flatnonzero(env == label) for label in perturbations],
        np.random.default_rng(seed),
    )
    if np.sqrt(np.mean(x**2)) > HYPERPARAMETERS.max_unscaled_magnitude:
        x = StandardScaler().fit_transform(x)
    inputs = torch.tensor(x, dtype=torch.float32)
    with fork_seeded_rng(seed, inputs.device):
        target_indices = torch.tensor([targets[label][0] for label in perturbations])
        model = ContrastiveModel(x.shape[1], latent_count, target_indices)
        _orient_repeated_targets(model, inputs, training)
        epoch_count = math.ceil(effort * HYPERPARAMETERS.epoch_count)
        _train_model(model, inputs, training, validation, epoch_count)
    graph = HYPERPARAMETERS.edge_threshold < model.compute_edge_weights().abs().T
    return _encode_rows(model, inputs).numpy(), graph.numpy()
