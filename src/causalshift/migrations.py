"""Upgrade model files of earlier formats. Data sets and cached fits have had one format only.

A migration takes the tensors and the metadata of one format, and changes them to the next in place.
"""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MODEL_FORMAT = 4

type Migration = Callable[[dict[str, Tensor], dict[str, Any]], None]

# Applied in order. Each pattern matches whole components of a dotted key.
FORMAT_2_KEY_RENAMES = {
    # flow
    r"^chart": "projection",
    r"^projection\.down": "projection.projection_matrix",
    r"^projection\.up": "projection.reconstruction_matrix",
    r"curvature": "residual_decoder",
    r"components\.centre": "components.mean",
    r"components": "pca",
    r"^bijection\.matrix": "bijection.affine_weights",
    r"curve": "activation_parameters",
    r"features\.centre": "features.latent_mean",
    r"features\.matrix": "features.combination_weights",
    r"features": "basis",
    r"picks": "parent_selector",
    r"gain": "log_gain",
    r"anchor": "initial_hidden_weights",
    r"hidden": "hidden_weight_delta",
    r"^prior\.start": "prior.initial_weights",
    r"^prior\.unit": "prior.weight_scale",
    r"^prior\.change": "prior.weight_delta",
    r"^prior\.centre": "prior.feature_mean",
    r"^prior\.offset": "prior.latent_mean",
    r"^prior\.spread": "prior.noise_scale",
    r"^prior\.cut": "prior.reference_mask",
    r"^prior\.origin": "prior.support_origin",
    r"^prior\.shared": "prior.has_shared_origin",
    r"^prior\.noise\.table": "prior.noise.environment_parameters",
    # the papers' methods
    r"^parents": "mechanism",
    r"^noise": "noise_parameters",
    r"^context": "environment_bias",
    r"^cut": "has_reference",
    r"allowed": "parent_mask",
    r"usable": "monomial_mask",
    r"factors": "factor_indices",
    r"free": "unmasked_weights",
    r"table": "embedding",
    r"codes": "environment_codes",
    r"by_point": "token_mixing",
    r"by_channel": "channel_mixing",
    r"(convolutions\.\d+)\.layer_matrix": r"\1.filters",
    # both
    r"^centre": "center",
    r"networks": "autoencoder",
    r"spread": "posterior_head",
    r"level": "noise_logit",
    r"root": "posterior_factor",
    r"readout": "output_map",
    r"layer_matrix": "augmented_weight",
    r"first": "input_layer",
    r"second": "hidden_layer",
    r"last": "output_layer",
}
FORMAT_2_CONFIG_RENAMES = {"tail": "tail_exponent", "table": "use_embedding"}


def _migrate_format_1(tensors: dict[str, Tensor], metadata: dict[str, Any]) -> None:
    """In format 1, `flow`'s noise had a light tail, and separate bounds in each environment."""
    if (reference_mask := tensors.get("prior.cut")) is not None:
        tensors.setdefault("prior.origin", torch.zeros(*reference_mask.shape[:2], 1, 1))
        tensors.setdefault("prior.shared", torch.zeros(1, 1, 1, 1, dtype=torch.bool))
        metadata["estimator"].setdefault("tail", 30.0)


def _convert_image_autoencoder(tensors: dict[str, Tensor]) -> None:
    """Express `flow`'s image autoencoder as a projection whose linear maps are zero."""
    prefix = "projection.autoencoder."
    autoencoder = {
        key.removeprefix(prefix): tensors.pop(key)
        for key in list(tensors)
        if key.startswith(prefix)
    }
    if not autoencoder:
        return
    output_key, output_map = "encoder.output_layer.augmented_weight", autoencoder["output_map"]
    autoencoder[output_key] = output_map @ autoencoder[output_key]
    for key, tensor in autoencoder.items():
        if key.startswith(("encoder.", "decoder.")):
            tensors[f"projection.residual_{key}"] = tensor
    latent_count, component_count = output_map.shape[1], tensors["projection.pca.axes"].shape[1]
    tensors["projection.projection_matrix"] = torch.zeros(1, latent_count, component_count)
    tensors["projection.reconstruction_matrix"] = torch.zeros(1, component_count, latent_count)


def _migrate_format_2(tensors: dict[str, Tensor], metadata: dict[str, Any]) -> None:
    """Format 3 renames tensors and estimator options.

    It also adds the "preprocessor." tensors, whose absence means no preprocessing.
    """
    renamed_tensors = {}
    for key, tensor in tensors.items():
        for pattern, replacement in FORMAT_2_KEY_RENAMES.items():
            key = re.sub(rf"\b{pattern}\b", replacement, key)
        renamed_tensors[key] = tensor
    tensors.clear()
    tensors.update(renamed_tensors)
    _convert_image_autoencoder(tensors)
    metadata["estimator"] = {
        FORMAT_2_CONFIG_RENAMES.get(key, key): value for key, value in metadata["estimator"].items()
    }


def _migrate_format_3(tensors: dict[str, Tensor], metadata: dict[str, Any]) -> None:
    """Format 4 adds the column names, the layer and the optional "preprocessor.reducer."."""
    metadata.update(column_names=None, layer=None)


MIGRATIONS: dict[int, Migration] = {
    1: _migrate_format_1,
    2: _migrate_format_2,
    3: _migrate_format_3,
}


def migrate_model(tensors: dict[str, Tensor], metadata: dict[str, Any]) -> None:
    """Upgrade the `tensors` and `metadata` of a model file to `MODEL_FORMAT`, in place."""
    while metadata["format"] < MODEL_FORMAT:
        MIGRATIONS[metadata["format"]](tensors, metadata)
        metadata["format"] += 1
