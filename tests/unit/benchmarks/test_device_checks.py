"""Each device check passes on correct code, and fails under an injected fault."""

from dataclasses import replace
from functools import partial
from itertools import count

import pytest
from helpers.fake_cuda import FAKE_GPU, FakeCudaMode, fit_on_fake_gpu, is_on_gpu
from helpers.sample_data import FASTEST_OPTIONS, fit_model

from causalshift.benchmarks.device_checks import (
    CPU,
    CheckResult,
    check_outputs,
    check_recovery,
    check_resume,
    check_tracing,
    compute_mpc,
)
from causalshift.data.synthetic import generate
from causalshift.model import Model
from causalshift.optim import tracing
from causalshift.optim.checkpoint import Checkpointer
from causalshift.optim.soap import BatchedAdam

DATASET = generate("additive", 2, "smooth", seed=0, environments=6, rows=40)
fit_dataset = partial(fit_model, DATASET.x, DATASET.env, 2)
fit_flow = partial(fit_dataset, mechanism="linear", noise="gaussian")


class InaccurateCudaMode(FakeCudaMode):
    """A fake device whose matrix products are 10% too large."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = super().__torch_function__(function, types, args, kwargs)
        if function.__name__ in ("matmul", "bmm", "baddbmm") and is_on_gpu(result):
            result.mul_(1.1)
        return result


@pytest.fixture(scope="module")
def cpu_model():
    return fit_flow()


@pytest.fixture(scope="module")
def device_model():
    with fit_on_fake_gpu():
        return fit_flow()


@pytest.mark.parametrize(
    ("value", "status"), [(0.5, "ok"), (0.51, "FAILED"), (float("nan"), "FAILED")]
)
def test_result_passes_only_within_tolerance(value, status):
    assert str(CheckResult("error", value, 0.5)) == f"{status}: error: {value}, tolerance 0.5"


@pytest.mark.parametrize("method", ["flow", "ivae"])
def test_tracing_check_detects_skipped_replays(method, monkeypatch):
    assert check_tracing(method, CPU).has_passed
    monkeypatch.setattr(tracing, "run_trace", lambda calls: None)
    assert not check_tracing(method, CPU).has_passed


def test_output_check_detects_inaccurate_device(cpu_model):
    with FakeCudaMode():
        assert check_outputs(cpu_model, FAKE_GPU).value == 0
    with InaccurateCudaMode():
        assert check_outputs(cpu_model, CPU).value == 0
        assert not check_outputs(cpu_model, FAKE_GPU).has_passed


def test_recovery_check_detects_worse_device_fit(device_model, cpu_model, tmp_path):
    assert check_recovery(device_model, cpu_model, DATASET, tmp_path / "model").has_passed
    # It ignores the second column of x, so it cannot separate two latents.
    faulty_model = replace(device_model, scale=device_model.scale * [1, 0])
    result = check_recovery(faulty_model, cpu_model, DATASET, tmp_path / "model")
    expected = compute_mpc(cpu_model, DATASET) - compute_mpc(faulty_model, DATASET)
    assert result.value == pytest.approx(expected)
    assert not result.has_passed


def test_recovery_check_detects_corruption_on_saving(
    device_model, cpu_model, monkeypatch, tmp_path
):
    save_model = Model.save
    monkeypatch.setattr(
        Model, "save", lambda model, path: save_model(replace(model, scale=0 * model.scale), path)
    )
    assert not check_recovery(device_model, cpu_model, DATASET, tmp_path / "model").has_passed


def run_resume_check(tmp_path):
    fit_published = partial(fit_dataset, **FASTEST_OPTIONS, effort=0.01)
    return check_resume(fit_published, DATASET, tmp_path / "checkpoint")


def test_resume_check_finds_no_difference_across_stages(tmp_path):
    results = check_resume(fit_flow, DATASET, tmp_path / "checkpoint")
    assert [result.value for result in results] == [0, 0]
    assert not list(tmp_path.iterdir())


def test_resume_check_detects_ignored_checkpoint(monkeypatch, tmp_path):
    monkeypatch.setattr(Checkpointer, "_read_file", lambda checkpointer, path: None)
    latent_result, step_result = run_resume_check(tmp_path)
    assert (latent_result.value, step_result.value) == (0, 10)  # half of 20 steps
    assert not step_result.has_passed


def test_resume_check_detects_lost_optimizer_state(monkeypatch, tmp_path):
    monkeypatch.setattr(BatchedAdam, "get_state", lambda optimizer: [])
    assert [result.has_passed for result in run_resume_check(tmp_path)] == [False, True, True]


def test_resume_check_detects_lost_generator_state(monkeypatch, tmp_path):
    monkeypatch.setattr("causalshift.optim.checkpoint.get_generators", lambda device: [])
    assert [result.has_passed for result in run_resume_check(tmp_path)] == [False, True, True]


def test_resume_check_reports_nondeterministic_fit(tmp_path):
    factors = count(1)

    def fit_with_varying_scale(checkpoint):
        model = fit_dataset(**FASTEST_OPTIONS, checkpoint=checkpoint)
        return replace(model, scale=next(factors) * model.scale)

    results = check_resume(fit_with_varying_scale, DATASET, tmp_path / "checkpoint")
    assert [result.has_passed for result in results] == [False, True, False]
