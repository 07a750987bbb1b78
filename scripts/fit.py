from causalshift.experiments.jobs.fits import fit_seeds
from causalshift.experiments.runtime.gpus import get_job_device
from causalshift.experiments.runtime.logs import run_job

with run_job(snakemake) as output:
    device = get_job_device(snakemake.config["device"], snakemake.resources)
    fit_seeds(snakemake.input.data, output.directory, device=device, **snakemake.params)
