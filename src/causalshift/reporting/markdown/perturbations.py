"""Render `benchmarks/perturbations.md`: the estimators on a control and perturbations."""

from typing import Any

import pandas as pd

from causalshift.config import DEFAULT_METHOD
from causalshift.evaluation.methods import NO_GRAPH
from causalshift.evaluation.recovery_targets import NO_TARGETS
from causalshift.evaluation.tables import DATASET_KEY_COLUMNS
from causalshift.experiments.grid import EXTERNAL_RECIPE
from causalshift.reporting.descriptions import describe_external_methods
from causalshift.reporting.markdown import benchmark_cells
from causalshift.reporting.markdown.formatting import format_markdown_table, join_markdown_blocks

SCORE_TITLES = [
    *("estimator", "MPC (worst seed)", "SHD", "target accuracy", "latents by convention"),
    *("CPU seconds", "verdict"),
]
DEFINITIONS = (
    "Means over seeds. `flow` is this project's estimator with its default settings and no hints. "
    "*Target accuracy* is the fraction of the environments, the control included, whose estimated "
    "intervention targets are exactly the true ones. *Latents by convention* is the number of "
    "latents that the fit marks as not identified."
)


def render_perturbations_markdown(
    table: pd.DataFrame, summary: pd.DataFrame, published_values: pd.DataFrame
) -> str:
    """Render one section per data set, with a row for each estimator that ran on it.

    Args:
        table: The score table of the experiment.
        summary: The result of `summarize_runs` for `table`.
        published_values: resources/rival_numbers.csv, with all columns as text.

    Returns:
        The document.
    """
    is_default, verdicts = summary["method"] == DEFAULT_METHOD, summary["verdict"]
    blocks = benchmark_cells.format_introduction(
        "Perturbations", table, verdicts[is_default], verdicts[~is_default]
    )
    blocks += [DEFINITIONS, describe_external_methods(table)]
    for _, runs in summary.groupby(DATASET_KEY_COLUMNS, sort=False):
        blocks += _format_dataset_section(runs.to_dict("records"), published_values)
    return join_markdown_blocks(blocks)


def _format_dataset_section(
    records: list[dict[Any, Any]], published_values: pd.DataFrame
) -> list[str]:
    dataset = records[0]
    mixing = "" if dataset["mixing"] == "given" else f", {dataset['mixing']} mixing"
    sentences = [
        f"Data: {dataset['source']}.",
        f"The observations have MPC {dataset['mpc_observations']:.3f}, and the empty graph has SHD "
        f"{dataset['shd_empty']:.1f}.",
        *(f"`{run['method']}` needs {run['targets']}." for run in records if run["targets"]),
    ]
    published = published_values[
        (published_values["data"] == dataset["data"])
        & (published_values["latents"] == str(dataset["latents"]))
    ]
    return [
        f"## {dataset['title']}, {dataset['latents']} latents{mixing}",
        " ".join(sentences),
        format_markdown_table(SCORE_TITLES, map(_format_score_cells, records)),
        *(
            f"Published, not measured here: {row['method']} has {row['result']} "
            f"({row['conditions']}). Source: {row['citation']}."
            for row in published.to_dict("records")
        ),
    ]


def _format_score_cells(scores: dict[Any, Any]) -> list[str]:
    is_external, verdict = scores["recipe"] == EXTERNAL_RECIPE, scores["verdict"]
    return [
        benchmark_cells.describe_estimator(scores),
        benchmark_cells.format_mpc(scores),
        "n/a" if scores["graph_source"] == NO_GRAPH else f"{scores['shd']:.1f}",
        benchmark_cells.format_optional_score(scores["target_accuracy"]),
        "n/a" if is_external else f"{scores['by_convention_count']:.1f}",
        f"{scores['cpu_seconds']:.1f}",
        "" if verdict == NO_TARGETS else benchmark_cells.format_verdict(verdict),
    ]
