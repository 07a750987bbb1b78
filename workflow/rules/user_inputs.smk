# The outputs of the `own_*` rules, and the functions that compute their inputs and params.
from causalshift.config import DEFAULT_METHOD
from causalshift.data.tabular.file_types import ANNDATA_SUFFIX, is_compressed
from causalshift.diagnostics.replicate_names import (
    DEFAULT_REPEAT_COUNT,
    MAIN_FIT,
    RESAMPLE,
    list_replicate_names,
)

USER_TABLE_NAMES = [
    "trust",
    "edges",
    "strengths",
    "counts",
    "interventions",
    "targets",
    "shifts",
    "effects",
    "variance",
    "known_latents",
    "known_edges",
    "columns",
    "corrupt_cells",
]
USER_FIGURE_NAMES = [
    "shifts",
    "effects",
    "variance",
    "graph",
    "strengths",
    "interventions",
    "counts",
]
USER_ASSESSMENT_OUTPUTS = {
    **{name: f"{USER_RESULTS}/{{own}}/{name}.parquet" for name in ["latents", *USER_TABLE_NAMES]},
    "model": f"{USER_RESULTS}/{{own}}/model.safetensors",
}
USER_REPORT_OUTPUTS = {
    **{name: f"{USER_RESULTS}/{{own}}/{name}.pdf" for name in USER_FIGURE_NAMES},
    "page": f"{USER_RESULTS}/{{own}}/report.html",
}
USER_ANNDATA_OUTPUT = f"{USER_RESULTS}/{{own}}/latents{ANNDATA_SUFFIX}"
ASSESSMENT_KEYS = ("repeats", "counts", "known_graph")  # changing these repeats no fit
COMPRESSION_RATIO = 5  # of a typical text table, for the estimate of memory


def get_user_entry(wildcards):
    return config["own"][wildcards.own]


def get_user_config(wildcards):
    entry = get_user_entry(wildcards)
    return {key: value for key, value in entry.items() if key not in ASSESSMENT_KEYS}


def get_user_methods(wildcards):
    return (get_user_entry(wildcards).get("method", DEFAULT_METHOD),)


def list_generated_inputs(wildcards):
    """Return the entry's files that a rule creates. Stamps track the user's own files."""
    paths = [get_user_entry(wildcards).get(key) for key in ("file", "known_graph")]
    return [path for path in paths if path in list(rules.prepare_sachs.output)]


def read_user_signature(wildcards, key):
    """Identify the file that `key` names. The job, not the DAG, reports that one is missing."""
    path = get_user_entry(wildcards).get(key)
    if not isinstance(path, str) or path in list_generated_inputs(wildcards):
        return None
    path = os.path.expanduser(path)
    return read_file_signature(path) if os.path.isfile(path) else None


def estimate_user_memory(wildcards):
    byte_count, _ = read_user_signature(wildcards, "file") or (0, 0)
    path = Path(get_user_entry(wildcards)["file"])
    return 2000 + 20 * byte_count * (COMPRESSION_RATIO if is_compressed(path) else 1) // 10**6


def get_replicate_directories(wildcards):
    entry = get_user_entry(wildcards)
    replicates = list_replicate_names(
        entry["latents"], entry.get("repeats", DEFAULT_REPEAT_COUNT), entry.get("counts")
    )
    return [f"{USER_RESULTS}/{wildcards.own}/work/fits/{replicate}" for replicate in replicates]


def get_main_fit_directories(wildcards):
    """A resample retains the control and the perturbations that the main fit has found."""
    if not wildcards.replicate.startswith(RESAMPLE):
        return []
    return [f"{USER_RESULTS}/{wildcards.own}/work/fits/{MAIN_FIT}"]


def get_replicate_checkpoint(wildcards):
    code_hash = get_method_hash(*get_user_methods(wildcards))
    return f"{USER_RESULTS}/{wildcards.own}/work/{wildcards.replicate}.{code_hash}.checkpoint"


def get_outdated_outputs(wildcards):
    """Return the arguments of `archive_outputs`: the results that a rerun of a job outdates."""
    paths = [*USER_REPORT_OUTPUTS.values(), *USER_ASSESSMENT_OUTPUTS.values(), USER_ANNDATA_OUTPUT]
    return {
        "paths": [path.format(own=wildcards.own) for path in paths],
        "archive_directory": f"{USER_RESULTS}/{wildcards.own}/work/outdated",
    }


def list_anndata_outputs(wildcards):
    is_anndata = get_user_entry(wildcards)["file"].lower().endswith(ANNDATA_SUFFIX)
    return [USER_ANNDATA_OUTPUT.format(own=wildcards.own)] if is_anndata else []
