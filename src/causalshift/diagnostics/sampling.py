"""Deterministic subsamples of rows, which bound the time and memory of the diagnostics."""

import numpy as np


def sample_row_indices(row_indices: np.ndarray, max_count: int) -> np.ndarray:
    """Return at most `max_count` of `row_indices`, in their order.

    They are random, because a fixed stride could skip the environments of interleaved rows.
    """
    if len(row_indices) <= max_count:
        return row_indices
    positions = np.random.default_rng(0).choice(len(row_indices), max_count, replace=False)
    return row_indices[np.sort(positions)]
