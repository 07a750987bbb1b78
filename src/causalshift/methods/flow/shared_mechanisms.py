"""The schedule for a control and perturbations, and the test of whether the data suit it."""

import math
from contextlib import suppress
from copy import deepcopy

import torch
from torch import Tensor

from causalshift.discovery.hints import DesignHints
from causalshift.discovery.orders import build_complete_graphs, get_causal_order, propose_orders
from causalshift.discovery.shift_unmixing import ShiftUnmixing, unmix_shifts
from causalshift.discovery.targets import TARGETS, TargetSearch, are_changes_sparse
from causalshift.errors import Diverged
from causalshift.methods.candidate import CandidateModel
from causalshift.methods.flow.hyperparameters import SHARED
from causalshift.methods.hyperparameters import CandidateStage
from causalshift.methods.schedules import Schedule
from causalshift.methods.trainer import StageTrainer
from causalshift.nn.basis import get_basis_class
from causalshift.nn.bijection import Bijection
from causalshift.nn.priors import FullCovariancePrior
from causalshift.nn.shared_prior import Change, SharedMechanismPrior
from causalshift.utils.temporal import prewhiten


class SharedMechanismSchedule(Schedule):
    """Unmix the latents from their moments, then alternate target search and training.

    Args:
        trainer: Trains the stages.
        mechanism: The name of a basis, or "auto".
    """

    def __init__(self, trainer: StageTrainer, mechanism: str) -> None:
        super().__init__(trainer)
        self.mechanisms = ["linear", "mlp"] if mechanism == "auto" else [mechanism]
        self.hints = trainer.context.hints
        row_count = SHARED.search_row_count // len(trainer.sampler.env)
        self.batch = trainer.sampler.sample_evenly(max(row_count, SHARED.min_search_row_count))

    @property
    def changes(self) -> Tensor:
        """The candidate's `Change` for each (latent, environment)."""
        assert isinstance(self.candidate.prior, SharedMechanismPrior)
        return self.candidate.prior.changes[0]

    def compute_score(self) -> float:
        """Return the candidate's validation loss, plus the penalty for its changes."""
        target_counts = (self.changes != Change.NONE).sum(0).float()
        penalty = TARGETS.change_penalty * float(target_counts @ self.batch.environment_weights)
        return self.selector.compute_validation_loss(self.candidate) + penalty

    def screen_data(self) -> ShiftUnmixing:
        """Train briefly under full covariances, and return a first estimate of the targets."""
        self.candidate = self._pretrain(self.trainer.create_candidate(1), SHARED.screening)
        return self._unmix_latents()

    def run_pilot(self) -> CandidateModel:
        """Recover the latents up to an affine map, unmix them and train. Return the candidate.

        Full covariances make the encoder absorb nonlinear mechanisms, which then appear only as
        reweightings in their targets' environments. So this phase assumes that every change is a
        cut, under the most flexible basis and every edge that the order permits.
        """
        self._recover_affine_span()
        unmixing = self._unmix_latents()
        self.candidate.encoder.compose_linear(unmixing.matrix)
        _, graph, changes = self._search_structure(
            self.mechanisms[-1], unmixing.target_mask, adds_targets=False
        )
        self.unmixed, self.pilot_graph = deepcopy(self.candidate), graph
        self.pilot_changes = changes.where(changes == Change.NONE, Change.CUT)
        return self._train_order(get_causal_order(graph))

    def run_main(self) -> CandidateModel:
        """Search the mechanism, the graph and the changes, and train. Return the candidate.

        The first search often reverses a nonlinear edge, which the encoder had absorbed. So with
        nonlinear mechanisms, the pilot stage is first repeated in other orders.
        """
        structure = self._select_structure()
        if structure[0] != "linear":
            _, *orders = propose_orders(self.pilot_graph, SHARED.alternative_order_count)
            candidates = [self.candidate, *map(self._train_order, orders)]
            self.candidate = min(candidates, key=self.selector.compute_validation_loss)
            structure = self._select_structure()
        return self._train_structure(SHARED.main, *structure)

    def run_final(self) -> CandidateModel:
        """Search and train a last time, unless soft interventions suffice. Return the candidate."""
        if soft := self._find_soft_alternative():
            self.candidate, mechanism = soft, soft.causal_prior.basis.name
            return self._train_structure(SHARED.final, mechanism, soft.graphs[0], self.changes)
        return self._train_structure(SHARED.final, *self._select_structure())

    def _train_order(self, order: list[int]) -> CandidateModel:
        """Train a copy of the unmixed latents under every edge that `order` permits."""
        self.candidate = deepcopy(self.unmixed)
        graph = build_complete_graphs([order], self.trainer.device)[0]
        return self._train_structure(SHARED.pilot, self.mechanisms[-1], graph, self.pilot_changes)

    def _find_soft_alternative(self) -> CandidateModel | None:
        """Return a copy in which every change is a shift, if it fits as well as the cuts do.

        The encoder has adapted to the cuts, so weak ones are compared only after retraining.
        """
        soft, batch = deepcopy(self.candidate), self.batch
        changes = self.changes.clamp(max=Change.SHIFTED)
        soft.prior = SharedMechanismPrior(soft.causal_prior.basis, changes[None])

        @torch.no_grad()
        def compute_gain() -> float:
            return float(soft.compute_loss(batch) - self.candidate.compute_loss(batch))

        cut_fraction = float(
            (self.changes >= Change.CUT).sum(0).float() @ batch.environment_weights
        )
        if not cut_fraction or compute_gain() > SHARED.max_weak_cut_gain * cut_fraction:
            return None
        self.trainer.train_stage(soft, SHARED.soft)
        row_count = float(batch.row_counts.sum())
        edge_penalty = TARGETS.edge_penalty + math.log(row_count) / (2 * row_count)
        return soft if compute_gain() < edge_penalty * int(soft.graphs.sum()) else None

    def _recover_affine_span(self) -> None:
        """Train under full covariances; with a deeper bijection, if the loss keeps falling."""
        trainer, compute_loss = self.trainer, self.selector.compute_minibatch_losses
        self.candidate = self._pretrain(
            trainer.create_candidate(SHARED.restart_count), SHARED.restarts
        )
        initial_loss = compute_loss(self.candidate)
        trainer.train_stage(self.candidate, SHARED.full_covariance)
        loss = compute_loss(self.candidate)
        if initial_loss - loss > SHARED.max_converged_gain:
            sample = self.structure.search_batch.x.flatten(1)
            bijection = Bijection(SHARED.restart_count, sample, SHARED.deep_layer_count)
            deep_candidate = self._pretrain(
                CandidateModel(bijection).to(trainer.device), SHARED.deep_restarts
            )
            trainer.train_stage(deep_candidate, SHARED.deep_full_covariance)
            if compute_loss(deep_candidate) < loss:
                self.candidate = deep_candidate

    def _pretrain(self, candidate: CandidateModel, stage: CandidateStage) -> CandidateModel:
        candidate.prior = FullCovariancePrior()
        self.trainer.train_stage(candidate, stage)
        return self.selector.select_best_restart(candidate)

    def _encode_batch(self) -> Tensor:
        return self.structure.encode_batch(self.candidate, self.batch)

    def _unmix_latents(self) -> ShiftUnmixing:
        z = prewhiten(self._encode_batch()[0], self.batch.autocorrelation)
        effort = self.trainer.context.config.effort
        return unmix_shifts(z, self.batch.row_counts, self.hints.control_index, effort)

    def _search_structure(
        self, mechanism: str, target_mask: Tensor, adds_targets: bool = True
    ) -> tuple[float, Tensor, Tensor]:
        """Return the score, the graph and the changes, starting from `target_mask`."""
        z, batch = self._encode_batch()[0], self.batch
        allowed_mask = target_mask.new_tensor(
            self.hints.build_allowed_mask(target_mask.cpu().numpy())
        )
        allowed_mask &= target_mask | adds_targets
        search = TargetSearch(
            z, batch.row_counts, mechanism, target_mask, allowed_mask, batch.autocorrelation
        )
        has_graph = isinstance(self.candidate.prior, SharedMechanismPrior)
        graph, score = search.search_graph(self.candidate.graphs[0] if has_graph else None)
        score += SHARED.nonlinear_penalty * self.latent_count * (mechanism != "linear")
        return score, graph, search.classify_changes(graph)

    def _select_structure(self) -> tuple[str, Tensor, Tensor]:
        """Return the best mechanism, its graph and its changes."""
        target_mask = self.changes != Change.NONE
        results = {name: self._search_structure(name, target_mask) for name in self.mechanisms}
        mechanism = min(results, key=lambda name: results[name][0])
        _, graph, changes = results[mechanism]
        is_changed = changes != Change.NONE
        # A latent's only reweighting is a cut of that latent minus a function of its parents.
        is_cut = (changes == Change.REWEIGHTED) & (is_changed.sum(1, keepdim=True) == 1)
        return mechanism, graph, changes.where(~is_cut, Change.CUT)

    def _train_structure(
        self, stage: CandidateStage, mechanism: str, graph: Tensor, changes: Tensor
    ) -> CandidateModel:
        candidate = self.candidate
        # The convention: weights that never change are not identified, and are taken as zero.
        graph = graph & (changes >= Change.CUT).any(1)
        changes = changes.where(graph.any(0)[:, None], changes.clamp(max=Change.SHIFTED))
        candidate.encoder.standardize_latents(self._encode_batch())
        basis = get_basis_class(mechanism)(graph[None], self._encode_batch())
        candidate.prior = SharedMechanismPrior(basis, changes[None])
        if mechanism != "linear":  # or the encoder would adapt to the random initial features
            self.trainer.train_prior(candidate, SHARED.basis)
        self.trainer.train_stage(candidate, stage)
        return candidate


