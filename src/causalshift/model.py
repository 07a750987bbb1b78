"""A fitted model: its latents, graph and interventions."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import torch
from scipy.sparse import csr_array, issparse, vstack
from torch import Tensor

from causalshift.config import MAIN_LAYER, Modality
from causalshift.containers import (
    align_columns,
    convert_container,
    drop_label_columns,
    extract_values,
    is_anndata,
    resolve_labels,
)
from causalshift.limits import EDGE_THRESHOLD, MAX_COLUMN_COUNT, MAX_VALUE_COUNT
from causalshift.methods import import_method
from causalshift.methods.base import Estimator
from causalshift.observations import Observations, convert_to_dense, validate_observations
from causalshift.preprocessing.hyperparameters import split_blocks
from causalshift.preprocessing.preprocessor import Preprocessor
from causalshift.preprocessing.report import PreprocessingReport
from causalshift.serialization import read_model_file, write_model_file
from causalshift.utils.batch import to_unit_range
from causalshift.validation import (
    MAX_PIXEL_VALUE,
    build_intervention_matrix,
    encode_known_labels,
    encode_labels,
    restore_mask,
    standardize,
)

MAX_CHUNK_ROW_COUNT = 4096
MAX_CHUNK_VALUE_COUNT = 2**20
ARRAY_FIELDS = ("center", "scale", "strength")
PREPROCESSOR_PREFIX = "preprocessor."  # of its tensors in a model file
MAX_PIXEL_RANGE_RATIO = 100  # between new images and those of the fit; beyond it, the units differ


class _Rows(NamedTuple):
    """The validated `x` of a call, with the columns in the order of the fit."""

    x: Observations
    column_indices: np.ndarray | None  # of those columns in the caller's x, if they were aligned
    shape: tuple[int, ...]  # that the caller's values have; gray images may lack the channel axis

    def restore_layout(self, values: Any) -> Any:
        """Return `values`, shaped like `x`, with the caller's shape and column order."""
        if self.column_indices is None:
            return values.reshape(self.shape)
        return values[:, self.column_indices.argsort()]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` returns. Latents are identified only up to order, scale and shift.

    Attributes:
        estimator: The networks and the prior, which take standardized features.
        environments: The environment labels, as text.
        center: Subtracted in standardization, with the shape of one row of features.
        scale: The divisor of standardization, with the same shape.
        strength: (latent, latent): [i, j] is the effect of i on j, relative to j's deviation.
        info: The settings, what was selected, the device, the time and the library versions.
        preprocessor: Maps x to features: its retained columns, transformed and imputed.
        column_names: Those of the fit's data frame or AnnData, or None. Every method aligns the
            columns of a data frame or an AnnData by them.
        layer: The layer of the fit's AnnData, or None for its `X`.
    """

    estimator: Estimator
    environments: list[str]
    center: np.ndarray
    scale: np.ndarray
    strength: np.ndarray
    info: dict[str, Any]
    preprocessor: Preprocessor
    column_names: list[str] | None = None
    layer: str | None = None

    @property
    def requires_env(self) -> bool:
        """Whether `transform` and `reconstruct` need `env`, because the encoder uses it."""
        return self.estimator.encoder_uses_environment

    @property
    def preprocessing(self) -> PreprocessingReport:
        """The corrupt cells, count columns, dropped columns and excluded rows of the fit's x."""
        return self.preprocessor.report

    @property
    def graph(self) -> np.ndarray:
        """Boolean (latent, latent): [i, j] is an edge i → j."""
        return self.strength > EDGE_THRESHOLD

    @property
    def control(self) -> str | None:
        """The label of the unperturbed environment, as named or found; or None."""
        return self.info.get("control")

    @property
    def targets(self) -> dict[str, list[int]] | None:
        """The latents that each environment changes, by label; None if the file predates them."""
        return self.info.get("targets")

    @property
    def by_convention(self) -> np.ndarray:
        """Boolean (latent,): is known only up to a function of its parents, found or hidden.

        That is false only if an environment cuts the latent from its parents, or if every other
        latent is its descendant.
        """
        return self._find_unconstrained_pairs().any(0)

    @property
    def undetectable_edges(self) -> np.ndarray:
        """Boolean (latent, latent): `graph` lacks i → j, but would also if that edge never changed.

        There, the missing edge is no evidence of independence.
        """
        return self._find_unconstrained_pairs() & ~self.graph

    def __repr__(self) -> str:
        edges = ", ".join(f"{parent}→{child}" for parent, child in np.argwhere(self.graph))
        parts = [f"{len(self.graph)} latents", f"edges {edges or 'none'}"]
        if not self.info.get("latent_estimate", {}).get("is_clear", True):
            parts.append("the data show no clear number of latents")
        if self.control is not None:
            parts.append(f"control {self.control!r}")
        if indices := np.flatnonzero(self.by_convention).tolist():
            parts.append(f"latents {indices} and their edges depend on a convention")
        if indices := np.flatnonzero(self.undetectable_edges.any(0)).tolist():
            parts.append(f"a missing edge into {indices} is no evidence of independence")
        if summary := self.preprocessing.describe():
            parts.append(summary)
        return f"<{self.info['settings']['method']}: {'; '.join(parts)}>"

    def find_corrupt_cells(self, x: Any) -> Any:
        """Return a mask of the cells that this model treats as missing, sparse if `x` is."""
        rows = self._validate_observations(x)
        if not issparse(rows.x):
            return rows.restore_layout(self.preprocessor.find_corrupt_cells(rows.x))
        if self.preprocessor.reducer:
            return csr_array(rows.shape, dtype=bool)
        masks = map(self.preprocessor.find_corrupt_cells, self._split_rows(rows.x))
        return rows.restore_layout(vstack(list(map(csr_array, masks)), format="csr"))

    def compute_features(self, x: Any) -> np.ndarray:
        """Return what the estimator gets of `x`: standardized features, shape (row, feature)."""
        features = self.preprocessor.transform(self._convert_rows(self._validate_observations(x).x))
        return standardize(features, self.center, self.scale)

    def transform(self, x: Any, env: Any = None, *, layer: str | None = None) -> np.ndarray:
        """Compute the latents.

        Args:
            x: Rows like those of the fit, in any container that `fit` accepts. Named columns are
                aligned, and further ones are ignored. Corrupt cells are imputed from the others.
            env: A label per row, or a column name as in `fit`. If `requires_env`, each must be an
                environment of the fit. Otherwise it is optional, and has no effect.
            layer: The layer of an AnnData, or "X" for its `X`. By default, that of the fit.

        Returns:
            Shape (row, latent).
        """
        rows = self._validate_observations(x, layer, env)
        env = self._encode_env(x, env, rows.shape[0], self.requires_env)
        z, start = np.empty((len(env), len(self.graph))), 0
        for block in self._split_rows(rows.x):
            features, stop = self.preprocessor.transform(block), start + block.shape[0]
            z[start:stop] = self._map_rows(
                self.estimator.encode, len(self.graph), features, env[start:stop]
            )
            start = stop
        return z

    def reconstruct(self, x: Any, env: Any = None, *, layer: str | None = None) -> np.ndarray:
        """Return `x` as decoded from its latents, dense. The arguments are those of `transform`.

        Counts are non-negative, at each row's own library size unless the model fits that too
        (`preprocessing.has_total_feature`). Dropped columns are copied.
        """

        def reconstruct_chunk(chunk: Tensor, chunk_env: Tensor) -> Tensor:
            return self.estimator.decode(self.estimator.encode(chunk, chunk_env))

        rows = self._validate_observations(x, layer, env)
        env = self._encode_env(x, env, rows.shape[0], self.requires_env)
        _validate_output_size(rows.shape)
        x = self._convert_rows(rows.x)
        features = self.preprocessor.transform(x)
        values = self._map_rows(reconstruct_chunk, self.center.size, features, env)
        values = self._restore_scale(values)
        values += self.center
        return rows.restore_layout(self.preprocessor.inverse_transform(values, x))

    def intervene(
        self,
        x: Any,
        env: Any,
        values: Mapping[int, Any],
        *,
        descendants: bool = True,
        layer: str | None = None,
    ) -> np.ndarray:
        """Compute counterfactual observations. Each row keeps its own noise.

        Args:
            x: As in `transform`.
            env: A label per row, or a column name. Each must be an environment of the fit.
            values: For each latent index to set, one number or one per row.
            descendants: Whether descendants follow through the mechanisms.
            layer: As in `transform`.

        Returns:
            Dense floats shaped like `x`, in its units. Dropped columns, corrupt cells and a mask
            are those of `x`. So is the library size of counts, unless the model fits it.
        """
        rows = self._validate_observations(x, layer, env)
        env = self._encode_env(x, env, rows.shape[0], True)
        _validate_output_size(rows.shape)
        x = self._convert_rows(rows.x)
        targets = torch.as_tensor(build_intervention_matrix(values, len(env), len(self.graph)))
        graph, estimator = nx.DiGraph(self.graph & descendants), self.estimator
        affected = {child for latent in values for child in nx.descendants(graph, latent)}
        update_order = [
            latent
            for latent in nx.topological_sort(graph)
            if latent in affected and latent not in values
        ]

        def compute_change(chunk: Tensor, chunk_env: Tensor, chunk_targets: Tensor) -> Tensor:
            z = estimator.encode(chunk, chunk_env)
            location, scale = estimator.compute_location_scale(z, chunk_env)
            noise, target_values = (z - location) / scale, chunk_targets.T[None, ..., None]
            new_z = z.where(target_values.isnan(), target_values)
            for latent in update_order:
                location, scale = estimator.compute_location_scale(new_z, chunk_env)
                new_z[:, latent] = (location + scale * noise)[:, latent]
            # A difference, so that the part of a row that the latents do not explain is kept.
            return estimator.decode(new_z) - estimator.decode(z)

        features = self.preprocessor.transform(x)
        changes = self._map_rows(compute_change, self.center.size, features, env, targets.float())
        result = self.preprocessor.apply_changes(self._restore_scale(changes), features, x)
        return rows.restore_layout(result if features is x else restore_mask(result))

    def save(self, path: str | Path) -> None:
        """Atomically write one safetensors file to `path`. `causalshift.load` reads it."""
        arrays = {name: torch.as_tensor(getattr(self, name)) for name in ARRAY_FIELDS}
        for name, array in self.preprocessor.to_arrays().items():
            arrays[PREPROCESSOR_PREFIX + name] = torch.tensor(array)
        metadata = {
            "environments": self.environments,
            "estimator": self.estimator.get_config(),
            "info": self.info,
            "column_names": self.column_names,
            "layer": self.layer,
        }
        write_model_file(path, self.estimator.state_dict() | arrays, metadata)

    def _find_unconstrained_pairs(self) -> np.ndarray:
        """Return (latent, latent): whether adding a function of i to j gives an equivalent fit."""
        distances = nx.floyd_warshall_numpy(nx.DiGraph(self.graph))  # finite to descendants
        is_cut = self.estimator.get_reference_flags()[0].numpy() & self.graph.any(0)
        return np.isinf(distances.T) & ~is_cut

    def _validate_observations(self, x: Any, layer: str | None = None, env: Any = None) -> _Rows:
        if layer is None and is_anndata(x):
            layer = self.layer
        container = convert_container(x, layer)
        if self.column_names is None:  # otherwise the names select the observations
            container = drop_label_columns(container, (env,))
        container, column_indices = align_columns(container, self.column_names)
        values, column_names = extract_values(container, layer)
        x, retained_mask = (
            validate_observations(values, column_names),
            self.preprocessor.retained_mask,
        )
        is_table = self.center.ndim == 1 and len(retained_mask)  # else the features are x's shape
        input_shape = retained_mask.shape if is_table else self.center.shape
        if x.shape[1:] != input_shape:
            actual, expected = (
                " by ".join(map(str, shape)) for shape in (x.shape[1:], input_shape)
            )
            raise ValueError(f"x has {actual} columns, but the fit had {expected}")
        if is_anndata(container):
            self._validate_counts(x, layer)
        if Modality.from_input_shape(input_shape) is not Modality.IMAGE:
            return _Rows(x, column_indices, x.shape)
        return _Rows(self._convert_pixels(x), None, tuple(np.shape(values)))

    def _validate_counts(self, x: Observations, layer: str | None) -> None:
        """Raise `ValueError` if `x`, the `layer` of an AnnData, has fractions in a count column.

        Scanpy normalizes in place, so the same layer may no longer hold counts. Arrays are exempt,
        because `reconstruct` and `intervene` return expected counts.
        """
        if not (columns := self.preprocessing.count_columns):
            return
        for rows in split_blocks(x.shape[0], max(1, x.size // x.shape[0])):  # stored values
            block = x[rows][:, columns]
            values = block if isinstance(block, np.ndarray) else block.data
            if values.dtype.kind == "f" and (values > np.floor(values)).any():
                raise ValueError(
                    f"the fit had counts, but layer {layer or MAIN_LAYER!r} of x has non-integer "
                    "values, as after normalization. Set layer to the one that holds the counts, "
                    "or pass expected counts as an array"
                )

    def _convert_pixels(self, images: np.ndarray) -> np.ndarray:
        """Return `images`, as uint8 only if the fit's range is that of uint8.

        Raises:
            ValueError: If their range suggests other units than those of the fit.
        """
        low, width = self.center.flat[0], self.scale.flat[0]
        if images.dtype == np.uint8 and (low, width) == (0, MAX_PIXEL_VALUE):
            return images
        minimum, maximum = float(images.min()), float(images.max())
        is_unit_range = 0 <= minimum < maximum <= 1 and width >= MAX_PIXEL_RANGE_RATIO
        if is_unit_range or maximum - minimum > MAX_PIXEL_RANGE_RATIO * width:
            raise ValueError(
                f"x has pixel values from {minimum:g} to {maximum:g}, but the fit had {low:g} to "
                f"{low + width:g}. Convert x to the units of the fit"
            )
        return images.astype(np.float32, copy=False)

    def _encode_env(self, x: Any, env: Any, row_count: int, is_required: bool) -> Tensor:
        """Return the environment index of each row of `x`; unless `is_required`, zeros."""
        if env is None and is_required:
            raise ValueError(
                f"env is required: method {self.info['settings']['method']!r} uses each row's "
                "environment in this call"
            )
        if isinstance(env, str):
            env = resolve_labels(convert_container(x), env, "env")
        if is_required:
            return torch.as_tensor(encode_known_labels(env, self.environments, "env", row_count))
        if env is not None:
            encode_labels(env, "env", row_count)  # a wrong length is still the caller's error
        return torch.zeros(row_count, dtype=torch.long)

    def _convert_rows(self, x: Observations) -> Observations:
        """Return `x` in a form that the preprocessor accepts: sparse only for a reducer."""
        return x if self.preprocessor.reducer else convert_to_dense(x)

    def _split_rows(self, x: Observations) -> Iterator[Observations]:
        """Yield `_convert_rows` of all of `x`, or of blocks of rows if that makes them dense."""
        if self.preprocessor.reducer or not issparse(x):
            yield x
        else:
            yield from (convert_to_dense(x[rows]) for rows in split_blocks(*x.shape))

    @torch.no_grad()
    def _map_rows(
        self, function: Callable[..., Tensor], width: int, x: np.ndarray, *row_values: Tensor
    ) -> np.ndarray:
        """Apply `function` to standardized chunks of features `x`, each row as its own group."""
        chunk_size = min(MAX_CHUNK_ROW_COUNT, MAX_CHUNK_VALUE_COUNT // self.center.size)
        # Preallocated, since concatenating many chunks would fragment the heap.
        result = np.empty((len(x), width), np.float32 if width > MAX_COLUMN_COUNT else float)
        for rows in (slice(start, start + chunk_size) for start in range(0, len(x), chunk_size)):
            if x.dtype == np.uint8:
                chunk = to_unit_range(torch.tensor(x[rows])).flatten(1)
            else:
                chunk = torch.as_tensor(standardize(x[rows], self.center, self.scale))
            output = function(chunk.float().T[..., None], *(values[rows] for values in row_values))
            result[rows] = output[0, ..., 0].T
        return result

    def _restore_scale(self, values: np.ndarray) -> np.ndarray:
        values = values.reshape(-1, *self.scale.shape)
        values *= self.scale
        return values


def _validate_output_size(shape: tuple[int, ...]) -> None:
    """Raise `ValueError` if a dense result of `shape` would exceed `MAX_VALUE_COUNT`."""
    if shape[0] > (max_row_count := MAX_VALUE_COUNT // math.prod(shape[1:])):
        raise ValueError(f"x has {shape[0]:,} rows; the maximum per call is {max_row_count:,}")


def load(path: str | Path) -> Model:
    """Read a model that any release saved.

    Args:
        path: A file written by `Model.save`.

    Returns:
        The model, on the CPU.

    Raises:
        ValueError: If the file is damaged, is no model, or has a newer format.
    """
    state, metadata = read_model_file(path)
    center, scale, strength = (state.pop(name).numpy() for name in ARRAY_FIELDS)
    preprocessor = Preprocessor.from_arrays(
        {
            key.removeprefix(PREPROCESSOR_PREFIX): state.pop(key).numpy()
            for key in list(state)
            if key.startswith(PREPROCESSOR_PREFIX)
        }
    )
    config, info = metadata["estimator"], metadata["info"]
    estimator_class = import_method(info["settings"]["method"]).get_estimator_class(config)
    with torch.random.fork_rng([]):  # constructors sample initial weights
        estimator = estimator_class.from_config(
            config, state, center.shape, Modality.from_input_shape(center.shape)
        )
    estimator.load_state_dict(state, assign=True)
    estimator.requires_grad_(False)
    return Model(
        estimator,
        metadata["environments"],
        center,
        scale,
        strength,
        info,
        preprocessor,
        metadata["column_names"],
        metadata["layer"],
    )
