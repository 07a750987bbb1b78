"""Updates of a candidate's graph, prior and linear unmixing between training stages."""

from copy import deepcopy

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from causalshift.discovery.alignment import align_latents
from causalshift.discovery.orders import build_complete_graphs, get_causal_order
from causalshift.discovery.search import search_graph
from causalshift.discovery.shear import find_sparsest_shear
from causalshift.methods.base import FitContext
from causalshift.methods.candidate import CandidateModel
from causalshift.methods.hyperparameters import STRUCTURE, TRAINER
from causalshift.nn.basis import get_basis_class
from causalshift.nn.priors import MarginalizedSCMPrior, SCMPrior
from causalshift.nn.shared_prior import SharedMechanismPrior
from causalshift.optim.sampling import EnvironmentBatchSampler
from causalshift.utils.batch import Batch
from causalshift.utils.temporal import prewhiten


def compute_agreement(z: Tensor, restart_index: int) -> float:
    """Return the highest mean correlation between one restart's latents and another's.

    Args:
        z: Shape (restart, latent, environment, row), with two or more restarts.
        restart_index: The restart that is matched with each of the others.
    """
    rows = z.flatten(2).double()
    rows = torch.nn.functional.normalize(rows - rows.mean(-1, keepdim=True), dim=-1)
    correlations = (rows[restart_index] @ rows.mT).abs().cpu().numpy()
    return max(
        float(matrix[linear_sum_assignment(matrix, maximize=True)].mean())
        for index, matrix in enumerate(correlations)
        if index != restart_index
    )


