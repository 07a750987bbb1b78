"""Every method learns: each case fails if its loss is negated or its training is skipped.

A case bounds only scores that its training improves. The bounds lie between the scores of trained
and untrained models, and hold for the fit seeds 0, 1 and 2. Check both when changing a case.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from helpers.recovery_data import TRUE_GRAPH, simulate_data, standardize_columns

import causalshift
from causalshift.method_registry import METHODS
from causalshift.metrics.latents import match_latents

SEED = 0
SCORING_ROW_STRIDE = 10
NOISES = ("gaussian", "gamma", "beta")


@dataclass(frozen=True)
class Case:
    """A fit, and the bounds on its scores.

    Attributes:
        method: The method to fit.
        recipe: Its recipe.
        noise: The noise family of the fit and of the data. "auto" is fitted to Gaussian data.
        true_mechanism: The mechanism of the data.
        observation: The observation function of the data.
        options: Further keyword arguments of `causalshift.fit`.
        minimums: Lower bounds, by the keys of `compute_scores`.
        maximums: Upper bounds, by the same keys.
    """

    method: str
    recipe: str
    noise: str
    true_mechanism: str
    observation: str
    options: dict
    minimums: dict
    maximums: dict

    def __str__(self):
        return f"{self.method}-{self.recipe}-{self.noise}-{self.true_mechanism}-{self.observation}"


def build_flow_cases():
    """Return flow's cases. They do not bound the loss, whose units depend on the projection."""

    def build_case(mechanism, noise, observation="vector", **maximums):
        options = {"mechanism": "auto" if noise == "auto" else mechanism, "effort": 0.3}
        minimums, maximums = {"mpc": 0.975}, {"shd": 0, **maximums}
        return Case("flow", "improved", noise, mechanism, observation, options, minimums, maximums)

    # With two latents, a linear Gaussian model is identifiable only up to an affine map.
    options = {"mechanism": "linear", "effort": 0.4}
    return [
        Case("flow", "improved", "gaussian", "linear", "vector", options, {"r2": 0.97}, {}),
        build_case("linear", "gamma"),
        build_case("linear", "beta"),
        build_case("polynomial", "gaussian"),
        build_case("mlp", "gaussian"),
        build_case("mlp", "auto"),
        build_case("mlp", "gaussian", "keypoints", reconstruction_error=0.01),
        build_case("mlp", "gaussian", "image", reconstruction_error=0.02),
    ]


def build_improved_cases():
    """Return the cases of the improved recipe, for the methods that use the environment.

    The initial networks reconstruct `x` exactly, so the validation loss and the latents show the
    warm-up's progress. The reconstruction error shows that the later stages do not undo it.
    """
    rows = [
        # method, noise, true_mechanism, effort, epochs, minimums, maximums
        ("ivae", "gaussian", "none", 0.3, 10, {"mpc": 0.95}, {"loss": 1.85}),
        ("ivae", "gamma", "none", 0.3, 10, {}, {"loss": 2.0}),
        ("ivae", "beta", "none", 0.3, 10, {}, {"loss": 2.2}),
        ("linear", "gaussian", "linear", 0.25, 6, {"r2": 0.94}, {"loss": 1.55}),
        ("linear", "gamma", "linear", 0.35, 10, {"mpc": 0.93}, {"loss": 1.8}),
        ("linear", "beta", "linear", 0.35, 10, {"mpc": 0.965}, {"loss": 2.0}),
        ("polynomial", "gaussian", "polynomial", 0.25, 6, {"mpc": 0.9}, {"loss": 1.65}),
        ("polynomial", "gamma", "polynomial", 0.35, 10, {}, {"loss": 1.0}),
        ("polynomial", "beta", "polynomial", 0.35, 10, {}, {"loss": 2.7}),
        ("mlp", "gaussian", "mlp", 0.25, 6, {"mpc": 0.95}, {"loss": 1.75, "shd": 0}),
    ]
    cases = []
    for method, noise, mechanism, effort, epochs, minimums, maximums in rows:
        options = {"effort": effort, "epochs": epochs}
        maximums["reconstruction_error"] = 0.01
        cases.append(
            Case(method, "improved", noise, mechanism, "vector", options, minimums, maximums)
        )
    return cases


def build_reconstruction_cases():
    """Return the cases of the VAE, the β-VAE and the published recipe.

    These do not recover the latents. They must learn a curved surface, which the initial networks
    do not reconstruct.
    """
    cases = []
    for method, noise in product(["vae", "beta_vae"], NOISES):
        maximums = {"loss": 17 if method == "beta_vae" else 3, "reconstruction_error": 0.01}
        cases.append(
            Case(method, "improved", noise, "linear", "embedded", {"effort": 0.2}, {}, maximums)
        )
    published = product(["vae", "beta_vae", "ivae", "linear", "polynomial"], NOISES)
    for method, noise in [*published, ("mlp", "gaussian")]:
        mechanism = method if method in ("polynomial", "mlp") else "linear"
        maximums = {"loss": 22 if method == "beta_vae" else 7, "reconstruction_error": 0.05}
        cases.append(
            Case(method, "published", noise, mechanism, "embedded", {"effort": 0.1}, {}, maximums)
        )
    return cases


