"""Decide the preprocessing from the data of a fit."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from causalshift.config import Modality
from causalshift.limits import MIN_ROWS_PER_ENVIRONMENT
from causalshift.preprocessing.counts import CountTransform, find_count_columns
from causalshift.preprocessing.hyperparameters import COLUMNS, COUNTS, IMPUTATION, split_blocks
from causalshift.preprocessing.identifiers import find_identifiers, find_monotonic_columns
from causalshift.preprocessing.imputation import Imputer, compute_residual_variances
from causalshift.preprocessing.outliers import OutlierRule, fit_outlier_rule
from causalshift.preprocessing.preprocessor import Preprocessor
from causalshift.preprocessing.reduction import Reducer
from causalshift.preprocessing.relevance import estimate_largest_shift, find_independent_columns
from causalshift.preprocessing.report import ColumnStatus, PreprocessingReport, find_dropped_columns
from causalshift.preprocessing.series import EnvironmentLayout


def compute_rank(x: np.ndarray) -> int:
    """Return the numerical rank of the centered `x` (row, column)."""
    centered = x - x.mean(0)
    gram = centered.T @ centered if len(x) > x.shape[1] else centered @ centered.T
    variances = np.linalg.eigvalsh(gram / len(x))
    return int((variances > max(1e-13 * variances[-1], 1e-24)).sum())


def _group_columns(x: np.ndarray, layout: EnvironmentLayout) -> np.ndarray:
    """Return a contiguous copy (column, row) of `x` (row, column) in the order of `layout`."""
    columns = np.empty(x.shape[::-1])
    for rows in split_blocks(*x.shape):
        row_indices = layout.order[rows]
        columns[:, rows] = x[row_indices].T
    return columns


def _fill_from_neighbors(columns: np.ndarray, mask: np.ndarray, layout: EnvironmentLayout) -> None:
    """Replace the cells in `mask` by an adjacent row's, which keeps constancy and monotonicity."""
    for index in np.flatnonzero(mask.any(1)):
        missing, valid = np.flatnonzero(mask[index]), np.flatnonzero(~mask[index])
        if not len(valid):
            columns[index] = 0
            continue
        positions = np.searchsorted(valid, missing)
        previous, following = (valid.take(positions + shift, mode="clip") for shift in (-1, 0))
        sources = np.where(layout.env[previous] == layout.env[missing], previous, following)
        columns[index, missing] = columns[index, sources]


