"""The tables of the tutorial."""

from helpers.downloads import copy_from_mirror

from causalshift import read_table
from causalshift.data.sachs import write_tables
from causalshift.data.tabular.edges import read_edges


def test_tables_have_published_conditions_and_graph(tmp_path):
    copy_from_mirror("sachs/", tmp_path)
    write_tables(tmp_path, tmp_path / "cells.csv", tmp_path / "edges.csv")
    table, edges = (
        read_table(tmp_path / "cells.csv", "condition"),
        read_edges(tmp_path / "edges.csv"),
    )
    assert table.x.shape == (7466, 11)
    assert len(set(table.env)) == 9
    assert [sum(table.env == label) for label in ("cd3_cd28", "u0126", "pma")] == [853, 799, 913]
    assert (len(edges), edges[1]) == (20, ("mek", "erk"))
    assert {name for edge in edges for name in edge} == set(table.columns)
