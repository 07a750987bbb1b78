"""Run the diagnostics on synthetic data, and compare their statuses with the ground truth."""

from typing import Any

import numpy as np
import pandas as pd

from causalshift.data.synthetic import generate
from causalshift.diagnostics.assessment import assess_study
from causalshift.diagnostics.replicates import create_study
from causalshift.metrics.latents import match_latents


def assess_case(name: str, case: dict[str, Any], seed: int, effort: float) -> pd.DataFrame:
    """Generate one data set, and assess a fit of it.

    Args:
        name: A key of the config's `trust_cases`.
        case: Its value: `latents`, the `options` of `generate`, and optionally `shuffled`, which
            permutes the environment labels.
        seed: The seed of the data and of the main fit.
        effort: Multiplies the number of training steps.

    Returns:
        `Assessment.latents`, with the case's description and the column `truth`: each estimated
        latent's correlation with the true latent that it matches.
    """
    dataset = generate(latents=case["latents"], mixing="smooth", seed=seed, **case["options"])
    assert dataset.z is not None
    x, env = dataset.x, dataset.env
    if case.get("shuffled"):
        env = np.random.default_rng(seed).permutation(env)
    study = create_study(
        x, env, case["latents"], seed=seed, effort=effort, device="cpu", progress=False
    )
    assessment = assess_study(study, counts=[])
    assignment, correlations = match_latents(dataset.z, assessment.model.transform(x, env))
    return assessment.latents.assign(
        truth=correlations[np.argsort(assignment)],
        case=name,
        seed=seed,
        effort=effort,
        verdict=assessment.verdict,
        edges=len(assessment.edges),
    )
