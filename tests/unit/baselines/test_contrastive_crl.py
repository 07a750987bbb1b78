"""Contrastive CRL: its loss, and recovery on a small problem."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.distributions import Normal

from causalshift.baselines import contrastive_crl
from causalshift.data.perturbations import scm
from causalshift.experiments.external_config import anonymize_targets
from causalshift.metrics.recovery import score_recovery


def test_classifier_represents_the_exact_log_odds():
    weight, noise_std, mean, std = 0.8, 1.5, 2.0, 0.5
    model = contrastive_crl.ContrastiveModel(2, 2, torch.tensor([1]))
    with torch.no_grad():
        model.unmasked_weights[1, 0] = weight
        model.inverse_noise_stds[1] = 1 / noise_std / 2**0.5
        offset = np.log(std / noise_std) + mean**2 / std**2 / 2
        model.coefficients[0] = torch.tensor([offset, -mean / std**2, 1 / std / 2**0.5])
    z = torch.randn(2, 50, 2)
    parent, child = z.unbind(-1)
    log_odds = Normal(weight * parent, noise_std).log_prob(child) - Normal(mean, std).log_prob(
        child
    )
    expected = -(log_odds[0].sigmoid().log() + (-log_odds[1]).sigmoid().log()).mean()
    torch.testing.assert_close(model.compute_cross_entropy(z, torch.zeros(50).long()), expected)


def test_recovers_latents_and_edge_direction_with_opposite_shifts_of_one_target(monkeypatch):
    faster = {"hidden_width": 16, "learning_rate": 0.02}
    hyperparameters = replace(contrastive_crl.HYPERPARAMETERS, **faster)
    monkeypatch.setattr(contrastive_crl, "HYPERPARAMETERS", hyperparameters)
    model = scm.create_linear_model(np.array([[0, 1.0], [0, 0]]), np.ones(2))
    perturbations = [[scm.Intervention(*values)] for values in [(0, 2, 1), (1, 2, 1), (1, -2, 1)]]
    sample = scm.sample_latents(model, perturbations, 3000, np.random.default_rng(0))
    x, targets = 1000 * sample.z @ [[1, 1], [1, -1]], anonymize_targets(sample.env, sample.targets)
    z, graph = contrastive_crl.fit_contrastive_crl(x, sample.env, 2, 0, targets=targets, effort=0.1)
    scores = score_recovery(sample.z, z, sample.graph, graph)
    assert scores.mpc > 0.98
    assert scores.shd == 0


@pytest.mark.parametrize(
    "targets",
    [{"a": [0], "b": [1]}, {"a": [], "b": [0]}, {"a": [], "b": [0], "c": [1], "d": [0, 1]}],
    ids=["no control", "latent without intervention", "two targets"],
)
def test_unsupported_design_raises(targets):
    env = np.repeat(list(targets), 5)
    with pytest.raises(ValueError, match="targets must have a control"):
        contrastive_crl.fit_contrastive_crl(np.eye(len(env)), env, 2, 0, targets=targets)


def test_training_ends_once_the_learning_rate_is_below_its_minimum(monkeypatch):
    learning_rates, scheduler_class = [], torch.optim.lr_scheduler.ReduceLROnPlateau
    original_step = scheduler_class.step

    def record_step(scheduler, loss):
        original_step(scheduler, 1.0)  # a plateau from the first epoch
        learning_rates.extend(scheduler.get_last_lr())

    monkeypatch.setattr(scheduler_class, "step", record_step)
    env, targets = np.repeat(["a", "b", "c"], 10), {"a": [], "b": [0], "c": [1]}
    x = np.random.default_rng(0).normal(size=(len(env), 2))
    contrastive_crl.fit_contrastive_crl(x, env, 2, 0, targets=targets)
    minimum = contrastive_crl.HYPERPARAMETERS.min_learning_rate
    assert learning_rates[-1] < minimum <= learning_rates[-2]
