"""Read one matrix and the row annotations of an AnnData file, and add results to a copy of one."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import h5py
import numpy as np
import pandas as pd
import scipy.sparse
from anndata.io import read_elem, write_elem

from causalshift.config import MAIN_LAYER, RAW_LAYER
from causalshift.data.tabular.arrays import convert_column
from causalshift.data.tabular.raw_table import RawTable, TableError
from causalshift.limits import MAX_STORED_VALUE_COUNT, MAX_WIDE_COLUMN_COUNT


class AnnotatedMatrix(NamedTuple):
    """The parts of an AnnData file that a fit uses."""

    x: Any  # (row, column): a NumPy array or a CSR array
    column_names: list[str]
    annotations: RawTable  # the index and the columns of `obs`


def read_h5ad(path: Path, layer: str | None, columns: Sequence[str] | None) -> AnnotatedMatrix:
    """Read `obs` and one matrix of the file `path`, and leave its other matrices on disk.

    Args:
        path: A file of anndata 0.8 or later.
        layer: A key of `layers`, `RAW_LAYER`, or `MAIN_LAYER` or None for `X`.
        columns: The variables to select, by their exact names, or None for all.

    Raises:
        TableError: If the layer or a variable is missing, or the matrix is too large.
    """
    with h5py.File(path) as file:
        if file.attrs.get("encoding-type") != "anndata":
            raise TableError(
                "not a file of anndata 0.8 or later. Convert an older one with "
                "anndata.read_h5ad(path).write_h5ad(new_path)"
            )
        matrix_key, variables_key = _find_matrix(file, layer)
        _check_matrix_size(file[matrix_key])
        names = cast(pd.DataFrame, read_elem(file[variables_key])).index.astype(str)
        annotations = cast(pd.DataFrame, read_elem(file["obs"]))
        x: Any = read_elem(file[matrix_key])
    x = scipy.sparse.csr_array(x) if scipy.sparse.issparse(x) else x
    if columns is not None:
        if missing_names := [name for name in columns if name not in names]:
            raise TableError(f"no variable named {', '.join(missing_names)}")
        indices = names.get_indexer_for(pd.Index(columns))
        x, names = x[:, indices], names[indices]
    table = RawTable(
        [str(annotations.index.name or "obs_name"), *map(str, annotations)],
        [annotations.index.astype(str).tolist()]
        + [convert_column(column.reset_index(drop=True)) for _, column in annotations.items()],
    )
    return AnnotatedMatrix(x, names.tolist(), table)


def _find_matrix(file: h5py.File, layer: str | None) -> tuple[str, str]:
    """Return the keys of the matrix of `layer`, and of the data frame of its variables."""
    keys: dict[str | None, tuple[str, str]] = {None: ("X", "var"), RAW_LAYER: ("raw/X", "raw/var")}
    keys |= {name: (f"layers/{name}", "var") for name in file.get("layers", ())}
    keys = {
        name: key_pair
        for name, key_pair in keys.items()
        if key_pair[0] in file and file[key_pair[0]].attrs.get("encoding-type") != "null"
    }
    if layer == MAIN_LAYER and layer not in keys:
        layer = None
    if layer not in keys:
        problem = "the file has no X" if layer is None else f"no layer named {layer}"
        raise TableError(f"{problem}. Its layers are: {', '.join(filter(None, keys)) or 'none'}")
    return keys[layer]


def _check_matrix_size(node: h5py.Dataset | h5py.Group) -> None:
    is_dense = isinstance(node, h5py.Dataset)
    row_count, column_count = node.shape if is_dense else node.attrs["shape"]
    value_count = node.size if is_dense else node["data"].size
    if column_count > MAX_WIDE_COLUMN_COUNT or value_count > MAX_STORED_VALUE_COUNT:
        raise TableError(
            f"{row_count:,} rows by {column_count:,} columns with {value_count:,} stored values; "
            f"the limits are {MAX_WIDE_COLUMN_COUNT:,} columns and "
            f"{MAX_STORED_VALUE_COUNT:,} values"
        )


def write_annotated_copy(
    input_path: Path, output_path: Path, key: str, embedding: np.ndarray, notes: Mapping[str, Any]
) -> None:
    """Copy an AnnData file without loading it, and add `obsm["X_" + key]` and `uns[key]`.

    Args:
        input_path: The file that `read_h5ad` read. It is not modified.
        output_path: The copy.
        key: The name of the results.
        embedding: The value for `obsm`, shape (row, component).
        notes: The value for `uns`.
    """
    shutil.copyfile(input_path, output_path)
    with h5py.File(output_path, "r+") as file:
        for group_name, name, value in (("obsm", f"X_{key}", embedding), ("uns", key, dict(notes))):
            if group_name not in file:
                write_elem(file, group_name, {})
            write_elem(file[group_name], name, value)
