"""The settings of a fit, and the modalities of its input. Imports no torch."""

import math
from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral, Real
from typing import Any, Final

from causalshift.method_registry import get_method_spec

AUTO_LATENTS: Final = "auto"
MAIN_LAYER = "X"  # the value of `layer` that selects `AnnData.X`
RAW_LAYER = "raw"  # selects `AnnData.raw.X`, unless a layer has this name
DEFAULT_METHOD = "flow"
DEFAULT_RECIPE = "improved"
SEED_COUNT = 2**32


class Modality(StrEnum):
    """What a row of `x` is. It selects the networks and the scaling."""

    VECTOR = "vector"  # (column_count,)
    KEYPOINTS = "keypoints"  # (point_count, 2 or 3)
    IMAGE = "image"  # (height, width, channel_count)

    @classmethod
    def from_input_shape(cls, input_shape: tuple[int, ...]) -> Modality:
        """Return the modality that `fit` documents for rows of the shape `input_shape`."""
        return {1: cls.VECTOR, 2: cls.KEYPOINTS, 3: cls.IMAGE}[len(input_shape)]


@dataclass(frozen=True)
class FitConfig:
    """The arguments of `causalshift.fit` that are not data, under the same names.

    The field names are also the keys of `Model.info["settings"]`.

    Raises:
        ValueError: If a value is out of range, or `method` does not accept it.
    """

    latents: int
    method: str = DEFAULT_METHOD
    recipe: str = DEFAULT_RECIPE
    mechanism: str = "auto"
    noise: str = "auto"
    seed: int = 0
    effort: float = 1.0
    epochs: int | None = None

    def __post_init__(self) -> None:
        spec = get_method_spec(self.method)
        self._require_choice("recipe", spec.recipes or (DEFAULT_RECIPE,))
        self._require_choice("mechanism", ("auto", *spec.mechanisms))
        self._require_choice("noise", ("auto", *spec.noises))
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < SEED_COUNT):
            raise ValueError(f"seed must be an integer from 0 to 2**32 - 1, not {self.seed!r}")
        if not (isinstance(self.effort, Real) and 0 < self.effort < math.inf):
            raise ValueError(f"effort must be a positive number, not {self.effort!r}")
        if self.epochs is not None and not spec.supports_epochs:
            raise ValueError(f"method {self.method!r} does not accept epochs; use effort")
        if self.epochs is not None and not (isinstance(self.epochs, Integral) and self.epochs > 0):
            raise ValueError(f"epochs must be a positive integer, not {self.epochs!r}")
        # NumPy scalars are not JSON serializable.
        casts: dict[str, Any] = {"latents": int, "seed": int, "effort": float, "epochs": int}
        for name, cast in casts.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, cast(value))

    def _require_choice(self, name: str, choices: tuple[str, ...]) -> None:
        if (value := getattr(self, name)) not in choices:
            raise ValueError(
                f"{name} must be one of {', '.join(choices)} for method {self.method!r}, "
                f"not {value!r}"
            )
