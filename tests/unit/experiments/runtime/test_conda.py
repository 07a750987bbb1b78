"""The conda environment of the rules."""

import tomllib
from pathlib import Path

import yaml
from helpers.project import PROJECT_ROOT
from packaging.requirements import Requirement

from causalshift.experiments.runtime.conda import write_job_environment


def test_job_environment_has_every_dependency_and_no_relative_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = Path(write_job_environment(PROJECT_ROOT / "environment.yml"))
    *conda_packages, pip_section = yaml.safe_load(path.read_text())["dependencies"]
    requirements = map(Requirement, [*conda_packages, *pip_section["pip"]])  # raises for a path
    names = {requirement.name.removesuffix("-base") for requirement in requirements}
    project = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text())["project"]
    assert {Requirement(line).name for line in project["dependencies"]} <= names
