"""Pretrain an encoder without a graph, and create the Gaussian schedules worth running."""

from copy import deepcopy

import torch

from causalshift.discovery.search import is_search_exact, search_graph
from causalshift.methods.candidate import CandidateModel, find_best_restart, replicate_restart
from causalshift.methods.flow.hyperparameters import ATTEMPTS, PRETRAINING
from causalshift.methods.schedules import (
    LinearGaussianSchedule,
    PolynomialSchedule,
    Schedule,
    SparseSchedule,
)
from causalshift.methods.structure import compute_agreement
from causalshift.methods.trainer import StageTrainer
from causalshift.nn.basis import BASES
from causalshift.nn.priors import FullCovariancePrior


def _screen_mechanisms(trainer: StageTrainer, candidate: CandidateModel) -> list[str]:
    """Drop mechanisms whose best graph explains far less than another's."""
    batch = trainer.structure.search_batch
    z = trainer.structure.encode_batch(candidate, batch)[0]
    gains = {
        mechanism: -search_graph(
            z, batch.row_counts, mechanism, autocorrelation=batch.autocorrelation
        )[1]
        for mechanism in BASES
    }
    best_gain = max(gains.values())
    if best_gain > PRETRAINING.min_screening_gain * trainer.context.latent_count:
        min_gain = PRETRAINING.min_relative_gain * best_gain
        return [mechanism for mechanism, gain in gains.items() if gain > min_gain]
    return list(gains)


def _check_agreement(trainer: StageTrainer, restarts: CandidateModel) -> bool:
    losses = trainer.selector.compute_minibatch_losses(restarts)
    z = trainer.structure.encode_batch(restarts, trainer.structure.search_batch)
    best_index = int(find_best_restart(losses))
    return len(z) == 1 or compute_agreement(z, best_index) >= ATTEMPTS.min_pretraining_agreement


def _create_aligned_restarts(trainer: StageTrainer, pretrained: CandidateModel) -> CandidateModel:
    """For nearly linear mechanisms, on which an independent prior finds the wrong axes."""
    candidate = replicate_restart(pretrained, 1)
    candidate.prior = FullCovariancePrior()
    trainer.train_stage(candidate, PRETRAINING.full_covariance)
    alignments = trainer.structure.find_alignments(candidate)
    maps = torch.cat([alignments, torch.eye(trainer.context.latent_count).to(alignments)[None]])
    candidate = replicate_restart(candidate, len(maps))
    candidate.encoder.compose_linear(maps)
    return candidate


def create_gaussian_schedules(trainer: StageTrainer, mechanism: str) -> tuple[list[Schedule], bool]:
    """Pretrain under an independent prior, and create a schedule for each plausible mechanism.

    Args:
        trainer: Trains the stages.
        mechanism: The name of a basis, or "auto".

    Returns:
        Schedules that have not yet run, and whether pretraining gives no reason for a second
        attempt: its restarts agree, or this setting has only one.
    """
    is_exact = is_search_exact(trainer.context.latent_count)
    if mechanism == "polynomial" and is_exact:
        return [PolynomialSchedule(trainer)], False
    is_linear = mechanism == "linear"
    restarts = trainer.create_candidate(
        PRETRAINING.restart_count if is_exact and not is_linear else 1
    )
    stage = PRETRAINING.independent_linear if is_linear else PRETRAINING.independent
    step_factor = 1 if is_exact else PRETRAINING.greedy_step_factor
    trainer.train_stage(restarts, stage.multiply_steps(step_factor))
    best_restart = trainer.selector.select_best_restart(restarts)
    has_agreement = _check_agreement(trainer, restarts)
    mechanisms = _screen_mechanisms(trainer, best_restart) if mechanism == "auto" else [mechanism]
    if is_exact and {"linear", "mlp"} <= set(mechanisms):
        restarts = _create_aligned_restarts(trainer, best_restart)

    def create_schedule(name: str) -> Schedule:
        if name == "linear":
            return LinearGaussianSchedule(trainer, best_restart)
        if name == "polynomial" and is_exact:
            return PolynomialSchedule(trainer)
        return SparseSchedule(trainer, deepcopy(restarts), name, frees_mean_weights=True)

    return list(map(create_schedule, mechanisms)), has_agreement
