"""Compare a fit with the latents or the graph that the user already knows. No fit receives them."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any, Self

import networkx as nx
import pandas as pd
from scipy.optimize import linear_sum_assignment

from causalshift.diagnostics.known_inputs import validate_known_inputs
from causalshift.diagnostics.replicates import Study
from causalshift.diagnostics.thresholds import OWN_COMPONENTS, STATUS_REPLICATES_ONLY
from causalshift.diagnostics.variance import Decompositions
from causalshift.metrics.latents import compute_correlation_matrix

MATCH_COLUMNS = ["method", "known", "component", "correlation"]
EDGE_COLUMNS = ["parent", "child", "parent_latent", "child_latent", "outcome"]


@dataclass(frozen=True, eq=False)
class KnownStructure:
    """Validated `known_latents` and `known_graph`.

    Attributes:
        values: A column per known variable, and a row per row of the study. Without
            `known_latents`, the variables are the observed columns that the graph names.
        graph: Its nodes are the columns of `values`. None if only latents are known.
    """

    values: pd.DataFrame
    graph: nx.DiGraph | None

    @classmethod
    def validate(cls, study: Study, known_latents: Any, known_graph: Any) -> Self:
        """Wrap the result of `validate_known_inputs`, which takes the same arguments."""
        return cls(*validate_known_inputs(study, known_latents, known_graph))

    def match_components(self, decompositions: Decompositions) -> pd.DataFrame:
        """Assign each method's components one-to-one to the known variables, by correlation."""
        values, records = self.values.to_numpy()[decompositions.rows], []
        for method, components in decompositions.components.items() if values.size else ():
            correlations = compute_correlation_matrix(values, components).clip(max=1)
            names = decompositions.list_names(method)
            for known, index in zip(*linear_sum_assignment(-correlations), strict=True):
                record = self.values.columns[known], names[index], correlations[known, index]
                records.append((method, *record))
        return pd.DataFrame(records, columns=MATCH_COLUMNS)

    def compare_edges(self, matches: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
        """Compare `Assessment.edges` with the known graph, among the variables in `matches`.

        A known path through unmatched variables counts as an edge.

        Returns:
            A row per known edge, whose `outcome` is "found", "reversed" or "missing", and one per
            "extra" edge of the fit.
        """
        if self.graph is None:
            return pd.DataFrame([], columns=EDGE_COLUMNS)
        matches = matches[matches["method"] == OWN_COMPONENTS]
        latents = dict(zip(matches["known"], matches["component"], strict=True))
        edges = edges[edges["status"] != STATUS_REPLICATES_ONLY]
        fitted_edges = set(zip(edges["parent"], edges["child"], strict=True))
        known_edges, records = _project_edges(self.graph, set(latents)), []
        for parent, child in permutations(latents, 2):
            pair = latents[parent], latents[child]
            if (parent, child) in known_edges:
                outcome = "reversed" if pair[::-1] in fitted_edges else "missing"
                records.append((parent, child, *pair, "found" if pair in fitted_edges else outcome))
            elif pair in fitted_edges and (child, parent) not in known_edges:
                records.append((parent, child, *pair, "extra"))
        return pd.DataFrame(records, columns=EDGE_COLUMNS)


def _project_edges(graph: nx.DiGraph, nodes: set[str]) -> set[tuple[str, str]]:
    """Return the pairs of `nodes` that a path joins without passing through another of them."""
    return {
        (parent, child)
        for parent in nodes
        for child in nodes
        & nx.descendants(nx.restricted_view(graph, [], graph.out_edges(nodes - {parent})), parent)
    }
