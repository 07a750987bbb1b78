"""Compute a verdict on each claim of the papers, for the published and the improved recipe."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalshift.data.sources import get_source_spec
from causalshift.evaluation.claim_rules import RULES, Claim, Condition
from causalshift.evaluation.relations import RELATIONS

EVALUATED_RECIPES = "published", "improved"  # in the order of the table's columns
REPRODUCED, INCONCLUSIVE, NOT_REPRODUCED = "reproduced", "inconclusive", "not reproduced"
NOT_COMPARABLE = "not comparable"
VERDICTS = REPRODUCED, INCONCLUSIVE, NOT_REPRODUCED, NOT_COMPARABLE
OUTCOMES = NOT_REPRODUCED, INCONCLUSIVE, REPRODUCED  # by how many limits of an interval hold
ADDITIVE_PAPER = "Additive-noise paper (arXiv 2403.15711)"
POLYNOMIAL_PAPER = "Polynomial paper (arXiv 2310.15580)"
POLYNOMIAL_PREFIX = "poly/"  # of the names of that paper's claims and figures
RELATION_SYMBOLS = {">=": "≥", "<=": "≤", ">": ">", "<": "<"}


def evaluate_claims(
    claims: dict[str, Claim], tables: Mapping[str, pd.DataFrame], published_values: pd.DataFrame
) -> pd.DataFrame:
    """Apply each claim's rule to the fits of each recipe.

    Args:
        claims: The config's `claims`.
        tables: Score tables by experiment name.
        published_values: The papers' results, with the columns `data`, `score`, `method`, `value`.

    Returns:
        One row per claim, with the columns that the manual lists for `claims.parquet`.

    Raises:
        ValueError: If the fits that a claim selects are missing or incomplete.
    """
    value_by_key = published_values.set_index(["data", "score", "method"])["value"].to_dict()
    records: list[dict[str, Any]] = []
    for name, claim_config in claims.items():
        claim: Claim = {"score": "mpc", "against": {}, "paper_value": np.nan} | claim_config
        if claim["kind"] == "number":
            key = claim["printed"], claim["score"], claim["of"]["method"]
            claim["paper_value"] = value_by_key[key]
        table = pd.concat([tables[key] for key in claim["experiments"]], ignore_index=True)
        paper = POLYNOMIAL_PAPER if name.startswith(POLYNOMIAL_PREFIX) else ADDITIVE_PAPER
        record = {"claim": name, "paper": paper}
        record |= {key: claim[key] for key in ("says", "kind", "paper_value")}
        for recipe in EVALUATED_RECIPES:
            record |= _evaluate_claim(name, claim, table[table["recipe"] == recipe], recipe)
        records.append(record)
    return pd.DataFrame(records)


def count_verdicts(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Count the `verdicts` of `evaluate_claims`: one row per recipe, one column per verdict."""
    counts = {recipe: verdicts[f"{recipe}_verdict"].value_counts() for recipe in EVALUATED_RECIPES}
    table = pd.DataFrame(counts).reindex(list(VERDICTS)).fillna(0).astype(int).T
    return table.reset_index(names="recipe")


def get_figure_name(claim_name: str) -> str:
    """Return the figure that `claim_name` refers to: "poly/fig2" for "poly/fig2/ranking"."""
    return claim_name.rpartition("/")[0]


def match_filters(table: pd.DataFrame, filters: dict[str, Any]) -> pd.Series:
    """Return a mask of the rows of `table` that match all `filters`: column to value or values."""
    masks = [table[column].isin(np.atleast_1d(values)) for column, values in filters.items()]
    return pd.concat(masks, axis=1).all(axis=1)


def _evaluate_claim(name: str, claim: Claim, table: pd.DataFrame, recipe: str) -> dict[str, Any]:
    is_subject = match_filters(table, claim["of"])
    is_baseline = match_filters(table, claim["of"] | claim["against"]) & ~is_subject
    subject, baseline = table[is_subject], table[is_baseline]
    filters = [*claim["of"].items(), *claim["against"].items()]
    if subject.empty or not all(
        set(np.atleast_1d(values)) <= set(table[column]) for column, values in filters
    ):
        raise ValueError(
            f"claim {name}: its experiments lack the {recipe} fits that `of` and `against` select"
        )
    conditions = RULES[claim["kind"]](subject, baseline, claim)
    if any(condition.values.isna().any() for condition in conditions):
        raise ValueError(f"claim {name}: its fits lack a score, or have different seeds")
    # An intersection-union test: the claim has the outcome of its weakest condition.
    condition = min(conditions, key=_rank_condition)
    outcome = OUTCOMES[_rank_condition(condition)[0]]
    result = {
        "measure": condition.name,
        "needs": f"{RELATION_SYMBOLS[condition.relation]} {condition.bound:.3g}",
        "value": condition.values.mean(),
        **condition.compute_interval(condition.values)._asdict(),
        "seeds": len(condition.values),
        "outcome": outcome,
        "holds_here": outcome == REPRODUCED,
        "verdict": outcome if _is_comparable(subject.iloc[0], claim) else NOT_COMPARABLE,
    }
    return {
        "source": "; ".join(subject["description"].unique()),
        "scale": subject["scale"].iloc[0],
    } | {f"{recipe}_{key}": value for key, value in result.items()}


def _rank_condition(condition: Condition) -> tuple[int, float]:
    """Return the index in `OUTCOMES`, and then the margin of the mean over the bound."""
    interval, compare = condition.compute_interval(condition.values), RELATIONS[condition.relation]
    margin = condition.values.mean() - condition.bound
    return (
        sum(bool(compare(limit, condition.bound)) for limit in interval),
        margin if condition.relation.startswith(">") else -margin,
    )


def _is_comparable(fit: pd.Series, claim: Claim) -> bool:
    # A published value depends on the paper's renderer; other claims only on its equations.
    needs_original_images = claim["kind"] == "number" and fit["mixing"] == "images"
    return get_source_spec(fit["source"]).matches_papers and not needs_original_images
