"""Create candidates, and train them one stage at a time."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from causalshift.methods.base import FitContext
from causalshift.methods.candidate import CandidateModel, replicate_restart
from causalshift.methods.hyperparameters import TRAINER, CandidateStage
from causalshift.methods.selection import RestartSelector
from causalshift.methods.structure import StructureLearner
from causalshift.nn.bijection import Bijection
from causalshift.nn.encoder import LatentEncoder
from causalshift.nn.layers import LinearMap
from causalshift.optim.early_stopping import EarlyStopping
from causalshift.optim.loop import Stage, train_model
from causalshift.optim.natural_gradient import NaturalGradient, supports_natural_gradient
from causalshift.utils.temporal import estimate_temporal_dependence


class StageTrainer:
    """Trains candidates on the rows of one fit.

    Args:
        context: The fit.
        x: The encoder's input for every row, shape (row, column).
        create_encoder: Takes a restart count and a sample of `x`, shape (column, row).

    Attributes:
        dependence: Between successive rows of `x`. Every stage and search accounts for it.
        structure: Updates graphs and priors on the same training rows.
        selector: Compares restarts on the validation rows.
    """

    def __init__(
        self, context: FitContext, x: Tensor, create_encoder: Callable[[int, Tensor], LatentEncoder]
    ) -> None:
        self.context, self.create_encoder, self.device = context, create_encoder, x.device
        series = context.env if context.series is None else context.series
        self.dependence = estimate_temporal_dependence(x, series, context.latent_count)
        self.sampler, validation_sampler = context.create_samplers(x, self.dependence)
        self.structure = StructureLearner(context, self.sampler)
        self.selector = RestartSelector(validation_sampler, self.structure)

    def create_candidate(self, restart_count: int) -> CandidateModel:
        """Return an untrained model with `restart_count` restarts."""
        sample = self.structure.search_batch.x.flatten(1)
        return CandidateModel(self.create_encoder(restart_count, sample)).to(self.device)

    def train_stage(self, candidate: CandidateModel, stage: CandidateStage) -> None:
        """Train the encoder and the prior of `candidate` in place, for `stage`."""
        stage = self.context.scale_stage(stage)
        early_stopping = natural_gradient = None
        if self.context.uses_early_stopping:
            validation_batch = self.selector.validation_batch
            early_stopping = EarlyStopping(
                candidate,
                partial(candidate.compute_loss, validation_batch),
                len(validation_batch.x),
                stage.step_count,
            )
        encoder = candidate.encoder
        if isinstance(encoder, Bijection) and supports_natural_gradient(encoder.parameters()):
            learning_rate = TRAINER.natural_learning_rate * stage.natural_lr_multiplier
            natural_gradient = NaturalGradient(encoder.parameters(), learning_rate)

        def run_step() -> Tensor:
            batch = self.sampler.sample(TRAINER.training_row_count)
            if natural_gradient is None:
                return candidate.run_training_step(batch)
            grouped_parameters = natural_gradient.expand_parameters(len(batch.env))
            return candidate.run_training_step(batch, grouped_parameters)

        train_model(
            candidate,
            run_step,
            stage,
            extra_optimizer=natural_gradient,
            early_stopping=early_stopping,
            checkpointer=self.context.checkpointer,
        )

    def train_prior(self, candidate: CandidateModel, stage: Stage) -> None:
        """Train only the prior of `candidate` in place, for `stage`."""

        def run_step() -> Tensor:
            batch = self.sampler.sample(TRAINER.training_row_count)
            with torch.no_grad():
                z = candidate.encoder.encode(batch.x)
            loss = candidate.prior.run_training_step(z, batch.env, batch.autocorrelation)
            return loss @ batch.environment_weights

        stage = self.context.scale_stage(stage)
        train_model(candidate.prior, run_step, stage, checkpointer=self.context.checkpointer)

    def train_output_map(self, candidate: CandidateModel, stage: Stage) -> None:
        """Train only the prior and a linear map of the latents, in place.

        Args:
            candidate: Its restarts must share all encoder weights but `output_map`.
            stage: The step count and learning rate.
        """
        shared_encoder = replicate_restart(candidate, 1).encoder
        relative_maps = candidate.encoder.output_map @ shared_encoder.output_map.inverse()
        identity = torch.eye(self.context.latent_count, device=self.device)
        maps = LinearMap(identity.repeat(len(relative_maps), 1, 1))

        def run_step() -> Tensor:
            batch = self.sampler.sample(TRAINER.training_row_count)
            with torch.no_grad():
                z = shared_encoder.encode(batch.x)
            z = (maps.weight @ relative_maps @ z.flatten(2)).unflatten(2, z.shape[2:])
            prior_loss = candidate.prior.run_training_step(z, batch.env, batch.autocorrelation)
            return prior_loss @ batch.environment_weights - maps.weight.slogdet().logabsdet

        train_model(
            nn.ModuleList([maps, candidate.prior]),
            run_step,
            self.context.scale_stage(stage),
            checkpointer=self.context.checkpointer,
        )
        candidate.encoder.compose_linear(maps.weight)
