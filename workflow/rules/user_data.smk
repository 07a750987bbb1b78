# Fit, assess and report on each entry of the config's `own`.


# The user's file is tracked by the stamp: as an input, braces in its name would be wildcards.
rule own_ingest:
    input:
        files=list_generated_inputs,
        stamp=create_stamp_input(
            "own_ingest.py",
            f"{USER_RESULTS}/{{own}}/work/data",
            get_user_config,
            lambda wildcards: read_user_signature(wildcards, "file"),
            trained_methods=get_user_methods,
        ),
    output:
        directory=directory(f"{USER_RESULTS}/{{own}}/work/data"),
    log:
        f"{USER_RESULTS}/{{own}}/work/logs/data.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(estimate_user_memory),
        runtime=scale_by_attempt(10),
    params:
        outdated=get_outdated_outputs,
    script:
        "../../scripts/own_ingest.py"


rule own_fit:
    input:
        data=rules.own_ingest.output.directory,
        main=get_main_fit_directories,
        stamp=create_stamp_input(
            "own_fit.py",
            f"{USER_RESULTS}/{{own}}/work/fit",
            trained_methods=get_user_methods,
        ),
    output:
        directory=directory(f"{USER_RESULTS}/{{own}}/work/fits/{{replicate}}"),
    log:
        f"{USER_RESULTS}/{{own}}/work/logs/{{replicate}}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(estimate_user_memory),
        runtime=scale_by_attempt(20),
        gpu=get_user_gpu_count,
        real_cores=1,
    params:
        dataset_config=get_user_config,
        checkpoint_path=get_replicate_checkpoint,
        outdated=get_outdated_outputs,
    script:
        "../../scripts/own_fit.py"


rule own_assess:
    input:
        data=rules.own_ingest.output.directory,
        replicates=get_replicate_directories,
        stamp=create_stamp_input(
            "own_assess.py",
            f"{USER_RESULTS}/{{own}}/work/assessment",
            get_user_entry,
            lambda wildcards: read_user_signature(wildcards, "known_graph"),
        ),
    output:
        **USER_ASSESSMENT_OUTPUTS,
    log:
        f"{USER_RESULTS}/{{own}}/work/logs/assess.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(estimate_user_memory),
        runtime=scale_by_attempt(20),
    params:
        dataset_config=get_user_entry,
        outdated=get_outdated_outputs,
    script:
        "../../scripts/own_assess.py"


rule own_anndata:
    input:
        **{name: USER_ASSESSMENT_OUTPUTS[name] for name in ("latents", "trust", "edges")},
        stamp=create_stamp_input("own_anndata.py", f"{USER_RESULTS}/{{own}}/work/anndata"),
    output:
        anndata=USER_ANNDATA_OUTPUT,
    log:
        f"{USER_RESULTS}/{{own}}/work/logs/anndata.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(2000),
        runtime=scale_by_attempt(10),
    params:
        file=lambda wildcards: get_user_entry(wildcards)["file"],
    script:
        "../../scripts/own_anndata.py"


rule own_report:
    input:
        **{name: USER_ASSESSMENT_OUTPUTS[name] for name in USER_TABLE_NAMES},
        anndata=list_anndata_outputs,
        stamp=create_stamp_input("own_report.py", f"{USER_RESULTS}/{{own}}/work/report"),
    output:
        **USER_REPORT_OUTPUTS,
    log:
        f"{USER_RESULTS}/{{own}}/work/logs/report.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(1000),
        runtime=scale_by_attempt(5),
    params:
        table_names=USER_TABLE_NAMES,
    script:
        "../../scripts/own_report.py"


rule tutorial:
    input:
        USER_REPORT_OUTPUTS["page"].format(own="sachs_tutorial"),
