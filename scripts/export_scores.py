from causalshift.evaluation.reference_tables import write_reference_table
from causalshift.evaluation.tables import read_scores
from causalshift.experiments.runtime.logs import run_job

with run_job(snakemake) as output:
    table = read_scores(snakemake.input.scores)
    write_reference_table(table, snakemake.params.fingerprint, output.table)
