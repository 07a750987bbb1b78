"""Interventions whose values are within the observed range of each environment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

# Maps x, env and {latent index: one value per row} to x after the intervention.
type InterventionFunction = Callable[[np.ndarray, np.ndarray, dict[int, np.ndarray]], np.ndarray]

QUANTILES = 0.05, 0.95  # the low and the high value of a latent, within an environment


@dataclass(frozen=True)
class InterventionBatch:
    """Rows of every environment, with a low and a high value for each of their latents.

    Attributes:
        x: Observations, shape `(batch_size, ...)`.
        env: Environment labels, shape `(batch_size,)`.
        z: Latents, shape `(batch_size, latent_count)`.
        values: The low and the high values, shape `(2, batch_size, latent_count)`.
    """

    x: np.ndarray
    env: np.ndarray
    z: np.ndarray
    values: np.ndarray

    @classmethod
    def sample(
        cls,
        x: np.ndarray,
        env: np.ndarray,
        row_indices: np.ndarray,
        z: np.ndarray,
        rows_per_environment: int,
    ) -> Self:
        """Select evenly spaced rows of each environment.

        Args:
            x: Observations, shape `(row_count, ...)`.
            env: Environment labels, shape `(row_count,)`.
            row_indices: The rows to select from. The quantiles use all rows.
            z: Latents, shape `(row_count, latent_count)`.
            rows_per_environment: The number of rows to select from each environment.

        Returns:
            The batch, with the environments in order of first occurrence.
        """
        groups = pd.Series(row_indices).groupby(env[row_indices], sort=False)
        selected = np.concatenate(
            [
                group.iloc[np.linspace(0, len(group) - 1, rows_per_environment).astype(int)]
                for _, group in groups
            ]
        )
        z_by_environment = pd.DataFrame(z).groupby(env)
        selected_env = env[selected]
        quantiles = [z_by_environment.quantile(level).loc[selected_env] for level in QUANTILES]
        values = np.stack(quantiles)
        return cls(x[selected], selected_env, z[selected], values)

    def compute_outcomes(self, intervene: InterventionFunction, latent_index: int) -> np.ndarray:
        """Set one latent to its low and to its high value.

        Args:
            intervene: Applies an intervention, as `Model.intervene` does.
            latent_index: The latent to set.

        Returns:
            The resulting observations, shape `(2, batch_size, ...)`.
        """
        return np.stack(
            [
                intervene(self.x, self.env, {latent_index: values})
                for values in self.values[..., latent_index]
            ]
        )

    def select_example_rows(self, latent_index: int, environment_count: int) -> np.ndarray:
        """Select a row from each of the environments in which a latent has the widest range.

        Args:
            latent_index: The latent whose range is compared.
            environment_count: The number of environments to select.

        Returns:
            Indices into the batch, shape `(environment_count,)`, widest range first. Each is the
            row of its environment that is nearest to the midpoint of the range.
        """
        low, high = self.values[..., latent_index]
        distances = pd.Series(abs(self.z[:, latent_index] - (low + high) / 2))
        central_indices = distances.groupby(self.env).idxmin()
        return pd.Series(high - low)[central_indices].nlargest(environment_count).index.to_numpy()
