"""Every threshold of the preprocessing."""

from dataclasses import dataclass

MAX_BLOCK_VALUE_COUNT = 2**21  # large arrays are processed in blocks of this size


def split_blocks(item_count: int, item_size: int) -> list[slice]:
    """Split `item_count` items of `item_size` values into slices of `MAX_BLOCK_VALUE_COUNT`."""
    step = max(1, MAX_BLOCK_VALUE_COUNT // max(1, item_size))
    return [slice(start, start + step) for start in range(0, item_count, step)]


@dataclass(frozen=True)
class OutlierHyperparameters:
    """When a cell is corrupt. A radius is a column's largest valid deviation from its median."""

    # Conventional codes for a missing value, each with both signs.
    code_magnitudes: tuple[float, ...] = (99, 999, 9999, 99999, 999999, 1e6, 1e9)
    min_inlying_code: float = 999  # smaller codes count only outside the range of the column
    code_p_value: float = 1e-5  # of a code's exact matches, given the density around it
    shared_code_p_value: float = 0.05  # the same, once another column has that code
    neighbor_count: int = 10  # for that density
    max_continuous_resolution: float = 5e-4  # the smallest step between a column's values
    min_sentinel_ratio: float = 3  # of a code's or a repeated value's deviation to the radius
    min_outlier_ratio: float = 20  # the same for any other value
    certain_outlier_ratio: float = 1000  # whatever the tail, and in new data, which may extrapolate
    min_repeat_count: int = 3  # of a sentinel that is not a code
    max_shared_count: int = 8  # of such sentinels that also apply to other columns
    max_outlier_fraction: float = 0.2  # of a column
    tail_count: int = 30  # deviations below a gap, which estimate the tail index
    min_tail_count: int = 10
    min_tail_score: float = 12  # a gap in a Pareto tail exceeds it with probability exp(−score)
    min_integer_radius: float = 5  # in a sparse integer column, small values are no outliers


@dataclass(frozen=True)
class CountHyperparameters:
    """When columns are counts, and when they are divided by the row total."""

    min_column_count: int = 2
    min_column_fraction: float = 0.6  # of the non-negative integer columns with a maximum over 1
    min_dispersion: float = 0.8  # variance over mean, which is 1 for a Poisson distribution
    min_skewness: float = 0.3
    max_offset: float = 0.5  # relative to the mean: `min_low_fraction` of the rows lie below it
    min_low_fraction: float = 0.005
    max_negative_fraction: float = 0.2  # of rows with a code such as -1
    max_truncated_count: float = 10  # rows that a Poisson tail would have above the maximum
    # A bounded scale ends at one of `scale_limits`, and many columns and rows come near its end.
    scale_limits: tuple[int, ...] = (100, 255, 1000, 1023, 4095, 65535)
    ceiling_ratio: float = 0.8
    min_ceiling_column_fraction: float = 0.25
    min_ceiling_row_count: int = 20
    min_normalized_count: int = 8  # columns; also more than twice the number of latents
    min_total_shift: float = 0.25  # in standard deviations; from there, the total is a feature


@dataclass(frozen=True)
class ColumnHyperparameters:
    """When a column is irrelevant."""

    min_monotonic_correlation: float = 0.97  # of ranks with the row order, within environments
    min_unique_fraction: float = 0.9
    min_disjoint_count: int = 5  # environments; fewer real ones may be disjoint by chance
    min_regular_fraction: float = 0.8  # of a clock's steps, within `step_tolerance` of the median
    step_tolerance: float = 0.1
    max_tail_width: float = 1.5  # of an identifier's outer deciles, relative to the median decile
    min_trend_statistic: float = 15  # excess of a mean squared t statistic, times √environments
    p_value: float = 1e-3  # of keeping any independent column, per kind of test
    critical_margin: float = 1.25  # the null distributions are approximate
    min_p_value: float = 5e-3  # of the shift test of columns with independent rows, without margin
    # The test has enough power if the median relevant column exceeds the null mean by both:
    min_power_ratio: float = 3  # this multiple of the critical value's excess
    min_shift_statistic: float = 250
    max_component_count: int = 16  # more relevant columns are reduced to principal components
    max_pairwise_count: int = 128  # with more candidates, their pairs are not tested
    max_iteration_count: int = 4  # of adding columns that are correlated with retained ones
    rank_row_count: int = 1000


@dataclass(frozen=True)
class ImputationHyperparameters:
    """The imputation model, and which rows are imputed rather than excluded."""

    max_component_count: int = 32
    max_row_count: int = 4000
    min_noise_variance: float = 1e-4  # of a standardized column
    iteration_count: int = 3  # of alternating between the model and the imputed values
    max_excluded_fraction: float = 0.05  # up to this, every incomplete row is excluded
    max_environment_fraction: float = 0.25  # the same within one environment
    min_valid_fraction: float = 0.5  # of the cells of an imputed row
    # With at most twice as many valid cells as latents, they must predict the missing ones:
    max_residual_variance: float = 0.1  # of a standardized column, measured on the complete rows
    min_rows_per_column: int = 5  # complete rows, for that measurement


@dataclass(frozen=True)
class ReductionHyperparameters:
    """The principal components of a sparse or very wide matrix."""

    max_component_count: int = 50
    iteration_count: int = 4  # of the block Krylov method; each is one pass over the matrix
    noise_margin: float = 1.15  # a component's variance exceeds the largest of pure noise by this
    # log1p(count / pseudocount) stabilizes the variance of counts with a dispersion of 0.05.
    pseudocount: float = 5
    min_nonzero_count: int = 10  # a column with this many nonzero values has half the variance
    sample_shape: tuple[int, int] = (5000, 200)  # of the submatrix in which counts are recognized


@dataclass(frozen=True)
class LatentCountHyperparameters:
    """`latents="auto"`. A gain is a direction's information on the environment, in nats per row."""

    max_row_count: int = 15_000
    max_value_count: int = 2**25  # of the sampled rows
    max_component_count: int = 64
    min_relative_variance: float = 1e-10  # of a principal component; below it is rounding error
    max_sorted_column_count: int = 500  # wider data are not searched for a column that sorts them
    feature_count: int = 200  # of the regression: quadratic ones, and as many random ones
    min_rows_per_feature: int = 20
    ridge_penalty: float = 1.0
    min_relative_scale: float = 0.3  # of a row's predicted residual, relative to the mean
    min_candidate_variance: float = 0.1  # relative to the largest unexplained variance
    p_value: float = 1e-4  # of a gain; many directions are tested
    critical_margin: float = 1.15  # the null distribution is approximate
    # A significant gain is negligible if it is below this, and either ratio below the counted ones.
    max_negligible_gain: float = 0.01
    min_weakest_ratio: float = 8
    min_median_ratio: float = 15
    min_last_gain: float = 0.002  # the last direction of x counts from this, even if negligible
    min_clear_ratio: float = 3  # of the weakest counted gain to the next


OUTLIERS = OutlierHyperparameters()
COUNTS = CountHyperparameters()
COLUMNS = ColumnHyperparameters()
IMPUTATION = ImputationHyperparameters()
LATENT_COUNT = LatentCountHyperparameters()
REDUCTION = ReductionHyperparameters()
