"""The figures of a fit of user data, drawn from the tables of its assessment."""

import math
import textwrap
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from causalshift.diagnostics.thresholds import (
    STATUS_REPLICATES_ONLY,
    STATUS_STABLE,
    STATUS_UNIDENTIFIABLE,
    STATUS_UNSTABLE,
)
from causalshift.method_registry import get_method_spec
from causalshift.reporting.figures.page import Plot, lay_out_page, render_preview, save_pdf
from causalshift.reporting.figures.style import HEAT_MAP_COLORMAP, use_style
from causalshift.reporting.figures.user_labels import (
    Tables,
    create_figure,
    format_latent_labels,
    truncate_label,
)
from causalshift.reporting.figures.user_latents import plot_effects, plot_shifts, plot_variance

MAX_EDGE_COUNT = 40  # rows of the heat map of strengths
MAX_LABELED_EDGE_COUNT = 15
MAX_COLUMN_COUNT = 30  # columns of the heat map of interventions
MAX_TICK_LABEL_COUNT = 60
MAX_PANELS_PER_ROW = 5
MAX_VECTOR_CELL_COUNT = 5000  # a larger heat map is rasterized
# The color and marker of each response curve of a latent.
CURVE_STYLES = (
    ("#56B4E9", "^"),
    ("#009E73", "s"),
    ("#CC79A7", "p"),
    ("#E69F00", "D"),
    ("#0072B2", "o"),
)
STABLE_STYLE: dict[str, Any] = {"color": "#0072B2", "linestyle": "solid"}
UNSTABLE_STYLE: dict[str, Any] = {"color": "0.55", "linestyle": (0, (3, 2))}
CONVENTION_NOTE = "* depends on the convention: known only up to a function of its parents."
MISSING_EDGE_NOTE = "A missing edge into a starred latent is no evidence of independence."


def plot_graph(tables: Tables) -> Plot:
    """Plot the latents and edges of `tables`, styled by their status."""
    latents, edges = tables["trust"], tables["edges"]
    edges = edges[edges["status"] != STATUS_REPLICATES_ONLY]
    graph = nx.DiGraph()
    graph.add_nodes_from(latents["latent"])
    graph.add_edges_from(edges[["parent", "child"]].to_numpy())
    positions = _compute_circular_layout(graph)
    figure = create_figure(2.4 + 0.1 * len(graph))
    ax = figure.add_subplot(aspect="equal", xlim=(-1.25, 1.25), ylim=(-1.25, 1.25))
    for edge in edges.to_dict("records"):
        _plot_edge(ax, edge, positions, with_label=len(edges) <= MAX_LABELED_EDGE_COUNT)
    labels = format_latent_labels(latents, latents["latent"])
    for name, label, status in zip(latents["latent"], labels, latents["status"], strict=True):
        (x, y), style = positions[name], _get_status_style(status)
        ax.scatter(x, y, 480, "white", edgecolor=style["color"], ls=style["linestyle"], zorder=3)
        ax.text(x, y, label, ha="center", va="center_baseline", zorder=4)
    ax.set_axis_off()
    handles = [
        Line2D([], [], label=status, **_get_status_style(status))
        for status in (STATUS_STABLE, STATUS_UNSTABLE)
    ]
    notes = ["The graph. An edge's width and number are its mean strength."]
    if (latents["possible_parents"] != "").any():
        notes.append(MISSING_EDGE_NOTE)
    return Plot(figure, handles, notes)


def plot_strengths(tables: Tables) -> Plot:
    """Plot a heat map of the strength of each edge of `tables` in each environment."""
    if (strengths := tables["strengths"]).empty:
        return _plot_message("The graph has no edge.")
    asterisks = np.where(strengths["by_convention"], "*", "")
    strengths = strengths.assign(edge=strengths["parent"] + " → " + strengths["child"] + asterisks)
    matrix = strengths.pivot_table("strength", "edge", "environment", sort=False)
    strongest = matrix.loc[matrix.mean(axis=1).nlargest(MAX_EDGE_COUNT).index]
    figure = create_figure(1.5 + 0.14 * len(strongest))
    _plot_heat_map(figure.add_subplot(xlabel="environment"), strongest, "strength", max_value=1)
    notes = ["Each edge's strength in each environment, as a share of its child's spread there."]
    if len(matrix) > MAX_EDGE_COUNT:
        notes.append(f"Only the {MAX_EDGE_COUNT} strongest of {len(matrix)} edges are shown.")
    if strengths["by_convention"].any():
        notes.append("A starred edge is known only up to a term common to all environments.")
    return Plot(figure, [], notes)


