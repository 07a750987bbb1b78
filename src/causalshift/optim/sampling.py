"""Batch sampling by environment, and the validation split."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from causalshift.limits import MAX_COLUMN_COUNT
from causalshift.utils.batch import Batch, to_unit_range
from causalshift.utils.temporal import INDEPENDENT_ROWS, TemporalDependence, find_previous_rows


@dataclass(frozen=True)
class SamplingHyperparameters:
    """Batch sizes, and how environments of unequal size are weighted."""

    min_environments_per_batch: int = 30  # with fewer environments, some are sampled repeatedly
    max_environments_per_batch: int = 100
    max_images_per_batch: int = 1200  # in `sample_evenly`
    # Identification needs many environments, so no few large ones may fill the batches. An
    # environment counts at most `max_relative_size` times the one of this rank by size.
    size_cap_rank: int = 10
    max_relative_size: int = 2
    min_size_cap: int = 300  # rows, so that tiny environments do not count as much as large ones
    max_padding_factor: int = 3  # `sample_evenly` returns at most this multiple of the rows
    validation_block_count: int = 10  # one of this many blocks per environment is for validation


SAMPLING = SamplingHyperparameters()


def _cap_row_counts(row_counts: np.ndarray) -> np.ndarray:
    rank = min(SAMPLING.size_cap_rank, len(row_counts) // 2 + 1)
    cap = SAMPLING.max_relative_size * np.sort(row_counts)[-rank]
    return row_counts.clip(max=max(cap, SAMPLING.min_size_cap))


class EnvironmentBatchSampler:
    """Builds batches with the same number of rows from each environment.

    Args:
        x: Shape (row, column): floating point, or uint8 images.
        env: The environment index of each row, shape (row,).
        row_mask: Which rows to sample from, shape (row,). None selects all.
        dependence: If rows are dependent, batches also hold each row's predecessor.
        series: Within which predecessors are found, shape (row,). None means `env`.
    """

    def __init__(
        self,
        x: Tensor,
        env: np.ndarray,
        row_mask: np.ndarray | None = None,
        dependence: TemporalDependence = INDEPENDENT_ROWS,
        series: np.ndarray | None = None,
    ) -> None:
        row_indices = np.arange(len(env)) if row_mask is None else np.flatnonzero(row_mask)
        sorted_indices = row_indices[np.argsort(env[row_indices], kind="stable")]
        environments, row_counts = np.unique(env[row_indices], return_counts=True)
        self.x, self.dependence = x.contiguous(), dependence
        self.series = env if series is None else series
        self.sorted_indices = torch.as_tensor(sorted_indices, device=x.device)
        self.env = torch.as_tensor(environments, device=x.device)
        self.row_counts = torch.as_tensor(row_counts, device=x.device)
        self.offsets = self.row_counts.cumsum(0) - self.row_counts
        self.capped_counts = torch.as_tensor(_cap_row_counts(row_counts), device=x.device)
        self.capped_offsets = self.capped_counts.cumsum(0) - self.capped_counts
        self.capped_total = int(self.capped_counts.sum())
        self.environments_per_batch = min(
            max(len(self.env), SAMPLING.min_environments_per_batch),
            SAMPLING.max_environments_per_batch,
        )

    @cached_property
    def previous_indices(self) -> Tensor:
        """Each row's predecessor in its series, shape (row,)."""
        return torch.as_tensor(find_previous_rows(self.x, self.series), device=self.x.device)

    def sample(self, row_count: int, environment_count: int | None = None) -> Batch:
        """Sample environments in proportion to their capped size, and stratified rows in each.

        Args:
            row_count: Rows per environment.
            environment_count: Environments in the batch. None means `environments_per_batch`.

        Returns:
            A batch in which every group has the same weight.
        """
        environment_count = environment_count or self.environments_per_batch
        positions = self._sample_stratified(1, environment_count)[0] * self.capped_total
        selection = torch.bucketize(positions.long(), self.capped_offsets, right=True) - 1
        fractions = self._sample_stratified(environment_count, row_count)
        batch = self._build_batch(selection, (fractions * self.row_counts[selection, None]).long())
        return replace(batch, row_counts=torch.ones(environment_count, device=selection.device))

    def sample_evenly(self, max_row_count: int = 1000) -> Batch:
        """Return up to `max_row_count` evenly spaced rows of every environment, in order.

        Environments with fewer rows repeat theirs.
        """
        limits = [
            max_row_count,
            int(self.row_counts.max()),
            SAMPLING.max_padding_factor * len(self.sorted_indices) // len(self.env),
        ]
        if self.x.dtype == torch.uint8 or self.x.shape[1] > MAX_COLUMN_COUNT:  # images
            limits.append(max(2, SAMPLING.max_images_per_batch // len(self.env)))
        indices = torch.arange(min(limits), device=self.x.device)
        return self._build_batch(slice(None), indices * self.row_counts[:, None] // len(indices))

    def gather_rows(self, row_indices: Tensor) -> Tensor:
        """Return the rows `row_indices` (environment, row) as x (column, environment, row)."""
        x = self.x.index_select(0, row_indices.flatten()).T
        # Images keep their memory layout, which the convolutions need.
        x = to_unit_range(x) if x.dtype == torch.uint8 else x.contiguous()
        return x.unflatten(1, row_indices.shape)

    def _build_batch(self, selection: Tensor | slice, positions: Tensor) -> Batch:
        row_indices = self.sorted_indices[self.offsets[selection, None] + positions]
        if self.dependence.autocorrelation:
            row_indices = torch.cat([row_indices, self.previous_indices[row_indices]], 1)
        return Batch(
            self.gather_rows(row_indices),
            self.env[selection],
            self.capped_counts[selection] * self.dependence.effective_fraction,
            row_indices,
            self.dependence.autocorrelation,
        )

    def _sample_stratified(self, sample_count: int, stratum_count: int) -> Tensor:
        """Return (sample, stratum): one uniform value from each equal part of [0, 1)."""
        strata = torch.arange(stratum_count, dtype=torch.float64, device=self.x.device)
        uniform = torch.rand(sample_count, stratum_count, dtype=torch.float64, device=self.x.device)
        return (uniform + strata) / stratum_count


def _choose_validation_groups(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    unique_groups = np.unique(groups)
    count = max(1, len(unique_groups) // SAMPLING.validation_block_count)
    return np.isin(groups, rng.choice(unique_groups, count, replace=False))


def create_validation_mask(env: np.ndarray, groups: np.ndarray | None, seed: int) -> np.ndarray:
    """Select about a tenth of each environment: whole groups, or else one contiguous block.

    Adjacent rows are often correlated, so random rows would favor an overfitted model. Each
    environment has parameters of its own, so it keeps at least half of its rows for training: if
    its groups are too large for that, a block is selected.

    Args:
        env: The environment index of each row, shape (row,).
        groups: The group index of each row, shape (row,), or None.
        seed: Seeds the choice.

    Returns:
        Boolean, shape (row,): true for validation rows.
    """
    rng, mask = np.random.default_rng(seed), np.zeros(len(env), dtype=bool)
    for row_indices in np.split(np.argsort(env, kind="stable"), np.bincount(env).cumsum()[:-1]):
        if groups is not None:
            mask[row_indices] = _choose_validation_groups(groups[row_indices], rng)
        if not 0 < mask[row_indices].mean() <= 0.5:
            blocks = (
                np.arange(len(row_indices)) * SAMPLING.validation_block_count // len(row_indices)
            )
            mask[row_indices] = _choose_validation_groups(blocks, rng)
    return mask
