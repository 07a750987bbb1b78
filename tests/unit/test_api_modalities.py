"""`fit` and `Model` on keypoints and images."""

import numpy as np
import pytest
from helpers.sample_data import fit_model, format_options
from numpy.testing import assert_allclose, assert_array_equal

import causalshift
from causalshift.data.synthetic import generate
from causalshift.methods.vae import objective as vae_objective
from causalshift.optim.early_stopping import EarlyStopping
from causalshift.validation import prepare_inputs

IMAGE_DATASET = generate("additive_colours", 3, "images", 0, environments=3, rows=20)
IMAGES, ENV = IMAGE_DATASET.x, IMAGE_DATASET.env
KEYPOINTS = np.random.default_rng(0).normal(300, 40, (60, 5, 2))
MIN_EFFORT = 0.001
FIT_OPTIONS = [
    {},
    {"method": "mlp"},
    {"method": "linear", "noise": "gamma"},
    {"method": "vae"},
    {"method": "ivae", "recipe": "published"},
]


@pytest.mark.parametrize("options", FIT_OPTIONS, ids=format_options)
@pytest.mark.parametrize("x", [KEYPOINTS, IMAGES], ids=["keypoints", "images"])
def test_outputs_have_input_shape_and_model_round_trips(x, options, tmp_path):
    model = fit_model(x, ENV, effort=MIN_EFFORT, **options)
    x, env = x[::20], ENV[::20]
    z = model.transform(x, env)
    assert np.isfinite(z).all()
    assert_allclose(model.transform(x[1:], env[1:]), z[1:], atol=1e-4)
    assert_allclose(model.intervene(x, env, {0: z[:, 0]}), x, atol=0.01)
    model.save(tmp_path / "model")
    reconstruction = causalshift.load(tmp_path / "model").reconstruct(x, env)
    assert reconstruction.shape == x.shape
    assert_array_equal(reconstruction, model.reconstruct(x, env))


def test_flow_reconstructs_keypoints_in_linear_subspace():
    rng = np.random.default_rng(0)
    x = 300 + (rng.normal(size=(60, 3)) @ rng.normal(0, 20, (3, 10))).reshape(60, 5, 2)
    model = fit_model(x, ENV, mechanism="mlp", effort=0.3)
    assert abs(model.reconstruct(x, ENV) - x).mean() < 0.3


def test_epochs_count_passes_over_training_rows_without_early_stopping(monkeypatch):
    calls = []

    def record_call(model, compute_loss, stage, *, early_stopping, **options):
        calls.append((stage.step_count, early_stopping))

    monkeypatch.setattr(vae_objective, "train_model", record_call)
    fit_model(KEYPOINTS, ENV, effort=MIN_EFFORT, method="mlp", recipe="published", epochs=8000)
    training_row_count, batch_size = 54, 16 * 32
    assert calls == [(np.ceil(8000 * training_row_count / batch_size), None)]


@pytest.mark.parametrize("shape", [(60, 5, 2), (60, 10)], ids=["keypoints", "vectors"])
@pytest.mark.parametrize("method", ["mlp", "flow"])
def test_only_keypoints_use_early_stopping(monkeypatch, method, shape):
    calls = []
    monkeypatch.setattr(EarlyStopping, "restore_best_state", lambda self: calls.append(self))
    fit_model(KEYPOINTS.reshape(shape), ENV, effort=MIN_EFFORT, method=method)
    assert bool(calls) == (len(shape) == 3)


def test_images_accept_negative_strides_and_have_row_limit(monkeypatch):
    bgr = IMAGES[..., ::-1]
    model = fit_model(bgr, ENV, method="vae", recipe="published", epochs=np.int64(1))
    assert_array_equal(model.transform(bgr, ENV), model.transform(bgr.copy(), ENV))
    monkeypatch.setattr("causalshift.model.MAX_VALUE_COUNT", 10 * bgr[0].size)
    with pytest.raises(ValueError, match="x has 60 rows; the maximum per call is 10"):
        model.reconstruct(bgr, ENV)


@pytest.mark.parametrize("options", [{"mechanism": "linear"}, FIT_OPTIONS[-1]], ids=format_options)
def test_gray_float_images_of_any_size_keep_their_shape_and_units(options, tmp_path):
    images = 500 + 4 * IMAGES[:, ::3, 7:57:2].mean(-1)  # 22 by 25
    fit_model(images, ENV, effort=MIN_EFFORT, **options).save(tmp_path / "model")
    model = causalshift.load(tmp_path / "model")
    z = model.transform(images, ENV)
    assert_array_equal(model.transform(images[..., None], ENV), z)
    assert model.reconstruct(images, ENV).shape == images.shape
    assert_allclose(model.intervene(images, ENV, {0: z[:, 0]}), images, atol=0.05)
    expected = prepare_inputs(images, ENV, 3).model_x
    assert (expected.min(), expected.max()) == (0, 1)
    assert_allclose(model.compute_features(images), expected, atol=1e-6)


def test_images_in_other_units_than_the_fit_are_refused():
    images = IMAGES[:, ::4, ::4]
    options = {"effort": MIN_EFFORT, "method": "vae", "recipe": "published"}
    model = fit_model(images, ENV, **options)
    assert_allclose(model.transform(images.astype(float)), model.transform(images), atol=1e-5)
    with pytest.raises(ValueError, match="but the fit had 0 to 255"):
        model.transform(images / 255)
    with pytest.raises(ValueError, match="Convert x to the units of the fit"):
        fit_model(images / 255, ENV, **options).transform(images)
