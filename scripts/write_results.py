from pathlib import Path

from causalshift.evaluation.tables import read_experiments
from causalshift.experiments.runtime.logs import run_job
from causalshift.reporting.markdown.results import render_results_markdown

with run_job(snakemake) as output:
    tables = read_experiments(snakemake.input.scores)
    benchmarks = [Path(path).read_text("utf-8") for path in snakemake.input.benchmarks]
    markdown = render_results_markdown(tables, benchmarks, **snakemake.params)
    output.markdown.write_text(markdown, encoding="utf-8")
