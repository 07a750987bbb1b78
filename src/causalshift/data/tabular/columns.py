"""Convert the columns of a `RawTable` to labels or numbers."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from causalshift.data.tabular.numbers import parse_numeric_columns
from causalshift.data.tabular.raw_table import RawTable, TableError
from causalshift.validation import encode_labels


def extract_labels(table: RawTable, column_index: int) -> np.ndarray:
    """Return the column `column_index` of `table` as an object array (row,) of strings.

    Raises:
        TableError: If a label is missing.
    """
    column = table.columns[column_index]
    if isinstance(column, list):
        return np.array(table.get_text_labels(column_index), dtype=object)
    table.reject_missing_labels(column_index, pd.isna(column).tolist())
    label_indices, labels = encode_labels(column, table.column_names[column_index])
    return np.array(labels, dtype=object)[label_indices]


def extract_numbers(table: RawTable, column_indices: list[int]) -> dict[int, np.ndarray]:
    """Return each of the `column_indices` of `table` as a float array (row,), keyed by index.

    Raises:
        TableError: If two of the columns have the same name, or a value is not a finite number.
    """
    names = [table.column_names[index] for index in column_indices]
    if duplicate_names := [name for name, count in Counter(names).items() if count > 1]:
        raise TableError(f"{table.header_prefix}several columns are named {duplicate_names[0]}")
    columns = {table.column_names[index]: table.columns[index] for index in column_indices}
    text_columns: dict[str, Any] = {
        name: column for name, column in columns.items() if isinstance(column, list)
    }
    try:
        columns.update(zip(text_columns, parse_numeric_columns(text_columns, table), strict=True))
    except TableError as error:
        raise TableError(
            f"{error}. If that column is not an observation, list it under identifiers"
        ) from None
    return {
        index: _convert_to_finite_floats(table, name, columns[name])
        for index, name in zip(column_indices, names, strict=True)
    }


def _convert_to_finite_floats(table: RawTable, name: str, column: Any) -> np.ndarray:
    values = np.asarray(column)
    if values.dtype.kind not in "biuf":
        raise TableError(f"column {name} has the type {values.dtype}, which is not numeric")
    values = values.astype(float, copy=False)
    if not (is_finite := np.isfinite(values)).all():
        row_index = int(is_finite.argmin())
        reason = "missing" if np.isnan(values[row_index]) else "infinite"
        raise TableError(f"{table.format_cell_location(row_index, name)}: the value is {reason}")
    return values
