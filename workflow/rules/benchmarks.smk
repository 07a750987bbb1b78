# Benchmarks of speed and of the diagnostics. No other target depends on them.
from causalshift.config import DEFAULT_METHOD


# Reserves all cores, so that no fit runs concurrently. The job itself uses one thread.
rule time_stages:
    input:
        data=list_download_paths(*get_source_spec("suave").download_directories),
        stamp=create_stamp_input("time_stages.py", f"{STAMPS}/benchmarks/speed"),
    output:
        markdown=f"{RESULTS}/benchmarks/speed.md",
    log:
        f"{RESULTS}/logs/benchmarks/speed.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(4000),
        runtime=scale_by_attempt(40),
        real_cores=count_usable_cores(),
    params:
        downloads=lambda wildcards: DOWNLOADS,
    script:
        "../../scripts/time_stages.py"


rule time_drawing:
    input:
        scores=list_score_paths(*FIGURE_EXPERIMENTS),
        paper_numbers=get_resource_path("paper_numbers.csv"),
        stamp=create_stamp_input("time_drawing.py", f"{STAMPS}/benchmarks/drawing", FIGURES),
    output:
        markdown=f"{RESULTS}/benchmarks/drawing.md",
    log:
        f"{RESULTS}/logs/benchmarks/drawing.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(2000),
        runtime=scale_by_attempt(20),
        real_cores=count_usable_cores(),
    params:
        figures=lambda wildcards: FIGURES,
    script:
        "../../scripts/time_drawing.py"


rule assess_case:
    input:
        stamp=create_stamp_input(
            "assess_case.py",
            f"{STAMPS}/trust/{{case}}",
            get_trust_case,
            GRID.scale["effort"],
            trained_methods=(DEFAULT_METHOD,),
        ),
    output:
        table=f"{RESULTS}/trust/{{case}}/seed{{seed}}.parquet",
    log:
        f"{RESULTS}/logs/trust/{{case}}/seed{{seed}}.log",
    wildcard_constraints:
        case=build_wildcard_pattern(config["trust_cases"]),
        seed=r"\d+",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(1500),
        runtime=scale_by_attempt(20),
        real_cores=1,
    params:
        case=get_trust_case,
        effort=float(GRID.scale["effort"]),
    script:
        "../../scripts/assess_case.py"


rule tabulate_trust:
    input:
        cases=expand(rules.assess_case.output, case=config["trust_cases"], seed=GRID.seeds),
        stamp=create_stamp_input(
            "tabulate_trust.py",
            f"{STAMPS}/benchmarks/trust",
            list(config["trust_cases"]),
            GRID.seeds,
        ),
    output:
        markdown=f"{RESULTS}/benchmarks/trust.md",
        table=f"{RESULTS}/benchmarks/trust.parquet",
    log:
        f"{RESULTS}/logs/benchmarks/trust.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(500),
        runtime=scale_by_attempt(5),
    script:
        "../../scripts/tabulate_trust.py"


rule tabulate_time_shift:
    input:
        fits=get_scoring_inputs,
        stamp=create_stamp_input(
            "tabulate_time_shift.py",
            f"{STAMPS}/time_shift/{{experiment}}",
            get_scoring_jobs,
            get_experiment_seeds,
        ),
    output:
        markdown=f"{RESULTS}/benchmarks/time_shift/{{experiment}}.md",
    log:
        f"{RESULTS}/logs/benchmarks/time_shift/{{experiment}}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(2000),
        runtime=scale_by_attempt(20),
    params:
        jobs=get_scoring_jobs,
        seeds=get_experiment_seeds,
    script:
        "../../scripts/tabulate_time_shift.py"
