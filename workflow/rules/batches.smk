# The batches of GPU fits, and the inputs and resources of fit jobs that depend on them.
from causalshift.experiments.paths import get_data_directory
from causalshift.experiments.placement import group_gpu_runs

BATCH_MARKER = f"{RESULTS}/batches/{{batch}}"
# A cluster gives each `fit` job a GPU of its own.
BATCHES = {} if IS_CLUSTER_RUN or workflow.remote_exec else group_gpu_runs(GRID)
BATCH_NAMES = {(run.dataset, run.estimator): name for name, runs in BATCHES.items() for run in runs}


def list_batch_markers(wildcards):
    """Return the output of the `fit_batch` job that trains this fit, if there is one."""
    name = BATCH_NAMES.get((wildcards.dataset, wildcards.estimator))
    return [BATCH_MARKER.format(batch=name)] if name and is_gpu_available() else []


def get_fit_gpu_count(wildcards):
    """Return 0 unless the job trains on a GPU, so that `--resources gpu=1` serializes no other."""
    if list_batch_markers(wildcards):
        return 0
    return count_gpus(get_fit_settings(wildcards), GRID.get_dataset_modality(wildcards.dataset))


def estimate_fit_job_memory(wildcards):
    if get_fit_gpu_count(wildcards):
        return estimate_interleaved_memory([wildcards])
    return estimate_fit_memory(wildcards)


def list_batch_jobs(wildcards):
    """Return the arguments of `fit_seeds` per run. A run has the attributes of `fit`'s wildcards."""
    return [
        {
            "data_directory": get_data_directory(RESULTS, run.dataset),
            "settings": get_fit_settings(run),
            "latent_count": run.latent_count,
            "seeds": get_dataset_seeds(run),
            "code_hash": get_fit_code_hash(run),
        }
        for run in BATCHES[wildcards.batch]
    ]
