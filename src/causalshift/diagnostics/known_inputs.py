"""Validate `known_latents` and `known_graph`, before any fit.

The rule `own_ingest` imports this module, so it imports nothing of the assessment.
"""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from causalshift.data.tabular.edges import EDGE_COLUMNS
from causalshift.diagnostics.replicates import Study
from causalshift.observations import convert_to_dense

GRAPH_FORMAT_MESSAGE = (
    "known_graph must be a list of (parent, child) names, a networkx.DiGraph, or a square matrix "
    "with a row per column of known_latents"
)


def validate_known_inputs(
    study: Study, known_latents: Any, known_graph: Any
) -> tuple[pd.DataFrame, nx.DiGraph | None]:
    """Align the arguments of `assess` with the rows of `study`. Either may be None.

    Returns:
        The `values` and the `graph` of `KnownStructure`.

    Raises:
        ValueError: If one has the wrong shape or type, or the graph names an unknown variable.
    """
    values = None if known_latents is None else _validate_latents(known_latents, study)
    if known_graph is None:
        return pd.DataFrame(index=study.row_indices) if values is None else values, None
    graph = _validate_graph(known_graph, None if values is None else list(values))
    names = pd.Index(study.column_names) if values is None else values.columns
    if unknown_nodes := [node for node in graph if (names == node).sum() != 1]:
        scope = "the observations" if values is None else "known_latents"
        raise ValueError(
            f"known_graph names {unknown_nodes[0]!r}, but no unique column of {scope} does"
        )
    if values is None:
        indices = names.get_indexer_for(pd.Index(list(graph)))
        columns = convert_to_dense(study.inputs.x[:, indices])
        values = pd.DataFrame(columns, columns=list(graph))
        values = values.fillna(values.median())
    graph.add_nodes_from(values)
    return values, graph


def _validate_latents(known_latents: Any, study: Study) -> pd.DataFrame:
    try:
        values = pd.DataFrame(known_latents).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"known_latents must be a matrix of numbers: {error}") from None
    if len(values) != study.input_row_count:
        raise ValueError(
            f"known_latents has {len(values):,} rows, but x has {study.input_row_count:,}"
        )
    if not (is_finite := np.isfinite(values.to_numpy()).all(1)).all():
        raise ValueError(
            f"known_latents has a missing or infinite value in row {is_finite.argmin()}"
        )
    if isinstance(values.columns, pd.RangeIndex):
        values = values.rename(columns=lambda index: f"known{index + 1}")
    if (values := values.rename(columns=str)).columns.has_duplicates:
        raise ValueError("known_latents has several columns of the same name")
    return values.iloc[study.row_indices].reset_index(drop=True)


def _align_graph_frame(frame: pd.DataFrame, latent_names: list[Any] | None) -> pd.DataFrame:
    """Select the `EDGE_COLUMNS` of an edge list, or order an adjacency matrix by `latent_names`."""
    names = latent_names or []
    if set(frame.columns).isdisjoint(names):
        return frame[EDGE_COLUMNS] if set(EDGE_COLUMNS) <= set(frame.columns) else frame
    if len(frame) == frame.shape[1] and set(frame.index).isdisjoint(names):
        frame = frame.set_axis(frame.columns)  # unnamed rows have the order of the columns
    for labels in frame.index, frame.columns:
        if sorted(labels) != sorted(names):
            raise ValueError(
                f"known_graph has the labels {list(labels)}, but known_latents has {names}"
            )
    return frame.loc[names, names]


def _validate_graph(known_graph: Any, latent_names: list[Any] | None) -> nx.DiGraph:
    if isinstance(known_graph, nx.DiGraph):
        return nx.relabel_nodes(known_graph, str)
    if isinstance(known_graph, pd.DataFrame):
        known_graph = _align_graph_frame(known_graph.rename(index=str, columns=str), latent_names)
    try:
        array = np.asarray(known_graph)
    except ValueError:
        raise ValueError(GRAPH_FORMAT_MESSAGE) from None
    if array.shape == (0,) or (array.shape[1:] == (2,) and array.dtype.kind in "UO"):
        return nx.DiGraph([tuple(pair) for pair in array.astype(str).tolist()])
    if (
        not latent_names
        or array.dtype.kind not in "biuf"
        or array.shape != (len(latent_names),) * 2
    ):
        raise ValueError(GRAPH_FORMAT_MESSAGE)
    return nx.from_numpy_array(array != 0, create_using=nx.DiGraph, nodelist=latent_names)
