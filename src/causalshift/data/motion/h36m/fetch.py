"""Download one subject's archive of 3D positions, resuming an interrupted transfer."""

import shutil
from functools import partial
from http import HTTPStatus
from itertools import chain
from pathlib import Path

import requests

from causalshift.data.download import DownloadError, find_mirror_file
from causalshift.data.motion.h36m import archives
from causalshift.data.motion.h36m.catalog import get_remote_archive_name
from causalshift.data.motion.h36m.session import AuthenticatedSession, describe_request_error
from causalshift.data.transfer import check_status, create_progress_bar, run_with_retries
from causalshift.utils.files import write_atomically

CHUNK_BYTES = 2**14  # an interrupted transfer loses at most one chunk
FAILURE_HINTS = (
    "To use a local copy: --config motion_source=h36m h36m_path=PATH\n"
    "To use open data instead: --config motion_source=uiprmd (see docs/data.md)"
)


def fetch_archive(
    output_path: str | Path, subject: str, server_url: str, expected_md5: str
) -> None:
    """Copy an archive from the mirror, which needs no credentials, or else download it.

    Args:
        output_path: The destination. An existing file is verified and never replaced.
        subject: The subject's ID, such as "S1".
        server_url: The base URL of the server.
        expected_md5: The archive's checksum.

    Raises:
        DownloadError: If the download fails, or the downloaded file is invalid.
        ValueError: If the existing file or the mirror's file is invalid.
    """
    output_path = Path(output_path)
    if output_path.exists():
        archives.verify_archive(output_path, expected_md5)
        return
    if mirror_path := find_mirror_file(f"h36m/{output_path.name}"):
        archives.verify_archive(mirror_path, expected_md5)
        with write_atomically(output_path) as temporary_path:
            shutil.copyfile(mirror_path, temporary_path)
        return
    # Not an output of the rule, so Snakemake keeps it after a failed job.
    partial_path = output_path.with_suffix(".part")
    partial_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        _download_with_retries(AuthenticatedSession(server_url), subject, partial_path)
    except (DownloadError, requests.RequestException) as error:
        is_message_safe = isinstance(error, DownloadError | requests.HTTPError)
        cause = error if is_message_safe else describe_request_error(error)
        raise DownloadError(
            f"Cannot get {output_path.name} from {server_url}: {cause}.\n{FAILURE_HINTS}"
        ) from None
    try:
        archives.verify_archive(partial_path, expected_md5)
    except ValueError as error:
        partial_path.unlink()
        raise DownloadError(f"{error}\nIt was deleted; the next run downloads it again.") from None
    partial_path.replace(output_path)


def _download_with_retries(session: AuthenticatedSession, subject: str, partial_path: Path) -> None:
    relative_url = (
        "filebrowser.php?download=1&filepath=Poses/D3_Positions"
        f"&filename={get_remote_archive_name(subject)}&downloadname={subject}"
    )
    run_with_retries(partial(_resume_download, session, relative_url, partial_path), subject)


def _resume_download(session: AuthenticatedSession, relative_url: str, partial_path: Path) -> None:
    """Append the remaining bytes to `partial_path`, or overwrite it if the range is ignored."""
    offset = partial_path.stat().st_size if partial_path.exists() else 0
    print(f"{partial_path.name}: requesting from byte offset {offset:,}")
    with session.get(relative_url, {"Range": f"bytes={offset}-"} if offset else {}) as response:
        status = response.status_code
        if offset and status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # no bytes remain; the caller verifies the checksum
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise DownloadError(f"HTTP status {status}. {session.authentication_hint}")
        check_status(response)
        is_resumed = status == HTTPStatus.PARTIAL_CONTENT
        chunks = response.iter_content(CHUNK_BYTES)
        first_chunk = next(chunks, b"")
        # A login page may contain the cookie, and must not overwrite the partial file.
        if not is_resumed and (description := archives.describe_invalid_content(first_chunk)):
            raise DownloadError(f"the server sent {description}. {session.authentication_hint}")
        with (
            partial_path.open("ab" if is_resumed else "wb") as file,
            create_progress_bar(desc=partial_path.stem, unit="B", unit_scale=True) as bar,
        ):
            for chunk in chain([first_chunk], chunks):
                if file.tell() + len(chunk) > archives.MAX_ARCHIVE_BYTES:
                    raise DownloadError(
                        f"it is over the limit of {archives.MAX_ARCHIVE_BYTES:,} bytes"
                    )
                bar.update(file.write(chunk))
