"""Find the files of Human3.6M. The Snakefile imports this module, so it opens none of them."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

from causalshift.data.motion.h36m.catalog import (
    SUBJECTS,
    SUBJECTS_BY_ARCHIVE_NAME,
    get_local_archive_name,
)

SUBJECT_DIRECTORY_PATTERNS = (
    "MyPoseFeatures/D3_Positions/*.cdf",
    "Poses_D3_Positions/*.cdf",
    "MyPoses/3D_positions/*.h5",
)
# The glob patterns of each format, in order of precedence. None is recursive, because the same
# directory may contain millions of video frames.
FORMAT_PATTERNS = (
    *([f"{subject}/{pattern}" for subject in SUBJECTS] for pattern in SUBJECT_DIRECTORY_PATTERNS),
    list(SUBJECTS_BY_ARCHIVE_NAME),
    ["data_3d_h36m.npz"],
    ["data_2d_h36m_gt.npz"],
)


def get_archive_path(download_directory: str | Path, subject: str) -> Path:
    """Return the path in `download_directory` at which the archive of `subject` is saved."""
    return Path(download_directory) / "h36m" / get_local_archive_name(subject)


def list_pose_files(download_directory: str | Path, path: str | Path | None) -> list[Path]:
    """List the files from which the poses are read.

    Args:
        download_directory: The directory that the archives are downloaded to.
        path: The config's `h36m_path`: a directory or a .npz file, or None to use the archives.

    Returns:
        The files of the first format found at `path`. Without `path`, the archives' paths,
        which need not exist yet.

    Raises:
        FileNotFoundError: If `path` does not exist.
        ValueError: If `path` contains no supported format.
    """
    if not path:
        return [get_archive_path(download_directory, subject) for subject in SUBJECTS]
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"h36m_path: {path}: no such file or directory")
    if path.is_file() and path.suffix == ".npz":
        return [path]
    if matches := _find_first_format(path, FORMAT_PATTERNS):
        return matches
    raise ValueError(
        f"h36m_path: {path} is neither a .npz file of VideoPose3D nor a directory with all "
        f"subjects' poses, such as {', '.join(patterns[0] for patterns in FORMAT_PATTERNS)}"
    )


def list_3d_files(directory: Path) -> list[Path]:
    """Return the files of the first 3D format in `directory` or a subdirectory, if there is one."""
    return _find_first_format(directory, FORMAT_PATTERNS[:-1])


def _find_first_format(directory: Path, formats: Iterable[list[str]]) -> list[Path]:
    for patterns, prefix in product(formats, ("", "*/")):
        matches = [match for pattern in patterns for match in directory.glob(prefix + pattern)]
        if matches:
            return sorted(matches)
    return []
