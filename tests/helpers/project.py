"""Run the workflow's commands on a temporary copy of the project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

PROJECT_ROOT = Path(__file__).parents[2]
TINY_FIGURE = "results/quick/figures/tiny.pdf"
TINY_GRID = {"data": ["tiny"], "latents": [2], "mixings": ["smooth"], "methods": ["mlp", "flow"]}
TINY_CONFIG = {
    "scale": "quick",
    "device": "cpu",
    "scales": {"quick": {"seeds": 5, "effort": 0.001, "rows": 40}},
    "datasets": {"tiny": {"options": {"family": "additive", "environments": 6}}},
    "experiments": {"tiny": {"grids": [TINY_GRID]}},
    "figures": {"tiny": {"plot": "sizes", "experiment": "tiny", "caption": "Tiny."}},
}


def run_program(program, arguments, working_directory, expect_success=True, **variables):
    """Run an executable of the test environment, with GPUs hidden, and check its exit status.

    Args:
        program: The executable's name, such as "snakemake".
        arguments: Its arguments, separated by whitespace.
        working_directory: The directory to run it in.
        expect_success: Whether the exit status must be zero or nonzero.
        **variables: Additional environment variables.

    Returns:
        Its standard output and standard error, interleaved.
    """
    process = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments.split()],
        cwd=working_directory,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert (process.returncode == 0) == expect_success, process.stdout
    return process.stdout


def parse_rule_names(output):
    """Return the sorted rule names of the jobs in Snakemake's `output`, one per job."""
    return sorted(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))


class ProjectCopy:
    """A copy of the project at `path`, whose `src` takes precedence over the installed package."""

    def __init__(self, path):
        self.path = path

    @classmethod
    def create(cls, path):
        """Copy the project into the directory `path`, with `TINY_CONFIG` as tiny.yaml."""
        ignore = shutil.ignore_patterns("downloads")
        for name in ("workflow", "scripts", "config", "profiles", "resources", "src"):
            shutil.copytree(PROJECT_ROOT / name, path / name, ignore=ignore)
        for name in ("Snakefile", "environment.yml"):
            shutil.copy(PROJECT_ROOT / name, path)
        project = cls(path)
        project.write_tiny_config()
        return project

    def write_tiny_config(self, **overrides):
        """Write tiny.yaml: `TINY_CONFIG` with the top-level keys in `overrides` replaced."""
        (self.path / "tiny.yaml").write_text(yaml.safe_dump(TINY_CONFIG | overrides))

    def get_variables(self):
        """Return the environment variables that select the copy's `src` and `mirror`."""
        python_path = filter(None, [str(self.path / "src"), os.getenv("PYTHONPATH")])
        return {
            "PYTHONPATH": os.pathsep.join(python_path),
            "CAUSALSHIFT_MIRROR": str(self.path / "mirror"),
        }

    def run_snakemake(self, arguments, expect_success=True, **variables):
        """Call `run_program` for Snakemake in the copy."""
        variables = self.get_variables() | variables
        return run_program("snakemake", arguments, self.path, expect_success, **variables)

    def build_figure(self, options=""):
        """Build `TINY_FIGURE` with the additional command-line `options`.

        Returns:
            The rule names of the jobs, and the set of `(method, seed)` that were trained rather
            than found in the fit cache.
        """
        shutil.rmtree(self.path / "results/quick/logs", ignore_errors=True)
        output = self.run_snakemake(f"{TINY_FIGURE} --cores 2 --configfile tiny.yaml {options}")
        trained_fits = {
            (log_path.name.split("-")[0], int(seed))
            for log_path in self.path.glob("results/quick/logs/fits/*/*.log")
            for seed in re.findall(r"seed (\d+): fitted", log_path.read_text())
        }
        return parse_rule_names(output), trained_fits

    def read_scores(self):
        """Return the tiny experiment's scores without timings, indexed by method and seed."""
        table = pd.read_parquet(self.path / "results/quick/metrics/tiny.parquet")
        return table.drop(columns=["seconds", "cpu_seconds"]).set_index(["method", "seed"])

    def append_code(self, module_path, code="EDITED = True"):
        """Append `code` to the existing file `module_path`, relative to src/causalshift."""
        path = self.path / "src/causalshift" / module_path
        path.write_text(f"{path.read_text('utf-8')}\n{code}\n", "utf-8")

    def delete_metadata(self):
        """Delete Snakemake's records of earlier runs."""
        shutil.rmtree(self.path / ".snakemake")

    def block_imports(self, *module_names):
        """Make any process that imports one of the top-level `module_names` exit with an error."""
        for name in module_names:
            (self.path / f"src/{name}.py").write_text(f"raise SystemExit('{name} was imported')")
