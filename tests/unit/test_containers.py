"""Data frames and AnnData in `fit` and `Model`, and the types that are refused."""

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers.sample_data import ENV, FASTEST_OPTIONS, X, fit_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_matrix, csr_matrix

import causalshift
from causalshift.errors import UnsupportedTypeError
from causalshift.validation import prepare_inputs

FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def create_anndata():
    return anndata.AnnData(
        np.tanh(X),
        obs=pd.DataFrame({"site": pd.Categorical(ENV)}, index=list(map(str, range(len(X))))),
        var=pd.DataFrame(index=["a", "b", "c"]),
        layers={"measured": csr_matrix(X)},
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A saved and loaded `flow` model of the layer "measured", which holds `X`."""
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    options = {"mechanism": "linear", "noise": "gaussian", "effort": 0.001}
    fit_model(create_anndata(), "site", layer="measured", **options).save(path)
    return causalshift.load(path)


@pytest.mark.parametrize(
    "x",
    [
        FRAME[["c", "a", "b"]],
        FRAME.assign(note="text")[["note", "b", "c", "a"]],
        pa.table(FRAME[["c", "a", "b"]]),
        pd.DataFrame(X),
        create_anndata(),
        create_anndata()[:, ["b", "c", "a"]],
        csc_matrix(X),
    ],
    ids=["reordered", "extra", "arrow", "unnamed", "anndata", "anndata-reordered", "sparse"],
)
def test_every_container_gives_latents_of_array(model, x):
    assert model.column_names == ["a", "b", "c"]
    assert_allclose(model.transform(x), model.transform(X), atol=1e-6)


def test_outputs_have_column_order_of_input(model):
    reordered = FRAME[["c", "a", "b"]]
    assert_allclose(model.reconstruct(reordered), model.reconstruct(X)[:, [2, 0, 1]], atol=1e-6)
    expected = model.intervene(X, ENV, {0: 1.0})[:, [2, 0, 1]]
    actual = model.intervene(reordered.assign(site=ENV), "site", {0: 1.0})
    assert_allclose(actual, expected, atol=1e-6)


def test_missing_and_repeated_columns_are_named(model):
    with pytest.raises(ValueError, match="lacks 2 of the 3 columns of the fit: 'a', 'c'"):
        model.transform(FRAME.rename(columns={"a": "A", "c": "C"}))
    with pytest.raises(ValueError, match="not unique: 'b'"):
        model.transform(FRAME[["a", "b", "b", "c"]])


def test_layer_can_be_overridden_and_must_exist(model):
    adata = create_anndata()
    assert_array_equal(model.transform(adata, layer="X"), model.transform(np.tanh(X)))
    del adata.layers["measured"]
    with pytest.raises(ValueError, match="x has no layer 'measured'"):
        model.transform(adata)


def test_backed_anndata_is_read(tmp_path):
    adata = create_anndata()
    adata.X = csr_matrix(X)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    assert_array_equal(prepare_inputs(backed, "site", 3).x, X)


def test_env_is_optional_only_if_encoder_ignores_it(model):
    assert not model.requires_env
    assert_array_equal(model.transform(X, ENV + 100), model.transform(X))
    with pytest.raises(ValueError, match="env names '100'"):
        model.intervene(X, ENV + 100, {0: 1.0})
    with pytest.raises(ValueError, match="env has 359 labels"):
        model.transform(X, ENV[1:])
    linear_model = fit_model(**FASTEST_OPTIONS)
    with pytest.raises(ValueError, match="env is required: method 'linear'"):
        linear_model.transform(X)
    reordered = pd.DataFrame(X)[[2, 0, 1]]  # the default labels are positions
    assert_allclose(linear_model.transform(reordered, ENV), linear_model.transform(X, ENV))


def test_integer_names_are_aligned_with_default_labels():
    frame = pd.DataFrame(X)
    model = fit_model(frame[[2, 0, 1]], **FASTEST_OPTIONS)
    assert_allclose(model.transform(frame, ENV), model.transform(X[:, [2, 0, 1]], ENV))


def test_env_column_is_never_read_as_an_observation():
    frame = pd.DataFrame(X).assign(site=ENV)
    for model in fit_model(frame, "site", **FASTEST_OPTIONS), fit_model(**FASTEST_OPTIONS):
        assert_allclose(model.transform(frame, "site"), model.transform(X, ENV))
        with pytest.raises(ValueError, match=r"lacks 1 of the 3 columns|x has 2 columns"):
            model.transform(frame[[0, 1, "site"]], "site")


@pytest.mark.parametrize("convert", [np.asarray, csr_matrix])
def test_raw_layer_has_its_own_variables(model, tmp_path, convert):
    adata = create_anndata()
    adata.raw = anndata.AnnData(convert(X[:, ::-1].copy()), var=pd.DataFrame(index=list("cba")))
    adata[:, :1].write_h5ad(tmp_path / "cells.h5ad")
    for x in adata[:, :1], anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"):
        assert_allclose(model.transform(x, layer="raw"), model.transform(X), atol=1e-6)
        assert prepare_inputs(x, "site", 3, layer="raw").column_names == list("cba")


@pytest.mark.parametrize("gene_count", [30, 100])  # the second is reduced to principal components
def test_model_of_counts_refuses_normalized_anndata(gene_count):
    rng = np.random.default_rng(100)
    counts = rng.poisson(np.exp(1 + np.tanh(X) @ rng.normal(0, 0.5, (3, gene_count))))
    adata = anndata.AnnData(csr_matrix(counts, dtype="f4"))
    adata.layers["counts"] = adata.X.copy()
    model = fit_model(adata, **FASTEST_OPTIONS)
    adata.X = adata.X.log1p()
    with pytest.raises(ValueError, match="the fit had counts, but layer 'X' of x has non-integer"):
        model.transform(adata, ENV)
    z = model.transform(adata, ENV, layer="counts")
    assert_allclose(z, model.transform(counts, ENV), atol=1e-5)


def test_label_columns_of_frame_are_not_observations():
    inputs = prepare_inputs(FRAME.assign(site=ENV, day=np.arange(360) % 7), "site", 3, groups="day")
    assert inputs.column_names == ["a", "b", "c"]
    assert_array_equal(inputs.env, ENV)
    assert_array_equal(inputs.groups, np.arange(360) % 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": create_anndata(), "env": "batch"}, "x.obs has no such column. Its columns: 'site'"),
        ({"x": create_anndata(), "layer": "counts"}, "one of x.layers: 'measured'"),
        ({"layer": "counts"}, "x is ndarray, not an AnnData"),
        ({"x": FRAME.assign(note="text", day=pd.Timestamp(0))}, "do not: 'note', 'day'"),
        ({"x": FRAME.astype("Float64").mask(X[7, 1] == FRAME)}, "row 7, column 'b'"),
    ],
)
def test_invalid_container_raises_specific_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_model(**arguments)


class UnreadableSequence:
    def __len__(self):
        return 360

    def __getitem__(self, index):
        raise AssertionError("a value was read")


@pytest.mark.parametrize(
    "x", ["cells.csv", {"a": X}, iter(X), None, UnreadableSequence()], ids=type
)
def test_other_types_are_refused_unread(model, x):
    for function in fit_model, model.transform:
        with pytest.raises(UnsupportedTypeError, match=f"not {type(x).__name__}$"):
            function(x)
