"""Recognition of count columns, and their transformation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causalshift.preprocessing.hyperparameters import COUNTS, split_blocks

MAX_LOG_COUNT = 50  # keeps an extrapolating decoder from overflowing


def invert_log(values: np.ndarray) -> np.ndarray:
    """Return the non-negative, finite counts whose log1p is closest to `values`."""
    return np.expm1(values.clip(0, MAX_LOG_COUNT))


def _classify_column(column: np.ndarray) -> tuple[bool, bool, float]:
    """Return whether `column` may be counts, whether it has their shape, and its maximum.

    The maximum is 0 unless the values are non-negative integers, apart from one negative code.
    """
    if (column != column.round()).any():
        return False, False, 0
    is_negative = column < 0
    if is_negative.any():
        if np.ptp(column[is_negative]) or is_negative.mean() > COUNTS.max_negative_fraction:
            return False, False, 0
        column = column[~is_negative]
    mean, maximum = column.mean(), column.max()
    centered = column - mean
    variance = centered @ centered / len(column)
    truncated_count = np.count_nonzero(column == maximum) * mean / (maximum + 1)
    is_possible = (
        variance > COUNTS.min_dispersion * mean
        and truncated_count <= COUNTS.max_truncated_count
        and np.mean(column <= COUNTS.max_offset * mean) >= COUNTS.min_low_fraction
    )
    is_skewed = centered**2 @ centered / len(column) > COUNTS.min_skewness * variance**1.5
    return is_possible, is_possible and is_skewed, maximum


def find_count_columns(columns: np.ndarray, candidate_mask: np.ndarray) -> np.ndarray:
    """Find integer columns that are overdispersed, right-skewed, unbounded and without an offset.

    Args:
        columns: Shape (column, row), without corrupt cells.
        candidate_mask: Boolean (column,): which columns to consider.

    Returns:
        Boolean (column,). All false unless most integer columns have these properties.
    """
    results = [
        _classify_column(column) if is_candidate else (False, False, 0)
        for column, is_candidate in zip(columns, candidate_mask, strict=True)
    ]
    is_possible, is_typical, maxima = map(np.array, zip(*results, strict=True))
    is_typical &= maxima > 1
    required_count = max(COUNTS.min_column_count, COUNTS.min_column_fraction * (maxima > 1).sum())
    if is_typical.sum() < required_count:
        return np.zeros(len(columns), dtype=bool)
    limits = [limit for limit in COUNTS.scale_limits if limit >= maxima[is_typical].max()]
    ceiling = COUNTS.ceiling_ratio * min(limits, default=np.inf)
    ceiling_indices = np.flatnonzero(is_typical & (maxima > ceiling))
    if len(ceiling_indices) > max(1, COUNTS.min_ceiling_column_fraction * is_typical.sum()):
        is_at_ceiling = np.any([columns[index] > ceiling for index in ceiling_indices], 0)
        return is_possible & (is_at_ceiling.sum() < COUNTS.min_ceiling_row_count)
    return is_possible


@dataclass(frozen=True, eq=False)
class CountTransform:
    """log1p of counts, which are first scaled to a common row total if there are enough columns.

    Attributes:
        columns: The indices of the count columns.
        proportions: Each one's share of all counts, to estimate the total of an incomplete row.
        median_total: The common total, as a scalar array; 0 if rows are not scaled.
    """

    columns: np.ndarray
    proportions: np.ndarray
    median_total: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, columns: np.ndarray, latent_count: int) -> Self:
        """Fit to the `columns` of `x` (row, column), which has NaN in corrupt cells.

        Scaling removes a dimension, so it needs more than twice `latent_count` columns.
        """
        blocks = split_blocks(*x.shape)
        block_sums = [np.nansum(x[rows, columns], 0) for rows in blocks]
        sums = np.sum(block_sums, 0)
        transform = cls(columns, sums / sums.sum(), np.array(0.0))
        if len(columns) >= max(COUNTS.min_normalized_count, 2 * latent_count + 1):
            totals = np.concatenate([transform.compute_totals(x[rows, columns]) for rows in blocks])
            positive_totals = totals[totals > 0]
            median_total = np.median(positive_totals)
            transform.median_total[()] = median_total
        return transform

    def compute_totals(self, counts: np.ndarray) -> np.ndarray:
        """Return the library sizes (row, 1) of `counts` (row, count column), which may hold NaN."""
        is_missing = np.isnan(counts)
        valid_shares = 1 - is_missing @ self.proportions
        totals = np.nansum(counts, 1) / valid_shares.clip(min=1e-12)
        return np.where(is_missing.all(1), self.median_total, totals)[:, None]

    def compute_log_totals(self, counts: np.ndarray) -> np.ndarray:
        """Return log1p (row,) of `compute_totals`, with NaN for rows without a valid cell."""
        log_totals = np.log1p(self.compute_totals(counts)[:, 0])
        return np.where(np.isnan(counts).all(1), np.nan, log_totals)

    def transform(self, counts: np.ndarray) -> np.ndarray:
        """Transform `counts` (row, count column). A row that cannot be scaled becomes NaN."""
        if self.median_total:
            totals = self.compute_totals(counts)
            divisors = np.where(totals > 0, totals, np.nan)
            counts = counts / divisors * self.median_total
        return np.log1p(counts)

    def inverse_transform(self, values: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Return non-negative counts for `values`, with the library sizes `totals` (row, 1)."""
        expected = invert_log(values)
        if not self.median_total:
            return expected
        expected = np.where(expected.any(1, keepdims=True), expected, self.proportions)
        return expected / expected.sum(1, keepdims=True) * totals
