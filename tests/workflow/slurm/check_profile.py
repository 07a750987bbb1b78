"""The SLURM profile, on the cluster that run.sh starts. `make test-slurm` runs this file."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from helpers.project import ProjectCopy

SCALE = os.environ.get("SCALE", "quick")
RESULTS = "results/quick" if SCALE == "quick" else "results"
BUILD_ARGUMENTS = f"{RESULTS}/figures/fig3.pdf --config scale={SCALE}"
# This cluster has no accounting database, where the plugin would look up a job's state.
PROFILE_ARGUMENTS = (
    "--profile profiles/slurm --slurm-status-command squeue --slurm-no-account "
    "--slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2"
)


def read_scores(project):
    table = pd.read_parquet(project.path / RESULTS / "metrics/fmri.parquet")
    return table.drop(columns=["seconds", "cpu_seconds"])


def list_slurm_jobs(states="all"):
    """Return each job's comment, GPU request, start time and end time."""
    columns = "Comment:200,tres-per-job:40,tres-per-node:40,StartTime:30,EndTime:30"
    command = ["squeue", f"--states={states}", "--noheader", "--sort=i", f"--Format={columns}"]
    rows = map(str.split, subprocess.check_output(command, text=True).splitlines())
    return [(row[0], " ".join(row[1:-2]), *row[-2:]) for row in rows]


def list_fit_jobs(states="all"):
    return [job for job in list_slurm_jobs(states) if job[0].startswith("rule_fit_")]


@contextmanager
def restrict_to_one_core():
    """Restrict the submitting process. The cluster's daemons keep every core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def create_project(path):
    project = ProjectCopy.create(path)
    if mirror := os.environ.get("CAUSALSHIFT_MIRROR"):
        (path / "mirror").symlink_to(mirror)
    return project


@pytest.fixture(scope="module")
def build_arguments():
    return (
        BUILD_ARGUMENTS
        if "CAUSALSHIFT_MIRROR" in os.environ
        else f"{BUILD_ARGUMENTS} fmri_source=simulated"
    )


@pytest.fixture(scope="module")
def cluster_project(tmp_path_factory, build_arguments):
    project = create_project(tmp_path_factory.mktemp("cluster"))
    with restrict_to_one_core():
        project.run_snakemake(f"{build_arguments} {PROFILE_ARGUMENTS}")
    return project


def test_figure_3_scores_equal_those_of_local_run(cluster_project, build_arguments, tmp_path):
    local_project = create_project(tmp_path)
    local_project.run_snakemake(f"{build_arguments} --cores 2")
    pd.testing.assert_frame_equal(
        read_scores(cluster_project), read_scores(local_project), check_exact=True
    )


def test_only_published_fits_request_gpu_and_no_download_is_submitted(cluster_project):
    jobs, fits = list_slurm_jobs(), list_fit_jobs()
    assert len(fits) == 13
    gpu_jobs = [job for job in jobs if "gpu" in job[1]]
    assert gpu_jobs == [job for job in fits if "published" in job[0]]
    assert len(gpu_jobs) == 6
    assert not any("download" in job[0] for job in jobs)


def test_more_fits_run_at_once_than_submitting_process_has_cores(cluster_project):
    intervals = [job[2:] for job in list_fit_jobs()]
    running_counts = [
        sum(start <= moment < end for start, end in intervals) for moment, _ in intervals
    ]
    assert max(running_counts) == 4  # the node's CPUs


@pytest.mark.parametrize(
    ("options", "expected_request", "expected_log"),
    [
        ("device=cpu", "N/A N/A", "seed 0: fitted"),
        ("device=cuda", r"\S*gpu\S* N/A", "device is 'cuda', but torch finds no GPU"),
        ("device=cuda --set-resources fit:gpu=0", "N/A N/A", "gpu=0 and no gres"),
        (
            "device=cuda --set-resources fit:gpu=0 fit:gres=gpu:1",
            r"N/A \S*gpu\S*",
            "device is 'cuda', but torch finds no GPU",
        ),
    ],
    ids=["cpu", "cuda", "cuda without request", "gres"],
)
def test_job_uses_device_that_it_requests(tmp_path, options, expected_request, expected_log):
    """The cluster's GPUs are fake, so a job that tries to use one fails."""
    project, stem = create_project(tmp_path), "fits/additive-2-leaky/vae-published-gaussian"
    config = "--config scale=quick seeds=1"
    project.run_snakemake(f"results/quick/data/additive-2-leaky --cores 1 {config}")
    project.run_snakemake(
        f"results/quick/{stem} {PROFILE_ARGUMENTS} --retries 0 {config} {options}",
        expect_success=options == "device=cpu",
    )
    assert re.fullmatch(expected_request, list_fit_jobs()[-1][1])
    assert expected_log in (project.path / f"results/quick/logs/{stem}.log").read_text()


@pytest.fixture
def paused_partition():
    """Keep submitted jobs pending, and cancel them afterwards."""
    subprocess.run(["scontrol", "update", "PartitionName=main", "State=DOWN"], check=True)
    yield
    subprocess.run(["scancel", "--partition=main"], check=True)
    subprocess.run(["scontrol", "update", "PartitionName=main", "State=UP"], check=True)


def test_all_fits_are_submitted_and_none_twice_after_kill(tmp_path, paused_partition):
    project, config = create_project(tmp_path), "--config scale=quick fmri_source=simulated"
    project.run_snakemake(f"results/quick/data/fmri-6-leaky --cores 1 {config}")
    arguments = f"results/quick/figures/fig3.pdf {PROFILE_ARGUMENTS} {config}"
    with restrict_to_one_core():
        process = subprocess.Popen(
            [Path(sys.executable).with_name("snakemake"), *arguments.split()],
            cwd=project.path,
            env=os.environ | project.get_variables(),
        )
    deadline = time.monotonic() + 120
    while len(list_fit_jobs("pending")) < 13 and time.monotonic() < deadline:
        time.sleep(0.5)
    process.kill()
    process.wait()
    pending_fits = list_fit_jobs("pending")
    assert len(pending_fits) == 13
    for _ in range(2):
        output = project.run_snakemake(arguments, expect_success=False)
        assert "LockException" in output
        assert "wait for its jobs or cancel them" in output
    assert list_fit_jobs("pending") == pending_fits


def test_short_jobs_share_one_submission(tmp_path):
    earlier_jobs, project = list_slurm_jobs(), create_project(tmp_path)
    directories = [f"results/quick/data/additive-2-{mixing}" for mixing in ("leaky", "smooth")]
    project.run_snakemake(f"{' '.join(directories)} --config scale=quick {PROFILE_ARGUMENTS}")
    assert all((project.path / directory / "seed0.h5").exists() for directory in directories)
    assert len(list_slurm_jobs()) == len(earlier_jobs) + 1
