"""The errors that `fit` raises for invalid data and settings."""

import numpy as np
import pytest
from helpers.sample_data import ENV, X, fit_model

from causalshift.validation import prepare_inputs


def replace_values(array, index, value):
    array = array.astype(object if isinstance(value, str) or value is None else float)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X[:, 0]}, r"shape \(rows, columns\)"),
        ({"x": X[:0]}, r"shape \(rows, columns\)"),
        ({"x": replace_values(X, (7, 2), np.nan)}, "row 7, column 2"),
        ({"x": replace_values(X, (7, 2), "many")}, "numbers only"),
        ({"x": np.broadcast_to(0.0, (10**8, 3))}, "the limits are"),
        ({"x": X + 1j}, "real numbers"),
        ({"x": X[:, [0, 1, 1]]}, "the columns of x have rank 2"),
        ({"x": replace_values(X, ENV == 4, 1.0)}, "environment '4'"),
        ({"x": replace_values(X, (ENV == 4, 0), 1.0)}, "environment '4' x has rank 2"),
        ({"x": X.reshape(-1, 3, 1)}, r"\(rows, points, 2 or 3\)"),
        ({"x": np.zeros((360, 3, 32, 32), np.uint8)}, r"pass numpy.moveaxis\(x, 1, -1\)"),
        ({"x": np.broadcast_to(np.nan, (360, 8, 8))}, "infinite pixel in image 0"),
        ({"x": np.broadcast_to(0.0, (360, 512, 512))}, "the limit is 196,608 values"),
        ({"x": np.broadcast_to(np.uint8(0), (10**7, 64, 64, 3))}, "1 to 1,000,000 images"),
        ({"x": np.broadcast_to(np.uint8(9), (360, 64, 64, 3))}, "x has rank 0"),
        ({"env": ENV[1:]}, "359 labels, but x has 360 rows"),
        ({"env": "site"}, "env must be a list of labels"),
        ({"env": np.eye(6)[ENV]}, "one label per row"),
        ({"env": replace_values(ENV, 5, None)}, "no label in row 5"),
        ({"env": 0 * ENV}, "environments, not 1"),
        ({"env": replace_values(ENV, slice(3), "rare")}, "'rare' has 3 rows"),
        ({"latents": 0}, "latents must be an integer"),
        ({"latents": 2.5}, "latents must be an integer"),
        ({"reference": [0, 9]}, "reference names '9'"),
        ({"groups": [1, 2]}, "groups has 2 labels"),
    ],
)
def test_invalid_data_raise_specific_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_model(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "pca"}, "method must be one of .*flow.*, not 'pca'"),
        ({"noise": "laplace"}, "noise must be one of"),
        ({"recipe": "published"}, "recipe must be one of improved for method 'flow'"),
        ({"method": "ivae", "mechanism": "mlp"}, "mechanism must be one of auto for method 'ivae'"),
        ({"method": "mlp", "noise": "beta"}, "noise must be one of auto, gaussian for method"),
        ({"effort": 0}, "effort must be a positive number"),
        ({"epochs": 5}, "'flow' does not accept epochs; use effort"),
        ({"method": "mlp", "epochs": 0}, "epochs must be a positive integer"),
        ({"seed": -1}, "seed must be an integer"),
        ({"device": "tpu"}, "device must be"),
    ],
)
def test_invalid_setting_raises_specific_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_model(**arguments)


def test_control_and_targets_are_encoded_by_environment_index():
    targets = {"2": ["b", "a"], 4.0: "a", 5: 7, 1: []}
    inputs = prepare_inputs(X[::-1], ENV[::-1], 3, control=1, targets=targets)
    assert inputs.control_index == 4
    assert inputs.target_names == {3: ("a", "b"), 1: ("a",), 0: ("7",)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "none"}, "control names 'none', which is not an environment"),
        ({"control": [0]}, "control must be one environment label"),
        ({"targets": {"none": "a"}}, "targets names 'none', which is not an environment"),
        ({"targets": ["a"]}, "targets must map environment labels"),
        ({"targets": {1: None}}, r"targets\['1'\] must be a name"),
        ({"control": 0, "targets": {0: "a"}}, r"control is '0', so targets\['0'\] cannot be 'a'"),
        ({"targets": {1: ["a", "b"], 2: ["c", "d"]}}, "4 distinct names, but latents is 3"),
    ],
)
def test_invalid_control_or_targets_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        prepare_inputs(X, ENV, 3, **options)
