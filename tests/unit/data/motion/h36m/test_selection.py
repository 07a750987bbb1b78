"""Every supported format of Human3.6M gives the same rows, and invalid files raise."""

import io
import os
import re
import shutil
import tarfile
from itertools import product

import h5py
import numpy as np
import pytest
from helpers import h36m_samples
from helpers.h36m_samples import (
    JOINT_INDICES_16,
    JOINT_INDICES_17,
    SUBJECTS,
    TAKES,
    create_poses,
    get_cdf_path,
    write_cdf,
)

from causalshift.data.motion.h36m import archives, pickles, recordings, selection

FIRST_TAKE_PATH = get_cdf_path("S1", "Directions 1")  # a selected take, and the first that is read


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template_directory")
    h36m_samples.write_cdf_files(directory)
    return directory


@pytest.fixture(scope="module")
def expected_x():
    return h36m_samples.compute_expected_x()


@pytest.fixture
def input_directory(tmp_path):
    (directory := tmp_path / "input").mkdir()
    return directory


@pytest.fixture
def cdf_directory(template_directory, input_directory):
    """A copy of `template_directory` that a test may modify."""
    return shutil.copytree(
        template_directory, input_directory, copy_function=os.link, dirs_exist_ok=True
    )


@pytest.fixture
def load_h36m(tmp_path):
    h36m_samples.write_cameras(tmp_path)
    return lambda path, **md5: selection.load(tmp_path, path, md5)


def expect_error(path, message):
    return pytest.raises(ValueError, match=f"{re.escape(str(path))}.*{message}")


def build_videopose3d_takes(convert_poses):
    """Return the takes as VideoPose3D stores them: normalized names, without S11's Directions."""
    takes_by_subject = {subject: {} for subject in SUBJECTS}
    for (subject, name), pose_arguments in TAKES.items():
        takes_by_subject[subject][name] = convert_poses(subject, create_poses(*pose_arguments))
    del takes_by_subject["S11"]["Directions"]
    return takes_by_subject


def test_longer_take_is_selected_and_every_file_is_logged(
    cdf_directory, load_h36m, expected_x, capsys
):
    unrelated_path = cdf_directory / "S1/MyPoseFeatures/D3_Positions/Walking.54138969.cdf"
    unrelated_path.write_text("never opened")
    dataset = load_h36m(cdf_directory)
    np.testing.assert_allclose(dataset.x, expected_x)
    assert dataset.source == "Human3.6M"
    expected_labels = list(map(" ".join, product(SUBJECTS, h36m_samples.ACTIONS)))
    assert dataset.env[::1040].tolist() == expected_labels
    log = capsys.readouterr().out
    assert all(log.count(f"{file}: ") == 1 for file in cdf_directory.rglob("*.cdf"))
    assert (log.count(" uses "), log.count("not used: ")) == (105, 106)
    for context, take in {
        "S1 Photo": "TakingPhoto",
        "S1 WalkDog": "WalkingDog 1",
        "S1 Sitting": "Sitting 1",
        "S1 SittingDown": "SittingDown",
        "S5 Discussion": "Discussion 2",
        "S11 Phoning": "Phoning 3",
        "S11 Directions": "Directions 1",
    }.items():
        assert re.search(f"^{context} uses .*/{take}.cdf: 1040 frames", log, re.MULTILINE)
    assert re.search("not used: .*/S11/.*/Directions.cdf: the paper excludes it", log)
    assert f"not used: {unrelated_path}: Human3.6M has no take" in log


def test_h36m_fetch_directory_layout(template_directory, input_directory, load_h36m, expected_x):
    for subject in SUBJECTS:
        target = input_directory / "extracted" / subject / "Poses_D3_Positions"
        source = template_directory / subject / "MyPoseFeatures/D3_Positions"
        shutil.copytree(source, target, copy_function=os.link)
    np.testing.assert_allclose(load_h36m(input_directory).x, expected_x)


def test_hdf5_format(input_directory, load_h36m, expected_x):
    for (subject, name), pose_arguments in TAKES.items():
        directory = input_directory / f"h36m/{subject}/MyPoses/3D_positions"
        directory.mkdir(parents=True, exist_ok=True)
        with h5py.File(directory / f"{name}.h5", "w") as file:
            file["3D_positions"] = create_poses(*pose_arguments).reshape(-1, 96).T
    np.testing.assert_allclose(load_h36m(input_directory).x, expected_x)


def test_videopose3d_world_coordinates_in_meters(input_directory, load_h36m, expected_x, capsys):
    np.savez(
        input_directory / "data_3d_h36m.npz",
        positions_3d=build_videopose3d_takes(lambda _, poses: poses / 1000),
    )
    np.testing.assert_allclose(load_h36m(input_directory).x, expected_x, atol=1e-3)
    assert "32 joints in meters" in capsys.readouterr().out


