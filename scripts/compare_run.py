from causalshift.evaluation.reference import compare_with_reference, extract_reference_metrics
from causalshift.evaluation.tables import read_experiments
from causalshift.experiments.runtime.logs import run_job
from causalshift.reporting.markdown.comparison import render_comparison_markdown

with run_job(snakemake) as output:
    metrics = extract_reference_metrics(read_experiments(snakemake.input.scores).values())
    reference = extract_reference_metrics(read_experiments(snakemake.input.reference).values())
    comparison = compare_with_reference(metrics, reference)
    metrics.to_csv(output.metrics, index=False)
    output.markdown.write_text(render_comparison_markdown(comparison), encoding="utf-8")
