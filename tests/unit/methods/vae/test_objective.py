"""The length of the published recipe's training, and the weight of its L1 penalty."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers.candidates import create_trainer
from helpers.sample_data import generate_chain

import causalshift
from causalshift.methods.vae.hyperparameters import PUBLISHED
from causalshift.methods.vae.objective import train_objective
from causalshift.methods.vae.training import build_published_model


def fit_published(**options):
    x, env = generate_chain(2, environment_count=4, row_count=100)
    return causalshift.fit(x, env, 2, method="vae", recipe="published", progress=False, **options)


def test_training_ends_at_a_plateau_and_keeps_the_curve():
    info = fit_published().info
    steps, losses = info["validation_steps"], np.array(info["validation_losses"])
    check_count = PUBLISHED.plateau.max_checks_without_improvement
    assert info["converged"]
    assert steps == list(range(0, steps[-1] + 1, PUBLISHED.plateau.validation_interval))
    assert steps[-1] < PUBLISHED.stage.step_count * PUBLISHED.max_length_factor
    assert losses[0] - losses.min() > 10
    assert losses[:-check_count].min() == pytest.approx(losses.min(), abs=0.02)


def test_fit_that_reaches_the_step_limit_has_not_converged():
    assert fit_published(effort=0.005).info["converged"] is False


def create_context(method):
    return create_trainer().context.replace_config(method=method, recipe="published")


@pytest.mark.parametrize(("column_count", "expected"), [(2, 0.005), (1000, 2.5), (3000, 2.5)])
def test_plateau_tolerance_counts_at_most_1000_columns(column_count, expected):
    x = torch.randn(400, column_count)
    context = replace(create_context("vae"), x=x, input_shape=(column_count,))
    model, stage = (
        build_published_model(context, "gaussian"),
        replace(PUBLISHED.stage, step_count=2),
    )
    early_stopping = train_objective(context, model, stage, stopping_options=PUBLISHED.plateau)
    assert early_stopping.min_delta == pytest.approx(expected)


@pytest.mark.parametrize(
    ("method", "noise_family", "expected"),
    [
        ("mlp", "gaussian", 3),
        ("polynomial", "gaussian", 1),
        ("linear", "gaussian", 1),
        ("linear", "gamma", 0.3),
        ("polynomial", "beta", 0.3),
    ],
)
def test_l1_weight_depends_on_method_and_noise_family(method, noise_family, expected):
    assert build_published_model(create_context(method), noise_family).l1_weight == expected
