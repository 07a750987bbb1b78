"""The interface that the scorer of each modality implements."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalshift.data.dataset import Dataset
from causalshift.experiments.cache import CachedFit

type Job = dict[str, Any]  # one estimator on one data set, as `ExperimentGrid` lists them
type Columns = dict[str, Any]  # part of one row of a score table


@dataclass(frozen=True)
class ScoringContext:
    """What all fits of one data set and seed have in common.

    Attributes:
        dataset: The data, with their ground truth.
        seed: The seed of the data set and of its fits.
        seeds: All seeds of the experiment.
        anatomy_path: CSV file with the reference graph for a data set without a true graph.
        sample_row_count: The number of rows of latents to keep for scatter plots, or 0.
    """

    dataset: Dataset
    seed: int
    seeds: list[int]
    anatomy_path: str
    sample_row_count: int


class Scorer(ABC):
    """Scores the fits of one data set and seed.

    The constructor computes what depends only on the data, so that the fits share it.

    Args:
        context: The data set and the options.
        job: Any job on this data set. Only its data settings are read.
    """

    @abstractmethod
    def __init__(self, context: ScoringContext, job: Job) -> None: ...

    @abstractmethod
    def score_fit(self, job: Job, fit: CachedFit) -> Columns:
        """Return the row of `fit`, the result of `job`, without the job's labels and the seed."""


def get_provenance_columns(fit: CachedFit) -> Columns:
    """Return the columns that say what produced `fit`. Those that it does not report are null."""
    info = fit.info
    return {
        "diverged": not np.isfinite(fit.z).all(),
        "dropped_restarts": info.get("diverged"),
        "chosen_mechanism": info.get("mechanism"),
        "chosen_noise": info.get("noise"),
        "effort": info.get("arguments", {}).get("effort", np.nan),
        "targets_given": info.get("arguments", {}).get("targets_given", False),
        "validation_steps": info.get("validation_steps"),
        "validation_losses": info.get("validation_losses"),
        "converged": info.get("converged"),
        "hardware": info.get("hardware"),
        "versions": json.dumps(info["versions"]) if "versions" in info else None,
    } | {key: info[key] for key in ("seconds", "cpu_seconds", "device", "data_hash", "code_hash")}
