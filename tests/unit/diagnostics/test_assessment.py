"""`assess`, and the statistics that need a converged fit, on data with a known ground truth."""

from dataclasses import replace

import numpy as np
import pytest
from helpers.sample_data import generate_noisy_chain

import causalshift
from causalshift.diagnostics.agreement import compute_agreement
from causalshift.diagnostics.assessment import compare_replicates
from causalshift.diagnostics.replicates import create_study
from causalshift.diagnostics.residuals import compute_ks_statistics
from causalshift.validation import encode_known_labels

OPTIONS = {
    "repeats": 1,
    "mechanism": "linear",
    "noise": "gaussian",
    "device": "cpu",
    "progress": False,
}
X, ENV = generate_noisy_chain(30)  # with 12 environments, the edge's orientation varies by seed


@pytest.fixture(scope="module")
def assessment():
    return causalshift.assess(X, ENV, 2, effort=0.15, **OPTIONS)


def test_identifiable_fit_is_stable_and_child_is_marked_by_convention(assessment):
    assert assessment.verdict == "assumption (iii) holds"
    assert assessment.latents["status"].tolist() == ["stable"] * 2
    assert assessment.latents["noise_fits"].all()
    (edge,) = assessment.edges.to_dict("records")
    assert (edge["status"], edge["by_convention"]) == ("stable", True)
    assert assessment.latents.query("by_convention")["latent"].tolist() == [edge["child"]]
    assert assessment.strengths["environment"].tolist() == list(map(str, range(30)))
    assert assessment.strengths["strength"].mean() == pytest.approx(edge["strength"], abs=0.02)


def test_edge_that_never_changes_is_reported_as_possibly_hidden():
    rng, env = np.random.default_rng(100), np.arange(12).repeat(300)
    z = rng.normal(rng.normal(size=(12, 2))[env], rng.uniform(0.3, 2, (12, 2))[env])
    z[:, 1] += 1.5 * z[:, 0]
    assessment = causalshift.assess(z, env, 2, counts=[], effort=0.1, **OPTIONS)
    assert assessment.edges.empty
    assert assessment.latents["by_convention"].all()
    assert assessment.latents["possible_parents"].tolist() == ["z2", "z1"]
    assert "A missing edge into z1, z2 is no evidence of independence" in repr(assessment)


@pytest.mark.parametrize(
    ("latents", "expected_verdict", "expected_edge_count"),
    [([0], "no guarantee", 1), ([], "not identifiable", 0)],
)
def test_verdict_under_the_shared_prior_depends_on_the_targets(
    assessment, latents, expected_verdict, expected_edge_count
):
    targets = dict.fromkeys(assessment.model.environments, latents) | {"0": []}
    info = {"prior": "shared", "control": "0", "targets": targets, "target_names": {"KRAS": 0}}
    info["unused_reference"] = {"3": "it cuts no latent"}
    model = replace(assessment.model, info=assessment.model.info | info)
    models = dict.fromkeys(["main", "restart-1", "resample-1"], model)
    result = compare_replicates(create_study(X, ENV, 2), models)
    assert (result.verdict, len(result.edges)) == (expected_verdict, expected_edge_count)
    assert result.latents["name"].tolist() == ["KRAS", ""]
    assert (result.latents["intervention"] == "none").tolist() == [not latents, True]
    assert result.targets.query("control")["environment"].tolist() == ["0"]
    assert "Reference '3' is not used: it cuts no latent." in repr(result)


def test_misspecified_noise_removes_guarantee(assessment):
    misspecified = replace(assessment, latents=assessment.latents.assign(noise_fits=[True, False]))
    assert misspecified.verdict == "no guarantee"
    assert "noise of z2 does not fit" in repr(misspecified)


def test_likelihood_saturates_at_true_latent_count(assessment):
    log_likelihoods = assessment.counts.set_index("latents")["log_likelihood"]
    assert log_likelihoods.index.tolist() == [1, 2, 3]  # x has only three columns
    assert log_likelihoods[2] - log_likelihoods[1] > 0.2
    assert abs(log_likelihoods[3] - log_likelihoods[2]) < 0.1


