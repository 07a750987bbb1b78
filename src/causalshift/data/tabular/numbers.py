"""Parse text cells as numbers, with the decimal mark that their file uses."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalshift.data.tabular.raw_table import RawTable, TableError

type Cells = Sequence[str]

MISSING_VALUE_TOKENS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}

_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
# A number in any notation, optionally with a unit, a currency, an inequality sign or parentheses.
_QUANTITY_PATTERN = re.compile(
    r"[(<>≤≥]?\s?[+\-−]?[$€£¥]?\s?[+\-−]?[.,]?\d[\d.,'’\s]*([eE][+\-−]?\d+)?"
    r"(\s?[^\W\d]{0,4}[%$€£¥°)\-]?\w?|\s?[^\W\d]{1,5}/\w{1,4}|\s[^\W\d]{5,12})"
)
_DATE_PATTERN = re.compile(r"\d{1,4}\.\d{1,2}\.\d{2,4}")
_DATE_OR_TIME_PATTERN = re.compile(
    r"\d{1,4}([./-])\d{1,2}\1\d{1,4}|\d:\d\d|\d\.?\s(jan|feb|mar|apr|ma[iy]|jun|jul|aug|sep|o[ck]t"
    r"|nov|de[cz])[^\W\d]*\.?,?\s\d",
    re.IGNORECASE,
)
# A decimal fraction anywhere, or a leading integer before a space or a symbol: "0.4 ± 0.1", "3 m²".
_ANNOTATED_NUMBER_PATTERN = re.compile(
    r"(?<![\w.,/-])[+\-−]?\d*[.,]\d+(?![.,]?\d)|^\W{0,3}\d+[\s±(\[*×]|^[~≈<>≤≥=]+\s?\d"
)


def is_quantity(cell: str) -> bool:
    """Return whether `cell` is a number in any notation, optionally with a unit, and no date."""
    return bool(_QUANTITY_PATTERN.fullmatch(cell)) and not _DATE_PATTERN.fullmatch(cell)


def is_missing_value(cell: str) -> bool:
    """Return whether `cell` is empty, or a token such as "n/a" in any letter case."""
    return cell.casefold() in MISSING_VALUE_TOKENS


def is_annotated_number(cell: str) -> bool:
    """Return whether `cell` is a number with any text around it, and no date or time of day."""
    return bool(_ANNOTATED_NUMBER_PATTERN.search(cell)) and not _DATE_OR_TIME_PATTERN.search(cell)


def parse_numeric_columns(columns: dict[str, Cells], table: RawTable) -> list[np.ndarray]:
    """Parse text columns that share one decimal mark.

    Args:
        columns: The cells of each column, keyed by its name in error messages.
        table: The table that they belong to, for its delimiter and its row locations.

    Returns:
        One float array (row,) per column.

    Raises:
        TableError: If the decimal mark is ambiguous, or a cell is not a finite number.
    """
    decimal_mark = _detect_decimal_mark(columns, table)
    return [_parse_column(name, cells, table, decimal_mark) for name, cells in columns.items()]


def _detect_decimal_mark(columns: dict[str, Cells], table: RawTable) -> str:
    """Return the decimal mark of the first unambiguous number: 0,25 is one, 1,250 is not."""
    ambiguous_cell = None
    columns = {name: cells for name, cells in columns.items() if re.search("[.,]", "".join(cells))}

    @cache
    def has_three_digit_integers(name: str) -> bool:
        """If so, 3.375 may mean 3375 in the column `name`, even in a tab-delimited file."""
        return table.delimiter != "," and any(
            len(cell) == 3 and cell.isdecimal() for cell in columns[name]
        )

    for row_index, cells in enumerate(zip(*columns.values(), strict=True)):
        for name, cell in zip(columns, cells, strict=True):
            marks = re.findall("[.,]", cell)
            # Locales that delimit by semicolons write a thousand as 1.000.
            if _AMBIGUOUS_NUMBER_PATTERN.fullmatch(cell) and (
                "," in cell or table.delimiter == ";" or has_three_digit_integers(name)
            ):
                if ambiguous_cell is None:
                    ambiguous_cell = f"{table.format_cell_location(row_index, name)}: {cell!r}"
            elif marks:
                return marks[-1]
    if ambiguous_cell:
        raise TableError(
            f"{ambiguous_cell} may have a decimal mark or a thousands separator. "
            "Save the numbers without thousands separators and with four decimals or more"
        )
    return "."


def _parse_column(name: str, cells: Cells, table: RawTable, decimal_mark: str) -> np.ndarray:
    values = _parse_cells(cells, decimal_mark)
    if not (is_finite := np.isfinite(values)).all():
        row_index = int(is_finite.argmin())
        description = _describe_parse_error(cells[row_index], decimal_mark)
        raise TableError(f"{table.format_cell_location(row_index, name)}: {description}")
    return values


def _parse_cells(cells: Cells, decimal_mark: str) -> np.ndarray:
    """Return the values of `cells`, with NaN where one is not a number with `decimal_mark`."""
    mark, separator = f"[{decimal_mark}]", rf"[{'.,'.replace(decimal_mark, '')}'’\p{{Zs}}]"
    # Thousands separators are unambiguous only if a decimal mark and decimals follow.
    mantissa = rf"\d+({mark}\d*)?|{mark}\d+|[1-9]\d{{0,2}}({separator}\d{{3}})+{mark}\d+"
    texts = pc.replace_substring(pa.array(cells, pa.string()), "−", "-")
    is_number = pc.match_substring_regex(texts, rf"^[+-]?({mantissa})([eE][+-]?\d+)?$")
    texts = pc.replace_substring(pc.replace_substring_regex(texts, separator, ""), ",", ".")
    return pc.if_else(is_number, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _describe_parse_error(cell: str, decimal_mark: str) -> str:
    if is_missing_value(cell):
        return f"the value is missing ({cell!r})"
    if re.fullmatch(r"[+\-−]?(inf|infinity|∞|[\d.,]+e\+?\d{3,})", cell.casefold()):
        return f"{cell!r} is infinite"
    if re.fullmatch(r"[+\-−]?[\d.,]+", cell):
        return f"{cell!r} is not a number with this file's decimal mark, {decimal_mark!r}"
    return f"{cell[:40]!r} is not a number"
