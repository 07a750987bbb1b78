"""How much a direction of x says about the environment, beyond what other directions say."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri
from scipy.stats import rankdata

from causalshift.preprocessing.hyperparameters import LATENT_COUNT
from causalshift.preprocessing.series import EnvironmentLayout, compute_mean_variance


class Gain(NamedTuple):
    """The information of a direction on the environment, in nats per row."""

    value: float
    detection_limit: float  # a smaller value may be sampling error

    @property
    def is_significant(self) -> bool:
        """Whether `value` exceeds `detection_limit`."""
        return self.value > self.detection_limit


class NonlinearRegression:
    """Ridge regression on linear, quadratic and random tanh features.

    Args:
        inputs: Centered, shape (row, input). Without inputs, it fits a constant.
    """

    def __init__(self, inputs: np.ndarray) -> None:
        row_count, input_count = inputs.shape
        rng, standardized = np.random.default_rng(0), inputs / inputs.std(0)
        bounded = 2 * np.arcsinh(standardized / 2)
        max_count = row_count // LATENT_COUNT.min_rows_per_feature
        first, second = np.triu_indices(input_count)
        pairs = np.argsort(second, kind="stable")[: min(max_count, LATENT_COUNT.feature_count)]
        unit_count = min(max_count, LATENT_COUNT.feature_count) if input_count else 0
        weights = rng.normal(size=(input_count, unit_count)) * rng.uniform(0.5, 2, unit_count)
        units = np.tanh(
            bounded @ weights / max(1, input_count) ** 0.5 + rng.normal(size=unit_count)
        )
        products = bounded[:, first[pairs]] * bounded[:, second[pairs]]
        features = np.column_stack([np.ones(row_count), standardized, products, units])
        gram = features.T @ features
        is_penalized = np.arange(len(gram)) > input_count
        gram += np.diag(np.where(is_penalized, LATENT_COUNT.ridge_penalty, 1e-6))
        self.basis = features @ np.linalg.inv(np.linalg.cholesky(gram)).T
        self.leverages = np.einsum("ij,ij->i", self.basis, self.basis).clip(max=0.9)

    def compute_residuals(self, outputs: np.ndarray) -> np.ndarray:
        """Return the leave-one-out residuals of `outputs` (row, output)."""
        residuals = outputs - self.basis @ (self.basis.T @ outputs)
        return residuals / (1 - self.leverages[:, None])


def estimate_gains(
    values: np.ndarray, regression: NonlinearRegression, layout: EnvironmentLayout, is_serial: bool
) -> list[Gain]:
    """Measure how the mean and the variance of each regression residual differ by environment.

    The gain is their likelihood ratio per row, times the fraction of the variance that `regression`
    leaves. That factor discounts the regression's own error on a curved surface.

    Args:
        values: Shape (row, direction), in the order of `layout`.
        regression: On the directions whose information does not count.
        layout: The environments.
        is_serial: Whether the rows may be in recording order, and so autocorrelated.
    """
    residuals = regression.compute_residuals(values)
    magnitudes = np.abs(residuals)
    scales = magnitudes - regression.compute_residuals(magnitudes)
    scales = scales.clip(min=LATENT_COUNT.min_relative_scale * magnitudes.mean(0) + 1e-300)
    scores = ndtri((rankdata((residuals / scales).T, axis=1) - 0.5) / len(values))
    variances = layout.compute_means(np.square(layout.center(scores))).clip(min=1e-12)
    ratios = np.log(scores.var(1, keepdims=True).clip(min=1e-12) / variances)
    information = np.average(ratios, 1, layout.sizes) / 2
    # Without shifts, the information is `null_scales` times a χ² variable.
    autocorrelation = layout.estimate_autocorrelation(scores) * is_serial
    inflations = (compute_mean_variance(autocorrelation, layout.sizes) * layout.sizes).mean(1)
    null_scales, degrees = inflations / (2 * len(values)), 2 * (len(layout.sizes) - 1)
    critical_value = LATENT_COUNT.critical_margin * chdtri(degrees, LATENT_COUNT.p_value)
    fractions = (residuals.var(0) / values.var(0)).clip(max=1)
    gains = fractions * (information - degrees * null_scales).clip(min=0)
    limits = fractions * (critical_value - degrees) * null_scales
    return list(map(Gain, gains.tolist(), limits.tolist(), strict=True))
