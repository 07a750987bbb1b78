"""Missing and stale reference tables."""

import shutil

import pandas as pd
import pytest
from helpers.project import PROJECT_ROOT
from helpers.scores import create_fits

from causalshift.evaluation.reference_tables import find_outdated_tables, write_reference_table
from causalshift.experiments import reference_run
from causalshift.experiments.grid import ExperimentGrid


@pytest.fixture
def config(read_config):
    config = read_config()
    experiments = {name: config["experiments"][name] for name in ("fmri", "fmri_smooth")}
    return config | {"experiments": experiments, "figures": {}, "claims": {}}


@pytest.fixture
def root(tmp_path, config):
    """A workflow directory with a current table of `fmri`, and none of `fmri_smooth`."""
    shutil.copytree(PROJECT_ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "resources/reference").mkdir(parents=True)
    for name in ("manifest.csv", "anatomy.csv"):
        shutil.copy(PROJECT_ROOT / "resources" / name, tmp_path / "resources")
    fingerprint = reference_run.compute_fingerprint(ExperimentGrid(config), "fmri", tmp_path)
    write_reference_table(create_fits(), fingerprint, tmp_path / "resources/reference/fmri.parquet")
    return tmp_path


def test_current_table_is_not_listed(config, root):
    assert find_outdated_tables(ExperimentGrid(config), root) == {"fmri_smooth": "missing"}


@pytest.mark.parametrize("overrides", [{"seeds": 2}, {"first_seed": 100}, {"scale": "quick"}])
def test_table_of_other_settings_is_stale(config, root, overrides):
    reasons = find_outdated_tables(ExperimentGrid(config | overrides), root)
    assert reasons["fmri"] == "stale (settings)"


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("scripts/make_dataset.py", "data"),
        ("scripts/fit.py", "fit job"),
        ("scripts/score.py", "scoring"),
        ("scripts/search_true_signals.py", "scoring"),
        ("resources/anatomy.csv", "scoring"),
    ],
)
def test_edit_makes_its_part_stale(config, root, path, part):
    (root / path).write_text((root / path).read_text() + "\nedited = True\n")
    assert find_outdated_tables(ExperimentGrid(config), root)["fmri"] == f"stale ({part})"


def test_changed_method_is_named(config, root, monkeypatch):
    compute_hash = reference_run.compute_method_hash
    monkeypatch.setattr(
        reference_run,
        "compute_method_hash",
        lambda method: "edited" if method == "flow" else compute_hash(method),
    )
    assert find_outdated_tables(ExperimentGrid(config), root)["fmri"] == "stale (method flow)"


def test_only_image_tables_lose_their_samples(tmp_path):
    for columns, expected in [(["samples", "strips"], []), (["samples"], ["samples"])]:
        write_reference_table(pd.DataFrame(1, [0], ["mpc", *columns]), {}, tmp_path / "table")
        assert list(pd.read_parquet(tmp_path / "table")) == ["mpc", *expected]
