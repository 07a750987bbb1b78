"""The checksum of a file of tensors with JSON metadata."""

import hashlib
import json
from typing import Any

import torch
from torch import Tensor


def compute_state_checksum(tensors: dict[str, Tensor], metadata: dict[str, Any]) -> str:
    """Return the SHA-256 of `metadata`, and of the names, types, shapes and bytes of `tensors`.

    It is the same before the two are saved and after they are loaded.
    """
    names = sorted(tensors)
    layout = [(name, str(tensors[name].dtype), list(tensors[name].shape)) for name in names]
    loaded_metadata = json.loads(json.dumps(metadata))  # JSON converts keys to strings
    digest = hashlib.sha256(json.dumps([loaded_metadata, layout], sort_keys=True).encode())
    for name in names:
        if tensors[name].numel():
            values = tensors[name].detach().cpu().flatten().contiguous()
            digest.update(values.view(torch.uint8).numpy().data)
    return digest.hexdigest()
