"""Read and validate a user's fMRI series, and print each file and volume that is not used."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from causalshift.data.fmri_files import is_bids_series, list_directory, list_series_files
from causalshift.data.fmri_formats import read_series_table
from causalshift.data.input_checks import prefix_errors
from causalshift.data.tabular.file_types import split_file_name
from causalshift.data.tabular.numbers import is_missing_value, parse_numeric_columns
from causalshift.data.tabular.raw_table import RawTable, TableError, normalize_column_name
from causalshift.data.tabular.text import (
    check_total_size,
    iterate_lines,
    parse_first_row,
)
from causalshift.limits import MIN_ROWS_PER_ENVIRONMENT

type SeriesByEnvironment = dict[str, np.ndarray]  # each of the shape (time, region)

DAY_COLUMN = "day"
_ATLAS_PATTERN = re.compile(r"(?<=_)(?:seg|atlas)-[^_]+")


@dataclass(frozen=True)
class SeriesReader:
    """Reads the series of some regions.

    Attributes:
        regions: The names of the columns to read.
        column_names: The config's `fmri_columns`, or None.
    """

    regions: Sequence[str]
    column_names: Sequence[str] | None = None

    def read_days(self, path: Path) -> SeriesByEnvironment:
        """Read a directory with a file per day, or one table with a column of days.

        Raises:
            ValueError: If a file is malformed, or the days cannot be fitted.
        """
        if self.column_names is not None:
            with prefix_errors("fmri_columns"):
                for region in self.regions:
                    RawTable(list(self.column_names), []).find_column(region)
        series = self._read_directory(path) if path.is_dir() else self._read_combined_file(path)
        with prefix_errors(path):
            self._check_series(series)
        return series

    def read_file(self, path: Path, label_name: str | None = None) -> tuple[np.ndarray, list[str]]:
        """Read the regions of the file `path`, without its censored volumes.

        A volume is censored if every region is missing, or every region is 0.

        Returns:
            The values (time, region), and the cells of the column `label_name`, if it is given.

        Raises:
            TableError: If the file is too large or malformed. The message starts with `path`.
        """
        check_total_size(path, [path])
        with prefix_errors(path, TableError):
            required_names = [*self.regions, *filter(None, [label_name])]
            table = read_series_table(path, required_names, self.column_names)
            self._reject_other_tables(table, label_name)
            rows = list(zip(*self._select_columns(table).values(), strict=True))
            table = table.select_rows(
                [index for index, row in enumerate(rows) if not all(map(is_missing_value, row))]
            )
            values = np.column_stack(parse_numeric_columns(self._select_columns(table), table))
            table = table.select_rows(np.flatnonzero(values.any(1)).tolist())
            labels = table.get_text_labels(table.find_column(label_name)) if label_name else []
        values = values[values.any(1)]
        print(f"read: {path}: {len(values)} volumes, and {len(rows) - len(values)} censored ones")
        return values, labels

    def _select_columns(self, table: RawTable) -> dict[str, Sequence[str]]:
        return {name: table.columns[table.find_column(name)] for name in self.regions}

    def _reject_other_tables(self, table: RawTable, label_name: str | None) -> None:
        """Raise `TableError` for a connectivity matrix, or a table with a row of totals."""
        if 0 in map(table.find_column, self.regions):
            return
        if self._contains_regions(table.columns[0]):
            raise TableError("its rows are regions, so it is a connectivity matrix. Move it away")
        table.reject_summary_rows(bool(label_name) and table.find_column(DAY_COLUMN) == 0)

    def _contains_regions(self, names: Sequence[str]) -> bool:
        return set(map(normalize_column_name, self.regions)) <= set(
            map(normalize_column_name, names)
        )

    def _read_directory(self, directory: Path) -> SeriesByEnvironment:
        paths, skip_reasons = list_directory(directory)
        if is_bids_series(paths[0]):
            selected_paths = self._select_atlas(paths)
            other_paths = (path for path in paths if path not in selected_paths)
            skip_reasons |= dict.fromkeys(other_paths, "its atlas lacks the regions")
            paths = selected_paths
        for path, reason in skip_reasons.items():
            print(f"not used: {path}: {reason}")
        check_total_size(directory, paths)
        series = {}
        for path in paths:
            if (day := split_file_name(path)[0]) in series:
                raise ValueError(f"{path}: day {day!r} has two files. Remove one")
            series[day], _ = self.read_file(path)
        return series

    def _select_atlas(self, paths: list[Path]) -> list[Path]:
        """Return the XCP-D series of the only atlas that has the regions."""
        paths_by_atlas: dict[str, list[Path]] = {}
        for path in paths:
            paths_by_atlas.setdefault("".join(_ATLAS_PATTERN.findall(path.name)), []).append(path)
        if len(paths_by_atlas) == 1:
            return paths
        atlases = [
            atlas
            for atlas, atlas_paths in paths_by_atlas.items()
            if self._contains_regions(parse_first_row(iterate_lines(atlas_paths[0]), "\t"))
        ]
        if len(atlases) != 1:
            raise ValueError(
                f"{paths[0].parent}: {len(atlases)} of the atlases {', '.join(paths_by_atlas)} "
                f"have the columns {', '.join(self.regions)}, but exactly one must"
            )
        return paths_by_atlas[atlases[0]]

    def _read_combined_file(self, path: Path) -> SeriesByEnvironment:
        values, days = self.read_file(list_series_files(path)[0], DAY_COLUMN)
        row_indices_by_day: dict[str, list[int]] = {}
        for row_index, day in enumerate(days):
            row_indices_by_day.setdefault(day, []).append(row_index)
        return {day: values[row_indices] for day, row_indices in row_indices_by_day.items()}

    def _check_series(self, series: SeriesByEnvironment) -> None:
        if len(series) < 2:
            raise ValueError("only one day; the minimum is 2, because each day is an environment")
        for day, values in series.items():
            if len(values) < MIN_ROWS_PER_ENVIRONMENT:
                raise ValueError(
                    f"day {day!r} has {len(values)} rows; the minimum is "
                    f"{MIN_ROWS_PER_ENVIRONMENT}, without censored volumes"
                )
            if (is_constant := np.ptp(values, axis=0) == 0).any():
                region = self.regions[is_constant.argmax()]
                raise ValueError(f"column {region} is constant on day {day!r}")