def plot_interventions(tables: Tables) -> Plot:
    """Plot a heat map of the effect sizes in `tables`, above each latent's response curves."""
    responses = tables["interventions"]
    effects = responses.pivot_table("size", "latent", "column", aggfunc="max", sort=False)
    effects = effects.loc[:, effects.columns.isin(effects.max().nlargest(MAX_COLUMN_COUNT).index)]
    labels = format_latent_labels(responses, effects.index)
    row_count = math.ceil(len(effects) / MAX_PANELS_PER_ROW)
    column_count, heat_map_height = math.ceil(len(effects) / row_count), 0.5 + 0.14 * len(effects)
    figure = create_figure(heat_map_height + 1 + 2.2 * row_count)
    height_ratios = [heat_map_height, *[1, 0.85] * row_count]  # curves alternate with legends
    grid = figure.add_gridspec(len(height_ratios), column_count, height_ratios=height_ratios)
    heat_map_ax = figure.add_subplot(grid[0, :], title="(a) how far each column moves")
    _plot_heat_map(heat_map_ax, effects.set_axis(labels), "size")
    for index, (latent, label) in enumerate(zip(effects.index, labels, strict=True)):
        row, column = divmod(index, column_count)
        ax, legend_ax = (figure.add_subplot(grid[2 * row + offset, column]) for offset in (1, 2))
        _plot_response_curves(ax, legend_ax, responses[responses["latent"] == latent])
        ax.set(title=f"(b{index + 1}) {label}", ylabel="change" if column == 0 else "")
    note = (
        "Each latent is set to its quantiles within each environment, and its descendants follow. "
        "(a) The largest root mean square change of each column, in its standard deviations. "
        "(b) The mean change of the columns that move most."
    )
    return Plot(figure, [], [note])


def plot_latent_counts(tables: Tables) -> Plot:
    """Plot the held-out log-likelihood in `tables` against the number of latents."""
    likelihoods = tables["counts"].set_index("latents")["log_likelihood"]
    latent_count = len(tables["trust"])
    figure = create_figure(2)
    ax = figure.add_subplot(
        xlabel="latents", ylabel="log likelihood per row", xticks=likelihoods.index, box_aspect=0.5
    )
    ax.plot(likelihoods, color="0.35", marker="o", markersize=3.5, lw=0.9)
    color = STABLE_STYLE["color"]
    ax.plot(latent_count, likelihoods[latent_count], marker="o", markersize=6, color=color)
    ax.grid(axis="y")
    note = "Held-out likelihood; the chosen number is blue. Past the right one it gains little."
    return Plot(figure, [], [note])


# The keys are the names of the output files.
LATENT_PLOTS = {
    "shifts": plot_shifts,
    "effects": plot_effects,
    "graph": plot_graph,
    "strengths": plot_strengths,
    "interventions": plot_interventions,
}
PLOTS = LATENT_PLOTS | {"variance": plot_variance, "counts": plot_latent_counts}


def _create_plot(name: str, tables: Tables) -> tuple[Plot, str]:
    """Return the plot `name` and its caption. The verdict replaces unidentifiable latents."""
    metadata = tables["trust"].attrs
    settings = metadata["info"]["settings"]
    is_suppressed = name in LATENT_PLOTS and metadata["verdict"] == STATUS_UNIDENTIFIABLE
    has_asterisks = name in LATENT_PLOTS and not is_suppressed and metadata["by_convention"]
    plot = _plot_message(metadata["explanation"]) if is_suppressed else PLOTS[name](tables)
    sentences = [
        *filter(None, plot.notes),
        *([CONVENTION_NOTE] if has_asterisks else []),
        f"Verdict: {metadata['verdict']}.",
        f"Data: {metadata['source']}, {metadata['rows']:,} rows in "
        f"{metadata['environments']} environments.",
        f"Method: {get_method_spec(settings['method']).label}, effort {settings['effort']:g}.",
    ]
    return plot, " ".join(sentences)


def create_user_data_figure(name: str, tables: Tables) -> Figure:
    """Return the figure `name`, a key of `PLOTS`, with its legend and caption."""
    with use_style():
        plot, caption = _create_plot(name, tables)
        lay_out_page(plot, caption, is_quick_scale=False)
        plot.figure.draw_without_rendering()  # ticks are created lazily, and need the style too
    return plot.figure


