"""Sparse and very wide matrices, which are reduced to their principal components."""

import tracemalloc

import numpy as np
import pytest
from helpers.sample_data import FASTEST_OPTIONS, fit_model, generate_chain
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import causalshift
from causalshift.benchmarks.sparse_counts import sample_sparse_counts
from causalshift.preprocessing import hyperparameters
from causalshift.validation import prepare_inputs

Z, ENV = generate_chain(row_count=200)
COUNTS = sample_sparse_counts(Z, 4000, 1.0, np.random.default_rng(0))
SMALL_REDUCTION = hyperparameters.ReductionHyperparameters(10, sample_shape=(500, 100))


def compute_r2(features):
    design = np.column_stack([features, np.ones(len(features))])
    return 1 - (Z - design @ np.linalg.lstsq(design, Z)[0]).var(0) / Z.var(0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    fit_model(COUNTS, ENV, **FASTEST_OPTIONS).save(path)
    return causalshift.load(path)


def test_components_span_latents_without_dense_copy(model, monkeypatch):
    monkeypatch.setattr(hyperparameters, "MAX_BLOCK_VALUE_COUNT", 2**15)
    monkeypatch.setattr("causalshift.preprocessing.reduction.REDUCTION", SMALL_REDUCTION)
    tracemalloc.start()
    inputs = prepare_inputs(COUNTS, ENV, 3)
    model.transform(COUNTS, ENV)
    peak_byte_count = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_byte_count < 2 * np.prod(COUNTS.shape)  # half of a float32 array
    assert compute_r2(inputs.model_x).min() > 0.85
    assert inputs.preprocessor.report.summarize()["library_normalized"]


def test_only_components_above_noise_are_kept():
    rng = np.random.default_rng(0)
    signal = Z @ rng.normal(size=(3, 300))
    x = 1e3 + signal / signal.std(0) + rng.normal(size=signal.shape)
    inputs = prepare_inputs(csr_array(x), ENV, 1)
    assert inputs.preprocessor.report.count_columns == []
    assert inputs.preprocessor.report.component_count == 3
    assert compute_r2(inputs.model_x).min() > 0.95


def test_dense_array_beyond_column_limit_is_reduced(monkeypatch):
    monkeypatch.setattr("causalshift.validation.MAX_COLUMN_COUNT", 100)
    x = COUNTS[:, :200]
    rows = np.flatnonzero(x.sum(1))
    expected = prepare_inputs(x[rows], ENV[rows], 3).model_x
    assert_allclose(prepare_inputs(x[rows].toarray(), ENV[rows], 3).model_x, expected, atol=1e-4)


def test_latents_depend_on_neither_storage_nor_depth(model):
    x, env = COUNTS[::50], ENV[::50]
    expected = model.transform(x, env)
    for variant in x.toarray(), x.tocoo(), 3 * x, x.astype(np.uint16):
        assert_allclose(model.transform(variant, env), expected, atol=1e-4)


def test_outputs_are_counts_with_row_totals_of_input(model):
    x, env = COUNTS[::50], ENV[::50]
    reconstruction = model.reconstruct(x, env)
    assert reconstruction.min() >= 0
    assert_allclose(reconstruction.sum(1), x.sum(1), rtol=1e-5)
    unchanged = model.intervene(x, env, {0: model.transform(x, env)[:, 0]})
    assert_allclose(unchanged, x.toarray(), atol=1e-3)


def test_changed_components_move_counts_towards_them(model):
    reducer = model.preprocessor.reducer
    components = reducer.transform(x := COUNTS[::8])
    changes = np.zeros(components.shape)
    changes[:, 0] = components[:, 0].std() / 2
    changed = reducer.apply_changes(changes, components, x)
    assert changed.min() >= 0
    mean_changes = (reducer.transform(csr_array(changed)) - components).mean(0)
    assert_allclose(mean_changes[0], changes[0, 0], rtol=0.3)


def test_rows_without_counts_are_excluded(model):
    x = csr_array(COUNTS[:, :300] * (np.arange(len(ENV)) != 5)[:, None])
    inputs = prepare_inputs(x, ENV, 3)
    assert_array_equal(inputs.preprocessor.report.excluded_rows, np.flatnonzero(x.sum(1) == 0))
    assert np.isfinite(model.transform(0 * COUNTS[:2], ENV[:2])).all()
    with pytest.raises(ValueError, match="'2' has 0 rows that are not empty"):
        prepare_inputs(x * (ENV != 2)[:, None], ENV, 3)


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "infinite value in row 7, column 9"), (-999, "-999 in row 7, column 9")],
)
def test_missing_value_is_located(value, message):
    x = COUNTS[:, :100].tolil()
    x[7, 9] = value
    with pytest.raises(ValueError, match=message):
        prepare_inputs(x, ENV, 3)
