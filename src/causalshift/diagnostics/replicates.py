"""The fits behind an assessment: other seeds, resamples and other latent counts."""

import warnings
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from causalshift.api import fit_inputs
from causalshift.config import SEED_COUNT, FitConfig, Modality
from causalshift.diagnostics.replicate_names import MAIN_FIT, RESAMPLE, RESTART, parse_latent_count
from causalshift.diagnostics.resampling import resample_inputs
from causalshift.errors import Diverged, HintConflictWarning, UnusedReferenceWarning
from causalshift.model import Model
from causalshift.observations import Observations
from causalshift.validation import (
    ValidatedInputs,
    list_distinct_names,
    prepare_inputs,
    restore_mask,
    validate_latent_count,
    validate_rank,
)

SETTING_NAMES = {setting.name for setting in fields(FitConfig)}


@dataclass(frozen=True, eq=False)
class Study:
    """Validated data and `fit` options, from which every replicate is fitted.

    The preprocessing is decided once, so that every replicate sees the same columns.

    Attributes:
        inputs: The preprocessed data, without the rows that the preprocessing excludes.
        row_indices: The index of each row of `inputs` in the user's x, shape (row,).
        options: The keywords of `fit` that are not data.
    """

    inputs: ValidatedInputs
    row_indices: np.ndarray
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def latent_count(self) -> int:
        """The number of latents of the main fit, as given or estimated."""
        return self.inputs.latent_count

    @property
    def input_row_count(self) -> int:
        """The number of rows of the user's x, including those that the preprocessing excludes."""
        return len(self.row_indices) + len(self.inputs.preprocessor.report.excluded_rows)

    @property
    def column_names(self) -> list[str]:
        """The name of each column of `x`. Columns without names are x1, x2, …"""
        default_names = [f"x{index + 1}" for index in range(self.inputs.x.shape[1])]
        return self.inputs.column_names or default_names

    @property
    def x(self) -> Observations:
        """Shape (row, column), in the user's units. It is masked or sparse if the user's was."""
        return restore_mask(self.inputs.x)

    @property
    def env(self) -> np.ndarray:
        """Each row's label, as text."""
        return np.array(self.inputs.environments)[self.inputs.env]

    def fit_replicate(
        self, name: str, main_model: Model | None = None, **options: Any
    ) -> Model | None:
        """Fit one replicate.

        Args:
            name: One of `list_replicate_names`.
            main_model: The main fit, from which a resample takes the control and the targets.
            options: Keywords of `fit` that replace the study's.

        Returns:
            The model; or None for another latent count that the data do not support, or that
            diverges. Any other failure raises, since omitting it would overstate agreement.
        """
        prefix, _, suffix = name.partition("-")
        seed = self.options.get("seed", 0)
        if prefix in (RESTART, RESAMPLE):
            seed = (seed + 2 * int(suffix) + (prefix == RESAMPLE)) % SEED_COUNT
        inputs = self.inputs
        if prefix == RESAMPLE:
            inputs = resample_inputs(inputs, self.latent_count, seed, main_model)
        other_count = parse_latent_count(name, self.latent_count)
        if other_count is not None and not self._is_comparable_count(other_count):
            return None
        latent_count = other_count or self.latent_count
        if latent_count < len(list_distinct_names(inputs.target_names)):
            inputs = replace(inputs, target_names={})
        options = self.options | options | {"seed": seed}
        settings = {key: options.pop(key) for key in options.keys() & SETTING_NAMES}
        try:
            with warnings.catch_warnings():
                if name != MAIN_FIT:
                    warnings.simplefilter("ignore", UnusedReferenceWarning)
                    warnings.simplefilter("ignore", HintConflictWarning)
                return fit_inputs(inputs, FitConfig(latent_count, **settings), **options)
        except Diverged:
            if other_count is None:
                raise
            return None

    def _is_comparable_count(self, latent_count: int) -> bool:
        try:
            validate_latent_count(latent_count)
            validate_rank(latent_count, self.inputs)
        except ValueError:
            return False
        return latent_count != self.latent_count


def _shuffle_if_sorted(inputs: ValidatedInputs) -> np.ndarray | None:
    """Return row indices that shuffle each environment, if a retained column is sorted in all.

    Contiguous blocks estimate sampling error, which they cannot do on sorted rows. A clock is not
    retained, so a recording keeps its order.
    """
    if issparse(inputs.x):
        return None
    env, grouped_indices = inputs.env, np.argsort(inputs.env, kind="stable")
    x = inputs.x[np.ix_(grouped_indices, inputs.preprocessor.retained_mask)]
    differences = np.diff(x, axis=0)[np.diff(env[grouped_indices]) == 0]
    if ((differences > 0).any(0) == (differences < 0).any(0)).all():
        return None
    order = np.empty_like(grouped_indices)
    order[grouped_indices] = np.lexsort([np.random.default_rng(0).random(len(env)), env])
    return order


def create_study(
    x: Any,
    env: Any,
    latent_count: int | str,
    groups: Any = None,
    reference: Any = None,
    control: Any = None,
    targets: Any = None,
    layer: str | None = None,
    column_names: list[str] | None = None,
    **options: Any,
) -> Study:
    """Validate the arguments of `assess`.

    Args:
        x: Shape (row, column), in any container that `fit` accepts.
        env: A label per row, or a column name.
        latent_count: The number of latents, or "auto".
        groups: A label per row, or None.
        reference: Labels of reference environments, or None.
        control: The label of the unperturbed environment, or None.
        targets: The names of the perturbed latents by environment label, or None.
        layer: The layer of an AnnData, or None.
        column_names: The names of the columns of an `x` that has none, or None.
        options: Further keywords of `fit`.

    Returns:
        The study.
    """
    inputs = prepare_inputs(
        x,
        env,
        latent_count,
        reference,
        groups,
        control,
        targets,
        layer=layer,
        column_names=column_names,
        progress=options.get("progress", True),
    )
    if inputs.modality is not Modality.VECTOR:
        raise ValueError(f"assess takes x of the shape (rows, columns), not {inputs.x.shape}")
    excluded_rows = inputs.preprocessor.report.excluded_rows
    row_indices = np.delete(np.arange(len(inputs.env) + len(excluded_rows)), excluded_rows)
    if (order := _shuffle_if_sorted(inputs)) is not None:
        inputs, row_indices = inputs.select_rows(order), row_indices[order]
    return Study(inputs, row_indices, options)
