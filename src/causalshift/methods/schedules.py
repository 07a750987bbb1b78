"""The sequence of stages for each kind of mechanism and noise.

`flow` runs several schedules and keeps the best. The papers' improved recipe runs one as its
warm-up. `hyperparameters.py` has every step count and rate.
"""

from abc import ABC, abstractmethod

import torch

from causalshift.discovery.orders import build_complete_graphs, propose_orders
from causalshift.discovery.rotations import propose_pairwise_rotations
from causalshift.methods.candidate import CandidateModel, replicate_restart
from causalshift.methods.hyperparameters import (
    LINEAR_GAUSSIAN,
    LINEAR_NON_GAUSSIAN,
    POLYNOMIAL,
    SPARSE,
    STRUCTURE,
    CandidateStage,
)
from causalshift.methods.trainer import StageTrainer
from causalshift.nn.noise import HEAVY_TAIL_EXPONENT
from causalshift.nn.priors import FullCovariancePrior, MarginalizedSCMPrior


class Schedule(ABC):
    """Three phases, run in order. Each returns its best candidate: one restart, with a graph.

    Model selection compares schedules between phases, and drops those that score worse.

    Args:
        trainer: Trains the stages.
    """

    candidate: CandidateModel

    def __init__(self, trainer: StageTrainer) -> None:
        self.trainer, self.structure, self.selector = trainer, trainer.structure, trainer.selector
        self.latent_count = trainer.context.latent_count

    @abstractmethod
    def run_pilot(self) -> CandidateModel:
        """Train just enough to compare this schedule with others, and return the candidate."""

    @abstractmethod
    def run_main(self) -> CandidateModel:
        """Do most of the training, and return the candidate."""

    @abstractmethod
    def run_final(self) -> CandidateModel:
        """Settle the graph, train under it, and return the candidate."""

    def run_all(self) -> CandidateModel:
        """Run the three phases, and return the final candidate."""
        self.run_pilot()
        self.run_main()
        return self.run_final()


class SparseSchedule(Schedule):
    """Gaussian noise and any basis: each phase searches the graph, and trains under it.

    Args:
        trainer: Trains the stages.
        candidate: Pretrained restarts, which are modified.
        mechanism: The name of a basis.
        frees_mean_weights: Whether the convention applies only to latents without children,
            once the pilot phase has found a graph.
    """

    def __init__(
        self,
        trainer: StageTrainer,
        candidate: CandidateModel,
        mechanism: str,
        frees_mean_weights: bool = False,
    ) -> None:
        super().__init__(trainer)
        self.candidate, self.mechanism = candidate, mechanism
        self.frees_mean_weights = frees_mean_weights

    def run_pilot(self) -> CandidateModel:
        """Search and train every restart, and return the best."""
        return self._search_and_train(SPARSE.pilot)

    def run_main(self) -> CandidateModel:
        """Search and train a second time, and return the candidate."""
        return self._search_and_train(SPARSE.main, self.frees_mean_weights)

    def run_final(self) -> CandidateModel:
        """Search and train a third time, and return the candidate."""
        return self._search_and_train(SPARSE.final, self.frees_mean_weights)

    def _search_and_train(
        self, stage: CandidateStage, frees_mean_weights: bool = False
    ) -> CandidateModel:
        graphs = self.structure.search_graphs(self.candidate, self.mechanism)
        self.structure.set_prior(self.candidate, self.mechanism, graphs)
        if frees_mean_weights:
            assert isinstance(self.candidate.prior, MarginalizedSCMPrior)
            self.candidate.prior.free_mean_weights()
        self.trainer.train_stage(self.candidate, stage)
        self.candidate = self.selector.select_best_restart(self.candidate)
        return self.candidate


