"""The plot `regions`: MPC and SHD on named latents, and estimated graphs beside the reference."""

import math
import re
import textwrap
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch

from causalshift.evaluation.methods import has_recipe, is_external, list_recipes
from causalshift.evaluation.tables import get_latent_array
from causalshift.metrics.graphs import classify_edge
from causalshift.reporting.descriptions import ANATOMY_NOTE
from causalshift.reporting.figures import primitives
from causalshift.reporting.figures.page import Plot, measure_text_width
from causalshift.reporting.figures.style import (
    EDGE_STYLES,
    FIGURE_WIDTH,
    MethodStyles,
    build_method_styles,
)

NODE_RADIUS = 0.31  # the nodes are on the unit circle
MAX_GRAPHS_PER_ROW = 5
MAX_TITLE_LENGTH = 24  # characters per line, above a graph
TICK_FONT_SIZE = 6.5
SCORE_PANEL_WIDTH = 3.1  # inches, without the y axis


def plot_regions(table: pd.DataFrame) -> Plot:
    """Plot the scores of each method above the graphs of their median seeds.

    Args:
        table: A vector score table.

    Returns:
        The plot.

    Raises:
        ValueError: If `table` has several data sets or mixings.
    """
    if table[["data", "mixing"]].nunique().max() > 1:
        raise ValueError("a regions plot needs an experiment with one data set and one mixing")
    styles = build_method_styles(table)
    table = table.assign(label=_format_labels(table, styles))
    median_fits = _select_median_fits(table)
    graph_count = len(median_fits) + 1  # with the reference
    row_count = math.ceil(graph_count / MAX_GRAPHS_PER_ROW)
    figure = Figure((FIGURE_WIDTH, 2.45 + 1.6 * row_count), layout="constrained")
    grid = figure.add_gridspec(3, 1, height_ratios=[2, 0.15, 1.35 * row_count])  # row 1 is a gap
    score_grid = grid[0].subgridspec(1, 2)
    for index, (score, title) in enumerate({"mpc": "(a1) latents", "shd": "(a2) graph"}.items()):
        _plot_score_panel(figure.add_subplot(score_grid[index], title=title), table, score, styles)
    graph_grid = grid[2].subgridspec(row_count, math.ceil(graph_count / row_count))
    *graph_axes, reference_ax = (figure.add_subplot(graph_grid[i]) for i in range(graph_count))
    edge_classes = {"feasible", "infeasible", "reversed"}
    for number, (ax, (_, fit)) in enumerate(
        zip(graph_axes, median_fits.iterrows(), strict=True), 1
    ):
        edge_classes |= _plot_estimated_graph(ax, fit, number)
    _plot_reference_graph(reference_ax, table.iloc[0])
    handles = primitives.create_legend_handles(table, styles, figure) + [
        Line2D([], [], label=f"{edge_class} edge", linewidth=1, **options)
        for edge_class, options in EDGE_STYLES.items()
        if edge_class in edge_classes
    ]
    notes = [
        f"(a) {primitives.RANGE_NOTE}",
        primitives.describe_cdnod_graphs(table, styles),
        _describe_median_fits(median_fits),
        ANATOMY_NOTE if table["anatomical"].any() else "",
    ]
    return Plot(figure, handles, notes)


def _format_labels(table: pd.DataFrame, styles: MethodStyles) -> pd.Series:
    """Return each row's method label, with the noise family on a second line if that varies."""
    labels, uses_recipe = table["method"].map(lambda name: styles[name].label), has_recipe(table)
    if table["noise"][uses_recipe].nunique() > 1:
        labels = labels.mask(uses_recipe, labels + "\n" + table["noise"].str.capitalize())
    return labels.where(uses_recipe, labels.str.replace(" ", "\n"))


