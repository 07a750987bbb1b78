"""Each latent by environment."""

from types import SimpleNamespace

import numpy as np
import pytest

from causalshift.diagnostics.shifts import compute_shifts


@pytest.mark.parametrize(
    ("control", "expected_shifts"),
    [("ctrl", [3, 0, -1, 0]), (None, [1.5, -1.5, -0.5, 0.5])],
)
def test_shifts_are_relative_to_control_or_average(control, expected_shifts):
    z = np.array([[8.0, 10, 12, 14, 16, 18], [5, 7, 9, 3, 5, 7]]).T
    model = SimpleNamespace(
        environments=["drug", "ctrl"],
        control=control,
        graph=np.zeros((2, 2)),
        targets={"drug": [1]},
        info={},
    )
    table = compute_shifts(model, z, np.repeat(["ctrl", "drug"], 3))
    assert table["environment"].tolist() == ["drug", "ctrl"] * 2
    assert table["shift"].tolist() == table["q50"].tolist()
    assert table["shift"].tolist() == expected_shifts
    assert table["spread"].tolist() == [1] * 4
    assert table["target"].tolist() == [False, False, True, False]
