"""Device selection, with stubs of what `torch.cuda` reports on machines with an unusable GPU."""

import warnings

import pytest
import torch

from causalshift.utils import devices
from causalshift.utils.devices import resolve_device


def warn_of_old_driver():
    warnings.warn("The NVIDIA driver on your system is too old", stacklevel=1)
    return False


def raise_missing_kernel(*_, **__):
    raise torch.AcceleratorError("CUDA error: no kernel image is available\nFor debugging...")


@pytest.fixture
def stub_cuda(monkeypatch):
    """A function that replaces functions of `torch.cuda`, which otherwise reports two GPUs."""
    devices._log_fallback.cache_clear()

    def replace_functions(allocate, **overrides):
        stubs = {
            "is_available": lambda: True,
            "init": lambda: None,
            "device_count": lambda: 2,
            "current_device": lambda: 0,
        }
        for name, stub in (stubs | overrides).items():
            monkeypatch.setattr(torch.cuda, name, stub)
        monkeypatch.setattr(torch, "ones", allocate)

    return replace_functions


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [({"is_available": warn_of_old_driver}, "driver .* too old"), ({}, "no kernel image")],
    ids=["old driver", "unsupported compute capability"],
)
def test_unusable_gpu_is_logged_once_for_auto_and_raised_for_cuda(
    stub_cuda, caplog, overrides, reason
):
    stub_cuda(raise_missing_kernel, **overrides)
    assert resolve_device("auto") == resolve_device("auto", 1) == torch.device("cpu")
    with pytest.raises(ValueError, match=f"device is 'cuda', but .*{reason}") as error:
        resolve_device("cuda")
    (message,) = caplog.messages
    assert message.endswith(str(error.value).partition(", but ")[2])


def test_machine_without_gpu_logs_no_warning(stub_cuda, caplog):
    stub_cuda(raise_missing_kernel, is_available=lambda: False, device_count=lambda: 0)
    assert resolve_device("auto") == torch.device("cpu")
    assert caplog.messages == []


def test_usable_gpu_is_selected_by_index(stub_cuda):
    stub_cuda(lambda *shape, device: torch.zeros(shape))
    indices = [resolve_device(*args).index for args in [("auto",), ("auto", 1), ("cuda:0", 1)]]
    assert indices == [0, 1, 0]
    with pytest.raises(ValueError, match="torch finds 2 GPUs"):
        resolve_device("cuda:2")


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:x", "cuda:-1"])
def test_unknown_name_raises(name):
    with pytest.raises(ValueError, match="device must be auto, cpu or cuda"):
        resolve_device(name)
