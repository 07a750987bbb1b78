"""The stored preprocessing of a model: from the user's values to features, and back."""

from dataclasses import MISSING, dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from causalshift.preprocessing.counts import CountTransform, invert_log
from causalshift.preprocessing.hyperparameters import split_blocks
from causalshift.preprocessing.imputation import Imputer
from causalshift.preprocessing.outliers import OutlierRule
from causalshift.preprocessing.reduction import Reducer, convert_to_sparse
from causalshift.preprocessing.report import PreprocessingReport, find_dropped_columns

COMPONENT_CLASSES = {
    "report": PreprocessingReport,
    "outlier_rule": OutlierRule,
    "count_transform": CountTransform,
    "imputer": Imputer,
    "reducer": Reducer,
}


def _list_stored_fields(component_class: type) -> list[str]:
    """Return the names of the arrays of `component_class`. Fields with a default are derived."""
    return [field.name for field in fields(component_class) if field.default is MISSING]


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Maps x to features: the retained columns, transformed and imputed, but not standardized.

    If `report.has_total_feature`, the log of the library size follows them as the last feature.
    With a `reducer`, the features are principal components instead. With neither that nor an
    `outlier_rule`, as for images and for models of formats 1 and 2, it is the identity.
    In every method, `x` is the result of `validate_observations`, with NaN in masked cells.

    Attributes:
        report: What was done to the data of the fit, including which columns are dropped.
        outlier_rule: Finds corrupt cells.
        count_transform: Of the count columns, if there are any.
        imputer: Of the features. Without one, missing features are NaN.
        reducer: For a sparse or very wide matrix, in place of the three others.
    """

    report: PreprocessingReport
    outlier_rule: OutlierRule | None = None
    count_transform: CountTransform | None = None
    imputer: Imputer | None = None
    reducer: Reducer | None = None

    def __post_init__(self) -> None:
        if self.reducer:
            report = replace(self.report, component_count=self.reducer.axes.shape[1])
            object.__setattr__(self, "report", report)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        """Restore the result of `to_arrays`. Empty `arrays` give the identity."""
        components = {"report": PreprocessingReport.create_empty()}
        for name in {key.partition(".")[0] for key in arrays}:
            component_class = COMPONENT_CLASSES[name]
            components[name] = component_class(
                *(arrays[f"{name}.{field}"] for field in _list_stored_fields(component_class))
            )
        return cls(**components)  # type: ignore[arg-type]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the whole state, keyed by "component.field"."""
        return {
            f"{name}.{field}": getattr(component, field)
            for name in COMPONENT_CLASSES
            if (component := getattr(self, name)) is not None
            for field in _list_stored_fields(type(component))
        }

    @property
    def retained_mask(self) -> np.ndarray:
        """Boolean (column,): which columns of the flattened x are features."""
        return ~find_dropped_columns(self.report.column_statuses)

    def find_corrupt_cells(self, x: np.ndarray) -> np.ndarray:
        """Return a mask, shaped like `x`, of its sentinels, gross outliers and masked cells."""
        if self.outlier_rule is None:
            return np.isnan(x)
        return self.outlier_rule.find_corrupt_cells(x.reshape(len(x), -1)).reshape(x.shape)

    def transform(self, x: np.ndarray | csr_array) -> np.ndarray:
        """Return the features (row, ...) of `x`. If nothing changes, they are `x` itself.

        Here and below, `x` may be sparse only if there is a `reducer`.
        """
        if self.reducer:
            return self.reducer.transform(convert_to_sparse(x))
        if self.outlier_rule is None:
            if x.dtype.kind == "f" and np.isnan(x).any():
                raise ValueError("x has masked cells, but this model has no imputer: fit it again")
            return x
        is_corrupt, retained = self.find_corrupt_cells(x), np.flatnonzero(self.retained_mask)
        has_total = self.report.has_total_feature
        keeps_shape = len(retained) == x[0].size and not has_total
        if keeps_shape and self.count_transform is None and not is_corrupt.any():
            return x
        features = np.empty((len(x), len(retained) + has_total))
        for rows in split_blocks(len(x), x[0].size):
            block = np.where(is_corrupt[rows], np.nan, x[rows]).reshape(-1, x[0].size)
            if counts := self.count_transform:
                if has_total:
                    features[rows, -1] = counts.compute_log_totals(block[:, counts.columns])
                block[:, counts.columns] = counts.transform(block[:, counts.columns])
            features[rows, : len(retained)] = block[:, retained]
        if self.imputer:
            self.imputer.impute(features)
        return features.reshape(x.shape) if keeps_shape else features

    def inverse_transform(self, features: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return `features` in the units and the shape of `x`.

        `x` supplies the dropped columns, with medians in masked cells, and the library sizes unless
        they are a feature.
        """
        if self.reducer:
            return self.reducer.inverse_transform(features, convert_to_sparse(x))
        retained_mask = self.retained_mask
        if self.outlier_rule is None or (self.count_transform is None and retained_mask.all()):
            return features
        result = np.where(self.find_corrupt_cells(x), np.nan, x)
        for rows in split_blocks(*x.shape):
            block = result[rows]
            original = block.copy()
            np.copyto(block, self.outlier_rule.medians, where=np.isnan(block))
            block[:, retained_mask] = features[rows, : retained_mask.sum()]
            if counts := self.count_transform:
                totals = (
                    invert_log(features[rows, -1:])
                    if self.report.has_total_feature
                    else counts.compute_totals(original[:, counts.columns])
                )
                values = block[:, counts.columns]
                block[:, counts.columns] = counts.inverse_transform(values, totals)
        return result

    def apply_changes(self, changes: np.ndarray, features: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return `x` after its `features` change by `changes`, which may be overwritten.

        Dropped columns, corrupt cells and rows without a change keep their values exactly.
        """
        if self.reducer:
            return self.reducer.apply_changes(changes, features, convert_to_sparse(x))
        if features is x:
            changes += x
            return changes
        is_changed = changes.reshape(len(x), -1).any(1)
        changes += features
        result = self.inverse_transform(changes, x)
        result[~is_changed] = x[~is_changed]
        np.copyto(result, x, where=self.find_corrupt_cells(x))
        return result
