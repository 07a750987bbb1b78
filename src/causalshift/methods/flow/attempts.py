"""Repeat model selection while its results disagree.

Failures on hard data are local optima, which the validation likelihood ranks correctly. Two
independent runs rarely reach the same one, so agreement is the signal to stop.
"""

import numpy as np
import torch
from torch import Tensor

from causalshift.errors import Diverged
from causalshift.methods.candidate import CandidateModel
from causalshift.methods.flow.hyperparameters import ATTEMPTS
from causalshift.methods.flow.model_selection import score_candidates, select_model
from causalshift.methods.structure import compute_agreement
from causalshift.methods.trainer import StageTrainer
from causalshift.nn.basis import PolynomialBasis, RadialBasis


def _choose_options(
    best: CandidateModel, attempt_index: int, mechanism: str, noise_family: str
) -> tuple[str, str]:
    """Alternate between the schedule of the best result, which is fast, and a full selection."""
    prior = best.causal_prior
    if attempt_index % 2 == 0:
        return mechanism, noise_family
    if attempt_index == 1 and mechanism == "auto" and isinstance(prior.basis, RadialBasis):
        # Its pilot phase underrates the polynomial schedule, which converges late.
        return PolynomialBasis.name, prior.noise_family
    return prior.basis.name, prior.noise_family


def estimate_misfit(residuals: Tensor) -> float:
    """Return the divergence of `residuals` from independent Gaussians, in nats per row and latent.

    It is the Edgeworth approximation from the second and third moments, less its value by chance,
    and the median over environments. `residuals` is (latent, environment, row).
    """
    residuals = residuals.transpose(0, 1)
    residuals = (residuals - residuals.mean(-1, keepdim=True)) / residuals.std(-1, keepdim=True)
    _, count, row_count = residuals.shape
    correlations = (residuals @ residuals.mT / row_count).triu(1)
    squared_skewness = sum(
        ((residuals * values[:, None]) @ residuals.mT / row_count).square().sum((1, 2))
        for values in residuals.unbind(1)
    )
    divergences = correlations.square().sum((1, 2)) / 2 + squared_skewness / 12
    chance = count * ((count - 1) / 4 + (count + 1) * (count + 2) / 12) / row_count
    return (float(divergences.median()) - chance) / count


def _has_gaussian_residuals(trainer: StageTrainer, candidate: CandidateModel) -> bool:
    """A polynomial can fit well in a wrong order, so its residuals confirm nothing."""
    prior = candidate.causal_prior
    if prior.noise_family != "gaussian" or isinstance(prior.basis, PolynomialBasis):
        return False
    return estimate_misfit(trainer.structure.compute_residuals(candidate)[0]) <= ATTEMPTS.max_misfit


def select_best_attempt(
    trainer: StageTrainer, mechanism: str, noise_family: str
) -> tuple[CandidateModel, int]:
    """Run `select_model` until another run confirms the best one, up to `ATTEMPTS.max_count` times.

    There is no second attempt if a Gaussian schedule is selected, and its pretraining restarts
    agree or there is only one, as with `mechanism="linear"` or too many latents for exact search.
    Nor is there another once the residuals of the best result are independent and Gaussian.

    Args:
        trainer: Trains the stages.
        mechanism: The name of a basis, or "auto".
        noise_family: The name of a noise family, or "auto".

    Returns:
        The candidate with the best selection score, and the number of attempts.

    Raises:
        Diverged: If every attempt diverges.
    """
    structure, effort = trainer.structure, trainer.context.config.effort
    candidates: list[CandidateModel] = []
    for index in range(max(1, round(ATTEMPTS.max_count * min(effort, 1)))):
        options = mechanism, noise_family
        if candidates:
            options = _choose_options(candidates[0], index, *options)
        try:
            candidate, has_agreement = select_model(trainer, *options)
        except Diverged:
            continue
        candidates.append(candidate)
        if len(candidates) > 1:
            ranking = np.argsort(score_candidates(trainer, candidates))
            candidates = [candidates[position] for position in ranking]
            z = [structure.encode_batch(model, structure.search_batch) for model in candidates]
            has_agreement = compute_agreement(torch.cat(z), 0) >= ATTEMPTS.min_agreement
        if has_agreement or _has_gaussian_residuals(trainer, candidates[0]):
            break
    if not candidates:
        raise Diverged("every restart diverged")
    return candidates[0], index + 1
