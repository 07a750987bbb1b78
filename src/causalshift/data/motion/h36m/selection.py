"""Select one take for each of the 105 contexts of Human3.6M, and log why others are unused."""

from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from causalshift.data.dataset import Dataset
from causalshift.data.motion.cameras import (
    CALIBRATION_PATH,
    FIRST_CAMERA_ID,
    Cameras,
    load_h36m_cameras,
)
from causalshift.data.motion.contexts import build_motion_dataset, check_frame_count
from causalshift.data.motion.h36m.catalog import (
    ACTIONS,
    EXCLUDED_TAKE,
    SUBJECTS,
    list_take_names,
    normalize_take_name,
)
from causalshift.data.motion.h36m.locate import list_3d_files, list_pose_files
from causalshift.data.motion.h36m.poses import convert_to_pixels
from causalshift.data.motion.h36m.recordings import Recording, iterate_recordings, wrap_read_errors

SOURCE = "Human3.6M"
CONTEXTS = list(product(SUBJECTS, ACTIONS))
REQUIRED_TAKES = [
    (subject, take_name)
    for subject, action in CONTEXTS
    for take_name in list_take_names(subject, action)
]


class Take(NamedTuple):
    """A recording that has been read and converted to pixels."""

    pixels: np.ndarray  # (frame, 16, 2)
    location: str
    format_description: str
    is_3d: bool


type Takes = dict[tuple[str, str], Take]  # keyed by (subject, normalized take name)


def load(downloads: str | Path, path: str | Path | None, md5: Mapping[str, str]) -> Dataset:
    """Load Human3.6M, and print the take that each context uses.

    Args:
        downloads: The directory that contains `h36m/`, with the calibration and the archives.
        path: A local copy to read instead of the downloaded archives, or None.
        md5: The expected checksum of each subject's archive.

    Returns:
        The data set, with `x` in pixels, shape (row, 16, 2).

    Raises:
        ValueError: If a take is missing, duplicated, corrupt or too short, or if its 2D poses
            differ in length from the 3D poses in the same directory.
    """
    cameras = load_h36m_cameras(Path(downloads) / CALIBRATION_PATH)
    file_paths = list_pose_files(downloads, path)
    recordings = (
        recording for file_path in file_paths for recording in iterate_recordings(file_path, md5)
    )
    takes = _read_takes(recordings, cameras)
    _check_required_takes(takes, f"{path or downloads} (read as {file_paths[0].suffix} files)")
    if not all(take.is_3d for take in takes.values()):
        _check_frame_counts(takes, list_3d_files(file_paths[0].parent), md5)
    sequences = {" ".join(context): _select_longest_take(takes, *context) for context in CONTEXTS}
    return build_motion_dataset(sequences, SOURCE)


def _read_takes(recordings: Iterable[Recording], cameras: Cameras) -> Takes:
    takes: Takes = {}
    for subject, take_name, location, read_poses in recordings:
        key = subject, normalize_take_name(take_name)
        if key == EXCLUDED_TAKE:
            print(f"not used: {location}: the paper excludes it, because its video is corrupt")
        elif key not in REQUIRED_TAKES:
            print(f"not used: {location}: Human3.6M has no take of this subject and name")
        elif key in takes:
            raise ValueError(f"{location} and {takes[key].location} are the same take. Remove one")
        else:
            with wrap_read_errors(location):
                poses = read_poses()
                pixels, description = convert_to_pixels(poses, cameras[subject, FIRST_CAMERA_ID])
            takes[key] = Take(pixels, location, description, is_3d=poses.shape[-1] == 3)
    return takes


def _check_required_takes(takes: Takes, location: str) -> None:
    present_subjects = {subject for subject, _ in takes}
    missing = [f"subject {subject}" for subject in SUBJECTS if subject not in present_subjects]
    missing += [
        f"{subject} {take_name!r}"
        for subject, take_name in REQUIRED_TAKES
        if subject in present_subjects and (subject, take_name) not in takes
    ]
    if missing:
        raise ValueError(
            f"{location}: missing {', '.join(missing)}. Every take is required, because a context "
            "uses the longer of two. The log lists the skipped files"
        )


def _check_frame_counts(takes: Takes, paths_3d: list[Path], md5: Mapping[str, str]) -> None:
    """Raise `ValueError` if a 2D take differs in length from its 3D poses in `paths_3d`."""
    if not paths_3d:
        print("not checked: the lengths of the 2D takes, because their directory has no 3D poses")
    for path in paths_3d:
        for subject, take_name, location, read_poses in iterate_recordings(path, md5):
            if (take := takes.get((subject, normalize_take_name(take_name)))) is None:
                continue
            with wrap_read_errors(location):
                frame_count = len(read_poses())
            if frame_count != len(take.pixels):
                raise ValueError(
                    f"{take.location} has {len(take.pixels)} frames, but its 3D poses {location} "
                    f"have {frame_count}. Set h36m_path to the 3D poses"
                )


def _select_longest_take(takes: Takes, subject: str, action: str) -> np.ndarray:
    """Return the pixels of a context. Under this rule the shortest has the paper's 1040 frames."""
    candidates = (takes[subject, take_name] for take_name in list_take_names(subject, action))
    selected_take, *unused_takes = sorted(candidates, key=lambda take: -len(take.pixels))
    frame_count = len(selected_take.pixels)
    check_frame_count(frame_count, selected_take.location)
    print(
        f"{subject} {action} uses {selected_take.location}: {frame_count} frames, "
        f"{selected_take.format_description}"
    )
    for take in unused_takes:
        print(
            f"not used: {take.location}: {len(take.pixels)} frames, no longer than the other take"
        )
    return selected_take.pixels
