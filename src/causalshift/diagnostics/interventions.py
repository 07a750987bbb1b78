"""How each column responds when a latent is set."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from causalshift.diagnostics.sampling import sample_row_indices
from causalshift.limits import MAX_COLUMN_COUNT
from causalshift.metrics.interventions import InterventionBatch
from causalshift.model import Model
from causalshift.observations import Observations, convert_to_dense

QUANTILES = (0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)
TOTAL_ROW_COUNT = 1000  # over all environments
MAX_BATCH_VALUE_COUNT = 2_000_000  # rows times columns, since the outcomes are dense
MAX_SCALE_ROW_COUNT = 20_000  # of a sparse matrix, for the columns' standard deviations
TOP_COLUMN_COUNT = 50  # per latent, in the responses of more than `MAX_COLUMN_COUNT` columns


def _compute_column_scales(model: Model, x: Observations) -> np.ndarray:
    """Return the standard deviation of each column's valid cells, or 1 if that is 0."""
    if isinstance(x, np.ndarray):
        stds = np.ma.MaskedArray(np.ma.getdata(x), model.find_corrupt_cells(x)).std(0).filled(0)
    else:
        x = x[sample_row_indices(np.arange(x.shape[0]), MAX_SCALE_ROW_COUNT)].astype(float)
        stds = np.sqrt((x.power(2).mean(0) - x.mean(0) ** 2).clip(min=0))
    return np.where(stds > 0, stds, 1)


@dataclass(frozen=True, eq=False)
class InterventionProbe:
    """Rows of every environment, on which each latent is set to its quantiles there.

    Attributes:
        model: The fit.
        x: The selected rows, dense, shape (row, column).
        env: Their labels.
        values: For each of `QUANTILES`, its value in each row's environment, shape (row, latent).
        scales: The standard deviation of each column, which is the unit of the changes.
        column_names: One per column.
    """

    model: Model
    x: np.ndarray
    env: np.ndarray
    values: dict[float, np.ndarray]
    scales: np.ndarray
    column_names: pd.Index

    @classmethod
    def sample(
        cls, model: Model, x: Observations, labels: np.ndarray, z: np.ndarray, names: list[str]
    ) -> Self:
        """Select rows of `x`, given its environment `labels`, latents `z` and column `names`."""
        indices = np.arange(len(z))
        rows_per_environment = max(2, TOTAL_ROW_COUNT // len(model.environments))
        rows = InterventionBatch.sample(indices, labels, indices, z, rows_per_environment).x
        rows = sample_row_indices(rows, MAX_BATCH_VALUE_COUNT // x.shape[1])
        groups = pd.DataFrame(z).groupby(labels)
        values = {level: groups.quantile(level).loc[labels[rows]].to_numpy() for level in QUANTILES}
        scales = _compute_column_scales(model, x)
        return cls(model, convert_to_dense(x[rows]), labels[rows], values, scales, pd.Index(names))

    def compute_effects(self) -> pd.DataFrame:
        """Return the mean change of each column when a latent rises across all of `QUANTILES`.

        In `direct` the other latents are fixed, and in `total` its descendants follow.
        """
        tables = []
        for latent in range(len(self.model.graph)):
            changes = {}
            for name, descendants in (("direct", False), ("total", True)):
                low, high = (self._intervene(latent, QUANTILES[i], descendants) for i in (0, -1))
                changes[name] = np.ma.filled(high - low, 0).mean(0)
            keys = {"latent": f"z{latent + 1}", "column": self.column_names}
            tables.append(pd.DataFrame(keys | changes))
        return pd.concat(tables, ignore_index=True)

    def compute_responses(self, effects: pd.DataFrame) -> pd.DataFrame:
        """Set each latent to each of `QUANTILES`. Its descendants follow.

        Args:
            effects: The result of `compute_effects`. Of a wide x, it selects the top columns.

        Returns:
            A row per latent, quantile and column. `change` is the mean difference from the outcome
            at the median. Effects whose sign differs between environments cancel in it, but not in
            `size`, the root mean square.
        """
        columns = np.arange(len(self.column_names))
        if len(columns) > MAX_COLUMN_COUNT:
            sizes = effects["total"].abs().to_numpy().reshape(-1, len(columns))
            columns = np.unique(sizes.argsort()[:, -TOP_COLUMN_COUNT:])
        tables = []
        for latent in range(len(self.model.graph)):
            outcomes = {level: self._intervene(latent, level)[:, columns] for level in QUANTILES}
            for level, outcome in outcomes.items():
                change = np.ma.filled(outcome - outcomes[0.5], 0)
                table = {
                    "latent": f"z{latent + 1}",
                    "quantile": level,
                    "column": self.column_names[columns],
                    "change": change.mean(0),
                    "size": np.sqrt(np.square(change).mean(0)),
                }
                tables.append(pd.DataFrame(table))
        return pd.concat(tables, ignore_index=True)

    def _intervene(self, latent: int, quantile: float, descendants: bool = True) -> np.ndarray:
        values = {latent: self.values[quantile][:, latent]}
        return self.model.intervene(self.x, self.env, values, descendants=descendants) / self.scales
