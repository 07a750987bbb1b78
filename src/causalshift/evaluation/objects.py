"""Measure which objects of the chemistry scene an intervention on a latent changes."""

import networkx as nx
import numpy as np
import pandas as pd

from causalshift.evaluation.tables import get_latent_array

TRAVERSAL_STEP_COUNT = 6  # values of a latent in each stored sequence of images
MIN_RELATIVE_CHANGE = 0.1  # of a changed object, relative to the object that is intervened on


def compute_relative_changes(fit: pd.Series) -> np.ndarray:
    """Normalize the changes of the objects by that of the object that is intervened on.

    Args:
        fit: A row of an image score table.

    Returns:
        Shape `(latent_count, object_count)`. Element `[i, j]` is the change of object `j` divided
        by that of object `i`, under an intervention on the latent that is matched with `i`.
    """
    changes = get_latent_array(fit, "changes")
    return changes / changes.diagonal()[:, None].clip(min=1e-9)  # a latent may have no effect


def _compute_reachability(fit: pd.Series) -> np.ndarray:
    """Return a mask whose element `[i, j]` is set if `j` is `i` or one of its true descendants."""
    true_graph = nx.DiGraph(get_latent_array(fit, "true_graph"))
    return nx.to_numpy_array(nx.transitive_closure(true_graph, reflexive=True), dtype=bool)


def compute_invariance(fit: pd.Series) -> float:
    """Compute the score that claims call `stillness`.

    Args:
        fit: A row of an image score table.

    Returns:
        1 minus the largest relative change of a non-descendant object, and at least 0.
    """
    return max(0.0, 1 - compute_relative_changes(fit)[~_compute_reachability(fit)].max())


def compute_min_descendant_change(fit: pd.Series) -> float:
    """Return the smallest relative change of an object of `fit` that should change."""
    return compute_relative_changes(fit)[_compute_reachability(fit)].min()


def matches_true_descendants(fit: pd.Series) -> bool:
    """Return whether each latent of `fit` changes exactly its object and its true descendants."""
    is_changed = compute_relative_changes(fit) >= MIN_RELATIVE_CHANGE
    return np.array_equal(is_changed, _compute_reachability(fit))