def _select_median_fits(table: pd.DataFrame) -> pd.DataFrame:
    """Select the seed with the median SHD (the higher of two) of each method whose graph is shown.

    Those are the built-in methods that estimate a graph themselves, and all external methods.
    """
    fits = table[(table["graph_source"] == "model") | is_external(table)].reset_index(drop=True)
    if "improved" in set(fits["recipe"]):
        fits = fits[fits["recipe"] != "published"]
    runs = (run for _, run in fits.groupby(["method", "noise"], sort=False))
    return fits.loc[[run.sort_values(["shd", "seed"]).index[len(run) // 2] for run in runs]]


def _describe_median_fits(median_fits: pd.DataFrame) -> str:
    recipe_text = "".join(f", {recipe} recipe" for recipe in list_recipes(median_fits))
    if recipe_text and is_external(median_fits).any():
        recipe_text += " for the papers' methods"
    return f"(b) The graph of the seed with the median SHD{recipe_text}."


def _plot_score_panel(ax: Axes, table: pd.DataFrame, score: str, styles: MethodStyles) -> None:
    scored_fits = primitives.select_scored_fits(table, score)
    groups = [group for _, group in scored_fits.groupby(["method", "noise"], sort=False)]
    for x, group in enumerate(groups):
        for offset, options, run in primitives.arrange_estimators(group, styles, 0.6):
            primitives.plot_mean_and_range(ax, x + offset, run[score], options)
    primitives.plot_baselines(ax, table, score, -0.5, len(groups) - 0.5)
    _set_tick_labels(ax, [_format_tick_label(group) for group in groups])
    ax.set_xlim(-0.5, len(groups) - 0.5)
    primitives.configure_score_axis(ax, score)


def _format_tick_label(group: pd.DataFrame) -> str:
    """Abbreviate words of 10 or more letters to 4, except in the name of an external method."""
    label = group["label"].iloc[0]
    return label if is_external(group).any() else re.sub(r"(\w{4})\w{6,}", r"\1.", label)


def _set_tick_labels(ax: Axes, labels: list[str]) -> None:
    """Set one tick per label. The labels are rotated if they would overlap horizontally."""
    widths = [
        max(measure_text_width(line, TICK_FONT_SIZE) for line in label.splitlines())
        for label in labels
    ]
    options: dict[str, Any] = {"fontsize": TICK_FONT_SIZE}
    if any(
        (left + right) / 2 > SCORE_PANEL_WIDTH / len(labels) for left, right in pairwise(widths)
    ):
        labels = [label.replace("\n", " ") for label in labels]
        options |= {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(labels)), labels, **options)


def _plot_estimated_graph(ax: Axes, fit: pd.Series, panel_number: int) -> set[str]:
    """Plot the graph of `fit`, and return the classes of its edges."""
    estimated, reference = (get_latent_array(fit, column) for column in ("graph", "true_graph"))
    edge_classes = {
        (parent, child): classify_edge(estimated, reference, parent, child)
        for parent, child in np.argwhere(estimated).tolist()
    }
    heading = textwrap.fill(f"(b{panel_number}) {fit['label']}", MAX_TITLE_LENGTH)
    edge_options = {edge: EDGE_STYLES[edge_class] for edge, edge_class in edge_classes.items()}
    _plot_graph(ax, fit["names"], edge_options, f"{heading}\nseed {fit['seed']}, SHD {fit['shd']}")
    return set(edge_classes.values())


def _plot_reference_graph(ax: Axes, fit: pd.Series) -> None:
    edges = np.argwhere(get_latent_array(fit, "true_graph")).tolist()
    title = "anatomical\nreference" if fit["anatomical"] else "true graph of\nthe simulation"
    _plot_graph(ax, fit["names"], {(i, j): {"color": "0.2"} for i, j in edges}, title)


def _plot_graph(
    ax: Axes, names: list[str], edge_options: dict[tuple[int, int], dict[str, Any]], title: str
) -> None:
    angles = np.pi * (2 / 3 - 2 * np.arange(len(names)) / len(names))
    positions = np.column_stack([np.cos(angles), np.sin(angles)])
    for (parent, child), options in edge_options.items():
        _plot_edge(ax, positions[parent], positions[child], options)
    for (x, y), name in zip(positions, names, strict=True):
        node = Circle((x, y), NODE_RADIUS, facecolor="white", edgecolor="0.3", lw=0.6, zorder=3)
        ax.add_patch(node)
        ax.text(x, y, name.replace("/", "/\n"), ha="center", va="center_baseline", fontsize=6)
    ax.set(xlim=(-1.35, 1.35), ylim=(-1.22, 1.22), aspect="equal")
    ax.set_axis_off()
    ax.set_title(title, loc="center", fontsize=7)


def _plot_edge(ax: Axes, start: np.ndarray, end: np.ndarray, options: dict[str, Any]) -> None:
    direction = (end - start) / np.linalg.norm(end - start)
    start, end = start + NODE_RADIUS * direction, end - NODE_RADIUS * direction
    ax.plot(*np.transpose([start, end - 0.15 * direction]), linewidth=1, **options)
    # A separate patch, because a dashed line style would also apply to the arrowhead's outline.
    arrowhead = FancyArrowPatch(
        tuple(end - 0.2 * direction),
        tuple(end),
        color=options["color"],
        lw=0,
        arrowstyle="-|>",
        mutation_scale=9,
        shrinkA=0,
        shrinkB=0,
    )
    ax.add_patch(arrowhead)