def draw_user_data_figure(name: str, tables: Tables, path: str | Path | None = None) -> bytes:
    """Draw the figure `name`, a key of `PLOTS`, and save it as the PDF file `path`, if any.

    Returns:
        The result of `render_preview`, for the report.
    """
    with use_style():
        plot, caption = _create_plot(name, tables)
        caption_height = lay_out_page(plot, caption, is_quick_scale=False)
        if path:
            save_pdf(plot.figure, path)
        return render_preview(plot.figure, caption, caption_height)


def _plot_message(text: str) -> Plot:
    figure = create_figure(0.9)
    ax = figure.add_subplot()
    ax.text(0.5, 0.5, textwrap.fill(text, 110), ha="center", va="center", fontsize=8)
    ax.set_axis_off()
    return Plot(figure, [], [])


def _compute_circular_layout(graph: nx.DiGraph) -> dict[str, np.ndarray]:
    """Position the nodes on a circle in topological order, so that no edge crosses a node."""
    order = list(nx.topological_sort(graph))
    angles = np.pi - 2 * np.pi * np.arange(len(order)) / len(order)
    return dict(zip(order, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))


def _get_status_style(status: str) -> dict[str, Any]:
    return STABLE_STYLE if status == STATUS_STABLE else UNSTABLE_STYLE


def _plot_edge(
    ax: Axes, edge: dict[Any, Any], positions: dict[str, np.ndarray], with_label: bool
) -> None:
    start, end = positions[edge["parent"]], positions[edge["child"]]
    style = _get_status_style(edge["status"])
    create_arrow = partial(FancyArrowPatch, tuple(start), tuple(end), shrinkA=12, mutation_scale=14)
    ax.add_patch(create_arrow(arrowstyle="-", shrinkB=17, lw=0.5 + 2 * edge["strength"], **style))
    # A separate patch, because a dashed line style would also apply to the arrowhead's outline.
    ax.add_patch(create_arrow(arrowstyle="-|>", shrinkB=12, lw=0, color=style["color"]))
    if with_label:
        x, y = 0.55 * start + 0.45 * end
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
        ax.text(x, y, f"{edge['strength']:.2f}", ha="center", va="center", bbox=box, fontsize=6)


def _plot_heat_map(
    ax: Axes, matrix: pd.DataFrame, colorbar_label: str, max_value: float | None = None
) -> None:
    mesh = ax.pcolormesh(
        matrix.to_numpy(),
        cmap=HEAT_MAP_COLORMAP,
        vmin=0,
        vmax=max_value,
        rasterized=matrix.size > MAX_VECTOR_CELL_COUNT,
    )
    stride = math.ceil(matrix.shape[1] / MAX_TICK_LABEL_COUNT)
    labels = [truncate_label(name) for name in matrix.columns[::stride]]
    would_overlap = sum(map(len, labels)) > 90 or max(map(len, labels)) * len(labels) > 110
    ticks = np.arange(matrix.shape[1])[::stride] + 0.5
    ax.set_xticks(ticks, labels, rotation=90 if would_overlap else 0, fontsize=6)
    ax.set_yticks(np.arange(len(matrix)) + 0.5, matrix.index)
    ax.invert_yaxis()
    ax.figure.colorbar(mesh, ax=ax, label=colorbar_label, aspect=12, pad=0.01)


def _plot_response_curves(ax: Axes, legend_ax: Axes, responses: pd.DataFrame) -> None:
    """Plot the columns with the largest `responses` to one latent."""
    curves = responses.pivot_table("change", "quantile", "column", sort=False)
    largest = curves.abs().max().nlargest(len(CURVE_STYLES)).index
    columns = curves.columns[curves.columns.isin(largest)]
    lines = [
        ax.plot(curves[column], color=color, marker=marker, markersize=2, lw=0.9)[0]
        for column, (color, marker) in zip(columns, CURVE_STYLES, strict=False)
    ]
    ax.set(xlabel="quantile", xticks=[0.05, 0.5, 0.95])
    labels = [f" {truncate_label(name)}" for name in columns]  # a leading "_" would hide a label
    legend = legend_ax.legend(lines, labels, fontsize=5.5, loc="upper center", borderaxespad=0)
    legend.set_in_layout(False)
    legend_ax.set_axis_off()
