"""Files written by earlier versions load and give the outputs that they gave then.

tests/stored/README.md describes the fixtures.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import causalshift
from causalshift.data.dataset import Dataset
from causalshift.experiments.cache import CachedFit

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
FORMAT_1_MODELS = ["flow", "mlp"]
FORMAT_2_MODELS = [
    "beta_vae_improved_keypoints",
    "flow_linear_gamma",
    "flow_linear_image",
    "flow_mlp_reference",
    "flow_polynomial_beta_keypoints",
    "ivae_published_gamma",
    "linear_improved_image",
    "mlp_improved_reference",
    "mlp_published_keypoints",
    "polynomial_improved_gamma",
    "polynomial_published_beta",
    "vae_published",
]
FORMAT_3_MODELS = ["flow_counts", "linear_published"]
PIXEL_STRIDE = 5  # expected images hold every fifth pixel of each axis
TOLERANCE = 1e-4  # relative to the largest expected value: float32 rounding differs between CPUs


def load_arrays(name):
    with np.load(STORED_DIRECTORY / f"{name}.npz") as arrays:
        return dict(arrays)


def assert_output_close(actual, expected):
    if actual.ndim == 4:
        actual = actual[:, ::PIXEL_STRIDE, ::PIXEL_STRIDE]
    assert actual.shape == expected.shape
    assert_allclose(actual, expected, rtol=0, atol=TOLERANCE * np.abs(expected).max())


@pytest.fixture(params=["loaded", "saved_again"])
def load_model(request, tmp_path):
    """A function that loads a stored model, directly or through a file of the current format."""

    def load(name):
        model = causalshift.load(STORED_DIRECTORY / f"{name}.safetensors")
        if request.param == "loaded":
            return model
        model.save(tmp_path / "model.safetensors")
        return causalshift.load(tmp_path / "model.safetensors")

    return load


def test_every_stored_model_is_tested():
    expected = {f"format1_{name}" for name in FORMAT_1_MODELS}
    expected |= {f"format2_{name}" for name in FORMAT_2_MODELS}
    expected |= {f"format3_{name}" for name in FORMAT_3_MODELS}
    assert {path.stem for path in STORED_DIRECTORY.glob("*.safetensors")} == expected


@pytest.mark.parametrize("name", FORMAT_1_MODELS)
def test_format_1_model_gives_expected_outputs(name, load_model):
    model, expected = load_model(f"format1_{name}"), load_arrays("format1_expected")
    x, env = expected["x"], expected["env"]
    assert_allclose(model.transform(x, env), expected[name], atol=1e-4)
    assert_allclose(model.intervene(x, env, {0: 1.0}), expected[f"{name}_moved"], atol=1e-4)


@pytest.mark.parametrize("name", FORMAT_2_MODELS)
def test_format_2_model_gives_expected_outputs(name, load_model):
    model, expected = load_model(f"format2_{name}"), load_arrays(f"format2_{name}")
    x, env = expected["x"], expected["env"]
    assert_output_close(model.transform(x, env), expected["transform"])
    assert_output_close(model.reconstruct(x, env), expected["reconstruct"])
    for latent, value in enumerate(expected["intervention_values"]):
        assert_output_close(model.intervene(x, env, {latent: value}), expected["intervene"][latent])
    for attribute in "graph", "strength":
        assert_array_equal(getattr(model, attribute), expected[attribute], strict=True)
    # Format 2 marked only the latents with a parent in the graph.
    assert_array_equal(model.by_convention & model.graph.any(0), expected["by_convention"])
    assert (model.targets, model.control) == (None, None)
    assert model.environments == expected["environments"].tolist()
    assert model.info == json.loads(expected["info"].item())


@pytest.mark.parametrize("name", FORMAT_3_MODELS)
def test_format_3_model_gives_expected_outputs(name, load_model):
    model, expected = load_model(f"format3_{name}"), load_arrays(f"format3_{name}")
    x, env = expected["x"], expected["env"]
    assert_output_close(model.transform(x, env), expected["transform"])
    assert_output_close(model.reconstruct(x, env), expected["reconstruct"])
    assert_output_close(model.intervene(x, env, {0: 0.5}), expected["intervene"])
    assert model.info == json.loads(expected["info"].item())
    assert model.preprocessing.summarize() == model.info["preprocessing"]
    assert (model.column_names, model.layer) == (None, None)


def test_format_1_dataset_has_expected_fields():
    dataset = Dataset.load(STORED_DIRECTORY / "format1_dataset.h5")
    expected = load_arrays("format1_dataset_expected")
    assert dataset.source == expected.pop("source").item()
    for name, array in expected.items():
        assert getattr(dataset, name).dtype.kind == array.dtype.kind, name
        assert_array_equal(getattr(dataset, name), array, err_msg=name)


def test_format_1_cached_fit_has_expected_fields():
    fit = CachedFit.load(STORED_DIRECTORY / "format1_fit")
    expected = load_arrays("format2_flow_linear_gamma")
    assert_array_equal(fit.z, expected["transform"], strict=True)
    for attribute in "graph", "strength", "by_convention":
        assert_array_equal(getattr(fit, attribute), expected[attribute], strict=True)
    assert fit.info == json.loads(expected["info"].item()) | {
        "arguments": {
            "mechanism": "linear",
            "noise": "gamma",
            "effort": 0.15,
            "latents": 3,
            "seed": 0,
        },
        "data_hash": "0123456789abcdef",
        "code_hash": "fedcba9876543210",
    }
