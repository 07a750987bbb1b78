"""The conda environment of the rules, for `--sdm conda`."""

from pathlib import Path

from causalshift.utils.files import write_atomically

JOB_ENVIRONMENT_PATH = Path(".snakemake/environment.yml")
PACKAGE_REQUIREMENT = "--editable ."


def write_job_environment(environment_path: Path) -> str:
    """Copy the file `environment_path` without `PACKAGE_REQUIREMENT`, and return the copy's path.

    Snakemake builds an environment in another directory, where "." is not the checkout. Jobs need
    no installation of causalshift, because Snakemake appends its own `sys.path` to theirs.
    """
    lines = environment_path.read_text("utf-8").splitlines(keepends=True)
    text = "".join(line for line in lines if PACKAGE_REQUIREMENT not in line)
    with write_atomically(JOB_ENVIRONMENT_PATH) as temporary_path:
        temporary_path.write_text(text, "utf-8")
    return str(JOB_ENVIRONMENT_PATH.absolute())
