"""Render `results.md`: the mean scores of every experiment, and what produced them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from causalshift.evaluation.tables import ESTIMATOR_KEY_COLUMNS, RUN_KEY_COLUMNS
from causalshift.reporting.descriptions import (
    ANATOMY_NOTE,
    describe_data,
    describe_provenance,
    join_names,
)
from causalshift.reporting.markdown.benchmark_cells import SCORE_HEADER, format_score_cells
from causalshift.reporting.markdown.formatting import format_markdown_table, join_markdown_blocks
from causalshift.reporting.markdown.motion import format_motion_summary

INTRODUCTION = (
    "Generated from score tables by `snakemake results/results.md`, or by `make verdicts` from "
    "those that `make reference` stores. CPU seconds are means per fit. MTLnet and UI-PRMD are "
    "[substitutes](data.md) for the papers' fMRI and motion data. "
    "[concepts.md](concepts.md#scores) defines the scores, [verdicts.md](verdicts.md) judges the "
    "papers' claims, and [performance.md](performance.md) has further timings. `flow` is this "
    "project's estimator, and `contrastive_crl` is [our implementation]"
    "(benchmarking.md#the-perturbation-benchmark) of a rival. "
    "Training was tuned on seeds from 100, and on the single data sets "
    "MTLnet, UI-PRMD and SuaVE. These choices were made with reported seeds in view: the handling "
    "of references, the published recipe's step limit, the tails of Gamma and Beta noise, the "
    "order of linear Gaussian models, and `flow`'s rollback, repeated attempts, use of principal "
    "components, projection of images and batch size on time series."
)
REPORTED_LIBRARIES = "Python", "torch", "numpy", "scipy"
BASELINE_PHRASES = {
    "mpc_observations": "the observations have MPC {:.3f}",
    "mpc_ica": "PCA with linear ICA has MPC {:.3f}",
    "mpc_noises": "the true noises have MPC {:.3f}",
    "shd_empty": "the empty graph has SHD {:.1f}",
}


def render_results_markdown(
    tables: Mapping[str, pd.DataFrame],
    benchmarks: Iterable[str],
    titles: Mapping[str, str],
    missing_experiments: Sequence[str],
) -> str:
    """Render the results of a whole run.

    Args:
        tables: Score tables by experiment name.
        benchmarks: Markdown documents, each of which becomes a section.
        titles: The heading of each experiment that no document of `benchmarks` covers.
        missing_experiments: The experiments that have no score table.

    Returns:
        The document.
    """
    fits = pd.concat(tables.values()).drop_duplicates([*RUN_KEY_COLUMNS, "seed"])
    blocks = ["# Results", INTRODUCTION, *_format_run(tables, fits, missing_experiments)]
    for name, title in titles.items():
        blocks += [f"## {title}", describe_provenance(tables[name])]
        for _, dataset_fits in tables[name].groupby("description", sort=False):
            if "locality" in dataset_fits:  # motion has no ground truth
                blocks += [describe_data(dataset_fits), format_motion_summary(dataset_fits)]
            else:
                blocks += _format_scores(dataset_fits)
    blocks += [re.sub(r"^#", "##", text.strip(), flags=re.MULTILINE) for text in benchmarks]
    return join_markdown_blocks([*blocks, *_format_convergence(fits)])


def _format_run(
    tables: Mapping[str, pd.DataFrame], fits: pd.DataFrame, missing_experiments: Sequence[str]
) -> list[str]:
    versions = {
        ", ".join(f"{name} {json.loads(text)[name]}" for name in REPORTED_LIBRARIES)
        for text in fits["versions"].dropna()
    }
    hashes = fits.groupby("code_hash", sort=False)["method"].unique()
    rows = [
        [name, len(table), table["seed"].nunique(), f"{table['cpu_seconds'].sum() / 3600:.2f}"]
        for name, table in {**tables, "all, shared fits once": fits}.items()
    ]
    return [
        "## The run",
        f"Hardware: {', '.join(fits['hardware'].dropna().unique())}; one thread per fit. "
        f"Software: {'; '.join(sorted(versions))}. Code hashes: "
        f"{'; '.join(f'`{value}` ({", ".join(methods)})' for value, methods in hashes.items())}.",
        format_markdown_table(["experiment", "fits", "seeds", "CPU hours"], rows),
        f"**Not in this run:** {', '.join(missing_experiments)}." if missing_experiments else "",
    ]


def _format_scores(fits: pd.DataFrame) -> list[str]:
    """Return a paragraph and a table for the `fits` of one kind of data with a ground truth."""
    baselines = fits.reindex(columns=list(BASELINE_PHRASES)).mean().dropna()
    phrases = [BASELINE_PHRASES[str(name)].format(value) for name, value in baselines.items()]
    runs = [run for _, run in fits.groupby(["data", *ESTIMATOR_KEY_COLUMNS], sort=False)]
    header, rows = SCORE_HEADER, [format_score_cells(run) for run in runs]
    if fits["breaks_iv"].any():
        prefix = "rank " if fits["correlation"].iloc[0] == "rank" else ""
        header = ["violates (iv)", *header, f"{prefix}correlation of each latent"]
        rows = [_add_violation_cells(run, cells) for run, cells in zip(runs, rows, strict=True)]
    paragraph = (
        f"Data: {fits['description'].iloc[0]}. Latents: "
        f"{join_names(map(str, fits['latents'].unique()))}. Mixing: "
        f"{join_names(fits['mixing'].unique())}. On average, {join_names(phrases)}."
    )
    if fits["anatomical"].any():  # SHD alone does not show that an estimated graph is empty
        paragraph += f" {ANATOMY_NOTE}"
        header = [*header, "edges"]
        rows = [[*row, f"{run['edges'].mean():.1f}"] for run, row in zip(runs, rows, strict=True)]
    return [paragraph, format_markdown_table(header, rows)]


def _add_violation_cells(run: pd.DataFrame, cells: list[str]) -> list[str]:
    """Return the latent that violates (iv), `cells`, and the correlations with its own in bold."""
    latent_number = run["breaks_iv"].iloc[0]
    correlations = " ".join(
        f"**{value:.2f}**" if number == latent_number else f"{value:.2f}"
        for number, value in enumerate(np.mean(run["correlations"].tolist(), 0), 1)
    )
    return [f"z{latent_number}" if latent_number else "none", *cells, correlations]


def _format_convergence(fits: pd.DataFrame) -> list[str]:
    if (published := fits[fits["validation_steps"].notna()]).empty:
        return []
    step_counts = published["validation_steps"].map(max)
    rows = [
        [
            f"`{method}`",
            len(group),
            f"{group['step_count'].median():.0f} ({group['step_count'].max()})",
            group["converged"].sum(),
        ]
        for method, group in published.assign(step_count=step_counts).groupby("method", sort=False)
    ]
    return [
        "## Convergence of the published recipe",
        "Each fit trains until [its validation loss levels off](methods.md#the-published-recipe), "
        "or up to a limit. `figures/convergence.pdf` has the curves.",
        format_markdown_table(
            ["method", "fits", "last evaluated step: median (most)", "stopped before the limit"],
            rows,
        ),
    ]
