from causalshift.experiments.jobs.user_fit import fit_replicate_in_fork
from causalshift.experiments.jobs.user_outputs import archive_outputs
from causalshift.experiments.runtime.gpus import get_job_device
from causalshift.experiments.runtime.logs import run_job

with run_job(snakemake) as output:
    archive_outputs(**snakemake.params.outdated)
    fit_replicate_in_fork(
        dataset_config=snakemake.params.dataset_config,
        data_directory=snakemake.input.data,
        main_directories=snakemake.input.main,
        replicate=snakemake.wildcards.replicate,
        output_directory=output.directory,
        device=get_job_device(snakemake.config["device"], snakemake.resources),
        checkpoint_path=snakemake.params.checkpoint_path,
    )
