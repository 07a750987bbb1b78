"""The distribution of each latent in each environment, relative to the control."""

import numpy as np
import pandas as pd

from causalshift.diagnostics.perturbations import Perturbations
from causalshift.model import Model

QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}


def compute_shifts(model: Model, z: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    """Summarize the latents `z` (row, latent) of `model` by the environment `labels` (row,).

    The baseline is the control. Without one, its mean is the average of the environments' means,
    and its variance the average of their variances.

    Returns:
        A row per latent and environment. `shift` is the mean and `spread` the standard deviation,
        of the latent standardized by the baseline; so are the `QUANTILES`. `target` says whether
        the environment changes the latent's own mechanism.
    """
    groups = pd.DataFrame(z).groupby(labels)
    baseline_labels = model.environments if model.control is None else [model.control]
    center = groups.mean().loc[baseline_labels].mean().to_numpy()
    scale = np.sqrt(groups.var().loc[baseline_labels].mean().to_numpy())
    groups = pd.DataFrame((z - center) / np.where(scale > 0, scale, 1)).groupby(labels)
    statistics = {"shift": groups.mean(), "spread": groups.std()}
    statistics |= {name: groups.quantile(level) for name, level in QUANTILES.items()}
    names = [f"z{index + 1}" for index in range(z.shape[1])]
    index = pd.MultiIndex.from_product([names, model.environments], names=["latent", "environment"])
    columns = {
        name: table.loc[model.environments].to_numpy().ravel("F")
        for name, table in statistics.items()
    }
    columns["target"] = Perturbations.from_model(model).targets.ravel("F")
    return pd.DataFrame(columns, index).reset_index()
