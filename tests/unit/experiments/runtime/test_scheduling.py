"""Which job rate limits the workflow removes."""

from types import SimpleNamespace

import pytest
from snakemake.cli import get_argument_parser
from snakemake.scheduling.job_scheduler import JobRateLimiter

from causalshift.experiments.runtime.scheduling import disable_default_rate_limit


@pytest.mark.parametrize(
    ("arguments", "is_removed"),
    [
        ("--cores 8", True),
        ("--jobs 100", True),
        ("--jobs 101", False),
        ("--max-jobs-per-timespan 5/1s", False),
        ("--max-jobs-per-timespan 100/1m", False),
    ],
)
def test_only_unreachable_default_limit_is_removed(arguments, is_removed):
    options = get_argument_parser().parse_args(arguments.split())
    scheduler = SimpleNamespace(job_rate_limiter=JobRateLimiter(options.max_jobs_per_timespan))
    disable_default_rate_limit(scheduler, options.jobs and int(options.jobs))
    assert (scheduler.job_rate_limiter is None) == is_removed
