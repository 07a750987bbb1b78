"""Download the public data sets, and keep only files that have the manifest's SHA-256.

The Snakefile imports this module, so the HTTP client is imported only on use.
"""

import csv
import os
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from causalshift.utils.files import compute_checksum, write_atomically

MIRROR_VARIABLE = "CAUSALSHIFT_MIRROR"
TIMEOUT_SECONDS = (3, 10)  # connect timeout, read timeout
CHUNK_BYTES = 2**16
STAGING_DIRECTORY_NAME = ".pending"


class ManifestEntry(NamedTuple):
    """A row of the manifest."""

    path: str  # relative to the mirror, and to the download directory
    sha256: str
    url: str


class DownloadError(RuntimeError):
    """A file is unavailable, or its checksum is incorrect."""


def read_manifest(path: str | Path) -> dict[str, ManifestEntry]:
    """Return the rows of the CSV manifest at `path`, keyed by `ManifestEntry.path`."""
    with Path(path).open(encoding="utf-8", newline="") as file:
        return {row["path"]: ManifestEntry(**row) for row in csv.DictReader(file)}


def download_files(entries: Iterable[ManifestEntry], download_directory: str | Path) -> None:
    """Copy each file from the mirror if it is there, and otherwise download it from its URL.

    Args:
        entries: The files. Those that already exist with the correct checksum are skipped.
        download_directory: The directory to write to.

    Raises:
        DownloadError: At the first file that is unavailable after the retries, or has an incorrect
            checksum. The files before it are kept.
    """
    missing_entries = _list_missing_entries(entries, Path(download_directory))
    if not missing_entries:
        return

    from causalshift.data.transfer import create_progress_bar

    with create_progress_bar(total=len(missing_entries), desc="download", unit="file") as bar:

        def show_progress(byte_count: int) -> None:
            bar.set_postfix_str(f"{byte_count / 1e6:.1f} MB of this file", refresh=False)
            bar.update(0)

        for entry in missing_entries:
            with write_atomically(Path(download_directory) / entry.path) as temporary_path:
                origin = _fetch_file(entry, temporary_path, show_progress)
                if (actual_sha256 := compute_checksum(temporary_path, "sha256")) != entry.sha256:
                    raise DownloadError(
                        f"Rejected {origin}: it is truncated or altered.\nIts SHA-256 is "
                        f"{actual_sha256}, not {entry.sha256}.\n{_format_hints(entry)}"
                    )
            print(f"{entry.path}: verified, from {origin}")
            bar.update()


def download_source(entries: list[ManifestEntry], download_directory: str | Path) -> None:
    """Call `download_files` in a staging directory, and move the files once all are verified.

    Snakemake deletes the outputs of a failed job. The staged files are not outputs, so the next
    run continues after them.

    Args:
        entries: The files of one top-level directory of the manifest.
        download_directory: The directory to move them to.
    """
    download_directory = Path(download_directory)
    if not (missing_entries := _list_missing_entries(entries, download_directory)):
        return
    source_name = missing_entries[0].path.partition("/")[0]
    staging_directory = download_directory / source_name / STAGING_DIRECTORY_NAME
    download_files(missing_entries, staging_directory)
    for entry in missing_entries:
        (download_directory / entry.path).parent.mkdir(parents=True, exist_ok=True)
        (staging_directory / entry.path).replace(download_directory / entry.path)
    shutil.rmtree(staging_directory)


def _list_missing_entries(entries: Iterable[ManifestEntry], directory: Path) -> list[ManifestEntry]:
    """Return the entries that have no intact file in `directory`, and delete corrupt files."""
    missing_entries = []
    for entry in entries:
        path = directory / entry.path
        if not (path.is_file() and compute_checksum(path, "sha256") == entry.sha256):
            path.unlink(missing_ok=True)
            missing_entries.append(entry)
    return missing_entries


def find_mirror_file(relative_path: str) -> Path | None:
    """Return the path of the file `relative_path` in the mirror, or None if it is not there."""
    if not (mirror_directory := os.environ.get(MIRROR_VARIABLE)):
        return None
    path = Path(mirror_directory).expanduser() / relative_path
    return path if path.is_file() else None


def _fetch_file(entry: ManifestEntry, output_path: Path, on_progress: Callable[[int], None]) -> str:
    """Write the file to `output_path` without verifying it. Return its mirror path or URL."""
    if mirror_path := find_mirror_file(entry.path):
        shutil.copyfile(mirror_path, output_path)
        return str(mirror_path)

    from causalshift.data.transfer import run_with_retries

    try:
        run_with_retries(partial(_stream_url, entry.url, output_path, on_progress), entry.path)
    except OSError as error:  # includes the exceptions of `requests`
        directory = os.environ.get(MIRROR_VARIABLE)
        mirror_status = f"({directory}) does not contain it" if directory else "is not set"
        raise DownloadError(
            f"Cannot get {entry.path}: {MIRROR_VARIABLE} {mirror_status}, and the download "
            f"failed.\nURL: {entry.url}\nCause: {error}\n{_format_hints(entry)}"
        ) from None
    return entry.url


def _stream_url(url: str, output_path: Path, on_progress: Callable[[int], None]) -> None:
    """Write the body of `url` to `output_path`, and pass the bytes so far to `on_progress`."""
    import requests

    from causalshift.data.transfer import check_status

    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
        check_status(response)
        with output_path.open("wb") as file:
            for chunk in response.iter_content(CHUNK_BYTES):
                file.write(chunk)
                on_progress(file.tell())


def _format_hints(entry: ManifestEntry) -> str:
    """Return the user's options after a failure to fetch `entry`."""
    hints = [
        "run the same command on a machine that can connect to the URL",
        f"export {MIRROR_VARIABLE}=DIRECTORY, with an intact copy at DIRECTORY/{entry.path} "
        "(resources/manifest.csv lists every file and its URL)",
    ]
    if entry.path.startswith("mtlnet/"):
        hints += [
            "use simulated signals, which need no download: --config fmri_source=simulated",
            "use your own series: --config fmri_source=files fmri_path=PATH (see docs/data.md)",
        ]
    return "Do one of these:" + "".join(f"\n  - {hint}" for hint in hints)
