"""Render `benchmarks/motion.md`: the joints that each latent moves, and the recurring edges."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from causalshift.evaluation.joints import MAX_DISPLACEMENT_PIXELS
from causalshift.evaluation.methods import has_recipe
from causalshift.evaluation.motion import (
    count_seeds_with_limb_edge,
    estimate_chance_consensus,
    find_consensus_edges,
)
from causalshift.evaluation.tables import get_latent_array, split_runs
from causalshift.reporting.descriptions import (
    describe_data,
    describe_moved_joints,
    describe_provenance,
    format_method_name,
)
from causalshift.reporting.markdown.formatting import format_markdown_table, join_markdown_blocks

LATENT_HEADER = ["latent", "moves", "most, pixels", "children, by a strongest edge of every seed"]


def render_motion_markdown(table: pd.DataFrame) -> str:
    """Return the document for a motion score `table`."""
    blocks = [
        "# Motion",
        f"{describe_data(table)} {describe_provenance(table)} Errors and movements are on "
        "stretches of time that no fit saw. docs/reference.md defines each line.",
        format_motion_summary(table),
    ]
    for run in split_runs(table):
        blocks += [
            f"## {_format_estimator_name(run)}: the latents of seed {run['seed'].iloc[0]}",
            format_markdown_table(LATENT_HEADER, _format_latent_rows(run)),
        ]
    return join_markdown_blocks(blocks)


def format_motion_summary(table: pd.DataFrame) -> str:
    """Return a Markdown table with one column for each estimator of a motion score `table`."""
    runs = split_runs(table)
    summaries = [_format_summary(run) for run in runs]
    return format_markdown_table(
        ["", *map(_format_estimator_name, runs)],
        ([title, *(summary[title] for summary in summaries)] for title in summaries[0]),
    )


def _format_estimator_name(run: pd.DataFrame) -> str:
    name = format_method_name(run["method"].iloc[0])
    return f"{name}, {run['recipe'].iloc[0]}" if has_recipe(run).all() else name


def _format_summary(run: pd.DataFrame) -> dict[str, str]:
    """Return the cells of one estimator's column, by row title."""
    means, latent_count = run.mean(numeric_only=True), run["latents"].iloc[0]
    agreement = f"{run['agreement'][1:].mean():.2f}" if len(run) > 1 else "n/a"
    return {
        "error, pixels": f"{means['error']:.2f}",
        "error of the worst seed": f"{run['error'].max():.2f}",
        "error of PCA": f"{means['error_pca']:.2f}",
        "locality": f"{means['locality']:.2f}",
        "locality, descendants held": f"{means['locality_alone']:.2f}",
        "locality of PCA": f"{means['locality_pca']:.2f}",
        f"interventions past {MAX_DISPLACEMENT_PIXELS} pixels": f"{means['astray']:.1%}",
        "MPC with the first seed": agreement,
        f"edges, of {math.comb(latent_count, 2)}": f"{means['edges']:.0f}",
        **_format_edge_cells(run, "all edges", strongest_only=False),
        **_format_edge_cells(run, f"the {latent_count} strongest", strongest_only=True),
        "CPU seconds per fit": f"{means['cpu_seconds']:.0f}",
    }


def _format_edge_cells(run: pd.DataFrame, title: str, strongest_only: bool) -> dict[str, str]:
    consensus_count = find_consensus_edges(run, strongest_only).sum()
    consensus = f"{consensus_count} ({estimate_chance_consensus(run, strongest_only):.1f})"
    cells = {f"{title}: in every seed (by chance)": consensus if len(run) > 1 else "n/a"}
    for start_joint in ("shoulder", "elbow"):
        strict_count, relaxed_count = (
            count_seeds_with_limb_edge(run, start_joint, strict, strongest_only)
            for strict in (True, False)
        )
        cells[f"{title}: seeds with {start_joint} → wrist (loosely)"] = (
            f"{strict_count} of {len(run)} ({relaxed_count})"
        )
    return cells


def _format_latent_rows(run: pd.DataFrame) -> Iterator[list[str]]:
    consensus_graph = find_consensus_edges(run, strongest_only=True)
    for index, displacements in enumerate(get_latent_array(run.iloc[0], "moves")):
        children = ", ".join(f"z{child + 1}" for child in np.flatnonzero(consensus_graph[index]))
        joints = describe_moved_joints(displacements)
        yield [f"z{index + 1}", joints, f"{displacements.max():.1f}", children or "none"]
