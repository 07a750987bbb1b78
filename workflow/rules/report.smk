# Figures, Markdown tables and the HTML report.
RECOVERY_ROWS = GRID.list_benchmark_rows("recovery")
PERTURBATION_ROWS = GRID.list_benchmark_rows("perturbations")
REPORT_FIGURE_NAMES = [*FIGURES, *config["diagrams"]]
REPORT_SETTINGS = {key: value for key, value in config.items() if key not in ("own", "claims")}
BENCHMARK_EXPERIMENTS = {
    "recovery": {"recovery"},
    "perturbations": {"perturbations"},
    "images": {"images", "gamma_images"},
    "motion": {"motion"},
}
BENCHMARK_PAGES = {
    f"{RESULTS}/benchmarks/{name}.md": experiments
    for name, experiments in BENCHMARK_EXPERIMENTS.items()
    if experiments <= set(EXPERIMENTS)
}
SECTION_TITLES = {
    name: ", ".join([f"`{name}`", *(f"{figure}.pdf" for figure in list_figures(name))])
    for name in EXPERIMENTS
    if not any(name in experiments for experiments in BENCHMARK_PAGES.values())
}
MISSING_EXPERIMENTS = [name for name in GRID.experiments if name not in EXPERIMENTS]


rule draw_figure:
    input:
        scores=get_figure_scores,
        paper_numbers=get_resource_path("paper_numbers.csv"),
        stamp=create_stamp_input(
            "draw_figure.py", f"{STAMPS}/figures/{{figure}}", get_figure_config
        ),
    output:
        pdf=f"{RESULTS}/figures/{{figure}}.pdf",
        preview=f"{RESULTS}/previews/{{figure}}.png",
    log:
        f"{RESULTS}/logs/figures/{{figure}}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(500),
        runtime=scale_by_attempt(5),
    params:
        figure=get_figure_config,
    script:
        "../../scripts/draw_figure.py"


rule draw_diagram:
    input:
        stamp=create_stamp_input(
            "draw_diagram.py", f"{STAMPS}/figures/{{diagram}}", get_diagram_config
        ),
    output:
        pdf=f"{RESULTS}/figures/{{diagram}}.pdf",
        preview=f"{RESULTS}/previews/{{diagram}}.png",
    log:
        f"{RESULTS}/logs/figures/{{diagram}}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(500),
        runtime=scale_by_attempt(5),
    params:
        diagram=get_diagram_config,
    script:
        "../../scripts/draw_diagram.py"


rule tabulate_motion:
    input:
        scores=list_score_paths("motion")[0],
        stamp=create_stamp_input("tabulate_motion.py", f"{STAMPS}/benchmarks/motion"),
    output:
        markdown=f"{RESULTS}/benchmarks/motion.md",
        table=f"{RESULTS}/benchmarks/motion.parquet",
    log:
        f"{RESULTS}/logs/benchmarks/motion.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(500),
        runtime=scale_by_attempt(5),
    script:
        "../../scripts/tabulate_motion.py"


rule tabulate_images:
    input:
        scores=list_score_paths("images", "gamma_images"),
        stamp=create_stamp_input("tabulate_images.py", f"{STAMPS}/benchmarks/images"),
    output:
        markdown=f"{RESULTS}/benchmarks/images.md",
    log:
        f"{RESULTS}/logs/benchmarks/images.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(500),
        runtime=scale_by_attempt(5),
    script:
        "../../scripts/tabulate_images.py"


rule tabulate_recovery:
    input:
        scores=list_score_paths("recovery")[0],
        stamp=create_stamp_input(
            "tabulate_recovery.py", f"{STAMPS}/benchmarks/recovery", RECOVERY_ROWS
        ),
    output:
        markdown=f"{RESULTS}/benchmarks/recovery.md",
        table=f"{RESULTS}/benchmarks/recovery.parquet",
    log:
        f"{RESULTS}/logs/benchmarks/recovery.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(500),
        runtime=scale_by_attempt(5),
    params:
        benchmark_rows=RECOVERY_ROWS,
    script:
        "../../scripts/tabulate_recovery.py"


rule tabulate_perturbations:
    input:
        scores=list_score_paths("perturbations")[0],
        rival_numbers=get_resource_path("rival_numbers.csv"),
        stamp=create_stamp_input(
            "tabulate_perturbations.py", f"{STAMPS}/benchmarks/perturbations", PERTURBATION_ROWS
        ),
    output:
        markdown=f"{RESULTS}/benchmarks/perturbations.md",
        table=f"{RESULTS}/benchmarks/perturbations.parquet",
    log:
        f"{RESULTS}/logs/benchmarks/perturbations.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(500),
        runtime=scale_by_attempt(5),
    params:
        benchmark_rows=PERTURBATION_ROWS,
    script:
        "../../scripts/tabulate_perturbations.py"


rule write_results:
    input:
        scores=list_score_paths(*EXPERIMENTS),
        benchmarks=list(BENCHMARK_PAGES),
        stamp=create_stamp_input(
            "write_results.py", f"{STAMPS}/results", SECTION_TITLES, MISSING_EXPERIMENTS
        ),
    output:
        markdown=f"{RESULTS}/results.md",
    log:
        f"{RESULTS}/logs/results.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(1000),
        runtime=scale_by_attempt(5),
    params:
        titles=lambda wildcards: SECTION_TITLES,
        missing_experiments=lambda wildcards: MISSING_EXPERIMENTS,
    script:
        "../../scripts/write_results.py"


rule write_report:
    input:
        claims=rules.judge_claims.output.table,
        scores=list_score_paths(*FIGURE_EXPERIMENTS, *CLAIM_EXPERIMENTS),
        previews=[f"{RESULTS}/previews/{name}.png" for name in REPORT_FIGURE_NAMES],
        stamp=create_stamp_input(
            "write_report.py", f"{STAMPS}/report", REPORT_SETTINGS, STALE_TABLES_NOTE
        ),
    output:
        page=f"{RESULTS}/report.html",
    log:
        f"{RESULTS}/logs/report.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(1000),
        runtime=scale_by_attempt(5),
    params:
        figure_names=lambda wildcards: REPORT_FIGURE_NAMES,
        settings=lambda wildcards: REPORT_SETTINGS,
        omitted_claims=lambda wildcards: OMITTED_CLAIMS,
        stale_tables_note=lambda wildcards: STALE_TABLES_NOTE,
    script:
        "../../scripts/write_report.py"
