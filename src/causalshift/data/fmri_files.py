"""Find a user's fMRI series. The Snakefile imports this module, so it opens no file."""

import re
from pathlib import Path
from typing import NamedTuple

from causalshift.data.tabular.file_types import TEXT_SUFFIXES, WORKBOOK_SUFFIXES, split_file_name

AFNI_MATRIX_SUFFIX, AFNI_NETWORK_SUFFIX = ".1d", ".netts"
SERIES_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, AFNI_MATRIX_SUFFIX, AFNI_NETWORK_SUFFIX)

_BIDS_DIRECTORY_PATTERN = re.compile(r"(sub|ses)-.+|func")
_BIDS_SERIES_PATTERN = re.compile(r"sub-(?!.*_desc-confounds_).+_timeseries")
_BIDS_RUN_PATTERN = re.compile(r"_(run|dir)-[^_]+")


class DirectoryListing(NamedTuple):
    """The entries of a directory of series, in natural sort order."""

    series_paths: list[Path]
    skip_reasons: dict[Path, str]


def is_bids_series(path: Path) -> bool:
    """Return whether `path` has the name of one of XCP-D's parcellated time series."""
    stem, suffix = split_file_name(path)
    return suffix == ".tsv" and bool(_BIDS_SERIES_PATTERN.fullmatch(stem))


def list_directory(directory: Path) -> DirectoryListing:
    """Classify every entry of `directory`, and of the BIDS subdirectories of XCP-D's output.

    Raises:
        ValueError: If it contains no series file.
    """
    paths = _list_entries(directory)
    bids_stems = [split_file_name(path)[0] for path in paths if is_bids_series(path)]
    # XCP-D can concatenate runs, into a file whose name lacks the entities that distinguish them.
    concatenated_stems = {
        _BIDS_RUN_PATTERN.sub("", stem) for stem in bids_stems if _BIDS_RUN_PATTERN.search(stem)
    }
    reasons = {}
    for path in paths:
        stem, suffix = split_file_name(path)
        if path.name.startswith((".", "~$")):
            reasons[path] = "a hidden file or a lock file"
        elif path.is_dir():
            reasons[path] = "a subdirectory"
        elif bids_stems and not is_bids_series(path):
            reasons[path] = "not one of XCP-D's parcellated time series, sub-*_timeseries.tsv"
        elif stem in concatenated_stems:
            reasons[path] = "a concatenation of runs that are read separately"
        elif suffix not in SERIES_SUFFIXES:
            reasons[path] = f"its suffix is not one of {', '.join(SERIES_SUFFIXES)}"
        elif not bids_stems and path.parent != directory:
            reasons[path] = "in a subdirectory, and not one of XCP-D's time series"
    if not (series_paths := [path for path in paths if path not in reasons]):
        raise ValueError(
            f"{directory}: the directory contains no file with one of the suffixes "
            f"{', '.join(SERIES_SUFFIXES)}, and no sub-*_timeseries.tsv of XCP-D"
        )
    return DirectoryListing(series_paths, reasons)


def list_series_files(path: str | Path) -> list[Path]:
    """Return the files that `load_user_series` opens for `path`, in natural sort order.

    Raises:
        FileNotFoundError: If `path` does not exist.
        ValueError: If `path` is a directory without series files.
    """
    path = Path(path).expanduser()
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise FileNotFoundError(f"{path}: no such file or directory of fMRI series")
    return list_directory(path).series_paths


def _list_entries(directory: Path) -> list[Path]:
    entries = []
    for path in sorted(directory.iterdir(), key=_get_natural_sort_key):
        is_bids_directory = path.is_dir() and _BIDS_DIRECTORY_PATTERN.fullmatch(path.name)
        entries += _list_entries(path) if is_bids_directory else [path]
    return entries


def _get_natural_sort_key(path: Path) -> tuple[str, str]:
    """Return a key under which day2 precedes day10."""
    return re.sub(r"\d+", lambda match: match[0].zfill(20), path.name), path.name