def _drop_columns(
    statuses: np.ndarray,
    mask: np.ndarray,
    status: ColumnStatus,
    columns: np.ndarray,
    latent_count: int,
) -> None:
    """Set the `statuses` in `mask` to `status`, unless the rank would be below `latent_count`."""
    remaining_mask = ~find_dropped_columns(statuses) & ~mask
    if mask.any() and remaining_mask.any():
        sample = columns[remaining_mask, :: max(1, columns.shape[1] // COLUMNS.rank_row_count)].T
        stds = sample.std(0)
        if compute_rank(sample / np.where(stds > 0, stds, 1)) >= latent_count:
            statuses[mask] = status


def _transform_counts(
    columns: np.ndarray, transform: CountTransform, layout: EnvironmentLayout
) -> ColumnStatus:
    """Transform the counts in `columns` (column, row) in place, and return their status."""
    log_totals = np.empty((1, columns.shape[1]))
    for rows in split_blocks(*columns.shape[::-1]):
        counts = columns[transform.columns, rows].T
        log_totals[:, rows] = transform.compute_log_totals(counts)
        columns[transform.columns, rows] = transform.transform(counts).T
    if not transform.median_total:
        return ColumnStatus.LOG_COUNTS
    # A latent that scales every column is only in the total, which normalization removes.
    _fill_from_neighbors(log_totals, ~(log_totals > 0), layout)
    if estimate_largest_shift(log_totals[0], layout) > COUNTS.min_total_shift:
        return ColumnStatus.NORMALIZED_COUNTS_WITH_TOTAL
    return ColumnStatus.NORMALIZED_COUNTS


def _fit_table(
    x: np.ndarray, layout: EnvironmentLayout, latent_count: int
) -> tuple[np.ndarray, OutlierRule, CountTransform | None]:
    """Return the column statuses, the outlier rule and the count transform of `x` (row, column)."""
    # 1. Find the corrupt cells, and fill them for the following tests.
    columns = _group_columns(x, layout)
    rule = fit_outlier_rule(columns, layout)
    _fill_from_neighbors(columns, rule.find_corrupt_cells(columns.T).T, layout)

    # 2. Drop constant columns and identifiers.
    is_varying = np.array([layout.compute_steps(column).any() for column in columns])
    statuses = np.where(is_varying, ColumnStatus.UNCHANGED, ColumnStatus.CONSTANT)
    is_monotonic = find_monotonic_columns(columns, layout)
    is_identifier = find_identifiers(columns, layout, is_varying, is_monotonic)
    _drop_columns(statuses, is_identifier, ColumnStatus.IDENTIFIER, columns, latent_count)

    # 3. Find counts, repeat step 1 with their common range, and transform them.
    is_candidate = statuses == ColumnStatus.UNCHANGED
    is_count, transform = find_count_columns(columns, is_candidate), None
    if is_count.any():
        del columns
        columns = _group_columns(x, layout)
        rule = fit_outlier_rule(columns, layout, is_count)
        columns[rule.find_corrupt_cells(columns.T).T] = np.nan
        transform = CountTransform.fit(columns.T, np.flatnonzero(is_count), latent_count)
        statuses[is_count] = _transform_counts(columns, transform, layout)
        _fill_from_neighbors(columns, np.isnan(columns), layout)

    # 4. Drop independent columns. Every normalized column contributes to the library size.
    is_independent = find_independent_columns(
        columns, layout, is_candidate, is_monotonic, latent_count
    )
    if ColumnStatus.NORMALIZED_COUNTS_WITH_TOTAL in statuses or (
        ColumnStatus.NORMALIZED_COUNTS in statuses and not is_independent[is_count].all()
    ):
        is_independent &= ~is_count
    _drop_columns(statuses, is_independent, ColumnStatus.INDEPENDENT, columns, latent_count)

    # 5. Restrict the rule and the transform to the retained columns.
    is_dropped = find_dropped_columns(statuses)
    rule, is_retained_count = rule.exempt_columns(is_dropped), is_count & ~is_dropped
    if transform is None or not is_retained_count.any():
        return statuses, rule, None
    is_retained_proportion = is_retained_count[is_count]
    proportions = transform.proportions[is_retained_proportion]
    indices = np.flatnonzero(is_retained_count)
    return statuses, rule, replace(transform, columns=indices, proportions=proportions)


def _find_predictable_rows(
    features: np.ndarray, missing_counts: np.ndarray, candidate_mask: np.ndarray
) -> np.ndarray:
    """Return a mask of the rows in `candidate_mask` whose valid cells predict the missing ones."""
    is_predictable = np.zeros(len(features), dtype=bool)
    complete_rows = np.flatnonzero(missing_counts == 0)
    min_row_count = IMPUTATION.min_rows_per_column * features.shape[1]
    if candidate_mask.any() and len(complete_rows) >= min_row_count:
        sample = features[complete_rows[:: max(1, len(complete_rows) // IMPUTATION.max_row_count)]]
        variances = compute_residual_variances(sample, np.isnan(features[candidate_mask]))
        is_predictable[candidate_mask] = variances <= IMPUTATION.max_residual_variance
    return is_predictable


def _partition_rows(
    features: np.ndarray, missing_counts: np.ndarray, layout: EnvironmentLayout, latent_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the incomplete rows to exclude, and of the rows that train the imputer."""
    is_incomplete, valid_counts = missing_counts > 0, features.shape[1] - missing_counts
    is_imputed = np.full(len(features), is_incomplete.mean() > IMPUTATION.max_excluded_fraction)
    fractions = layout.compute_means(is_incomplete[layout.order])
    is_imputed[layout.order] |= fractions[layout.env] > IMPUTATION.max_environment_fraction
    min_valid_count = max(latent_count, IMPUTATION.min_valid_fraction * features.shape[1])
    is_imputed &= is_incomplete & (valid_counts >= min_valid_count)
    # More than 2ℓ generic coordinates determine a point of an ℓ-dimensional surface. Fewer do only
    # if the columns are linearly redundant, which the complete rows show.
    is_narrow = valid_counts <= 2 * latent_count
    is_predictable = _find_predictable_rows(features, missing_counts, is_imputed & is_narrow)
    is_excluded = is_incomplete & ~(is_imputed & ~is_narrow | is_predictable)
    if is_excluded.any():
        for rows in (layout.order[positions] for positions in layout.slices):
            # Rows that are already retained come first, and then the most complete.
            priority = np.lexsort([missing_counts[rows], is_excluded[rows]])
            is_excluded[rows[priority[:MIN_ROWS_PER_ENVIRONMENT]]] = False
    return is_excluded, ~is_incomplete if is_predictable.any() else ~is_excluded


def fit_sparse_preprocessor(
    x: csr_array, latent_count: int, progress: bool = False
) -> tuple[Preprocessor, np.ndarray]:
    """Reduce `x` to `latent_count` or more principal components, and exclude rows without counts.

    `progress` is whether to show a progress bar. The result is that of `fit_preprocessor`.
    """
    reducer = Reducer.fit(x, latent_count, progress)
    status = ColumnStatus.NORMALIZED_COUNTS if reducer.median_total else ColumnStatus.UNCHANGED
    report = replace(
        PreprocessingReport.create_empty(),
        column_statuses=np.where(reducer.scale > 0, status, ColumnStatus.CONSTANT),
        excluded_rows=np.flatnonzero(reducer.find_empty_rows(x)),
    )
    return Preprocessor(report, reducer=reducer), reducer.transform(x)


def fit_preprocessor(
    x: np.ndarray, env: np.ndarray, latent_count: int
) -> tuple[Preprocessor, np.ndarray]:
    """Find corrupt cells, counts and irrelevant columns. Keypoints have only the first.

    Args:
        x: The result of `validate_observations`, with NaN in masked cells.
        env: Each row's environment index.
        latent_count: The number of directions that must remain.

    Returns:
        The preprocessor, and the features of every row, including the excluded ones.

    Raises:
        ValueError: If no column varies within an environment.
    """
    report = PreprocessingReport.create_empty()
    if Modality.from_input_shape(x.shape[1:]) is Modality.IMAGE:
        return Preprocessor(report), x
    layout, flat_x = EnvironmentLayout(env), x.reshape(len(x), -1)
    if x.ndim == 2:
        statuses, rule, count_transform = _fit_table(x, layout, latent_count)
    else:
        statuses, count_transform = np.full(flat_x.shape[1], ColumnStatus.UNCHANGED), None
        rule = fit_outlier_rule(_group_columns(flat_x, layout), layout)
    preprocessor = Preprocessor(replace(report, column_statuses=statuses), rule, count_transform)
    if not preprocessor.retained_mask.any():
        raise ValueError(
            f"latents is {latent_count}, but x has rank 0 within every environment: "
            "no column varies there"
        )
    features = preprocessor.transform(x)
    flat_features = features.reshape(len(x), -1)
    missing_counts = np.isnan(flat_features).sum(1)
    is_excluded, is_training = _partition_rows(flat_features, missing_counts, layout, latent_count)
    imputer = Imputer.fit(flat_features, np.flatnonzero(is_training))
    imputer.impute(flat_features)
    is_corrupt = rule.find_corrupt_cells(flat_x)
    report = PreprocessingReport(
        statuses,
        np.argwhere(is_corrupt),
        flat_x[is_corrupt],
        np.flatnonzero(is_excluded),
        np.flatnonzero((missing_counts > 0) & ~is_excluded),
    )
    return Preprocessor(report, rule, count_transform, imputer), features
