"""The values, column names and labels in a data frame or an AnnData. Imports no torch."""

import sys
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from causalshift.config import MAIN_LAYER, RAW_LAYER
from causalshift.errors import UnsupportedTypeError

MAX_LISTED_NAME_COUNT = 10


class NamedValues(NamedTuple):
    """The observations in a container."""

    values: Any  # an array-like or a sparse matrix, not yet validated
    column_names: list[str] | None


def format_names(names: list[str]) -> str:
    """Return the first `MAX_LISTED_NAME_COUNT` of `names`, quoted, and the number of the others."""
    text = ", ".join(map(repr, names[:MAX_LISTED_NAME_COUNT])) or "none"
    remaining_count = len(names) - MAX_LISTED_NAME_COUNT
    return f"{text} and {remaining_count:,} more" if remaining_count > 0 else text


def is_anndata(x: Any) -> bool:
    """Return whether `x` is an AnnData, without the second that importing anndata takes."""
    return "anndata" in sys.modules and isinstance(x, sys.modules["anndata"].AnnData)


def convert_container(x: Any, layer: str | None = None) -> Any:
    """Return a Polars or Arrow table as a pandas data frame, and other supported types unchanged.

    If `layer` selects the `raw` of an AnnData, the result has its variables, and it as that layer.

    Raises:
        UnsupportedTypeError: For any other type, before any value of `x` is read.
    """
    if is_anndata(x) and layer == RAW_LAYER and layer not in x.layers and x.raw is not None:
        return type(x)(obs=x.obs, var=x.raw.var, layers={layer: _load_matrix(x.raw.X)})
    if isinstance(x, pd.DataFrame | pd.Series | list | tuple) or issparse(x) or is_anndata(x):
        return x
    if hasattr(type(x), "__arrow_c_stream__") and hasattr(type(x), "columns"):
        return pd.DataFrame.from_arrow(x)  # type: ignore[attr-defined]
    if hasattr(type(x), "__array__"):
        return x
    raise UnsupportedTypeError(
        "x must be an array, a data frame, a tensor, a SciPy sparse matrix or an AnnData, "
        f"not {type(x).__name__}"
    )


def resolve_labels(x: Any, labels: Any, name: str) -> Any:
    """Return the column that the string `labels` names, or any other `labels` unchanged.

    Args:
        x: The result of `convert_container`. The column is in its `obs`, or in `x` itself.
        labels: The value of the parameter.
        name: The parameter's name, for error messages.
    """
    table, location = (x.obs, "x.obs") if is_anndata(x) else (x, "x")
    if not (isinstance(labels, str) and isinstance(table, pd.DataFrame)):
        return labels
    if labels not in table.columns:
        raise ValueError(
            f"{name} is {labels!r}, but {location} has no such column. "
            f"Its columns: {format_names(list(map(str, table.columns)))}"
        )
    return table[labels]


def drop_label_columns(x: Any, label_parameters: tuple[Any, ...]) -> Any:
    """Return a data frame without the columns that `label_parameters` name, or else `x` itself."""
    names = [name for name in label_parameters if isinstance(name, str)]
    return x.drop(columns=names, errors="ignore") if isinstance(x, pd.DataFrame) else x


def _list_position_names(column_count: int) -> list[str]:
    return list(map(str, range(column_count)))


def _get_column_names(index: pd.Index) -> list[str] | None:
    """Return the labels in `index` as text, or None for the default labels 0, 1, 2, …"""
    names = list(map(str, index))
    return None if names == _list_position_names(len(names)) else names


def _read_layer(adata: Any, layer: str | None) -> Any:
    layer_names = [name for name in adata.layers if name is not None]
    if layer in layer_names:
        values = adata.layers[layer]
    elif layer not in (None, MAIN_LAYER) or (values := adata.X) is None:
        raise ValueError(
            f"x has no layer {layer or MAIN_LAYER!r}. Set layer to {MAIN_LAYER!r} for x.X, or to "
            f"one of x.layers: {format_names(layer_names)}"
        )
    return _load_matrix(values)


