# Fit one estimator on all seeds of one data set, through the fit cache.
from causalshift.experiments.paths import get_fit_directory


# Fills the cache in one process, which interleaves the fits on the GPU. The marker is temporary, so
# the job runs whenever a `fit` job of the batch does, also after the cache has been deleted.
rule fit_batch:
    input:
        data=lambda wildcards: sorted({job["data_directory"] for job in list_batch_jobs(wildcards)}),
        stamp=create_stamp_input(
            "fit_batch.py", f"{STAMPS}/batches/{{batch}}", list_batch_jobs, trained_methods=()
        ),
    output:
        marker=temp(BATCH_MARKER),
    log:
        f"{RESULTS}/logs/batches/{{batch}}.log",
    priority: 40  # after the data sets, and before the fits on the CPU
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda wildcards: estimate_interleaved_memory(BATCHES[wildcards.batch]),
        gpu=1,
        real_cores=1,
    params:
        cache_directory=lambda wildcards: f"{RESULTS}/store",
        jobs=list_batch_jobs,
    script:
        "../../scripts/fit_batch.py"


# The stamp has the method's code through `get_fit_code_hash`, and the seeds through the data set.
rule fit:
    input:
        data=rules.make_dataset.output.directory,
        batch=list_batch_markers,
        stamp=create_stamp_input(
            "fit.py", get_fit_stamp_stem, get_fit_settings, get_fit_code_hash, trained_methods=()
        ),
    output:
        directory=directory(get_fit_directory(RESULTS, "{dataset}", "{estimator}")),
    log:
        f"{RESULTS}/logs/fits/{{dataset}}/{{estimator}}.log",
    priority: get_fit_priority
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(estimate_fit_job_memory),
        runtime=scale_by_attempt(estimate_fit_minutes),
        gpu=get_fit_gpu_count,
        real_cores=1,
    params:
        cache_directory=lambda wildcards: f"{RESULTS}/store",
        settings=get_fit_settings,
        latent_count=lambda wildcards: get_dataset_settings(wildcards)["latents"],
        seeds=get_dataset_seeds,
        code_hash=get_fit_code_hash,
    script:
        "../../scripts/fit.py"
