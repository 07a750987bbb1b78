"""The data and the names of the fits behind an assessment."""

import numpy as np
from helpers.sample_data import generate_noisy_chain

from causalshift.diagnostics.replicate_names import list_replicate_names, parse_latent_count
from causalshift.diagnostics.replicates import create_study


def test_rows_sorted_by_column_are_shuffled_within_environments():
    x, env = generate_noisy_chain()
    assert np.array_equal(create_study(x, env, 2).x, x)
    order = x[:, 0].argsort()
    study = create_study(x[order], env[order], 2)
    assert study.env.tolist() == env[order].tolist()
    column = study.x[study.env == "3", 0]
    assert sorted(column) == sorted(x[env == "3", 0])
    assert abs(np.corrcoef(column, range(len(column)))[0, 1]) < 0.2


def test_replicates_do_not_duplicate_main_fit():
    expected = ["main", "restart-1", "resample-1", "latents-2", "latents-3"]
    assert list_replicate_names(1, 1) == expected


def test_automatic_latent_count_has_relative_replicates():
    names = list_replicate_names("auto", repeat_count=1)
    assert [parse_latent_count(name, 4) for name in names] == [None, None, None, 3, 2, 5, 6]
    study = create_study(*generate_noisy_chain(), 1)
    assert study.fit_replicate("fewer-1") is None
    assert study.fit_replicate("latents-1") is None  # the main fit has that count
