"""Read one file of fMRI series as a `RawTable` with a row per volume and a column per region."""

from collections.abc import Sequence
from pathlib import Path

from causalshift.data.fmri_files import AFNI_MATRIX_SUFFIX, AFNI_NETWORK_SUFFIX
from causalshift.data.tabular.file_types import WORKBOOK_SUFFIXES, split_file_name
from causalshift.data.tabular.numbers import is_missing_value, is_quantity
from causalshift.data.tabular.raw_table import RawTable, TableError, normalize_column_name
from causalshift.data.tabular.rows import MissingHeaderError, Row, build_raw_table
from causalshift.data.tabular.text import (
    DELIMITERS,
    iterate_lines,
    iterate_rows,
    parse_first_row,
    read_text_table,
)
from causalshift.data.tabular.workbooks import read_worksheet

COLUMN_ORDER_HINT = "If the file does not name the regions, set fmri_columns to their order"


def read_series_table(
    path: Path, required_names: Sequence[str], column_names: Sequence[str] | None
) -> RawTable:
    """Read the text file, workbook or AFNI file `path`.

    Args:
        path: The file.
        required_names: The names that identify its header.
        column_names: The config's `fmri_columns`, which apply if it has no such header.

    Raises:
        MissingHeaderError: If it has no such header, and `column_names` is None.
        TableError: If it is malformed, or contradicts `column_names`.
    """
    suffix = split_file_name(path)[1]
    if suffix in WORKBOOK_SUFFIXES:
        return read_worksheet(path, required_names)
    lines = list(iterate_lines(path))
    if suffix == AFNI_NETWORK_SUFFIX:
        return _read_transposed_matrix(_remove_comments(lines), required_names, column_names)
    if suffix == AFNI_MATRIX_SUFFIX:  # only the comments above the first row can be the header
        data_lines = _remove_comments(lines)
        start = next((index for index, line in enumerate(data_lines) if line.strip()), 0)
        lines[start:] = data_lines[start:]
    try:
        return read_text_table(iter(lines), required_names)
    except MissingHeaderError as error:
        if column_names is None:
            raise MissingHeaderError(f"{error}. {COLUMN_ORDER_HINT}") from None
        return _read_matrix(path, lines, column_names, error)


def _remove_comments(lines: list[str]) -> list[str]:
    """Replace each comment by an empty line, which keeps the line numbers."""
    return ["\n" if line.lstrip().startswith("#") else line for line in lines]


def _is_numeric_cell(cell: str) -> bool:
    return is_quantity(cell) or is_missing_value(cell)


def _names_any_column(cells: Sequence[str], column_names: Sequence[str]) -> bool:
    keys = {normalize_column_name(name) for name in column_names if not _is_numeric_cell(name)}
    return not keys.isdisjoint(map(normalize_column_name, cells))


def _read_matrix(
    path: Path, lines: list[str], column_names: Sequence[str], header_error: MissingHeaderError
) -> RawTable:
    """Name the columns by position. `header_error` is raised if the file names only some."""
    data_lines = _remove_comments(lines)
    first_rows = {delimiter: parse_first_row(data_lines, delimiter) for delimiter in DELIMITERS}
    delimiter = next((key for key in DELIMITERS if len(first_rows[key]) == len(column_names)), None)
    if delimiter is None:
        raise TableError(
            f"no header names the regions, and the first row does not have the "
            f"{len(column_names)} cells of fmri_columns"
        )
    rows = list(iterate_rows(data_lines, delimiter))
    # A partial or misspelled header may have another order than `column_names`.
    for line in lines[: rows[0].line_number]:
        if _names_any_column(parse_first_row([line], delimiter), column_names):
            raise header_error
    # The header of 3dROIstats has names such as Mean_1, and that of pandas has 0, 1, 2, ...
    first_cells = list(filter(None, rows[0].cells))
    is_positional = first_cells in (
        [str(index + start) for index in range(len(first_cells))] for start in (0, 1)
    )
    if is_positional or _has_integer_labels(rows) or not any(map(_is_numeric_cell, first_cells)):
        print(f"{path}: fmri_columns replaces the header {', '.join(rows.pop(0).cells)}")
    return build_raw_table(Row(0, list(column_names)), rows, delimiter)


def _has_integer_labels(rows: list[Row]) -> bool:
    """Return whether only the first of `rows` has distinct integers, as atlas labels are."""
    is_integral = [
        all(map(str.isdecimal, row.cells)) and len(set(row.cells)) == len(row.cells) for row in rows
    ]
    has_fractions = any(mark in cell for row in rows[1:] for cell in row.cells for mark in ".,")
    return is_integral[0] and not any(is_integral[1:]) and has_fractions


def _read_transposed_matrix(
    lines: list[str], required_names: Sequence[str], column_names: Sequence[str] | None
) -> RawTable:
    """Read a .netts file of 3dNetCorr: a line per region, which starts with a label or a value."""
    rows = list(iterate_rows(lines, " "))
    for row in rows:
        if len(row.cells) != len(rows[0].cells):
            raise TableError(
                f"line {row.line_number} has {len(row.cells)} cells, but line "
                f"{rows[0].line_number} has {len(rows[0].cells)}"
            )
    names = [row.cells[0] for row in rows]
    # -ts_label writes distinct integers. A censored first volume would repeat 0.
    has_labels = not all(map(_is_numeric_cell, names)) or (
        all(map(str.isdecimal, names)) and len(set(names)) == len(names)
    )
    if not _names_any_column(names, required_names):
        if column_names is None:
            raise MissingHeaderError(f"no line starts with a region's name. {COLUMN_ORDER_HINT}")
        if len(column_names) != len(rows):
            raise TableError(f"{len(rows)} lines, but fmri_columns has {len(column_names)} names")
        names = list(column_names)
    columns = [row.cells[has_labels:] for row in rows]
    return RawTable(names, columns, lambda index: f"volume {index + 1}", delimiter=" ")
