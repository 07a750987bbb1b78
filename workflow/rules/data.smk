# Download the public files and build the data sets.
from causalshift.data.motion.h36m.locate import get_archive_path
from causalshift.data.sources import SOURCES
from causalshift.experiments.paths import get_data_directory

DOWNLOAD_DIRECTORIES = sorted(
    {"sachs", *(name for spec in SOURCES.values() for name in spec.download_directories)}
)
# The manifest has only the camera calibration of Human3.6M; `download_h36m` fetches its poses.
DOWNLOAD_NAMES = {"h36m": "cameras"}


for manifest_directory in DOWNLOAD_DIRECTORIES:
    download_rule_name = f"download_{DOWNLOAD_NAMES.get(manifest_directory, manifest_directory)}"

    rule:
        name:
            download_rule_name
        output:
            list_download_outputs(manifest_directory),
        log:
            f"{RESULTS}/logs/{download_rule_name}.log",
        priority: 100  # fail early if the data are unavailable
        localrule: True
        conda:
            CONDA_ENVIRONMENT
        threads: 1
        resources:
            mem_mb=300,
            runtime=20,
        params:
            manifest_entries=list_manifest_entries(manifest_directory),
            download_directory=lambda wildcards: DOWNLOADS,
        script:
            "../../scripts/download.py"


# The job reads the credentials from its environment: Snakemake would record `params` and `envvars`.
# Without `update` it would delete an archive before a rerun, when the account may have expired.
rule download_h36m:
    output:
        archive=update(str(get_archive_path(DOWNLOADS, "{subject}"))),
    log:
        f"{RESULTS}/logs/download_h36m/{{subject}}.log",
    priority: 100
    localrule: True
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=300,
        runtime=60,
    params:
        server=config["h36m_server"],
        md5=lambda wildcards: config["h36m_md5"][wildcards.subject],
    script:
        "../../scripts/download_h36m.py"


# The input files of the config's `own.sachs_tutorial`.
rule prepare_sachs:
    input:
        files=list_download_paths("sachs"),
        stamp=create_stamp_input("prepare_sachs.py", f"{DOWNLOADS}/sachs/tables"),
    output:
        cells=f"{DOWNLOADS}/sachs/sachs_cells.csv",
        edges=f"{DOWNLOADS}/sachs/sachs_edges.csv",
    log:
        f"{RESULTS}/logs/prepare_sachs.log",
    localrule: True
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        download_directory=lambda wildcards: DOWNLOADS,
    script:
        "../../scripts/prepare_sachs.py"


rule make_dataset:
    input:
        files=get_source_files,
        stamp=create_stamp_input(
            "make_dataset.py",
            f"{STAMPS}/data/{{dataset}}",
            get_dataset_settings,
            get_dataset_seeds,
            get_source_signatures,
            get_manifest_entries,
            trained_methods=(),
            loaded_modules=lambda wildcards: (get_dataset_source_spec(wildcards).loader.module,),
        ),
    output:
        directory=directory(get_data_directory(RESULTS, "{dataset}")),
    log:
        f"{RESULTS}/logs/data/{{dataset}}.log",
    priority: 50  # before any fit, so that the longest fits can start first
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(estimate_dataset_memory),
        runtime=scale_by_attempt(10),
    params:
        settings=get_dataset_settings,
        manifest_entries=get_manifest_entries,
        seeds=get_dataset_seeds,
        download_directory=lambda wildcards: DOWNLOADS,
    script:
        "../../scripts/make_dataset.py"
