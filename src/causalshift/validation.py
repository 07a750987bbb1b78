"""Validation of what users pass to `fit`, `assess` and a fitted model. Imports no torch."""

import math
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from causalshift.config import AUTO_LATENTS, Modality
from causalshift.containers import convert_container, extract_values, resolve_labels
from causalshift.errors import CorruptCellWarning, LatentCountWarning
from causalshift.limits import (
    MAX_COLUMN_COUNT,
    MAX_ENVIRONMENT_COUNT,
    MAX_LATENT_COUNT,
    MAX_NARROW_COLUMN_COUNT,
    MIN_ROWS_PER_ENVIRONMENT,
)
from causalshift.observations import (
    Observations,
    convert_tensor,
    convert_to_dense,
    locate_stored_value,
    validate_observations,
)
from causalshift.preprocessing.fitting import (
    compute_rank,
    fit_preprocessor,
    fit_sparse_preprocessor,
)
from causalshift.preprocessing.latent_count import LatentCountEstimate, estimate_latent_count
from causalshift.preprocessing.preprocessor import Preprocessor
from causalshift.preprocessing.reduction import convert_to_sparse, find_sentinel

MAX_PIXEL_VALUE = 255.0  # of uint8 images


def restore_mask(x: Observations) -> Observations:
    """Return `x` as a masked array if it holds NaN, which reverses `validate_observations`."""
    if issparse(x):
        return x
    mask = np.isnan(x)
    return np.ma.MaskedArray(x, mask) if mask.any() else x


