"""Serial dependence between the rows of an environment: its estimation and its removal.

If noises are AR(1), then z_t − ρ·z_{t−1} has independent innovations, and the mechanisms apply to
features that are filtered in the same way (Cochrane and Orcutt 1949). For Gaussian processes the
resulting likelihood is consistent at any ρ, so one coefficient serves all latents.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from causalshift.utils.linalg import compute_principal_axes


@dataclass(frozen=True)
class TemporalHyperparameters:
    """When rows count as dependent."""

    min_autocorrelation: float = 0.3  # below this, the effective row count is over 80%
    max_autocorrelation: float = 0.99  # a larger coefficient would remove the levels entirely
    # A step this many times longer than that quantile of its environment's steps is a gap in the
    # recording, such as the start of a trial.
    gap_factor: float = 3
    gap_quantile: float = 0.95
    max_gap_column_count: int = 256  # evenly spaced columns on which steps are measured
    # Groups are separate series if that shortens the median step this much.
    max_grouped_step_ratio: float = 0.9
    min_series_length: int = 5


TEMPORAL = TemporalHyperparameters()


@dataclass(frozen=True)
class TemporalDependence:
    """How the rows of an environment depend on their predecessors. The default is not at all.

    Attributes:
        autocorrelation: The coefficient ρ of `prewhiten`.
        effective_fraction: The effective sample size per prewhitened row.
    """

    autocorrelation: float = 0.0
    effective_fraction: float = 1.0


INDEPENDENT_ROWS = TemporalDependence()


def _measure_steps(x: Tensor, series: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the row indices of each series, and the distances between its successive rows."""
    columns = x[:, :: math.ceil(x.shape[1] / TEMPORAL.max_gap_column_count)].cpu().numpy()
    return [
        (rows, np.linalg.norm(np.diff(columns[rows].astype(np.float32), axis=0), axis=1))
        for rows in _split_rows(series)
    ]


def _split_rows(series: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(series, kind="stable"), np.bincount(series).cumsum()[:-1])


