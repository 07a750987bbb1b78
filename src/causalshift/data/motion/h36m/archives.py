"""Verify and extract the archives of 3D positions."""

import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from causalshift.data.input_checks import check_byte_count, prefix_errors
from causalshift.utils.files import compute_checksum

# Applies before and after decompression. The poses of all subjects take 400 MB as float64.
MAX_ARCHIVE_BYTES = 500_000_000
MAX_MEMBER_COUNT = 1000
_HEADER_BYTES = 100  # enough to detect the content type
_GZIP_MAGIC_NUMBER = b"\x1f\x8b"


def describe_invalid_content(first_bytes: bytes) -> str | None:
    """Describe a file that starts with `first_bytes`, or return None if it is a gzip archive."""
    if first_bytes.startswith(_GZIP_MAGIC_NUMBER):
        return None
    if not first_bytes:
        return "zero bytes, not an archive"
    if b"<" in first_bytes[:_HEADER_BYTES]:
        return "a web page, such as the login page, not an archive"
    return "data other than a gzip archive"


def verify_archive(path: Path, expected_md5: str) -> None:
    """Raise `ValueError` unless `path` is a gzip file within the size limit, of `expected_md5`."""
    with prefix_errors(path), path.open("rb") as file:
        check_byte_count(path.stat().st_size, MAX_ARCHIVE_BYTES)
        if description := describe_invalid_content(file.read(_HEADER_BYTES)):
            raise ValueError(f"it contains {description}. Log in and download it again")
        if (actual_md5 := compute_checksum(path, "md5")) != expected_md5:
            raise ValueError(
                f"its MD5 is {actual_md5}, not {expected_md5}. It is truncated, altered or another "
                "subject's. If you trust it, set its checksum under h36m_md5 in the config"
            )


def extract_members(path: Path) -> Iterator[tuple[str, Path]]:
    """Extract the files of the archive `path`, one at a time.

    All are written to the same temporary file, so member names never determine an output path.

    Yields:
        A member's name, and the path of its content, which is valid until the next iteration.

    Raises:
        ValueError: If the archive is corrupt or too large, or a member is unsafe.
    """
    with prefix_errors(path), tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory) / "member.cdf"
        try:
            with tarfile.open(path, "r:gz") as archive:
                for member_count, member in enumerate(archive, 1):
                    _check_member(member, member_count)
                    if member_file := archive.extractfile(member):
                        with temporary_path.open("wb") as output_file:
                            shutil.copyfileobj(member_file, output_file)
                        yield member.name, temporary_path
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise ValueError(f"the archive is corrupt: {error}") from None


def _check_member(member: tarfile.TarInfo, member_count: int) -> None:
    member_path = PureWindowsPath(member.name)  # splits at both slashes and backslashes
    if member_path.anchor or ".." in member_path.parts:
        raise ValueError(f"member {member.name!r} points outside its directory")
    if not (member.isfile() or member.isdir()):
        raise ValueError(
            f"member {member.name!r} is a link or device, and may point outside its directory"
        )
    if member_count > MAX_MEMBER_COUNT or member.offset_data + member.size > MAX_ARCHIVE_BYTES:
        raise ValueError(
            f"its extracted content is over the limit of {MAX_MEMBER_COUNT} files or "
            f"{MAX_ARCHIVE_BYTES:,} bytes"
        )
