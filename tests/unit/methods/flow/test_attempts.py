from types import SimpleNamespace

import pytest
import torch

from causalshift.errors import Diverged
from causalshift.methods.flow import attempts
from causalshift.methods.flow.model_selection import Attempt
from causalshift.methods.structure import compute_agreement


def run_attempts(monkeypatch, results, has_agreement=False, effort=1.0):
    """Return the selected score and the attempt count, for `results` of (solution, score).

    A score of 0 stands for Gaussian residuals.
    """
    solutions, remaining = torch.randn(5, 1, 2, 3, 100), iter(results)

    def select_model(trainer, mechanism, noise_family):
        if (result := next(remaining)) is None:
            raise Diverged("every restart diverged")
        prior = SimpleNamespace(basis=SimpleNamespace(name="linear"), noise_family="gamma")
        candidate = SimpleNamespace(z=solutions[result[0]], score=result[1], causal_prior=prior)
        return Attempt(candidate, has_agreement)

    monkeypatch.setattr(attempts, "select_model", select_model)
    monkeypatch.setattr(attempts, "_has_gaussian_residuals", lambda _, model: model.score == 0)
    monkeypatch.setattr(
        attempts, "score_candidates", lambda _, candidates: [model.score for model in candidates]
    )
    trainer = SimpleNamespace(
        structure=SimpleNamespace(encode_batch=lambda model, _: model.z, search_batch=None),
        context=SimpleNamespace(config=SimpleNamespace(effort=effort)),
    )
    candidate, attempt_count = attempts.select_best_attempt(trainer, "auto", "auto")
    return candidate.score, attempt_count


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([(0, 2), (0, 1)], (1, 2)),
        ([(0, 5), (1, 1), (1, 2)], (1, 3)),
        ([(0, 5), (1, 1), (0, 4), (2, 3)], (1, 4)),
        ([(0, 2), None, (0, 3)], (2, 3)),
        ([None, (0, 2), (0, 3)], (2, 3)),
        ([(0, 2), (1, 0)], (0, 2)),
    ],
    ids=[
        "confirmed",
        "replaced",
        "only the worse ones agree",
        "divergence",
        "first diverges",
        "Gaussian residuals",
    ],
)
def test_attempts_continue_until_the_best_is_confirmed(monkeypatch, results, expected):
    assert run_attempts(monkeypatch, results) == expected


def test_easy_data_and_low_effort_get_one_attempt(monkeypatch):
    assert run_attempts(monkeypatch, [(0, 2)], has_agreement=True) == (2, 1)
    assert run_attempts(monkeypatch, [(0, 2)], effort=0.3) == (2, 1)


def test_misfit_is_zero_by_chance_and_measures_correlation_and_distortion():
    noise = torch.randn(3, 40, 900)
    assert attempts.estimate_misfit(noise) == pytest.approx(0, abs=5e-4)
    correlated, distorted = noise.clone(), noise.clone()
    correlated[1] = 0.2 * noise[0] + 0.96**0.5 * noise[1]
    assert attempts.estimate_misfit(correlated) == pytest.approx(0.2**2 / 2 / 3, rel=0.15)
    distorted[1] += 0.2 * noise[0] ** 2
    assert attempts.estimate_misfit(distorted) > attempts.ATTEMPTS.max_misfit


def test_agreement_ignores_order_sign_scale_and_shift():
    z, other = torch.randn(2, 3, 4, 500)
    assert compute_agreement(torch.stack([z, other, 1 - 3 * z.flip(0)]), 0) == pytest.approx(1)
    assert compute_agreement(torch.stack([z, other, z]), 1) < 0.1
