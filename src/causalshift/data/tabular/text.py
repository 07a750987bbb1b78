"""Read delimited text files, including the dialects of spreadsheets, R and NumPy.

The required column names determine the dialect: the header is the first line that contains them
and precedes a data row, and the delimiter is the one under which that holds.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, product
from pathlib import Path

from causalshift.data.input_checks import check_byte_count, prefix_errors
from causalshift.data.tabular.file_types import DECOMPRESSION_ERRORS, open_decompressed
from causalshift.data.tabular.numbers import is_quantity
from causalshift.data.tabular.raw_table import RawTable, TableError
from causalshift.data.tabular.rows import (
    MAX_HEADER_LINE_NUMBER,
    HeaderCandidate,
    Row,
    build_raw_table,
    check_header_width,
    select_header,
)

MAX_TEXT_BYTES = 100_000_000
DELIMITERS = ",;\t| "  # in order of precedence


def check_total_size(input_path: Path, file_paths: Iterable[Path]) -> None:
    """Raise `TableError`, naming `input_path`, if `file_paths` total more than `MAX_TEXT_BYTES`."""
    with prefix_errors(input_path, TableError):
        check_byte_count(sum(path.stat().st_size for path in file_paths), MAX_TEXT_BYTES)


def iterate_lines(path: Path) -> Iterator[str]:
    """Yield the lines of the UTF-8 file `path`, which may be compressed.

    Raises:
        TableError: If it cannot be decoded, or has more than `MAX_TEXT_BYTES` characters.
    """
    remaining_count = MAX_TEXT_BYTES
    try:
        with io.TextIOWrapper(open_decompressed(path), encoding="utf-8-sig") as file:
            while line := file.readline(remaining_count + 1):
                if (remaining_count := remaining_count - len(line)) < 0:
                    raise TableError(f"the text is over the limit of {MAX_TEXT_BYTES:,} bytes")
                yield line
    except UnicodeDecodeError:
        raise TableError("not UTF-8 text. Save it as CSV UTF-8") from None
    except DECOMPRESSION_ERRORS as error:
        raise TableError(f"not a readable {path.suffix} file ({error})") from None


def read_text_table(
    lines: Iterator[str], required_names: Sequence[str], max_column_count: int | None = None
) -> RawTable:
    """Read every column of a text file, without parsing the cells.

    Args:
        lines: The result of `iterate_lines`.
        required_names: Column names that identify the header.
        max_column_count: The maximum width of the header, if any.

    Returns:
        The rows below the header, other than empty ones.

    Raises:
        TableError: If the encoding, the header or the cell count of a row is invalid.
    """
    first_lines = list(islice(lines, 2 * MAX_HEADER_LINE_NUMBER))
    header, _, delimiter = select_header(_iterate_header_candidates(first_lines), required_names)
    check_header_width(header, max_column_count)
    rows = iterate_rows(chain(first_lines, lines), delimiter, header.line_number)
    first_rows = list(islice(rows, MAX_HEADER_LINE_NUMBER))
    # In a comma-delimited file, an extra cell may instead come from an unquoted decimal comma.
    if delimiter != "," and _has_row_names(header, first_rows):
        header.cells.insert(0, "")
    header_table = RawTable(header.cells, [], header_prefix=f"line {header.line_number}: ")
    for name in required_names:
        header_table.find_column(name)  # raises on duplicates
    return build_raw_table(header, chain(first_rows, rows), delimiter)


def _has_row_names(header: Row, data_rows: Iterable[Row]) -> bool:
    """Detect the row names of R's write.table, which have no header cell.

    They are distinct non-numeric strings, or increasing integers.
    """
    rows = [row.cells for row in data_rows]
    if len(rows) < 3 or any(len(cells) != len(header.cells) + 1 or not cells[-1] for cells in rows):
        return False
    row_names = [cells[0] for cells in rows]
    if all(map(str.isdecimal, row_names)):
        return all(int(previous) < int(current) for previous, current in pairwise(row_names))
    return (
        len(set(row_names)) == len(row_names)
        and not any(map(is_quantity, row_names))
        and is_quantity(rows[0][-1])
    )


def _iterate_header_candidates(lines: list[str]) -> Iterator[HeaderCandidate]:
    for delimiter, index in product(DELIMITERS, range(min(len(lines), MAX_HEADER_LINE_NUMBER))):
        # numpy.savetxt writes the header as a comment.
        cells = parse_first_row([lines[index].removeprefix("# ")], delimiter)
        next_cells = parse_first_row(lines[index + 1 :], delimiter)
        yield HeaderCandidate(Row(index + 1, cells), next_cells, delimiter)


def parse_first_row(lines: Iterable[str], delimiter: str) -> list[str]:
    """Return the cells of the first non-empty row, or [] if there is none or it is malformed."""
    try:
        return next(iterate_rows(lines, delimiter)).cells
    except StopIteration, TableError:
        return []


def iterate_rows(
    lines: Iterable[str], delimiter: str, skipped_line_count: int = 0
) -> Iterator[Row]:
    """Yield the non-empty rows after the first `skipped_line_count` lines, with stripped cells."""
    lines = islice(lines, skipped_line_count, None)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = skipped_line_count + 1  # where the row starts: a quoted cell may span lines
    try:
        for cells in reader:
            if any(stripped_cells := [cell.strip() for cell in cells]):
                yield Row(line_number, stripped_cells)
            line_number = skipped_line_count + reader.line_num + 1
    except csv.Error as error:
        raise TableError(
            f"line {line_number}: {error}. Check for an unclosed quotation mark"
        ) from None
