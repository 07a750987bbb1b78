"""The model file: safetensors with JSON metadata and a checksum. It holds no code."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from causalshift.migrations import MODEL_FORMAT, migrate_model
from causalshift.utils.checksums import compute_state_checksum
from causalshift.utils.files import write_atomically

METADATA_KEY = "causalshift"
CHECKSUM_KEY = "sha256"
FORMATS_WITHOUT_CHECKSUM = (1, 2, 3)


def write_model_file(
    path: str | Path, tensors: dict[str, Tensor], metadata: dict[str, Any]
) -> None:
    """Atomically write `tensors` and JSON-serializable `metadata` to `path`, as `MODEL_FORMAT`."""
    contiguous_tensors = {
        key: tensor.clone(memory_format=torch.contiguous_format) for key, tensor in tensors.items()
    }
    metadata = {"format": MODEL_FORMAT} | metadata
    checksum = compute_state_checksum(contiguous_tensors, metadata)
    header = {METADATA_KEY: json.dumps(metadata | {CHECKSUM_KEY: checksum})}
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(save(contiguous_tensors, header))


def read_model_file(path: str | Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors and the metadata in the file `path`, migrated to `MODEL_FORMAT`.

    Raises:
        ValueError: If the file is damaged, is no model, or has a newer format.
    """
    try:
        with safe_open(path, "pt") as file:
            metadata = json.loads((file.metadata() or {})[METADATA_KEY])
            # Copies, since a view of the memory-mapped file would change with it.
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
        is_newer = metadata["format"] > MODEL_FORMAT
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: not a complete causalshift model ({error})") from None
    if is_newer:
        raise ValueError(f"{path}: format {metadata['format']} needs a newer causalshift")
    if CHECKSUM_KEY in metadata or metadata["format"] not in FORMATS_WITHOUT_CHECKSUM:
        stored_checksum = metadata.pop(CHECKSUM_KEY, None)
        if stored_checksum != compute_state_checksum(tensors, metadata):
            raise ValueError(f"{path}: the model is damaged: its SHA-256 checksum does not match")
    migrate_model(tensors, metadata)
    return tensors, metadata
