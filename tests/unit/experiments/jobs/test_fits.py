"""The fit job and its cache key, with a mock of `fit`."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import DEFAULT, Mock

import numpy as np
import pytest

from causalshift import api
from causalshift.data.synthetic import generate
from causalshift.errors import Diverged
from causalshift.experiments.fingerprints import compute_external_hash, compute_method_hash
from causalshift.experiments.jobs import fits
from causalshift.experiments.jobs.fits import fit_seeds
from causalshift.experiments.paths import get_dataset_path

DATASET = generate("additive", 2, "leaky", 0, environments=5, rows=4, references=True)
TARGETS = np.eye(5, 2, dtype=bool)


@pytest.fixture
def fit_calls(tmp_path, monkeypatch):
    """The keyword arguments of each call of `fit`, which is replaced by a stub."""
    calls = []

    def fit(**arguments):
        calls.append(arguments)
        arrays = dict.fromkeys(["graph", "strength", "by_convention"], np.zeros(2))
        (tmp_path / "cache").mkdir(exist_ok=True)
        return SimpleNamespace(transform=lambda x, _: x, save=Path.touch, info={}, **arrays)

    monkeypatch.setattr(api, "fit", fit)
    return calls


@pytest.fixture
def run_fit_job(tmp_path):
    job_indices = count()

    def run_job(dataset, code_hash=None, seeds=(0,), **settings):
        for seed in seeds:
            dataset.save(get_dataset_path(tmp_path / "data", seed))
        fit_seeds(
            tmp_path / "data",
            tmp_path / f"fits{next(job_indices)}",
            cache_directory=tmp_path / "cache",
            settings={"method": "flow", "effort": 1.0} | settings,
            latent_count=2,
            seeds=seeds,
            code_hash=code_hash or compute_method_hash("flow"),
            device="cpu",
        )

    return run_job


def test_fit_receives_no_ground_truth(run_fit_job, fit_calls):
    run_fit_job(replace(DATASET, targets=TARGETS))
    (call,) = fit_calls
    settings = {"method", "effort", "latents", "seed", "device", "checkpoint", "progress"}
    assert call.keys() - settings == {"x", "env", "reference"}
    assert call["reference"] == DATASET.reference.tolist()


def test_cache_key_depends_only_on_fit_arguments(run_fit_job, fit_calls):
    run_fit_job(DATASET)
    run_fit_job(replace(DATASET, z=-DATASET.z, targets=TARGETS, source="another name"))
    assert len(fit_calls) == 1
    run_fit_job(replace(DATASET, x=-DATASET.x))
    run_fit_job(replace(DATASET, env=DATASET.env[::-1]))
    run_fit_job(replace(DATASET, reference=None))
    run_fit_job(DATASET, effort=0.5)
    assert len(fit_calls) == 5


@pytest.mark.parametrize("settings", [{}, {"method": "mine", "function": "operator:add"}])
def test_code_edited_during_run_is_not_cached_under_old_hash(
    run_fit_job, fit_calls, tmp_path, settings
):
    with pytest.raises(RuntimeError, match="edited after this run began"):
        run_fit_job(DATASET, code_hash="earlier hash", **settings)
    assert not fit_calls
    assert not (tmp_path / "cache").exists()


def test_divergence_is_raised_after_other_seeds_are_cached(
    run_fit_job, fit_calls, monkeypatch, tmp_path
):
    outcomes = [Diverged("flow with seed 0: every restart diverged"), DEFAULT]
    monkeypatch.setattr(api, "fit", Mock(side_effect=outcomes, wraps=api.fit))
    with pytest.raises(Diverged, match="data: flow with seed 0: every restart"):
        run_fit_job(DATASET, seeds=[0, 1])
    assert [call["seed"] for call in fit_calls] == [1]
    assert len(list(tmp_path.glob("cache/*.npz"))) == 1


def test_external_method_rejects_dataset_with_test_rows(run_fit_job):
    dataset = replace(DATASET, withheld=np.arange(len(DATASET.x)) < 2)
    with pytest.raises(ValueError, match=r"external_methods\.mine: .* has test rows"):
        run_fit_job(dataset, method="mine", function="operator:add")


def test_external_method_receives_and_is_cached_by_requested_targets(run_fit_job, monkeypatch):
    function = Mock(return_value=(DATASET.x, None))
    monkeypatch.setattr(fits, "import_external_method", lambda *_: function)
    settings = {"method": "mine", "function": "operator:add"}
    settings["code_hash"] = compute_external_hash(settings["function"])
    run_fit_job(replace(DATASET, targets=TARGETS), **settings)
    for targets in (TARGETS, TARGETS[:, ::-1], TARGETS[::-1]):  # the second is a cache hit
        run_fit_job(replace(DATASET, targets=targets), targets_given=True, **settings)
    assert [call.kwargs for call in function.call_args_list] == [
        {"effort": 1},
        {"effort": 1, "targets": {"0": [0], "1": [1], "2": [], "3": [], "4": []}},
        {"effort": 1, "targets": {"0": [], "1": [], "2": [], "3": [0], "4": [1]}},
    ]
    with pytest.raises(ValueError, match=r"external_methods\.mine: .* has no targets"):
        run_fit_job(DATASET, targets_given=True, **settings)


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_damaged_cache_file_is_refitted_once(run_fit_job, fit_calls, tmp_path, suffix):
    run_fit_job(DATASET)
    (path,) = tmp_path.glob(f"cache/*{suffix}")
    path.write_bytes(b"damaged")
    run_fit_job(DATASET)
    run_fit_job(DATASET)
    assert len(fit_calls) == 2
