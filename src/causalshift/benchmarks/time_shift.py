"""A negative control for graph search on time series.

Shifting each recovered latent in time against the others keeps its autocorrelation, and destroys
every instantaneous edge. Any edge that is still found is false.
"""

from typing import Any

import numpy as np
import pandas as pd

from causalshift.data.dataset import Dataset
from causalshift.evaluation.true_signals import search_latent_graph
from causalshift.experiments.cache import CachedFit
from causalshift.experiments.paths import get_dataset_path, get_fit_path
from causalshift.reporting.markdown.formatting import format_markdown_table, join_markdown_blocks

KEY_COLUMNS = ["description", "scale", "method", "recipe", "latents"]


def extract_windows(
    z: np.ndarray, env: np.ndarray, rng: np.random.Generator | None
) -> tuple[np.ndarray, np.ndarray]:
    """Take half of each environment's rows, without wrapping around.

    Args:
        z: Shape (row, latent), in time order within each environment.
        env: Each row's environment label.
        rng: Assigns each latent a different start. None takes the first half of every latent.

    Returns:
        The windows (row, latent), and their environment labels.
    """
    windows, labels, latents = [], [], np.arange(z.shape[1])
    for rows in pd.Series(env).groupby(env).indices.values():
        length = len(rows) // 2
        starts = np.linspace(0, length, len(latents)).astype(int)
        starts = rng.permutation(starts) if rng else 0 * starts
        positions = np.arange(length)[:, None] + starts
        shifted_rows, window_rows = rows[positions], rows[:length]
        windows.append(z[shifted_rows, latents])
        labels.append(env[window_rows])
    return np.concatenate(windows), np.concatenate(labels)


def count_edges(jobs: list[dict[str, Any]], seeds: list[int]) -> pd.DataFrame:
    """Search each fit's latents with and without a shift.

    Args:
        jobs: As `ExperimentGrid.list_jobs` returns them.
        seeds: The seeds of every job.

    Returns:
        A row per fit, with the edge counts `fitted`, `aligned` and `shifted`.
    """
    records = []
    for job in jobs:
        for seed in seeds:
            dataset = Dataset.load(get_dataset_path(job["data_directory"], seed))
            fit = CachedFit.load(get_fit_path(job["fit_directory"], seed))
            record = {"description": dataset.source, "seed": seed, "fitted": fit.graph.sum()}
            for name, rng in {"aligned": None, "shifted": np.random.default_rng(seed)}.items():
                record[name] = search_latent_graph(*extract_windows(fit.z, dataset.env, rng)).sum()
            records.append(job["labels"] | record)
    return pd.DataFrame(records)


def render_time_shift_markdown(table: pd.DataFrame) -> str:
    """Return the Markdown page for the `table` of `count_edges`."""
    rows = []
    for _, fits in table.groupby(KEY_COLUMNS, sort=False):
        *labels, latent_count = fits[KEY_COLUMNS].iloc[0]
        means = (f"{fits[column].mean():.1f}" for column in ("fitted", "aligned", "shifted"))
        rows.append([*labels, len(fits), latent_count * (latent_count - 1) // 2, *means])
    header = ["data", "scale", "method", "recipe", "seeds", "possible edges", "in the fit"]
    return join_markdown_blocks(
        [
            "# Time-shift control",
            "Mean numbers of edges. The last two columns search half of each recording's recovered "
            "latents: as they are, and with each shifted in time against the others, which leaves "
            "no true edge. `flow` is this project's estimator.",
            format_markdown_table([*header, "searched", "searched after the shift"], rows),
        ]
    )
