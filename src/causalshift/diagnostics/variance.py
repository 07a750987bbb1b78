"""The variance that the latents explain, beside that of as many PCA and ICA components."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning

from causalshift.diagnostics.likelihood import decode_rows
from causalshift.diagnostics.replicates import Study
from causalshift.diagnostics.sampling import sample_row_indices
from causalshift.diagnostics.thresholds import ALL_COMPONENTS, OWN_COMPONENTS
from causalshift.model import Model
from causalshift.optim.sampling import create_validation_mask

MAX_ROW_COUNT = 20_000  # of the training rows, and of the validation rows
MAX_VALUE_COUNT = 10_000_000  # of the features of each
COMPONENT_PREFIXES = {OWN_COMPONENTS: "z", "PCA": "PC", "ICA": "IC"}


@dataclass(frozen=True, eq=False)
class Decompositions:
    """The latents and two linear baselines, on a sample of the rows of a study.

    Attributes:
        rows: The indices of the sampled rows in the study.
        is_training: Whether the fit trained on each, as the baselines then do.
        features: The preprocessed and standardized columns, shape (row, feature).
        components: Arrays (row, latent), by the keys of `COMPONENT_PREFIXES`.
    """

    rows: np.ndarray
    is_training: np.ndarray
    features: np.ndarray
    components: dict[str, np.ndarray]

    @classmethod
    def fit(cls, study: Study, model: Model, z: np.ndarray) -> Self:
        """Fit PCA and ICA with as many components as `z`, the latents of `study` under `model`."""
        inputs, seed = study.inputs, model.info["settings"]["seed"]
        is_validation = create_validation_mask(inputs.env, inputs.groups, seed)
        max_count = min(MAX_ROW_COUNT, MAX_VALUE_COUNT // inputs.model_x.shape[1])
        masks = ~is_validation, is_validation
        rows = np.concatenate([sample_row_indices(mask.nonzero()[0], max_count) for mask in masks])
        features, is_training = inputs.model_x[rows].astype(float), ~is_validation[rows]
        scores = PCA(z.shape[1], random_state=0).fit(features[is_training]).transform(features)
        with warnings.catch_warnings():  # Gaussian components have no preferred rotation
            warnings.simplefilter("ignore", ConvergenceWarning)
            sources = FastICA(random_state=0).fit(scores[is_training]).transform(scores)
        components = {OWN_COMPONENTS: z[rows], "PCA": scores, "ICA": sources}
        return cls(rows, is_training, features, components)

    def list_names(self, method: str) -> list[str]:
        """Return the names of the components of `method`, such as PC1 and PC2."""
        numbers = range(1, self.components[method].shape[1] + 1)
        return [f"{COMPONENT_PREFIXES[method]}{number}" for number in numbers]

    def build_table(self, model: Model, labels: np.ndarray) -> pd.DataFrame:
        """Return a row per method and component, and one for all components of each method.

        `explained` is the fraction of the validation rows' variance that a linear regression on
        the component explains; for all latents together, that the decoder of `model` explains.
        `between_environments` is the fraction of the component's own variance that lies between
        the means of the environment `labels`, which has an item per row of the study.
        """
        records = []
        for method, components in self.components.items():
            means = pd.DataFrame(components).groupby(labels[self.rows]).transform("mean")
            fractions = means.to_numpy().var(0) / components.var(0)
            for index, name in enumerate(self.list_names(method)):
                explained = self._score_prediction(self._regress_features(components[:, [index]]))
                records.append((method, name, explained, fractions[index]))
            predicted = (
                self._decode_latents(model)
                if method == OWN_COMPONENTS
                else self._regress_features(components)
            )
            records.append((method, ALL_COMPONENTS, self._score_prediction(predicted), np.nan))
        columns = ["method", "component", "explained", "between_environments"]
        return pd.DataFrame(records, columns=columns)

    @torch.no_grad()
    def _decode_latents(self, model: Model) -> np.ndarray:
        z = self.components[OWN_COMPONENTS][~self.is_training]
        return decode_rows(model.estimator, torch.as_tensor(z)).numpy()

    def _regress_features(self, components: np.ndarray) -> np.ndarray:
        """Return the validation rows' features as predicted linearly from `components`."""
        design = np.column_stack([components, np.ones(len(components))])
        weights = np.linalg.pinv(design[self.is_training]) @ self.features[self.is_training]
        return design[~self.is_training] @ weights

    def _score_prediction(self, predicted: np.ndarray) -> float:
        features = self.features[~self.is_training]
        return float(1 - np.square(features - predicted).mean(0).sum() / features.var(0).sum())
