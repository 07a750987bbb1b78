"""The comparison of the published recipe with alternative settings."""

import pytest

from causalshift.benchmarks.calibration import Case, fit_case, list_cases

DATA = {"source": "synthetic", "family": "additive", "latents": 2, "mixing": "smooth", "rows": 30}


@pytest.mark.parametrize(
    "changes", [{"l1_weight": 100}, {"kl_weight": 100}, next(list_cases("suave")).changes], ids=str
)
def test_each_kind_of_change_alters_the_fit(changes):
    default_mpc, changed_mpc = (
        fit_case(Case(DATA, "linear", "gaussian", case_changes), 0, 0.001, "")[0]
        for case_changes in ({}, changes)
    )
    assert 0 < changed_mpc != default_mpc
