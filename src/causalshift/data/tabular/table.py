"""`Table`: the result of reading a user's file."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """The result of `read_table`. Rows are in the order of the file.

    Attributes:
        x: The observations, shape (row, column): a NumPy array, or a SciPy sparse array if a .h5ad
            file stores them so.
        env: The environment labels as strings, shape (row,).
        columns: The names of the columns of `x`.
        identifiers: The remaining columns, unparsed.
        groups: The group labels as strings, shape (row,), if they were requested.
        exclusion_reasons: For each column of `identifiers`, why it is not an observation.
        known_latents: The numeric columns that were requested as `known_latents`, if any.
    """

    x: Any
    env: np.ndarray
    columns: list[str]
    identifiers: pd.DataFrame
    groups: np.ndarray | None = None
    exclusion_reasons: dict[str, str] = field(default_factory=dict)
    known_latents: pd.DataFrame | None = None
