"""`latents="auto"`: the number of directions of x in which the environments differ.

A direction counts if it is not a function of the other ones, as the curvature of a nonlinear
mixing is, and if its distribution given them depends on the environment, which that of noise and
of nuisance factors does not.
"""

import math
from dataclasses import dataclass

import numpy as np

from causalshift.limits import MAX_LATENT_COUNT, MIN_ROWS_PER_ENVIRONMENT
from causalshift.preprocessing.hyperparameters import LATENT_COUNT
from causalshift.preprocessing.identifiers import find_monotonic_columns
from causalshift.preprocessing.imputation import compute_top_components
from causalshift.preprocessing.information import Gain, NonlinearRegression, estimate_gains
from causalshift.preprocessing.series import EnvironmentLayout


@dataclass(frozen=True)
class LatentCountEstimate:
    """The result of `latents="auto"`.

    Attributes:
        count: The number of latents to fit.
        is_clear: Whether the data separate it from other numbers.
        gains: The information of each direction on the environment, in nats per row, descending.
            They include the strongest direction that is not counted, if there is one.
        reason: Why the number is not clear, or an empty string.
        rank: The number of linearly independent directions of x that were examined.
    """

    count: int
    is_clear: bool
    gains: list[float]
    reason: str
    rank: int

    def describe(self) -> str:
        """Return the result as plain sentences."""
        latents = f"{self.count} latent{'s' if self.count > 1 else ''}"
        if self.is_clear and self.count == self.rank:
            return (
                f"The data show {latents}: the environments differ in every direction of x. "
                "More columns could show more latents."
            )
        if self.is_clear:
            return f"The data show {latents}: no further direction differs much by environment."
        return (
            f"The data show no clear number of latents: {self.reason}. The fit uses {latents}. "
            "Set latents yourself, and compare several numbers with assess."
        )