def compute_scaling(
    x: np.ndarray, modality: Modality, is_reduced: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the center and the scale of `x` (row, ...) of `modality`, each shaped like a row.

    Images are scaled to [0, 1]. Keypoint coordinates share one unit, and so one scale, and so do
    principal components (`is_reduced`). A constant column has the scale 0.
    """
    if modality is Modality.IMAGE:
        low, high = (0.0, MAX_PIXEL_VALUE) if x.dtype == np.uint8 else (x.min(), x.max())
        return np.full(x.shape[1:], float(low)), np.full(x.shape[1:], float(high) - float(low))
    has_shared_scale = is_reduced or modality is Modality.KEYPOINTS
    scale = np.sqrt(x.var(0).mean()) if has_shared_scale else x.std(0)
    return x.mean(0), np.where(np.ptp(x, axis=0) > 0, scale, 0)


def standardize(x: np.ndarray, center: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return (`x` − `center`) / `scale` as (row, column), with 0 where `scale` is 0."""
    return np.divide(x - center, scale, out=np.zeros(x.shape), where=scale > 0).reshape(len(x), -1)


def _format_label(label: Any) -> str:
    if isinstance(label, np.datetime64):
        return str(pd.Timestamp(label))
    is_integral = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(int(label) if is_integral else label)  # 1.0 and 1 are one environment


def encode_labels(
    labels: Any, name: str, row_count: int | None = None
) -> tuple[np.ndarray, list[str]]:
    """Number labels of any hashable type, which are compared as text.

    Args:
        labels: One per row.
        name: The parameter's name, for error messages.
        row_count: The required length, if any.

    Returns:
        Each row's index (row,) into the distinct labels, and those in order of appearance.
    """
    if isinstance(labels, str | bytes) or not np.iterable(labels):
        raise ValueError(f"{name} must be a list of labels, not {labels!r}")
    if len(shape := getattr(labels, "shape", ())) > 1:
        raise ValueError(f"{name} must have one label per row, not the shape {tuple(shape)}")
    series = pd.Series(list(convert_tensor(labels)), dtype=object)
    if row_count is not None and len(series) != row_count:
        raise ValueError(f"{name} has {len(series):,} labels, but x has {row_count:,} rows")
    try:
        indices, distinct_labels = pd.factorize(series)
    except TypeError as error:
        raise ValueError(f"{name} must have one label per row: {error}") from None
    if (indices < 0).any():
        raise ValueError(f"{name} has no label in row {indices.argmin()}")
    texts = np.array([_format_label(label) for label in distinct_labels], dtype=object)
    text_indices, distinct_texts = pd.factorize(texts)
    return text_indices[indices], distinct_texts.tolist()


def encode_known_labels(
    labels: Any, environments: list[str], name: str, row_count: int | None = None
) -> np.ndarray:
    """Return the index of each of `labels` in `environments`.

    `name` and `row_count` are as in `encode_labels`.
    """
    indices, texts = encode_labels(labels, name, row_count)
    environment_indices = pd.Index(environments).get_indexer(pd.Index(texts))
    if (environment_indices < 0).any():
        unknown_label = texts[environment_indices.argmin()]
        raise ValueError(f"{name} names {unknown_label!r}, which is not an environment of the fit")
    return environment_indices[indices]


def _validate_environments(env: np.ndarray, environments: list[str], qualifier: str = "") -> None:
    if not 2 <= len(environments) <= MAX_ENVIRONMENT_COUNT:
        raise ValueError(
            f"env must name 2 to {MAX_ENVIRONMENT_COUNT:,} environments, not {len(environments):,}"
        )
    row_counts = np.bincount(env, minlength=len(environments))
    if row_counts.min() < MIN_ROWS_PER_ENVIRONMENT:
        raise ValueError(
            f"environment {environments[row_counts.argmin()]!r} has {row_counts.min()} rows"
            f"{qualifier}; the minimum is {MIN_ROWS_PER_ENVIRONMENT}. Remove it or merge it with "
            "another"
        )


def _encode_control(control: Any, environments: list[str]) -> int | None:
    if control is None:
        return None
    if not isinstance(control, Hashable):
        raise ValueError(f"control must be one environment label, not {control!r}")
    return int(encode_known_labels([control], environments, "control")[0])


def _encode_targets(
    targets: Any, environments: list[str], control_index: int | None, latent_count: int
) -> dict[int, tuple[str, ...]]:
    """Return `ValidatedInputs.target_names` for the `targets` of `fit`."""
    if targets is None:
        return {}
    if not isinstance(targets, Mapping):
        raise ValueError(
            f"targets must map environment labels to a name or a list of names, not {targets!r}"
        )
    target_names: dict[int, tuple[str, ...]] = {}
    indices = encode_known_labels(list(targets), environments, "targets").tolist()
    for index, value in zip(indices, targets.values(), strict=True):
        label = environments[index]
        names = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
        if not all(isinstance(name, str | Integral) and name != "" for name in names):
            raise ValueError(
                f"targets[{label!r}] must be a name (text or an integer) or a list of names, "
                f"not {value!r}"
            )
        if names and index == control_index:
            raise ValueError(f"control is {label!r}, so targets[{label!r}] cannot be {value!r}")
        if names:
            target_names[index] = tuple(sorted({*target_names.get(index, ()), *map(str, names)}))
    if len(distinct_names := list_distinct_names(target_names)) > latent_count:
        raise ValueError(
            f"targets has {len(distinct_names)} distinct names, but latents is {latent_count}: "
            f"{distinct_names}. Equal names mean the same latent"
        )
    return target_names


def list_distinct_names(target_names: Mapping[int, tuple[str, ...]]) -> list[str]:
    """Return the names in `ValidatedInputs.target_names`, sorted and without duplicates."""
    return sorted({name for names in target_names.values() for name in names})


@dataclass(frozen=True, eq=False)
class ValidatedInputs:
    """The data of a fit, in one canonical form.

    Attributes:
        x: The rows that the fit uses, in the user's units and with NaN in masked cells. It is a
            CSR array if the preprocessor reduces it to principal components.
        model_x: Their features (row, column): standardized, or pixels as uint8 or in [0, 1].
        center: Subtracted in standardization, with the shape of a row of features.
        scale: The divisor of standardization, with the same shape.
        modality: What a row is.
        env: Each row's index into `environments`.
        environments: The distinct labels, as text.
        reference_indices: Indices into `environments`, sorted.
        groups: Each row's group index, or None.
        preprocessor: Maps `x` to the features.
        control_index: The index of the named control in `environments`, or None.
        target_names: For each environment index with named targets, those names, sorted.
        latent_count: The value of `latents`, or its estimate.
        latent_estimate: The evidence for `latent_count`, if `latents` is "auto".
        column_names: One per column of `x`, or None.
        layer: The value of `layer`.
    """

    x: Observations
    model_x: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    modality: Modality
    env: np.ndarray
    environments: list[str]
    reference_indices: list[int]
    groups: np.ndarray | None
    preprocessor: Preprocessor
    control_index: int | None
    target_names: dict[int, tuple[str, ...]]
    latent_count: int
    latent_estimate: LatentCountEstimate | None = None
    column_names: list[str] | None = None
    layer: str | None = None

    def select_rows(self, rows: np.ndarray) -> ValidatedInputs:
        """Return the `rows` (indices or a mask), preprocessed alike but standardized anew.

        They must include every reference environment and the control.
        """
        x, labels = self.x[rows], np.array(self.environments)
        env, environments = encode_labels(labels[self.env[rows]], "env")
        references = encode_known_labels(labels[self.reference_indices], environments, "reference")
        control = None if self.control_index is None else labels[self.control_index]
        targets = {self.environments[index]: names for index, names in self.target_names.items()}
        model_x, center, scale = _standardize_features(
            self.preprocessor.transform(x), self.preprocessor
        )
        return replace(
            self,
            x=x,
            model_x=model_x,
            center=center,
            scale=scale,
            env=env,
            environments=environments,
            reference_indices=np.unique(references).tolist(),
            groups=None if self.groups is None else encode_labels(self.groups[rows], "groups")[0],
            control_index=_encode_control(control, environments),
            target_names={
                index: targets[label]
                for index, label in enumerate(environments)
                if label in targets
            },
        )


def _standardize_features(
    features: np.ndarray, preprocessor: Preprocessor
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `model_x`, `center` and `scale` of `ValidatedInputs`."""
    modality = Modality.from_input_shape(features.shape[1:])
    center, scale = compute_scaling(features, modality, preprocessor.reducer is not None)
    if modality is not Modality.IMAGE:
        return standardize(features, center, scale), center, scale
    pixels = features.reshape(len(features), -1)
    if pixels.dtype != np.uint8:  # stays float32, to save memory
        pixels = pixels - float(center.flat[0])
        pixels /= float(scale.flat[0]) or 1
    return pixels, center, scale


def validate_latent_count(latent_count: Any) -> None:
    """Raise `ValueError` unless `latent_count` is an integer within the limits."""
    if not isinstance(latent_count, int | np.integer) or not 1 <= latent_count <= MAX_LATENT_COUNT:
        raise ValueError(
            f"latents must be an integer from 1 to {MAX_LATENT_COUNT} or {AUTO_LATENTS!r}, "
            f"not {latent_count!r}"
        )


def validate_rank(latent_count: int, inputs: ValidatedInputs) -> None:
    """Raise `ValueError` unless `inputs` vary in `latent_count` directions in every environment.

    Otherwise the likelihood is unbounded.
    """
    is_image = inputs.modality is Modality.IMAGE  # too large to check whole, so it is subsampled
    summary = inputs.preprocessor.report.describe()
    note = f" (after preprocessing: {summary})" if summary else ""
    if not is_image and latent_count > (rank := compute_rank(inputs.model_x)):
        raise ValueError(f"latents is {latent_count}, but the columns of x have rank {rank}{note}")
    for index, label in enumerate(inputs.environments):
        row_indices = np.flatnonzero(inputs.env == index)
        if is_image:
            row_indices = row_indices[:: math.ceil(len(row_indices) / (3 * MAX_LATENT_COUNT))]
        if latent_count > (rank := compute_rank(inputs.model_x[row_indices])):
            raise ValueError(
                f"latents is {latent_count}, but within environment {label!r} x has rank {rank}"
                f"{note}. Remove that environment, or any column that is constant within it"
            )


def _emit_warnings(inputs: ValidatedInputs) -> None:
    report, prefixes = inputs.preprocessor.report, (str(Path(__file__).parent),)
    if len(report.cell_values):
        row, column = report.cell_indices[0]
        name = repr(inputs.column_names[column]) if inputs.column_names else column
        warnings.warn(
            f"x has masked cells, sentinels or gross outliers, the first in row {row}, column "
            f"{name}: {report.describe()}. model.preprocessing.corrupt_cells lists them",
            CorruptCellWarning,
            skip_file_prefixes=prefixes,
        )
    if (estimate := inputs.latent_estimate) and not estimate.is_clear:
        warnings.warn(estimate.describe(), LatentCountWarning, skip_file_prefixes=prefixes)


def _select_storage(x: Observations) -> Observations:
    """Return `x` as a CSR array if it is to be reduced to principal components, or else dense."""
    if x.ndim != 2:
        return x
    if x.shape[1] <= (MAX_NARROW_COLUMN_COUNT if issparse(x) else MAX_COLUMN_COUNT):
        return convert_to_dense(x)
    matrix = convert_to_sparse(x)
    if (index := find_sentinel(matrix)) is not None:
        row, column = locate_stored_value(matrix, index)
        raise ValueError(
            f"x has {matrix.data[index]:g} in row {row}, column {column}, which looks like a code "
            "for a missing value. Cells are not imputed in a matrix that is reduced to principal "
            "components: replace the code, or remove its rows or columns"
        )
    return matrix


def _fit_preprocessing(
    x: Observations, env: np.ndarray, latent_count: int, progress: bool
) -> tuple[Preprocessor, np.ndarray, np.ndarray | slice]:
    """Return the preprocessor, the features of the rows that it retains, and those rows."""
    if issparse(x):
        preprocessor, features = fit_sparse_preprocessor(x, latent_count, progress)
    else:
        preprocessor, features = fit_preprocessor(x, env, latent_count)
    excluded_rows = preprocessor.report.excluded_rows
    rows = np.delete(np.arange(len(env)), excluded_rows) if len(excluded_rows) else slice(None)
    return preprocessor, features[rows], rows


def prepare_inputs(
    x: Any,
    env: Any,
    latent_count: Any,
    reference: Any = None,
    groups: Any = None,
    control: Any = None,
    targets: Any = None,
    *,
    layer: str | None = None,
    column_names: list[str] | None = None,
    progress: bool = False,
) -> ValidatedInputs:
    """Validate and preprocess the data arguments of `fit` and `assess`.

    Args:
        x: The observations.
        env: A label per row, or the name of a column of a data frame or of an AnnData's `obs`.
        latent_count: The value of `latents`.
        reference: Labels of environments, or None.
        groups: Like `env`, or None.
        control: The label of the unperturbed environment, or None.
        targets: For some environment labels, the name of the perturbed latent or a list of names;
            or None. Equal names mean the same latent, and an empty list gives no information.
        layer: The layer of an AnnData, or None for its `X`.
        column_names: One per column, for an `x` that has no names of its own.
        progress: Whether long steps show a progress bar on standard error.

    Returns:
        The same data in canonical form.

    Raises:
        ValueError: Naming the parameter, and the row, column or environment at fault.

    Warns:
        CorruptCellWarning: Once, if `x` has corrupt cells.
        LatentCountWarning: If `latent_count` is "auto", and the data show no clear number.
    """
    container = convert_container(x, layer)
    env_labels = resolve_labels(container, env, "env")
    group_labels = resolve_labels(container, groups, "groups")
    x, own_names = extract_values(container, layer, (env, groups))
    column_names = own_names or (None if column_names is None else list(map(str, column_names)))
    x = _select_storage(validate_observations(x, column_names))
    if column_names is not None and (len(column_names),) != x.shape[1:]:
        raise ValueError(f"column_names has {len(column_names):,} names, but x is {x.shape}")
    env, environments = encode_labels(env_labels, "env", x.shape[0])
    _validate_environments(env, environments)
    references = encode_known_labels(
        [] if reference is None else reference, environments, "reference"
    )
    groups = None if groups is None else encode_labels(group_labels, "groups", len(env))[0]
    if not (is_auto := isinstance(latent_count, str) and latent_count == AUTO_LATENTS):
        validate_latent_count(latent_count)
    control_index = _encode_control(control, environments)
    max_name_count = MAX_LATENT_COUNT if is_auto else latent_count
    target_names = _encode_targets(targets, environments, control_index, max_name_count)
    if is_auto:
        latent_count = max(1, len(list_distinct_names(target_names)))

    preprocessor, features, rows = _fit_preprocessing(x, env, latent_count, progress)
    _validate_environments(env[rows], environments, " that are not empty")
    latent_estimate = None
    if is_auto:
        model_x = _standardize_features(features, preprocessor)[0]
        latent_estimate = estimate_latent_count(model_x, env[rows], latent_count)
        latent_count = latent_estimate.count
        del model_x
        if not issparse(x):  # these rules depend on the latent count
            preprocessor, features, rows = _fit_preprocessing(x, env, latent_count, progress)
    inputs = ValidatedInputs(
        x if isinstance(rows, slice) else x[rows],
        *_standardize_features(features, preprocessor),
        Modality.from_input_shape(x.shape[1:]),
        env[rows],
        environments,
        np.unique(references).tolist(),
        None if groups is None else groups[rows],
        preprocessor,
        control_index,
        target_names,
        int(latent_count),
        latent_estimate,
        column_names,
        layer,
    )
    del features  # the rank needs the memory
    validate_rank(latent_count, inputs)
    _emit_warnings(inputs)
    return inputs


def build_intervention_matrix(
    values: Mapping[int, Any], row_count: int, latent_count: int
) -> np.ndarray:
    """Validate the `values` of `Model.intervene`.

    Args:
        values: For each latent index, one number or one per row.
        row_count: The number of rows.
        latent_count: The number of latents.

    Returns:
        Shape (row, latent), with NaN for latents that are not set.
    """
    matrix = np.full((row_count, latent_count), np.nan)
    for latent, value in values.items():
        array = np.asarray(value)
        is_numeric = array.dtype.kind in "biuf" and array.shape in ((), (row_count,))
        if latent not in range(latent_count) or not (is_numeric and np.isfinite(array).all()):
            raise ValueError(
                f"cannot set latent {latent!r} to {value!r}: latents are 0 to {latent_count - 1}, "
                "and values are finite numbers, one for all rows or one for each"
            )
        matrix[:, int(latent)] = array
    return matrix
