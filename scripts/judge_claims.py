import pandas as pd

from causalshift.evaluation.claims import evaluate_claims
from causalshift.evaluation.tables import read_experiments
from causalshift.experiments.runtime.logs import run_job
from causalshift.reporting.markdown.claims import render_claims_markdown

with run_job(snakemake) as output:
    tables = read_experiments(snakemake.input.scores)
    published_values = pd.read_csv(snakemake.input.paper_numbers)
    verdicts = evaluate_claims(snakemake.params.claims, tables, published_values)
    verdicts.to_parquet(output.table)
    markdown = render_claims_markdown(verdicts, snakemake.params.omitted_claims)
    output.markdown.write_text(markdown, encoding="utf-8")
