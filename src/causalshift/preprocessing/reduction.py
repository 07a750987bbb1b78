"""The principal components of a sparse or very wide matrix, computed in blocks of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack
from tqdm import tqdm

from causalshift.preprocessing.counts import find_count_columns, invert_log
from causalshift.preprocessing.hyperparameters import OUTLIERS, REDUCTION, split_blocks
from causalshift.preprocessing.outliers import CODES

PROGRESS_DELAY_SECONDS = 2


def convert_to_sparse(x: np.ndarray | csr_array) -> csr_array:
    """Return `x` (row, column) as a CSR array.

    Raises:
        ValueError: If `x` has NaN, which stands for a masked cell.
    """
    if not isinstance(x, np.ndarray):
        return x
    if np.isnan(x).any():
        raise ValueError(
            "x has masked cells, which are not imputed in a matrix that is reduced to principal "
            "components: fill them, or remove their rows or columns"
        )
    return vstack([csr_array(x[rows]) for rows in split_blocks(*x.shape)], format="csr")


def find_sentinel(x: csr_array) -> int | None:
    """Return an index into `x.data` of a code such as -999 that is far from all other values."""
    for code in np.intersect1d(CODES, [x.data.min(initial=0), x.data.max(initial=0)]):
        is_other = x.data != code
        other_values = x.data.min(where=is_other, initial=0), x.data.max(where=is_other, initial=0)
        if abs(code) > OUTLIERS.min_sentinel_ratio * abs(float(other_values[int(code > 0)])):
            return int(is_other.argmin())
    return None


def _split_rows(x: csr_array) -> list[slice]:
    return split_blocks(x.shape[0], max(x.nnz // x.shape[0], REDUCTION.max_component_count))


def _copy_rows(x: csr_array, rows: slice, dtype: type) -> csr_array:
    """Return `x[rows]` as `dtype`. Only the values are copied, which is faster."""
    offsets = x.indptr[rows.start : rows.stop + 1]
    stored = slice(offsets[0], offsets[-1])
    arrays = x.data[stored].astype(dtype), x.indices[stored], offsets - offsets[0]
    return csr_array(arrays, (len(offsets) - 1, x.shape[1]))


def compute_row_totals(x: csr_array) -> np.ndarray:
    """Return the float64 sums (row,) of `x`, which do not overflow in a small integer type."""
    return np.concatenate([_copy_rows(x, rows, float).sum(1) for rows in _split_rows(x)])


def _holds_counts(x: csr_array) -> bool:
    blocks = (x.data[block] for block in split_blocks(x.nnz, 1))
    if x.dtype == bool or not all(((data >= 0) & (data == data.round())).all() for data in blocks):
        return False
    row_count, column_count = REDUCTION.sample_shape
    sample = x[:: max(1, x.shape[0] // row_count)]
    columns = np.unique(sample.indices)
    sample = sample[:, columns[:: max(1, len(columns) // column_count)]].T.toarray().astype(float)
    return bool(len(sample) and find_count_columns(sample, np.ptp(sample, axis=1) > 0).any())


def _find_top_eigenvectors(
    multiply: Callable[[np.ndarray], np.ndarray], size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run the block Krylov method on the symmetric matrix (size, size) that `multiply` applies.

    Returns:
        The largest eigenvalues in descending order, and their eigenvectors (size, component).
    """
    count = REDUCTION.max_component_count
    if size <= count * REDUCTION.iteration_count:
        basis = np.eye(size)
        products = multiply(basis)
    else:
        basis, products = np.empty((2, size, 0))
        block = np.random.default_rng(0).normal(size=(size, count))
        for _ in range(REDUCTION.iteration_count):
            block = np.linalg.qr(np.hstack([basis, block])).Q[:, -count:]
            basis = np.hstack([basis, block])
            products = np.hstack([products, block := multiply(block)])
    eigenvalues, rotation = np.linalg.eigh(basis.T @ products)
    return eigenvalues[::-1][:count], basis @ rotation[:, ::-1][:, :count]


def _count_signal_components(variances: np.ndarray, total_variance: float, row_count: int) -> int:
    """Count the descending `variances` above the Marchenko-Pastur edge of the remaining ones.

    The columns are standardized, so `total_variance` is also their effective number.
    """
    remaining_variances = (total_variance - variances.cumsum()).clip(min=1e-6 * total_variance)
    remaining_counts = (total_variance - np.arange(1, len(variances) + 1)).clip(min=1)
    edges = remaining_variances * (remaining_counts**-0.5 + row_count**-0.5) ** 2
    return int(np.cumprod(variances > REDUCTION.noise_margin * edges).sum())


