"""Plots of poses: samples, and poses before and after an intervention."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from causalshift.data.motion.skeleton import JOINTS, PARENTS
from causalshift.evaluation.joints import MAX_DISPLACEMENT_PIXELS, find_moved_joints
from causalshift.evaluation.motion import list_edges_by_strength
from causalshift.evaluation.tables import get_latent_array, split_runs
from causalshift.method_registry import get_method_spec
from causalshift.reporting.descriptions import describe_moved_joints
from causalshift.reporting.figures.page import Plot
from causalshift.reporting.figures.style import FIGURE_WIDTH

POSES_PER_ROW = 8
ORIGINAL_POSE_COLOR = "0.72"
GRID_OPTIONS = {"hspace": 0.08}
MOVED_JOINT_MARKER: dict[str, Any] = {
    "marker": "o",
    "ms": 4.5,
    "mfc": "none",
    "mec": "#B2182B",  # contrasts with the orange of the polynomial model
    "mew": 0.8,
    "ls": "none",
}
MIN_MARKED_DISPLACEMENT_PIXELS = 2
INTERVENTION_NOTE = (
    "A latent is set to its 5th (low) and 95th (high) percentile in a context where it varies "
    "most, on a pose that the fit never saw. Descendants follow through the learned mechanisms. "
    f"A ring marks each joint that moves over {MIN_MARKED_DISPLACEMENT_PIXELS} pixels and over a "
    "third as far as the farthest. The joints named beside a latent are those that it moves on "
    "average over contexts."
)


def plot_poses(table: pd.DataFrame) -> Plot:
    """Plot the sample poses of a motion score `table`."""
    fit = table.iloc[0]
    poses = fit["samples"].reshape(-1, len(JOINTS), 2)
    row_count = math.ceil(len(poses) / POSES_PER_ROW)
    figure = Figure((FIGURE_WIDTH, 1.65 * row_count), layout="constrained")
    for index, (pose, environment) in enumerate(zip(poses, fit["sample_contexts"], strict=True)):
        ax = figure.add_subplot(row_count, POSES_PER_ROW, index + 1)
        _plot_skeleton(ax, pose, "0.15", 1.1)
        ax.plot(*pose.T, "o", color="0.15", markersize=1.8)
        _set_view_limits(ax, pose, 1.6)
        ax.set_xlabel(textwrap.fill(environment, 14), fontsize=6)
    note = "Each is the pose farthest from the mean of its context, one subject doing one action."
    return Plot(figure, [], [note], shows_fits=False)


def plot_limb_interventions(table: pd.DataFrame, first: int, last: int) -> Plot:
    """Plot one row of interventions per latent, for the first estimator and seed.

    Args:
        table: A motion score table.
        first: The number of the first latent, from 1.
        last: The number of the last latent, inclusive.

    Returns:
        The plot.

    Raises:
        ValueError: If `first` and `last` are not a range of latents.
    """
    fit = split_runs(table)[0].iloc[0]
    if not 1 <= first <= last <= fit["latents"]:
        raise ValueError(
            f"options must satisfy 1 <= first <= last <= {fit['latents']}, "
            f"but first={first} and last={last}"
        )
    row_count, example_count = last - first + 1, get_latent_array(fit, "shown_contexts").shape[1]
    figure = Figure((FIGURE_WIDTH, 1.68 * row_count), layout="constrained")
    axes = figure.subplots(row_count, 2 * example_count, squeeze=False, gridspec_kw=GRID_OPTIONS)
    for latent_index, row_axes in enumerate(axes, first - 1):
        for example_index, axes_pair in enumerate(row_axes.reshape(-1, 2)):
            _plot_example(axes_pair, fit, latent_index, example_index)
        row_axes[0].set_ylabel(textwrap.fill(_describe_latent(fit, latent_index), 24))
    return _create_intervention_plot(figure, [fit])


def plot_limb_pairs(table: pd.DataFrame, first: int, last: int) -> Plot:
    """Plot interventions on the parent and the child of edges, one row per estimator and edge.

    Args:
        table: A motion score table.
        first: The rank by strength of the first edge, from 1.
        last: The rank of the last edge, inclusive.

    Returns:
        The plot.
    """
    fits = [run.iloc[0] for run in split_runs(table)]
    edges = [(fit, edge) for fit in fits for edge in list_edges_by_strength(fit)[first - 1 : last]]
    figure = Figure((FIGURE_WIDTH, 1.9 * max(len(edges), 1)), layout="constrained")
    if edges:
        axes = figure.subplots(len(edges), 4, squeeze=False, gridspec_kw=GRID_OPTIONS)
        for row_axes, (fit, (parent, child)) in zip(axes, edges, strict=True):
            _plot_edge_row(row_axes, fit, parent, child)
    else:
        figure.text(0.5, 0.7, "No fit has an edge of this rank.", ha="center")
    note = f"Each method's edges of rank {first} to {last} by strength."
    return _create_intervention_plot(figure, fits, note)


def _plot_edge_row(axes: np.ndarray, fit: pd.Series, parent: int, child: int) -> None:
    for role, latent_index, axes_pair in (("parent", parent, axes[:2]), ("child", child, axes[2:])):
        _plot_example(axes_pair, fit, latent_index, 0)
        axes_pair[0].set_ylabel(textwrap.fill(f"{role} {_describe_latent(fit, latent_index)}", 28))
    label = get_method_spec(fit["method"]).label
    strength = get_latent_array(fit, "strength")[parent, child]
    text = f"{label}\nz{parent + 1} → z{child + 1}\nstrength {strength:.2f}"
    axes[0].annotate(text, (-0.5, 0.5), xycoords="axes fraction", ha="right", va="center")


def _plot_example(axes: np.ndarray, fit: pd.Series, latent_index: int, example_index: int) -> None:
    """Plot one stored pose after the low value on `axes[0]`, and the high value on `axes[1]`."""
    pose_shape = len(JOINTS), 2
    before = get_latent_array(fit, "shown_before", -1, *pose_shape)[latent_index, example_index]
    after = get_latent_array(fit, "shown_after", 2, -1, *pose_shape)[latent_index, :, example_index]
    displacements = np.linalg.norm(after - before, axis=-1)  # (2, joint_count)
    is_inlier = (displacements < MAX_DISPLACEMENT_PIXELS).all(1)
    is_marked = find_moved_joints(displacements) & (displacements > MIN_MARKED_DISPLACEMENT_PIXELS)
    for index, (ax, value_name) in enumerate(zip(axes, ("low", "high"), strict=True)):
        _plot_skeleton(ax, before, ORIGINAL_POSE_COLOR, 1.8)
        if is_inlier[index]:
            _plot_skeleton(ax, after[index], get_method_spec(fit["method"]).color, 0.9)
            ax.plot(*after[index][is_marked[index]].T, **MOVED_JOINT_MARKER)
        _set_view_limits(ax, np.concatenate([before, *after[is_inlier]]), 1.15)
        text = f"{displacements[index].max():.0f} px" if is_inlier[index] else "out of the image"
        ax.set_xlabel(f"{value_name}: {text}", fontsize=6, labelpad=1)
    environment = get_latent_array(fit, "shown_contexts")[latent_index, example_index]
    axes[0].set_title(textwrap.fill(environment, 18), fontsize=6, pad=2)


def _plot_skeleton(ax: Axes, pose: np.ndarray, color: str, line_width: float) -> None:
    separators = np.full_like(pose[1:], np.nan)  # Matplotlib interrupts a line at NaN
    children, parents = pose[1:], pose[list(PARENTS[1:])]
    segments = np.stack([children, parents, separators], 1).reshape(-1, 2)
    ax.plot(*segments.T, color=color, linewidth=line_width, solid_capstyle="round")
    ax.plot(*pose[JOINTS.index("head")], "o", color=color, markersize=3 * line_width**0.5)


def _set_view_limits(ax: Axes, points: np.ndarray, aspect_ratio: float) -> None:
    """Fit `points`, shape `(count, 2)`, into a view with `aspect_ratio` as height per width."""
    low, high = points.min(0), points.max(0)
    (x, y), half_width = (low + high) / 2, 0.55 * max((high - low) * [1, 1 / aspect_ratio])
    half_height = aspect_ratio * half_width
    # Pixel coordinates increase downward.
    ax.set(xlim=(x - half_width, x + half_width), ylim=(y + half_height, y - half_height))
    ax.set(aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


def _describe_latent(fit: pd.Series, latent_index: int) -> str:
    joints = describe_moved_joints(get_latent_array(fit, "moves")[latent_index])
    return f"z{latent_index + 1}: {joints}"


def _create_intervention_plot(figure: Figure, fits: list[pd.Series], *notes: str) -> Plot:
    specs = [get_method_spec(fit["method"]) for fit in fits]
    handles = [
        Line2D([], [], color=ORIGINAL_POSE_COLOR, linewidth=1.8, label="before"),
        *(Line2D([], [], color=spec.color, lw=0.9, label=f"after, {spec.label}") for spec in specs),
        Line2D([], [], label="moved joint", **MOVED_JOINT_MARKER),
    ]
    order_note = f"Seed {fits[0]['seed']} is shown; its latents are numbered in causal order."
    return Plot(figure, handles, [*notes, INTERVENTION_NOTE, order_note])
