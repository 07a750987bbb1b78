"""Read Parquet, HDF5 and NPZ files. Shapes are checked before any value is loaded."""

import math
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow.parquet

from causalshift.data.tabular.raw_table import (
    MAX_LISTED_NAME_COUNT,
    RawTable,
    TableError,
    normalize_column_name,
)
from causalshift.limits import MAX_COLUMN_COUNT, MAX_VALUE_COUNT

type ArrayShapes = dict[str, tuple[int, ...]]

OBSERVATION_ARRAY_NAME = "x"


def check_table_shape(row_count: int, column_count: int, label_column_count: int = 0) -> None:
    """Raise `TableError` if a table exceeds `MAX_VALUE_COUNT` or `MAX_COLUMN_COUNT`.

    Args:
        row_count: The number of rows.
        column_count: The number of columns.
        label_column_count: How many of the columns may be labels, which the limits exclude.
    """
    data_column_count = column_count - label_column_count
    if row_count * data_column_count > MAX_VALUE_COUNT or data_column_count > MAX_COLUMN_COUNT:
        raise TableError(
            f"{row_count:,} rows by {column_count:,} columns; the limits are "
            f"{MAX_VALUE_COUNT:,} values and {MAX_COLUMN_COUNT:,} columns"
        )


def convert_column(column: pd.Series) -> list[str] | np.ndarray | pd.Series:
    """Convert numbers to an array and text to a list. Return any other type unchanged."""
    inferred_type = pd.api.types.infer_dtype(column)
    if inferred_type == "bytes":
        column = column.str.decode("utf-8")
    if inferred_type in ("string", "bytes", "empty"):
        return column.fillna("").tolist()
    if inferred_type in ("integer", "floating", "decimal"):
        if column.hasnans or inferred_type == "decimal":
            return column.to_numpy(float, na_value=np.nan)
        return column.to_numpy()
    if inferred_type == "complex":
        raise TableError(
            f"column {column.name} is complex: store real and imaginary parts as separate columns"
        )
    return column


def read_parquet(path: Path, required_names: Sequence[str]) -> RawTable:
    """Return the index and the columns of the Parquet file `path`.

    The size limits exclude one column for each of `required_names`.
    """
    file = pyarrow.parquet.ParquetFile(path)
    check_table_shape(file.metadata.num_rows, file.metadata.num_columns, len(required_names))
    frame = file.read().to_pandas()
    default_index = pd.RangeIndex(len(frame))
    has_default_index = frame.index.names == [None] and frame.index.equals(default_index)
    index_column_count = 0 if has_default_index else frame.index.nlevels
    frame = frame.reset_index(drop=has_default_index, allow_duplicates=True)
    # Only the metadata identifies numeric categories, which PyArrow may load as plain numbers.
    categorical_names = {
        metadata["name"]
        for metadata in (file.schema_arrow.pandas_metadata or {}).get("columns", [])
        if metadata["pandas_type"] == "categorical"
    }
    columns = [
        column
        if column_index < index_column_count or name in categorical_names
        else convert_column(column)
        for column_index, (name, column) in enumerate(frame.items())
    ]
    return RawTable(list(map(str, frame)), columns)


def _convert_to_vector(name: str, array: np.ndarray) -> np.ndarray:
    """Return `array` with the shape (row,). A one-hot matrix becomes its column indices."""
    if array.ndim == 1 or array.shape[1:] == (1,):
        return array.ravel()
    if array.ndim == 2 and np.isin(array, (0, 1)).all() and (array.sum(1) == 1).all():
        return array.argmax(1)
    raise TableError(f"{name} has the shape {array.shape}: neither a label per row nor one-hot")


def _find_observation_matrix(shapes: ArrayShapes, requested_names: Sequence[str]) -> str | None:
    """Return the name of the matrix of observations, or None if each array is one column.

    Args:
        shapes: The shapes of all arrays other than the environment labels, with rows first.
        requested_names: The arrays that the user named. They take precedence, and then `x`.
    """
    matrix_names = [name for name, shape in shapes.items() if math.prod(shape[1:]) > 1]
    if not matrix_names:
        return None
    candidates = (
        [name for name in matrix_names if name in requested_names]
        or [name for name in shapes if normalize_column_name(name) == OBSERVATION_ARRAY_NAME]
        or matrix_names
    )
    if len(candidates) > 1:
        raise TableError(
            f"the observations could be any of {', '.join(candidates)}. "
            f"Name their array {OBSERVATION_ARRAY_NAME}"
        )
    return candidates[0]