@dataclass(frozen=True, eq=False)
class Reducer:
    """Normalizes counts, standardizes the columns, and projects them on their principal axes.

    Attributes:
        median_total: The common row total of counts, as a scalar array; 0 for other values.
        mean: Of each column after normalization, shape (column,).
        scale: The divisor of each column, shape (column,); 0 for a constant one.
        axes: Orthonormal, shape (column, component).
    """

    median_total: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, x: csr_array, min_component_count: int, progress: bool = False) -> Self:
        """Keep the components of `x` that exceed the noise, and at least `min_component_count`.

        `progress` is whether to show the passes over `x` on standard error.
        """
        totals = compute_row_totals(x) if _holds_counts(x) else np.zeros(1)
        positive_totals = totals[totals > 0]
        median = np.median(positive_totals) if totals.any() else 0.0
        median_total = np.array(median)
        reducer = cls(median_total, *np.empty((3, 0)))._fit_scaling(x)
        row_weights, total_variance = reducer._compute_row_weights(x)
        progress_bar = tqdm(
            desc="principal components",
            total=REDUCTION.iteration_count,
            disable=not progress,
            leave=False,
            delay=PROGRESS_DELAY_SECONDS,
        )

        def multiply_by_covariance(axes: np.ndarray) -> np.ndarray:
            weights, product = reducer._divide_by_scale(axes), np.zeros(axes.shape)
            offsets, score_sums = reducer.mean @ weights, np.zeros(axes.shape[1])
            for rows, block in reducer._iterate_blocks(x):
                scores = block @ weights.astype(block.dtype) - offsets
                scores *= row_weights[rows, None]
                product += block.T @ scores.astype(block.dtype)
                score_sums += scores.sum(0)
            progress_bar.update()
            return reducer._divide_by_scale(product - np.outer(reducer.mean, score_sums))

        with progress_bar:
            variances, axes = _find_top_eigenvectors(multiply_by_covariance, x.shape[1])
        signal_count = _count_signal_components(variances, total_variance, x.shape[0])
        rank = int((variances > 1e-7 * variances[0]).sum())
        count = max(1, min(rank, max(min_component_count, signal_count)))
        return replace(reducer, axes=np.ascontiguousarray(axes[:, :count]))

    def transform(self, x: csr_array) -> np.ndarray:
        """Return the components (row, component) of `x`. A row without counts has zeros."""
        if self.median_total and x.data.min(initial=0) < 0:
            raise ValueError("x has negative values, but the fit had counts")
        weights = self._divide_by_scale(self.axes)
        components = np.empty((x.shape[0], weights.shape[1]))
        for rows, block in self._iterate_blocks(x):
            components[rows] = block @ weights
        components -= self.mean @ weights
        components[self.find_empty_rows(x)] = 0
        return components

    def find_empty_rows(self, x: csr_array) -> np.ndarray:
        """Return a mask (row,) of the rows of counts whose total is 0. They cannot be scaled."""
        return compute_row_totals(x) == 0 if self.median_total else np.zeros(x.shape[0], bool)

    def inverse_transform(self, components: np.ndarray, x: csr_array) -> np.ndarray:
        """Return dense (row, column) values for `components`. Counts have the row totals of `x`."""
        values = components @ (self.axes.T * self.scale)
        values += self.mean
        if self.median_total:
            values = invert_log(values)
            values *= (compute_row_totals(x) / values.sum(1).clip(min=1e-300))[:, None]
        return values

    def apply_changes(
        self, changes: np.ndarray, components: np.ndarray, x: csr_array
    ) -> np.ndarray:
        """Return `x` as a dense array, after its `components` change by `changes`.

        A count changes as in a Poisson process: a lower rate thins it, and a higher one adds to it.
        """
        result = x.astype(float).toarray()
        for rows in split_blocks(*x.shape):
            old = self.inverse_transform(components[rows], x[rows])
            new = self.inverse_transform(components[rows] + changes[rows], x[rows])
            factors = np.ones(old.shape)
            if self.median_total:
                np.divide(new, old, out=factors, where=new < old)
                new = np.maximum(new, old)
            result[rows] = factors * result[rows] + (new - old)
        return result

    def _iterate_blocks(self, x: csr_array) -> Iterator[tuple[slice, csr_array]]:
        """Yield normalized copies of the rows of `x`. Only counts are safe to center in float32."""
        for rows in _split_rows(x):
            block = _copy_rows(x, rows, np.float32 if self.median_total else float)
            if self.median_total:
                totals = block.sum(1).clip(min=1e-30 * float(self.median_total))
                factors = (self.median_total / REDUCTION.pseudocount / totals).astype(np.float32)
                block.data *= factors.repeat(np.diff(block.indptr))
                np.log1p(block.data, out=block.data)
            yield rows, block

    def _divide_by_scale(self, values: np.ndarray) -> np.ndarray:
        return values / np.where(self.scale > 0, self.scale, np.inf)[:, None]

    def _fit_scaling(self, x: csr_array) -> Self:
        """Return a copy with `mean` and `scale`. Rare columns get less than unit variance."""
        sums, squares, nonzero_counts = np.zeros((3, x.shape[1]))
        for _, block in self._iterate_blocks(x):
            indices, data = block.indices.astype(np.intp), block.data.astype(float)
            sums += np.bincount(indices, data, x.shape[1])
            squares += np.bincount(indices, data**2, x.shape[1])
            nonzero_counts += np.bincount(indices, data != 0, x.shape[1])
        mean, mean_squares = sums / x.shape[0], squares / x.shape[0]
        variances = mean_squares - mean**2
        variances[variances < 1e-13 * mean_squares] = 0
        variances *= 1 + REDUCTION.min_nonzero_count / nonzero_counts.clip(min=1)
        return replace(self, mean=mean, scale=np.sqrt(variances))

    def _compute_row_weights(self, x: csr_array) -> tuple[np.ndarray, float]:
        """Return weights (row,) that sum to 1, and the total variance of the weighted rows.

        No row contributes more variance than the median one. Otherwise an outlier, or a cell with
        few counts, would be a component of its own.
        """
        precisions = self._divide_by_scale(np.ones((x.shape[1], 1)))[:, 0] ** 2
        squared_norms = np.full(x.shape[0], self.mean**2 @ precisions)
        for rows, block in self._iterate_blocks(x):
            squared_norms[rows] += block.power(2) @ precisions
            squared_norms[rows] -= block @ (2 * self.mean * precisions)
        weights = 1 / squared_norms.clip(min=max(np.median(squared_norms), 1e-12))
        weights /= weights.sum()
        return weights, float(weights @ squared_norms)
