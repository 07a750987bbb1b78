import numpy as np
import pytest
import torch

from causalshift.data.perturbations.general import generate
from causalshift.discovery.hints import DesignHints
from causalshift.discovery.orders import improve_order
from causalshift.discovery.shift_unmixing import unmix_shifts
from causalshift.discovery.targets import TargetSearch, are_changes_sparse
from causalshift.metrics.latents import match_latents
from causalshift.nn.shared_prior import Change

ROW_COUNT = 3000


def generate_latents(latent_count, seed=0, **options):
    """Return the data set, its latents (latent, environment, row), and the row counts."""
    data = generate(latent_count, "smooth", seed, rows=ROW_COUNT, **options)
    z = np.stack([data.z[data.env == label].T for label in np.unique(data.env)], 1)
    return data, torch.tensor(z).float(), torch.full((z.shape[1],), float(ROW_COUNT))


@pytest.mark.parametrize(
    "options", [{}, {"interventions_per_latent": 2, "multi_target_environments": 3}]
)
def test_unmixing_undoes_a_linear_map(options):
    data, z, row_counts = generate_latents(4, **options)
    mixing = torch.randn(4, 4)
    unmixing = unmix_shifts(torch.einsum("ij,jer->ier", mixing, z), row_counts)
    assignment, correlations = match_latents(data.z, data.z @ (unmixing.matrix @ mixing).numpy().T)
    assert correlations.min() > 0.98
    main_targets = unmixing.target_mask.numpy()[assignment].T  # a weak second one may be missing
    assert (main_targets <= data.targets).all()
    assert (main_targets.any(1) == data.targets.any(1)).all()
    assert unmixing.explained_fraction > 0.95


def test_unmixing_needs_no_environment_with_a_single_target():
    options = {"interventions_per_latent": 0, "multi_target_environments": 16}
    data, z, row_counts = generate_latents(6, 101, **options)
    unmixing = unmix_shifts(z, row_counts)
    assert match_latents(data.z, data.z @ unmixing.matrix.numpy().T)[1].min() > 0.98


@pytest.mark.parametrize(
    ("latent_count", "mechanism", "perfect"),
    [(4, "linear", True), (4, "linear", False), (4, "mlp", True), (9, "linear", True)],
)
def test_search_finds_the_graph_and_each_kind_of_change(latent_count, mechanism, perfect):
    options = {"perfect": perfect, "nonlinear": mechanism == "mlp", "edge_probability": 0.4}
    data, z, row_counts = generate_latents(latent_count, **options)
    targets = torch.tensor(data.targets.T)
    search = TargetSearch(z, row_counts, mechanism, targets, torch.ones_like(targets))
    graph = search.search_graph()[0]
    assert (graph.numpy() == data.graph).all()
    is_cut = targets & graph.any(0)[:, None] & perfect
    expected = torch.where(is_cut, Change.CUT, targets * Change.SHIFTED)
    assert torch.equal(search.classify_changes(graph), expected)


def test_search_reports_no_change_where_none_is_allowed():
    data, z, row_counts = generate_latents(3)
    targets = torch.tensor(data.targets.T)
    allowed_mask = torch.ones_like(targets)
    allowed_mask[0] = False
    changes = TargetSearch(z, row_counts, "linear", targets, allowed_mask).classify_changes(
        torch.tensor(data.graph)
    )
    assert torch.equal(changes != Change.NONE, targets & allowed_mask)


def test_a_latent_whose_weights_change_everywhere_is_not_sparse():
    changes = torch.zeros(4, 10, dtype=torch.long)
    changes[0, 1:] = Change.CUT
    assert are_changes_sparse(changes)
    changes[0, 1:] = Change.REWEIGHTED
    assert not are_changes_sparse(changes)


def test_hints_match_names_and_limit_the_changes():
    hints = DesignHints(0, {1: ("a",), 2: ("a",), 3: ("b",)})
    target_mask = np.array([[0, 0, 1, 0, 1], [1, 1, 1, 0, 0], [0, 0, 0, 0, 0]], dtype=bool)
    assert hints.assign_names(target_mask) == {"a": 1}
    expected = [[0, 0, 0, 1, 1], [0, 1, 1, 0, 1], [0, 0, 0, 1, 1]]
    np.testing.assert_array_equal(hints.build_allowed_mask(target_mask), expected)


def test_improve_order_sorts_by_a_score_that_counts_inversions():
    def count_inversions(child, predecessors):
        return sum(latent > child for latent in predecessors)

    assert improve_order(count_inversions, [3, 0, 4, 2, 1]) == [0, 1, 2, 3, 4]