def _screen_shared_prior(schedule: SharedMechanismSchedule) -> bool:
    unmixing = schedule.screen_data()
    target_counts = unmixing.target_mask.sum(0).float()
    # Small changes of every mechanism, most of them undetectable, also give a low changed fraction.
    return (
        bool(target_counts.any())
        and unmixing.changed_fraction <= SHARED.max_screening_fraction
        and (
            unmixing.explained_fraction >= SHARED.min_explained_fraction
            or float(target_counts.mean()) <= SHARED.max_target_count
        )
    )


def _has_single_targets(changes: Tensor) -> bool:
    """Return whether `changes` (latent, environment) have a control, and no second target."""
    target_counts = (changes != Change.NONE).sum(0)
    return bool(target_counts.min() == 0 and target_counts.max() <= 1)


def fit_shared_mechanisms(
    trainer: StageTrainer, mechanism: str
) -> tuple[CandidateModel, int] | None:
    """Fit the prior of shared mechanisms, if each environment changes few of them.

    A local optimum explains its errors by extra targets. So the schedule is repeated while the
    best result has an environment with several targets, or none without any.

    Args:
        trainer: Trains the stages.
        mechanism: The name of a basis, or "auto".

    Returns:
        One restart with a `SharedMechanismPrior`, and the number of attempts; or None if the data
        do not suit that prior.
    """
    context = trainer.context
    # With fewer than 2ℓ + 1 environments, the other prior identifies nothing (assumption iii).
    has_few_environments = len(trainer.sampler.env) <= 2 * context.latent_count
    skips_screening = has_few_environments or context.hints != DesignHints()
    best: SharedMechanismSchedule | None = None
    for index in range(math.ceil(SHARED.max_attempt_count * min(context.config.effort, 1))):
        schedule = SharedMechanismSchedule(trainer, mechanism)
        with suppress(Diverged):
            if not (index or skips_screening or _screen_shared_prior(schedule)):
                return None
            schedule.run_pilot()
            trainer.selector.select_best_restart(schedule.run_main())  # raises if it has diverged
            best = min(best or schedule, schedule, key=SharedMechanismSchedule.compute_score)
            if _has_single_targets(best.changes):
                break
    if best and are_changes_sparse(best.changes) and (skips_screening or best.changes.any()):
        with suppress(Diverged):
            return trainer.selector.select_best_restart(best.run_final()), index + 1
    return None