@pytest.mark.parametrize("joint_indices", [JOINT_INDICES_17, JOINT_INDICES_16], ids=["17", "16"])
def test_videopose3d_pixels_use_first_camera(input_directory, load_h36m, expected_x, joint_indices):
    def project_to_cameras(subject, poses):
        pixels = h36m_samples.project_points(subject, poses[:, joint_indices]).astype("f4")
        return [pixels, *[pixels[:1]] * 3]

    np.savez(
        input_directory / "renamed.npz",
        positions_2d=build_videopose3d_takes(project_to_cameras),
        metadata={"num_joints": len(joint_indices)},
    )
    np.testing.assert_allclose(load_h36m(input_directory / "renamed.npz").x, expected_x, atol=1e-3)


def test_2d_take_whose_length_contradicts_3d_poses_raises(input_directory, load_h36m, expected_x):
    takes_3d = build_videopose3d_takes(lambda _, poses: poses / 1000)
    takes_2d = build_videopose3d_takes(
        lambda subject, poses: [h36m_samples.project_points(subject, poses[:, JOINT_INDICES_17])]
    )
    np.savez(input_directory / "data_3d_h36m.npz", positions_3d=takes_3d)
    np.savez(path := input_directory / "detections.npz", positions_2d=takes_2d)
    np.testing.assert_allclose(load_h36m(path).x, expected_x, atol=1e-3)
    takes_2d["S1"]["Directions"][0] = takes_2d["S1"]["Directions"][0].repeat(2, axis=0)
    np.savez(path, positions_2d=takes_2d)
    with expect_error(path, r"S1/Directions has 18 frames, but .*data_3d_h36m\.npz.* have 9"):
        load_h36m(path)


def test_pickle_with_disallowed_global_raises_without_executing(input_directory, load_h36m):
    class MkdirPayload:
        def __reduce__(self):
            return os.mkdir, (str(input_directory / "created"),)

    np.savez(input_directory / "a.npz", positions_3d={"S1": MkdirPayload()})
    with expect_error(input_directory / "a.npz", "would run .*mkdir"):
        load_h36m(input_directory / "a.npz")
    assert not (input_directory / "created").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"poses": create_poses(3)}, "neither positions_3d nor positions_2d"),
        ({"positions_3d": create_poses(3)}, "not a dictionary"),
        ({"positions_3d": {"S1": {"Photo": create_poses(3).astype("i4")}}}, "not floats"),
        (
            {"positions_2d": {"S1": {"Photo": [create_poses(3)[:, JOINT_INDICES_17, ::2] / 1000]}}},
            "not pixels",
        ),
    ],
)
def test_invalid_npz_content_raises(input_directory, load_h36m, content, message):
    np.savez(input_directory / "a.npz", **content)
    with expect_error(input_directory / "a.npz", message):
        load_h36m(input_directory / "a.npz")


def test_error_lists_all_missing_subjects_and_takes(cdf_directory, load_h36m):
    shutil.rmtree(cdf_directory / "S7")
    # The prefix "Sitting" must not match SittingDown.
    (cdf_directory / get_cdf_path("S6", "Sitting 2")).unlink()
    (cdf_directory / get_cdf_path("S11", "Directions")).unlink()  # not needed
    with expect_error(cdf_directory, r"missing subject S7, S6 'Sitting 2'\. "):
        load_h36m(cdf_directory)


def test_duplicate_take_under_alias_raises(cdf_directory, load_h36m):
    path = cdf_directory / get_cdf_path("S1", "Photo")
    shutil.copy(path, path.with_name("Photo.cdf"))
    with expect_error(path, "Photo.cdf are the same take"):
        load_h36m(cdf_directory)


@pytest.mark.parametrize(
    ("poses", "message"),
    [
        (create_poses(1039), "1039 frames; the minimum is 1040"),
        (create_poses(9) / 10, "neither millimeters nor meters"),
        (create_poses(9)[:, :25], "not frames by 32, 17 or 16 joints"),
        (create_poses(9)[:, :, :2], "x, y and z of each joint"),
        (create_poses(9)[:, JOINT_INDICES_17[1:]], "the first is not the pelvis"),
        (create_poses(9)[:, [31, 30, 29, 28, *range(13)]], "the first four are not a leg"),
        (create_poses(9) - create_poses(9)[:, :1], "not world coordinates"),
        (create_poses(9) + np.array([0, 0, 4000]), "not world coordinates"),
        (np.concatenate([create_poses(4), create_poses(1) * np.nan]), "frame 4 .* missing"),
    ],
)
def test_invalid_poses_raise(cdf_directory, load_h36m, poses, message):
    write_cdf(cdf_directory / FIRST_TAKE_PATH, poses)
    with expect_error(cdf_directory / FIRST_TAKE_PATH, message):
        load_h36m(cdf_directory)


