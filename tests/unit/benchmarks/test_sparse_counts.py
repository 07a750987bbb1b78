"""The benchmark of sparse counts, at a small size."""

import pytest

from causalshift.benchmarks.sparse_counts import measure_fit, parse_arguments, save_screen


@pytest.mark.slow
def test_small_screen_is_sampled_fitted_and_scored(tmp_path):
    arguments = parse_arguments(["--cells", "5100", "--genes", "4000", "--effort", "0.01"])
    save_screen(tmp_path, arguments, 100)
    result = measure_fit(tmp_path, arguments, 100)
    assert result["fill_fraction"] == pytest.approx(0.05, abs=0.005)
    assert 0 < result["training_cpu_seconds"] < result["cpu_seconds"]
    assert result["r2"] > 0.5
