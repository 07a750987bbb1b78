"""The warm-up of the improved recipe: the matching schedule, on the method's own networks."""

from functools import partial

import torch

from causalshift.discovery.search import is_search_exact
from causalshift.methods.base import FitContext
from causalshift.methods.candidate import CandidateModel
from causalshift.methods.hyperparameters import STRUCTURE, CandidateStage
from causalshift.methods.reference_constraints import apply_reference_constraints
from causalshift.methods.schedules import (
    LinearGaussianSchedule,
    LinearNonGaussianSchedule,
    PolynomialSchedule,
    SparseSchedule,
)
from causalshift.methods.trainer import StageTrainer
from causalshift.methods.vae.hyperparameters import IMPROVED, VARIANTS, Variant
from causalshift.nn.autoencoder import Autoencoder
from causalshift.nn.priors import DiagonalGaussianPrior, FullCovariancePrior


def _run_schedule(trainer: StageTrainer, variant: Variant, noise_family: str) -> CandidateModel:
    structure, mechanism = trainer.structure, variant.mechanism
    is_exact = is_search_exact(trainer.context.latent_count)
    if mechanism and noise_family != "gaussian":
        return LinearNonGaussianSchedule(trainer, noise_family).run_all()
    candidate = trainer.create_candidate(IMPROVED.restart_count)
    # Full covariances linearize the latents better than an independent prior does.
    candidate.prior = FullCovariancePrior()
    stage = CandidateStage("warm-up: full covariance", variant.full_covariance_steps)
    trainer.train_stage(candidate, stage)
    candidate = trainer.selector.select_best_restart(candidate)
    if mechanism == "linear":
        return LinearGaussianSchedule(trainer, candidate).run_all()
    candidate.prior = DiagonalGaussianPrior()
    if is_exact:
        alignment = structure.find_alignment(candidate, STRUCTURE.robust_exponent)
        candidate.encoder.compose_linear(alignment)
    if mechanism == "polynomial" and is_exact:
        return PolynomialSchedule(trainer, candidate).run_all()
    stage = IMPROVED.independent if is_exact else IMPROVED.independent_greedy
    trainer.train_stage(candidate, stage)
    if mechanism:
        return SparseSchedule(trainer, candidate, mechanism).run_all()
    empty_graph = torch.zeros_like(structure.build_ordered_graphs())
    structure.set_prior(candidate, "linear", empty_graph, noise_family)
    trainer.train_stage(candidate, IMPROVED.empty_graph)
    return candidate


def run_warmup(context: FitContext, noise_family: str) -> tuple[StageTrainer, CandidateModel]:
    """Find the latents and their graph with an autoencoder of MLPs.

    Args:
        context: Vectors, and a method that uses the environment.
        noise_family: The name of the noise family.

    Returns:
        The trainer, and one restart with a causal prior.
    """
    variant, is_gaussian = VARIANTS[context.config.method], noise_family == "gaussian"
    multiplier = (is_gaussian and variant.gaussian_warmup_multiplier) or IMPROVED.warmup_multiplier
    create_encoder = partial(
        Autoencoder.from_pca, latent_count=context.latent_count, subspace=context.initial_subspace
    )
    warmup_context = context.replace_config(effort=context.config.effort * multiplier)
    trainer = StageTrainer(warmup_context, context.x, create_encoder)
    if trainer.dependence.autocorrelation:  # predecessors double the rows of each environment
        trainer.sampler.environments_per_batch //= 2
    candidate = _run_schedule(trainer, variant, noise_family)
    if context.reference_indices and variant.mechanism:
        candidate = apply_reference_constraints(trainer, candidate)
    candidate = trainer.selector.select_best_restart(candidate)
    if context.initial_subspace is not None and is_gaussian:
        # Images: a linear change of the latents would need both networks to move together.
        trainer.train_output_map(candidate, IMPROVED.output_map)
    return trainer, candidate
