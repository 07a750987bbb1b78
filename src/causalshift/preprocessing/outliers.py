"""Sentinels and gross outliers, as distinct from heavy tails."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc

from causalshift.preprocessing.hyperparameters import OUTLIERS, split_blocks
from causalshift.preprocessing.series import EnvironmentLayout

CODES = np.sort(np.outer([-1.0, 1.0], OUTLIERS.code_magnitudes), axis=None)


@dataclass(frozen=True, eq=False)
class OutlierRule:
    """Which cells are corrupt, in the data of a fit and in new data alike.

    Attributes:
        lower: The smallest valid value, shape (column,).
        upper: The largest valid value, shape (column,).
        medians: Shape (column,).
        sentinels: Values that stand for a missing one, shape (sentinel, column), or (sentinel,)
            if they are equal in every column.
        has_sentinel: Boolean (sentinel, column): where each applies.
    """

    lower: np.ndarray
    upper: np.ndarray
    medians: np.ndarray
    sentinels: np.ndarray
    has_sentinel: np.ndarray

    def find_corrupt_cells(self, x: np.ndarray) -> np.ndarray:
        """Return a mask of the corrupt cells of `x` (row, column), including those with NaN."""
        mask = np.empty(x.shape, dtype=bool)
        for rows in split_blocks(*x.shape):
            block = x[rows]
            mask[rows] = ~((block >= self.lower) & (block <= self.upper))
            minimum, maximum = np.fmin.reduce(block, None), np.fmax.reduce(block, None)
            for values, has_sentinel in zip(self.sentinels, self.has_sentinel, strict=True):
                if (has_sentinel & (values >= minimum) & (values <= maximum)).any():
                    mask[rows] |= (block == values) & has_sentinel
        return mask

    def exempt_columns(self, mask: np.ndarray) -> OutlierRule:
        """Return a rule under which every number is valid in the columns in `mask` (column,)."""
        return replace(
            self,
            lower=np.where(mask, -np.inf, self.lower),
            upper=np.where(mask, np.inf, self.upper),
            has_sentinel=self.has_sentinel & ~mask,
        )


class _ColumnSummary(NamedTuple):
    median: float
    extents: np.ndarray  # the largest valid deviations below and above the median
    limit: float  # larger deviations are corrupt
    is_continuous: bool  # no value recurs by chance
    repeated_values: np.ndarray  # sentinels that are not in `CODES`
    p_values: np.ndarray  # of the number of matches with each of `CODES`


def _estimate_match_count(ordered: np.ndarray, code: float, resolution: float) -> float:
    """Return how often `code` would occur by chance, given the sorted other values `ordered`."""
    index, count = np.searchsorted(ordered, code), OUTLIERS.neighbor_count
    distances = np.abs(ordered[max(0, index - count) : index + count] - code)
    distance = np.sort(distances)[:count][-1]
    start, stop = np.searchsorted(ordered, code + distance * np.array([-1.000001, 1.000001]))
    expected_count = (stop - start) * max(resolution, np.spacing(np.float32(abs(code)))) / distance
    if distance > abs(code) / 2:
        return expected_count
    # On an irregular grid, such as prices, the neighbors are repeated too.
    return max(expected_count, (stop - start) / max(1, len(np.unique(ordered[start:stop]))) - 1)


def _is_beyond_tail(deviations: np.ndarray, outlier_count: int) -> bool:
    """Test the gap after the first `outlier_count` of the descending, positive `deviations`.

    In a Pareto tail, rank times log spacing is exponential, with the tail index as its mean.
    """
    tail = deviations[outlier_count - 1 :][: OUTLIERS.tail_count + 2]
    log_tail = np.log(tail)
    log_spacings = -np.diff(log_tail)
    if len(log_spacings) <= OUTLIERS.min_tail_count:
        return False
    tail_index = (log_spacings[1:] * np.arange(1, len(log_spacings))).mean()
    min_spacing = OUTLIERS.min_tail_score * tail_index / outlier_count
    return log_spacings[0] > min(min_spacing, np.log(OUTLIERS.certain_outlier_ratio))


def _find_radius(
    column: np.ndarray,
    ordered: np.ndarray,
    median: float,
    min_radius: float,
    layout: EnvironmentLayout,
) -> float:
    """Return the deviation below the innermost gap that separates outliers, or the largest."""
    deviations = np.sort(np.abs(ordered - median))[::-1]
    deviations = np.maximum(deviations, min_radius) if min_radius else deviations[deviations > 0]
    if not len(deviations):
        return 0.0
    head = deviations[: int(OUTLIERS.max_outlier_fraction * len(ordered)) + 1]
    gap_indices = np.flatnonzero(head[:-1] >= OUTLIERS.min_sentinel_ratio * head[1:])
    for index in reversed(gap_indices.tolist()):
        radius = head[index + 1]
        is_outside = (np.abs(column - median) > radius) & ~np.isin(column, CODES)
        if head[index] < OUTLIERS.min_outlier_ratio * radius:
            values, counts = np.unique(column[is_outside], return_counts=True)
            is_near = np.abs(values - median) < OUTLIERS.min_outlier_ratio * radius
            is_repeated = (counts[is_near] >= OUTLIERS.min_repeat_count).all()
            if not is_repeated or is_near.sum() > 2 or 0 in values:  # zero inflation is valid
                continue
        # An environment that lies far from the others is a shift.
        if _is_beyond_tail(deviations, index + 1) and layout.compute_means(is_outside).max() <= 0.5:
            return radius
    return head[0]


def _summarize_column(
    column: np.ndarray, min_radius: float, layout: EnvironmentLayout
) -> _ColumnSummary:
    ordered = np.sort(column)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    match_counts = np.searchsorted(ordered, CODES, "right") - np.searchsorted(ordered, CODES)
    if match_counts.any():
        ordered = ordered[~np.isin(ordered, CODES[match_counts > 0])]
    p_values = np.ones(len(CODES))
    if not len(ordered):
        return _ColumnSummary(0, np.full(2, np.inf), np.inf, False, np.empty(0), p_values)
    median = ordered[len(ordered) // 2]
    if (ordered == ordered.round()).all():
        min_radius = max(min_radius, OUTLIERS.min_integer_radius)
    radius = _find_radius(column, ordered, median, min_radius, layout)
    is_valid = np.abs(ordered - median) <= radius
    extents = np.abs(ordered[is_valid][[0, -1]] - median).clip(min=min_radius)
    values, counts = np.unique(ordered[~is_valid], return_counts=True)
    is_repeated = counts >= OUTLIERS.min_repeat_count
    is_repeated &= is_repeated.sum() <= len(CODES)
    limit = min(
        OUTLIERS.certain_outlier_ratio * radius or np.inf,
        np.abs(values[~is_repeated] - median).min(initial=np.inf) / 2,
    )
    steps = np.diff(ordered)
    resolution = steps.min(where=steps > 0, initial=1)
    for index in np.flatnonzero((np.abs(CODES) >= OUTLIERS.min_inlying_code) & (match_counts > 0)):
        expected_count = _estimate_match_count(ordered, CODES[index], resolution)
        p_values[index] = gammainc(match_counts[index], expected_count)  # the Poisson tail
    is_continuous = resolution < OUTLIERS.max_continuous_resolution
    return _ColumnSummary(median, extents, limit, is_continuous, values[is_repeated], p_values)


def _is_out_of_range(values: np.ndarray, summaries: list[_ColumnSummary]) -> np.ndarray:
    """Return (value, column): whether each of `values` is far outside each column's range."""
    medians = np.array([summary.median for summary in summaries])
    below, above = np.transpose([summary.extents for summary in summaries])
    deviations = (values[:, None] - medians) / OUTLIERS.min_sentinel_ratio
    has_wrong_sign = (values[:, None] < 0) & (medians >= below)
    return (deviations < -below) | (deviations > above) | has_wrong_sign


