"""Identify a file's format and compression by its name. The Snakefile imports this module."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from pathlib import Path
from typing import Any

TEXT_SUFFIXES = ".csv", ".tsv", ".txt", ".tab"
WORKBOOK_SUFFIXES = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
ANNDATA_SUFFIX = ".h5ad"
DECOMPRESSION_ERRORS = (
    EOFError,
    OSError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
)


def _open_zip_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise zipfile.BadZipFile(f"the archive must contain one file, not {len(names)}")
        return archive.open(names[0])


_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_zip_member,
}
COMPRESSION_SUFFIXES = tuple(_DECOMPRESSORS)


def is_compressed(path: Path) -> bool:
    """Return whether the name of `path` ends in one of `COMPRESSION_SUFFIXES`."""
    return path.suffix.lower() in _DECOMPRESSORS


def split_file_name(path: Path) -> tuple[str, str]:
    """Return the stem and the lowercase format suffix: ("day3", ".csv") for day3.CSV.gz."""
    uncompressed_path = path.with_suffix("") if is_compressed(path) else path
    return uncompressed_path.stem, uncompressed_path.suffix.lower()


def open_decompressed(path: Path) -> Any:
    """Return a binary file object that reads the decompressed content of `path`."""
    return _DECOMPRESSORS[path.suffix.lower()](path) if is_compressed(path) else path.open("rb")
