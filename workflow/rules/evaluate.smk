# Score the fits, and evaluate the claims.
from causalshift.experiments.paths import get_true_signals_path


rule search_true_signals:
    input:
        data=rules.make_dataset.output.directory,
        stamp=create_stamp_input("search_true_signals.py", f"{STAMPS}/true_signals"),
    output:
        graphs=get_true_signals_path(RESULTS, "{dataset}"),
    log:
        f"{RESULTS}/logs/true_signals/{{dataset}}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(1000),
        runtime=scale_by_attempt(10),
    params:
        seeds=get_dataset_seeds,
    script:
        "../../scripts/search_true_signals.py"


rule score:
    input:
        artifacts=get_scoring_inputs,
        anatomy=get_resource_path("anatomy.csv"),
        stamp=create_stamp_input(
            "score.py",
            f"{STAMPS}/metrics/{{experiment}}",
            get_scoring_jobs,
            get_experiment_modality,
            get_experiment_seeds,
            get_sample_row_count,
        ),
    output:
        table=f"{RESULTS}/metrics/{{experiment}}.parquet",
    log:
        f"{RESULTS}/logs/metrics/{{experiment}}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(estimate_score_memory),
        runtime=scale_by_attempt(30),
    params:
        jobs=get_scoring_jobs,
        modality=get_experiment_modality,
        seeds=get_experiment_seeds,
        sample_row_count=get_sample_row_count,
    script:
        "../../scripts/score.py"


rule judge_claims:
    input:
        scores=list_score_paths(*CLAIM_EXPERIMENTS),
        paper_numbers=get_resource_path("paper_numbers.csv"),
        stamp=create_stamp_input("judge_claims.py", f"{STAMPS}/claims", CLAIMS, OMITTED_CLAIMS),
    output:
        table=f"{RESULTS}/claims.parquet",
        markdown=f"{RESULTS}/claims.md",
    log:
        f"{RESULTS}/logs/claims.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(1000),
        runtime=scale_by_attempt(5),
    params:
        claims=lambda wildcards: CLAIMS,
        omitted_claims=lambda wildcards: OMITTED_CLAIMS,
    script:
        "../../scripts/judge_claims.py"