def _find_code_columns(
    summaries: list[_ColumnSummary], unpooled_summaries: list[_ColumnSummary]
) -> np.ndarray:
    """Return (code, column): where each of `CODES` is a sentinel.

    A code that is found in one column applies to every column in which it would not occur by
    chance. In `unpooled_summaries`, count columns do not share a range.
    """
    p_values = np.transpose([summary.p_values for summary in summaries])
    is_found = p_values < OUTLIERS.code_p_value
    is_improbable = (
        _is_out_of_range(CODES, unpooled_summaries)
        | [summary.is_continuous for summary in summaries]
        | (p_values < OUTLIERS.shared_code_p_value)
    )
    is_shared = is_found.any(1, keepdims=True) & is_improbable
    return is_found | is_shared | _is_out_of_range(CODES, summaries)


def _collect_repeated_values(summaries: list[_ColumnSummary]) -> tuple[np.ndarray, np.ndarray]:
    """Collect the sentinels that are not in `CODES`. A standardized table has one per column.

    Returns:
        Those found in the most columns (value,), and each column's own (value, column), padded
        with NaN.
    """
    repeated_values = [summary.repeated_values for summary in summaries]
    values, column_counts = np.unique(np.concatenate(repeated_values), return_counts=True)
    column_values = np.full((max(map(len, repeated_values)), len(summaries)), np.nan)
    for index, own_values in enumerate(repeated_values):
        column_values[: len(own_values), index] = own_values
    most_common = np.argsort(-column_counts, kind="stable")[: OUTLIERS.max_shared_count]
    return values[most_common], column_values


def fit_outlier_rule(
    columns: np.ndarray, layout: EnvironmentLayout, count_mask: np.ndarray | None = None
) -> OutlierRule:
    """Find the sentinels and the valid range of each column.

    Args:
        columns: Shape (column, row), in the order of `layout`, with NaN in masked cells.
        layout: The environments.
        count_mask: Boolean (column,): which columns are counts. They are non-negative and share
            a range, since a rare gene may be as high in a few rows as others are in all.

    Returns:
        The rule.
    """
    unpooled_summaries = [_summarize_column(column, 0, layout) for column in columns]
    summaries = unpooled_summaries.copy()
    if count_mask is not None:
        count_indices = np.flatnonzero(count_mask)
        shared_radius = max(unpooled_summaries[index].extents.max() for index in count_indices)
        for index in count_indices:
            summaries[index] = _summarize_column(columns[index], shared_radius, layout)
    shared_values, column_values = _collect_repeated_values(summaries)
    common_values = np.append(CODES, shared_values)[:, None].repeat(len(columns), 1)
    has_sentinel = np.vstack(
        [
            _find_code_columns(summaries, unpooled_summaries),
            # Not in every continuous column, as a code is: 0 is valid in a rectified one.
            _is_out_of_range(shared_values, unpooled_summaries),
            ~np.isnan(column_values),
        ]
    )
    medians, limits = np.array([(summary.median, summary.limit) for summary in summaries]).T
    lower = medians - limits if count_mask is None else np.where(count_mask, 0, medians - limits)
    sentinels = np.vstack([common_values, column_values])
    return OutlierRule(lower, medians + limits, medians, sentinels, has_sentinel)
