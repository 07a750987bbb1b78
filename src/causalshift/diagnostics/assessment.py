"""A fit, its replicates, and which of its results they support."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from causalshift.diagnostics.advice import list_next_steps
from causalshift.diagnostics.agreement import compute_agreement
from causalshift.diagnostics.diversity import estimate_rank
from causalshift.diagnostics.likelihood import compute_log_likelihood
from causalshift.diagnostics.perturbations import Perturbations, format_latents
from causalshift.diagnostics.replicate_names import (
    DEFAULT_REPEAT_COUNT,
    MAIN_FIT,
    RESAMPLE,
    RESTART,
    list_replicate_names,
)
from causalshift.diagnostics.replicates import Study
from causalshift.diagnostics.residuals import (
    compute_ks_critical_values,
    compute_ks_statistics,
    compute_noises,
    estimate_dependence,
)
from causalshift.diagnostics.thresholds import (
    MAX_DEPENDENCE,
    MAX_MISFIT,
    MIN_EDGE_FREQUENCY,
    MIN_STABLE_CORRELATION,
    STATUS_IDENTIFIABLE,
    STATUS_INTERVENTIONS_SUFFICE,
    STATUS_NO_GUARANTEE,
    STATUS_REPLICATES_ONLY,
    STATUS_STABLE,
    STATUS_UNIDENTIFIABLE,
    STATUS_UNSTABLE,
    classify_identifiability,
)
from causalshift.discovery.strength import estimate_edge_strengths
from causalshift.model import Model
from causalshift.optim.sampling import EnvironmentBatchSampler, create_validation_mask
from causalshift.utils.rng import fork_seeded_rng
from causalshift.validation import encode_known_labels


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """A fit and its diagnostics. Latents are named z1, z2, … in the order of `model.transform`.

    Attributes:
        model: The main fit.
        directions: The number of directions in which the environments' noises differ.
        latents: A row per latent: its agreement, goodness of fit, identification and status.
        edges: A row per edge: its strength, agreement and status.
        strengths: A row per edge and environment.
        counts: The validation likelihood for each number of latents.
        targets: A row per environment: whether it is the control or a reference, and the latents
            that it changes and cuts from their parents.
    """

    model: Model
    directions: int
    latents: pd.DataFrame
    edges: pd.DataFrame
    strengths: pd.DataFrame
    counts: pd.DataFrame
    targets: pd.DataFrame

    @property
    def verdict(self) -> str:
        """Whether the environments are diverse enough to identify the latents."""
        return _classify_fit(self.model, self.directions, all(self.latents["noise_fits"]))

    def describe_verdict(self) -> str:
        """Return the verdict, its evidence and its consequence."""
        count, environment_count = len(self.latents), len(self.model.environments)
        evidence = (
            f"{count} latents need {2 * count + 1} environments whose noises differ in {2 * count} "
            f"directions. These {environment_count} differ in {self.directions}."
        )
        if (perturbations := Perturbations.from_model(self.model)).is_shared:
            evidence = perturbations.describe()
        if rejected := self.latents["latent"][~self.latents["noise_fits"]].tolist():
            evidence += f" The noise of {', '.join(rejected)} does not fit the model."
        consequences = {
            STATUS_IDENTIFIABLE: "",
            STATUS_INTERVENTIONS_SUFFICE: "",
            STATUS_NO_GUARANTEE: " The theorems do not apply; the latents may still be right.",
            STATUS_UNIDENTIFIABLE: " The latents are arbitrary, so no edge is reported.",
        }
        return f"{self.verdict.capitalize()}. {evidence}{consequences[self.verdict]}"

    def list_caveats(self) -> list[str]:
        """Return a paragraph for each limitation that agreement between fits cannot reveal."""
        model, caveats = self.model, []
        if self.verdict != STATUS_UNIDENTIFIABLE:
            if names := format_latents(model.by_convention):
                caveats.append(
                    f"Identified only by convention: {names}. No environment is shown to cut such "
                    "a latent from its parents, so it is known only up to a function of them, and "
                    "so are the edges into it. Every fit shares this bias, even if it is stable."
                )
            if names := format_latents(model.undetectable_edges.any(0)):
                caveats.append(
                    f"A missing edge into {names} is no evidence of independence: an edge that no "
                    "environment changes would not be found. possible_parents lists these pairs."
                )
        if (estimate := model.info.get("latent_estimate")) and not estimate["is_clear"]:
            caveats.append(estimate["statement"])
        reasons = model.info.get("unused_reference", {})
        return caveats + [
            f"Reference {label!r} is not used: {reason.removesuffix('.')}."
            for label, reason in reasons.items()
        ]

    def list_next_steps(self) -> list[str]:
        """Return a paragraph of remedies for each unfavourable verdict or status."""
        return list_next_steps(self.model, self.verdict, self.latents, self.edges, self.counts)

    def __repr__(self) -> str:
        steps = (f"To try: {step}" for step in self.list_next_steps())
        return "\n".join([self.describe_verdict(), *self.list_caveats(), *steps])


def _classify_fit(model: Model, rank: int, noises_fit: bool = True) -> str:
    """Return the verdict for the prior of `model`. `rank` is `Assessment.directions`."""
    if (perturbations := Perturbations.from_model(model)).is_shared:
        return perturbations.classify_identifiability(noises_fit)
    return classify_identifiability(rank, len(model.graph), noises_fit)


def _build_identification_columns(model: Model) -> dict[str, Any]:
    """Return the columns of `Assessment.latents` that say what the design identifies."""
    columns: dict[str, Any] = {}
    if target_names := model.info.get("target_names"):
        names = {latent: name for name, latent in target_names.items()}
        columns["name"] = [names.get(latent, "") for latent in range(len(model.graph))]
    if (perturbations := Perturbations.from_model(model)).is_shared:
        columns["intervention"] = perturbations.classify_interventions()
    return columns | {
        "by_convention": model.by_convention,
        "possible_parents": list(map(format_latents, model.undetectable_edges.T)),
    }


def _build_edge_table(
    model: Model, latents: pd.DataFrame, edge_frequencies: dict[str, np.ndarray]
) -> pd.DataFrame:
    """List the main fit's edges, and those that it lacks but most replicates have."""
    mean_frequency = np.mean(list(edge_frequencies.values()), 0)
    is_identifiable = (latents["status"] != STATUS_UNIDENTIFIABLE).all()
    parents, children = edges = np.nonzero((model.graph | (mean_frequency > 0.5)) & is_identifiable)
    names = latents["latent"].to_numpy()
    is_latent_stable = (latents["status"] == STATUS_STABLE).to_numpy()
    is_stable = (
        (mean_frequency[edges] >= MIN_EDGE_FREQUENCY)
        & is_latent_stable[parents]
        & is_latent_stable[children]
    )
    return pd.DataFrame(
        {
            "parent": names[parents],
            "child": names[children],
            "strength": model.strength[edges].astype(float),
            **{f"{prefix}_agreement": value[edges] for prefix, value in edge_frequencies.items()},
            "by_convention": model.by_convention[children],
            "status": np.select(
                [~model.graph[edges], is_stable],
                [STATUS_REPLICATES_ONLY, STATUS_STABLE],
                STATUS_UNSTABLE,
            ),
        }
    )


