"""With default settings, `flow` recovers the latents despite each fault of real data."""

import numpy as np
import pytest

import causalshift
from causalshift.data.synthetic import generate


def fit_and_score(family="additive", mixing="smooth", method="flow", **options):
    data = generate(family, 2, mixing, 0, **{"environments": 30, "rows": 300} | options)
    model = causalshift.fit(
        data.x, data.env, 2, method=method, effort=0.3, device="cpu", progress=False
    )
    z = model.transform(data.x, data.env)
    return model, causalshift.score_recovery(data.z, z, data.graph, model.graph)


@pytest.mark.filterwarnings("ignore::causalshift.errors.CorruptCellWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"irrelevant_columns": 8},
        {"nuisance_factors": 2, "columns": 12},
        {"mixing": "network"},
        {"genes": 60},
        {"corrupt_value": -999},
        {"corrupt_value": 1e9, "corrupt_rows": True},
        {"autocorrelation": 0.98},
        {"rows": 100, "first_environment_rows": 10_000},
    ],
    ids=lambda options: ",".join(options),
)
def test_flow_recovers_the_latents_and_their_edge(options):
    _, scores = fit_and_score(**options)
    assert scores.mpc > 0.96
    assert scores.shd == 0


@pytest.mark.parametrize("method", ["flow", "mlp"])
def test_independent_slow_series_have_no_edge(method):
    model, _ = fit_and_score("independent", method=method, autocorrelation=0.98, rows=1000)
    assert not model.graph.any()


def test_projection_finds_latents_that_have_less_variance_than_the_nuisance():
    data = generate("additive", 2, "smooth", 0, environments=30, rows=300)
    rng = np.random.default_rng(0)
    sources = np.hstack([data.x, 5 * rng.normal(size=(len(data.x), 3))])
    x = sources @ rng.normal(size=(5, 10))
    model = causalshift.fit(x, data.env, 2, effort=0.3, device="cpu", progress=False)
    assert model.info["projection"] != "pca"
    assert causalshift.score_recovery(data.z, model.transform(x, data.env)).mpc > 0.97


@pytest.mark.slow
def test_flow_ignores_a_varying_image_background():
    data = generate("additive_colours", 3, "images", 200)
    gray_levels = np.random.default_rng(0).integers(0, 15, (len(data.x), 1, 1, 1))
    x = np.where(data.x.max(-1, keepdims=True) == 0, gray_levels.astype("uint8"), data.x)
    model = causalshift.fit(x, data.env, 3, seed=200, device="cpu", progress=False)
    assert causalshift.score_recovery(data.z, model.transform(x, data.env)).mpc > 0.99


@pytest.mark.slow
def test_flow_recovers_a_faint_object_on_a_varying_background():
    data = generate("additive_colours", 3, "images", 300)
    gray_levels = np.random.default_rng(0).integers(0, 30, (len(data.x), 1, 1, 1))
    x = data.x.copy()
    x[:, x.shape[1] // 2 :] //= 16
    x = np.where(data.x.max(-1, keepdims=True) == 0, gray_levels.astype("uint8"), x)
    model = causalshift.fit(x, data.env, 3, seed=300, device="cpu", progress=False)
    assert causalshift.score_recovery(data.z, model.transform(x, data.env)).mpc > 0.97


@pytest.mark.slow
def test_flow_recovers_clean_images_precisely():
    data = generate("additive_colours", 3, "images", 100)
    model = causalshift.fit(data.x, data.env, 3, seed=100, device="cpu", progress=False)
    assert causalshift.score_recovery(data.z, model.transform(data.x, data.env)).mpc > 0.997
