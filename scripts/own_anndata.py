from causalshift.experiments.jobs.user_anndata import write_anndata
from causalshift.experiments.runtime.logs import run_job

with run_job(snakemake) as output:
    inputs = snakemake.input
    write_anndata(snakemake.params.file, inputs.latents, inputs.trust, inputs.edges, output.anndata)
