from functools import partial

import numpy as np
import pytest
import torch

import causalshift
from causalshift.data.synthetic import generate
from causalshift.optim import interleaving
from causalshift.optim.interleaving import choose_concurrency, run_interleaved, yield_time_slice

CPU = torch.device("cpu")


def test_interleaved_fits_equal_separate_fits():
    data = generate("additive", 2, "smooth", 0, environments=8, rows=60)
    options = [
        {"method": "mlp", "recipe": "published", "effort": 0.025, "seed": 0},
        {"method": "mlp", "recipe": "published", "effort": 0.025, "seed": 1},
        {"mechanism": "mlp", "noise": "gaussian", "effort": 0.05, "seed": 0},
    ]
    fits = [
        partial(causalshift.fit, data.x, data.env, 2, device="cpu", progress=False, **keywords)
        for keywords in options
    ]
    futures = dict(run_interleaved(fits, CPU, 3))
    for index, fit in enumerate(fits):
        actual, expected = futures[index].result(), fit()
        np.testing.assert_array_equal(
            actual.transform(data.x, data.env), expected.transform(data.x, data.env)
        )


def test_functions_alternate_and_an_error_stops_only_its_own():
    events = []

    def record_events(name):
        for _ in range(2):
            events.append(name)
            yield_time_slice()
        return 1 / "abc".index(name)

    futures = dict(run_interleaved([partial(record_events, name) for name in "abc"], CPU, 2))
    assert events == list("ababcc")
    assert isinstance(futures[0].exception(), ZeroDivisionError)
    assert [futures[1].result(), futures[2].result()] == [1, 0.5]


@pytest.mark.parametrize("capacity", [0, 1, 3])
def test_concurrency_shrinks_until_the_functions_fit_into_memory(capacity):
    allocations = set()

    def allocate_memory(index):
        if len(allocations) == capacity:
            raise torch.OutOfMemoryError
        allocations.add(index)
        yield_time_slice()
        allocations.remove(index)

    functions = [partial(allocate_memory, index) for index in range(9)]
    errors = [future.exception() for _, future in run_interleaved(functions, CPU, 8)]
    assert len(errors) == 9
    assert sum(error is not None for error in errors) == (0 if capacity else 9)


@pytest.mark.parametrize(("free_gigabytes", "expected"), [(0.1, 1), (7, 3), (80, 16)])
def test_concurrency_follows_free_gpu_memory(monkeypatch, free_gigabytes, expected):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (int(free_gigabytes * 1e9), 0))
    assert choose_concurrency(torch.device("cuda", 0), 2000) == expected
    assert choose_concurrency(CPU, 2000) == 1


def test_cpu_time_excludes_other_functions(monkeypatch):
    clock = [0]
    monkeypatch.setattr(interleaving.time, "process_time", lambda: clock[0])

    def measure_cpu_seconds(seconds):
        start = interleaving.get_cpu_seconds()
        clock[0] += seconds
        yield_time_slice()
        return interleaving.get_cpu_seconds() - start

    functions = [partial(measure_cpu_seconds, seconds) for seconds in (1, 10)]
    assert [future.result() for _, future in run_interleaved(functions, CPU, 2)] == [1, 10]
