"""A resumed fit equals an uninterrupted one, and no unrelated file is overwritten."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from unittest.mock import patch

import pytest
from helpers.sample_data import FIT_CASES, X, assert_case_models_equal, fit_model

from causalshift import api
from causalshift.errors import CheckpointMismatchError
from causalshift.optim import checkpoint, early_stopping, tracing


class FitInterrupted(Exception):
    pass


@pytest.fixture
def checkpoint_path(monkeypatch, tmp_path):
    """The path of a checkpoint that is saved after every step."""
    monkeypatch.setattr(checkpoint, "SAVE_INTERVAL_SECONDS", 0)
    return tmp_path / "checkpoint"


def fit_with_step_limit(max_step_count, **arguments):
    """Return the model, or None if interrupted after `max_step_count`, and the steps taken."""
    step_numbers = count(1)

    def count_step(progress_bar):
        if next(step_numbers) == max_step_count:
            raise FitInterrupted

    with patch.object(api.tqdm, "update", count_step), suppress(FitInterrupted):
        return fit_model(**arguments), next(step_numbers) - 1
    return None, max_step_count


@pytest.mark.parametrize("name", ["default", "linear-gamma", "reference", "keypoints"])
def test_repeatedly_resumed_fit_repeats_no_step_and_equals_uninterrupted_fit(
    name, checkpoint_path, monkeypatch
):
    monkeypatch.setattr(tracing, "MIN_TRACED_CALL_COUNT", 4)
    frequent_validation = replace(early_stopping.EARLY_STOPPING, validation_interval=2)
    monkeypatch.setattr(early_stopping, "EARLY_STOPPING", frequent_validation)
    case = {"effort": 0.01} | FIT_CASES[name]
    expected, total_step_count = fit_with_step_limit(None, **case)
    step_counts = []
    for _ in range(4):
        model, step_count = fit_with_step_limit(
            total_step_count // 4 + 1, checkpoint=checkpoint_path, **case
        )
        step_counts.append(step_count)
    assert sum(step_counts) == total_step_count
    assert_case_models_equal(model, expected, case)
    assert not list(checkpoint_path.parent.iterdir())


@pytest.mark.parametrize("overrides", [{"seed": 1}, {"x": X[::-1]}, {"effort": 0.006}])
def test_checkpoint_of_different_fit_is_rejected_and_preserved(overrides, checkpoint_path):
    fit_with_step_limit(2, checkpoint=checkpoint_path)
    content = checkpoint_path.read_bytes()
    with pytest.raises(
        CheckpointMismatchError, match="checkpoint: the checkpoint is of other data"
    ):
        fit_model(checkpoint=checkpoint_path, **overrides)
    assert checkpoint_path.read_bytes() == content


def test_damaged_checkpoint_is_rejected(checkpoint_path):
    fit_with_step_limit(2, checkpoint=checkpoint_path)
    content = bytearray(checkpoint_path.read_bytes())
    content[-1] ^= 1
    checkpoint_path.write_bytes(content)
    with pytest.raises(CheckpointMismatchError, match="checkpoint: the checkpoint is damaged"):
        fit_model(checkpoint=checkpoint_path)


def test_file_that_is_not_checkpoint_is_rejected_and_preserved(tmp_path):
    path = tmp_path / "notes"
    path.write_text("user content")
    with pytest.raises(ValueError, match="notes: exists, and is not a causalshift checkpoint"):
        fit_model(checkpoint=path)
    assert path.read_text() == "user content"
