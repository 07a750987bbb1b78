"""Columns that depend neither on the environment nor on a column that does."""

import numpy as np
from scipy.special import chdtri

from causalshift.preprocessing.hyperparameters import COLUMNS, split_blocks
from causalshift.preprocessing.identifiers import find_monotonic_columns
from causalshift.preprocessing.imputation import compute_top_components
from causalshift.preprocessing.series import (
    MIN_AUTOCORRELATION,
    EnvironmentLayout,
    compute_effective_pair_count,
    compute_mean_variance,
)

FEATURE_COUNT = 2


def _compute_features(columns: np.ndarray) -> np.ndarray:
    """Return (2 * column, row): a bounded function of each column, and then its square."""
    centered = columns - columns.mean(1, keepdims=True)
    scales = 2 * np.abs(centered).mean(1, keepdims=True)
    bounded = np.tanh(centered / np.where(scales > 0, scales, 1))
    return np.concatenate([bounded, bounded**2])


def _compute_critical_value(degrees: int, test_count: int) -> float:
    return COLUMNS.critical_margin * chdtri(degrees, COLUMNS.p_value / test_count)


def _estimate_shifts(
    columns: np.ndarray, layout: EnvironmentLayout, is_sorted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate how each environment shifts the `_compute_features` of `columns` (column, row).

    Returns:
        The shifts in standard deviations within environments, and their sampling variances, each
        with the shape (feature, column, environment).
    """
    features = _compute_features(columns)
    is_serial = ~np.tile(is_sorted, FEATURE_COUNT)
    autocorrelation = layout.estimate_autocorrelation(features) * is_serial
    factors = compute_mean_variance(autocorrelation, layout.sizes)
    removed_fractions = factors @ layout.sizes / len(layout.env)  # by centering
    variances = np.square(layout.center(features)).mean(1) / (1 - removed_fractions)
    means = layout.compute_means(features)
    deviations = means - np.average(means, 1, 1 / factors, keepdims=True)
    shifts = deviations / np.sqrt(variances.clip(min=1e-20))[:, None]
    shape = FEATURE_COUNT, len(columns), -1
    return shifts.reshape(shape), factors.reshape(shape)


def _bound_largest_shift(
    shifts: np.ndarray, variances: np.ndarray, column_count: int = 1
) -> np.ndarray:
    """Return lower bounds (column,) for `_estimate_shifts`, valid jointly for `column_count`."""
    margins = np.sqrt(variances * _compute_critical_value(1, shifts[:, 0].size * column_count))
    return (np.abs(shifts) - margins).max((0, 2))


def estimate_largest_shift(column: np.ndarray, layout: EnvironmentLayout) -> float:
    """Return a lower confidence bound on the largest shift of `column` (row,) in any environment.

    It is a shift of the location or the scale, in standard deviations within environments.
    """
    shifts = _estimate_shifts(column[None], layout, find_monotonic_columns(column[None], layout))
    return _bound_largest_shift(*shifts).item()


def _compute_pair_statistics(
    first: np.ndarray, second: np.ndarray, layout: EnvironmentLayout
) -> tuple[np.ndarray, np.ndarray]:
    """Test the correlations within environments of `first` (a, row) and `second` (b, row).

    Returns:
        χ² statistics (a, b): of their mean, and of their differences between environments.
    """
    first, second = layout.standardize(first), layout.standardize(second)
    products = np.outer(*map(layout.estimate_autocorrelation, (first, second)))
    counts, sums, squares = np.zeros((3, *products.shape))
    for rows, size in zip(layout.slices, layout.sizes.tolist(), strict=True):
        correlations = first[:, rows] @ second[:, rows].T / size
        effective_count = compute_effective_pair_count(products, size)
        counts += effective_count
        sums += effective_count * correlations
        squares += effective_count * correlations**2
    return sums**2 / counts, squares - sums**2 / counts


def _find_correlated(
    columns: np.ndarray, candidates: np.ndarray, retained: np.ndarray, layout: EnvironmentLayout
) -> np.ndarray:
    """Return the indices among `candidates` of the columns that depend on those of `retained`."""
    row_count = columns.shape[1]
    reference_indices = retained[:: max(1, len(retained) // COLUMNS.max_pairwise_count)]
    references = columns[reference_indices]
    if len(references) > COLUMNS.max_component_count:
        references = layout.standardize(references)
        axes = compute_top_components(references.T, COLUMNS.max_component_count)[1]
        references = axes.T @ references
    references = _compute_features(references)
    test_count = FEATURE_COUNT * len(candidates) * len(references)
    is_correlated = np.zeros(len(candidates), dtype=bool)
    for block in split_blocks(len(candidates), row_count):
        block_candidates = candidates[block]
        features = _compute_features(columns[block_candidates])
        mean, variation = _compute_pair_statistics(features, references, layout)
        is_significant = (mean > _compute_critical_value(1, test_count)) | (
            variation > _compute_critical_value(len(layout.sizes) - 1, test_count)
        )
        is_correlated[block] = is_significant.any(1).reshape(FEATURE_COUNT, -1).any(0)
    return candidates[is_correlated]


def _find_relevant_pairs(
    columns: np.ndarray, candidates: np.ndarray, layout: EnvironmentLayout, latent_count: int
) -> np.ndarray:
    """Return the `candidates` whose correlation with another differs between environments.

    At most 2 * `latent_count` environments, as in a control with perturbations, may leave a latent
    unchanged. Its columns are correlated with each other, so any correlation counts then.
    """
    if not 2 <= len(candidates) <= COLUMNS.max_pairwise_count:
        return candidates[:0]
    values = _compute_features(columns[candidates])[: len(candidates)]
    mean, variation = _compute_pair_statistics(values, values, layout)
    is_significant = variation > _compute_critical_value(len(layout.sizes) - 1, variation.size)
    if len(layout.sizes) <= 2 * latent_count:
        is_significant |= mean > _compute_critical_value(1, mean.size)
    np.fill_diagonal(is_significant, False)
    return candidates[is_significant.any(1)]


def find_independent_columns(
    columns: np.ndarray,
    layout: EnvironmentLayout,
    candidate_mask: np.ndarray,
    monotonic_mask: np.ndarray,
    latent_count: int,
) -> np.ndarray:
    """Find the columns that are independent of the environment and of every relevant column.

    Args:
        columns: Shape (column, row), in the order of `layout`, without corrupt cells.
        layout: The environments.
        candidate_mask: Boolean (column,): which columns to consider.
        monotonic_mask: Boolean (column,): the columns by which the rows are sorted.
        latent_count: The number of latents.

    Returns:
        Boolean (column,). All false if the shifts are so weak that the test could miss some.
    """
    indices, degrees = np.flatnonzero(candidate_mask), len(layout.sizes) - 1
    statistics, row_counts, shift_bounds = np.zeros((3, len(columns)))
    for block in (indices[rows] for rows in split_blocks(len(indices), columns.shape[1])):
        shifts, variances = _estimate_shifts(columns[block], layout, monotonic_mask[block])
        statistics[block] = (shifts**2 / variances).sum(2).max(0)  # χ² distributed without shifts
        row_counts[block] = (1 / variances[0]).sum(1)
        shift_bounds[block] = _bound_largest_shift(shifts, variances, len(indices))
    critical_value = _compute_critical_value(degrees, FEATURE_COUNT * max(1, len(indices)))
    is_shifted = statistics > critical_value
    # The sum over environments dilutes a shift in only one of them, which the bound detects.
    is_independent = candidate_mask & ~is_shifted & (shift_bounds <= 0)
    if not (is_shifted.any() and is_independent.any()):
        return np.zeros(len(columns), dtype=bool)
    # Power check: the statistic that the median shift would have in each column. It is
    # proportional to the column's effective row count, which autocorrelation reduces.
    row_count_ratios = (row_counts / np.median(row_counts[is_shifted])).clip(min=1)
    is_independent &= (np.median(statistics[is_shifted]) - degrees) * row_count_ratios >= max(
        COLUMNS.min_power_ratio * (critical_value - degrees), COLUMNS.min_shift_statistic
    )
    is_serial = row_counts < len(layout.env) * (1 - MIN_AUTOCORRELATION) / (1 + MIN_AUTOCORRELATION)
    test_count = FEATURE_COUNT * max(1, is_independent.sum())
    is_independent &= is_serial | (statistics < chdtri(degrees, COLUMNS.min_p_value / test_count))
    paired = _find_relevant_pairs(columns, np.flatnonzero(is_independent), layout, latent_count)
    is_independent[paired] = False
    added = np.flatnonzero(candidate_mask & ~is_independent)
    for _ in range(COLUMNS.max_iteration_count):
        if len(added) and is_independent.any():
            added = _find_correlated(columns, np.flatnonzero(is_independent), added, layout)
            is_independent[added] = False
    return is_independent
