"""Fake fits and score tables."""

import numpy as np
import pandas as pd

from causalshift.experiments.cache import CachedFit
from causalshift.limits import EDGE_THRESHOLD

FIT_INFO = dict.fromkeys(["mechanism", "noise", "device", "data_hash", "code_hash"], "") | {
    "diverged": 0,
    "seconds": 1,
    "cpu_seconds": 1,
    "arguments": {"effort": 0.5},
    "validation_steps": [0, 250, 500],
    "validation_losses": [50, 2, 1],
}
DEFAULT_ROW = {
    "scale": "full",
    "source": "synthetic",
    "description": "fake data",
    "data": "a",
    "latents": 3,
    "mixing": "smooth",
    "method": "mlp",
    "recipe": "improved",
    "noise": "gaussian",
    "breaks_iv": 0,
    "mpc": 0.95,
    "r2": 0.96,
    "correlations": np.ones(3),
    "shd": 0,
    "shd_half_threshold": 0,
    "shd_double_threshold": 0,
    "edges": 2,
    "target_accuracy": np.nan,
    "targets_given": False,
    "by_convention": np.zeros(3, dtype=bool),
    "graph_source": "model",
    "mpc_observations": 0.5,
    "mpc_noises": 0.8,
    "shd_empty": 2,
    "anatomical": False,
    "true_graph": np.eye(3, k=1, dtype=bool).ravel(),
    "diverged": False,
    "dropped_restarts": 0,
    "effort": 1,
    "seconds": 1,
    "cpu_seconds": 1,
    "device": "cpu",
    "code_hash": "",
}
RECOVERY_DATASET = {"data": "d", "latents": 2, "mixing": "leaky"}


def create_graph(*edges):
    """Return the adjacency matrix of three nodes with the `(parent, child)` pairs `edges`."""
    graph = np.zeros((3, 3), dtype=bool)
    for edge in edges:
        graph[edge] = True
    return graph


def create_cached_fit(z, strength, **info):
    """Return a fit with the latents `z` and the edge `strength`. `info` overrides `FIT_INFO`."""
    return CachedFit(z, strength > EDGE_THRESHOLD, strength, strength.any(0), FIT_INFO | info)


def create_fits(*seed_overrides, **overrides):
    """Return a score table with one row per seed and recipe.

    Args:
        *seed_overrides: For each seed, its columns that differ. The default is three equal seeds.
        **overrides: The columns that differ from `DEFAULT_ROW` in all rows.
    """
    return pd.DataFrame(
        DEFAULT_ROW | overrides | columns | {"seed": seed, "recipe": recipe}
        for seed, columns in enumerate(seed_overrides or [{}] * 3)
        for recipe in ("published", "improved")
    )


def create_recovery_scores():
    """Return a score table of `flow` and `mlp` on `RECOVERY_DATASET`, with two seeds."""
    mlp = DEFAULT_ROW | RECOVERY_DATASET | {"mpc_noises": 0.96}
    flow = mlp | {"method": "flow", "recipe": "own", "noise": "auto"}
    fits = [(flow, 0, 1.0), (flow, 1, 0.94), (mlp, 0, 0.95), (mlp, 1, 0.9599)]
    return pd.DataFrame(row | {"seed": seed, "mpc": mpc} for row, seed, mpc in fits)


def create_benchmark_row(*targets):
    """Return the benchmark row of `RECOVERY_DATASET`, with `(of, score, is, bound)` `targets`."""
    keys = "of", "score", "is", "bound"
    target_configs = [dict(zip(keys, target, strict=True)) for target in targets]
    return RECOVERY_DATASET | {"title": "a|b", "targets": target_configs}


def add_external_method(table, name, **overrides):
    """Return `table` with a row of the external method `name` for each data set and seed."""
    columns = {"method": name, "recipe": "external", "noise": "auto", "graph_source": "model"}
    columns |= {"reference_given": False, "dropped_restarts": None} | overrides
    records = table.drop_duplicates(["data", "latents", "mixing", "seed"]).to_dict("records")
    return pd.DataFrame([*table.to_dict("records"), *(record | columns for record in records)])
