"""Whether replicates find the same latents and edges."""

from collections.abc import Sequence

import numpy as np

from causalshift.metrics.latents import match_latents
from causalshift.model import Model
from causalshift.observations import Observations


def compute_agreement(
    z: np.ndarray, replicates: Sequence[Model], x: Observations, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Match each replicate's latents to those of the main fit, on the environments that it saw.

    Args:
        z: The main fit's latents, shape (row, latent).
        replicates: Other fits with as many latents.
        x: Shape (row, column).
        labels: Each row's environment label.

    Returns:
        Each latent's mean correlation with its matches (latent,), and the fraction of replicates
        that have each edge (parent, child).
    """
    correlations, graphs = [], []
    for replicate in replicates:
        rows = np.isin(labels, replicate.environments)
        selected_x = x if rows.all() else x[rows]  # indexing copies a matrix that may be large
        assignment, matched = match_latents(z[rows], replicate.transform(selected_x, labels[rows]))
        correlations.append(matched)
        graphs.append(replicate.graph[np.ix_(assignment, assignment)])
    return np.mean(correlations, 0), np.mean(graphs, 0)