@pytest.mark.parametrize("kept_fraction", [0, 0.001, 0.5])
def test_truncated_cdf_file_raises(template_directory, input_directory, load_h36m, kept_fraction):
    content = (template_directory / FIRST_TAKE_PATH).read_bytes()
    (input_directory / FIRST_TAKE_PATH).parent.mkdir(parents=True)
    (input_directory / FIRST_TAKE_PATH).write_bytes(content[: int(kept_fraction * len(content))])
    with expect_error(input_directory / FIRST_TAKE_PATH, "cannot be used"):
        load_h36m(input_directory)


def test_oversized_takes_raise_before_reading(input_directory, load_h36m, monkeypatch):
    (directory := input_directory / "S1/MyPoses/3D_positions").mkdir(parents=True)
    with h5py.File(directory / "Photo.h5", "w") as file:
        file.create_dataset("3D_positions", (96, 10**9), "f8", chunks=(96, 10))
    with expect_error(directory / "Photo.h5", "over the limit of 50,000,000"):
        load_h36m(input_directory)
    write_cdf(input_directory / FIRST_TAKE_PATH, create_poses(3))
    os.truncate(input_directory / FIRST_TAKE_PATH, recordings.MAX_TAKE_BYTES + 1)
    with expect_error(input_directory / FIRST_TAKE_PATH, "over the limit of 50,000,000"):
        load_h36m(input_directory)
    monkeypatch.setattr(pickles, "MAX_UNCOMPRESSED_BYTES", 1000)
    np.savez_compressed(input_directory / "a.npz", positions_3d={"S1": {"Photo": create_poses(9)}})
    with expect_error(input_directory / "a.npz", "over the limit of 1,000"):
        load_h36m(input_directory / "a.npz")


def test_path_without_poses_raises(input_directory, load_h36m):
    with expect_error(input_directory, "S1/MyPoseFeatures/D3_Positions"):
        load_h36m(input_directory)
    with pytest.raises(FileNotFoundError, match="absent: no such file or directory"):
        load_h36m(input_directory / "absent")


def test_archive_with_remote_name_is_read(template_directory, input_directory, load_h36m):
    content = h36m_samples.create_archive(template_directory, "S5")
    (input_directory / "SubjectSpecific_6.tgz").write_bytes(content)
    with expect_error(input_directory, "missing subject S1, subject S6, "):
        load_h36m(input_directory, S5=h36m_samples.compute_md5(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "zero bytes"),
        (b"\n<!DOCTYPE html><form action=checklogin.php>", "login page"),
        (b"PK\x03\x04", "other than a gzip archive"),
        (b"\x1f\x8b\x08", "its MD5 is [0-9a-f]{32}, not 0{32}"),
    ],
)
def test_invalid_archive_content_is_described(input_directory, load_h36m, content, message):
    (path := input_directory / "Poses_D3_Positions_S1.tgz").write_bytes(content)
    with expect_error(path, message):
        load_h36m(input_directory, S1="0" * 32)


@pytest.mark.parametrize(
    ("name", "member_type", "byte_count", "message"),
    [
        ("S1/../../escaped.cdf", tarfile.REGTYPE, 0, "escaped.cdf' points outside"),
        ("{directory}/escaped.cdf", tarfile.REGTYPE, 0, "escaped.cdf' points outside"),
        ("S1\\..\\..\\escaped.cdf", tarfile.REGTYPE, 0, "escaped.cdf' points outside"),
        ("S1/link", tarfile.SYMTYPE, 0, "'S1/link' is a link"),
        ("S1/link", tarfile.LNKTYPE, 0, "'S1/link' is a link"),
        ("S1/large.cdf", tarfile.REGTYPE, 2000, "over the limit"),
    ],
)
def test_unsafe_archive_member_raises(
    tmp_path, input_directory, load_h36m, monkeypatch, name, member_type, byte_count, message
):
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 2000)
    member = tarfile.TarInfo(name.format(directory=tmp_path))
    member.type, member.size, member.linkname = member_type, byte_count, "../.."
    with tarfile.open(path := input_directory / "Poses_D3_Positions_S1.tgz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO(bytes(byte_count)))
    with expect_error(path, message):
        load_h36m(input_directory, S1=h36m_samples.compute_md5(path.read_bytes()))
    assert not list(tmp_path.rglob("escaped*"))
