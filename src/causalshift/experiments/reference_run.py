"""Locate the reference run's score tables, and hash everything that determines each of them."""

from pathlib import Path

from causalshift.data.download import read_manifest
from causalshift.data.sources import get_source_spec
from causalshift.experiments.fingerprints import (
    compute_external_hash,
    compute_hash,
    compute_method_hash,
    compute_script_hash,
)
from causalshift.experiments.grid import ExperimentGrid
from causalshift.method_registry import METHODS

REFERENCE_DIRECTORY = "resources/reference"
IMAGE_COLUMNS = ["strips", "samples"]  # of image experiments: too large for the repository
IMAGE_PLOTS = frozenset({"scenes", "scene_interventions"})  # the plots that read those columns
# Jobs import these, but no score depends on them.
NEUTRAL_MODULES = [
    f"causalshift.experiments.{name}"
    for name in (
        "config_validation",
        "provenance",
        "runtime.cores",
        "runtime.fork_server",
        "runtime.gpus",
        "runtime.logs",
        "runtime.resume",
    )
]


def find_reference_tables(workflow_root: Path) -> dict[str, Path]:
    """Return the paths of the reference tables below `workflow_root`, by experiment name."""
    paths = sorted((workflow_root / REFERENCE_DIRECTORY).glob("*.parquet"))
    return {path.stem: path for path in paths}


def compute_fingerprint(
    grid: ExperimentGrid, experiment: str, workflow_root: Path
) -> dict[str, str]:
    """Hash what determines the scores of an experiment, apart from hardware and libraries.

    Args:
        grid: The experiments.
        experiment: A key of `grid.experiments`.
        workflow_root: The directory of the Snakefile.

    Returns:
        Hashes by what they cover: the settings, the data, the fit job, the scoring and each
        method.
    """
    runs, jobs = grid.experiments[experiment], grid.list_jobs(experiment, "")
    datasets = {run.dataset: grid.datasets[run.dataset] for run in runs}
    specs = [get_source_spec(settings["source"]) for settings in datasets.values()]
    directories = {name for spec in specs for name in spec.download_directories}
    manifest = read_manifest(workflow_root / "resources/manifest.csv")

    def hash_script(name: str, *loaded_modules: str) -> str:
        return compute_script_hash(
            workflow_root / "scripts" / name, (), loaded_modules, NEUTRAL_MODULES
        )

    fingerprint = {
        "settings": compute_hash(
            jobs,
            datasets,
            [grid.get_fit_settings(run.dataset, run.estimator) for run in runs],
            grid.get_seeds(*datasets),
            grid.config["experiments"][experiment].get("sample", 0),
        ),
        "data": compute_hash(
            hash_script("make_dataset.py", *{spec.loader.module for spec in specs}),
            [entry.sha256 for path, entry in manifest.items() if path.split("/")[0] in directories],
        ),
        "fit job": hash_script("fit.py"),
        "scoring": compute_hash(
            hash_script("score.py"),
            any("true_signals" in job for job in jobs) and hash_script("search_true_signals.py"),
            (workflow_root / "resources/anatomy.csv").read_text("utf-8"),
        ),
    }
    for method in dict.fromkeys(run.method for run in runs):
        if external := grid.external_methods.get(method):
            code_hash = compute_external_hash(external.function)
        else:  # no code hash covers the registry
            code_hash = compute_hash(compute_method_hash(method), METHODS[method].graph_source)
        fingerprint[f"method {method}"] = code_hash
    return fingerprint
