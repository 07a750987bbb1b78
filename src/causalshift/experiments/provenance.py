"""The hardware and the library versions of this process, which fits and reports record."""

import platform
import re
from importlib.metadata import requires, version
from pathlib import Path

CPU_INFO_PATH = Path("/proc/cpuinfo")


def get_versions() -> dict[str, str]:
    """Return the versions of Python, causalshift and its required dependencies, by name."""
    dependencies = (
        re.split(r"[^\w-]", requirement)[0]
        for requirement in requires("causalshift") or ()
        if ";" not in requirement  # an environment marker: the requirement belongs to an extra
    )
    versions = {name: version(name) for name in ("causalshift", *dependencies)}
    return {"Python": platform.python_version()} | versions


def describe_hardware(device: str) -> str:
    """Return the name of the processor, or of the GPU if `device` is one."""
    if device != "cpu":
        import torch

        return torch.cuda.get_device_name(device)
    # On Linux, `platform.processor` gives only the architecture.
    cpu_info = CPU_INFO_PATH.read_text() if CPU_INFO_PATH.exists() else ""
    match = re.search(r"model name\s*: (.+)", cpu_info)
    return match[1] if match else platform.processor() or platform.machine()
