# Estimates of memory (MB) and run time (minutes), and the GPUs and scheduling priority of fits.
import math
from functools import cache

from causalshift.config import Modality
from causalshift.experiments.placement import is_gpu_fit
from causalshift.experiments.runtime.hardware import is_torch_cuda_build, probe_gpu
from causalshift.method_registry import get_method_spec

MINUTES_PER_SEED = {Modality.KEYPOINTS: 12, Modality.IMAGE: 4}  # for vectors, by latent count
LARGE_SOURCES = {"contrastive", "cauca", "gscale", "collider", "light_tunnel"}  # over 50,000 rows
LARGE_MINUTES_PER_SEED = 45
PUBLISHED_TIME_FACTORS = {Modality.VECTOR: 3, Modality.KEYPOINTS: 2, Modality.IMAGE: 10}
PROCESS_MEGABYTES = 1200  # the part of a fit's memory that interleaved fits share
MAX_INTERLEAVED_COUNT = 16  # as in optim/interleaving.py, which imports torch


def scale_by_attempt(amount):
    """Return a resource that is `amount`, a number or a function of wildcards, per attempt."""
    return lambda wildcards, attempt: attempt * (amount(wildcards) if callable(amount) else amount)


def is_large_dataset(dataset):
    return GRID.datasets[dataset]["source"] in LARGE_SOURCES


def estimate_dataset_memory(wildcards):
    is_vector = GRID.get_dataset_modality(wildcards.dataset) is Modality.VECTOR
    return 500 if is_vector and not is_large_dataset(wildcards.dataset) else 1500


def estimate_fit_memory(wildcards):
    is_image = GRID.get_dataset_modality(wildcards.dataset) is Modality.IMAGE
    is_large = is_image or is_large_dataset(wildcards.dataset)
    return 3000 if is_large or get_dataset_settings(wildcards)["latents"] > 7 else 1500


def estimate_interleaved_memory(runs):
    """Return the host memory of one process that fits all seeds of `runs` on a GPU."""
    fit_count = min(sum(len(get_dataset_seeds(run)) for run in runs), MAX_INTERLEAVED_COUNT)
    return 2 * PROCESS_MEGABYTES + fit_count * (
        max(map(estimate_fit_memory, runs)) - PROCESS_MEGABYTES
    )


def estimate_fit_minutes(wildcards):
    """Return about three times the run time on one core."""
    settings, latent_count = get_fit_settings(wildcards), get_dataset_settings(wildcards)["latents"]
    modality = GRID.get_dataset_modality(wildcards.dataset)
    full_effort_minutes = MINUTES_PER_SEED.get(modality, max(1, latent_count / 3))
    if is_large_dataset(wildcards.dataset):
        full_effort_minutes = LARGE_MINUTES_PER_SEED
    if settings.get("recipe") == "published":  # up to its step limit
        full_effort_minutes *= PUBLISHED_TIME_FACTORS[modality]
    effort, epochs = settings.get("effort", 1), settings.get("epochs", 0)
    minutes_per_seed = full_effort_minutes * max(effort, 0.25) + epochs / 10
    return math.ceil(3 + minutes_per_seed * len(get_dataset_seeds(wildcards)))


def estimate_score_memory(wildcards):
    is_vector = GRID.get_experiment_modality(wildcards.experiment) is Modality.VECTOR
    is_large = any(is_large_dataset(run.dataset) for run in GRID.experiments[wildcards.experiment])
    return 1000 if is_vector and not is_large else 3000


@cache
def is_gpu_available():
    """Call this only while the DAG is built: the probe takes seconds, and the executor is set."""
    if config["device"] != "auto":
        return config["device"] == "cuda"
    if "gpu" in workflow.global_resources and workflow.global_resources["gpu"].value == 0:
        return False
    # A login node has no GPU to probe. A submitted job is limited to what was requested for it.
    if workflow.remote_exec or (IS_CLUSTER_RUN and workflow.non_local_exec_or_dryrun):
        if not is_torch_cuda_build():
            logger.warning("device 'auto' requests no GPU, because torch is a CPU build")
        return is_torch_cuda_build()
    is_usable, reason = probe_gpu()
    if reason:
        logger.warning(reason)
    return is_usable


def count_gpus(settings, modality):
    return int(is_gpu_available() and is_gpu_fit(config["device"], settings, modality))


def get_user_gpu_count(wildcards):
    """The modality of a user's file is unknown until a job has read it."""
    return count_gpus(config["own"][wildcards.own], Modality.VECTOR)


def get_fit_priority(wildcards):
    """Schedule long fits first, so that no core is idle while the last one finishes."""
    run = GRID.estimators[wildcards.estimator]
    is_fast = not is_external_fit(wildcards) and get_method_spec(run.method).is_fast
    return 0 if is_fast else 10
