"""Confidence intervals over seeds."""

import numpy as np
import pandas as pd
import pytest

from causalshift.evaluation.intervals import compute_binomial_interval, compute_t_interval


def test_t_interval_covers_the_mean_in_95_percent_of_samples():
    samples = np.random.default_rng(0).normal(3, 2, (1000, 3))
    intervals = [compute_t_interval(pd.Series(sample)) for sample in samples]
    assert np.mean([low < 3 < high for low, high in intervals]) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("seed_count", [3, 6])
def test_binomial_interval_of_equal_outcomes_has_the_exact_width(seed_count):
    interval = compute_binomial_interval(pd.Series(np.ones(seed_count)))
    assert interval == pytest.approx((0.025 ** (1 / seed_count), 1))
