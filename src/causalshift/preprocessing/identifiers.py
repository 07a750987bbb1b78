"""Identifiers and clocks, as distinct from a measurement by which the table is sorted."""

import numpy as np
from scipy.stats import rankdata

from causalshift.preprocessing.hyperparameters import COLUMNS, split_blocks
from causalshift.preprocessing.series import EnvironmentLayout, compute_effective_pair_count

MIN_SCREENING_CORRELATION = 0.5  # of values with the row order, before ranks are computed
SCREENING_ROW_COUNT = 1000


def find_monotonic_columns(columns: np.ndarray, layout: EnvironmentLayout) -> np.ndarray:
    """Return a mask of the `columns` (column, row) that nearly follow the order of the rows."""
    positions = layout.standardize(np.arange(columns.shape[1], dtype=float))

    def compute_correlation(values: np.ndarray) -> float:
        correlations = layout.compute_means(layout.standardize(values) * positions)
        return np.average(np.abs(correlations), weights=layout.sizes)

    def is_monotonic(column: np.ndarray) -> bool:
        if compute_correlation(column) < MIN_SCREENING_CORRELATION:
            return False
        ranks = np.concatenate([rankdata(column[rows]) for rows in layout.slices])
        return compute_correlation(ranks) >= COLUMNS.min_monotonic_correlation

    return np.array([is_monotonic(column) for column in columns])


def _has_unique_integers(column: np.ndarray) -> bool:
    return all(
        (values == values.round()).all()
        and len(np.unique(values)) >= COLUMNS.min_unique_fraction * len(values)
        for values in (column[:SCREENING_ROW_COUNT], column)
    )


def _has_disjoint_ranges(column: np.ndarray, layout: EnvironmentLayout) -> bool:
    """A clock in shuffled rows still gives each environment an interval of its own."""
    minima, maxima = (np.sort(f.reduceat(column, layout.starts)) for f in (np.minimum, np.maximum))
    return len(minima) >= COLUMNS.min_disjoint_count and bool((minima[1:] > maxima[:-1]).all())


def _has_regular_steps(column: np.ndarray, layout: EnvironmentLayout) -> bool:
    steps = layout.compute_steps(column)
    step = np.median(steps)
    is_regular = np.abs(steps - step) < COLUMNS.step_tolerance * abs(step)
    return is_regular.mean() >= COLUMNS.min_regular_fraction


def _has_tails(column: np.ndarray, layout: EnvironmentLayout) -> bool:
    """A measurement is sparse near its extremes, and an identifier is spread evenly."""
    levels = np.linspace(0, 1, 11)
    groups = [column[rows] for rows in layout.slices]
    quantiles = [np.quantile(group, levels) for group in groups]
    widths = np.diff(quantiles)
    profile = (widths / widths.sum(1, keepdims=True).clip(min=1e-300)).mean(0)
    return profile[[0, -1]].max() > COLUMNS.max_tail_width * np.median(profile)


def _is_correlated(column: np.ndarray, others: np.ndarray, layout: EnvironmentLayout) -> bool:
    """Test for a correlation with any of `others` that slow drifts would not explain."""
    column, others = layout.standardize(column[None]), layout.standardize(others)
    correlations = layout.compute_means(column * others)
    # Sorting makes every correlated column look slow, so its residual is what counts.
    residuals = others - correlations.repeat(layout.sizes, -1) * column
    products = layout.estimate_autocorrelation(column) * layout.estimate_autocorrelation(residuals)
    effective_counts = compute_effective_pair_count(products[:, None], layout.sizes)
    effective_counts *= np.sqrt(1 - products[:, None])  # removing a trend biases `products` down
    squared = np.average(correlations**2, 1, layout.sizes)
    statistics = np.average(correlations**2 * effective_counts, 1, layout.sizes)
    critical_value = 1 + COLUMNS.min_trend_statistic / np.sqrt(len(layout.sizes))
    return bool((statistics > critical_value * (1 - squared)).any())


def find_identifiers(
    columns: np.ndarray,
    layout: EnvironmentLayout,
    candidate_mask: np.ndarray,
    monotonic_mask: np.ndarray,
) -> np.ndarray:
    """Find regular clocks, and evenly spread monotonic or unique codes that predict no column.

    Args:
        columns: Shape (column, row), in the order of `layout`, without corrupt cells.
        layout: The environments.
        candidate_mask: Boolean (column,): which columns to consider.
        monotonic_mask: The result of `find_monotonic_columns`.

    Returns:
        Boolean (column,).
    """
    is_regular, is_identifier = np.zeros((2, len(columns)), dtype=bool)
    for index in np.flatnonzero(candidate_mask):
        column = columns[index]
        is_regular[index] = monotonic_mask[index] and _has_regular_steps(column, layout)
        if (
            monotonic_mask[index]
            or _has_unique_integers(column)
            or _has_disjoint_ranges(column, layout)
        ):
            is_identifier[index] = is_regular[index] or not _has_tails(column, layout)
    others = np.flatnonzero(candidate_mask & ~is_identifier)
    others = others[:: max(1, len(others) // COLUMNS.max_component_count)]
    for index in np.flatnonzero(is_identifier & ~is_regular):
        is_identifier[index] = not any(
            _is_correlated(columns[index], columns[others[block]], layout)
            for block in split_blocks(len(others), columns.shape[1])
        )
    return is_identifier
