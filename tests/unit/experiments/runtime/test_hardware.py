import pytest

from causalshift.experiments.runtime import hardware


@pytest.mark.parametrize(
    ("has_driver", "visible_devices", "probe_code", "expected"),
    [
        (True, "0", "print('cuda')", (True, "")),
        (True, "0", "import sys; print('cpu'); print('why', file=sys.stderr)", (False, "why")),
        (True, "0", "import os; os._exit(3)", (False, "the GPU probe exited with 3")),
        (True, "", "print('cuda')", (False, "")),
        (False, "0", "print('cuda')", (False, "")),
    ],
)
def test_gpu_is_usable_only_if_probe_selects_it(
    tmp_path, monkeypatch, has_driver, visible_devices, probe_code, expected
):
    if has_driver:
        (tmp_path / "nvidia-smi").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible_devices)
    monkeypatch.setattr(hardware, "PROBE_CODE", probe_code)
    assert hardware.probe_gpu() == expected
