"""`fit` and `Model.transform` as a scikit-learn transformer."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from causalshift.api import fit
from causalshift.config import AUTO_LATENTS, DEFAULT_METHOD, DEFAULT_RECIPE
from causalshift.containers import (
    align_columns,
    convert_container,
    drop_label_columns,
    is_anndata,
    resolve_labels,
)


class CausalShiftTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Maps rows to their latent causal variables, which are named z1, z2, …

    The parameters are those of `causalshift.fit`, with `random_state` for `seed`.

    Attributes:
        model_: The fitted `Model`, with the graph and the targets.
        n_features_in_: The number of columns of the fit.
        feature_names_in_: Their names, if `X` had any.
    """

    def __init__(
        self,
        latents: int | Literal["auto"] = AUTO_LATENTS,
        *,
        layer: str | None = None,
        method: str = DEFAULT_METHOD,
        recipe: str = DEFAULT_RECIPE,
        mechanism: str = "auto",
        noise: str = "auto",
        reference: Any = None,
        control: Any = None,
        targets: Any = None,
        random_state: int = 0,
        device: str = "auto",
        effort: float = 1.0,
        epochs: int | None = None,
        progress: bool = True,
    ) -> None:
        self.latents = latents
        self.layer = layer
        self.method = method
        self.recipe = recipe
        self.mechanism = mechanism
        self.noise = noise
        self.reference = reference
        self.control = control
        self.targets = targets
        self.random_state = random_state
        self.device = device
        self.effort = effort
        self.epochs = epochs
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None, *, env: Any = None, groups: Any = None) -> Self:
        """Fit the model.

        Args:
            X: Shape (row, column): an array, a data frame, a sparse matrix or an AnnData.
            y: The environment label of each row, or a column name as in `causalshift.fit`.
            env: Takes the place of `y`, in a pipeline whose `y` is the target of a later step.
            groups: As in `causalshift.fit`.

        Returns:
            This transformer.
        """
        env = self._select_env(y, env)
        options = self.get_params()
        options["seed"] = options.pop("random_state")
        X = convert_container(X, self.layer)
        labels = resolve_labels(X, env, "env")
        options["groups"] = resolve_labels(X, groups, "groups")
        X = self._validate_columns(drop_label_columns(X, (env, groups)), True)
        self.model_ = fit(X, labels, **options)
        self._n_features_out = len(self.model_.graph)
        return self

    def transform(self, X: Any, env: Any = None) -> np.ndarray:
        """Return the latents (row, latent) of `X`. `env` is needed if `model_.requires_env`."""
        check_is_fitted(self)
        X = convert_container(X, self.model_.layer)
        labels = resolve_labels(X, env, "env")
        X = align_columns(drop_label_columns(X, (env,)), self.model_.column_names)[0]
        return self.model_.transform(self._validate_columns(X, False), labels)

    def fit_transform(
        self, X: Any, y: Any = None, *, env: Any = None, groups: Any = None
    ) -> np.ndarray:
        """Call `fit` with `X`, `y`, `env` and `groups`, and return the latents of `X`."""
        env = self._select_env(y, env)
        return self.fit(X, env=env, groups=groups).transform(X, env)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return "z1", "z2", … `input_features` is only checked against the columns of the fit."""
        count = len(super().get_feature_names_out(input_features))
        return np.array([f"z{index + 1}" for index in range(count)], dtype=object)

    def _select_env(self, y: Any, env: Any) -> Any:
        """Return `env`, or else `y`, as labels or a column name."""
        if (env := y if env is None else env) is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Pass the environment label of each row as y, or as env"
            )
        return env if isinstance(env, str | list | tuple) else column_or_1d(env, warn=True)

    def _validate_columns(self, X: Any, reset: bool) -> Any:
        """Record the columns of `X` if `reset`, or else check them, as scikit-learn expects.

        Returns:
            `X`. Containers keep their type, since an array would lose the names or the mask.
        """
        if is_anndata(X):
            validate_data(
                self, pd.DataFrame(columns=X.var_names), reset=reset, skip_check_array=True
            )
        elif isinstance(X, pd.DataFrame | np.ma.MaskedArray):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            X = validate_data(
                self, X, reset=reset, accept_sparse="csr", ensure_min_samples=1 + reset
            )
        return X
