"""The benchmark of GSCALE-I (Varici et al., JMLR 26, 2025)."""

import numpy as np

from causalshift.data.dataset import Dataset
from causalshift.data.perturbations import scm

EDGE_PROBABILITY = 0.5
VARIANCE_RANGE = (0.5, 1.5)
VARIANCE_FACTORS = (0.25, 4)  # of the two interventions on each latent
COLUMN_COUNT = 100
MIN_FACTOR_SINGULAR_VALUE = 0.1
MAX_CONDITION_NUMBER = 10  # of the mixing matrix, before its columns are scaled
MAX_OBSERVATION = 1 - 1e-6  # keeps artanh finite in float32


def _sample_quadratic_factor(parent_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a square matrix F of full rank. The quadratic form of a mechanism is Q = F Fᵀ."""
    while True:
        factor = rng.uniform(-1, 1, (parent_count, parent_count))
        if (np.linalg.svdvals(factor) >= MIN_FACTOR_SINGULAR_VALUE).all():
            return factor


def _sample_mixing_matrix(latent_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return G, shape (column, latent). The largest magnitude in each of its columns is 1."""
    basis = np.linalg.qr(rng.normal(size=(COLUMN_COUNT, latent_count))).Q
    while True:
        coefficients = rng.uniform(-0.5, 0.5, (latent_count, latent_count))
        if np.linalg.cond(coefficients) <= MAX_CONDITION_NUMBER:
            matrix = basis @ coefficients
            return matrix / np.abs(matrix).max(0)


def generate(latents: int, seed: int, *, rows: int = 30_000) -> Dataset:
    """Sample latents z = sqrt(paᵀ Q pa) + noise, observed as tanh(G z).

    Each latent has two perfect interventions, which scale the variance of its noise and leave
    the mean of its noise at zero.

    Args:
        latents: The number of latents.
        seed: The seed of all random numbers.
        rows: The number of rows per environment.

    Returns:
        The data set with its ground truth.
    """
    rng = np.random.default_rng(seed)
    graph = scm.sample_graph(latents, EDGE_PROBABILITY, rng)
    factors = [_sample_quadratic_factor(parent_count, rng) for parent_count in graph.sum(0)]

    def compute_mean(z: np.ndarray, child: int) -> np.ndarray:
        is_parent = graph[:, child]
        projections = z[:, is_parent] @ factors[child]
        return np.linalg.norm(projections, axis=1)

    model = scm.CausalModel(graph, compute_mean, rng.uniform(*VARIANCE_RANGE, latents))
    perturbations = [
        perturbation
        for factor in VARIANCE_FACTORS
        for perturbation in scm.list_perfect_interventions(
            np.zeros(latents), factor * model.variances
        )
    ]
    mixing_matrix = _sample_mixing_matrix(latents, rng).astype(np.float32)
    sample = scm.sample_latents(model, perturbations, rows, rng)
    x = np.tanh(sample.z.astype(np.float32) @ mixing_matrix.T)
    return sample.build_dataset(
        x.clip(-MAX_OBSERVATION, MAX_OBSERVATION), "synthetic, the generator of GSCALE-I"
    )