def test_log_likelihood_of_gaussian_data_is_negative_entropy():
    x = np.random.default_rng(0).normal(size=(20_000, 2)) @ [[1, 0.9], [0, 0.19**0.5]]
    counts = causalshift.assess(x, np.arange(len(x)) % 2, 1, effort=0.05, **OPTIONS).counts
    entropy = np.log(2 * np.pi * np.e) + np.log(0.19) / 2
    assert counts["log_likelihood"].tolist() == pytest.approx([-entropy] * 2, abs=0.06)


def test_ks_statistic_increases_under_wrong_environment_labels(assessment):
    model = assessment.model
    z, env = model.transform(X, ENV), encode_known_labels(ENV, model.environments, "env")
    assert compute_ks_statistics(model, z, env).max() < 0.04
    assert compute_ks_statistics(model, z, np.roll(env, 300)).min() > 0.08


def test_agreement_is_invariant_to_order_and_sign_but_not_to_shear(assessment):
    model = assessment.model
    z, edgeless_model = model.transform(X, ENV), replace(model, strength=0 * model.strength)
    correlations, edge_frequencies = compute_agreement(-z[:, ::-1], [model, edgeless_model], X, ENV)
    assert correlations == pytest.approx([1, 1])
    assert edge_frequencies.tolist() == (model.graph[::-1, ::-1] / 2).tolist()
    assert compute_agreement(z @ [[1, 1], [0, 1]], [model], X, ENV)[0][1] < 0.9


def test_shuffled_labels_are_unidentifiable_and_have_no_edges():
    env = np.random.default_rng(0).permutation(ENV)
    assessment = causalshift.assess(X, env, 2, counts=[], effort=0.05, **OPTIONS)
    assert assessment.verdict == "not identifiable"
    assert set(assessment.latents["status"]) == {"not identifiable"}
    assert (len(assessment.edges), len(assessment.strengths)) == (0, 0)
    assert "To try: The environments differ too little" in repr(assessment)


def test_each_unfavourable_status_has_a_next_step(assessment):
    assert len(assessment.list_next_steps()) == 1  # the child depends on the convention
    degraded = replace(
        assessment,
        latents=assessment.latents.assign(noise_fits=[True, False], status=["unstable", "stable"]),
        edges=assessment.edges.assign(status="unstable"),
        counts=assessment.counts.assign(log_likelihood=[0, 1, 3]),
    )
    steps = " ".join(degraded.list_next_steps())
    for expected in (
        "For a guarantee",
        "The noise of z2 does not fit",
        "do not reproduce z1:",
        "1 of 1 listed edges",
        "higher with 3 latents, by 2.00",
    ):
        assert expected in steps


def test_effects_have_the_sign_and_size_of_a_linear_regression(assessment):
    z = assessment.model.transform(X, ENV)
    weights = np.linalg.lstsq(np.column_stack([z, np.ones(len(z))]), X / X.std(0))[0][:2]
    ranges = [np.ptp(np.quantile(z[label == ENV], [0.05, 0.95], 0), 0) for label in np.unique(ENV)]
    direct, total = assessment.tables["effects"][["direct", "total"]].to_numpy().T.reshape(2, 2, 3)
    np.testing.assert_allclose(direct, weights * np.mean(ranges, 0)[:, None], atol=0.15)
    assert np.isclose(direct, total).all(1).tolist() == (~assessment.model.graph.any(1)).tolist()


def test_explained_variance_of_linear_data_equals_that_of_pca(assessment):
    variance = assessment.tables["variance"]
    totals = variance.query("component == 'all'").set_index("method")["explained"]
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(X.T))
    assert list(totals.index) == ["causalshift", "PCA", "ICA"]
    assert totals.tolist() == pytest.approx([eigenvalues[1:].sum() / 3] * 3, abs=0.02)
    first = variance.set_index("component")["explained"]["PC1"]
    assert first == pytest.approx(eigenvalues[-1] / 3, abs=0.05)
