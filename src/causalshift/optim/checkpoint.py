"""Progress reports and checkpoints of a fit.

A fit is a deterministic sequence of training stages, with quick searches between them. To resume,
it runs again from the start, but each stage loads its result, or its last step, from the file.
"""

import json
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from causalshift.errors import CheckpointMismatchError
from causalshift.optim.interleaving import get_cpu_seconds
from causalshift.utils.checksums import compute_state_checksum
from causalshift.utils.files import write_atomically
from causalshift.utils.rng import get_generators

SAVE_INTERVAL_SECONDS = 30.0
METADATA_KEY = "causalshift_checkpoint"


@dataclass
class _StageSnapshot:
    initial_checksum: int  # of the model at the start of the stage
    next_step: int | None  # None once the stage is complete
    tensors: list[Tensor]


def _copy_to_cpu(tensors: Iterable[Tensor]) -> list[Tensor]:
    return [tensor.to("cpu", copy=True).contiguous() for tensor in tensors]


def compute_checksum(tensors: Iterable[Tensor]) -> int:
    """Return the CRC-32 of the bytes of `tensors`."""
    checksum = 0
    for tensor in tensors:
        checksum = zlib.crc32(tensor.cpu().contiguous().numpy().data, checksum)
    return checksum


class Checkpointer:
    """Follows the stages of one fit.

    Args:
        on_step: Called after each step, with the name of the stage.
        path: The checkpoint file, which is read if it exists. None disables checkpoints.
        key: Identifies the fit. A file with another key is refused.

    Raises:
        CheckpointMismatchError: If `path` exists and is not a checkpoint with this `key`.
    """

    def __init__(
        self,
        on_step: Callable[[str], object] = lambda stage_name: None,
        path: Path | None = None,
        key: str = "",
    ) -> None:
        self.on_step, self.path, self.key = on_step, path, key
        self.snapshots: list[_StageSnapshot] = []
        self.stage_index, self.stage_name = -1, ""
        self.model_state: list[Tensor] = []
        self.training_state: list[Tensor] = []
        self.start_times = [time.perf_counter(), get_cpu_seconds()]
        if path and path.exists():
            self._read_file(path)
        self.last_save_time = time.monotonic()

    @property
    def elapsed_seconds(self) -> tuple[float, float]:
        """Wall and CPU seconds, including earlier attempts up to their last checkpoint."""
        return time.perf_counter() - self.start_times[0], get_cpu_seconds() - self.start_times[1]

    @contextmanager
    def enter_stage(
        self, name: str, model_state: list[Tensor], training_state: list[Tensor]
    ) -> Iterator[int | None]:
        """Begin the next stage, and restore its saved tensors in place if there are any.

        Args:
            name: The stage's name, for progress reports.
            model_state: The model's parameters and buffers.
            training_state: The state of the optimizers and of early stopping.

        Yields:
            The index of the next step, or None if the stage is already complete.
        """
        self.stage_name = name
        if not self.path:
            yield 0
            return
        self.model_state, self.training_state = model_state, training_state
        self.stage_index += 1
        checksum, remaining = compute_checksum(model_state), self.snapshots[self.stage_index :]
        if remaining and remaining[0].initial_checksum == checksum:
            self._restore_snapshot(remaining[0])
        else:  # a new stage, or rounding on another processor has changed the earlier ones
            self.snapshots[self.stage_index :] = [_StageSnapshot(checksum, 0, [])]
        yield self.snapshots[self.stage_index].next_step
        self._take_snapshot(None)

    def on_step_end(self, next_step: int) -> None:
        """Report progress and, if due, save a checkpoint that resumes at `next_step`."""
        if self.path and time.monotonic() - self.last_save_time >= SAVE_INTERVAL_SECONDS:
            self._take_snapshot(next_step)
            self._write_file(self.path)
            self.last_save_time = time.monotonic()
        self.on_step(self.stage_name)

    def delete_file(self) -> None:
        """Delete the checkpoint, once the fit is complete."""
        if self.path:
            self.path.unlink(missing_ok=True)

    def _get_tensors(self, next_step: int | None) -> list[Tensor]:
        return self.model_state if next_step is None else self.model_state + self.training_state

    def _take_snapshot(self, next_step: int | None) -> None:
        generators = get_generators(self.model_state[0].device)
        rng_states = [generator.get_state() for generator in generators]
        snapshot = self.snapshots[self.stage_index]
        snapshot.next_step = next_step
        snapshot.tensors = _copy_to_cpu([*self._get_tensors(next_step), *rng_states])

    def _restore_snapshot(self, snapshot: _StageSnapshot) -> None:
        saved_tensors = iter(snapshot.tensors)
        for tensor in self._get_tensors(snapshot.next_step):
            tensor.copy_(next(saved_tensors))
        generators = get_generators(self.model_state[0].device)
        for generator, rng_state in zip(generators, saved_tensors, strict=True):
            generator.set_state(rng_state)

    def _write_file(self, path: Path) -> None:
        tensors = {
            f"{stage_index}.{tensor_index}": tensor
            for stage_index, snapshot in enumerate(self.snapshots)
            for tensor_index, tensor in enumerate(snapshot.tensors)
        }
        stages = [
            (snapshot.initial_checksum, snapshot.next_step, len(snapshot.tensors))
            for snapshot in self.snapshots
        ]
        metadata: dict[str, Any] = {
            "key": self.key,
            "elapsed_seconds": self.elapsed_seconds,
            "stages": stages,
        }
        metadata["checksum"] = compute_state_checksum(tensors, metadata)
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(save(tensors, {METADATA_KEY: json.dumps(metadata)}))

    def _read_file(self, path: Path) -> None:
        try:
            with safe_open(path, "pt") as file:
                metadata = json.loads((file.metadata() or {})[METADATA_KEY])
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except SafetensorError, KeyError, OSError, ValueError:
            raise CheckpointMismatchError(
                f"{path}: exists, and is not a causalshift checkpoint"
            ) from None
        if metadata["key"] != self.key:
            raise CheckpointMismatchError(
                f"{path}: the checkpoint is of other data, settings, device or version; "
                "delete it to restart the fit"
            )
        if metadata.pop("checksum", None) != compute_state_checksum(tensors, metadata):
            raise CheckpointMismatchError(
                f"{path}: the checkpoint is damaged; delete it to restart the fit"
            )
        self.snapshots = [
            _StageSnapshot(checksum, step, [tensors[f"{stage}.{index}"] for index in range(count)])
            for stage, (checksum, step, count) in enumerate(metadata["stages"])
        ]
        self.start_times = [
            now - elapsed
            for now, elapsed in zip(self.start_times, metadata["elapsed_seconds"], strict=True)
        ]
