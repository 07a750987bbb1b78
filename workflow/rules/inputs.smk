# Functions that compute the rules' inputs and params from wildcards, and the stamp helper.
from functools import cache

from causalshift.data.sources import list_input_files
from causalshift.experiments.fingerprints import compute_method_hash, compute_script_hash
from causalshift.experiments.stamps import update_stamp

STAMPS = f"{RESULTS}/stamps"

get_method_hash = cache(compute_method_hash)
get_script_hash = cache(compute_script_hash)


def create_stamp_input(script, stem, *dependencies, trained_methods=None, loaded_modules=()):
    """Return an input function whose file is rewritten when a rule's code or settings change.

    Args:
        script: The name of the rule's script, whose imports determine the code that is hashed.
        stem: The stamp's path, with wildcards. Jobs that share it must have equal `dependencies`.
        *dependencies: The settings that the output depends on.
        trained_methods: A tuple; see `compute_script_hash`.
        loaded_modules: A tuple; see `compute_script_hash`.

    Each argument but `script` may also be a function of the wildcards.
    """

    def get_stamp(wildcards):
        pattern, methods, modules, *values = (
            argument(wildcards) if callable(argument) else argument
            for argument in (stem, trained_methods, loaded_modules, *dependencies)
        )
        code_hash = get_script_hash(WORKFLOW_ROOT / "scripts" / script, methods, modules)
        return update_stamp(pattern.format_map(dict(wildcards.items())), code_hash, values)

    return get_stamp


# Data sets


def list_manifest_entries(*directories):
    """Return the manifest's entries below the top-level `directories`."""
    return [entry for path, entry in MANIFEST.items() if path.partition("/")[0] in directories]


def list_download_paths(*directories):
    """Return the local paths of the manifest's files below the top-level `directories`."""
    return [f"{DOWNLOADS}/{entry.path}" for entry in list_manifest_entries(*directories)]


def list_download_outputs(directory):
    """Flag existing files with `update`, so that Snakemake keeps them if the job runs or fails."""
    paths = list_download_paths(directory)
    return [update(path) if os.path.exists(path) else path for path in paths]


def get_dataset_settings(wildcards):
    return GRID.datasets[wildcards.dataset]


def get_dataset_source_spec(wildcards):
    return get_source_spec(get_dataset_settings(wildcards)["source"])


def get_dataset_seeds(wildcards):
    return GRID.get_seeds(wildcards.dataset)


def get_manifest_entries(wildcards):
    return list_manifest_entries(*get_dataset_source_spec(wildcards).download_directories)


def get_source_files(wildcards):
    downloads = list_download_paths(*get_dataset_source_spec(wildcards).download_directories)
    return [*downloads, *map(str, list_input_files(get_dataset_settings(wildcards), DOWNLOADS))]


def read_file_signature(path):
    """Return the size and modification time of `path`, which also reveal an older replacement."""
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def get_source_signatures(wildcards):
    """Identify a user's files by their signature, and downloads, which may not exist, by path."""
    return {
        path: None if path.startswith(DOWNLOADS) else read_file_signature(path)
        for path in get_source_files(wildcards)
    }


# Fits


def get_fit_settings(wildcards):
    return GRID.get_fit_settings(wildcards.dataset, wildcards.estimator)


def get_fit_method(wildcards):
    return GRID.estimators[wildcards.estimator].method


def is_external_fit(wildcards):
    return get_fit_method(wildcards) in EXTERNAL_CODE_HASHES


def get_fit_code_hash(wildcards):
    method = get_fit_method(wildcards)
    return EXTERNAL_CODE_HASHES[method] if is_external_fit(wildcards) else get_method_hash(method)


def get_fit_stamp_stem(wildcards):
    """Return one stem per source, because the settings depend on the modality."""
    return f"{STAMPS}/fits/{get_dataset_settings(wildcards)['source']}/{{estimator}}"


# Scores and figures


def get_scoring_jobs(wildcards):
    return GRID.list_jobs(wildcards.experiment, RESULTS)


def get_scoring_inputs(wildcards):
    keys = ("data_directory", "fit_directory", "true_signals")
    return sorted({job[key] for job in get_scoring_jobs(wildcards) for key in keys if key in job})


def get_experiment_seeds(wildcards):
    return GRID.get_seeds(*(run.dataset for run in GRID.experiments[wildcards.experiment]))


def get_experiment_modality(wildcards):
    return GRID.get_experiment_modality(wildcards.experiment).value


def get_sample_row_count(wildcards):
    return config["experiments"][wildcards.experiment].get("sample", 0)


def get_compared_scores(wildcards):
    if wildcards.compared == "all":
        return list_score_paths(*EXPERIMENTS)
    return list_score_paths(wildcards.compared)


def list_figures(*experiments):
    """Return the names of the figures that show one of `experiments`."""
    return [name for name, entry in FIGURES.items() if entry["experiment"] in experiments]


def get_figure_config(wildcards):
    return config["figures"][wildcards.figure]


def get_figure_scores(wildcards):
    return list_score_paths(get_figure_config(wildcards)["experiment"])[0]


def get_diagram_config(wildcards):
    return config["diagrams"][wildcards.diagram]


def get_trust_case(wildcards):
    return config["trust_cases"][wildcards.case]
