"""Sharing cores between jobs and the seeds of a job."""

import threading
import time
from functools import partial

import pytest

from causalshift.experiments.runtime import cores
from causalshift.experiments.runtime.fork_server import DIRECTORY_VARIABLE


@pytest.fixture(autouse=True)
def share_three_cores(tmp_path, monkeypatch):
    monkeypatch.setenv(DIRECTORY_VARIABLE, str(tmp_path))
    monkeypatch.setenv(cores.CORE_COUNT_VARIABLE, "3")
    monkeypatch.setattr(cores, "IDLE_POLL_SECONDS", 0.01)


def measure_concurrency(function_count):
    active_indices, active_counts = set(), []

    def run_function(index):
        active_indices.add(index)
        active_counts.append(len(active_indices))
        time.sleep(0.3)
        active_indices.remove(index)
        return index

    functions = [partial(run_function, index) for index in range(function_count)]
    assert cores.run_on_idle_cores(functions) == list(range(function_count))
    return max(active_counts)


def test_seeds_use_only_cores_that_no_job_holds():
    with cores.acquire_core():
        assert measure_concurrency(4) == 3
        with cores.acquire_core():
            assert measure_concurrency(4) == 2


def test_job_waits_while_every_core_is_held():
    has_started = threading.Event()

    def run_job():
        with cores.acquire_core():
            has_started.set()

    with cores.acquire_core(), cores.acquire_core(), cores.acquire_core():
        threading.Thread(target=run_job).start()
        assert not has_started.wait(0.2)
    assert has_started.wait(10)