def _build_raw_table(
    shapes: ArrayShapes, load_array: Callable[[str], np.ndarray], required_names: Sequence[str]
) -> RawTable:
    """Select and load arrays as columns.

    If there is a matrix of observations, other arrays are loaded only if they are in
    `required_names`: they may be the ground truth, which a fit must not receive.

    Args:
        shapes: The shape of each array in the file.
        load_array: Returns the array of a name.
        required_names: The name of the environment labels, followed by the other requested names.
    """
    names_by_key = {normalize_column_name(name): name for name in shapes}
    keys = list(map(normalize_column_name, required_names))
    if keys[0] not in names_by_key:
        listed_names = ", ".join(list(shapes)[:MAX_LISTED_NAME_COUNT])
        raise TableError(f"no array named {required_names[0]}, among {listed_names}")
    env_name, *requested_names = (names_by_key[key] for key in keys if key in names_by_key)
    is_transposed = shapes[env_name][0] == 1  # MATLAB stores every array transposed
    if is_transposed:
        shapes = {name: shape[::-1] for name, shape in shapes.items()}
    row_count = shapes[env_name][0]
    data_shapes = {name: shape for name, shape in shapes.items() if name != env_name}
    matrix_name = _find_observation_matrix(data_shapes, requested_names)
    data_names = list(data_shapes) if matrix_name is None else [matrix_name]
    selected_names = list(dict.fromkeys([env_name, *requested_names, *data_names]))
    for name in selected_names:
        if shapes[name][0] != row_count or len(shapes[name]) > 2:
            raise TableError(
                f"{name} has the shape {shapes[name]}, not {row_count:,} rows by columns"
            )
    column_count = sum(math.prod(shapes[name][1:]) for name in selected_names)
    check_table_shape(row_count, column_count, label_column_count=1 + len(requested_names))

    columns: dict[str, np.ndarray] = {}
    for name in selected_names:
        array = load_array(name).T if is_transposed else load_array(name)
        if name == matrix_name:
            numbered_columns = enumerate(array.reshape(row_count, -1).T, 1)
            columns |= {f"{name}{number}": column for number, column in numbered_columns}
        else:
            columns[name] = _convert_to_vector(name, array)
    series = (  # pandas supports only the native byte order
        pd.Series(column.astype(column.dtype.newbyteorder("=")), name=name)
        for name, column in columns.items()
    )
    return RawTable(list(columns), list(map(convert_column, series)))


def read_hdf5(path: Path, required_names: Sequence[str]) -> RawTable:
    """Read top-level arrays of the HDF5 file `path`. `required_names[0]` is the environment."""
    with h5py.File(path) as file:
        shapes = {
            name: node.shape
            for name, node in file.items()
            if isinstance(node, h5py.Dataset) and node.shape
        }
        return _build_raw_table(shapes, lambda name: file[name][()], required_names)


def _read_npy_shape(archive: zipfile.ZipFile, member_name: str) -> tuple[int, ...]:
    with archive.open(member_name) as file:
        if np.lib.format.read_magic(file) == (1, 0):
            return np.lib.format.read_array_header_1_0(file)[0]
        return np.lib.format.read_array_header_2_0(file)[0]


def read_npz(path: Path, required_names: Sequence[str]) -> RawTable:
    """Read arrays of the NPZ file `path`. `required_names[0]` is the environment."""
    with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
        shapes = {
            member_name.removesuffix(".npy"): shape
            for member_name in archive.namelist()
            if (shape := _read_npy_shape(archive, member_name))  # skips scalars
        }

        def load_array(name: str) -> np.ndarray:
            try:
                return arrays[name]
            except ValueError as error:  # an object array would need unpickling
                raise TableError(f"{name}: {error}. Save labels with .astype(str)") from None

        return _build_raw_table(shapes, load_array, required_names)


READERS_BY_SUFFIX = {
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], read_hdf5),
    ".npz": read_npz,
}
