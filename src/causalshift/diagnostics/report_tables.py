"""All tables behind the report on an assessment, for the workflow and for `assess`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from causalshift.diagnostics.assessment import Assessment
from causalshift.diagnostics.interventions import InterventionProbe
from causalshift.diagnostics.known import KnownStructure
from causalshift.diagnostics.replicates import Study
from causalshift.diagnostics.shifts import compute_shifts
from causalshift.diagnostics.variance import Decompositions
from causalshift.preprocessing.report import PreprocessingReport


@dataclass(frozen=True)
class DataOrigin:
    """Where the data of a report come from.

    Attributes:
        source: The name of the data in the report and its figures.
        details: Further facts, such as the layer or the file's modification time.
        exclusion_reasons: For each column of the file that is not in x, the reason.
    """

    source: str
    details: list[str] = field(default_factory=list)
    exclusion_reasons: Mapping[str, str] = field(default_factory=dict)


def _number_duplicates(names: list[str]) -> list[str]:
    """Append " (2)", " (3)", … to repeated names, which an AnnData's variables may have."""
    counts = pd.Series(names).groupby(names).cumcount()
    return [f"{name} ({n + 1})" if n else name for name, n in zip(names, counts, strict=True)]


def _build_column_table(
    names: list[str], report: PreprocessingReport, origin: DataOrigin
) -> pd.DataFrame:
    """Return each column of the input, whether it is fitted, and how or why not."""
    count_indices, drop_reasons = set(report.count_columns), report.dropped_columns
    records = [
        (name, False, drop_reasons[index])
        if index in drop_reasons
        else (name, True, "counts" if index in count_indices else "measurements")
        for index, name in enumerate(names)
    ]
    records += [(name, False, reason) for name, reason in origin.exclusion_reasons.items()]
    return pd.DataFrame(records, columns=["column", "fitted", "treatment"])


def _build_metadata(
    assessment: Assessment, study: Study, origin: DataOrigin, known: KnownStructure
) -> dict[Any, Any]:
    model = assessment.model
    return {
        "source": origin.source,
        "source_details": origin.details,
        "verdict": assessment.verdict,
        "explanation": assessment.describe_verdict(),
        "caveats": assessment.list_caveats(),
        "next_steps": assessment.list_next_steps(),
        "by_convention": assessment.latents["latent"][model.by_convention].tolist(),
        "rows": study.input_row_count,
        "environments": len(model.environments),
        "known_variable_count": known.values.shape[1],
        "known_edge_count": None if known.graph is None else len(known.graph.edges),
        "info": model.info,
    }


def build_report_tables(
    assessment: Assessment, study: Study, origin: DataOrigin, known: KnownStructure
) -> dict[str, pd.DataFrame]:
    """Return the tables by the stems of their output files, with the verdict in their `attrs`.

    Args:
        assessment: The result of `compare_replicates`.
        study: Its data.
        origin: Their description.
        known: What to compare the fit with. It may be empty.
    """
    model, x, labels = assessment.model, study.x, study.env
    z, names = model.transform(x, labels), _number_duplicates(study.column_names)
    probe = InterventionProbe.sample(model, x, labels, z, names)
    effects = probe.compute_effects()
    decompositions = Decompositions.fit(study, model, z)
    matches = known.match_components(decompositions)
    corrupt_cells = model.preprocessing.corrupt_cells
    tables = {
        "trust": assessment.latents.copy(),
        "edges": assessment.edges.copy(),
        "strengths": assessment.strengths.copy(),
        "counts": assessment.counts.copy(),
        "targets": assessment.targets.copy(),
        "shifts": compute_shifts(model, z, labels),
        "effects": effects,
        "interventions": probe.compute_responses(effects),
        "variance": decompositions.build_table(model, labels),
        "known_latents": matches,
        "known_edges": known.compare_edges(matches, assessment.edges),
        "columns": _build_column_table(names, model.preprocessing, origin),
        "corrupt_cells": corrupt_cells.assign(
            row=corrupt_cells["row"] + 1, column=pd.Index(names)[corrupt_cells["column"]]
        ),
    }
    metadata = _build_metadata(assessment, study, origin, known)
    for table in tables.values():
        table.attrs = metadata
    return tables
