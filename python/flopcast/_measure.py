"""Measures one training step of a PyTorch model, module by module."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch.profiler import ProfilerActivity, record_function
from torch.utils.flop_counter import FlopCounterMode

from flopcast import _core

_MARK = "flopcast::"
_BACKWARD_NODE = "autograd::engine::evaluate_function"
_PRECISIONS = {torch.float16: "fp16", torch.bfloat16: "bf16"}


@dataclass
class Measured:
    """A module with all that is inside it, summed over its calls."""

    name: str
    type: str
    parameters: int
    forward_s: float = 0
    backward_s: float = 0
    forward_flops: int = 0
    activation_bytes: int = 0
    """What its forward pass allocates and does not free."""


@contextmanager
def _around_each(
    model: Any, enter: Callable[[str], Any], leave: Callable[[str, Any], None]
) -> Iterator[None]:
    """Calls `enter` before each module's forward pass, and `leave` after it with the result."""
    entered: list[Any] = []
    with ExitStack() as hooks:
        for name, module in model.named_modules():

            def before(*_: Any, name: str = name) -> None:
                entered.append(enter(name))

            def after(*_: Any, name: str = name) -> None:
                leave(name, entered.pop())

            hooks.enter_context(module.register_forward_pre_hook(before))
            hooks.enter_context(module.register_forward_hook(after, always_call=True))
        yield


@contextmanager
def _leaving_no_trace(model: Any) -> Iterator[None]:
    """Puts back the gradients, the buffers and the random numbers of the loop that called."""
    gradients = [(parameter, parameter.grad) for parameter in model.parameters()]
    buffers = [(buffer, buffer.clone()) for buffer in model.buffers()]
    try:
        with torch.random.fork_rng(), torch.enable_grad():
            yield
    finally:
        for parameter, gradient in gradients:
            parameter.grad = gradient
        with torch.no_grad():
            for buffer, before in buffers:
                buffer.copy_(before)


def _is_on_gpu(model: Any) -> bool:
    return any(parameter.is_cuda for parameter in model.parameters())


def _step_times(model: Any, loss: Callable[[], Any], repeats: int) -> list[float]:
    """Without the profiler, which slows a step. A first step warms up, and is left out."""
    times = []
    for _ in range(repeats + 1):
        model.zero_grad()
        start = time.perf_counter()
        loss().backward()
        if _is_on_gpu(model):
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return times[1:]


def _attention_flops(query: Any, key: Any, value: Any, *_: Any, **__: Any) -> int:
    """Both products in full, as PyTorch counts its GPU kernels. It has no rule for the CPU's."""
    return int(2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1]))


def _grouped_flops(left: Any, right: Any, *_: Any, **__: Any) -> int:
    """Each row meets one expert's matrix."""
    return int(2 * math.prod(left) * right[-1])


def _lstm_flops(x: Any, input_weights: Any, state_weights: Any, *_: Any, **__: Any) -> int:
    """Each token meets both matrices."""
    return int(2 * math.prod(x[:-1]) * (math.prod(input_weights) + math.prod(state_weights)))


def _count_flops(model: Any, loss: Callable[[], Any], modules: dict[str, Measured]) -> None:
    fused = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    rules: dict[Any, Any] = {fused: _attention_flops}
    if hasattr(torch.ops.aten, "mkldnn_rnn_layer"):
        rules[torch.ops.aten.mkldnn_rnn_layer] = _lstm_flops
    if hasattr(torch.ops.aten, "_grouped_mm"):
        rules[torch.ops.aten._grouped_mm] = _grouped_flops
    counter = FlopCounterMode(display=False, custom_mapping=rules)

    def leave(name: str, before: int) -> None:
        modules[name].forward_flops += counter.get_total_flops() - before

    with counter, _around_each(model, lambda _: counter.get_total_flops(), leave):
        loss()


def _within(event: Any) -> Iterator[Any]:
    """The event and those that it lies in."""
    while event is not None:
        yield event
        event = event.cpu_parent


