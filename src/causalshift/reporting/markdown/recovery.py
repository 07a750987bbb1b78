"""Render `benchmarks/recovery.md`: the default method and the other estimators against targets."""

from typing import Any

import pandas as pd

from causalshift.config import DEFAULT_RECIPE
from causalshift.evaluation.recovery_targets import DEFAULT_ROLE, OTHER_ROLE
from causalshift.evaluation.tables import DATASET_KEY_COLUMNS, select_prefixed_fields
from causalshift.reporting.descriptions import describe_external_methods
from causalshift.reporting.markdown.benchmark_cells import (
    describe_estimator,
    format_introduction,
    format_mpc,
    format_optional_score,
    format_verdict,
)
from causalshift.reporting.markdown.formatting import format_markdown_table, join_markdown_blocks

BASELINE_TITLES = ["observations: MPC", "true noises: MPC", "empty graph: SHD"]
SCORE_TITLES = ["MPC (worst seed)", "R²", "SHD (½, 2×)", "CPU seconds", "targets"]


def render_recovery_markdown(table: pd.DataFrame, summary: pd.DataFrame) -> str:
    """Render the scores and the targets of the recovery benchmark.

    The other estimator is titled "paper" only if every data set has exactly one, and that is a
    method of the papers with the default recipe. Otherwise each row names its estimator.

    Args:
        table: The score table of the recovery experiment.
        summary: The result of `summarize_recovery` for `table`.

    Returns:
        The document.
    """
    is_repeated = summary.duplicated(DATASET_KEY_COLUMNS)  # the default method's scores repeat
    with_estimator_column = bool((is_repeated | (summary["paper_recipe"] != DEFAULT_RECIPE)).any())
    verdicts = summary["flow_verdict"][~is_repeated], summary["paper_verdict"]
    other_definition = (
        "*other* is the estimator that the row names"
        if with_estimator_column
        else "*paper* is the paper's method for those data, with the improved recipe"
    )
    return join_markdown_blocks(
        [
            *format_introduction("Recovery", table, *verdicts),
            "Means over seeds. `flow` is this project's estimator with its default settings; "
            f"{other_definition}. R² is up to an affine map. After SHD come its values at half and "
            "at twice the edge threshold. A score that is only *reported* has no target.",
            describe_external_methods(table),
            _format_score_table(summary, with_estimator_column),
            "## Sources and targets",
            _format_target_table(summary, with_estimator_column),
        ]
    )


def _format_score_table(summary: pd.DataFrame, with_estimator_column: bool) -> str:
    header = [*DATASET_KEY_COLUMNS, *BASELINE_TITLES]
    header += [f"{DEFAULT_ROLE}: {title}" for title in SCORE_TITLES]
    if with_estimator_column:
        header += ["other: estimator", *(f"other: {title}" for title in SCORE_TITLES)]
    else:
        header += [f"{OTHER_ROLE}: {title}" for title in SCORE_TITLES]
    rows = [
        [
            *_format_dataset_cells(record),
            *_format_score_cells(record, DEFAULT_ROLE),
            *(
                [_describe_other_estimator(record, with_recipe=True)]
                if with_estimator_column
                else []
            ),
            *_format_score_cells(record, OTHER_ROLE),
        ]
        for record in summary.to_dict("records")
    ]
    return format_markdown_table(header, rows)


def _format_dataset_cells(record: dict[Any, Any]) -> list[str]:
    return [
        record["title"],
        str(record["latents"]),
        record["mixing"],
        f"{record['mpc_observations']:.3f}",
        format_optional_score(record["mpc_noises"]),
        f"{record['shd_empty']:.1f}",
    ]


def _format_score_cells(record: dict[Any, Any], role: str) -> list[str]:
    scores = select_prefixed_fields(record, role)
    threshold_shds = f"{scores['shd_half_threshold']:.1f}, {scores['shd_double_threshold']:.1f}"
    return [
        format_mpc(scores),
        f"{scores['r2']:.3f}",
        f"{scores['shd']:.1f} ({threshold_shds})",
        f"{scores['cpu_seconds']:.0f}",
        format_verdict(scores["verdict"]),
    ]


def _describe_other_estimator(record: dict[Any, Any], with_recipe: bool) -> str:
    return describe_estimator(select_prefixed_fields(record, OTHER_ROLE), with_recipe)


def _format_target_table(summary: pd.DataFrame, with_estimator_column: bool) -> str:
    """Merge the data sets that differ only in their number of latents or their mixing."""
    estimators = [
        _describe_other_estimator(record, with_recipe=with_estimator_column)
        for record in summary.to_dict("records")
    ]
    keys = ["title", "source", "flow_targets", "estimator", "paper_targets"]
    groups = summary.assign(estimator=estimators).groupby(keys, sort=False)
    rows = [
        [
            title,
            ", ".join(map(str, group["latents"].unique())),
            ", ".join(group["mixing"].unique()),
            source,
            default_targets or "none",
            estimator,
            other_targets or "none",
        ]
        for (title, source, default_targets, estimator, other_targets), group in groups
    ]
    other_title = "other estimator" if with_estimator_column else "the paper's method"
    header = [*DATASET_KEY_COLUMNS, "source", "targets of flow", other_title, "its targets"]
    return format_markdown_table(header, rows)
