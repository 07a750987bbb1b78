"""Which latents each environment targets and cuts, and what that identifies."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from causalshift.diagnostics.thresholds import (
    INTERVENTION_NONE,
    INTERVENTION_PERFECT,
    INTERVENTION_SOFT,
    INTERVENTION_UNKNOWN,
    STATUS_INTERVENTIONS_SUFFICE,
    STATUS_NO_GUARANTEE,
    STATUS_UNIDENTIFIABLE,
)
from causalshift.model import Model

THEOREM = (
    "A control and a perfect intervention on each single latent identify linear Gaussian latents "
    "under any smooth invertible mixing (Buchholz et al. 2023)."
)
SINGLE_CUT_CAVEAT = (
    "Where only one environment cuts a latent, that intervention is assumed to be perfect: one "
    "that merely changes its weights would fit equally well."
)
INTERVENTION_SENTENCES = {
    INTERVENTION_NONE: "No environment targets {}.",
    INTERVENTION_SOFT: "Only soft interventions reach {}.",
    INTERVENTION_UNKNOWN: "The interventions on {} are not shown to be perfect.",
}


def format_latents(mask: Iterable[bool]) -> str:
    """Return the names of the latents in `mask` (latent,), such as "z1, z3"."""
    return ", ".join(f"z{index + 1}" for index, is_selected in enumerate(mask) if is_selected)


def list_hint_conflicts(model: Model) -> list[str]:
    """Return `info["hint_conflicts"]`, with the names z1, z2, … in place of zero-based indices."""

    def format_indices(match: re.Match[str]) -> str:
        return ", ".join(f"z{int(index) + 1}" for index in match[1].split(","))

    conflicts = model.info.get("hint_conflicts", [])
    return [re.sub(r"the latents \[([\d, ]+)\]", format_indices, text) for text in conflicts]


@dataclass(frozen=True, eq=False)
class Perturbations:
    """The design that a fit found.

    Attributes:
        model: The fit.
        targets: Boolean (environment, latent): whose mechanism each environment changes.
        cuts: Boolean (environment, latent): which latents each cuts from their parents.
    """

    model: Model
    targets: np.ndarray
    cuts: np.ndarray

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Read `model.info`. If it has no targets or no cuts, that matrix is all false."""
        matrices = np.zeros((2, len(model.environments), len(model.graph)), dtype=bool)
        for matrix, latents in zip(matrices, (model.targets, model.info.get("cuts")), strict=True):
            for row, label in zip(matrix, model.environments, strict=True):
                row[(latents or {}).get(label, [])] = True
        return cls(model, *matrices)

    @property
    def is_shared(self) -> bool:
        """Whether the mechanisms are shared, and each environment changes few."""
        return self.model.info.get("prior") == "shared"

    @property
    def single_targets(self) -> np.ndarray:
        """`targets`, without the environments that have several."""
        return self.targets & (self.targets.sum(1, keepdims=True) == 1)

    def classify_interventions(self) -> np.ndarray:
        """Return the strongest kind of intervention on each latent, shape (latent,).

        Without a parent in the graph, a soft intervention is indistinguishable from a perfect one,
        unless the latent cannot have a parent.
        """
        return np.select(
            [~self.targets.any(0), ~self.model.by_convention, self.model.graph.any(0)],
            [INTERVENTION_NONE, INTERVENTION_PERFECT, INTERVENTION_SOFT],
            INTERVENTION_UNKNOWN,
        )

    def list_unmet_conditions(self) -> list[str]:
        """Return a sentence for each condition of `THEOREM` that the fit does not show."""
        kinds = self.classify_interventions()
        sentences = [
            sentence.format(format_latents(kinds == kind))
            for kind, sentence in INTERVENTION_SENTENCES.items()
            if kind in kinds
        ]
        has_parents = self.model.graph.any(0)
        is_isolated = (self.single_targets & (self.cuts | ~has_parents)).any(0)
        if names := format_latents((kinds == INTERVENTION_PERFECT) & ~is_isolated):
            sentences.append(f"Every perfect intervention on {names} has another target too.")
        mechanism, noise = self.model.info["mechanism"], self.model.info["noise"]
        if (mechanism, noise) != ("linear", "gaussian"):
            sentences.append(f"The fit has {mechanism} mechanisms and {noise.capitalize()} noise.")
        return sentences

    def classify_identifiability(self, noises_fit: bool = True) -> str:
        """Return the verdict under the shared prior, given whether every noise fits the model."""
        if not self.targets.any():
            return STATUS_UNIDENTIFIABLE
        if noises_fit and not self.list_unmet_conditions():
            return STATUS_INTERVENTIONS_SUFFICE
        return STATUS_NO_GUARANTEE

    def describe(self) -> str:
        """Return the evidence for `classify_identifiability`."""
        if not self.targets.any():
            return "No environment is shown to change any latent."
        control = "a control" if self.model.control is None else f"control {self.model.control!r}"
        summary = (
            f"Relative to {control}, the environments target {self.targets.any(0).sum()} of "
            f"{len(self.model.graph)} latents, and cut {self.cuts.any(0).sum()} from their parents."
        )
        sentences = [summary, THEOREM, *self.list_unmet_conditions()]
        if (self.cuts.sum(0) == 1).any():
            sentences.append(SINGLE_CUT_CAVEAT)
        conflicts = list_hint_conflicts(self.model)
        return " ".join([*sentences, *(f"A hint may be wrong: {text}." for text in conflicts)])

    def build_table(self) -> pd.DataFrame:
        """Return `Assessment.targets`."""
        labels, info = self.model.environments, self.model.info
        unused_references = info.get("unused_reference", {})
        return pd.DataFrame(
            {
                "environment": labels,
                "control": [label == self.model.control for label in labels],
                "targets": list(map(format_latents, self.targets)),
                "cuts": list(map(format_latents, self.cuts)),
                "reference": np.isin(labels, info.get("reference", [])),
                "unused_reference": [unused_references.get(label, "") for label in labels],
            }
        )
