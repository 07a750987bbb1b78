"""Figures that interpret each latent: its environments, its columns and its variance."""

import math

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from causalshift.diagnostics.thresholds import ALL_COMPONENTS, OWN_COMPONENTS, STATUS_STABLE
from causalshift.reporting.figures.page import Plot
from causalshift.reporting.figures.user_labels import (
    Tables,
    create_figure,
    format_latent_labels,
    truncate_label,
)

MAX_SHARED_ITEM_COUNT = 24  # environments or columns that every panel shows
TOP_ITEM_COUNT = 10  # per panel, if there are more
MAX_PANELS_PER_ROW = {True: 6, False: 3}  # by whether the panels share their labels
ITEM_HEIGHT = 0.135  # inches
TARGET_COLOR, OTHER_COLOR, BASELINE_COLOR = "#D55E00", "0.35", "0.9"
POSITIVE_COLOR, NEGATIVE_COLOR = "#D55E00", "#0072B2"
METHOD_COLORS = {OWN_COMPONENTS: "#0072B2", "PCA": "0.55", "ICA": "#E69F00"}
SIGN_NOTE = "A latent's sign is arbitrary, but the same in all figures."


def measure_shifts(shifts: pd.DataFrame) -> pd.Series:
    """Return how far each row of `shifts` is from its baseline, in location and log scale."""
    return (shifts["shift"] ** 2 + np.log(shifts["spread"].clip(lower=1e-6)) ** 2) ** 0.5


def _create_panels(
    tables: Tables, item_count: int, x_label: str
) -> tuple[Figure, dict[str, Axes], bool]:
    """Return a figure, a titled panel per latent, and whether each shows all `item_count` items."""
    latents, shows_all = tables["trust"], item_count <= MAX_SHARED_ITEM_COUNT
    row_count = math.ceil(len(latents) / MAX_PANELS_PER_ROW[shows_all])
    shown_count = item_count if shows_all else TOP_ITEM_COUNT
    figure = create_figure(row_count * (0.6 + ITEM_HEIGHT * shown_count))
    column_count = math.ceil(len(latents) / row_count)
    axes = figure.subplots(row_count, column_count, sharey=shows_all, squeeze=False).ravel()
    labels = format_latent_labels(latents, latents["latent"])
    for ax, label, status in zip(axes, labels, latents["status"], strict=False):
        ax.set_title(label if status == STATUS_STABLE else f"{label} ({status})")
        ax.set_xlabel(x_label)
        ax.tick_params(axis="y", length=0)
        ax.xaxis.set_major_locator(MaxNLocator(4))
    for ax in axes[len(latents) :]:
        ax.set_visible(False)
    return figure, dict(zip(latents["latent"], axes, strict=False)), shows_all


def _label_items(ax: Axes, names: pd.Series) -> None:
    ax.set_yticks(range(len(names)), list(map(truncate_label, names)), fontsize=6.5)
    ax.set_ylim(len(names) - 0.4, -0.6)


def plot_shifts(tables: Tables) -> Plot:
    """Plot the quantiles of each latent in each environment, relative to the baseline."""
    shifts, metadata = tables["shifts"], tables["trust"].attrs
    control, marks_targets = (
        metadata["info"].get("control"),
        metadata["info"].get("prior") == "shared",
    )
    figure, axes, shows_all = _create_panels(tables, metadata["environments"], "SD from baseline")
    for latent, ax in axes.items():
        rows = shifts[shifts["latent"] == latent]
        priorities = (rows["environment"] == control).astype(float).replace(1, np.inf)
        if not shows_all:
            priorities += measure_shifts(rows)
        rows = rows.loc[priorities.sort_values(ascending=False, kind="stable").index]
        rows = rows if shows_all else rows.head(TOP_ITEM_COUNT)
        colors = np.where(rows["target"] & marks_targets, TARGET_COLOR, OTHER_COLOR).tolist()
        ax.axvspan(-1, 1, color=BASELINE_COLOR, lw=0)
        ax.hlines(range(len(rows)), rows["q05"], rows["q95"], colors, lw=0.7)
        ax.hlines(range(len(rows)), rows["q25"], rows["q75"], colors, lw=3)
        ax.scatter(rows["q50"], range(len(rows)), 9, "white", edgecolors=colors, lw=0.7, zorder=3)
        _label_items(ax, rows["environment"])
    baseline = "the average environment" if control is None else f"the control, {control}"
    handles: list[Artist] = [
        Patch(color=BASELINE_COLOR, label="baseline mean ± 1 standard deviation (SD)")
    ]
    if marks_targets:
        handles += [
            Line2D([], [], color=color, lw=3, label=label)
            for color, label in ((TARGET_COLOR, "targeted"), (OTHER_COLOR, "not targeted"))
        ]
    notes = [
        "Each latent by environment: the median, the quartiles, and the 5th to 95th percentile.",
        f"The baseline is {baseline}.",
        "" if shows_all else "Each panel omits all but the environments that differ most from it.",
        SIGN_NOTE,
    ]
    return Plot(figure, handles, notes)


