"""The command `python -m causalshift.benchmarks.gpu`: its imports, output and exit status."""

import subprocess
import sys
from functools import partial
from unittest.mock import Mock

import pytest

from causalshift.benchmarks import gpu, steps
from causalshift.optim import tracing

ARGUMENTS = ["--device", "cpu", "--effort", "0.002", "--cases"]
# None in `sys.modules` makes any import of that package raise.
COMMAND_WITHOUT_WORKFLOW_PACKAGES = """
import sys
sys.modules.update(snakemake=None, causallearn=None, requests=None)
from functools import partial
from causalshift.benchmarks import gpu, steps
steps.ROUND_COUNT = 1
steps.STEP_MODES = {"eager": steps.StepMode(steps.WARMUP_STEP_COUNT + 1, 1)}
gpu.generate = partial(gpu.generate, environments=6, rows=40)
sys.exit(gpu.main())
"""


@pytest.mark.slow
def test_command_passes_on_cpu_without_snakemake_causallearn_or_requests():
    command = [sys.executable, "-c", COMMAND_WITHOUT_WORKFLOW_PACKAGES, *ARGUMENTS]
    process = subprocess.run([*command, "vae", "keypoints"], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    assert "no GPU" in process.stdout
    assert process.stdout.count("  ok: ") == 7 + 6  # keypoints have no check of traced steps
    assert process.stdout.count("ms per step and model on cpu: eager") == 1
    assert process.stdout.endswith("\n0 checks failed.\n")


def test_tracing_fallback_fails_command(monkeypatch, capsys):
    monkeypatch.setattr(gpu, "generate", partial(gpu.generate, environments=6, rows=40))
    monkeypatch.setattr(steps, "STEP_MODES", {})
    monkeypatch.setattr(tracing, "_compile_call", Mock(side_effect=TypeError("injected failure")))
    assert gpu.main([*ARGUMENTS, "vae"]) == 1
    output = capsys.readouterr().out
    assert "injected failure" in output
    assert "FAILED: failures to trace or to capture a CUDA graph" in output
    assert output.endswith("\n1 checks failed.\n")


def test_unknown_device_is_usage_error(capsys):
    with pytest.raises(SystemExit, match="2"):
        gpu.main(["--device", "tpu"])
    assert "device must be auto, cpu or cuda, not 'tpu'" in capsys.readouterr().err
