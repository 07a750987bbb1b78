"""The checksum of the model file."""

import json
from contextlib import suppress

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from causalshift import serialization
from causalshift.serialization import read_model_file, write_model_file

TENSORS = {
    "weight": torch.arange(6.0).reshape(2, 3).T,
    "mask": torch.tensor([True, False]),
    "count": torch.tensor(3),
    "empty": torch.zeros(0, 2),
}
METADATA = {"labels": {1: "é", "b": None}, "loss": 0.125}


@pytest.fixture
def path(tmp_path):
    write_model_file(tmp_path / "model.safetensors", TENSORS, METADATA)
    return tmp_path / "model.safetensors"


def test_no_flipped_bit_changes_loaded_content(path):
    content, (expected_tensors, expected_metadata) = path.read_bytes(), read_model_file(path)
    torch.testing.assert_close(expected_tensors, TENSORS, rtol=0, atol=0)
    for index in range(len(content)):
        damaged_content = bytearray(content)
        damaged_content[index] ^= 1 << index % 8
        path.write_bytes(damaged_content)
        with suppress(ValueError):
            tensors, metadata = read_model_file(path)
            torch.testing.assert_close(tensors, expected_tensors, rtol=0, atol=0)
            assert metadata == expected_metadata


def test_damaged_tensor_is_refused_with_path(path):
    path.write_bytes(path.read_bytes()[:-5] + b"\x01" * 5)
    with pytest.raises(ValueError, match=r"model\.safetensors: the model is damaged.*checksum"):
        read_model_file(path)


def test_checksum_is_required_from_format_4(path, monkeypatch):
    monkeypatch.setattr(serialization, "MODEL_FORMAT", 4)
    with safe_open(path, "pt") as file:
        metadata = json.loads(file.metadata()["causalshift"]) | {"format": 4}
        tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
    del metadata["sha256"]
    save_file(tensors, path, {"causalshift": json.dumps(metadata)})
    with pytest.raises(ValueError, match="checksum does not match"):
        read_model_file(path)
