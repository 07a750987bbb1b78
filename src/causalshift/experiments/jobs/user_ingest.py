"""The job of the rule `own_ingest`: read and validate a user's table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from causalshift.data.input_checks import prefix_errors
from causalshift.data.tabular.edges import resolve_known_graph
from causalshift.data.tabular.reader import read_table
from causalshift.diagnostics.known_inputs import validate_known_inputs
from causalshift.experiments.jobs.user_study import create_user_study, save_table, select_options
from causalshift.limits import MAX_LATENT_COUNT

READ_TABLE_KEYS = "columns", "identifiers", "groups", "known_latents", "sheet", "layer"


def _make_names_unique(names: list[str]) -> list[str]:
    """Append "_" to each name that is repeated, or is that of a latent: z1, z2, ..."""
    reserved_names = {f"z{index + 1}" for index in range(MAX_LATENT_COUNT)}
    unique_names = []
    for name in names:
        while name in reserved_names:
            name += "_"
        reserved_names.add(name)
        unique_names.append(name)
    return unique_names


def ingest_table(dataset_config: dict[str, Any], output_directory: Path) -> None:
    """Convert a user's table to the intermediate files of `user_study`.

    The saved identifiers end with the environment column, as in `latents.parquet`.

    Args:
        dataset_config: An entry of the config's `own`.
        output_directory: The directory to write to.

    Raises:
        ValueError: If the table is malformed, or a fit or the assessment would reject it.
    """
    path, env_column = dataset_config["file"], dataset_config["env"]
    table = read_table(path, env_column, **select_options(dataset_config, READ_TABLE_KEYS))
    known_graph = resolve_known_graph(dataset_config.get("known_graph"))
    with prefix_errors(path):
        study = create_user_study(dataset_config, table)
        validate_known_inputs(study, table.known_latents, known_graph)
    row_labels = table.identifiers.copy()
    row_labels.insert(row_labels.shape[1], env_column, table.env, allow_duplicates=True)
    row_labels = row_labels.set_axis(_make_names_unique(list(row_labels.columns)), axis=1)
    save_table(replace(table, identifiers=row_labels), output_directory)
