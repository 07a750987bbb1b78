# Where score tables come from, and the figures and claims that they allow.
from functools import cache

from causalshift.experiments.reference_run import (
    IMAGE_PLOTS,
    REFERENCE_DIRECTORY,
    compute_fingerprint,
    find_reference_tables,
)

REFERENCE_TABLES = {name: str(path) for name, path in find_reference_tables(WORKFLOW_ROOT).items()}
EXPERIMENTS = [name for name in GRID.experiments if name in REFERENCE_TABLES or not USES_REFERENCE]
FIGURES = {
    name: figure
    for name, figure in config["figures"].items()
    if figure["experiment"] in EXPERIMENTS
    and not (USES_REFERENCE and figure["plot"] in IMAGE_PLOTS)
}
CLAIMS = {
    name: claim
    for name, claim in config["claims"].items()
    if set(claim["experiments"]) <= set(EXPERIMENTS)
}
OMITTED_CLAIMS = [name for name in config["claims"] if name not in CLAIMS]
CLAIM_EXPERIMENTS = sorted({name for claim in CLAIMS.values() for name in claim["experiments"]})
FIGURE_EXPERIMENTS = sorted({figure["experiment"] for figure in FIGURES.values()})


@cache
def get_fingerprint(experiment):
    return compute_fingerprint(GRID, experiment, WORKFLOW_ROOT)


def describe_stale_tables():
    """Return a warning if the reference tables in use are of other code or settings, else ""."""
    if not USES_REFERENCE:
        return ""
    from causalshift.evaluation.reference_tables import find_outdated_tables  # imports pandas

    reasons = find_outdated_tables(GRID, WORKFLOW_ROOT)
    listing = "; ".join(f"{name}: {reasons[name]}" for name in EXPERIMENTS if name in reasons)
    return listing and f"These reference tables are of other code or settings. {listing}."


if STALE_TABLES_NOTE := describe_stale_tables():
    logger.warning(STALE_TABLES_NOTE)


def list_score_paths(*experiments):
    """Return the score tables of `experiments`, without duplicates."""
    directory = WORKFLOW_ROOT / REFERENCE_DIRECTORY if USES_REFERENCE else f"{RESULTS}/metrics"
    return [f"{directory}/{name}.parquet" for name in dict.fromkeys(experiments)]
