"""Which fits run on a GPU, and which of those share a job. Imports no torch."""

from collections import defaultdict
from typing import Any

from causalshift.config import DEFAULT_METHOD, Modality
from causalshift.experiments.fingerprints import compute_hash
from causalshift.experiments.grid import ExperimentGrid, RunSpec
from causalshift.method_registry import get_method_spec

BATCH_HASH_LENGTH = 6


def is_gpu_fit(device: str, settings: dict[str, Any], modality: Modality) -> bool:
    """Return whether a fit runs on a GPU, given that one is usable.

    With "auto", fits of many short stages and graph searches stay on the cores, where they run in
    parallel with the GPU's.

    Args:
        device: The config's `device`.
        settings: The result of `ExperimentGrid.get_fit_settings`, or an entry of `own`.
        modality: That of the data.
    """
    if device == "cpu" or "function" in settings:  # an external method chooses its own device
        return False
    if device == "cuda" or settings.get("recipe") == "published":
        return True
    is_papers_method = bool(get_method_spec(settings.get("method", DEFAULT_METHOD)).recipes)
    return is_papers_method and modality is not Modality.VECTOR


def group_gpu_runs(grid: ExperimentGrid) -> dict[str, list[RunSpec]]:
    """Return the runs of `grid` that `is_gpu_fit` accepts, by the name of their batch.

    The runs of a batch belong to the same experiments, so no figure waits for a fit of another.
    """
    experiments_by_run = defaultdict(list)
    for experiment, runs in grid.experiments.items():
        for run in runs:
            experiments_by_run[run].append(experiment)
    batches = defaultdict(list)
    for run, experiments in experiments_by_run.items():
        settings = grid.get_fit_settings(run.dataset, run.estimator)
        if is_gpu_fit(grid.config["device"], settings, grid.get_dataset_modality(run.dataset)):
            batches[f"{experiments[0]}-{compute_hash(experiments)[:BATCH_HASH_LENGTH]}"].append(run)
    return dict(batches)
