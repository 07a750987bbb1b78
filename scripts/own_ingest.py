from causalshift.experiments.jobs.user_ingest import ingest_table
from causalshift.experiments.jobs.user_outputs import archive_outputs
from causalshift.experiments.runtime.logs import run_job

with run_job(snakemake) as output:
    archive_outputs(**snakemake.params.outdated)
    # The whole entry is not in params, because a change of its known_graph must repeat no fit.
    ingest_table(snakemake.config["own"][snakemake.wildcards.own], output.directory)
