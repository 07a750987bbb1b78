from causalshift.experiments.jobs.user_assess import write_assessment
from causalshift.experiments.jobs.user_outputs import archive_outputs
from causalshift.experiments.runtime.logs import run_job

with run_job(snakemake) as output:
    archive_outputs(**snakemake.params.outdated)
    write_assessment(
        snakemake.params.dataset_config, snakemake.input.data, snakemake.input.replicates, output
    )
