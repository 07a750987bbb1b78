"""Which jobs request a GPU, batches of fits, and GPUs that cannot be used."""

import os
import re
import shutil
import subprocess

import pandas as pd
import pytest
from helpers.project import TINY_FIGURE, TINY_GRID, parse_rule_names

USABLE_GPU_CODE = 'def probe_gpu(): return True, ""'  # jobs still find none, and use the CPU
NVML_STUB_CODE = """
int nvmlInit(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
"""


def list_gpu_rules(output):
    """Return the rule of each job in `output` that requests a GPU."""
    return re.findall(r"^(?:local)?rule (\w+):\n(?:    .*\n)*?    resources: .*gpu=1", output, re.M)


@pytest.mark.parametrize(
    ("options", "expected_rules"),
    [
        ("--cores 8 --resources gpu=1", {"fit_batch"}),
        pytest.param("--cores 8 --resources gpu=0", set(), marks=pytest.mark.slow),
        pytest.param("--cores 8 --config device=cpu", set(), marks=pytest.mark.slow),
        pytest.param("--jobs 100 --config device=cuda", {"fit"}, marks=pytest.mark.slow),
    ],
)
def test_only_jobs_that_train_on_gpu_request_one(project, options, expected_rules):
    project.append_code("experiments/runtime/hardware.py", USABLE_GPU_CODE)
    output = project.run_snakemake(f"results/figures/fig3.pdf --dry-run {options}")
    assert set(list_gpu_rules(output)) == expected_rules
    assert parse_rule_names(output).count("fit") == 13


@pytest.mark.slow
def test_batched_fits_equal_unbatched_fits(project):
    grid = TINY_GRID | {"methods": ["mlp", "vae", "flow"], "recipes": ["published"]}
    project.write_tiny_config(device="auto", seeds=2, experiments={"tiny": {"grids": [grid]}})
    assert len(project.build_figure()[1]) == 6
    expected = project.read_scores().drop(columns="code_hash")  # the edit below changes it
    shutil.rmtree(project.path / "results")

    project.append_code("experiments/runtime/hardware.py", USABLE_GPU_CODE)
    project.append_code("optim/interleaving.py", "def choose_concurrency(*_): return 3")
    rule_names, trained_fits = project.build_figure("--resources gpu=1")
    assert rule_names.count("fit_batch") == 1
    assert trained_fits == {("flow", 0), ("flow", 1)}
    (log_path,) = project.path.glob("results/quick/logs/batches/*.log")
    assert log_path.read_text().count(": fitted ") == 4
    actual = project.read_scores().drop(columns="code_hash")
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    assert project.build_figure("--resources gpu=1") == ([], set())

    arguments = f"{TINY_FIGURE} --cores 2 --configfile tiny.yaml --config device=cuda seeds=3"
    assert "device is 'cuda', but" in project.run_snakemake(arguments, expect_success=False)
    assert len(list(project.path.glob("results/quick/store/*.npz"))) == 6


@pytest.mark.slow
def test_gpus_with_unusable_driver_give_cpu_fit_and_log_reason(project, tmp_path_factory):
    stub_directory = tmp_path_factory.mktemp("driver")
    command = ["cc", "-shared", "-fPIC", "-o", stub_directory / "libnvidia-ml.so.1", "-xc", "-"]
    subprocess.run(command, input=NVML_STUB_CODE, text=True, check=True)
    (stub_directory / "nvidia-smi").touch(mode=0o755)
    project.write_tiny_config(device="auto", seeds=1)
    output = project.run_snakemake(
        "results/quick/fits/tiny-2-smooth/flow-own-auto --cores 1 --configfile tiny.yaml",
        PATH=f"{stub_directory}{os.pathsep}{os.environ['PATH']}",
        LD_LIBRARY_PATH=str(stub_directory),
        CUDA_VISIBLE_DEVICES="98,99",  # exist on no machine
    )
    assert "device 'auto' selects the CPU, because torch finds no GPU that it can use" in output
    assert list_gpu_rules(output) == []
    assert "Warning" not in output
