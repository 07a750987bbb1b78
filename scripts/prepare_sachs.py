from causalshift.data.sachs import write_tables
from causalshift.experiments.runtime.logs import run_job

with run_job(snakemake) as output:
    write_tables(snakemake.params.download_directory, output.cells, output.edges)
