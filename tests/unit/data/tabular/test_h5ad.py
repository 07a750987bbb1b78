"""`read_table` on AnnData files, and the annotated copy."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from causalshift import read_table
from causalshift.data.tabular import h5ad

COUNTS = np.array([[0, 3, 1], [2, 0, 0], [0, 0, 5], [1, 1, 0]], dtype="f4")
GENES = ["ID", "NO", "Id"]  # never identifiers, and distinct


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    annotations = {"guide": pd.Categorical(["NA", "01", "NA", "01"]), "score": [0.5, 1, 2, 4]}
    data = anndata.AnnData(
        np.log1p(COUNTS), pd.DataFrame(annotations, list("abcd")), pd.DataFrame(index=GENES)
    )
    data.layers["counts"] = scipy.sparse.csc_matrix(COUNTS)
    data.raw = anndata.AnnData(2 * COUNTS[:, :2], data.obs, pd.DataFrame(index=["u", "v"]))
    data.obsm["X_pca"] = COUNTS[:, :2]
    data.write_h5ad(path := tmp_path_factory.mktemp("anndata") / "cells.h5ad")
    return path


def test_layer_selects_matrix_and_sparse_data_stay_sparse(path):
    assert_array_equal(read_table(path, "guide").x, np.log1p(COUNTS))
    assert_array_equal(read_table(path, "guide", layer="X").x, np.log1p(COUNTS))
    assert read_table(path, "guide", layer="raw").columns == ["u", "v"]
    table = read_table(path, "guide", layer="counts", known_latents=["score"])
    assert_array_equal(table.x.toarray(), COUNTS)
    assert (table.columns, table.env.tolist()) == (GENES, ["NA", "01", "NA", "01"])
    assert table.identifiers["obs_name"].tolist() == list("abcd")
    assert table.known_latents["score"].tolist() == [0.5, 1, 2, 4]
    selected = read_table(path, "guide", layer="counts", columns=["Id", "ID"])
    assert_array_equal(selected.x.toarray(), COUNTS[:, [2, 0]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "spliced"}, "no layer named spliced. Its layers are: raw, counts"),
        ({"env": "batch"}, "no column named batch, among obs_name, guide, score"),
        ({"columns": ["id"]}, "no variable named id"),
        ({"sheet": "a"}, "sheet is 'a', but only a workbook has sheets"),
    ],
)
def test_errors_name_file_and_cause(path, options, message):
    with pytest.raises(ValueError, match=f"cells.h5ad: {message}"):
        read_table(path, **{"env": "guide"} | options)


def test_size_limit_counts_stored_values(path, monkeypatch):
    monkeypatch.setattr(h5ad, "MAX_STORED_VALUE_COUNT", np.count_nonzero(COUNTS))
    assert read_table(path, "guide", layer="counts").x.shape == COUNTS.shape
    with pytest.raises(ValueError, match="4 rows by 3 columns with 12 stored values"):
        read_table(path, "guide")


def test_annotated_copy_retains_content_and_leaves_input_unchanged(path, tmp_path):
    original_bytes = path.read_bytes()
    h5ad.write_annotated_copy(path, tmp_path / "out.h5ad", "key", -COUNTS, {"verdict": "text"})
    data = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert_array_equal(data.obsm["X_key"], -COUNTS)
    assert_array_equal(data.layers["counts"].toarray(), COUNTS)
    assert (set(data.obsm), data.uns["key"]) == ({"X_pca", "X_key"}, {"verdict": "text"})
    assert path.read_bytes() == original_bytes
