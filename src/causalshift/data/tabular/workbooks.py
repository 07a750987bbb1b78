"""Read a worksheet of an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from causalshift.data.input_checks import check_byte_count
from causalshift.data.tabular.raw_table import RawTable, TableError
from causalshift.data.tabular.rows import (
    MAX_HEADER_LINE_NUMBER,
    HeaderCandidate,
    MissingHeaderError,
    Row,
    build_raw_table,
    check_header_width,
    select_header,
)

MAX_WORKBOOK_BYTES = 500_000_000  # decompressed


def read_worksheet(
    path: Path,
    required_names: Sequence[str],
    sheet_name: str | None = None,
    max_column_count: int | None = None,
) -> RawTable:
    """Read the stored values of a worksheet as unparsed cells.

    Args:
        path: The workbook.
        required_names: Column names that identify the header.
        sheet_name: The worksheet. By default, the only one that has such a header.
        max_column_count: The maximum width of the header, if any.

    Returns:
        The rows below the header, other than empty ones.

    Raises:
        TableError: If the workbook is corrupt or too large, or the worksheet is not unique.
    """
    try:
        check_byte_count(_count_decompressed_bytes(path), MAX_WORKBOOK_BYTES)
        with CalamineWorkbook.from_path(path) as workbook:
            names = _list_sheet_names(workbook, sheet_name)
            sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheet, header = _find_sheet(sheets, required_names)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise TableError(f"not a readable workbook ({error})") from None
    check_header_width(header, max_column_count)
    rows = (row for row in _iterate_rows(sheet) if row.line_number > header.line_number)
    return build_raw_table(header, rows, unit=f"sheet {sheet.name!r}, row")


def _count_decompressed_bytes(path: Path) -> int:
    if path.suffix.lower() == ".xls":  # the only format that is not a ZIP archive
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _list_sheet_names(workbook: CalamineWorkbook, sheet_name: str | None) -> list[str]:
    names = [item.name for item in workbook.sheets_metadata if item.typ == SheetTypeEnum.WorkSheet]
    if sheet_name is not None and sheet_name not in names:
        raise TableError(f"no sheet named {sheet_name}, among {', '.join(names)}")
    return names if sheet_name is None else [sheet_name]


def _find_sheet(
    sheets: Iterator[CalamineSheet], required_names: Sequence[str]
) -> tuple[CalamineSheet, Row]:
    """Return the only one of `sheets` whose header has `required_names`, and that header."""
    matches, errors = [], []
    for sheet in sheets:
        rows = [*islice(_iterate_rows(sheet), MAX_HEADER_LINE_NUMBER), Row(0, [])]
        candidates = (HeaderCandidate(row, next_row.cells) for row, next_row in pairwise(rows))
        try:
            matches.append((sheet, select_header(candidates, required_names, "row").row))
        except MissingHeaderError as error:
            errors.append(error)
    if not matches:
        raise errors[0] if errors else TableError("the workbook has no worksheet")
    if len(matches) > 1:
        raise TableError(
            f"the sheets {', '.join(repr(sheet.name) for sheet, _ in matches)} all have a header "
            f"with {', '.join(required_names)}. Merge them, or select one with sheet"
        )
    return matches[0]


def _iterate_rows(sheet: CalamineSheet) -> Iterator[Row]:
    """Yield the non-empty rows. `iter_rows` starts at row 1 and at the first used column."""
    for line_number, values in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        if any(cells := list(map(_format_cell, values))):
            yield Row(line_number, cells)


def _format_cell(value: Any) -> str:
    """Return `value` as text. A workbook stores integers as floats, and errors read as empty."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
