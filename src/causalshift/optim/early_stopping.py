"""Stop a stage once its validation loss no longer improves."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from causalshift.utils.rng import fork_seeded_rng


@dataclass(frozen=True)
class EarlyStoppingHyperparameters:
    """When `EarlyStopping` evaluates, and when it triggers."""

    validation_interval: int = 100  # steps
    max_checks_without_improvement: int = 3
    min_delta: float = 0.01  # nats per value of x


EARLY_STOPPING = EarlyStoppingHyperparameters()


class EarlyStopping:
    """Tracks the validation loss of a model's best restart, and keeps the best state.

    Args:
        model: The model in training.
        compute_validation_loss: Returns nats per row, shape (restart,).
        column_count: The number of values in a row of x.
        step_count: The length of the stage.
        options: When to evaluate, and when to trigger.

    Attributes:
        losses: The validation loss at every multiple of the interval, or NaN if not reached.
    """

    def __init__(
        self,
        model: nn.Module,
        compute_validation_loss: Callable[[], Tensor],
        column_count: int,
        step_count: int,
        options: EarlyStoppingHyperparameters = EARLY_STOPPING,
    ) -> None:
        self.compute_validation_loss, self.options = compute_validation_loss, options
        self.min_delta = options.min_delta * column_count
        self.current_state = list(model.state_dict().values())
        self.best_state = [tensor.clone() for tensor in self.current_state]
        # Tensors, so that a checkpoint holds them.
        counters = torch.tensor([torch.inf, 0, torch.inf]).double()
        self.best_loss, self.checks_without_improvement, self.stop_step = counters
        self.losses = torch.full((1 + step_count // options.validation_interval,), torch.nan)
        self.losses[0] = self._check_validation_loss()

    def get_state(self) -> list[Tensor]:
        """Return the tensors that a checkpoint must save and restore."""
        counters = [self.best_loss, self.checks_without_improvement, self.stop_step]
        return [*counters, self.losses, *self.best_state]

    @torch.no_grad()
    def _check_validation_loss(self) -> float:
        with fork_seeded_rng(0, self.current_state[0].device):  # the same posterior samples
            loss = float(self.compute_validation_loss().nan_to_num(torch.inf).min())
        has_improved = loss < self.best_loss - self.min_delta
        count = self.checks_without_improvement
        count.fill_(0 if has_improved else count + 1)
        if loss < self.best_loss:
            self.best_loss.fill_(loss)
            torch._foreach_copy_(self.best_state, self.current_state)
        return loss

    def update_stop_step(self, step: int) -> float:
        """Validate if due at `step`. Return the step at which stopping triggered, or `inf`."""
        index, remainder = divmod(step, self.options.validation_interval)
        if step and not remainder:
            self.losses[index] = self._check_validation_loss()
            if self.checks_without_improvement >= self.options.max_checks_without_improvement:
                self.stop_step.clamp_(max=step)
        return float(self.stop_step)

    def restore_best_state(self) -> None:
        """Validate once more, and load the best state into the model."""
        self._check_validation_loss()
        torch._foreach_copy_(self.current_state, self.best_state)
