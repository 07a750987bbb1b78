# The validated config, the experiment grid, process-wide settings and wildcard constraints.
import os
import re
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod
from snakemake.utils import update_config, validate

from causalshift.data.download import read_manifest
from causalshift.data.motion.h36m.catalog import SUBJECTS
from causalshift.data.sources import get_source_spec
from causalshift.experiments.defaults import load_default_config
from causalshift.experiments.external_methods import inspect_external_method
from causalshift.experiments.grid import ExperimentGrid
from causalshift.experiments.runtime.conda import write_job_environment
from causalshift.experiments.runtime.cores import set_core_count
from causalshift.experiments.runtime.fork_server import enable_fork_server
from causalshift.experiments.runtime.hardware import count_usable_cores
from causalshift.experiments.runtime.locks import has_unfinished_cluster_run, register_run
from causalshift.experiments.runtime.scheduling import disable_default_rate_limit

# Relative to this file, because the command `causalshift` and modules run in other directories.
WORKFLOW_ROOT = Path(str(workflow.current_basedir)).resolve().parents[1]

merged_config = load_default_config(WORKFLOW_ROOT / "config")
update_config(merged_config, config)
config.update(merged_config)

try:
    validate(config, "../schemas/config.schema.yaml")
except WorkflowError as error:  # its message contains the whole schema and config
    schema_error = error.__context__
    raise WorkflowError(f"config{schema_error.json_path[1:]}: {schema_error.message}") from None

try:
    GRID = ExperimentGrid(config)
    EXTERNAL_CODE_HASHES = {
        method: inspect_external_method(method, spec.function)
        for method, spec in GRID.external_methods.items()
    }
except ValueError as error:  # Snakemake prints a WorkflowError without a traceback
    raise WorkflowError(str(error)) from None


def get_resource_path(name):
    """Return the path of the file `name` in the workflow's resources/ directory."""
    path = f"resources/{name}"
    return path if WORKFLOW_ROOT == Path.cwd() else str(WORKFLOW_ROOT / path)


def build_wildcard_pattern(names):
    """Return a regular expression that matches exactly the strings in `names`."""
    return "|".join(map(re.escape, names))


USES_REFERENCE = config["scores"] == "reference"
if USES_REFERENCE:
    RESULTS = f"{config['results']}/reference"
else:
    RESULTS = config["results"] if config["scale"] == "full" else f"{config['results']}/quick"
USER_RESULTS = f"{config['results']}/own"  # the scale does not apply to a user's data
DOWNLOADS = "resources/downloads"
CONDA_ENVIRONMENT = "../../environment.yml"
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    CONDA_ENVIRONMENT = write_job_environment(WORKFLOW_ROOT / "environment.yml")
MANIFEST = read_manifest(get_resource_path("manifest.csv"))

# Snakemake sets the executor only after it has read the Snakefile, so `workflow.non_local_exec` and
# `workflow.dryrun` are still False. Every cluster executor requires --jobs, which sets `nodes`.
IS_CLUSTER_RUN = workflow.nodes is not None
IS_EXECUTING = workflow.is_main_process and not workflow.output_settings.dryrun

if IS_EXECUTING:
    if has_unfinished_cluster_run():
        logger.warning(
            "Another run has submitted jobs from this directory. If it was killed, wait for its "
            "jobs or cancel them before `snakemake --unlock`, or they are submitted twice."
        )
    register_run(config["results"], submits_to_cluster=IS_CLUSTER_RUN)

motion_config_keys = get_source_spec(config["motion_source"]).config_keys.values()
if config["h36m_path"] and "h36m_path" not in motion_config_keys:
    logger.warning("h36m_path is not used: motion_source is not h36m.")

# Snakemake does not limit --cores to the cores that exist. Fits that share a core finish no sooner
# and record wrong times. A cluster has its own cores, and --resources overrides the limit.
if (
    workflow.is_main_process
    and not IS_CLUSTER_RUN
    and "real_cores" not in workflow.global_resources
):
    workflow.register_resource("real_cores", count_usable_cores())

if IS_EXECUTING and not IS_CLUSTER_RUN and sys.platform == "linux":  # macOS is not fork-safe
    enable_fork_server()
    core_count = min(
        workflow.resource_settings.cores or 1, workflow.global_resources["real_cores"].value
    )
    # Parallel seeds would exceed the memory that their job has requested.
    has_memory_limit = any(name in workflow.global_resources for name in ("mem", "mem_mb"))
    set_core_count(0 if has_memory_limit else core_count)

# The default of 8 hardware queues would serialize the CUDA streams of interleaved fits.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")

# By default glibc returns each step's large tensors to the system, which costs 10% of a fit's time.
for variable in ("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"):
    os.environ.setdefault(variable, str(2**28))


onstart:
    disable_default_rate_limit(workflow.scheduler, workflow.nodes)


wildcard_constraints:
    dataset=build_wildcard_pattern(GRID.datasets),
    estimator=build_wildcard_pattern(GRID.estimators),
    experiment=build_wildcard_pattern(GRID.experiments),
    figure=build_wildcard_pattern(config["figures"]),
    diagram=build_wildcard_pattern(config["diagrams"]),
    subject=build_wildcard_pattern(SUBJECTS),
    own=build_wildcard_pattern(config["own"]),
    replicate=r"main|[a-z]+-\d+",
