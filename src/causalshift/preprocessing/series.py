"""Statistics of each environment's rows in their recorded order, with an AR(1) model per column."""

import numpy as np

MAX_AUTOCORRELATION = 0.999
MIN_AUTOCORRELATION = 0.3  # below this, rows count as independent
BIAS_ITERATION_COUNT = 20
AVERAGED_ROW_COUNT = 10  # means of this many rows reveal a drift under white noise
MIN_AVERAGE_COUNT = 200  # of those means, beyond one per environment
MIN_EFFECTIVE_PAIR_COUNT = 4  # the squared correlation of two random walks averages 1/4


class EnvironmentLayout:
    """The layout of arrays (..., row) whose rows are grouped by environment.

    Args:
        env: Each row's environment index. Indices without rows are skipped.

    Attributes:
        order: The row indices, stably sorted by environment.
        sizes: The row count of each environment.
        starts: The first position of each environment.
        slices: The positions of each environment.
        env: The environment of each position.
    """

    def __init__(self, env: np.ndarray) -> None:
        self.order = np.argsort(env, kind="stable")
        self.sizes = (sizes := np.bincount(env))[sizes > 0]
        self.starts = self.sizes.cumsum() - self.sizes
        self.slices = list(map(slice, self.starts, self.starts + self.sizes, strict=True))
        self.env = np.arange(len(self.sizes)).repeat(self.sizes)

    def compute_means(self, values: np.ndarray) -> np.ndarray:
        """Return the means of `values` (..., row), with the shape (..., environment)."""
        return np.add.reduceat(values, self.starts, -1, dtype=float) / self.sizes

    def center(self, values: np.ndarray) -> np.ndarray:
        """Subtract from `values` (..., row) each environment's mean."""
        return values - self.compute_means(values).repeat(self.sizes, -1)

    def standardize(self, values: np.ndarray) -> np.ndarray:
        """Scale `values` (..., row) to mean 0 and variance 1 in each environment, or to zeros."""
        centered = self.center(values)
        stds = np.sqrt(self.compute_means(centered**2))
        is_varying = stds > 1e-12 * np.abs(self.compute_means(values))
        return centered / np.where(is_varying, stds, np.inf).repeat(self.sizes, -1)

    def compute_steps(self, values: np.ndarray) -> np.ndarray:
        """Return the differences of successive `values` (..., row) within environments."""
        return np.diff(values)[..., np.diff(self.env) == 0]

    def assign_blocks(self, block_count: int) -> np.ndarray:
        """Split each environment into `block_count` contiguous blocks; return each row's index."""
        positions = np.arange(len(self.env)) - self.starts[self.env]
        return self.env * block_count + positions * block_count // self.sizes[self.env]

    def estimate_autocorrelation(self, values: np.ndarray) -> np.ndarray:
        """Return the coefficient (column,) of an AR(1) model of `values` (column, row).

        It is the lag-1 autocorrelation, or a larger one that matches the long-run variance.
        """
        centered = self.center(values)
        autocorrelation = self._estimate_lag_one(centered)
        positions = np.arange(len(self.env)) - self.starts[self.env]
        starts = np.flatnonzero(positions % AVERAGED_ROW_COUNT == 0)
        if len(starts) - len(self.sizes) < MIN_AVERAGE_COUNT:
            return autocorrelation
        sums = np.add.reduceat(centered, starts, -1)
        slow = EnvironmentLayout(self.env[starts])._estimate_lag_one(sums)
        variance_ratios = np.square(sums).sum(-1) / np.square(centered).sum(-1).clip(min=1e-300)
        long_run_ratios = variance_ratios * (1 + slow) / (1 - slow)
        matched = ((long_run_ratios - 1) / (long_run_ratios + 1)).clip(max=MAX_AUTOCORRELATION)
        return np.maximum(autocorrelation, matched * (slow > MIN_AUTOCORRELATION))

    def _estimate_lag_one(self, values: np.ndarray) -> np.ndarray:
        variances = np.square(self.center(values)).mean(-1)
        step_variances = np.square(self.compute_steps(values)).mean(-1)
        ratios = np.divide(
            step_variances, 2 * variances, out=np.ones(len(values)), where=variances > 0
        )
        # Centering removes the variance of the mean, which itself depends on the estimate.
        sizes, multiplicities = np.unique(self.sizes, return_counts=True)
        weights = sizes * multiplicities / len(self.env)
        autocorrelation = np.zeros(len(values))
        for _ in range(BIAS_ITERATION_COUNT):
            removed_fraction = compute_mean_variance(autocorrelation, sizes) @ weights
            autocorrelation = (1 - ratios * (1 - removed_fraction)).clip(0, MAX_AUTOCORRELATION)
        return autocorrelation


def compute_mean_variance(autocorrelation: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the variance of the mean of a unit-variance AR(1) series: 1 / effective row count.

    Args:
        autocorrelation: Shape (column,).
        sizes: Series lengths, shape (environment,).

    Returns:
        Shape (column, environment).
    """
    rho = autocorrelation[:, None]
    return ((1 + rho) / (1 - rho) - 2 * rho * (1 - rho**sizes) / (sizes * (1 - rho) ** 2)) / sizes


def compute_effective_pair_count(product: np.ndarray, size: np.ndarray | int) -> np.ndarray:
    """Return 1 / variance of the sample correlation of two independent AR(1) series (Bartlett).

    Args:
        product: The product of their autocorrelations.
        size: Their length. It broadcasts with `product`.
    """
    degrees = np.maximum(size - 1, 1)
    effective_count = degrees * (1 - product) / (1 + product)
    min_count = np.minimum(degrees, MIN_EFFECTIVE_PAIR_COUNT)
    return np.maximum(effective_count, min_count)
