"""Early stopping, as the training loop runs it."""

from unittest.mock import Mock

import pytest
import torch

from causalshift.optim.checkpoint import Checkpointer
from causalshift.optim.early_stopping import EARLY_STOPPING, EarlyStopping
from causalshift.optim.loop import Stage, train_model


def test_training_stops_once_validation_loss_stops_improving_and_restores_best_state():
    """`value` rises by 1 per validation interval toward 10. The validation optimum is 2."""
    model, on_step = torch.nn.ParameterDict({"value": torch.zeros(1, 1)}), Mock()
    interval = EARLY_STOPPING.validation_interval

    def compute_loss(target):
        return (model["value"][:, 0] - target).abs()

    early_stopping = EarlyStopping(model, lambda: compute_loss(2), column_count=1, step_count=5000)
    train_model(
        model,
        lambda: compute_loss(10),
        Stage("test", 5000, learning_rate=1 / interval, use_soap=False),
        early_stopping=early_stopping,
        checkpointer=Checkpointer(on_step),
    )
    assert on_step.call_count == (2 + EARLY_STOPPING.max_checks_without_improvement) * interval
    assert float(model["value"].detach()) == pytest.approx(2, abs=0.01)
    assert early_stopping.losses[:6].tolist() == pytest.approx([2, 1, 0, 1, 2, 3], abs=0.01)
    assert early_stopping.losses[6:].isnan().all()
