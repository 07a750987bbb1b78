"""`CausalShiftTransformer` within scikit-learn."""

import pickle

import anndata
import numpy as np
import pandas as pd
import pytest
from helpers.sample_data import ENV, FASTEST_OPTIONS, X, fit_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from causalshift import CausalShiftTransformer

FRAME = pd.DataFrame(X, columns=["a", "b", "c"], index=np.arange(len(X))[::-1])
OPTIONS = {"method": "vae", "recipe": "published", "effort": 0.001, "progress": False}
NAME_AND_OUTPUT_CHECKS = [
    estimator_checks.check_transformer_get_feature_names_out,
    estimator_checks.check_transformer_get_feature_names_out_pandas,
    estimator_checks.check_get_feature_names_out_error,
    estimator_checks.check_set_output_transform,
    estimator_checks.check_set_output_transform_pandas,
    estimator_checks.check_global_output_transform_pandas,
]


def create_transformer(latents=3, **options):
    return CausalShiftTransformer(latents, device="cpu", **OPTIONS | options)


@pytest.fixture
def allow_small_environments(monkeypatch):
    """The checks' data have classes of a few rows, which `fit` refuses."""
    monkeypatch.setattr("causalshift.validation.MIN_ROWS_PER_ENVIRONMENT", 2)


def test_cloned_pipeline_gives_frame_with_latents_of_fit():
    pipeline = make_pipeline(StandardScaler(), create_transformer(random_state=7))
    pipeline = clone(pipeline.set_output(transform="pandas"))
    z = pipeline.fit_transform(FRAME, ENV)
    assert z.columns.tolist() == ["z1", "z2", "z3"]
    assert_array_equal(z.index, FRAME.index)
    scaled = StandardScaler().fit_transform(X)
    assert_allclose(z, fit_model(scaled, seed=7, **OPTIONS).transform(scaled), atol=1e-5)
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).transform(FRAME), z)


def test_env_replaces_y_before_a_supervised_step():
    pipeline = make_pipeline(create_transformer(), LinearRegression())
    pipeline.fit(FRAME, X[:, 0], causalshifttransformer__env=ENV)
    assert pipeline[0].model_.environments == list("012345")
    assert_allclose(pipeline.predict(FRAME[["c", "a", "b"]]), pipeline.predict(FRAME))


def test_anndata_works_with_encoder_that_uses_env():
    adata = anndata.AnnData(FRAME.rename(index=str))
    adata.obs["site"] = ENV
    transformer = create_transformer(**FASTEST_OPTIONS)
    z = transformer.fit_transform(adata, "site")
    assert transformer.feature_names_in_.tolist() == ["a", "b", "c"]
    assert_allclose(transformer.transform(adata[:, ::-1], "site"), z, atol=1e-6)


def test_env_may_name_a_column_of_a_frame():
    transformer, frame = create_transformer(**FASTEST_OPTIONS), FRAME.assign(site=ENV)
    z = transformer.fit_transform(frame, "site")
    assert transformer.feature_names_in_.tolist() == ["a", "b", "c"]
    assert_allclose(z, transformer.model_.transform(X, ENV), atol=1e-6)


@pytest.mark.slow
@pytest.mark.usefixtures("allow_small_environments")
@estimator_checks.parametrize_with_checks([create_transformer(1)])
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.usefixtures("allow_small_environments")
@pytest.mark.parametrize("check", NAME_AND_OUTPUT_CHECKS)
def test_feature_name_and_output_check(check):
    check("CausalShiftTransformer", create_transformer(1))
