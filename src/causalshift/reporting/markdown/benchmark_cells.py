"""The headings and cells that the tables of scores share."""

from typing import Any

import pandas as pd

from causalshift.config import DEFAULT_METHOD
from causalshift.evaluation.intervals import compute_t_interval
from causalshift.evaluation.methods import NO_GRAPH
from causalshift.evaluation.recovery_targets import MET, MISSED, NO_TARGETS
from causalshift.experiments.grid import EXTERNAL_RECIPE
from causalshift.method_registry import RECIPES
from causalshift.reporting.descriptions import describe_provenance

SCORE_HEADER = ["estimator", "MPC ± 95% interval", "SHD", "CPU seconds"]


def format_introduction(
    title: str, table: pd.DataFrame, default_verdicts: pd.Series, other_verdicts: pd.Series
) -> list[str]:
    """Return the heading `title`, and a paragraph on the score `table` and the targets met.

    The verdicts of the default method and of the others are counted apart: their targets differ.
    """
    groups = {f"`{DEFAULT_METHOD}`": default_verdicts, "the other methods": other_verdicts}
    counts = [
        f"{(verdicts == MET).sum()} of {target_count} by {name}"
        for name, verdicts in groups.items()
        if (target_count := (verdicts != NO_TARGETS).sum())
    ]
    return [
        f"# {title}" if table["scale"].iloc[0] == "full" else f"# {title}: quick scale, no result",
        f"{describe_provenance(table)} Device: {', '.join(table['device'].unique())}. "
        f"Sets of targets met: {', '.join(counts) or 'none is defined'}. The targets are this "
        "project's, and apply to the scores before rounding.",
    ]


def format_optional_score(value: float) -> str:
    """Return `value` with three decimals, or "n/a" if it is null."""
    return "n/a" if pd.isna(value) else f"{value:.3f}"


def format_mpc(scores: dict[Any, Any]) -> str:
    """Return the mean MPC in a run's summary `scores`, and that of its worst seed."""
    return f"{scores['mpc']:.3f} ({scores['worst_mpc']:.3f})"


def format_verdict(verdict: str) -> str:
    """Return `verdict`, in bold if a target is missed."""
    return f"**{verdict}**" if verdict.startswith(MISSED) else verdict


def describe_estimator(scores: dict[Any, Any], with_recipe: bool = True) -> str:
    """Name the estimator of a run's summary `scores`, and its recipe if `with_recipe` is true."""
    phrases = [f"`{scores['method']}`"]
    if scores["recipe"] == EXTERNAL_RECIPE:
        phrases.append("external")
    elif scores["recipe"] in RECIPES:
        if with_recipe:
            phrases.append(f"{scores['recipe']} recipe")
        phrases.append(f"{scores['noise'].capitalize()} noise")
    if scores["targets_given"]:
        phrases.append("told the control and the targets")
    if scores["graph_source"] == "cdnod":
        phrases.append("CD-NOD's graph")
    return ", ".join(phrases)


def format_score_cells(run: pd.DataFrame) -> list[str]:
    """Return the cells under `SCORE_HEADER` for the fits of one estimator in `run`."""
    first_fit: dict[Any, Any] = run.iloc[0].to_dict()
    mpcs = run.groupby("seed")["mpc"].mean()
    half_width = compute_t_interval(mpcs).high - mpcs.mean()
    return [
        describe_estimator(first_fit),
        f"{mpcs.mean():.3f}" + (f" ± {half_width:.3f}" if len(mpcs) > 1 else ""),
        "n/a" if first_fit["graph_source"] == NO_GRAPH else f"{run['shd'].mean():.1f}",
        f"{run['cpu_seconds'].mean():.0f}",
    ]
