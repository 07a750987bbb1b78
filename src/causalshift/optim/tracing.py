"""Record a function's tensor operations once, and replay them on fixed memory.

A training step is about 300 small operations under twice as many views, modules and autograd
nodes. A trace keeps only the arithmetic. It calls the same kernels, so it gives the same numbers.
On a GPU, the trace is captured as one CUDA graph.

A traced function must keep its state in tensors that exist beforehand, and update them in place.
Its Python code runs only once, so it must not branch on a variable that changes.

This is the only module that uses private PyTorch APIs, apart from the `torch._foreach_*` list
operations. If recording fails, or the function reads a tensor's value, it runs eagerly instead,
with a `TracingWarning`.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tag, Tensor

from causalshift.utils.rng import get_generators

type Call = Callable[[], object]

MIN_TRACED_CALL_COUNT = 40  # recording costs about as much as ten steps
SCALAR_OPERATORS = frozenset({"add", "sub", "mul", "div"})
# Their Python bindings take the operator's own arguments, and cost half as much to call.
BOUND_OPERATORS = SCALAR_OPERATORS | {
    *("addcdiv", "addcmul", "baddbmm", "bmm", "cat", "clamp", "copy", "exp", "exp2"),
    *("index_select", "lerp", "log", "mean", "mm", "neg", "pow", "sqrt", "sum", "where"),
}
SHAPE_ONLY_OPERATORS = frozenset({"new_zeros", "new_ones", "zeros_like", "ones_like"})


class TracingWarning(RuntimeWarning):
    """Training continues without a trace or a CUDA graph: slower, and equal up to rounding."""


def _iterate_tensors(value: Any) -> Iterator[Tensor]:
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, Tensor):
            yield item
        elif isinstance(item, list | tuple):
            yield from _iterate_tensors(item)


def _map_tensors(function: Callable[[Tensor], Tensor], value: Any) -> Any:
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, dict):
        return {key: _map_tensors(function, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_tensors(function, item) for item in value]
    return value


def _get_storages(value: Any) -> dict[int, torch.UntypedStorage]:
    storages = (tensor.untyped_storage() for tensor in _iterate_tensors(value))
    return {storage._cdata: storage for storage in storages}


class _Operation(NamedTuple):
    """One recorded call. Storages are identified by their address."""

    operator: Any
    args: list[Any]
    kwargs: dict[str, Any]
    result: Any
    reads: set[int]
    allocations: dict[int, torch.UntypedStorage]
    writes: set[int]

    @property
    def name(self) -> str:
        return self.operator.overloadpacket.__name__

    @property
    def is_random(self) -> bool:
        return Tag.nondeterministic_seeded in self.operator.tags

    def map_tensors(self, function: Callable[[Tensor], Tensor]) -> _Operation:
        args, kwargs, result = _map_tensors(function, [self.args, self.kwargs, self.result])
        return self._replace(args=args, kwargs=kwargs, result=result)


@cache
def _get_mutated_arguments(operator: Any) -> list[tuple[int, str]]:
    return [
        (index, argument.name)
        for index, argument in enumerate(operator._schema.arguments)
        if argument.alias_info and argument.alias_info.is_write
    ]


def _is_data_dependent(operator: Any, args: tuple[Any, ...]) -> bool:
    """Return whether a tensor's values determine a number or a shape that Python sees."""
    if operator is torch.ops.aten.index.Tensor:
        return any(index.dtype == torch.bool for index in _iterate_tensors(args[1]))
    return Tag.data_dependent_output in operator.tags or Tag.dynamic_output_shape in operator.tags


def _describe_call(operator: Any, args: Any, kwargs: Any, result: Any) -> _Operation | None:
    """Return the record of a call, or None if it only creates a view."""
    if operator.is_view or Tag.inplace_view in operator.tags:
        return None
    if _is_data_dependent(operator, args):
        raise RuntimeError(f"the step depends on a tensor's value, through {operator}")
    reads = set(_get_storages([args, *kwargs.values()]))
    allocations = {
        key: storage for key, storage in _get_storages(result).items() if key not in reads
    }
    mutated = [
        args[index] if index < len(args) else kwargs.get(name)
        for index, name in _get_mutated_arguments(operator)
    ]
    writes = set(_get_storages(mutated))
    # Detached aliases, since autograd later reshapes some tensors in place.
    operation = _Operation(operator, args, kwargs, result, reads, allocations, writes)
    return operation.map_tensors(Tensor.detach)


