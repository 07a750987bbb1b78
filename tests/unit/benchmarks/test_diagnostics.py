"""The benchmark of the diagnostics, and its report."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from causalshift.benchmarks import diagnostics
from causalshift.benchmarks.diagnostics_report import format_diagnostics_report
from causalshift.data.synthetic import generate

OPTIONS = {"family": "additive", "environments": 6, "rows": 40}


@pytest.mark.slow
def test_report_counts_unrecovered_latents_with_stable_status():
    table = diagnostics.assess_case("tiny", {"latents": 2, "options": OPTIONS}, 0, effort=0.001)
    report = format_diagnostics_report(
        table.assign(
            truth=[0.5, 0.99], status=["stable", "unstable"], verdict="no guarantee", edges=1
        )
    )
    assert "seeds 0; effort 0.001." in report
    assert "| tiny | no guarantee: 1 | 1.0 | 1 (0.50 to 0.50) | 1 (0.99 to 0.99) | 0 |" in report
    assert "Of 1 latents below 0.9, 1 passed as stable. Of the other 1, 0 did." in report


def test_truth_column_is_in_order_of_estimated_latents(monkeypatch):
    true_z = generate(latents=3, mixing="smooth", seed=0, **OPTIONS).z[:, [1, 2, 0]]
    z = true_z + np.random.default_rng(0).normal(size=true_z.shape) * true_z.std(0) * [0, 0.2, 0.5]
    assessment = SimpleNamespace(
        model=SimpleNamespace(transform=lambda x, env: z),
        latents=pd.DataFrame({"latent": ["z1", "z2", "z3"]}),
        verdict="",
        edges=[],
    )
    monkeypatch.setattr(diagnostics, "assess_study", lambda *args, **kwargs: assessment)
    table = diagnostics.assess_case("tiny", {"latents": 3, "options": OPTIONS}, 0, effort=1)
    expected = pd.DataFrame(z).corrwith(pd.DataFrame(true_z))
    assert table["truth"].tolist() == pytest.approx(expected.tolist())
