"""The placement of fits on devices, and their batches."""

import pytest

from causalshift.config import Modality
from causalshift.experiments.grid import ExperimentGrid
from causalshift.experiments.placement import group_gpu_runs, is_gpu_fit


@pytest.mark.parametrize(
    ("settings", "modality", "expected_devices"),
    [
        ({"method": "mlp", "recipe": "published"}, Modality.VECTOR, ["auto", "cuda"]),
        ({"method": "mlp", "recipe": "improved"}, Modality.IMAGE, ["auto", "cuda"]),
        ({"method": "mlp", "recipe": "improved"}, Modality.VECTOR, ["cuda"]),
        ({"method": "flow"}, Modality.KEYPOINTS, ["cuda"]),
        ({"method": "mine", "function": "module:fit"}, Modality.VECTOR, []),
    ],
)
def test_placement_depends_on_device_recipe_and_modality(settings, modality, expected_devices):
    devices = [name for name in ("auto", "cpu", "cuda") if is_gpu_fit(name, settings, modality)]
    assert devices == expected_devices


def test_every_builtin_run_is_in_one_batch_that_no_experiment_splits(read_config):
    grid = ExperimentGrid(read_config(device="cuda"))
    batches = group_gpu_runs(grid).values()
    builtin_runs = {
        run for runs in grid.experiments.values() for run in runs if run.recipe != "external"
    }
    assert sorted((run for runs in batches for run in runs), key=repr) == sorted(
        builtin_runs, key=repr
    )
    for runs in map(set, grid.experiments.values()):
        assert all(runs.isdisjoint(batch) or runs.issuperset(batch) for batch in batches)
    assert len(batches) < len(builtin_runs) / 10
