"""The comparison of a fit with known latents and a known graph."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from causalshift.diagnostics.known import KnownStructure
from causalshift.diagnostics.replicates import create_study
from causalshift.diagnostics.variance import Decompositions
from causalshift.experiments.jobs.user_ingest import ingest_table

ENV = np.arange(2).repeat(60)
X = np.random.default_rng(100).normal(ENV[:, None], size=(len(ENV), 5))
X = X[np.lexsort([X[:, 0], ENV])]  # sorted, so that the study shuffles the rows
FRAME = pd.DataFrame(X, columns=list("abcde"))


@pytest.fixture(scope="module")
def study():
    return create_study(FRAME, ENV, 2, progress=False)


def test_known_latents_follow_the_rows_of_the_study(study):
    assert not np.array_equal(study.x, X)
    known = KnownStructure.validate(study, X[:, :2], [[0, 1], [0, 0]])
    np.testing.assert_array_equal(known.values, study.x[:, :2])
    assert list(known.graph.edges) == [("known1", "known2")]


@pytest.mark.parametrize(
    "known_graph",
    [
        pd.DataFrame({"child": ["b"], "weight": [0.5], "parent": ["a"]}),
        pd.DataFrame({"child": ["b"], "parent": ["a"]}),
        pd.DataFrame([[0, 0], [0, 1]], index=["b", "a"], columns=["a", "b"]),
        pd.DataFrame([[0, 0], [1, 0]], columns=["b", "a"]),
        pd.DataFrame([[0, 1], [0, 0]]),
    ],
    ids=["weighted edges", "child first", "reordered rows", "unnamed rows", "unnamed"],
)
def test_frame_of_edges_is_read_by_its_labels(study, known_graph):
    known = KnownStructure.validate(study, FRAME[["a", "b"]], known_graph)
    assert list(known.graph.edges) == [("a", "b")]


def test_ingestion_rejects_unknown_name_in_graph(tmp_path):
    FRAME.assign(site=ENV).to_csv(path := tmp_path / "cells.csv", index=False)
    entry = {"file": str(path), "env": "site", "latents": 2, "known_graph": [["a", "f"]]}
    with pytest.raises(ValueError, match=r"cells\.csv: known_graph names 'f'"):
        ingest_table(entry, tmp_path / "data")


def test_edges_are_compared_through_matches_and_unmatched_variables(study):
    known = KnownStructure.validate(study, None, [("a", "e"), ("e", "b"), ("b", "c"), ("c", "d")])
    z = -study.x[:, [3, 2, 1, 0]]  # z1 is d, and z4 is a; e has no latent
    rows = np.arange(len(z))
    matches = known.match_components(Decompositions(rows, rows > 0, z, {"causalshift": z}))
    assert matches["known"].tolist() == list("abcd")
    assert matches["correlation"].tolist() == pytest.approx([1] * 4)
    edges = pd.DataFrame(
        [("z4", "z3", ""), ("z2", "z3", ""), ("z4", "z1", ""), ("z2", "z1", "only in other fits")],
        columns=["parent", "child", "status"],
    )
    outcomes = known.compare_edges(matches, edges).set_index(["parent", "child"])["outcome"]
    assert outcomes.to_dict() == {
        ("a", "b"): "found",
        ("b", "c"): "reversed",
        ("c", "d"): "missing",
        ("a", "d"): "extra",
    }


@pytest.mark.parametrize(
    ("known_latents", "known_graph", "message"),
    [
        (X[1:], None, "known_latents has 119 rows, but x has 120"),
        (FRAME.assign(a="text"), None, "known_latents must be a matrix of numbers"),
        (FRAME.assign(a=np.nan), None, "missing or infinite value in row 0"),
        (None, nx.DiGraph([("a", "A")]), "known_graph names 'A'"),
        (FRAME[["a"]], [("a", "b")], "no unique column of known_latents"),
        (None, np.eye(5), "known_graph must be a list"),
        (X, np.eye(4), "known_graph must be a list"),
        (FRAME[["a", "b"]], pd.DataFrame(np.eye(2), columns=["B", "a"]), "has the labels"),
    ],
    ids=range(8),
)
def test_invalid_arguments_raise(study, known_latents, known_graph, message):
    with pytest.raises(ValueError, match=message):
        KnownStructure.validate(study, known_latents, known_graph)
