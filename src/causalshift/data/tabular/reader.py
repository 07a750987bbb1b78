"""`read_table`: split a user's file into observations, environments and identifiers."""

import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalshift.data.input_checks import prefix_errors
from causalshift.data.tabular.arrays import READERS_BY_SUFFIX, check_table_shape
from causalshift.data.tabular.columns import extract_labels, extract_numbers
from causalshift.data.tabular.file_types import (
    ANNDATA_SUFFIX,
    COMPRESSION_SUFFIXES,
    TEXT_SUFFIXES,
    WORKBOOK_SUFFIXES,
    is_compressed,
    split_file_name,
)
from causalshift.data.tabular.raw_table import (
    MAX_LISTED_NAME_COUNT,
    RawTable,
    TableError,
    UnusedColumnWarning,
)
from causalshift.data.tabular.roles import ExclusionReason, infer_observations
from causalshift.data.tabular.table import Table
from causalshift.data.tabular.text import check_total_size, iterate_lines, read_text_table
from causalshift.data.tabular.workbooks import read_worksheet
from causalshift.limits import MAX_COLUMN_COUNT

BINARY_SUFFIXES = (*WORKBOOK_SUFFIXES, *READERS_BY_SUFFIX, ANNDATA_SUFFIX)
WARNED_REASONS = ExclusionReason.EMPTY, ExclusionReason.IDENTIFIER, ExclusionReason.COUNTER
ANNOTATION_REASON = "in obs"


@dataclass(frozen=True)
class _ColumnRoles:
    """The column names among the arguments of `read_table`."""

    env: str
    columns: Sequence[str] | None
    identifiers: Sequence[str]
    groups: str | None
    known_latents: Sequence[str]

    @property
    def excluded_names(self) -> list[str]:
        """The columns that are never inferred to be observations, besides `env`."""
        return [*self.identifiers, *filter(None, [self.groups]), *self.known_latents]


def _validate_format(path: Path, sheet: str | None, layer: str | None) -> str:
    """Return the format suffix of `path`, if the format is supported and accepts the options."""
    suffix = split_file_name(path)[1]
    if suffix not in TEXT_SUFFIXES and (suffix not in BINARY_SUFFIXES or is_compressed(path)):
        raise TableError(
            f"the name must end in one of {', '.join([*TEXT_SUFFIXES, *BINARY_SUFFIXES])}. Only "
            f"after a text format's suffix may one of {', '.join(COMPRESSION_SUFFIXES)} follow"
        )
    if sheet is not None and suffix not in WORKBOOK_SUFFIXES:
        raise TableError(f"sheet is {sheet!r}, but only a workbook has sheets")
    if layer is not None and suffix != ANNDATA_SUFFIX:
        raise TableError(f"layer is {layer!r}, but only a {ANNDATA_SUFFIX} file has layers")
    return suffix


@contextmanager
def _wrap_library_errors(suffix: str) -> Iterator[None]:
    try:
        yield
    except TableError:
        raise
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise TableError(f"not a readable {suffix} file ({error})") from None


def _read_raw_table(path: Path, suffix: str, roles: _ColumnRoles, sheet: str | None) -> RawTable:
    required_names = [roles.env, *roles.excluded_names, *(roles.columns or ())]
    max_column_count = MAX_COLUMN_COUNT + len(required_names) if roles.columns is None else None
    if suffix in TEXT_SUFFIXES:
        return read_text_table(iterate_lines(path), required_names, max_column_count)
    if suffix in WORKBOOK_SUFFIXES:
        return read_worksheet(path, required_names, sheet, max_column_count)
    with _wrap_library_errors(suffix):
        return READERS_BY_SUFFIX[suffix](path, required_names)


def _build_table(
    raw_table: RawTable,
    roles: _ColumnRoles,
    x: Any,
    column_names: list[str],
    reasons: Mapping[int, str],
) -> Table:
    """Add the labels to `x`. The keys of `reasons` are the indices of the identifier columns."""
    names, columns = raw_table.column_names, raw_table.columns
    identifier_names = [names[index] or "index" for index in reasons]
    # Keyed by index, because names may be empty or duplicated.
    identifiers = pd.DataFrame({index: columns[index] for index in reasons}, range(x.shape[0]))
    known_latents = extract_numbers(
        raw_table, list(map(raw_table.find_column, roles.known_latents))
    )
    group_index = None if roles.groups is None else raw_table.find_column(roles.groups)
    return Table(
        x=x,
        env=extract_labels(raw_table, raw_table.find_column(roles.env)),
        columns=column_names,
        identifiers=identifiers.set_axis(identifier_names, axis=1),
        groups=None if group_index is None else extract_labels(raw_table, group_index),
        exclusion_reasons=dict(zip(identifier_names, map(str, reasons.values()), strict=True)),
        known_latents=pd.DataFrame({names[index]: z for index, z in known_latents.items()})
        if known_latents
        else None,
    )


