import pandas as pd

from causalshift.evaluation.tables import read_experiments
from causalshift.experiments.provenance import get_versions
from causalshift.experiments.runtime.logs import run_job
from causalshift.reporting.descriptions import describe_omitted_claims
from causalshift.reporting.html.papers import write_papers_report

with run_job(snakemake) as output:
    verdicts = pd.read_parquet(snakemake.input.claims)
    tables = read_experiments(snakemake.input.scores)
    preview_paths = dict(zip(snakemake.params.figure_names, snakemake.input.previews, strict=True))
    notes = (
        describe_omitted_claims(snakemake.params.omitted_claims),
        snakemake.params.stale_tables_note,
    )
    write_papers_report(
        verdicts,
        tables,
        preview_paths,
        snakemake.params.settings,
        get_versions(),
        output.page,
        notes,
    )