class StructureLearner:
    """Works on fixed subsamples of the training rows, which hold every environment in order.

    Args:
        context: The fit.
        sampler: Its training rows.
    """

    def __init__(self, context: FitContext, sampler: EnvironmentBatchSampler) -> None:
        self.context, self.device = context, sampler.x.device
        self.autocorrelation = sampler.dependence.autocorrelation
        self.large_batch = sampler.sample_evenly(TRAINER.large_row_count)
        self.search_batch = sampler.sample_evenly(TRAINER.search_row_count)

    @torch.no_grad()
    def encode_batch(self, candidate: CandidateModel, batch: Batch) -> Tensor:
        """Return z for `batch` under `candidate`, with zeros in place of non-finite values."""
        return candidate.encoder.encode(batch.x).nan_to_num(0, 0, 0)

    def search_graphs(
        self,
        candidate: CandidateModel,
        mechanism: str,
        assume_gaussian: bool = True,
        supergraph: Tensor | None = None,
    ) -> Tensor:
        """Return (restart, parent, child): the best graph for each restart of `candidate`.

        `mechanism`, `assume_gaussian` and `supergraph` are as in `search_graph`.
        """
        row_counts = self.search_batch.row_counts
        return torch.stack(
            [
                search_graph(
                    z, row_counts, mechanism, assume_gaussian, supergraph, self.autocorrelation
                )[0]
                for z in self.encode_batch(candidate, self.search_batch)
            ]
        )

    def search_orders(self, candidate: CandidateModel, mechanism: str) -> list[list[int]]:
        """Return the causal order of each restart of `candidate`, searched with `mechanism`."""
        return [get_causal_order(graph) for graph in self.search_graphs(candidate, mechanism)]

    def build_ordered_graphs(self, count: int = 1) -> Tensor:
        """Return `count` complete DAGs in the latents' index order: (count, parent, child)."""
        return build_complete_graphs([list(range(self.context.latent_count))] * count, self.device)

    def find_alignment(self, candidate: CandidateModel, exponent: float) -> Tensor:
        """Return the map (latent, latent) of `align_latents` with `exponent`, for `candidate`."""
        min_steps, max_steps = STRUCTURE.alignment_step_range
        step_count = self.context.scale_step_count(STRUCTURE.alignment_step_count)
        z = prewhiten(self.encode_batch(candidate, self.large_batch)[0], self.autocorrelation)
        return align_latents(
            z, self.large_batch.row_counts, max(min_steps, min(max_steps, step_count)), exponent
        )

    def find_alignments(self, candidate: CandidateModel) -> Tensor:
        """Return (2, latent, latent): the alignments of `candidate` under both exponents."""
        exponents = STRUCTURE.robust_exponent, STRUCTURE.gaussian_exponent
        return torch.stack([self.find_alignment(candidate, exponent) for exponent in exponents])

    @torch.no_grad()
    def apply_sparsest_shear(self, candidate: CandidateModel) -> None:
        """Apply the convention to `candidate`, one restart with linear mechanisms.

        This reorders its latents, so it needs a new prior afterwards.
        """
        prior, env = self.build_scm_prior(candidate), self.search_batch.env
        order = get_causal_order(prior.basis.graph[0])
        stds = self.encode_batch(candidate, self.search_batch).flatten(2).std(-1)[0]
        inputs = stds.diag()[None, :, None].expand(-1, -1, len(env), -1)
        effects = prior.compute_effect(inputs, env) - prior.compute_effect(0 * inputs, env)
        weights = effects[0].transpose(0, 1) / stds[:, None]
        # The ratio of the child's noise to the parent's limits a weight's precision.
        noise_stds = prior.noise_scale[0, :, env, 0].T / stds
        noise_ratios = noise_stds[:, :, None] / noise_stds[:, None]
        weight_variance = noise_ratios.square() / STRUCTURE.effective_row_count
        shear = find_sparsest_shear(
            *(matrix[:, order][:, :, order].double() for matrix in (weights, weight_variance))
        )
        candidate.encoder.compose_linear(shear @ (1 / stds).diag()[order])

    @torch.no_grad()
    def set_prior(
        self,
        candidate: CandidateModel,
        mechanism: str,
        graphs: Tensor,
        noise_family: str = "gaussian",
        reference_mask: Tensor | None = None,
    ) -> None:
        """Scale a candidate's latents to unit variance, and give it a new causal prior.

        Args:
            candidate: Modified in place.
            mechanism: The name of a basis.
            graphs: Shape (restart, parent, child).
            noise_family: With "gaussian" the weights are integrated out, and otherwise explicit.
            reference_mask: Shape (restart, latent, environment). None means no references.
        """
        candidate.encoder.standardize_latents(self.encode_batch(candidate, self.search_batch))
        is_gaussian = noise_family == "gaussian"
        z = self.encode_batch(candidate, self.search_batch if is_gaussian else self.large_batch)
        if reference_mask is None:
            reference_mask = torch.zeros_like(z[..., 0], dtype=torch.bool)
        prior = MarginalizedSCMPrior(get_basis_class(mechanism)(graphs, z), z, reference_mask)
        candidate.prior = (
            prior if is_gaussian else SCMPrior(prior, z, noise_family, self.autocorrelation)
        )

    @torch.no_grad()
    def build_scm_prior(
        self, candidate: CandidateModel, noise_family: str = "gaussian"
    ) -> SCMPrior:
        """Return the prior of `candidate` if it is explicit, or else a copy with `noise_family`."""
        if isinstance(candidate.prior, SCMPrior):
            return candidate.prior
        z = self.encode_batch(candidate, self.large_batch)
        if isinstance(candidate.prior, SharedMechanismPrior):
            return candidate.prior.build_scm_prior(z, self.autocorrelation)
        assert isinstance(candidate.prior, MarginalizedSCMPrior)
        return SCMPrior(deepcopy(candidate.prior), z, noise_family, self.autocorrelation)

    @torch.no_grad()
    def compute_residuals(self, candidate: CandidateModel) -> Tensor:
        """Return the standardized noise of `candidate` on `large_batch`, shaped like z."""
        return self.build_scm_prior(candidate).compute_residual(
            self.encode_batch(candidate, self.large_batch), self.large_batch.env
        )
