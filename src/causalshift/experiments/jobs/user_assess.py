"""The job of the rule `own_assess`: compare the replicates and write the result tables."""

from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from causalshift.data.tabular.edges import resolve_known_graph
from causalshift.diagnostics.assessment import compare_replicates
from causalshift.diagnostics.known import KnownStructure
from causalshift.diagnostics.report_tables import DataOrigin, build_report_tables
from causalshift.experiments.jobs.user_study import (
    MODEL_FILE_NAME,
    create_user_study,
    load_table,
    select_options,
)
from causalshift.model import load


def _describe_file(dataset_config: dict[str, Any]) -> list[str]:
    """Return `DataOrigin.details`, by which a reader can tell which data a report is about."""
    options = select_options(dataset_config, ("sheet", "layer"))
    timestamp = Path(dataset_config["file"]).expanduser().stat().st_mtime
    modification_time = datetime.fromtimestamp(timestamp).astimezone()
    return [
        *(f"{key} {value}" for key, value in options.items()),
        f"modified {modification_time:%Y-%m-%d %H:%M %Z}",
    ]


def write_assessment(
    dataset_config: dict[str, Any],
    data_directory: str,
    replicate_directories: list[str],
    output_paths: Any,
) -> None:
    """Write the main model and the tables that describe it.

    Args:
        dataset_config: An entry of the config's `own`.
        data_directory: The output of `ingest_table`.
        replicate_directories: The outputs of `fit_replicate`, each named after its replicate.
        output_paths: A namespace with the path of `model` and of each table.
    """
    table = load_table(data_directory)
    study = create_user_study(dataset_config, table)
    known_graph = resolve_known_graph(dataset_config.get("known_graph"))
    known = KnownStructure.validate(study, table.known_latents, known_graph)
    model_paths = [Path(path) / MODEL_FILE_NAME for path in replicate_directories]
    models = {path.parent.name: load(path) for path in model_paths if path.exists()}
    assessment = compare_replicates(study, models)
    source = Path(dataset_config["file"]).name
    origin = DataOrigin(source, _describe_file(dataset_config), table.exclusion_reasons)
    tables = build_report_tables(assessment, study, origin, known)
    z = assessment.model.transform(table.x, table.env)
    latents = table.identifiers.join(pd.DataFrame(z, columns=assessment.latents["latent"].tolist()))
    latents.attrs = tables["trust"].attrs
    for name, frame in (tables | {"latents": latents}).items():
        frame.to_parquet(getattr(output_paths, name))
    assessment.model.save(output_paths.model)