def _split_columns(raw_table: RawTable, roles: _ColumnRoles) -> Table:
    """Assign each column of `raw_table` its role."""
    names, columns = raw_table.column_names, raw_table.columns
    env_index = raw_table.find_column(roles.env)
    excluded_indices = set(map(raw_table.find_column, roles.excluded_names))
    data_indices = [  # trailing delimiters produce columns with neither a name nor a value
        index
        for index, name in enumerate(names)
        if index != env_index and (name or any(columns[index]))
    ]
    if roles.columns is None:
        candidate_indices = [index for index in data_indices if index not in excluded_indices]
        observations, inferred_reasons = infer_observations(raw_table, candidate_indices)
    else:
        observation_indices = list(map(raw_table.find_column, roles.columns))
        observations, inferred_reasons = extract_numbers(raw_table, observation_indices), {}
    if env_index in observations:
        raise TableError(f"{roles.env} is the env column, so it cannot be listed in columns")
    if not observations:
        raise TableError(f"no column of observations besides {roles.env}")
    check_table_shape(len(columns[env_index]), len(observations))
    reasons = {
        index: inferred_reasons.get(index, ExclusionReason.CONFIGURED)
        for index in data_indices
        if index not in observations
    }
    if 0 not in observations and isinstance(columns[0], list):
        raw_table.reject_summary_rows(is_label_column=env_index == 0)
    x = np.column_stack(list(observations.values()))
    return _build_table(raw_table, roles, x, [names[index] for index in observations], reasons)


def _read_anndata(path: Path, roles: _ColumnRoles, layer: str | None) -> Table:
    from causalshift.data.tabular.h5ad import read_h5ad  # importing anndata takes a second

    with _wrap_library_errors(ANNDATA_SUFFIX):
        x, column_names, annotations = read_h5ad(path, layer, roles.columns)
    for name in roles.identifiers:
        annotations.find_column(name)  # raises unless it is in `obs`
    reasons = dict.fromkeys(range(len(annotations.columns)), ANNOTATION_REASON)
    del reasons[annotations.find_column(roles.env)]
    return _build_table(annotations, roles, x, column_names, reasons)


def _warn_of_unused_columns(path: Path, table: Table) -> None:
    descriptions = [
        f"{name} ({reason})"
        for name, reason in table.exclusion_reasons.items()
        if reason in WARNED_REASONS
    ]
    if descriptions:
        warnings.warn(
            f"{path}: not read as observations: {', '.join(descriptions[:MAX_LISTED_NAME_COUNT])}"
            f"{', ...' * (len(descriptions) > MAX_LISTED_NAME_COUNT)}. To confirm that, list them "
            "under identifiers; to override it, list the observations under columns",
            UnusedColumnWarning,
            stacklevel=3,
        )


def read_table(
    path: str | Path,
    env: str,
    *,
    columns: Sequence[str] | None = None,
    identifiers: Sequence[str] = (),
    groups: str | None = None,
    known_latents: Sequence[str] = (),
    sheet: str | None = None,
    layer: str | None = None,
) -> Table:
    """Read a text, workbook, Parquet, HDF5, NPZ or AnnData file with one row per observation.

    Args:
        path: The file. Its suffix selects the format. Text may be compressed.
        env: The name of the column of environment labels.
        columns: The names of the observation columns. The default is every numeric column that
            is neither named like an identifier nor a counter or clock.
        identifiers: The names of further columns that are not observations.
        groups: The name of a column of labels for the `groups` of `fit`.
        known_latents: The names of numeric columns for the `known_latents` of `assess`. They are
            observations only if `columns` lists them.
        sheet: The worksheet of a workbook. The default is the only one that has the header.
        layer: The layer of a .h5ad file, or "raw". The default is its `X`.

    Returns:
        The observations (row, column), their labels and the remaining columns.

    Raises:
        FileNotFoundError: If `path` is not a file.
        TypeError: If `columns`, `identifiers` or `known_latents` is a string.
        ValueError: If the file is too large, malformed or ambiguous. The message names the
            file, and the line and column where they apply.

    Warns:
        UnusedColumnWarning: If a numeric or empty column is inferred not to be an observation.
    """
    if any(isinstance(names, str) for names in (columns, identifiers, known_latents)):
        raise TypeError(
            "columns, identifiers and known_latents must be lists of names, not strings"
        )
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file")
    if split_file_name(path)[1] in TEXT_SUFFIXES:
        check_total_size(path, [path])
    roles = _ColumnRoles(env, columns, identifiers, groups, known_latents)
    with prefix_errors(path, TableError):
        suffix = _validate_format(path, sheet, layer)
        if suffix == ANNDATA_SUFFIX:
            return _read_anndata(path, roles, layer)
        table = _split_columns(_read_raw_table(path, suffix, roles, sheet), roles)
    _warn_of_unused_columns(path, table)
    return table