def _load_matrix(values: Any) -> Any:
    """Return the sparse matrix of a backed AnnData in memory, and other `values` unchanged."""
    is_on_disk = isinstance(values, sys.modules["anndata"].abc.CSRDataset)
    is_on_disk |= isinstance(values, sys.modules["anndata"].abc.CSCDataset)
    return values.to_memory() if is_on_disk else values


def _read_frame(frame: pd.DataFrame) -> Any:
    non_numeric = [
        str(name)
        for name, dtype in frame.dtypes.items()
        if dtype.kind in "mM" or (dtype.kind == "O" and not _is_numeric(frame[[name]]))
    ]
    if non_numeric:
        raise ValueError(
            f"x must hold numbers only, but these columns do not: {format_names(non_numeric)}"
        )
    is_sparse = all(
        isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in frame.dtypes
    )
    if is_sparse and frame.size:
        return frame.sparse.to_coo()  # type: ignore[attr-defined]
    has_complex = any(dtype.kind == "c" for dtype in frame.dtypes)
    return frame.to_numpy(complex if has_complex else float, na_value=np.nan)


def _is_numeric(frame: pd.DataFrame) -> bool:
    try:
        frame.to_numpy(float, na_value=np.nan)
    except TypeError, ValueError:
        return False
    return True


def find_column_indices(names: list[str], expected_names: list[str]) -> np.ndarray | None:
    """Return the index in `names` of each of `expected_names`, or None if the lists are equal.

    Raises:
        ValueError: If an expected name is missing or is not unique.
    """
    if names == expected_names:
        return None
    counts, expected_counts = Counter(names), Counter(expected_names)
    if missing_names := [name for name in expected_counts if name not in counts]:
        raise ValueError(
            f"x lacks {len(missing_names):,} of the {len(expected_names):,} columns of the fit: "
            f"{format_names(missing_names)}"
        )
    repeated_names = [name for name, count in expected_counts.items() if count * counts[name] > 1]
    if repeated_names:
        raise ValueError(
            "the columns of x differ from those of the fit, and cannot be aligned because these "
            f"names are not unique: {format_names(repeated_names)}"
        )
    indices = {name: index for index, name in enumerate(names)}
    return np.array([indices[name] for name in expected_names])


def extract_values(
    x: Any, layer: str | None = None, label_parameters: tuple[Any, ...] = ()
) -> NamedValues:
    """Return the observations of a fit.

    Args:
        x: The result of `convert_container`.
        layer: The layer of an AnnData. None means its `X`.
        label_parameters: The values of `env` and `groups`. A column of a data frame that one of
            them names is not an observation.
    """
    if is_anndata(x):
        return NamedValues(_read_layer(x, layer), _get_column_names(x.var_names))
    if layer is not None:
        raise ValueError(f"layer is {layer!r}, but x is {type(x).__name__}, not an AnnData")
    if not isinstance(x, pd.DataFrame):
        return NamedValues(x, None)
    frame = drop_label_columns(x, label_parameters)
    # Beside a label column, 0, 1, 2, … are names: they select the observations from that frame.
    names = _get_column_names(x.columns) and list(map(str, frame.columns))
    return NamedValues(_read_frame(frame), names)


def align_columns(x: Any, expected_names: list[str] | None) -> tuple[Any, np.ndarray | None]:
    """Select the columns of a fit from `x`, in their order. Without names, `x` is unchanged.

    Args:
        x: The result of `convert_container`.
        expected_names: The column names of the fit, or None if it had none.

    Returns:
        The selection, and its indices in `x` unless it is all of `x`.
    """
    if not (is_anndata(x) or isinstance(x, pd.DataFrame)):
        return x, None
    names = list(map(str, x.var_names if is_anndata(x) else x.columns))
    positions = _list_position_names(len(names))
    if not expected_names and set(names) == set(positions):
        expected_names = positions  # default labels that were reordered still are positions
    # Default labels are names only if the fit's names are among them, as in frame[[2, 0, 1]].
    if not expected_names or (names == positions and not set(expected_names) <= set(names)):
        return x, None
    if (indices := find_column_indices(names, expected_names)) is None:
        return x, None
    return (x[:, indices] if is_anndata(x) else x.iloc[:, indices]), indices
