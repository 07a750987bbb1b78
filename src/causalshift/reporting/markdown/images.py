"""Render `benchmarks/images.md`: the scores of the image fits."""

import pandas as pd

from causalshift.evaluation.objects import matches_true_descendants
from causalshift.evaluation.tables import split_runs
from causalshift.reporting.descriptions import describe_provenance
from causalshift.reporting.markdown.benchmark_cells import SCORE_HEADER, format_score_cells
from causalshift.reporting.markdown.formatting import format_markdown_table, join_markdown_blocks

HEADER = [*SCORE_HEADER, "MPC of the worst seed", "seeds with correct interventions"]


def render_images_markdown(tables: list[pd.DataFrame]) -> str:
    """Return the document, with one section for each of the image score `tables`."""
    blocks = [
        "# Images",
        "An intervention is correct if it changes exactly its object and the descendants.",
    ]
    for table in tables:
        blocks += [
            f"## Data: {table['description'].iloc[0]}",
            f"{describe_provenance(table)} PCA followed by linear ICA has MPC "
            f"{table['mpc_ica'].mean():.3f}, and the true noises {table['mpc_noises'].mean():.3f}.",
            format_markdown_table(HEADER, map(_format_row, split_runs(table))),
        ]
    return join_markdown_blocks(blocks)


def _format_row(run: pd.DataFrame) -> list[str]:
    correct_count = run.apply(matches_true_descendants, axis=1).sum()
    return [*format_score_cells(run), f"{run['mpc'].min():.3f}", f"{correct_count} of {len(run)}"]
