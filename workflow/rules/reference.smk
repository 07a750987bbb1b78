# Export score tables for the reference run, and compare a run with it.


# `make reference` copies the output to resources/. As an output there, it would be rebuilt by any
# job that reads it.
rule export_scores:
    input:
        scores=rules.score.output.table,
        stamp=create_stamp_input(
            "export_scores.py",
            f"{STAMPS}/exports/{{experiment}}",
            lambda wildcards: get_fingerprint(wildcards.experiment),
        ),
    output:
        table=f"{RESULTS}/exports/{{experiment}}.parquet",
    log:
        f"{RESULTS}/logs/exports/{{experiment}}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(1000),
        runtime=scale_by_attempt(5),
    params:
        fingerprint=lambda wildcards: get_fingerprint(wildcards.experiment),
    script:
        "../../scripts/export_scores.py"


rule compare_run:
    input:
        scores=get_compared_scores,
        reference=list(REFERENCE_TABLES.values()),
        stamp=create_stamp_input(
            "compare_run.py", f"{STAMPS}/comparison/{{compared}}", get_compared_scores
        ),
    output:
        markdown=f"{RESULTS}/comparison/{{compared}}.md",
        metrics=f"{RESULTS}/comparison/{{compared}}.csv",
    log:
        f"{RESULTS}/logs/comparison/{{compared}}.log",
    wildcard_constraints:
        compared=build_wildcard_pattern(["all", *GRID.experiments]),
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(1000),
        runtime=scale_by_attempt(5),
    script:
        "../../scripts/compare_run.py"
