"""The report on both papers: verdicts, figures, run times, versions and settings."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from causalshift.evaluation import claims
from causalshift.evaluation.tables import RUN_KEY_COLUMNS
from causalshift.reporting.descriptions import (
    describe_evidence,
    describe_external_methods,
)
from causalshift.reporting.html.page import load_preview, write_page

VERDICT_CSS_CLASSES = {
    claims.REPRODUCED: "success",
    claims.INCONCLUSIVE: "warning",
    claims.NOT_REPRODUCED: "failure",
    claims.NOT_COMPARABLE: "neutral",
}


def write_papers_report(
    verdicts: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    preview_paths: Mapping[str, str | Path],
    settings: dict[str, Any],
    versions: Mapping[str, str],
    path: str | Path,
    notes: Sequence[str] = (),
) -> None:
    """Write the report as one self-contained HTML file.

    Args:
        verdicts: The table of `evaluate_claims`.
        tables: Score tables by experiment name.
        preview_paths: PNG files by figure name.
        settings: The config to print.
        versions: Those of the software that builds the report, by name.
        path: The output file.
        notes: Sentences for banners at the top. Empty strings are omitted.
    """
    columns = [*RUN_KEY_COLUMNS, "seed", "targets_given"]
    columns += ["seconds", "cpu_seconds", "dropped_restarts", "device"]
    distinct_fits = pd.concat(table[columns] for table in tables.values()).drop_duplicates(
        [*RUN_KEY_COLUMNS, "seed"]
    )
    figure_names = sorted(preview_paths, key=_get_figure_sort_key)
    write_page(
        "papers.html",
        path,
        verdicts=verdicts,
        verdict_counts=claims.count_verdicts(verdicts),
        verdict_css_classes=VERDICT_CSS_CLASSES,
        recipes=claims.EVALUATED_RECIPES,
        get_figure_name=claims.get_figure_name,
        describe_evidence=describe_evidence,
        notes=notes,
        external_methods_note=describe_external_methods(distinct_fits),
        previews={name: load_preview(preview_paths[name]) for name in figure_names},
        run_times=_summarize_run_times({**tables, "all, shared fits once": distinct_fits}),
        code_hashes=sorted({value for table in tables.values() for value in table["code_hash"]}),
        versions=pd.DataFrame(versions.items(), columns=["software", "version"]),
        settings_yaml=yaml.safe_dump(
            settings, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    )


def _get_figure_sort_key(name: str) -> tuple[bool, float, str]:
    """Sort by paper, then by figure number. Figures without a number are last."""
    match = re.search(r"fig(\d+)", name)
    return name.startswith(claims.POLYNOMIAL_PREFIX), int(match[1]) if match else math.inf, name


def _summarize_run_times(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "experiment": name,
            "fits": len(table),
            "seeds": table["seed"].nunique(),
            "CPU minutes": f"{table['cpu_seconds'].sum() / 60:.1f}",
            "median seconds": f"{table['seconds'].median():.1f}",
            "dropped restarts": int(table["dropped_restarts"].sum()),
            "device": ", ".join(table["device"].unique()),
        }
        for name, table in tables.items()
    )