class PolynomialSchedule(Schedule):
    """Polynomial mechanisms. Their heavy tails obscure the graph, so edges are pruned last.

    Args:
        trainer: Trains the stages.
        initial_candidate: A pretrained model to copy. None starts from new restarts.
    """

    def __init__(
        self, trainer: StageTrainer, initial_candidate: CandidateModel | None = None
    ) -> None:
        super().__init__(trainer)
        self.initial_candidate = initial_candidate

    def run_pilot(self) -> CandidateModel:
        """Alternate order search and training under the complete graph. Return the best restart."""
        if self.initial_candidate is None:
            candidate = self.trainer.create_candidate(POLYNOMIAL.restart_count)
        else:
            candidate = replicate_restart(self.initial_candidate, POLYNOMIAL.restart_count)
        self.trainer.train_stage(candidate, POLYNOMIAL.initial)
        for _ in range(POLYNOMIAL.pilot_round_count):
            orders = self.structure.search_orders(candidate, "polynomial")
            graphs = build_complete_graphs(orders, self.trainer.device)
            self.structure.set_prior(candidate, "polynomial", graphs)
            self.trainer.train_stage(candidate, POLYNOMIAL.pilot)
        self.candidate = self.selector.select_best_restart(candidate)
        return self.candidate

    def run_main(self) -> CandidateModel:
        """Continue in the same order, and return the candidate."""
        self.trainer.train_stage(self.candidate, POLYNOMIAL.main.multiply_steps(self.latent_count))
        return self.candidate

    def run_final(self) -> CandidateModel:
        """Try reversing adjacent pairs, then prune the graph. Return the candidate."""
        for _ in range(min(POLYNOMIAL.max_reordering_rounds, self.latent_count - 2)):
            self.candidate = self._select_rotation()
            stage = POLYNOMIAL.reordered.multiply_steps(self.latent_count)
            self.trainer.train_stage(self.candidate, stage)
        graphs = self.structure.search_graphs(self.candidate, "polynomial")
        self.structure.set_prior(self.candidate, "polynomial", graphs)
        self.trainer.train_stage(self.candidate, POLYNOMIAL.pruned)
        return self.candidate

    def _select_rotation(self) -> CandidateModel:
        """Compare the candidate with copies that each rotate one adjacent pair of latents.

        Only their linear maps train: the variance of full training would exceed the differences.
        """
        order = self.structure.search_orders(self.candidate, "polynomial")[0]
        identity = torch.eye(self.latent_count, device=self.trainer.device)
        self.candidate.encoder.compose_linear(identity[order])
        z = self.structure.encode_batch(self.candidate, self.structure.search_batch)[0]
        maps = propose_pairwise_rotations(z, "polynomial")
        rotated = replicate_restart(self.candidate, len(maps))
        rotated.encoder.compose_linear(maps)
        graphs = self.structure.build_ordered_graphs(len(maps))
        self.structure.set_prior(rotated, "polynomial", graphs)
        self.trainer.train_output_map(rotated, POLYNOMIAL.rotation)
        return self.selector.select_best_restart(rotated)


class LinearGaussianSchedule(Schedule):
    """Recover z up to an affine map under full covariances, then unmix it from the moments.

    Args:
        trainer: Trains the stages.
        candidate: One pretrained restart, which is modified.
    """

    def __init__(self, trainer: StageTrainer, candidate: CandidateModel) -> None:
        super().__init__(trainer)
        self.candidate = candidate

    def run_pilot(self) -> CandidateModel:
        """Train under full covariances, and return the candidate."""
        return self._train_full_covariance(LINEAR_GAUSSIAN.pilot)

    def run_main(self) -> CandidateModel:
        """Continue under full covariances, and return the candidate."""
        return self._train_full_covariance(LINEAR_GAUSSIAN.main)

    def run_final(self) -> CandidateModel:
        """Select an alignment, and then a causal order. Return the candidate."""
        structure = self.structure
        maps = structure.find_alignments(self.candidate)
        candidate = replicate_restart(self.candidate, len(maps))
        candidate.encoder.compose_linear(maps)
        supergraph = structure.build_ordered_graphs()[0]
        graphs = structure.search_graphs(candidate, "linear", supergraph=supergraph)
        structure.set_prior(candidate, "linear", graphs)
        self.trainer.train_stage(candidate, LINEAR_GAUSSIAN.aligned)
        candidate = self.selector.select_best_restart(candidate)

        # The moments can leave two orders nearly tied, so the weights' prior also scores them.
        orders = propose_orders(candidate.graphs[0], STRUCTURE.alternative_order_count)
        graphs = torch.cat(
            [
                structure.search_graphs(candidate, "linear", supergraph=supergraph)
                for supergraph in build_complete_graphs(orders, self.trainer.device)
            ]
        )
        candidate = replicate_restart(candidate, len(graphs))
        structure.set_prior(candidate, "linear", graphs)
        self.trainer.train_stage(candidate, LINEAR_GAUSSIAN.reordered)
        return self.selector.select_best_restart(candidate, penalize_edges=True)

    def _train_full_covariance(self, stage: CandidateStage) -> CandidateModel:
        self.candidate.prior = FullCovariancePrior()
        self.trainer.train_stage(self.candidate, stage)
        # An equivalent causal prior, so that the candidate has a validation loss.
        self.structure.set_prior(self.candidate, "linear", self.structure.build_ordered_graphs())
        return self.candidate


