"""What to try next, for each unfavourable verdict or status of an assessment."""

from collections.abc import Iterator

import pandas as pd

from causalshift.diagnostics.perturbations import Perturbations, format_latents, list_hint_conflicts
from causalshift.diagnostics.thresholds import (
    INTERVENTION_NONE,
    INTERVENTION_PERFECT,
    MIN_LIKELIHOOD_GAIN,
    STATUS_NO_GUARANTEE,
    STATUS_STABLE,
    STATUS_UNIDENTIFIABLE,
    STATUS_UNSTABLE,
)
from causalshift.model import Model


def list_next_steps(
    model: Model, verdict: str, latents: pd.DataFrame, edges: pd.DataFrame, counts: pd.DataFrame
) -> list[str]:
    """Return a paragraph per problem. The arguments are the attributes of an `Assessment`."""
    if verdict == STATUS_UNIDENTIFIABLE:
        return [
            "The environments differ too little. Check that env names the right column, and that "
            "no earlier batch correction or per-environment scaling removed their differences. "
            "Then lower latents, or add environments that change other mechanisms."
        ]
    return [
        *(_advise_on_design(model) if verdict == STATUS_NO_GUARANTEE else ()),
        *_advise_on_statuses(model, latents, edges),
        *_advise_on_latent_count(len(latents), counts),
    ]


def _advise_on_design(model: Model) -> Iterator[str]:
    latent_count, environment_count = len(model.graph), len(model.environments)
    perturbations = Perturbations.from_model(model)
    if not perturbations.is_shared:
        if environment_count <= 2 * latent_count:
            yield (
                f"{environment_count} environments are too few for a guarantee on {latent_count} "
                f"latents. Add {2 * latent_count + 1 - environment_count} more, or lower latents."
            )
        else:
            yield (
                "For a guarantee, the environments must change both the mean and the variance of "
                "every noise. Lower latents or add such environments; meanwhile, rely only on the "
                "latents that are stable."
            )
        return
    kinds = perturbations.classify_interventions()
    if names := format_latents(kinds == INTERVENTION_NONE):
        yield f"No environment targets {names}. Lower latents, or add a perturbation of each."
    is_isolated = perturbations.single_targets.any(0) & (kinds == INTERVENTION_PERFECT)
    if names := format_latents(~is_isolated & (kinds != INTERVENTION_NONE)):
        yield (
            f"No perfect intervention on a single latent is shown for {names}. Add a complete "
            "knockout of each, and name what you know of the design with control and targets."
        )
    if (model.info["mechanism"], model.info["noise"]) != ("linear", "gaussian"):
        yield (
            "The guarantee covers linear Gaussian latents. Fit again with mechanism linear and "
            "noise gaussian, and check whether the latents stay the same."
        )


def _advise_on_statuses(model: Model, latents: pd.DataFrame, edges: pd.DataFrame) -> Iterator[str]:
    if names := format_latents(~latents["noise_fits"]):
        yield (
            f"The noise of {names} does not fit. Take the logarithm of skewed columns, split "
            "environments that mix subpopulations, or try another number of latents."
        )
    if names := format_latents(latents["status"] == STATUS_UNSTABLE):
        yield (
            f"Other fits do not reproduce {names}: do not interpret these alone. Lower latents, or "
            "raise effort if the restart agreement is low. If only the resample agreement is low, "
            "more rows or repeats of each perturbation are needed."
        )
    if unstable_count := (edges["status"] != STATUS_STABLE).sum():
        yield (
            f"{unstable_count} of {len(edges)} listed edges are not stable. Raise repeats to "
            "measure their frequency, and test those that matter by perturbing the parent."
        )
    if model.by_convention.any() and not Perturbations.from_model(model).is_shared:
        yield (
            f"To identify {format_latents(model.by_convention)} without the convention, add an "
            "environment that cuts each from its parents, and list it under reference."
        )
    if conflicts := list_hint_conflicts(model):
        yield f"Check control and targets, or fit without them: {'; '.join(conflicts)}."


def _advise_on_latent_count(latent_count: int, counts: pd.DataFrame) -> Iterator[str]:
    likelihoods = counts.set_index("latents")["log_likelihood"]
    gains = likelihoods - likelihoods[latent_count]
    fewer_gains = gains[gains.index < latent_count]
    if gains.max() > MIN_LIKELIHOOD_GAIN:
        yield (
            f"The held-out likelihood is higher with {gains.idxmax()} latents, by "
            f"{gains.max():.2f} per row. Try that number, and compare the stability."
        )
    elif len(fewer_gains) and fewer_gains.max() > 0:
        yield f"{fewer_gains.idxmax()} latents fit the held-out rows as well. Try that number."