def _trace(model: Any, loss: Callable[[], Any], modules: dict[str, Measured]) -> None:
    on_gpu = _is_on_gpu(model)
    activities = [ProfilerActivity.CPU, *([ProfilerActivity.CUDA] if on_gpu else [])]

    def mark(name: str) -> ExitStack:
        opened = ExitStack()
        opened.enter_context(record_function(_MARK + name))
        return opened

    for _ in range(2):  # The first trace pays for setting the profiler up.
        model.zero_grad()
        with torch.profiler.profile(activities=activities, profile_memory=True) as trace:
            with _around_each(model, mark, lambda _, opened: opened.close()):
                value = loss()
            value.backward()

    def seconds(event: Any) -> float:
        return float(event.device_time_total if on_gpu else event.cpu_time_total) / 1e6

    # A node of the backward pass has the sequence number of the last operator that started with it.
    owners: dict[int, list[Measured]] = {}
    for event in trace.events():
        if event.device_type.name != "CPU":
            continue
        if event.name.startswith(_MARK):
            module = modules[event.name.removeprefix(_MARK)]
            module.forward_s += seconds(event)
            module.activation_bytes += event.device_memory_usage + event.cpu_memory_usage
        elif event.name.startswith(_BACKWARD_NODE):
            for module in owners.get(event.sequence_nr, []):
                module.backward_s += seconds(event)
        elif event.sequence_nr >= 0 and (
            marks := [outer.name for outer in _within(event) if outer.name.startswith(_MARK)]
        ):
            owners[event.sequence_nr] = [modules[mark.removeprefix(_MARK)] for mark in marks]


def _by_module(model: Any, loss: Callable[[], Any]) -> list[Measured]:
    """The modules that ran, the whole model first."""
    modules = {
        name: Measured(name, type(module).__name__, sum(p.numel() for p in module.parameters()))
        for name, module in model.named_modules()
    }
    _count_flops(model, loss, modules)
    _trace(model, loss, modules)
    return [module for module in modules.values() if module.forward_s > 0 or not module.name]


def loss_of(model: Any, batch: Any, of_output: Callable[[Any], Any] | None) -> Any:
    if isinstance(batch, Mapping):
        output = model(**batch)
    else:
        output = model(*batch) if isinstance(batch, tuple | list) else model(batch)
    if of_output is not None:
        return of_output(output)
    named = output if isinstance(output, Mapping) else {"loss": getattr(output, "loss", None)}
    if named.get("loss") is not None:
        return named["loss"]
    if isinstance(output, Mapping):
        output = list(output.values())
    for item in output if isinstance(output, tuple | list) else [output]:
        if torch.is_tensor(item):
            return item.float().mean()
    raise _core.InputError("the model's output holds no tensor; pass loss, a function of it")


def _settings(model: Any, batch: Any) -> dict[str, Any]:
    """In the keys of a layout."""
    weight = next(model.parameters())
    kind = weight.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
    settings: dict[str, Any] = {"precision": _PRECISIONS.get(dtype, "fp32")}
    if isinstance(batch, Mapping):
        batch = batch.get("input_ids", list(batch.values()))
    first = batch[0] if isinstance(batch, tuple | list) else batch
    settings.update(zip(("micro_batch", "seq_len"), getattr(first, "shape", ()), strict=False))
    if attention := getattr(getattr(model, "config", None), "_attn_implementation", None):
        settings["flash_attention"] = int(attention != "eager")
    return settings


def measure(
    model: Any, batch: Any, of_output: Callable[[Any], Any] | None, repeats: int
) -> dict[str, Any]:
    """What api/profile.cpp reads."""
    config = getattr(model, "config", None)
    name = getattr(config, "name_or_path", "") or type(model).__name__
    found: dict[str, Any] = {"name": name, "settings": _settings(model, batch)}

    def loss() -> Any:
        return loss_of(model, batch, of_output)

    with _leaving_no_trace(model):
        if _is_on_gpu(model):
            torch.cuda.reset_peak_memory_stats()
        found["times_s"] = _step_times(model, loss, repeats)
        if _is_on_gpu(model):
            found["device"] = torch.cuda.get_device_name()
            found["peak_memory_gib"] = torch.cuda.max_memory_allocated() / 2**30
        found["modules"] = [asdict(module) for module in _by_module(model, loss)]
    return found