def build_network_cases():
    """Return the cases of the Mixer and convolutional networks.

    Their steps are slow, so they train briefly. Untrained, their reconstruction errors are over 1
    for keypoints and over 10 for images.
    """
    rows = [
        # recipe, observation, options, minimums, maximum reconstruction error
        ("improved", "keypoints", {"effort": 0.3, "epochs": 4}, {"mpc": 0.9}, 0.08),
        ("published", "keypoints", {"epochs": 12}, {}, 0.6),
        ("improved", "image", {"effort": 0.12, "epochs": 1}, {"r2": 0.92}, 0.2),
        ("published", "image", {"epochs": 2}, {}, 3),
    ]
    cases = []
    for recipe, observation, options, minimums, max_error in rows:
        maximums = {"reconstruction_error": max_error}
        cases.append(
            Case("mlp", recipe, "gaussian", "mlp", observation, options, minimums, maximums)
        )
    return cases


CASES = [
    *build_flow_cases(),
    *build_improved_cases(),
    *build_reconstruction_cases(),
    *build_network_cases(),
]


def compute_scores(model, data):
    """Return the scores of `model` on a subsample of `data`, by name.

    "r2" is the fraction of the true latents' variance that an affine map of the estimated latents
    explains. "reconstruction_error" is the mean squared error divided by the variance of `x`.
    "loss" is the validation loss.
    """
    x, env, true_z = (array[::SCORING_ROW_STRIDE] for array in (data.x, data.env, data.z))
    z = model.transform(x, env)
    assert np.isfinite(z).all()
    indices, correlations = match_latents(true_z, z)
    regressors, targets = np.column_stack([z, np.ones(len(z))]), standardize_columns(true_z)
    residuals = targets - regressors @ np.linalg.lstsq(regressors, targets)[0]
    return {
        "mpc": correlations.mean(),
        "r2": 1 - residuals.var(0).mean(),
        "shd": (model.graph[np.ix_(indices, indices)] != TRUE_GRAPH).sum(),
        "loss": model.info["held_out"],
        "reconstruction_error": np.square(model.reconstruct(x, env) - x).mean() / x.var(0).mean(),
    }


@pytest.mark.parametrize("case", CASES, ids=str)
def test_scores_are_within_bounds(case):
    true_noise = "gaussian" if case.noise == "auto" else case.noise
    data = simulate_data(case.true_mechanism, true_noise, case.observation)
    model = causalshift.fit(
        data.x,
        data.env,
        latents=2,
        method=case.method,
        recipe=case.recipe,
        noise=case.noise,
        seed=SEED,
        device="cpu",
        progress=False,
        **case.options,
    )
    scores = compute_scores(model, data)
    for name, minimum in case.minimums.items():
        assert scores[name] >= minimum, f"{name} is below {minimum}: {scores}"
    for name, maximum in case.maximums.items():
        assert scores[name] <= maximum, f"{name} is above {maximum}: {scores}"


@pytest.mark.parametrize(
    ("method", "noise", "observation"),
    [
        ("mlp", "gaussian", "vector"),
        ("linear", "gamma", "vector"),
        ("mlp", "gaussian", "keypoints"),
    ],
)
def test_last_stage_of_improved_recipe_lowers_validation_loss(method, noise, observation):
    """The warm-up alone meets most bounds of `CASES`, so vary the length of the last stage only."""
    data = simulate_data(method, noise, observation)
    options = {"method": method, "noise": noise, "effort": 0.03, "seed": SEED, "device": "cpu"}
    short_loss, long_loss = (
        causalshift.fit(data.x, data.env, 2, epochs=epochs, progress=False, **options).info[
            "held_out"
        ]
        for epochs in (1, 10)
    )
    assert 0 < long_loss < short_loss - 0.1  # a negated loss also falls, but far below 0


@pytest.mark.parametrize("method", METHODS)
def test_cases_cover_every_recipe_noise_and_mechanism(method):
    spec, cases = METHODS[method], [case for case in CASES if case.method == method]
    expected = set(product(spec.recipes or ["improved"], spec.noises or ["auto"]))
    assert expected <= {(case.recipe, case.noise) for case in cases}
    if len(spec.mechanisms) > 1:
        assert set(spec.mechanisms) <= {case.options.get("mechanism") for case in cases}
