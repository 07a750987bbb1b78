"""What a method implements, what it receives and what it returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
from torch import Tensor, nn

from causalshift.config import FitConfig, Modality
from causalshift.discovery.hints import DesignHints
from causalshift.optim.checkpoint import Checkpointer
from causalshift.optim.loop import Stage
from causalshift.optim.sampling import EnvironmentBatchSampler
from causalshift.utils.temporal import INDEPENDENT_ROWS, TemporalDependence

MIN_STEP_COUNT = 2


class Estimator(nn.Module, ABC):
    """A fitted model of one restart. `utils/batch.py` defines the shapes of x, z and env."""

    @classmethod
    @abstractmethod
    def from_config(
        cls,
        config: dict[str, Any],
        state: dict[str, Tensor],
        input_shape: tuple[int, ...],
        modality: Modality,
    ) -> Self:
        """Build an estimator into which a saved state can be loaded.

        Args:
            config: What `get_config` returned.
            state: The saved state dict, for its shapes.
            input_shape: The shape of one row of x.
            modality: What a row of x is.
        """

    @abstractmethod
    def get_config(self) -> dict[str, Any]:
        """Return the JSON-serializable values that `from_config` needs."""

    @abstractmethod
    def encode(self, x: Tensor, env: Tensor) -> Tensor:
        """Map standardized `x` in the environments `env` to z."""

    @abstractmethod
    def decode(self, z: Tensor) -> Tensor:
        """Map `z` to x (1, column, environment, row). No decoder sees the environment."""

    @abstractmethod
    def compute_location_scale(self, z: Tensor, env: Tensor) -> tuple[Tensor, Tensor]:
        """Return `(location, scale)` in `env`, such that `z = location + scale * noise`."""

    @abstractmethod
    def get_reference_flags(self) -> Tensor:
        """Return (1, latent): whether a reference environment constrains each latent."""

    @property
    def encoder_uses_environment(self) -> bool:
        """Whether the result of `encode` depends on `env`."""
        return True

    def compute_effect(self, z: Tensor, env: Tensor) -> Tensor:
        """Return the location of each latent of `z` given its parents in `env`, shaped like z."""
        return self.compute_location_scale(z, env)[0]

    def compute_noise_cdf(self, z: Tensor, env: Tensor) -> Tensor | None:
        """Diagnostics hook: the fitted CDF at each noise of `z` in `env`, or None if unknown."""
        return None

    def compute_projection_log_det(self, x: Tensor) -> Tensor | None:
        """Diagnostics hook, for estimators whose validation loss is of a projection of x.

        Returns:
            ½ log det(JᵀJ) of the decoder from that projection to `x`, shape (environment, row).
            None means that the validation loss is of all columns.
        """
        return None


@dataclass(frozen=True)
class FitContext:
    """Everything that a method receives. It holds no ground truth.

    Attributes:
        x: Shape (row, column): standardized floats, or uint8 pixels.
        input_shape: The shape of one row before flattening.
        modality: What a row is.
        env: The environment index of each row, from 0.
        validation_mask: True for the rows that select among restarts and models.
        reference_indices: The environments in which one latent has no parents.
        config: The user's settings.
        checkpointer: To be passed to every training stage.
        initial_subspace: Orthonormal (column, latent) directions along which networks start.
            None means the principal axes.
        series: Each row's time series, if these are not the environments.
        hints: The control and the targets, as far as the user has named them.
    """

    x: Tensor
    input_shape: tuple[int, ...]
    modality: Modality
    env: np.ndarray
    validation_mask: np.ndarray
    reference_indices: list[int]
    config: FitConfig
    checkpointer: Checkpointer
    initial_subspace: Tensor | None = None
    series: np.ndarray | None = None
    hints: DesignHints = field(default_factory=DesignHints)

    @property
    def latent_count(self) -> int:
        """The number of latents to recover."""
        return self.config.latents

    @property
    def uses_early_stopping(self) -> bool:
        """True for keypoints: successive frames are so correlated that a model soon overfits."""
        return self.modality is Modality.KEYPOINTS

    def create_samplers(
        self, x: Tensor, dependence: TemporalDependence = INDEPENDENT_ROWS
    ) -> tuple[EnvironmentBatchSampler, EnvironmentBatchSampler]:
        """Return training and validation samplers of `x` (row, column), with `dependence`."""
        return (
            EnvironmentBatchSampler(x, self.env, ~self.validation_mask, dependence, self.series),
            EnvironmentBatchSampler(x, self.env, self.validation_mask, dependence, self.series),
        )

    def scale_step_count(self, step_count: int) -> int:
        """Return `step_count` multiplied by the user's `effort`."""
        return max(MIN_STEP_COUNT, round(step_count * self.config.effort))

    def scale_stage[S: Stage](self, stage: S) -> S:
        """Return `stage` with its step count multiplied by the user's `effort`."""
        return replace(stage, step_count=self.scale_step_count(stage.step_count))

    def replace_config(self, **changes: Any) -> FitContext:
        """Return a copy in which the fields `changes` of `config` are replaced."""
        return replace(self, config=replace(self.config, **changes))

    def replace_vectors(self, x: Tensor, initial_subspace: Tensor | None = None) -> FitContext:
        """Return a copy for the vectors `x` (row, column), with `initial_subspace`."""
        return replace(
            self,
            x=x,
            input_shape=x.shape[1:],
            modality=Modality.VECTOR,
            initial_subspace=initial_subspace,
        )


@dataclass(frozen=True)
class TrainingResult:
    """What a method returns.

    Attributes:
        estimator: The selected restart.
        mechanism: The mechanism family that it uses.
        noise_family: The noise family that it uses.
        validation_loss: Its objective per validation row. Lower is better.
        diverged_count: The number of restarts dropped for a non-finite loss.
        details: Further JSON-serializable entries of `Model.info`.
        reference_mask: Boolean (latent, environment): where a latent is cut from its parents.
            None means that the method does not use references.
        changes: A `Change` for each (latent, environment), if the prior has them.
    """

    estimator: Estimator
    mechanism: str
    noise_family: str
    validation_loss: float
    diverged_count: int
    details: dict[str, Any] = field(default_factory=dict)
    reference_mask: Tensor | None = None
    changes: Tensor | None = None


class MethodModule(Protocol):
    """The functions of the module that a `MethodSpec` names."""

    def fit_estimator(self, context: FitContext) -> TrainingResult:
        """Train on `context`, and return the result."""
        ...

    def get_estimator_class(self, config: dict[str, Any]) -> type[Estimator]:
        """Return the class that loads a saved estimator whose `get_config` gave `config`."""
        ...