def estimate_noise_family(trainer: StageTrainer, candidate: CandidateModel) -> str:
    """Return "gamma" or "beta", by the kurtosis of the residuals of `candidate` in `trainer`.

    Every Gamma distribution has heavier tails than the Gaussian; most Beta distributions do not.
    """
    kurtosis = trainer.structure.compute_residuals(candidate).pow(4).mean(-1).median()
    return "gamma" if kurtosis > LINEAR_NON_GAUSSIAN.min_gamma_kurtosis else "beta"


class LinearNonGaussianSchedule(Schedule):
    """Linear mechanisms with Gamma or Beta noise. The order is revised as the fit improves.

    It starts from a linear encoder, since a Gaussian stage would transform the skew away.

    Args:
        trainer: Trains the stages.
        noise_family: "gamma", "beta", or "auto" to estimate which.
    """

    def __init__(self, trainer: StageTrainer, noise_family: str) -> None:
        super().__init__(trainer)
        self.noise_family = noise_family

    def run_pilot(self) -> CandidateModel:
        """Align a new encoder, train it and compare orders once. Return the candidate."""
        structure, graphs = self.structure, self.structure.build_ordered_graphs()
        self.candidate = candidate = self.trainer.create_candidate(1)
        alignment = structure.find_alignment(candidate, STRUCTURE.gaussian_exponent)
        candidate.encoder.compose_linear(alignment)
        if self.noise_family == "auto":
            structure.set_prior(candidate, "linear", graphs)
            self.noise_family = estimate_noise_family(self.trainer, candidate)
        structure.set_prior(candidate, "linear", graphs, self.noise_family)
        self.trainer.train_stage(candidate, LINEAR_NON_GAUSSIAN.initial)
        self._compare_orders(STRUCTURE.robust_exponent)
        return self.candidate

    def run_main(self) -> CandidateModel:
        """Compare orders until the searched one is kept, then train. Return the candidate."""
        options = LINEAR_NON_GAUSSIAN
        exponents = STRUCTURE.gaussian_exponent, STRUCTURE.robust_exponent
        for index in range(min(self.latent_count - 1, options.max_reordering_rounds)):
            is_order_kept = self._compare_orders(exponents[index % 2])
            if is_order_kept and index >= self.latent_count // options.latents_per_required_round:
                break
        self.trainer.train_stage(self.candidate, options.main)
        return self.candidate

    def run_final(self) -> CandidateModel:
        """Apply the convention, prune the graph and train with heavy tails. Return the result."""
        structure, candidate = self.structure, self.candidate
        structure.apply_sparsest_shear(candidate)
        graphs = structure.search_graphs(candidate, "linear", assume_gaussian=False)
        structure.set_prior(candidate, "linear", graphs, self.noise_family)
        structure.build_scm_prior(candidate).noise.tail_exponent = HEAVY_TAIL_EXPONENT
        self.trainer.train_stage(candidate, LINEAR_NON_GAUSSIAN.final)
        return candidate

    def _compare_orders(self, exponent: float) -> bool:
        """Train the searched order, alternatives to it and a new alignment, and keep the best.

        Returns whether that is the searched order.
        """
        structure, options = self.structure, LINEAR_NON_GAUSSIAN
        structure.apply_sparsest_shear(self.candidate)
        graph = structure.search_graphs(self.candidate, "linear", assume_gaussian=False)[0]
        orders = propose_orders(graph, STRUCTURE.alternative_order_count)
        alignment = structure.find_alignment(self.candidate, exponent)
        maps = [torch.eye(self.latent_count).to(alignment)] * len(orders) + [alignment]
        candidate = replicate_restart(self.candidate, len(maps))
        candidate.encoder.compose_linear(torch.stack(maps))
        graphs = build_complete_graphs([*orders, sorted(orders[0])], self.trainer.device)
        structure.set_prior(candidate, "linear", graphs, self.noise_family)
        self.trainer.train_stage(candidate, options.all_orders)
        # A new order needs more steps to undo the distortions learned under the old one.
        candidate = self.selector.select_top_restarts(candidate, options.top_order_count)
        self.trainer.train_stage(candidate, options.top_orders)
        self.candidate = self.selector.select_best_restart(candidate)
        return bool((self.candidate.graphs == graphs[0]).all())
