"""Turn rows of unparsed cells, from a text file or a worksheet, into a `RawTable`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from causalshift.data.tabular.numbers import is_quantity
from causalshift.data.tabular.raw_table import RawTable, TableError, normalize_column_name

MAX_HEADER_LINE_NUMBER = 50


class Row(NamedTuple):
    """A non-empty row of stripped cells."""

    line_number: int  # one-based, as in an editor or a spreadsheet
    cells: list[str]


class HeaderCandidate(NamedTuple):
    """A row that may be the header, under one delimiter."""

    row: Row
    next_cells: list[str]  # of the next non-empty row
    delimiter: str = ","


class MissingHeaderError(TableError):
    """No row contains all required column names."""


def select_header(
    candidates: Iterable[HeaderCandidate], required_names: Sequence[str], unit: str = "line"
) -> HeaderCandidate:
    """Return the first candidate that contains all `required_names`.

    A title may contain them too, so a row that precedes numbers takes precedence.

    Args:
        candidates: The rows, in order of precedence.
        required_names: The column names that identify the header.
        unit: The term for a row in error messages.

    Raises:
        MissingHeaderError: If no candidate contains the names.
    """
    best_missing_names, titles = list(required_names), []
    for candidate in candidates:
        keys = set(map(normalize_column_name, candidate.row.cells))
        missing_names = [name for name in required_names if normalize_column_name(name) not in keys]
        best_missing_names = min(best_missing_names, missing_names, key=len)
        if missing_names:
            continue
        if sum(map(bool, candidate.row.cells)) > 1 and any(map(is_quantity, candidate.next_cells)):
            return candidate
        titles.append(candidate)
    if not titles:
        raise MissingHeaderError(
            f"no column named {', '.join(best_missing_names)}. One of the first "
            f"{MAX_HEADER_LINE_NUMBER} {unit}s must be a header with {', '.join(required_names)}"
        )
    return max(titles, key=lambda title: sum(map(bool, title.row.cells)))


def check_header_width(header: Row, max_column_count: int | None) -> None:
    """Raise `TableError` if `header` has more than `max_column_count` names. None is no limit."""
    column_count = sum(map(bool, header.cells))
    if max_column_count is not None and column_count > max_column_count:
        raise TableError(
            f"the header has {column_count:,} columns; the limit is {max_column_count:,}. Select "
            "some with columns, or save the matrix as .h5ad"
        )


def build_raw_table(
    header: Row, rows: Iterable[Row], delimiter: str = ",", unit: str = "line"
) -> RawTable:
    """Return the columns of `rows`, named by `header`.

    Args:
        header: The column names. Its `line_number` is 0 if they are not from the file.
        rows: The rows of data.
        delimiter: The field delimiter, which determines whether a decimal mark is ambiguous.
        unit: The term for a row in error messages.

    Raises:
        TableError: If there is no row, or a row's cell count differs from the header's.
    """
    column_count = len(header.cells)
    min_cell_count = max(number for number, cell in enumerate(header.cells, 1) if cell)
    line_numbers, cells = [], []
    for row in rows:
        if len(row.cells) < min_cell_count or any(row.cells[column_count:]):
            raise TableError(
                f"{unit} {row.line_number} has {len(row.cells)} cells, but the header has "
                f"{column_count}. Give every column a name, remove notes, and separate cells by "
                "semicolons if decimals have commas"
            )
        line_numbers.append(row.line_number)
        cells += (row.cells + [""] * (column_count - min_cell_count))[:column_count]
    if not line_numbers:
        raise TableError(f"no rows below the header on {unit} {header.line_number}")
    return RawTable(
        column_names=header.cells,
        columns=[cells[index::column_count] for index in range(column_count)],
        format_row_location=lambda row_index: f"{unit} {line_numbers[row_index]}",
        delimiter=delimiter,
        header_prefix=f"{unit} {header.line_number}: " if header.line_number else "",
    )