def _build_strength_table(
    model: Model, edges: pd.DataFrame, z: np.ndarray, env: np.ndarray
) -> pd.DataFrame:
    sampler = EnvironmentBatchSampler(torch.tensor(z).float(), env)
    with fork_seeded_rng(0, sampler.x.device):
        strengths = estimate_edge_strengths(
            lambda latents, _: latents[None], model.estimator.compute_effect, sampler
        ).by_environment.numpy()
    edges = edges[edges["status"] != STATUS_REPLICATES_ONLY]
    parents, children = (
        edges[column].map(lambda name: int(name[1:]) - 1).to_numpy(int)
        for column in ("parent", "child")
    )
    table = edges[["parent", "child", "by_convention"]].merge(
        pd.Series(model.environments, name="environment"), how="cross"
    )
    return table.assign(strength=strengths[parents, children].ravel().astype(float))


def compare_replicates(study: Study, models: Mapping[str, Model]) -> Assessment:
    """Assess the main fit of `study` against the other `models`, keyed by replicate name."""
    model, x, labels = models[MAIN_FIT], study.x, study.env
    z, env = model.transform(x, labels), encode_known_labels(labels, model.environments, "env")
    validation_mask = create_validation_mask(
        env, study.inputs.groups, model.info["settings"]["seed"]
    )
    noise = compute_noises(model, z, env)
    rank = estimate_rank(noise, env)
    correlations, edge_frequencies = {}, {}
    for prefix in (RESTART, RESAMPLE):
        replicates = [replicate for name, replicate in models.items() if name.startswith(prefix)]
        correlations[prefix], edge_frequencies[prefix] = compute_agreement(z, replicates, x, labels)
    is_stable = np.min(list(correlations.values()), 0) >= MIN_STABLE_CORRELATION
    is_identifiable = _classify_fit(model, rank) != STATUS_UNIDENTIFIABLE
    ks_statistics = compute_ks_statistics(model, z[validation_mask], env[validation_mask])
    max_ks_statistic = MAX_MISFIT + compute_ks_critical_values(noise, env, validation_mask)
    dependence = estimate_dependence(noise, env, validation_mask)
    latents = pd.DataFrame(
        {
            "latent": [f"z{index + 1}" for index in range(study.latent_count)],
            **{f"{prefix}_agreement": values for prefix, values in correlations.items()},
            "misfit": ks_statistics,
            "dependence": dependence,
            "noise_fits": ~(ks_statistics > max_ks_statistic) & (dependence <= MAX_DEPENDENCE),
            **_build_identification_columns(model),
            "status": np.where(is_stable, STATUS_STABLE, STATUS_UNSTABLE)
            if is_identifiable
            else STATUS_UNIDENTIFIABLE,
        }
    )
    edges = _build_edge_table(model, latents, edge_frequencies)
    likelihoods = [
        (len(replicate.graph), compute_log_likelihood(replicate, x, labels, validation_mask))
        for name, replicate in models.items()
        if not name.startswith((RESTART, RESAMPLE))
    ]
    counts = pd.DataFrame(sorted(likelihoods), columns=["latents", "log_likelihood"])
    strengths = _build_strength_table(model, edges, z, env)
    targets = Perturbations.from_model(model).build_table()
    return Assessment(model, rank, latents, edges, strengths, counts, targets)


def assess_study(
    study: Study,
    repeat_count: int = DEFAULT_REPEAT_COUNT,
    counts: list[int] | None = None,
    checkpoint_prefix: str | Path | None = None,
) -> Assessment:
    """Fit the replicates of `study` one after another, and compare them.

    Args:
        study: The data and the options of the fits.
        repeat_count: As in `list_replicate_names`.
        counts: As in `list_replicate_names`.
        checkpoint_prefix: The prefix of a checkpoint file per fit, or None.
    """
    models: dict[str, Model] = {}
    names = list_replicate_names(study.latent_count, repeat_count, counts)
    for number, name in enumerate(names, 1):
        # Not a bar: in a notebook, a nested bar prints a new line at every update.
        if study.options.get("progress", True):
            print(f"fit {number} of {len(names)}: {name}", file=sys.stderr)
        checkpoint = checkpoint_prefix and f"{checkpoint_prefix}.{name}"
        if model := study.fit_replicate(name, models.get(MAIN_FIT), checkpoint=checkpoint):
            models[name] = model
    return compare_replicates(study, models)