def assign_series(x: Tensor, env: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Split environments by group, if the groups are interleaved recordings.

    Args:
        x: Shape (row, column).
        env: Each row's environment index.
        groups: Each row's group index, or None.

    Returns:
        Each row's series index: a new one, or else `env`.
    """
    if groups is None:
        return env
    series = np.unique(np.column_stack([env, groups]), axis=0, return_inverse=True)[1]
    if np.median(np.bincount(series)) < TEMPORAL.min_series_length:
        return env
    grouped_step, step = (
        np.median(np.concatenate([steps for _, steps in _measure_steps(x, labels)]))
        for labels in (series, env)
    )
    return series if grouped_step < TEMPORAL.max_grouped_step_ratio * step else env


def find_previous_rows(x: Tensor, series: np.ndarray) -> np.ndarray:
    """Pair each row with the previous one of its series; after a gap, with the next one.

    Repetitions of a row share its partner, since copies are no evidence of dependence in time.

    Args:
        x: Shape (row, column), with each series in its recorded order.
        series: Each row's series index.

    Returns:
        Row indices, shape (row,).
    """
    previous_rows = np.arange(len(series))
    for rows, steps in _measure_steps(x, series):
        is_distinct = np.r_[True, steps > 0]
        distinct, steps = rows[is_distinct], steps[steps > 0]
        if len(steps):
            is_gap = steps > TEMPORAL.gap_factor * np.quantile(steps, TEMPORAL.gap_quantile)
            following = np.r_[distinct[2:], distinct[-2]]
            preceding = distinct[:-1]
            later_partners = np.where(is_gap, following, preceding)
            partners = np.r_[distinct[1], later_partners]
            previous_rows[rows] = partners[is_distinct.cumsum() - 1]
    return previous_rows


def prewhiten(values: Tensor, autocorrelation: float) -> Tensor:
    """Replace rows by their innovations, scaled to keep the mean and variance of an AR(1) process.

    Args:
        values: Shape (..., 2 * row): rows, followed by their predecessors.
        autocorrelation: ρ. With 0 there are no predecessors, and `values` is returned.

    Returns:
        Shape (..., row).
    """
    if not autocorrelation:
        return values
    mean = values.mean(-1, keepdim=True)
    current, previous = (values - mean).chunk(2, -1)
    innovations = torch.sub(current, previous, alpha=autocorrelation)
    return torch.add(mean, innovations, alpha=1 / math.sqrt(1 - autocorrelation**2))


def estimate_autocorrelation(current: Tensor, previous: Tensor) -> float:
    """Estimate the lag-1 autocorrelation of the second slowest linear combination of variables.

    A spurious dependence needs two slow series, and rows sorted by one column give only one.

    Args:
        current: Shape (variable, environment, row).
        previous: The predecessor of each row, with the same shape.

    Returns:
        The coefficient for `prewhiten`, or 0 if it is negligible.
    """
    if len(current) == 1:
        return 0.0
    pairs = torch.stack([current, previous]).double().nan_to_num(0, 0, 0)
    pairs = pairs - pairs.mean((0, 3), keepdim=True)
    # Each environment has unit total variance, so that none dominates.
    pairs = (pairs / (pairs.square().mean((0, 1, 3), keepdim=True).sqrt() + 1e-30)).flatten(2)
    variances, axes = compute_principal_axes((pairs @ pairs.mT).mean(0))
    whitened = (axes / variances.clamp(min=1e-10 * float(variances[-1]) + 1e-30).sqrt()).T @ pairs
    lagged_covariance = whitened[0] @ whitened[1].T
    estimate = float(compute_principal_axes((lagged_covariance + lagged_covariance.T) / 2, 2)[0][0])
    if estimate < TEMPORAL.min_autocorrelation:
        return 0.0
    return min(estimate, TEMPORAL.max_autocorrelation)


def _estimate_variance_inflation(series: Tensor) -> Tensor:
    """Bartlett's formula, Σ_lag r_i(lag) r_j(lag), averaged over pairs in `series` (variable, row).

    It is the factor by which the variance of a correlation exceeds that of independent rows. The
    sum covers all lags, so that periodic series count too, and is computed from their spectra.
    """
    padded_length = 2 * series.shape[-1]
    power = torch.fft.fft(series - series.mean(-1, keepdim=True), padded_length).abs().square()
    power = power / power.sum(-1, keepdim=True)
    products = padded_length * power @ power.T
    return products[~torch.eye(len(series), dtype=torch.bool)].nanmean()


def estimate_temporal_dependence(
    x: Tensor, series: np.ndarray, dimension: int
) -> TemporalDependence:
    """Estimate the dependence between successive rows of each series.

    Args:
        x: Shape (row, column), with each series in its recorded order.
        series: Each row's series index, from `assign_series`.
        dimension: The number of principal components to use. Others are mostly noise.

    Returns:
        The estimate, which is `INDEPENDENT_ROWS` for shuffled or independent rows.
    """
    components = x.T
    if x.shape[1] > dimension:
        components = compute_principal_axes(components.cov(), dimension)[1].T @ components
    components, previous_rows = components.cpu().double(), find_previous_rows(components.T, series)
    pairs = []  # (2, component, row) for each series, centered and of unit variance
    for rows in _split_rows(series):
        pair = torch.stack([components[:, rows], components[:, previous_rows[rows]]])
        pair -= pair.mean((0, 2), keepdim=True)
        pairs.append(pair / (pair.std() + 1e-30))
    if not (autocorrelation := estimate_autocorrelation(*torch.cat(pairs, -1)[:, :, None])):
        return INDEPENDENT_ROWS
    inflations = [
        _estimate_variance_inflation(current - autocorrelation * previous)
        for current, previous in pairs
    ]
    inflation = float(torch.stack(inflations).nanmean().nan_to_num(1).clamp(min=1))
    return TemporalDependence(autocorrelation, 1 / inflation)
