"""One rule per `kind` of claim: the conditions that must all hold, each with a value per seed.

Every rule has the same arguments:
    subject: The rows of a score table that the claim's `of` selects.
    baseline: The rows that its `against` selects. It may be empty.
    claim: The claim's entry in the config, with defaults for `score` and `against`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causalshift.evaluation.intervals import Interval, compute_binomial_interval, compute_t_interval
from causalshift.evaluation.motion import has_limb_edge
from causalshift.evaluation.objects import (
    MIN_RELATIVE_CHANGE,
    compute_invariance,
    compute_min_descendant_change,
)
from causalshift.evaluation.tables import DATASET_KEY_COLUMNS, get_latent_array

type Claim = dict[str, Any]
type FitScore = Callable[[pd.Series], Any]

MIN_RECOVERED_CORRELATION = 0.9  # a latent counts as recovered from this correlation
MIN_CORRELATION_DROP = 0.1  # of a latent that is not identifiable, relative to the control
MAX_RELATIVE_SHD = 0.25  # relative to the SHD of the empty graph
PUBLISHED_VALUE_TOLERANCES = {"mpc": 0.02, "first_correlation": 0.02, "shd": 1.0}
# The values of a claim's `score` that are not columns of a score table.
DERIVED_SCORES: dict[str, FitScore] = {
    "first_correlation": lambda fit: fit["correlations"][0],
    "stillness": compute_invariance,
}


class Condition(NamedTuple):
    """The requirement that the mean of `values` has `relation` to `bound`.

    Attributes:
        name: What was measured, as the verdict table prints it.
        values: One value per seed, indexed by seed. The data sets of a seed can share their
            latents, so they are averaged, and only seeds count as independent.
        relation: A key of `relations.RELATIONS`.
        bound: The right-hand side of the relation.
        compute_interval: Returns the confidence interval of the mean of `values`.
    """

    name: str
    values: pd.Series
    relation: str
    bound: float
    compute_interval: Callable[[pd.Series], Interval] = compute_t_interval


def _compute_scores(fits: pd.DataFrame, score: str | FitScore) -> pd.Series:
    """Return `score` for each of `fits`, indexed by data set and seed."""
    score = DERIVED_SCORES.get(score, score) if isinstance(score, str) else score
    values = fits[score] if isinstance(score, str) else fits.apply(score, axis=1)
    index = pd.MultiIndex.from_frame(fits[[*DATASET_KEY_COLUMNS, "seed"]])
    return values.astype(float).set_axis(index)


def _average_by_seed(fits: pd.DataFrame, score: str | FitScore) -> pd.Series:
    return _compute_scores(fits, score).groupby("seed").mean(skipna=False)


def _compute_leads(
    subject: pd.DataFrame, baseline: pd.DataFrame, score: str
) -> dict[str, pd.Series]:
    """Return the paired lead over each estimator of `baseline`, by its name. NaN if unpaired."""
    sign, leads = -1 if score == "shd" else 1, {}
    for (method, noise), fits in baseline.groupby(["method", "noise"]):
        name = f"{method}, {noise}" if baseline["noise"].nunique() > 1 else str(method)
        differences = sign * _compute_scores(subject, score) - sign * _compute_scores(fits, score)
        leads[name] = differences.groupby("seed").mean(skipna=False)
    return leads


def measure_leads(subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim) -> list[Condition]:
    """Require a lead in `claim["score"]` of `subject` over every estimator of `baseline`."""
    return [
        Condition(f"lead in {claim['score']} over {name}", leads, ">", 0)
        for name, leads in _compute_leads(subject, baseline, claim["score"]).items()
    ]


def measure_trend(subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim) -> list[Condition]:
    """Require that the lead of `subject` over `baseline` grows with the number of latents."""
    first_leads, last_leads = (
        _compute_leads(
            subject[subject["latents"] == latent_count],
            baseline[baseline["latents"] == latent_count],
            claim["score"],
        )
        for latent_count in subject["latents"].agg(["min", "max"])
    )
    title = "lead at the most latents, less that at the fewest"
    return [Condition(title, last_leads[name] - first_leads[name], ">", 0) for name in first_leads]


def measure_published_score(
    subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim
) -> list[Condition]:
    """Require that `subject` reaches `claim["paper_value"]`, with a tolerance."""
    score, published_value = claim["score"], claim["paper_value"]
    values, tolerance = _average_by_seed(subject, score), PUBLISHED_VALUE_TOLERANCES[score]
    if score == "shd":
        return [Condition(score, values, "<=", published_value + tolerance)]
    return [Condition(score.replace("_", " "), values, ">=", published_value - tolerance)]


def measure_mpc(subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim) -> list[Condition]:
    """Require that the MPC of `subject` exceeds the threshold, and that of the true noises."""
    mpcs = _average_by_seed(subject, "mpc")
    leads = mpcs - _average_by_seed(subject, "mpc_noises")
    return [
        Condition("mpc", mpcs, ">", MIN_RECOVERED_CORRELATION),
        Condition("lead in mpc over the true noises", leads, ">", 0),
    ]


def measure_shd(subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim) -> list[Condition]:
    """Require that the SHD of `subject` is at most a fraction of that of the empty graph."""
    bound = MAX_RELATIVE_SHD * subject["shd_empty"].mean()
    return [Condition("shd", _average_by_seed(subject, "shd"), "<=", bound)]


def measure_correlation_drop(
    subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim
) -> list[Condition]:
    """Require a drop, from `baseline` to `subject`, for the latent that violates (iv)."""
    control_correlations = baseline.set_index("seed")["correlations"]

    def compute_drop(fit: pd.Series) -> float:
        latent_index = fit["breaks_iv"] - 1
        control = control_correlations[fit["seed"]][latent_index]
        is_recovered = control >= MIN_RECOVERED_CORRELATION
        return control - fit["correlations"][latent_index] if is_recovered else 0.0

    name = (
        f"fall of its correlation from the control (0 unless that has {MIN_RECOVERED_CORRELATION})"
    )
    return [Condition(name, _average_by_seed(subject, compute_drop), ">=", MIN_CORRELATION_DROP)]


def measure_min_correlation(
    subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim
) -> list[Condition]:
    """Require that `subject` recovers every latent that satisfies (iv)."""

    def compute_minimum(fit: pd.Series) -> float:
        return fit["correlations"][np.arange(fit["latents"]) != fit["breaks_iv"] - 1].min()

    values = _average_by_seed(subject, compute_minimum)
    return [Condition("lowest correlation among them", values, ">=", MIN_RECOVERED_CORRELATION)]


def measure_interventions(
    subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim
) -> list[Condition]:
    """Require that the interventions of `subject` change exactly the true descendants."""
    other_changes = 1 - _average_by_seed(subject, compute_invariance)
    descendant_changes = _average_by_seed(subject, compute_min_descendant_change)
    return [
        Condition("largest change of a non-descendant", other_changes, "<", MIN_RELATIVE_CHANGE),
        Condition("smallest change of a descendant", descendant_changes, ">=", MIN_RELATIVE_CHANGE),
    ]


def measure_entanglement(
    subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim
) -> list[Condition]:
    """Require that every latent of `subject` changes every object."""

    def compute_min_change(fit: pd.Series) -> float:
        changes = get_latent_array(fit, "changes")
        return (changes / changes.max(1, keepdims=True).clip(min=1e-9)).min()

    values = _average_by_seed(subject, compute_min_change)
    return [Condition("smallest change of an object", values, ">", MIN_RELATIVE_CHANGE)]


def measure_limb_edge(
    subject: pd.DataFrame, baseline: pd.DataFrame, claim: Claim
) -> list[Condition]:
    """Require that most fits of `subject` have an edge that represents `claim["start"]` → wrist."""
    values = _average_by_seed(
        subject, lambda fit: has_limb_edge(fit, claim["start"], strict=True, strongest_only=False)
    )
    return [Condition("share of seeds", values, ">", 0.5, compute_binomial_interval)]


# The keys are the values of a claim's `kind` in the config.
RULES: dict[str, Callable[[pd.DataFrame, pd.DataFrame, Claim], list[Condition]]] = {
    "ranking": measure_leads,
    "trend": measure_trend,
    "number": measure_published_score,
    "recovery": measure_mpc,
    "graph": measure_shd,
    "lost": measure_correlation_drop,
    "kept": measure_min_correlation,
    "interventions": measure_interventions,
    "traversals": measure_entanglement,
    "limb": measure_limb_edge,
}
