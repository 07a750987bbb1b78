"""Atomic file writes, and checksums of files."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, and move it to `path` if the block succeeds.

    Args:
        path: The destination. The block may create a file or a directory.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as directory:
        temporary_path = Path(directory) / path.name
        yield temporary_path
        if temporary_path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:  # without fsync, a power failure could persist the rename but not the contents
            with temporary_path.open("r+b") as file:
                os.fsync(file)
        temporary_path.replace(path)


def compute_checksum(path: Path, algorithm: str) -> str:
    """Return the hexadecimal digest of the file `path` under the hashlib `algorithm`."""
    with path.open("rb") as file:
        # FIPS builds of OpenSSL provide MD5 only with usedforsecurity=False.
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return digest.hexdigest()
