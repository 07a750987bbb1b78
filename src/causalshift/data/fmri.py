"""Randomly mixed fMRI time series of six regions of the medial temporal lobe.

The series come from MTLnet, from the user's files or from a simulation.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from causalshift.data.dataset import Dataset
from causalshift.data.fmri_series import SeriesByEnvironment, SeriesReader
from causalshift.data.measurement import apply_autoregression
from causalshift.data.mixing import apply_mixing, standardize_columns

REGIONS = ("PRC", "PHC", "ERC", "Sub", "CA1", "CA3/DG")

MTLNET_SUBJECT_COUNT = 24
# The subfields that are averaged into each of `REGIONS`.
MTLNET_SUBFIELDS = (("BA35", "BA36"), ("PHC",), ("ERC",), ("SUB",), ("CA1",), ("CA2", "CA3", "DG"))

# An acyclic subgraph of the anatomical reference, in topological order.
SIMULATED_EDGES = (
    ("PHC", "PRC"),
    ("PHC", "ERC"),
    ("PRC", "ERC"),
    ("ERC", "CA3/DG"),
    ("CA3/DG", "CA1"),
    ("CA1", "Sub"),
)
SIMULATED_AUTOCORRELATION = 0.8  # at lag 1


def load_mtlnet(download_directory: str | Path, mixing: str, seed: int) -> Dataset:
    """Load MTLnet. An environment is one hemisphere of one subject.

    Args:
        download_directory: The directory that contains `mtlnet/`.
        mixing: A key of `mixing.MIXINGS`.
        seed: The seed of the mixing.

    Returns:
        The data set, with `x` and `z` of the shape (row, region) and no graph.
    """
    directory = Path(download_directory) / "mtlnet/functional"
    series = {
        f"S{subject}_{hemisphere}": _read_mtlnet_file(
            directory / f"S{subject}/res_tcourse_{hemisphere}.txt"
        )
        for subject in range(1, MTLNET_SUBJECT_COUNT + 1)
        for hemisphere in "LR"
    }
    return _build_dataset(series, "MTLnet 7T fMRI", mixing, np.random.default_rng(seed))


def _read_mtlnet_file(path: Path) -> np.ndarray:
    """Return the series (time, region) of the file `path`.

    After a header line, each line has a label such as hipp_sf_0001_CA1, followed by its values.
    """
    rows = np.loadtxt(path, str, skiprows=1)
    series = {row[0].rpartition("_")[2]: row[1:].astype(float) for row in rows}
    return np.column_stack(
        [np.mean([series[name] for name in subfields], 0) for subfields in MTLNET_SUBFIELDS]
    )


def load_user_series(
    path: str | Path, mixing: str, seed: int, columns: Sequence[str] | None = None
) -> Dataset:
    """Load the user's series, and print what is read and skipped. An environment is one day.

    Args:
        path: A directory with one table per day, or one table with a `day` column. Each table
            has a column for each of `REGIONS`.
        mixing: A key of `mixing.MIXINGS`.
        seed: The seed of the mixing.
        columns: The config's `fmri_columns`: the names of all columns, in order, of the files
            that do not name the regions.

    Returns:
        The data set, with `x` and `z` of the shape (row, region) and no graph.

    Raises:
        ValueError: If a table is malformed, there is only one day, or a day has too few rows or
            a constant column.
    """
    path = Path(path).expanduser()
    series = SeriesReader(REGIONS, columns).read_days(path)
    source = f"own fMRI series ({path.name})"
    return _build_dataset(series, source, mixing, np.random.default_rng(seed))


def simulate_series(mixing: str, seed: int, environments: int = 48, rows: int = 420) -> Dataset:
    """Simulate a linear model on `SIMULATED_EDGES`, with weights and noise scales per environment.

    Args:
        mixing: A key of `mixing.MIXINGS`.
        seed: The seed of the signals and the mixing.
        environments: The number of environments.
        rows: The number of time points per environment.

    Returns:
        The data set, with `x`, `z` and `noise` of the shape (row, region), and its graph.
    """
    rng = np.random.default_rng(seed)
    noise_scales = rng.uniform(0.3, 2, (environments, 1, len(REGIONS)))
    innovations = rng.normal(size=(environments, rows, len(REGIONS)))
    noise = noise_scales * apply_autoregression(innovations, SIMULATED_AUTOCORRELATION)
    z = noise.copy()
    graph = np.zeros((len(REGIONS), len(REGIONS)), dtype=bool)
    for edge in SIMULATED_EDGES:
        parent, child = map(REGIONS.index, edge)
        weights = rng.uniform(0.2, 1, environments) * rng.choice([-1, 1], environments)
        z[..., child] += weights[:, None] * z[..., parent]
        graph[parent, child] = True
    series = {str(environment_index): values for environment_index, values in enumerate(z)}
    dataset = _build_dataset(series, "simulated fMRI (not recordings)", mixing, rng)
    return replace(dataset, graph=graph, noise=np.concatenate(noise) / z.std((0, 1)))


def _build_dataset(
    series: SeriesByEnvironment, source: str, mixing: str, rng: np.random.Generator
) -> Dataset:
    """Concatenate, standardize and mix `series`."""
    # Standardizing each environment separately would remove the distribution shifts.
    z = standardize_columns(np.concatenate(list(series.values())))
    env = np.repeat(list(series), [len(values) for values in series.values()])
    x = apply_mixing(z, mixing, rng)
    return Dataset(x=x, env=env, source=source, z=z, names=np.array(REGIONS))
