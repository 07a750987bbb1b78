"""Keep Snakemake's scheduler idle while jobs run."""

from typing import Any

DEFAULT_RATE_LIMIT = (100, 1)  # of --max-jobs-per-timespan: jobs, seconds


def disable_default_rate_limit(scheduler: Any, max_cluster_jobs: int | None) -> None:
    """Remove Snakemake's default job rate limit, unless a cluster run can reach it.

    With a limit, each pass of Snakemake 9.27's scheduler starts a timer for another pass, and each
    finished job adds a pass. After n jobs it therefore examines all ready jobs n times per second.
    The command line cannot remove the limit. Any other value is the user's, and is kept.

    Args:
        scheduler: The workflow's `JobScheduler`, before its first pass.
        max_cluster_jobs: The value of --jobs on a cluster; None in a local run.
    """
    limiter = scheduler.job_rate_limiter
    if limiter is None or (limiter.max_jobs, limiter.timespan) != DEFAULT_RATE_LIMIT:
        return
    if max_cluster_jobs is None or max_cluster_jobs <= limiter.max_jobs:
        scheduler.job_rate_limiter = None
