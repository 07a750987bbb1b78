"""`RawTable`: the intermediate representation that every file format is read into."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

type RowLocationFormatter = Callable[[int], str]  # zero-based row index → "line 7" or "row 3"

MAX_LISTED_NAME_COUNT = 20  # column names in an error message
_SUMMARY_LABELS = {"total", "sum", "mean", "average"}


class TableError(ValueError):
    """A table is malformed, ambiguous or too large."""


class UnusedColumnWarning(UserWarning):
    """`read_table` infers that a column of numbers, or an empty one, is not an observation."""


def normalize_column_name(name: str) -> str:
    """Return the key under which the column `name` is compared.

    CA3/DG, ca3_dg and CA3.DG have the same key. CD4+ and CD4- have different keys.
    """
    return re.sub(r"[^\w+-]|_|-(?=\w)", "", unicodedata.normalize("NFC", name)).casefold() or name


@dataclass(frozen=True)
class RawTable:
    """The columns of a file, before numbers are parsed and the columns' roles are assigned.

    Attributes:
        column_names: The header cells. A column without a header has the name "".
        columns: Each is a list of unparsed cells, a NumPy array of numbers, or a pandas Series
            of another type, such as dates, categories or booleans.
        format_row_location: Returns the location of a row in the file, for error messages.
        delimiter: The field delimiter, if the file is text.
        header_prefix: The prefix of error messages about the header, such as "line 1: ".
    """

    column_names: list[str]
    columns: list[Any]
    format_row_location: RowLocationFormatter = lambda row_index: f"row {row_index + 1}"
    delimiter: str = ","
    header_prefix: str = ""

    def find_column(self, name: str) -> int:
        """Return the index of the column `name`. Raise `TableError` unless exactly one matches."""
        key = normalize_column_name(name)
        indices = [
            index
            for index, column_name in enumerate(self.column_names)
            if normalize_column_name(column_name) == key
        ]
        if not indices:
            listed_names = ", ".join(self.column_names[:MAX_LISTED_NAME_COUNT])
            raise TableError(f"no column named {name}, among {listed_names}")
        if len(indices) > 1:
            raise TableError(f"{self.header_prefix}{len(indices)} columns are named {name}")
        return indices[0]

    def select_rows(self, row_indices: list[int]) -> RawTable:
        """Return the rows `row_indices` of a table of text, with their original locations."""
        return replace(
            self,
            columns=[[cells[index] for index in row_indices] for cells in self.columns],
            format_row_location=lambda index: self.format_row_location(row_indices[index]),
        )

    def format_cell_location(self, row_index: int, column_name: str) -> str:
        """Return the location of the cell at `row_index` and `column_name`, for error messages."""
        return f"{self.format_row_location(row_index)}, column {column_name}"

    def reject_missing_labels(self, column_index: int, is_missing: list[bool]) -> None:
        """Raise `TableError` for the first row of `column_index` in which `is_missing` is true."""
        if any(is_missing):
            name = self.column_names[column_index]
            location = self.format_cell_location(is_missing.index(True), name)
            raise TableError(f"{location}: the label is missing")

    def get_text_labels(self, column_index: int) -> list[str]:
        """Return the cells of the text column `column_index`, none of which may be empty."""
        cells = self.columns[column_index]
        self.reject_missing_labels(column_index, [not cell for cell in cells])
        return cells

    def reject_summary_rows(self, is_label_column: bool = False) -> None:
        """Raise `TableError` if the first column, which must be text, has a cell like "Total".

        If that column is not otherwise parsed, such a row would be read as an observation.

        Args:
            is_label_column: Whether it has the environments, so that a repeated label is valid.
        """
        cells = self.columns[0]
        for cell in dict.fromkeys(cells):
            is_summary = cell.casefold().rstrip(":") in _SUMMARY_LABELS
            if is_summary and (not is_label_column or cells.count(cell) == 1):
                location = self.format_row_location(cells.index(cell))
                raise TableError(f"{location} is a summary ({cell!r}), not data. Remove it")
