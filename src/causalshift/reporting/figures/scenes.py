"""Plots of the chemistry scene: samples, correlations with the true latents, and interventions."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causalshift.data.chemistry import OBJECTS
from causalshift.evaluation.objects import (
    MIN_RELATIVE_CHANGE,
    TRAVERSAL_STEP_COUNT,
    compute_relative_changes,
)
from causalshift.evaluation.tables import get_latent_array, split_runs
from causalshift.limits import IMAGE_SHAPE
from causalshift.method_registry import get_method_spec
from causalshift.reporting.descriptions import join_names
from causalshift.reporting.figures.page import Plot
from causalshift.reporting.figures.style import FIGURE_WIDTH, HEAT_MAP_COLORMAP

MATRICES_PER_ROW = 3


def plot_scenes(table: pd.DataFrame) -> Plot:
    """Plot the sample images of the first seed of an image score `table`."""
    fit = split_runs(table)[0].iloc[0]
    figure = Figure((FIGURE_WIDTH, FIGURE_WIDTH * 3 / 8), layout="constrained")
    _plot_image_grid(figure.subplots(), _decode_images(fit["samples"], 3, -1))
    note = (
        f"Each image is from another environment of seed {fit['seed']}. The latents z1, z2 and "
        f"z3 set the colours of the {join_names(OBJECTS)}; z1 → z2 → z3."
    )
    return Plot(figure, [], [note], shows_fits=False)


def plot_correlations(table: pd.DataFrame, published_values: dict[str, str]) -> Plot:
    """Plot each estimator's mean correlations between estimated and true latents.

    Args:
        table: An image score table.
        published_values: The paper's MPC by method, printed below the matrices. It may be empty.

    Returns:
        The plot.
    """
    runs = split_runs(table)
    row_count = math.ceil(len(runs) / MATRICES_PER_ROW)
    figure = Figure((FIGURE_WIDTH, 2.3 * row_count), layout="constrained")
    grid = figure.add_gridspec(row_count, MATRICES_PER_ROW, hspace=0.06)
    for index, run in enumerate(runs):
        _plot_correlation_matrix(figure.add_subplot(grid[index]), run, published_values)
    means = runs[0].mean(numeric_only=True)
    note = (
        "Absolute correlations of the learned latents (rows, in the order of their matches) with "
        "the true ones (columns), as means over seeds; in brackets, the worst and best seed. "
        f"Floors: PCA followed by linear ICA has MPC {means['mpc_ica']:.3f}, and the true noises "
        f"{means['mpc_noises']:.3f}."
    )
    return Plot(figure, [], [note])


def plot_scene_interventions(table: pd.DataFrame) -> Plot:
    """Plot the traversal of each latent, for each estimator of an image score `table`."""
    runs = split_runs(table)
    figure = Figure((FIGURE_WIDTH, 2.15 * len(runs)), layout="constrained")
    axes = figure.subplots(len(runs), len(OBJECTS), squeeze=False)
    for row_axes, run in zip(axes, runs, strict=True):
        traversals = _decode_images(run["strips"].iloc[0], len(OBJECTS), -1, TRAVERSAL_STEP_COUNT)
        changes = np.mean([compute_relative_changes(fit) for _, fit in run.iterrows()], 0)
        for index, ax in enumerate(row_axes):
            _plot_image_grid(ax, traversals[index])
            ax.set_title(f"ẑ{index + 1}, matched to the {OBJECTS[index]}")
            pairs = zip(OBJECTS, changes[index], strict=True)
            ax.set_xlabel(", ".join(f"{name} {change:.2f}" for name, change in pairs), fontsize=6.5)
        row_axes[0].set_ylabel(get_method_spec(run["method"].iloc[0]).label)
    note = (
        f"Rows are images of seed {table['seed'].min()}; along each, the latent is set to values "
        "from its 5th to its 95th percentile. Descendants follow, where a method has a graph. "
        "Under each block is how much each object changes, relative to the matched one, when the "
        "latent is set to these percentiles within each environment; means over environments and "
        f"seeds. Below {MIN_RELATIVE_CHANGE} an object counts as unchanged."
    )
    return Plot(figure, [], [note])


def _decode_images(buffer: bytes, *batch_shape: int) -> np.ndarray:
    return np.frombuffer(buffer, np.uint8).reshape(*batch_shape, *IMAGE_SHAPE)


def _plot_image_grid(ax: Axes, images: np.ndarray) -> None:
    """Plot `images`, shape `(row_count, column_count, 64, 64, 3)`, separated by white lines."""
    padded = np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
    ax.imshow(np.concatenate(np.concatenate(padded, 1), 1), interpolation="none")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


def _plot_correlation_matrix(ax: Axes, run: pd.DataFrame, published_values: dict[str, str]) -> None:
    method, latent_count, mpc = run["method"].iloc[0], run["latents"].iloc[0], run["mpc"]
    matrix = np.mean([get_latent_array(fit, "matrix") for _, fit in run.iterrows()], 0)
    ax.pcolormesh(matrix, cmap=HEAT_MAP_COLORMAP, vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(matrix):
        color = "white" if value > 0.6 else "black"
        ax.text(column + 0.5, row + 0.5, f"{value:.3f}", ha="center", va="center", color=color)
    ticks = np.arange(latent_count) + 0.5
    ax.set_xticks(ticks, OBJECTS)
    ax.set_yticks(ticks, [f"ẑ{index + 1}" for index in range(latent_count)])
    ax.set_ylim(latent_count, 0)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(True)
    label = get_method_spec(method).label
    ax.set_title(f"{label}\nMPC {mpc.mean():.3f} ({mpc.min():.3f} to {mpc.max():.3f})")
    if published_value := published_values.get(method):
        ax.set_xlabel(f"paper, another renderer: {published_value}", style="italic")
