"""`latents="auto"`."""

import numpy as np
import pytest
from helpers.sample_data import (
    ENV,
    FASTEST_OPTIONS,
    X,
    assert_models_equal,
    fit_model,
    generate_chain,
)

from causalshift.data.measurement import apply_autoregression
from causalshift.data.synthetic import generate
from causalshift.errors import LatentCountWarning
from causalshift.preprocessing.latent_count import estimate_latent_count
from causalshift.validation import prepare_inputs


@pytest.mark.parametrize(
    "options",
    [{}, {"columns": 20}, {"irrelevant_columns": 8}, {"nuisance_factors": 2, "columns": 20}],
    ids=lambda options: "-".join(options) or "square",
)
def test_count_ignores_curvature_noise_and_nuisance(options):
    dataset = generate("additive", 3, "smooth", 100, environments=20, rows=200, **options)
    estimate = prepare_inputs(dataset.x, dataset.env, "auto").latent_estimate
    assert (estimate.count, estimate.is_clear) == (3, True)


def test_slow_drift_is_no_difference_between_environments():
    series = apply_autoregression(np.random.default_rng(0).normal(size=(10, 300, 3)), 0.95)
    estimate = estimate_latent_count(series.reshape(-1, 3), np.arange(10).repeat(300))
    assert "do not differ detectably" in estimate.describe()


def test_gradually_declining_differences_are_no_clear_number():
    rng, env = np.random.default_rng(0), np.arange(20).repeat(100)
    shifts = np.linalg.qr(rng.normal(size=(20, 12))).Q * 4 * 0.7 ** np.arange(12)
    estimate = estimate_latent_count(shifts[env] + rng.normal(size=(2000, 12)), env)
    assert "decline gradually" in estimate.describe()


def test_small_sample_gives_no_clear_number_below_the_true_one():
    x, env = generate_chain(2, 2, environment_count=5, row_count=50)
    estimate = estimate_latent_count(x / x.std(0), env)
    assert estimate.count == 2 or not estimate.is_clear


def test_auto_fit_equals_fit_with_estimate():
    x, env = generate_chain(environment_count=12)
    model = fit_model(x, env, "auto", **FASTEST_OPTIONS)
    assert model.info["latent_estimate"]["statement"].startswith("The data show 3 latents")
    assert_models_equal(model, fit_model(x, env, 3, **FASTEST_OPTIONS), x, env)


def test_unclear_number_is_stated_in_warning_and_model():
    env = np.random.default_rng(0).permutation(ENV)
    with pytest.warns(LatentCountWarning, match="no clear number of latents"):
        model = fit_model(X, env, "auto", targets={1: "a", 2: "b"}, **FASTEST_OPTIONS)
    assert len(model.graph) == 2  # one per named target
    assert "no clear number of latents" in repr(model)
