"""The names of the fits behind an assessment. The Snakefile imports this module."""

MAIN_FIT = "main"
RESTART, RESAMPLE, LATENT_COUNT = "restart", "resample", "latents"  # prefixes of the other names
# Prefixes of latent counts relative to the main fit's, for a count that is not known beforehand.
COUNT_OFFSET_SIGNS = {"fewer": -1, "more": 1}
DEFAULT_REPEAT_COUNT = 3
DEFAULT_COUNT_RANGE = 2  # latent counts this far from the requested one are compared


def list_replicate_names(
    latent_count: int | str,
    repeat_count: int = DEFAULT_REPEAT_COUNT,
    counts: list[int] | None = None,
) -> list[str]:
    """List the fits of an assessment, such as "main", "restart-1" and "latents-4".

    Args:
        latent_count: The number of latents of the main fit, or "auto".
        repeat_count: The number of restarts, and of resamples.
        counts: The latent counts to compare. None means up to two more or fewer.
    """
    indices = range(1, repeat_count + 1)
    names = [MAIN_FIT, *(f"{kind}-{index}" for kind in (RESTART, RESAMPLE) for index in indices)]
    if counts is None:
        if isinstance(latent_count, str):
            offsets = range(1, DEFAULT_COUNT_RANGE + 1)
            return names + [f"{kind}-{offset}" for kind in COUNT_OFFSET_SIGNS for offset in offsets]
        lowest = max(1, latent_count - DEFAULT_COUNT_RANGE)
        counts = list(range(lowest, latent_count + DEFAULT_COUNT_RANGE + 1))
    return names + [f"{LATENT_COUNT}-{count}" for count in sorted({*counts} - {latent_count})]


def parse_latent_count(name: str, main_count: int) -> int | None:
    """Return the latent count of the replicate `name`, or None if it is not one of `counts`."""
    prefix, _, suffix = name.partition("-")
    if prefix in COUNT_OFFSET_SIGNS:
        return main_count + COUNT_OFFSET_SIGNS[prefix] * int(suffix)
    return int(suffix) if prefix == LATENT_COUNT else None
