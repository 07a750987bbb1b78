"""Which jobs and fits run again after a change, with real fits of tiny data."""

import os
import re
import shutil

import pandas as pd
import pytest
from helpers.project import TINY_CONFIG, TINY_FIGURE, ProjectCopy, parse_rule_names

from causalshift.data.fmri import REGIONS
from causalshift.experiments.cache import CachedFit
from causalshift.experiments.runtime.hardware import count_usable_cores


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    project = ProjectCopy.create(tmp_path_factory.mktemp("first_run"))
    _, trained_fits = project.build_figure()
    assert trained_fits == {(method, seed) for method in ("mlp", "flow") for seed in range(5)}
    return project


@pytest.fixture
def built_project(first_run, tmp_path):
    return ProjectCopy(shutil.copytree(first_run.path, tmp_path / "project"))


def test_second_run_has_no_jobs(built_project):
    assert built_project.build_figure() == ([], set())
    built_project.delete_metadata()
    built_project.append_code("api.py", "# A comment changes no hash.")
    built_project.append_code("data/suave.py")  # the loader of another source
    assert built_project.build_figure() == ([], set())


def test_only_uncached_seeds_train_and_the_same_seed_gives_the_same_scores(
    first_run, built_project
):
    for path in built_project.path.glob("results/**/store/*.npz"):
        if CachedFit.load(path).info["arguments"]["seed"] == 3:
            path.unlink()
    _, trained_fits = built_project.build_figure("--config seeds=6")
    assert trained_fits == {(method, seed) for method in ("mlp", "flow") for seed in (3, 5)}
    actual, expected = built_project.read_scores(), first_run.read_scores()
    assert len(actual) == 12
    pd.testing.assert_frame_equal(actual[:10], expected, check_exact=True)
    assert expected["mpc"].is_unique


@pytest.mark.slow
def test_editing_method_refits_it_without_snakemake_metadata(built_project):
    built_project.append_code("methods/vae/training.py")
    built_project.delete_metadata()
    rule_names, trained_fits = built_project.build_figure()
    assert rule_names == ["draw_figure", "fit", "score"]
    assert trained_fits == {("mlp", seed) for seed in range(5)}
    built_project.append_code("optim/loop.py")
    assert built_project.build_figure("--dry-run")[0].count("fit") == 2


@pytest.mark.slow
def test_editing_plot_score_or_color_reruns_no_fit(built_project):
    original_pdf = (built_project.path / TINY_FIGURE).read_bytes()
    built_project.append_code("reporting/figures/style.py", "FIGURE_WIDTH = 8")
    built_project.delete_metadata()
    assert built_project.build_figure() == (["draw_figure"], set())
    assert (built_project.path / TINY_FIGURE).read_bytes() != original_pdf
    built_project.append_code("metrics/latents.py")
    built_project.append_code("method_registry.py")
    assert built_project.build_figure("--dry-run")[0] == ["draw_figure", "score"]


def test_changed_settings_rerun_without_snakemake_metadata(built_project):
    scale = TINY_CONFIG["scales"]["quick"] | {"effort": 0.002}
    built_project.write_tiny_config(scales={"quick": scale})
    built_project.delete_metadata()
    assert built_project.build_figure("--dry-run")[0] == ["draw_figure", "fit", "fit", "score"]


@pytest.mark.slow
def test_editing_loader_reuses_cached_fits_of_equal_data_without_torch(first_run, built_project):
    built_project.block_imports("torch")
    built_project.append_code("data/synthetic.py")
    rule_names, trained_fits = built_project.build_figure()
    assert rule_names == ["draw_figure", "fit", "fit", "make_dataset", "score"]
    assert trained_fits == set()
    pd.testing.assert_frame_equal(built_project.read_scores(), first_run.read_scores())


def test_fits_are_limited_to_existing_cores(built_project):
    arguments = f"{TINY_FIGURE} --configfile tiny.yaml --cores 64 --forcerun draw_figure"
    output = built_project.run_snakemake(arguments)
    assert re.search(rf"Provided resources: real_cores\D+{count_usable_cores()}\b", output)


def test_scheduler_makes_one_pass_per_job(built_project):
    output = built_project.run_snakemake(
        f"{TINY_FIGURE} --cores 1 --configfile tiny.yaml --config seeds=6 --verbose"
    )
    job_count = int(re.findall(r"\d+ of (\d+) steps", output)[-1])
    assert output.count("Ready jobs:") == job_count


@pytest.mark.slow
def test_user_series_are_reloaded_when_file_is_replaced_or_removed(project):
    (project.path / "days").mkdir()
    for day in range(3):
        # Nonzero, since a volume of zeros counts as censored.
        values = [[1 + (day + row * (column + 1)) % 13 for column in range(6)] for row in range(20)]
        pd.DataFrame(values, columns=REGIONS).to_csv(project.path / f"days/{day}.csv", index=False)
    arguments = "results/data/fmri-6-leaky --cores 1 --config fmri_source=files fmri_path=days"
    assert parse_rule_names(project.run_snakemake(arguments)) == ["make_dataset"]
    os.utime(project.path / "days/1.csv", (0, 0))  # as if replaced by an older file
    assert parse_rule_names(project.run_snakemake(arguments)) == ["make_dataset"]
    (project.path / "days/2.csv").unlink()
    project.delete_metadata()
    assert parse_rule_names(project.run_snakemake(f"--dry-run {arguments}")) == ["make_dataset"]
