"""The job of the rule `own_fit`: fit one replicate on a user's table."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from causalshift.errors import Diverged
from causalshift.experiments.runtime.fork_server import call_in_fork
from causalshift.experiments.runtime.preload import import_methods
from causalshift.experiments.runtime.resume import run_resumable_fit


def fit_replicate_in_fork(**arguments: Any) -> None:
    """Call `fit_replicate` with `arguments`, in a process that has already imported torch."""
    call_in_fork(partial(fit_replicate, **arguments), import_methods)


def fit_replicate(
    dataset_config: dict[str, Any],
    data_directory: str,
    replicate: str,
    output_directory: Path,
    checkpoint_path: str,
    device: str | None,
    main_directories: Sequence[str] = (),
) -> None:
    """Fit a replicate and save its model.

    Args:
        dataset_config: An entry of the config's `own`.
        data_directory: The output of `ingest_table`.
        replicate: A name from `list_replicate_names`.
        output_directory: The directory to create. It stays empty if the replicate has no model.
        checkpoint_path: The job's checkpoint file.
        device: The result of `get_job_device`.
        main_directories: For a resample, the output directory of the main fit; otherwise empty.
    """
    from causalshift.experiments.jobs.user_study import (
        MODEL_FILE_NAME,
        create_user_study,
        load_table,
    )
    from causalshift.model import load

    study = create_user_study(dataset_config, load_table(data_directory))
    main_model = load(Path(main_directories[0]) / MODEL_FILE_NAME) if main_directories else None
    output_directory.mkdir()
    try:
        model = run_resumable_fit(
            partial(study.fit_replicate, replicate, main_model), Path(checkpoint_path), device
        )
    except Diverged as error:
        raise Diverged(f"{dataset_config['file']}, fit {replicate}: {error}") from None
    if model:
        model.save(output_directory / MODEL_FILE_NAME)
