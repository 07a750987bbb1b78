"""Detect CPU cores and GPUs without importing torch."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

# In a subprocess, so that the caller neither imports torch nor keeps a CUDA context.
PROBE_CODE = """
import logging
from causalshift.utils.devices import logger, resolve_device
logger.addHandler(logging.StreamHandler())
logger.setLevel(logging.INFO)
print(resolve_device("auto").type)
"""


def count_usable_cores() -> int:
    """Return the number of cores in this process's CPU affinity mask."""
    return os.process_cpu_count() or 1


def is_torch_cuda_build() -> bool:
    """Return whether the installed torch has CUDA libraries."""
    spec = find_spec("torch")
    return bool(spec and spec.origin and any(Path(spec.origin).parent.glob("lib/*torch_cuda*")))


def probe_gpu() -> tuple[bool, str]:
    """Return whether `resolve_device("auto")` selects a GPU, and its reason if it does not.

    Without NVIDIA's driver tools, or with all GPUs hidden, the result is `(False, "")` at no cost.
    """
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False, ""
    command = [sys.executable, "-W", "ignore", "-c", PROBE_CODE]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.stdout.endswith("cuda\n"):
        return True, ""
    return False, process.stderr.strip() or f"the GPU probe exited with {process.returncode}"
