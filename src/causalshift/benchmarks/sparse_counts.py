"""Time, memory and accuracy of `fit` on simulated sparse counts of a perturbation screen.

Run `python -m causalshift.benchmarks.sparse_counts`. Each seed prints one line of JSON.
"""

import argparse
import json
import math
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_array, load_npz, save_npz, vstack
from scipy.special import softmax
from tqdm import tqdm

from causalshift.config import AUTO_LATENTS
from causalshift.data.measurement import LIBRARY_SIZE_LOG_STD
from causalshift.data.mixing import standardize_columns
from causalshift.data.perturbations.general import generate
from causalshift.metrics.recovery import score_recovery
from causalshift.preprocessing.hyperparameters import split_blocks

LATENT_COUNT = 10
PERTURBATIONS_PER_LATENT = 5
EDGE_PROBABILITY = 0.3
FILL_FRACTION = 0.05
GENE_BASELINE_STD = 2.0  # of the log expression
MEAN_BURST_SIZE = 1.25  # counts per Poisson event, which makes them overdispersed
CALIBRATION_ROW_COUNT = 200


def sample_sparse_counts(
    factors: np.ndarray, gene_count: int, fold_change_std: float, rng: np.random.Generator
) -> csr_array:
    """Sample overdispersed counts, of which about `FILL_FRACTION` are nonzero.

    Args:
        factors: Shape (row, factor). The log expression is linear in them.
        gene_count: The number of columns.
        fold_change_std: The typical standard deviation of a gene's log expression over rows.
        rng: The random generator.

    Returns:
        Shape (row, gene), as float32.
    """
    row_count, factor_count = factors.shape
    loadings = rng.normal(0, fold_change_std / math.sqrt(factor_count), (factor_count, gene_count))
    baselines = rng.normal(0, GENE_BASELINE_STD, gene_count)
    depths = np.exp(LIBRARY_SIZE_LOG_STD * rng.normal(size=int(row_count)))
    standardized = standardize_columns(factors)

    def compute_proportions(rows: slice) -> np.ndarray:
        return softmax(standardized[rows] @ loadings + baselines, 1)

    sample_rows = slice(None, None, max(1, row_count // CALIBRATION_ROW_COUNT))
    rates = depths[sample_rows, None] * compute_proportions(sample_rows)
    library_size = brentq(lambda size: -np.expm1(-size * rates).mean() - FILL_FRACTION, 0, 1e9)
    blocks = []
    for rows in tqdm(split_blocks(row_count, gene_count), "sampling counts", leave=False):
        event_counts: Any = rng.poisson(library_size * depths[rows])
        genes = np.concatenate(
            [
                np.searchsorted(cumulative[:-1], np.sort(rng.random(count))).astype(np.int32)
                for cumulative, count in zip(
                    compute_proportions(rows).cumsum(1), event_counts, strict=True
                )
            ]
        )
        bursts = rng.geometric(1 / MEAN_BURST_SIZE, len(genes)).astype(np.float32)
        offsets = np.append(0, event_counts.cumsum()).astype(np.int32)
        blocks.append(csr_array((bursts, genes, offsets), (len(event_counts), gene_count)))
        blocks[-1].sum_duplicates()
    return vstack(blocks, format="csr")


def save_screen(directory: Path, arguments: argparse.Namespace, seed: int) -> None:
    """Write the counts and the ground truth for `arguments` and `seed` to `directory`."""
    environment_count = 1 + LATENT_COUNT * PERTURBATIONS_PER_LATENT
    dataset = generate(
        LATENT_COUNT,
        "smooth",
        seed,
        rows=math.ceil(arguments.cells / environment_count),
        edge_probability=EDGE_PROBABILITY,
        interventions_per_latent=PERTURBATIONS_PER_LATENT,
    )
    assert dataset.z is not None
    assert dataset.graph is not None
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(dataset.x))[: arguments.cells]
    factors = dataset.z if arguments.mixing == "linear" else dataset.x
    counts = sample_sparse_counts(factors[rows], arguments.genes, arguments.fold_change_std, rng)
    save_npz(directory / "counts.npz", counts, compressed=False)
    np.savez(directory / "truth.npz", env=dataset.env[rows], z=dataset.z[rows], graph=dataset.graph)


def measure_fit(directory: Path, arguments: argparse.Namespace, seed: int) -> dict[str, Any]:
    """Fit the files of `save_screen` in `directory`, with `arguments` and `seed`.

    Returns:
        The scores, and the CPU time of `fit`. The peak memory is that of the whole process, with
        the matrix, the libraries and `transform`.
    """
    from causalshift.api import fit  # keeps torch out of the parent, whose peak memory is inherited

    counts, truth = load_npz(directory / "counts.npz"), np.load(directory / "truth.npz")
    latents: Any = AUTO_LATENTS if arguments.auto else LATENT_COUNT
    start = time.process_time()
    model = fit(counts, truth["env"], latents, seed=seed, device="cpu", effort=arguments.effort)
    cpu_seconds, z = time.process_time() - start, model.transform(counts)
    result = {
        "seed": seed,
        "fill_fraction": round(counts.nnz / math.prod(counts.shape), 4),
        "cpu_seconds": round(cpu_seconds, 1),
        "training_cpu_seconds": round(model.info["cpu_seconds"], 1),
        "peak_gigabytes": round(_get_peak_byte_count() / 1e9, 2),
        "components": model.preprocessing.component_count,
        "latents": z.shape[1],
    }
    if z.shape[1] >= LATENT_COUNT:
        scores = score_recovery(truth["z"], z, truth["graph"], model.graph)
        result |= {"mpc": round(scores.mpc, 4), "r2": round(scores.r2, 4), "shd": scores.shd}
    return result | {"true_edges": int(truth["graph"].sum())}


def _get_peak_byte_count() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _call_in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()


def parse_arguments(argv: list[str] | None = None) -> argparse.Namespace:
    """Parse the command line `argv`. The defaults are the size that the documentation reports."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--genes", type=int, default=20_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--fold-change-std", type=float, default=1.0)
    parser.add_argument(
        "--mixing",
        choices=["linear", "smooth"],
        default="linear",
        help="from the latents to the log expression",
    )
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--auto", action="store_true", help='fit with latents="auto"')
    return parser.parse_args(argv)


def main() -> None:
    """Sample and fit each seed, in separate processes so that the peak memory is the fit's."""
    arguments = parse_arguments()
    for seed in arguments.seeds:
        with TemporaryDirectory() as directory:
            _call_in_new_process(save_screen, Path(directory), arguments, seed)
            result = _call_in_new_process(measure_fit, Path(directory), arguments, seed)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