def plot_effects(tables: Tables) -> Plot:
    """Plot each latent's signed effect on every column, or on those that it moves most."""
    effects = tables["effects"]
    column_count = len(effects) // len(tables["trust"])
    has_descendants = not np.allclose(effects["direct"], effects["total"])
    figure, axes, shows_all = _create_panels(tables, column_count, "change in SD")
    for latent, ax in axes.items():
        rows = effects[effects["latent"] == latent]
        if not shows_all:
            rows = rows.loc[rows["direct"].abs().nlargest(TOP_ITEM_COUNT).index]
        colors = np.where(rows["direct"] > 0, POSITIVE_COLOR, NEGATIVE_COLOR).tolist()
        ax.barh(range(len(rows)), rows["direct"], 0.7, color=colors)
        if has_descendants:
            ax.scatter(rows["total"], range(len(rows)), 22, "black", marker="|", lw=0.9, zorder=3)
        ax.axvline(0, color="0.2", lw=0.6)
        _label_items(ax, rows["column"])
    limit = 1.08 * effects[["direct", "total"]].abs().to_numpy().max() or 1
    for ax in axes.values():
        ax.set_xlim(-limit, limit)
    marker = Line2D([], [], color="black", marker="|", ls="none", label="descendants follow")
    notes = [
        "The mean change of each column, in its standard deviations (SD), when a latent rises from "
        "its 5th to its 95th percentile within each environment. Bars hold other latents fixed.",
        ""
        if shows_all
        else f"Each panel has the top {TOP_ITEM_COUNT} of {column_count:,} columns.",
        SIGN_NOTE,
    ]
    return Plot(figure, [marker] * has_descendants, notes)


def plot_variance(tables: Tables) -> Plot:
    """Plot the explained variance of each method, and its components' dependence on `env`."""
    variance = tables["variance"]
    is_total = variance["component"] == ALL_COMPONENTS
    figure = create_figure(1.9)
    total_ax, *component_axes = figure.subplots(1, 3, sharey=True, width_ratios=[1.2, 2, 2])
    totals = variance[is_total]
    colors = totals["method"].map(METHOD_COLORS)
    bars = total_ax.bar(totals["method"], totals["explained"].clip(lower=0), color=colors)
    total_ax.bar_label(bars, [f"{value:.2f}" for value in totals["explained"]], fontsize=6.5)
    total_ax.set(title="(a) explained by all", ylabel="fraction of variance", ylim=(0, 1.08))
    titles = {
        "explained": "(b) explained by each",
        "between_environments": "(c) between environments",
    }
    for ax, (column, title) in zip(component_axes, titles.items(), strict=True):
        for (method, color), marker in zip(METHOD_COLORS.items(), "os^", strict=True):
            values = variance[~is_total & (variance["method"] == method)][column]
            ranks = range(1, len(values) + 1)
            ax.plot(
                ranks,
                sorted(values)[::-1],
                color=color,
                marker=marker,
                ms=3.5,
                lw=0.9,
                label=method,
            )
        ax.set(title=title, xlabel="component, in descending order")
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        ax.grid(axis="y")
    component_count = variance.attrs["info"]["preprocessing"].get("principal_components")
    scope = f"{component_count} principal components" if component_count else "standardized columns"
    note = (
        f"(a) The variance of the {scope} that is explained on held-out rows. ICA rotates PCA's "
        "components, so their totals are equal. (b) The same for a linear regression on one "
        "component; latents can correlate, so these need not add up. (c) The fraction of each "
        "component's own variance that lies between the environments' means."
    )
    return Plot(figure, list(component_axes[0].lines), [note])
