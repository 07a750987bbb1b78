"""Search for the graph and the intervention targets, when environments share their mechanisms."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from causalshift.discovery.orders import build_complete_graphs, get_causal_order, improve_order
from causalshift.discovery.search import ParentSet, is_search_exact, search_parent_sets
from causalshift.nn.basis import get_basis_class
from causalshift.nn.shared_prior import Change
from causalshift.utils.temporal import prewhiten


@dataclass(frozen=True)
class TargetHyperparameters:
    """The penalties of `TargetSearch`, in nats per row. BIC penalties are added to them."""

    edge_penalty: float = 0.004  # lower than where each environment has its own weights
    change_penalty: float = 0.03  # in the changed environment; above the encoder's own errors
    reweighting_penalty: float = 0.03  # in addition, for weights that are neither shared nor zero
    overfitting_penalty: float = 5  # nats per change, which the encoder gains on a few rows
    iteration_count: int = 3  # of alternating between the shared mechanism and the changes
    # Changes are sparse up to these fractions: of all mechanisms in all environments, and of the
    # environments that give one latent weights of their own.
    max_changed_fraction: float = 0.55
    max_reweighted_fraction: float = 0.5


TARGETS = TargetHyperparameters()
# The regressors with which each mechanism is tested. An MLP can also multiply its inputs,
# but with many latents the products are too many.
SEARCH_BASES = {"linear": [], "polynomial": ["polynomial"], "mlp": ["mlp", "polynomial"]}


def are_changes_sparse(changes: Tensor) -> bool:
    """Return whether `changes` (latent, environment) leave most mechanisms shared."""
    return bool(
        (changes != Change.NONE).float().mean() <= TARGETS.max_changed_fraction
        and (changes == Change.REWEIGHTED).float().mean(1).max() <= TARGETS.max_reweighted_fraction
    )


class TargetSearch:
    """Scores parent sets by regressions that all unchanged environments share.

    Args:
        z: One restart's latents, shape (latent, environment, row).
        row_counts: The number of independent rows in each environment, shape (environment,).
        mechanism: A key of `SEARCH_BASES`.
        initial_mask: A first estimate of the targets, shape (latent, environment).
        allowed_mask: Where changes are possible, with the same shape.
        autocorrelation: As in `Batch`.
    """

    def __init__(
        self,
        z: Tensor,
        row_counts: Tensor,
        mechanism: str,
        initial_mask: Tensor,
        allowed_mask: Tensor,
        autocorrelation: float = 0.0,
    ) -> None:
        self.latent_count, self.device = len(z), z.device
        std, mean = torch.std_mean(z.double(), (1, 2), keepdim=True)
        z = ((z - mean) / (std + 1e-12)).transpose(0, 1)
        blocks = [z, torch.ones_like(z[:, :1])]
        self.dependencies = [*(frozenset([latent]) for latent in range(len(std))), frozenset()]
        is_compact = not is_search_exact(self.latent_count)
        for name in SEARCH_BASES[mechanism][: 1 if is_compact else None]:
            block, dependencies = get_basis_class(name).build_search_regressors(z, is_compact)
            blocks.append(block)
            self.dependencies += dependencies
        regressors = prewhiten(torch.cat(blocks, 1), autocorrelation)
        self.gram = (regressors @ regressors.mT / regressors.shape[-1]).cpu().numpy()
        self.weights = (row_counts / row_counts.sum()).cpu().numpy()
        counts = row_counts.clamp(3, regressors.shape[-1]).cpu().numpy()
        self.row_counts = counts
        self.parameter_penalties = np.log(counts) / (2 * counts)
        self.shared_parameter_penalty = np.log(counts.sum()) / (2 * counts.sum())
        self.initial_mask = initial_mask.cpu().numpy()
        self.allowed_mask = allowed_mask.cpu().numpy()
        self.fit_mechanism = cache(self._fit_mechanism)

    def search_graph(self, previous_graph: Tensor | None = None) -> tuple[Tensor, float]:
        """Return the best graph (parent, child), and its score in nats per row.

        Greedy search, which rarely corrects a wrong orientation, runs again from the best order
        near its result. It starts from `previous_graph`, or from no edges.
        """

        def compute_score(child: int, parents: ParentSet) -> float:
            return self.fit_mechanism(child, parents)[0]

        search = partial(search_parent_sets, compute_score, self.latent_count, self.device)
        result = search(initial_graph=previous_graph)
        if is_search_exact(self.latent_count):
            return result
        order = improve_order(compute_score, get_causal_order(result[0]))
        reordered = search(initial_graph=build_complete_graphs([order], self.device)[0])
        return min(result, reordered, key=lambda result: result[1])

    def classify_changes(self, graph: Tensor) -> Tensor:
        """Return (latent, environment): the `Change` of each mechanism under `graph`."""
        changes = [
            self.fit_mechanism(child, frozenset(column.nonzero()[:, 0].tolist()))[1]
            for child, column in enumerate(graph.T)
        ]
        return torch.as_tensor(np.stack(changes), device=self.device)

    def _fit_mechanism(self, child: int, parents: ParentSet) -> tuple[float, np.ndarray]:
        """Return the penalized loss of `child`, and its `Change` in each environment."""
        regressor_indices = [
            index for index, inputs in enumerate(self.dependencies) if inputs <= parents
        ]
        intercept_index = regressor_indices.index(self.latent_count)
        gram = self.gram[:, [*regressor_indices, child]][:, :, [*regressor_indices, child]]
        ridge = 1e-6 * np.eye(len(regressor_indices))

        def solve_residual(matrix: np.ndarray) -> np.ndarray:
            """Return the residual's coefficients on the regressors and the child."""
            regressor_gram, products = matrix[..., :-1, :-1], matrix[..., :-1, -1:]
            weights = np.linalg.solve(regressor_gram + ridge, products)
            return np.concatenate([-weights[..., 0], np.ones_like(weights[..., 0, :])], -1)

        def compute_entropy(variance: np.ndarray) -> np.ndarray:
            return np.log(variance.clip(min=1e-12)) / 2

        losses = np.empty((len(Change), len(gram)))
        # A change is measured against the other environments, which may have fewer rows.
        counts = np.minimum(self.row_counts, self.row_counts.sum() - self.row_counts).clip(min=3)
        penalty = TARGETS.change_penalty + (np.log(counts) + TARGETS.overfitting_penalty) / counts
        variance = gram[:, -1, -1] - gram[:, intercept_index, -1] ** 2
        losses[Change.CUT] = compute_entropy(variance) + penalty if parents else np.inf
        child_products = gram[:, -1]
        residual_products = solve_residual(gram) * child_products
        losses[Change.REWEIGHTED] = (
            compute_entropy(residual_products.sum(-1))
            + (penalty + TARGETS.reweighting_penalty)
            + (len(regressor_indices) - 1) * self.parameter_penalties
        )
        is_allowed = self.allowed_mask[child]
        is_shared, regrets = ~(self.initial_mask[child] & is_allowed), -self.weights
        for _ in range(TARGETS.iteration_count):
            is_shared[regrets.argmin()] |= not is_shared.any()  # one environment at least
            pooled = np.average(gram[is_shared], 0, self.weights[is_shared])
            coefficients = solve_residual(pooled)
            products = gram @ coefficients
            mean_squares, shared_variance = products @ coefficients, pooled[-1] @ coefficients
            excess = mean_squares / max(shared_variance, 1e-12) - 1
            losses[Change.NONE] = compute_entropy(shared_variance) + excess / 2
            shifted_variances = mean_squares - products[:, intercept_index] ** 2
            losses[Change.SHIFTED] = compute_entropy(shifted_variances) + penalty
            changes = np.where(is_allowed, losses.argmin(0), Change.NONE)
            is_shared, regrets = changes == Change.NONE, losses[Change.NONE] - losses.min(0)
        loss = self.weights @ changes.choose(losses) + self.shared_parameter_penalty * len(
            regressor_indices
        )
        return float(loss + TARGETS.edge_penalty * len(parents)), changes
