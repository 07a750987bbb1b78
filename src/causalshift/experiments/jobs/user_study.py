"""The intermediate files and settings that the user-data jobs share.

The jobs are separate modules, so that editing the assessment invalidates no fit.
A `dataset_config` is an entry of the config's `own`.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from causalshift.data.tabular.table import Table
from causalshift.diagnostics.replicates import Study, create_study

DESIGN_KEYS = "reference", "control", "targets"
STUDY_KEYS = "method", "recipe", "mechanism", "noise", "seed", "effort", *DESIGN_KEYS
DENSE_FILE_NAME, SPARSE_FILE_NAME = "x.npy", "x.npz"
LABELS_FILE_NAME = "labels.parquet"
IDENTIFIERS_FILE_NAME = "identifiers.parquet"
KNOWN_LATENTS_FILE_NAME = "known_latents.parquet"
NAMES_FILE_NAME = "names.json"
MODEL_FILE_NAME = "model.safetensors"


def select_options(dataset_config: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    """Return the items of `dataset_config` whose key is in `keys`."""
    return {key: dataset_config[key] for key in keys if key in dataset_config}


def save_table(table: Table, directory: Path) -> None:
    """Write `table`, whose identifiers must have unique names, to the new `directory`."""
    directory.mkdir(exist_ok=True)
    if scipy.sparse.issparse(table.x):
        scipy.sparse.save_npz(directory / SPARSE_FILE_NAME, table.x, compressed=False)
    else:
        np.save(directory / DENSE_FILE_NAME, table.x)
    labels = {"env": table.env} | ({} if table.groups is None else {"groups": table.groups})
    pd.DataFrame(labels).to_parquet(directory / LABELS_FILE_NAME)
    table.identifiers.to_parquet(directory / IDENTIFIERS_FILE_NAME, index=True)
    if table.known_latents is not None:
        table.known_latents.to_parquet(directory / KNOWN_LATENTS_FILE_NAME)
    names = {"columns": table.columns, "exclusion_reasons": table.exclusion_reasons}
    (directory / NAMES_FILE_NAME).write_text(json.dumps(names), encoding="utf-8")


def load_table(directory: str | Path) -> Table:
    """Return the table that `save_table` wrote to `directory`."""
    directory = Path(directory)
    sparse_path, known_path = directory / SPARSE_FILE_NAME, directory / KNOWN_LATENTS_FILE_NAME
    labels = pd.read_parquet(directory / LABELS_FILE_NAME)
    return Table(
        x=scipy.sparse.load_npz(sparse_path)
        if sparse_path.exists()
        else np.load(directory / DENSE_FILE_NAME),
        identifiers=pd.read_parquet(directory / IDENTIFIERS_FILE_NAME).reset_index(drop=True),
        known_latents=pd.read_parquet(known_path) if known_path.exists() else None,
        **{name: labels[name].to_numpy(object) for name in labels.columns},  # type: ignore[arg-type]
        **json.loads((directory / NAMES_FILE_NAME).read_text(encoding="utf-8")),
    )


def create_user_study(dataset_config: dict[str, Any], table: Table) -> Study:
    """Call `create_study` on `table` with the settings in `dataset_config`."""
    options = select_options(dataset_config, STUDY_KEYS)
    options["column_names"] = table.columns
    study = create_study(table.x, table.env, dataset_config["latents"], table.groups, **options)
    # The saved model then reads the same layer of an AnnData.
    return replace(study, inputs=replace(study.inputs, layer=dataset_config.get("layer")))
