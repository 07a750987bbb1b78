"""Small data sets, and fits of a few steps, for tests of the public API."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy.signal import lfilter

import causalshift

FASTEST_OPTIONS = {"method": "linear", "recipe": "published"}
FIT_OPTIONS = [
    {},
    {"mechanism": "mlp", "noise": "gamma"},
    {"mechanism": "polynomial", "noise": "gaussian"},
    {"mechanism": "linear", "noise": "beta"},
    {"method": "mlp"},
    {"method": "mlp", "recipe": "published"},
    {"method": "polynomial"},
    {"method": "polynomial", "noise": "beta", "recipe": "published"},
    {"method": "linear"},
    {"method": "linear", "noise": "gamma"},
    {"method": "ivae"},
    {"method": "beta_vae", "recipe": "published"},
    {"method": "vae", "noise": "beta"},
]


def format_options(options):
    """Return the test ID for `options`, a dict of `fit` keywords with string values."""
    return "-".join(options.values()) or "default"


def generate_chain(latent_count=3, column_count=None, environment_count=6, row_count=60):
    """Return `x` and `env` for a linear Gaussian chain graph under a linear mixing.

    `row_count` is per environment: one integer, or one for each.
    """
    rng = np.random.default_rng(0)
    env = np.arange(environment_count).repeat(row_count)
    shape = environment_count, latent_count
    z = rng.normal(rng.normal(size=shape)[env], rng.uniform(0.3, 2, shape)[env])
    for child in range(1, latent_count):
        z[:, child] += rng.uniform(-2, 2, environment_count)[env] * z[:, child - 1]
    return z @ rng.normal(size=(latent_count, column_count or latent_count)), env


X, ENV = generate_chain()


def _build_fit_cases():
    rng = np.random.default_rng(0)
    wide_x = np.tanh(X @ rng.normal(size=(3, 7)) / 9)
    keypoints = (X @ rng.normal(size=(3, 8))).reshape(-1, 4, 2)
    images = rng.integers(256, size=(40, 64, 64, 3), dtype=np.uint8)
    image_arguments = {"x": images, "env": ENV[40:80], "latents": 2}
    return {format_options(options): options for options in FIT_OPTIONS} | {
        "reference": {"mechanism": "mlp", "reference": [0, 1], "effort": 0.03},
        "wide": {"x": wide_x, "mechanism": "linear"},
        "keypoints": {"x": keypoints, "method": "mlp"},
        "images-flow": image_arguments | {"method": "flow"},
        "images-mlp": image_arguments | {"method": "mlp"},
    }


# Arguments of `fit_model` that cover every kind of training stage and network.
FIT_CASES = _build_fit_cases()


def fit_model(x=X, env=ENV, latents=3, **options):
    """Call `causalshift.fit`, by default on `X` and for a few steps on the CPU."""
    defaults = {"effort": 0.005, "device": "cpu", "progress": False}
    return causalshift.fit(x, env, latents, **defaults | options)


def assert_models_equal(actual, expected, x=X, env=ENV):
    """Assert that two models have identical graphs, and identical outputs for `x` in `env`."""
    assert_array_equal(actual.transform(x, env), expected.transform(x, env))
    assert_array_equal(actual.intervene(x, env, {0: 0.5}), expected.intervene(x, env, {0: 0.5}))
    assert_array_equal(actual.strength, expected.strength)
    assert_array_equal(actual.by_convention, expected.by_convention)


def assert_case_models_equal(actual, expected, case):
    """Apply `assert_models_equal` to the first rows of `case`, a value of `FIT_CASES`."""
    assert_models_equal(actual, expected, case.get("x", X)[:20], case.get("env", ENV)[:20])


def generate_noise(environment_count=20, mean_scale=1, std_scale=1, autocorrelation=0.0, seed=0):
    """Return noise (row, 3) and `env`, for environments of unequal size.

    `mean_scale` and `std_scale` multiply the variation of the means and the log variances between
    environments. `autocorrelation` is that of successive rows.
    """
    rng = np.random.default_rng(seed)
    env = np.arange(environment_count).repeat(rng.integers(200, 1500, environment_count))
    innovations = rng.normal(size=(len(env), 3))
    series = lfilter([1], [1, -autocorrelation], innovations, axis=0)
    means, log_variances = rng.normal(size=(2, environment_count, 3))
    return (mean_scale * means)[env] + np.exp(std_scale * log_variances / 2)[env] * series, env


def generate_noisy_chain(environment_count=12):
    """Return `x` (row, 3) of two latents with observation noise, and string labels in `env`."""
    x, env = generate_chain(2, column_count=3, environment_count=environment_count, row_count=300)
    return x + 0.01 * np.random.default_rng(1).normal(size=x.shape), env.astype(str)
