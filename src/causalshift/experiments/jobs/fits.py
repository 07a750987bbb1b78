"""The jobs of the rules `fit` and `fit_batch`: train the seeds that are not in the fit cache."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from causalshift.data.dataset import Dataset
from causalshift.errors import Diverged
from causalshift.experiments import cache
from causalshift.experiments.external_config import EFFORT_KEYWORD
from causalshift.experiments.external_methods import import_external_method, run_external_method
from causalshift.experiments.fingerprints import compute_external_hash
from causalshift.experiments.jobs.fit_plans import (
    PlannedFit,
    plan_fits,
    select_fit_inputs,
    select_target_inputs,
    select_uncached_fits,
)
from causalshift.experiments.paths import get_fit_path
from causalshift.experiments.provenance import describe_hardware, get_versions
from causalshift.experiments.runtime.cores import run_on_idle_cores
from causalshift.experiments.runtime.fork_server import call_in_fork
from causalshift.experiments.runtime.gpus import acquire_device
from causalshift.experiments.runtime.preload import import_method, import_methods
from causalshift.experiments.runtime.resume import run_resumable_fit


def _require_unchanged_code(actual_hash: str, expected_hash: str) -> None:
    """Call this after importing the code, so that no edit can fall between check and import."""
    if actual_hash != expected_hash:
        raise RuntimeError("the fitting code was edited after this run began: run it again")


def _fit_builtin_method(
    dataset: Dataset, arguments: dict[str, Any], code_hash: str, device: str, stem: Path
) -> cache.CachedFit:
    from causalshift.api import fit  # imports torch, which a cache hit does not need

    _require_unchanged_code(import_method(arguments["method"]), code_hash)
    fit_dataset = partial(fit, **select_fit_inputs(dataset), **arguments)
    model = run_resumable_fit(fit_dataset, stem.with_suffix(".checkpoint"), device)
    model.save(stem.with_suffix(cache.MODEL_SUFFIX))
    z = model.transform(dataset.x, dataset.env)
    return cache.CachedFit(z, model.graph, model.strength, model.by_convention, model.info)


def _fit_external_method(
    dataset: Dataset, arguments: dict[str, Any], code_hash: str
) -> cache.CachedFit:
    method, function_path = arguments["method"], arguments["function"]
    if dataset.withheld is not None:
        raise ValueError(
            f"config.external_methods.{method}: {dataset.source} has test rows, and an external "
            "method returns no model to transform them"
        )
    keywords = select_target_inputs(dataset, arguments)
    if "effort" in arguments:
        keywords[EFFORT_KEYWORD] = arguments["effort"]
    function = partial(import_external_method(method, function_path), **keywords)
    _require_unchanged_code(compute_external_hash(function_path), code_hash)
    return run_external_method(
        method, function, dataset.x, dataset.env, arguments["latents"], arguments["seed"]
    )


def _train_fit(fit: PlannedFit, device: str) -> list[str]:
    """Add `fit` to the cache, or return the message of its divergence."""
    dataset = Dataset.load(fit.dataset_path)
    try:
        if "function" in fit.arguments:
            result = _fit_external_method(dataset, fit.arguments, fit.code_hash)
        else:
            result = _fit_builtin_method(dataset, fit.arguments, fit.code_hash, device, fit.stem)
    except Diverged as error:
        return [f"{fit.dataset_path.parent.name}: {error}"]
    result.info.update(arguments=fit.arguments, data_hash=fit.data_hash, code_hash=fit.code_hash)
    result.info.update(versions=get_versions(), hardware=describe_hardware(device))
    result.save(fit.stem)
    print(f"seed {fit.arguments['seed']}: fitted {fit.stem.name}")
    return []


def _train_interleaved(fits: list[PlannedFit], device: str | None) -> list[str]:
    """Call `_train_fit` for all `fits` on one device, and show the progress on the terminal."""
    import torch
    from tqdm import tqdm

    from causalshift.optim.interleaving import choose_concurrency, run_interleaved

    messages: list[str] = []
    megabytes = max(fit.megabytes for fit in fits)
    with (
        acquire_device(device) as allocated_device,
        tqdm(desc="fits", total=len(fits), delay=10, mininterval=10, file=sys.__stderr__) as bar,
    ):
        torch_device = torch.device(allocated_device)
        host_limit = max(1, psutil.virtual_memory().available // (megabytes * 10**6))
        concurrency = min(choose_concurrency(torch_device, megabytes), host_limit)
        functions = [partial(_train_fit, fit, allocated_device) for fit in fits]
        for _, future in run_interleaved(functions, torch_device, concurrency):
            messages += future.result()
            bar.update()
    return messages


def _train_fits(fits: list[PlannedFit], device: str | None) -> None:
    """Train the uncached `fits`, which are all external or all built in."""
    if not (fits := select_uncached_fits(fits)):
        return
    if "function" in fits[0].arguments:
        results = [_train_fit(fit, "cpu") for fit in fits]
    elif device == "cpu":
        results = run_on_idle_cores(
            [
                partial(call_in_fork, partial(_train_fit, fit, device), import_methods)
                for fit in fits
            ]
        )
    else:
        results = [call_in_fork(partial(_train_interleaved, fits, device), import_methods)]
    if messages := [message for result in results for message in result]:
        raise Diverged("; ".join(messages))


def fit_batch(jobs: list[dict[str, Any]], cache_directory: str | Path, device: str | None) -> None:
    """Train the uncached fits of several `fit` jobs of built-in methods, in one process.

    Args:
        jobs: For each, the arguments of `fit_seeds` from `data_directory` to `code_hash`.
        cache_directory: The fit cache.
        device: The result of `get_job_device`.

    Raises:
        Diverged: If any fit diverges. The other fits are cached first.
    """
    fits = [fit for job in jobs for fit in plan_fits(cache_directory=cache_directory, **job)]
    _train_fits(fits, device)


def fit_seeds(
    data_directory: str | Path,
    output_directory: str | Path,
    *,
    cache_directory: str | Path,
    settings: dict[str, Any],
    latent_count: int,
    seeds: list[int],
    code_hash: str,
    device: str | None,
) -> None:
    """Link one fit per seed into `output_directory`, training those that are not cached.

    Args:
        data_directory: The directory of the data set's files.
        output_directory: The directory to link the fits into.
        cache_directory: The fit cache.
        settings: The result of `ExperimentGrid.get_fit_settings`.
        latent_count: The number of latents.
        seeds: The seeds.
        code_hash: The method's code hash when the Snakefile was read.
        device: The result of `get_job_device`.

    Raises:
        Diverged: If any seed diverges. The other seeds are cached first.
        RuntimeError: If the method's code no longer has `code_hash`.
    """
    fits = plan_fits(data_directory, cache_directory, settings, latent_count, seeds, code_hash)
    _train_fits(fits, device)
    for seed, fit in zip(seeds, fits, strict=True):
        cache.link_cached_fit(fit.stem, get_fit_path(output_directory, seed))
