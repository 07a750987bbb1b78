"""What the preprocessing did to the data of a fit."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd


class ColumnStatus(IntEnum):
    """How a column is used, or why it is dropped. The values are stored in model files."""

    UNCHANGED = 0
    LOG_COUNTS = 1
    NORMALIZED_COUNTS = 2
    CONSTANT = 3
    IDENTIFIER = 4
    INDEPENDENT = 5
    NORMALIZED_COUNTS_WITH_TOTAL = 6  # the log of the row total is the last feature


DROP_REASONS = {
    ColumnStatus.CONSTANT: "constant within every environment",
    ColumnStatus.IDENTIFIER: "identifier or clock",
    ColumnStatus.INDEPENDENT: "independent of the environment and of the relevant columns",
}
NORMALIZED_STATUSES = ColumnStatus.NORMALIZED_COUNTS, ColumnStatus.NORMALIZED_COUNTS_WITH_TOTAL


def find_dropped_columns(statuses: np.ndarray) -> np.ndarray:
    """Return a mask of the `statuses` (column,) that have one of `DROP_REASONS`."""
    return np.isin(statuses, list(DROP_REASONS))


@dataclass(frozen=True, eq=False, repr=False)
class PreprocessingReport:
    """`Model.preprocessing`. Indices count from 0 in the `x` of the fit; keypoints are flattened.

    Attributes:
        column_statuses: A `ColumnStatus` per column.
        cell_indices: The row and the column of each corrupt cell, shape (cell, 2).
        cell_values: Their values, with NaN for masked ones.
        excluded_rows: The indices of the rows that the fit did not use.
        imputed_rows: The indices of the rows that it used with imputed cells.
        component_count: The number of principal components that replace the columns, or 0.
    """

    column_statuses: np.ndarray
    cell_indices: np.ndarray
    cell_values: np.ndarray
    excluded_rows: np.ndarray
    imputed_rows: np.ndarray
    component_count: int = 0

    @classmethod
    def create_empty(cls) -> PreprocessingReport:
        """Return the report of a fit without preprocessing."""
        indices = np.empty(0, dtype=int)
        return cls(indices, indices.reshape(0, 2), np.empty(0), indices, indices)

    @property
    def corrupt_cells(self) -> pd.DataFrame:
        """The `row`, `column` and `value` of each sentinel, gross outlier and masked cell (NaN)."""
        table = pd.DataFrame(self.cell_indices, columns=["row", "column"])
        return table.assign(value=self.cell_values)

    @property
    def dropped_columns(self) -> dict[int, str]:
        """The reason for each column index that the estimator does not get."""
        statuses = enumerate(self.column_statuses)
        return {index: DROP_REASONS[status] for index, status in statuses if status in DROP_REASONS}

    @property
    def count_columns(self) -> list[int]:
        """The indices of the columns that were transformed as counts."""
        statuses = ColumnStatus.LOG_COUNTS, *NORMALIZED_STATUSES
        return np.flatnonzero(np.isin(self.column_statuses, statuses)).tolist()

    @property
    def has_total_feature(self) -> bool:
        """Whether the library size differs between environments, and so is a feature."""
        return ColumnStatus.NORMALIZED_COUNTS_WITH_TOTAL in self.column_statuses

    def summarize(self) -> dict[str, Any]:
        """Return the JSON-serializable `Model.info["preprocessing"]`."""
        summary = {
            "count_columns": len(self.count_columns),
            "library_normalized": bool(np.isin(self.column_statuses, NORMALIZED_STATUSES).any()),
            "library_size_fitted": self.has_total_feature,
            "dropped_columns": len(self.dropped_columns),
            "corrupt_cells": len(self.cell_values),
            "excluded_rows": len(self.excluded_rows),
            "imputed_rows": len(self.imputed_rows),
        }
        if self.component_count:
            summary["principal_components"] = self.component_count
        return summary

    def describe(self) -> str:
        """Return the nonzero counts of `summarize` as text, which is empty if there are none."""
        summary = self.summarize()
        del summary["library_normalized"], summary["library_size_fitted"]
        return ", ".join(
            f"{count:,} {name.replace('_', ' ').removesuffix('s' if count == 1 else '')}"
            for name, count in summary.items()
            if count
        )

    def __repr__(self) -> str:
        return f"<preprocessing: {self.describe() or 'none'}>"
