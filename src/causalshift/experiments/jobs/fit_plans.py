"""The inputs and cache keys of a job's fits."""

from pathlib import Path
from typing import Any, NamedTuple

from causalshift.data.dataset import Dataset
from causalshift.experiments import cache
from causalshift.experiments.external_config import TARGETS_KEYWORD, anonymize_targets
from causalshift.experiments.fingerprints import compute_hash
from causalshift.experiments.paths import get_dataset_path

BASE_MEGABYTES = 300  # of a fit's device memory, besides its data
DATA_COPY_COUNT = 4  # how many times its data a fit holds at its peak


class PlannedFit(NamedTuple):
    """One seed of a job, and its path in the cache."""

    dataset_path: Path
    arguments: dict[str, Any]
    data_hash: str
    code_hash: str
    stem: Path
    megabytes: int


def select_fit_inputs(dataset: Dataset) -> dict[str, Any]:
    """Return the data arguments of `fit`, which exclude the ground truth and the test rows."""
    row_mask = slice(None) if dataset.withheld is None else ~dataset.withheld
    reference = None if dataset.reference is None else dataset.reference.tolist()
    return {"x": dataset.x[row_mask], "env": dataset.env[row_mask], "reference": reference}


def select_target_inputs(dataset: Dataset, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the keyword `targets` if `settings` are those of a method that requests it."""
    if not settings.get("targets_given"):
        return {}
    if dataset.targets is None:
        raise ValueError(
            f"config.external_methods.{settings['method']}: {dataset.source} has no targets"
        )
    return {TARGETS_KEYWORD: anonymize_targets(dataset.env, dataset.targets)}


def _compute_data_hash(dataset: Dataset, settings: dict[str, Any]) -> str:
    # A cached fit also has the latents of the test rows, so its key depends on them.
    all_rows = [] if dataset.withheld is None else [dataset.x, dataset.env]
    inputs = select_fit_inputs(dataset) | select_target_inputs(dataset, settings)
    return compute_hash(inputs, *all_rows)


def plan_fits(
    data_directory: str | Path,
    cache_directory: str | Path,
    settings: dict[str, Any],
    latent_count: int,
    seeds: list[int],
    code_hash: str,
) -> list[PlannedFit]:
    """Return one fit per seed. The arguments are those of `fit_seeds`."""
    fits = []
    for seed in seeds:
        dataset = Dataset.load(path := get_dataset_path(data_directory, seed))
        data_hash = _compute_data_hash(dataset, settings)
        arguments = settings | {"latents": latent_count, "seed": seed}
        cache_key = compute_hash(cache.FORMAT_VERSION, data_hash, arguments, code_hash)
        megabytes = BASE_MEGABYTES + DATA_COPY_COUNT * dataset.x.nbytes // 10**6
        stem = Path(cache_directory) / cache_key
        fits.append(PlannedFit(path, arguments, data_hash, code_hash, stem, megabytes))
    return fits


def select_uncached_fits(fits: list[PlannedFit]) -> list[PlannedFit]:
    """Return one fit per cache key that is missing or damaged, and log the others."""
    uncached_fits = {}
    for fit in fits:
        if cache.is_cached(fit.stem):
            print(f"seed {fit.arguments['seed']}: found {fit.stem.name}")
        else:
            uncached_fits[fit.stem] = fit
    return list(uncached_fits.values())
