"""The diagnostics on slow series, runs of a hidden class, and preprocessed tables."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers.real_data import sample_slow_noise, sample_table
from scipy.stats import kstest, multivariate_normal

import causalshift
from causalshift.diagnostics.diversity import estimate_rank
from causalshift.diagnostics.likelihood import compute_log_likelihood
from causalshift.diagnostics.replicates import create_study
from causalshift.diagnostics.residuals import compute_ks_critical_values, estimate_dependence
from causalshift.diagnostics.thresholds import MAX_DEPENDENCE
from causalshift.errors import CorruptCellWarning
from causalshift.optim.sampling import create_validation_mask

QUICK = {"mechanism": "linear", "noise": "gaussian", "effort": 0.1, "progress": False}
ENV = np.arange(30).repeat(1000)


def shift_noise(noise, rng):
    return rng.uniform(-2, 2, (30, 4))[ENV] + rng.uniform(0.1, 3, (30, 4))[ENV] * noise


def test_slow_series_with_a_correct_model_pass():
    rng, mask = np.random.default_rng(100), create_validation_mask(ENV, None, 0)
    standard_noise = sample_slow_noise(rng, len(ENV), 4)
    noise = shift_noise(standard_noise, rng)
    critical_values = compute_ks_critical_values(noise, ENV, mask)
    assert critical_values == pytest.approx([1.63 / 53**0.5] * 4, rel=0.1)  # 1.76 rows per block
    assert (kstest(standard_noise[mask], "norm").statistic < critical_values).all()
    assert estimate_dependence(noise, ENV, mask).max() < MAX_DEPENDENCE
    assert estimate_rank(noise, ENV) == 8


def test_dependence_between_slow_series_is_found():
    noise = sample_slow_noise(np.random.default_rng(100), len(ENV), 3)
    noise[:, 1] += noise[:, 0]
    dependence = estimate_dependence(noise, ENV, create_validation_mask(ENV, None, 0))
    assert (dependence > MAX_DEPENDENCE).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("autocorrelation", "row_count"), [(0.98, 100), (0.98, 1000), (0.995, 400)]
)
def test_slow_series_without_shifts_have_rank_zero(autocorrelation, row_count):
    env = np.arange(30).repeat(row_count)
    noise = sample_slow_noise(np.random.default_rng(100), len(env), 4, autocorrelation)
    assert estimate_rank(noise, env) == 0


@pytest.mark.parametrize("is_sorted", [True, False])
def test_runs_of_a_hidden_class_keep_the_rank(is_sorted):
    rng = np.random.default_rng(100)
    classes = rng.integers(6, size=len(ENV))
    if is_sorted:
        classes = np.sort(classes.reshape(30, -1)).ravel()
    else:
        classes = classes[(rng.random(len(ENV)) < 1 / 200).cumsum()]
    noise = shift_noise(rng.normal(size=(len(ENV), 4)), rng) + rng.normal(0, 4, (6, 4))[classes]
    assert estimate_rank(noise, ENV) == 8


def test_sorted_classes_alone_have_rank_zero():
    rng = np.random.default_rng(100)
    classes = np.sort(rng.integers(6, size=(30, 1000))).ravel()
    assert estimate_rank(rng.normal(rng.normal(0, 4, (6, 4))[classes]), ENV) == 0


def test_likelihood_is_exact_for_an_oblique_linear_projection():
    rng = np.random.default_rng(100)
    x = rng.normal(size=(20_000, 4)) @ rng.normal(size=(4, 4))
    encoder, mask = rng.normal(size=(4, 2)), np.arange(len(x)) % 2 == 0
    decoder = np.linalg.lstsq(x @ encoder, x)[0]

    def compute_expected(values):
        return multivariate_normal(cov=np.cov(values.T)).logpdf(values[mask]).mean()

    log_det = np.linalg.slogdet(decoder @ decoder.T).logabsdet / 2
    model = SimpleNamespace(
        estimator=SimpleNamespace(
            decode=lambda z: torch.einsum("lc,rlen->rcen", torch.tensor(decoder).float(), z),
            compute_projection_log_det=lambda x: torch.full(x.shape[1:], log_det),
        ),
        compute_features=lambda x: x.astype(np.float32),
        transform=lambda x, _: x @ encoder,
        graph=np.zeros((2, 2)),
        info={"held_out": -compute_expected(x @ encoder)},
    )
    actual = compute_log_likelihood(model, x, np.zeros(len(x)), mask)
    assert actual == pytest.approx(compute_expected(x), abs=0.01)


def test_clock_does_not_shuffle_a_recording():
    x, env = sample_table()
    x = np.column_stack([x, np.arange(len(x))])
    assert np.array_equal(create_study(x, env, 4).x, x)
    sorted_x = x[np.lexsort([x[:, 0], env]), :4]
    assert not np.array_equal(create_study(sorted_x, env, 4).x, sorted_x)


@pytest.mark.slow
def test_assessment_of_a_table_with_irrelevant_columns_and_corrupt_cells():
    x, env = sample_table(4, latent_count=2, row_count=200)
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(x, 0.02), rng.normal(size=len(x)), env])
    x[3, 0], x[8, 4] = -999, np.nan
    x = np.ma.masked_invalid(x)
    with pytest.warns(CorruptCellWarning) as records:
        assessment = causalshift.assess(x, env, 2, repeats=1, counts=[1, 3, 5], **QUICK)
    model = assessment.model
    assert len(records) == 1
    assert list(model.preprocessing.dropped_columns) == [4, 5]
    assert assessment.latents["status"].tolist() == ["stable"] * 2
    one, two, three = assessment.counts["log_likelihood"]  # four columns cannot hold five latents
    assert two - one > 0.2
    assert abs(three - two) < 0.15
    sizes = assessment.tables["interventions"].groupby("column")["size"].max()
    assert (sizes > 0.5).tolist() == [True] * 4 + [False] * 2
