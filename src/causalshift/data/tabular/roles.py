"""Infer which columns of a `RawTable` are observations, and why the others are not."""

import re
from enum import StrEnum
from itertools import filterfalse, islice
from typing import Any

import numpy as np

from causalshift.data.tabular.columns import extract_numbers
from causalshift.data.tabular.numbers import is_annotated_number, is_missing_value, is_quantity
from causalshift.data.tabular.raw_table import RawTable, TableError

MAX_SAMPLED_CELL_COUNT = 1000  # of a text column, in the search for annotated numbers
MIN_INCREASING_FRACTION = 0.9  # of a clock's steps; it may restart in each environment
UNIX_TIME_RANGE = (1e9, 2.2e9)  # seconds, from 2001 to 2039

_IDENTIFIER_NAME_PATTERN = re.compile(
    r"(?i:unnamed: [\d.]+|\.\.\.\d+|level_\d+|index|row[ _.]?(names?|number|no)?|no\.|nr\.?|#|date"
    r"|barcode|(subject|participant|patient)(id)?|(.*[\W_]|sample|cell|person|record|user|pt|subj?"
    r"|case|animal|mouse|donor|study|visit|plate|well|trial|session|event)?id)|.*[a-z](Id|ID)"
)
# These may also be measurements, such as nitric oxide or the gene BID, so the values decide.
_AMBIGUOUS_NAME_PATTERN = re.compile(
    r"No|no|(?i:.*(?<!lip)(?<!ac)(?<!flu)(?<!sol)(?<!liqu)(?<!o)id)"
)
_TIMESTAMP_NAME_PATTERN = re.compile(r".*(time[ _.]?stamp|date[ _.]?time|unix[ _.]?time).*", re.I)
_CLOCK_NAME_PATTERN = re.compile(
    r"(t|ts|time|epoch|elapsed|clock|sec(ond)?s?|frame)([\W_].*)?", re.I
)
_NON_INTEGER_PATTERN = re.compile(r"[+\-−]?\d*[.,]\d*[1-9]\d*([eE][+-]?\d+)?")


class ExclusionReason(StrEnum):
    """Why a column is not an observation."""

    CONFIGURED = "by the settings"
    INDEX = "row index"
    NOT_NUMERIC = "not numeric"
    EMPTY = "empty"
    IDENTIFIER = "named like an identifier"
    COUNTER = "counter or clock"


def infer_observations(
    table: RawTable, candidate_indices: list[int]
) -> tuple[dict[int, np.ndarray], dict[int, ExclusionReason]]:
    """Select the numeric columns that are not identifiers by their name or their values.

    Args:
        table: The table.
        candidate_indices: The indices of the columns to which the user assigned no role.

    Returns:
        The selected columns as float arrays (row,), and the reason for each other candidate. Both
        are keyed by index.

    Raises:
        TableError: If a column after a named one has no name, or `extract_numbers` fails.
    """
    names, reasons = table.column_names, {}
    for index in candidate_indices:
        if not names[index] and any(names[:index]):
            raise TableError(f"{table.header_prefix}column {index + 1} has values but no name")
        if reason := _classify_unparsed_column(names[index], table.columns[index]):
            reasons[index] = reason
    numbers = extract_numbers(table, [index for index in candidate_indices if index not in reasons])
    for index, values in numbers.items():
        if reason := _classify_numbers(names[index], values, is_first_column=index == 0):
            reasons[index] = reason
    return {index: values for index, values in numbers.items() if index not in reasons}, reasons


def _classify_unparsed_column(name: str, column: Any) -> ExclusionReason | None:
    if not name:
        return ExclusionReason.INDEX
    if not isinstance(column, list | np.ndarray):
        return ExclusionReason.NOT_NUMERIC
    if all(map(is_missing_value, column)) if isinstance(column, list) else np.isnan(column).all():
        return ExclusionReason.EMPTY
    if isinstance(column, list) and not _contains_measurements(column):
        return ExclusionReason.NOT_NUMERIC
    if _IDENTIFIER_NAME_PATTERN.fullmatch(name) and not _has_fractions(column):
        return ExclusionReason.IDENTIFIER
    return ExclusionReason.COUNTER if _TIMESTAMP_NAME_PATTERN.fullmatch(name) else None


def _contains_measurements(cells: list[str]) -> bool:
    """Return whether `cells` must be parsed, so that a malformed number raises an error."""
    sample = list(islice(filterfalse(is_missing_value, cells), MAX_SAMPLED_CELL_COUNT))
    return any(map(is_quantity, cells)) or 2 * sum(map(is_annotated_number, sample)) > len(sample)


def _has_fractions(column: list[str] | np.ndarray) -> bool:
    if isinstance(column, list):
        return any(map(_NON_INTEGER_PATTERN.fullmatch, column))
    return bool((np.nan_to_num(column) % 1).any())


def _classify_numbers(
    name: str, values: np.ndarray, is_first_column: bool
) -> ExclusionReason | None:
    is_integral = not _has_fractions(values)
    # Row numbers, with gaps where rows were filtered out.
    is_row_index = is_first_column and is_integral and (np.diff(values) > 0).all()
    if is_row_index or _is_row_counter(values) or _is_clock(name, values):
        return ExclusionReason.COUNTER
    if is_integral and _AMBIGUOUS_NAME_PATTERN.fullmatch(name) and _resembles_labels(values):
        return ExclusionReason.IDENTIFIER
    return None


def _is_row_counter(values: np.ndarray) -> bool:
    """Detect equal increments with resets, or permuted row numbers."""
    increments = np.diff(values)
    if len(increments) < 4:
        return False
    median_increment = np.median(increments)
    is_evenly_spaced = (
        median_increment != 0
        and np.isclose(increments, median_increment, rtol=1e-3, atol=0).mean() >= 0.8
    )
    return bool(is_evenly_spaced or (np.diff(np.sort(values)) == 1).all())


def _is_clock(name: str, values: np.ndarray) -> bool:
    """Detect irregular times. Increasing values do not suffice: rows may be sorted by a column."""
    if len(values) < 5 or (np.diff(values) >= 0).mean() < MIN_INCREASING_FRACTION:
        return False
    low, high = UNIX_TIME_RANGE
    return bool(_CLOCK_NAME_PATTERN.fullmatch(name)) or any(
        low * unit < values.min() and values.max() < high * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def _resembles_labels(values: np.ndarray) -> bool:
    """Return whether positive integers are distinct, sorted, or of one width of four or more."""
    if values.min() < 1:
        return False
    width = len(f"{values.min():.0f}")
    return bool(
        len(np.unique(values)) == len(values)
        or (np.diff(values) >= 0).all()
        or (width >= 4 and values.max() < 10**width)
    )
