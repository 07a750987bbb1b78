"""The training loop and its learning-rate schedule."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor, nn

from causalshift.optim.base import BatchedOptimizer
from causalshift.optim.checkpoint import Checkpointer
from causalshift.optim.early_stopping import EarlyStopping
from causalshift.optim.interleaving import yield_time_slice
from causalshift.optim.soap import SOAP, BatchedAdam
from causalshift.optim.tracing import trace_if_repeated
from causalshift.utils.parameters import collect_parameter_groups


@dataclass(frozen=True)
class Stage:
    """One run of the training loop.

    Attributes:
        name: Shown in the progress bar.
        step_count: The number of steps.
        learning_rate: The peak learning rate.
        use_soap: SOAP under `LearningRateSchedule`; or else plain Adam at a constant rate.
    """

    name: str
    step_count: int
    learning_rate: float
    use_soap: bool = True


@dataclass(frozen=True)
class LearningRateSchedule:
    """A linear warm-up, a plateau and a linear decay to zero."""

    warmup_steps: int = 20
    decay_slope: float = 1.5  # the decay takes the last 1 / decay_slope of a stage
    early_stop_decay_steps: int = 300

    def compute_multiplier(self, step: int, step_count: int, end_step: float) -> float:
        """Return the factor at `step` of `step_count`, if early stopping ends at `end_step`."""
        return min(
            1,
            (step + 1) / self.warmup_steps,
            self.decay_slope * (1 - step / step_count),
            (end_step - step) / self.early_stop_decay_steps,
        )


SCHEDULE = LearningRateSchedule()


def _build_step(
    optimizers: list[BatchedOptimizer], compute_loss: Callable[[], Tensor], step_count: int
) -> Callable[[int, float], None]:
    def accumulate_gradients() -> None:
        loss = compute_loss().sum()
        inputs = [tensor for optimizer in optimizers for tensor in optimizer.gradient_inputs]
        gradients = iter(torch.autograd.grad(loss, inputs, materialize_grads=True))
        for optimizer in optimizers:
            optimizer.accumulate_gradients(list(islice(gradients, len(optimizer.gradient_inputs))))

    def apply_updates() -> None:
        for optimizer in optimizers:
            optimizer.apply_update()

    device = optimizers[0].parameters[0].device
    run_backward = trace_if_repeated(accumulate_gradients, step_count, device)
    run_update = trace_if_repeated(apply_updates, step_count, device)

    def run_step(step: int, lr_multiplier: float) -> None:
        run_backward()
        for optimizer in optimizers:
            optimizer.prepare_step(step, lr_multiplier)
        run_update()

    return run_step


def train_model(
    model: nn.Module,
    compute_loss: Callable[[], Tensor],
    stage: Stage,
    *,
    extra_optimizer: BatchedOptimizer | None = None,
    early_stopping: EarlyStopping | None = None,
    checkpointer: Checkpointer | None = None,
) -> None:
    """Minimize a loss over the trainable parameters of `model`, in place.

    Args:
        model: Axis 0 of each of its parameters is the restart.
        compute_loss: Samples a batch and returns a loss per restart, shape (restart,). It is
            traced, so it must meet the constraints in `optim/tracing.py`.
        stage: The step count, learning rate and optimizer.
        extra_optimizer: Updates its own parameters, in place of Adam or SOAP.
        early_stopping: Once it triggers, the rate decays and training ends at the best state.
        checkpointer: Reports progress, and saves and restores the stage.
    """
    optimizers = [extra_optimizer] if extra_optimizer else []
    excluded = set(map(id, extra_optimizer.parameters if extra_optimizer else []))
    groups = [
        group for group in collect_parameter_groups(model) if id(group.parameter) not in excluded
    ]
    if groups:
        optimizers.append(BatchedAdam(groups, stage.learning_rate, stage.use_soap))
    run_step = _build_step(optimizers, compute_loss, stage.step_count)
    checkpointer = checkpointer or Checkpointer()
    model_state = list(model.state_dict().values())
    training_state = [tensor for optimizer in optimizers for tensor in optimizer.get_state()]
    training_state += early_stopping.get_state() if early_stopping else []
    with checkpointer.enter_stage(stage.name, model_state, training_state) as first_step:
        if first_step is None:
            return
        for step in range(first_step, stage.step_count):
            end_step = early_stopping.update_stop_step(step) if early_stopping else math.inf
            end_step += SCHEDULE.early_stop_decay_steps if stage.use_soap else 0
            if step >= end_step:
                break
            lr_multiplier = SCHEDULE.compute_multiplier(step, stage.step_count, end_step)
            run_step(step, lr_multiplier if stage.use_soap else 1)
            checkpointer.on_step_end(step + 1)
            if (step + 1) % SOAP.refresh_interval == 0:  # the next step would wait for the device
                yield_time_slice()
        if early_stopping:
            early_stopping.restore_best_state()
