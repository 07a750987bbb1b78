"""Sentences and names that figures, Markdown tables and HTML reports share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalshift.data.motion.skeleton import JOINTS
from causalshift.evaluation.claims import (
    INCONCLUSIVE,
    NOT_COMPARABLE,
    NOT_REPRODUCED,
    REPRODUCED,
    get_figure_name,
)
from causalshift.evaluation.joints import find_moved_joints
from causalshift.evaluation.methods import list_external_methods
from causalshift.evaluation.tables import select_prefixed_fields
from causalshift.method_registry import get_method_spec

OUTCOME_PHRASES = {REPRODUCED: "meet", INCONCLUSIVE: "leave undecided", NOT_REPRODUCED: "miss"}
ANATOMY_NOTE = (
    "The reference is this project's reading of the anatomy. It has cycles, and an edge in any "
    "feasible direction is right, so this SHD cannot be compared with the paper's."
)


def join_names(names: Iterable[str]) -> str:
    """Join one or more `names` as "a", "a and b" or "a, b and c"."""
    *leading, last = names
    return f"{', '.join(leading)} and {last}" if leading else last


def format_method_name(method: str) -> str:
    """Return the name of a built-in `method` in tables: its key, or its label if it is ours."""
    spec = get_method_spec(method)
    return spec.label if spec.is_ours else method


def describe_data(table: pd.DataFrame) -> str:
    """Return a sentence that lists the data sets of a score `table`."""
    return f"Data: {'; '.join(table['description'].unique())}."


def describe_provenance(table: pd.DataFrame) -> str:
    """Return sentences with the scale, effort, seeds and diverged fits of a score `table`."""
    seeds, efforts = sorted(set(table["seed"])), table["effort"].dropna()
    seed_text = f"seed {seeds[0]}" if len(seeds) == 1 else f"seeds {seeds[0]} to {seeds[-1]}"
    effort_text = f" (effort {efforts.iloc[0]:g})" if len(efforts) else ""
    text = f"Scale: {table['scale'].iloc[0]}{effort_text}; {seed_text}."
    if diverged_count := int(table["diverged"].sum()):
        text += f" {diverged_count} of {len(table)} fits diverged; they stay in the means."
    return text


def describe_external_methods(table: pd.DataFrame) -> str:
    """Name the external methods of `table`, and those that are told the targets; "" if none."""
    if not (names := list_external_methods(table)):
        return ""
    predicate = "is an external method" if len(names) == 1 else "are external methods"
    text = f"{join_names(names)} {predicate}, from neither the papers nor this project."
    if "targets_given" in table and (names := list_external_methods(table[table["targets_given"]])):
        text += (
            f" Unlike the other methods, {join_names(names)} {'is' if len(names) == 1 else 'are'} "
            "told which environment is the control and which environments share a target."
        )
    return text


def describe_evidence(verdict_record: dict[Any, Any], recipe: str) -> str:
    """Describe what was measured for a claim, its confidence interval, and the bound.

    Args:
        verdict_record: A row of the table of `evaluate_claims`.
        recipe: "published" or "improved".

    Returns:
        One line of plain text.
    """
    result = select_prefixed_fields(verdict_record, recipe)
    interval_text = f"{result['low']:.3g} to {result['high']:.3g}"
    seed_text = interval_text if result["seeds"] > 1 else "one seed"
    text = f"{result['measure']}: {result['value']:.3g} ({seed_text}); needs {result['needs']}"
    if result["verdict"] == NOT_COMPARABLE:
        text += f", which these data {OUTCOME_PHRASES[result['outcome']]}"
    return text.replace("mpc", "MPC").replace("shd", "SHD")


def describe_omitted_claims(claim_names: Sequence[str]) -> str:
    """Return a sentence on the claims `claim_names`, which lack a reference table; "" if none."""
    if not claim_names:
        return ""
    return (
        f"Claims without a verdict, because the reference run lacks their experiments: "
        f"{len(claim_names)}, on {join_names(dict.fromkeys(map(get_figure_name, claim_names)))}."
    )


def describe_moved_joints(displacements: np.ndarray) -> str:
    """Name the moved joints, farthest first, for `displacements` of shape `(joint_count,)`."""
    moved_count = find_moved_joints(displacements).sum()
    names = [JOINTS[index] for index in np.argsort(-displacements)[:moved_count]]
    if len(names) <= 3:
        return ", ".join(names)
    return f"{', '.join(names[:2])} and {len(names) - 2} more"