def _create_recorder(
    operations: list[_Operation], errors: list[Exception]
) -> AbstractContextManager[Any]:
    """Return a context that appends to `operations`, and to `errors` instead of raising.

    A step that stopped halfway would leave its state partly updated.
    """
    from torch.utils._python_dispatch import TorchDispatchMode

    class Recorder(TorchDispatchMode):
        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # or torch would take over a second to import its compiler

        def __torch_dispatch__(
            self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if operator is torch.ops.aten.lift_fresh.default:  # torch.tensor(…) may be mutated
                operator = torch.ops.aten.clone.default
            result = operator(*args, **(kwargs or {}))
            try:
                if operation := _describe_call(operator, args, kwargs or {}, result):
                    operations.append(operation)
            except Exception as error:
                errors.append(error)
            return result

    return Recorder()


def _eliminate_dead_code(operations: list[_Operation]) -> list[_Operation]:
    """Drop operations that are constant, or on which no persistent state depends."""
    written = {key for operation in operations for key in operation.writes}
    temporaries = {key for operation in operations for key in operation.allocations}
    constants: set[int] = set()
    varying = []
    for operation in operations:
        has_constant_inputs = operation.name in SHAPE_ONLY_OPERATORS or operation.reads <= constants
        is_pure = not operation.is_random and not operation.writes
        if has_constant_inputs and is_pure and written.isdisjoint(operation.allocations):
            constants.update(operation.allocations)
        else:
            varying.append(operation)
    live, required = written - temporaries, []
    for operation in reversed(varying):
        if operation.is_random or not live.isdisjoint([*operation.allocations, *operation.writes]):
            live |= operation.reads
            required.append(operation)
    return required[::-1]


def _reuse_buffers(operations: list[_Operation]) -> Iterator[_Operation]:
    """Give each result the most recently freed storage, which is still in the CPU cache."""
    last_uses = {
        key: index
        for index, operation in enumerate(operations)
        for key in (*operation.reads, *operation.allocations)
    }
    free_lists: dict[tuple[int, torch.device], list[torch.UntypedStorage]] = defaultdict(list)
    assigned: dict[int, torch.UntypedStorage] = {}

    def relocate_tensor(tensor: Tensor) -> Tensor:
        if (storage := assigned.get(tensor.untyped_storage()._cdata)) is None:
            return tensor
        return tensor.new_empty(0).set_(
            storage, tensor.storage_offset(), tensor.shape, tensor.stride()
        )

    for index, operation in enumerate(operations):
        for key, storage in operation.allocations.items():
            free_list = free_lists[storage.nbytes(), storage.device]
            assigned[key] = free_list.pop() if free_list else storage
        yield operation.map_tensors(relocate_tensor)
        for key in (*operation.reads, *operation.allocations):
            if key in assigned and last_uses[key] == index:
                free_lists[assigned[key].nbytes(), assigned[key].device].append(assigned[key])


@cache
def _find_out_overload(operator: Any) -> tuple[Any, str] | None:
    """Return the overload that writes its one result to an argument, and that argument's name."""
    signature = [(argument.name, argument.type) for argument in operator._schema.arguments]
    for overload_name in operator.overloadpacket.overloads():
        overload = getattr(operator.overloadpacket, overload_name)
        *inputs, output = overload._schema.arguments or [None]
        input_signature = [(argument.name, argument.type) for argument in inputs]
        if output and output.is_out and input_signature == signature:
            return overload, output.name
    return None


def _compile_call(operation: _Operation) -> Call:
    operator, args, kwargs, result, *_ = operation
    name = operation.name.removesuffix("_")
    if name in SCALAR_OPERATORS and result.is_floating_point() and not isinstance(args[1], Tensor):
        args[1] = torch.tensor(args[1], dtype=result.dtype)  # once, not in every call
    if operation.writes:
        namespace = torch if name == operation.name else Tensor
        function = getattr(namespace, operation.name) if name in BOUND_OPERATORS else operator
        return partial(function, *args, **kwargs)
    if name in ("clone", "_to_copy"):
        return partial(result.copy_, args[0])
    is_full_reduction = name in ("sum", "mean") and len(args) == 1  # its binding takes no `out`
    if name in BOUND_OPERATORS and not is_full_reduction and _find_out_overload(operator):
        return partial(getattr(torch, name), *args, **kwargs, out=result)
    if out_overload := _find_out_overload(operator):
        return partial(out_overload[0], *args, **kwargs, **{out_overload[1]: result})
    outputs = list(_iterate_tensors(result))
    return lambda: torch._foreach_copy_(outputs, list(_iterate_tensors(operator(*args, **kwargs))))


def record_trace(function: Call) -> list[Call] | None:
    """Run `function` exactly once, and record it.

    Args:
        function: Meets the constraints of this module's docstring. Its own errors propagate.

    Returns:
        The calls that repeat it, or None after a `TracingWarning` if recording failed.
    """
    operations: list[_Operation] = []
    errors: list[Exception] = []
    with ExitStack() as stack:
        try:
            stack.enter_context(torch.autograd.set_multithreading_enabled(False))
            stack.enter_context(_create_recorder(operations, errors))
        except Exception as error:
            errors.append(error)
        function()
    if not errors:
        try:
            optimized = _reuse_buffers(_eliminate_dead_code(operations))
            return [
                _compile_call(operation) for operation in optimized if "empty" not in operation.name
            ]
        except Exception as error:
            errors.append(error)
    message = f"recording failed, so training continues with eager steps: {errors[0]!r}"
    warnings.warn(message, TracingWarning, stacklevel=2)
    return None


def run_trace(calls: list[Call]) -> None:
    """Execute the `calls` that `record_trace` returned."""
    with torch.inference_mode():  # skips autograd's bookkeeping in each call
        for call in calls:
            call()


@cache
def _get_side_stream(device: torch.device) -> torch.cuda.Stream:
    """Torch's default stays on the first GPU used, and would capture nothing on another."""
    return torch.cuda.Stream(device)


def _get_capture_stream(device: torch.device) -> torch.cuda.Stream:
    """A graph keeps its stream's cuBLAS workspace, which interleaved fits must not share."""
    stream = torch.cuda.current_stream(device)
    return _get_side_stream(device) if stream == torch.cuda.default_stream(device) else stream


class TracedFunction:
    """Records `function` on the first call, and replays it on later calls.

    Args:
        function: Meets the constraints of this module's docstring.
        device: Where its tensors are.
    """

    use_cuda_graphs = True  # until a capture fails, since it would then fail in every stage

    def __init__(self, function: Call, device: torch.device) -> None:
        self.function, self.device = function, device
        self.is_recorded = False
        self.calls: list[Call] | None = None
        self.cuda_graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        """Run the function once: recording it, from its trace, or eagerly."""
        if not self.is_recorded:
            self.calls, self.is_recorded = record_trace(self.function), True
        elif self.calls is None:
            self.function()
        elif self.cuda_graph:
            self.cuda_graph.replay()
        else:
            run_trace(self.calls)
            if self.device.type == "cuda" and TracedFunction.use_cuda_graphs:
                self._capture_cuda_graph(self.calls)

    def _capture_cuda_graph(self, calls: list[Call]) -> None:
        """Capturing executes nothing. The calls have run once, so their libraries are loaded."""
        generator, stream = get_generators(self.device)[-1], _get_capture_stream(self.device)
        cuda_graph, rng_state = torch.cuda.CUDAGraph(), generator.clone_state()
        try:
            # A failed capture leaves its own stream current, and the generator unusable.
            with (
                torch.cuda.device(self.device),
                torch.cuda.stream(torch.cuda.current_stream()),
                torch.cuda.graph(cuda_graph, stream=stream),
            ):
                run_trace(calls)
        except RuntimeError as error:
            generator.graphsafe_set_state(rng_state)
            TracedFunction.use_cuda_graphs = False
            message = f"training continues without CUDA graphs: {error}"
            warnings.warn(message, TracingWarning, stacklevel=2)
        else:
            self.cuda_graph = cuda_graph


def trace_if_repeated(function: Call, call_count: int, device: torch.device) -> Call:
    """Return `function` on `device`, traced if that is faster over `call_count` calls."""
    return TracedFunction(function, device) if call_count >= MIN_TRACED_CALL_COUNT else function
