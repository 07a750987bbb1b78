"""Validation of the values in `x`: vectors, sparse matrices, keypoints or images."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from causalshift.limits import (
    MAX_COLUMN_COUNT,
    MAX_IMAGE_BYTE_COUNT,
    MAX_IMAGE_COUNT,
    MAX_IMAGE_VALUE_COUNT,
    MAX_SPARSE_ROW_COUNT,
    MAX_STORED_VALUE_COUNT,
    MAX_VALUE_COUNT,
    MAX_WIDE_COLUMN_COUNT,
    MIN_IMAGE_SIDE,
)

type Observations = np.ndarray | csr_array

COMPLEX_MESSAGE = "x must hold real numbers: pass real and imaginary parts as columns"


def convert_tensor(values: Any) -> Any:
    """Return a torch tensor as an array, and anything else unchanged."""
    if not hasattr(type(values), "is_floating_point"):
        return values
    return (values.double() if values.is_floating_point() else values).detach().cpu().numpy()


def _describe_non_finite(row: int, column: int, column_names: list[str] | None) -> str:
    name = repr(column_names[column]) if column_names else column
    return f"x has a missing or infinite value in row {row}, column {name}"


def _validate_images(x: Any, shape: tuple[int, ...]) -> np.ndarray:
    if np.ma.is_masked(x):
        raise ValueError("images cannot have masked pixels: remove those rows from x")
    row_count, height, width, channel_count = (*shape, 1)[:4]
    if min(height, width) < MIN_IMAGE_SIDE or not 1 <= channel_count < MIN_IMAGE_SIDE:
        raise ValueError(
            f"images must have the shape (rows, height, width, channels), with sides of at least "
            f"{MIN_IMAGE_SIDE} pixels and at most {MIN_IMAGE_SIDE - 1} channels, not {shape}. "
            "If the channels come first, pass numpy.moveaxis(x, 1, -1)"
        )
    if height * width * channel_count > MAX_IMAGE_VALUE_COUNT:
        raise ValueError(
            f"each image has the shape {shape[1:]}; the limit is {MAX_IMAGE_VALUE_COUNT:,} values. "
            "Downscale the images"
        )
    x = np.asarray(x)
    if x.dtype.kind not in "biuf":
        raise ValueError(f"images must hold real numbers, not {x.dtype}")
    dtype = np.dtype(np.uint8 if x.dtype == np.uint8 else np.float32)
    max_count = min(
        MAX_IMAGE_COUNT, MAX_IMAGE_BYTE_COUNT // (math.prod(shape[1:]) * dtype.itemsize)
    )
    if not 1 <= row_count <= max_count:
        raise ValueError(f"x must hold 1 to {max_count:,} images, not {row_count:,}")
    # Contiguous, since torch does not support negative strides.
    x = np.ascontiguousarray(x, dtype).reshape(row_count, height, width, channel_count)
    if dtype != np.uint8 and not (is_finite := np.isfinite(x).all((1, 2, 3))).all():
        raise ValueError(f"x has a missing or infinite pixel in image {is_finite.argmin()}")
    return x


def _validate_sparse(x: Any, column_names: list[str] | None) -> csr_array:
    if x.ndim != 2 or 0 in x.shape:
        raise ValueError(f"a sparse x must have the shape (rows, columns), not {x.shape}")
    limits = MAX_SPARSE_ROW_COUNT, MAX_WIDE_COLUMN_COUNT, MAX_STORED_VALUE_COUNT
    if any(np.greater((*x.shape, x.nnz), limits)):
        raise ValueError(
            "x is {:,} by {:,} with {:,} stored values; the limits are {:,} rows, {:,} columns "
            "and {:,} stored values".format(*x.shape, x.nnz, *limits)
        )
    if x.dtype.kind == "c":
        raise ValueError(COMPLEX_MESSAGE)
    x = csr_array(x)  # shares the memory of a CSR matrix
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    if not (is_finite := np.isfinite(x.data)).all():
        row, column = locate_stored_value(x, int(is_finite.argmin()))
        raise ValueError(_describe_non_finite(row, column, column_names))
    return x


def convert_to_dense(x: Observations) -> np.ndarray:
    """Return a CSR array `x` as a float64 array, and an array unchanged."""
    return x if isinstance(x, np.ndarray) else x.astype(float).toarray()


def locate_stored_value(x: csr_array, index: int) -> tuple[int, int]:
    """Return the row and the column of `x.data[index]`."""
    return int(np.searchsorted(x.indptr, index, "right")) - 1, int(x.indices[index])


def validate_observations(x: Any, column_names: list[str] | None = None) -> Observations:
    """Convert `x` to its canonical form. `column_names` are for error messages.

    Returns:
        A CSR array if `x` is sparse; uint8 or float32 (row, height, width, channel) for images;
        otherwise float64 (row, column) or (row, point, coordinate). The values are finite, except
        that the masked cells of a masked array become NaN.

    Raises:
        ValueError: If its shape, size or values are not supported.
    """
    if issparse(x):
        return _validate_sparse(x, column_names)
    x = convert_tensor(x)
    shape = np.shape(x)
    if len(shape) == 4 or (len(shape) == 3 and min(shape[1:]) >= MIN_IMAGE_SIDE):
        return _validate_images(x, shape)
    is_keypoints = len(shape) == 3 and shape[2] in (2, 3)
    if not (len(shape) == 2 or is_keypoints) or 0 in shape:
        raise ValueError(
            "x must have the shape (rows, columns) or (rows, points, 2 or 3), or be images with "
            f"sides of at least {MIN_IMAGE_SIDE} pixels, not {shape}"
        )
    max_column_count = MAX_COLUMN_COUNT if is_keypoints else MAX_WIDE_COLUMN_COUNT
    if math.prod(shape) > MAX_VALUE_COUNT or math.prod(shape[1:]) > max_column_count:
        raise ValueError(
            f"x is {shape[0]:,} by {math.prod(shape[1:]):,}; the limits are {MAX_VALUE_COUNT:,} "
            f"values and {max_column_count:,} columns. In a sparse matrix, zeros do not count"
        )
    if np.iscomplexobj(x):
        raise ValueError(COMPLEX_MESSAGE)
    mask = np.ma.getmask(x) if np.ma.isMaskedArray(x) else np.ma.nomask
    try:
        values = np.asarray(x.filled(0) if mask.any() else x, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"x must hold numbers only: {error}") from None
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0, :2].tolist()
        raise ValueError(
            f"{_describe_non_finite(row, column, column_names)}. "
            "To treat such cells as missing, pass numpy.ma.masked_invalid(x)"
        )
    return np.where(mask, np.nan, values) if mask.any() else values
