"""Two-sided confidence intervals for a mean over seeds."""

import math
from typing import NamedTuple

import pandas as pd
from scipy import stats

CONFIDENCE_LEVEL = 0.95


class Interval(NamedTuple):
    """The limits of a confidence interval."""

    low: float
    high: float


def compute_t_interval(values: pd.Series) -> Interval:
    """Return Student's interval for the mean of `values`. It is unbounded for a single value."""
    if len(values) < 2:
        return Interval(-math.inf, math.inf)
    half_width = stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, len(values) - 1) * values.sem()
    return Interval(values.mean() - half_width, values.mean() + half_width)


def compute_binomial_interval(values: pd.Series) -> Interval:
    """Return the Clopper-Pearson interval for the fraction of ones in the binary `values`."""
    result = stats.binomtest(int(values.sum()), len(values))
    return Interval(*result.proportion_ci(CONFIDENCE_LEVEL))