def _sample_components(x: np.ndarray, env: np.ndarray) -> tuple[np.ndarray, EnvironmentLayout]:
    """Return the principal components of evenly spaced rows, in the order of their layout."""
    layout = EnvironmentLayout(env)
    total_count = min(LATENT_COUNT.max_row_count, LATENT_COUNT.max_value_count // x.shape[1])
    # The largest cap per environment that keeps the total within `total_count`.
    sizes = np.sort(layout.sizes)
    caps = (total_count - (sizes.cumsum() - sizes)) // np.arange(len(sizes), 0, -1)
    counts = layout.sizes.clip(max=max(MIN_ROWS_PER_ENVIRONMENT, caps.max()))
    rows = np.concatenate(
        [
            layout.order[start + np.arange(count) * size // count]
            for start, size, count in zip(layout.starts, layout.sizes, counts, strict=True)
        ]
    )
    sample = x[rows].astype(float)
    sample -= sample.mean(0)
    variances, axes = compute_top_components(sample, LATENT_COUNT.max_component_count)
    is_kept = variances > max(LATENT_COUNT.min_relative_variance * variances[-1], 0)
    return sample @ axes[:, is_kept], EnvironmentLayout(env[rows])


def _is_negligible(gain: Gain, counted_gains: list[Gain]) -> bool:
    """Return whether `gain` may be sampling error, or is small and far below `counted_gains`."""
    values = [counted.value for counted in counted_gains] or [0.0]
    threshold = max(
        min(values) / LATENT_COUNT.min_weakest_ratio,
        float(np.median(values)) / LATENT_COUNT.min_median_ratio,
    )
    return not gain.is_significant or gain.value < min(threshold, LATENT_COUNT.max_negligible_gain)


def _has_few_environments(count: int, environment_count: int) -> bool:
    """Return whether `count` latents are identifiable, but only by about one perturbation each."""
    return count < environment_count <= 2 * count


def _is_counted(gain: Gain, counted_gains: list[Gain], rank: int, accepts_weak: bool) -> bool:
    """Return whether `gain` is that of a further latent.

    Args:
        gain: Of the next direction.
        counted_gains: Of the directions before it.
        rank: The number of directions of x. A weak last one is more likely a latent that depends
            strongly on the others than the only nuisance factor.
        accepts_weak: Whether any significant gain counts.
    """
    # It is a single test, so half of the detection limit is still p < 0.01.
    min_last_gain = max(LATENT_COUNT.min_last_gain, gain.detection_limit / 2)
    if len(counted_gains) + 1 == rank and gain.value > min_last_gain:
        return True
    return gain.is_significant if accepts_weak else not _is_negligible(gain, counted_gains)


def _select_coordinates(
    components: np.ndarray, layout: EnvironmentLayout, is_serial: bool
) -> tuple[np.ndarray, list[Gain]]:
    """Repeatedly add the direction with the most unexplained variance whose gain is not negligible.

    Returns:
        The coordinates (row, coordinate), and the gains of the last directions that were rejected.
    """
    coordinates, axes = components[:, :0], np.eye(components.shape[1])
    counted_gains: list[Gain] = []
    rank, environment_count = len(axes), len(layout.sizes)
    while axes.size and len(counted_gains) <= MAX_LATENT_COUNT:
        # With more directions than environments, a weak one is more likely curvature than a latent.
        accepts_weak = rank < environment_count and _has_few_environments(
            len(counted_gains) + 1, environment_count
        )
        regression = NonlinearRegression(coordinates)
        residuals = regression.compute_residuals(components @ axes)
        variances, rotation = np.linalg.eigh(residuals.T @ residuals)
        axes = axes @ rotation[:, ::-1]
        # On a curved surface, the smallest directions are functions too complex to regress.
        candidate_count = (variances >= LATENT_COUNT.min_candidate_variance * variances[-1]).sum()
        gains: list[Gain] = []
        for block in np.split(axes[:, :candidate_count], [1], 1)[: min(2, candidate_count)]:
            gains += estimate_gains(components @ block, regression, layout, is_serial)
            indices = [
                index
                for index, gain in enumerate(gains)
                if _is_counted(gain, counted_gains, rank, accepts_weak)
            ]
            if indices:
                break
        else:
            return coordinates, gains
        counted_gains.append(gains[indices[0]])
        coordinates = np.column_stack([coordinates, components @ axes[:, indices[0]]])
        axes = np.delete(axes, indices[0], 1)
    return coordinates, []


def _rank_directions(
    coordinates: np.ndarray, layout: EnvironmentLayout, is_serial: bool
) -> list[Gain]:
    """Rotate `coordinates` so that nuisance factors come last, and return the descending gains.

    The rotation is that of directional regression (Li and Wang 2007).
    """
    row_count, count = coordinates.shape
    whitened = np.linalg.qr(coordinates).Q * math.sqrt(row_count)
    kernel = np.zeros((count, count))
    for rows in (whitened[positions] for positions in layout.slices):
        mean, change = rows.mean(0), rows.T @ rows / len(rows) - np.eye(count)
        kernel += len(rows) * (np.outer(mean, mean) + change @ change / 2)
    rotated = whitened @ np.linalg.eigh(kernel).eigenvectors[:, ::-1]
    gains = [
        estimate_gains(rotated[:, [i]], NonlinearRegression(rotated[:, :i]), layout, is_serial)[0]
        for i in range(count)
    ]
    return sorted(gains, key=lambda gain: (gain.is_significant, gain.value), reverse=True)


def _explain_ambiguity(
    counted: list[Gain], rejected: list[Gain], rank: int, environment_count: int
) -> str:
    """Return why the `counted` directions, of `rank`, are no clear number; or an empty string."""
    count = len(counted)
    if not count:
        return "the environments do not differ detectably in any direction"
    if count > MAX_LATENT_COUNT:
        return f"the environments differ in more than {MAX_LATENT_COUNT} directions"
    weakest = counted[-1]
    weak_reason = f"direction {count} differs much less between the environments than the others do"
    if _is_negligible(weakest, counted[:-1]):
        return weak_reason
    if count == rank:
        return ""
    if count >= environment_count:
        return f"{environment_count} environments are too few to identify {count} or more latents"
    next_value = max((gain.value for gain in rejected), default=0)
    if weakest.value < LATENT_COUNT.min_clear_ratio * max(next_value, weakest.detection_limit):
        return "the differences between the environments decline gradually, without a gap"
    if next_value > LATENT_COUNT.max_negligible_gain:
        return "there are too few independent rows to exclude a further direction"
    # The gap before the weakest gain rivals the one after it if it is the square root of that.
    if count > 1 and (counted[-2].value / weakest.value) ** 2 * next_value > weakest.value:
        return weak_reason
    has_weak_direction = any(gain.is_significant for gain in rejected)
    if has_weak_direction and _has_few_environments(count + 1, environment_count):
        return "a further direction differs slightly, and may be a weakly perturbed latent"
    return ""


def estimate_latent_count(
    x: np.ndarray, env: np.ndarray, min_count: int = 1
) -> LatentCountEstimate:
    """Estimate the number of latents, without a fit. The result is deterministic.

    Args:
        x: The standardized features or pixels, shape (row, column).
        env: Each row's environment index.
        min_count: The smallest result, such as the number of named targets.
    """
    components, layout = _sample_components(x, env)
    is_sorted = x.shape[1] <= LATENT_COUNT.max_sorted_column_count and _has_sorted_column(x, env)
    coordinates, rejected = _select_coordinates(components, layout, not is_sorted)
    counted: list[Gain] = []
    gains = _rank_directions(coordinates, layout, not is_sorted)
    rank, environment_count = components.shape[1], len(layout.sizes)
    while gains and _is_counted(
        gains[0], counted, rank, _has_few_environments(len(counted) + 1, environment_count)
    ):
        counted.append(gains.pop(0))
    rejected = gains + rejected
    reason = _explain_ambiguity(counted, rejected, rank, environment_count)
    if 0 < len(counted) < min_count:
        reason = f"the environments differ in {len(counted)} directions, but targets has more names"
    values = [gain.value for gain in counted] + sorted(gain.value for gain in rejected)[-1:]
    count = min(max(len(counted), min_count), MAX_LATENT_COUNT)
    return LatentCountEstimate(count, not reason, values, reason, rank)


def _has_sorted_column(x: np.ndarray, env: np.ndarray) -> bool:
    """Return whether the rows are sorted by a column, which would look like autocorrelation."""
    layout = EnvironmentLayout(env)
    return any(find_monotonic_columns(column[None, layout.order], layout)[0] for column in x.T)
