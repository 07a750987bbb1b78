"""The fit cache: finished fits that all experiments share and Snakemake does not delete.

A `stem` is the path of a fit's files without their suffix.
"""

import io
import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from causalshift.utils.files import compute_checksum, write_atomically

FORMAT_VERSION = 1
RESULT_SUFFIX = ".npz"
MODEL_SUFFIX = ".safetensors"
ARRAY_NAMES = ("z", "graph", "strength", "by_convention")
MODEL_CHECKSUM_NAME = "model_sha256"


@dataclass(frozen=True)
class CachedFit:
    """The results of a fit that scores and figures read, so that they do not import torch.

    Attributes:
        z: Estimated latents, shape `(row_count, latent_count)`.
        graph: Boolean, shape `(latent_count, latent_count)`; `[i, j]` is the edge i → j.
        strength: Edge strengths, with the shape of `graph`.
        by_convention: Boolean, shape `(latent_count,)`; see `Model.by_convention`.
        info: JSON-serializable provenance: arguments, hashes, device and timings.
    """

    z: np.ndarray
    graph: np.ndarray
    strength: np.ndarray
    by_convention: np.ndarray
    info: dict[str, Any]

    def save(self, stem: Path) -> None:
        """Write the result file of `stem` atomically, with the checksum of its model file."""
        arrays = {name: getattr(self, name) for name in ARRAY_NAMES}
        arrays[MODEL_CHECKSUM_NAME] = _compute_model_checksum(stem)
        with write_atomically(stem.with_suffix(RESULT_SUFFIX)) as temporary_path:
            np.savez(temporary_path, format=FORMAT_VERSION, info=json.dumps(self.info), **arrays)

    @classmethod
    def load(cls, stem: Path) -> CachedFit:
        """Read the result file of `stem`.

        Raises:
            ValueError: If it is damaged, or has another format version.
        """
        path = stem.with_suffix(RESULT_SUFFIX)
        arrays = _read_arrays(path)
        if arrays["format"] != FORMAT_VERSION:
            raise ValueError(f"{path}: not a causalshift fit of format {FORMAT_VERSION}")
        info = json.loads(str(arrays["info"]))
        return cls(**{name: arrays[name] for name in ARRAY_NAMES}, info=info)


def _compute_model_checksum(stem: Path) -> str:
    """Return an empty string if there is no model file, as for an external method."""
    path = stem.with_suffix(MODEL_SUFFIX)
    return compute_checksum(path, "sha256") if path.exists() else ""


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return all arrays of the result file `path`, after checking the CRC-32 of each."""
    content = io.BytesIO(path.read_bytes())
    try:
        # NumPy stops at the length in an array's header, and zipfile checks the CRC at the end.
        if damaged_name := ZipFile(content).testzip():
            raise ValueError(f"wrong CRC-32 of {damaged_name}")
        content.seek(0)
        arrays = dict(np.load(content))
        if missing_names := {"format", "info", *ARRAY_NAMES} - arrays.keys():
            raise ValueError(f"no array {min(missing_names)}")
    except Exception as error:  # zipfile raises a different type for each damaged field
        raise ValueError(
            f"{path}: the fit is damaged ({error}). To refit it, delete {path.parent} and run again"
        ) from None
    return arrays


def is_cached(stem: Path) -> bool:
    """Return whether the fit at `stem` is complete and intact. Otherwise it must be fitted.

    The result file is written after the model file, and has its checksum.
    """
    path = stem.with_suffix(RESULT_SUFFIX)
    if not path.exists():
        return False
    with suppress(ValueError):
        if str(_read_arrays(path).get(MODEL_CHECKSUM_NAME)) == _compute_model_checksum(stem):
            return True
    print(f"{stem}: the cached fit is damaged, and is fitted again")
    return False


def link_cached_fit(stem: Path, output_stem: Path) -> None:
    """Hard-link the files of `stem` to `output_stem`, where they survive deletion of the cache."""
    output_stem.parent.mkdir(parents=True, exist_ok=True)
    for path in filter(Path.exists, map(stem.with_suffix, (MODEL_SUFFIX, RESULT_SUFFIX))):
        try:
            os.link(path, output_stem.with_suffix(path.suffix))
        except OSError:  # a file system without hard links
            shutil.copyfile(path, output_stem.with_suffix(path.suffix))
