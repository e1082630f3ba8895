"""Reduces traced steps to distinct blocks, in the format that the program reads."""

import json
import math
from collections.abc import Mapping
from typing import Any

import torch

from flopcast._core import InputError
from flopcast._meta_kernels import Gemm
from flopcast._meta_step import Segment, Step
from flopcast._meta_values import storage_id, tensors_in

# Without their GPU kernels, which cannot run here, these fall back on slow and large PyTorch code.
FALLING_BACK = ("Mamba", "DeltaNet", "DeltaAttention", "LightningAttention")


def size_of_batch(batch: Any) -> int:
    named = batch if isinstance(batch, Mapping) else {}
    tensors = tensors_in(named.get("input_ids", dict(named) or batch))
    first = next((each for each in tensors if each.dim() > 0), None)
    if first is None:
        raise InputError("the batch holds no tensor; give the model's inputs for one micro-batch")
    return len(first)


def resized(value: Any, given: int, wanted: int) -> Any:
    """Samples are repeated or left out."""
    if isinstance(value, Mapping):
        return {key: resized(item, given, wanted) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(resized(item, given, wanted) for item in value)
    if not isinstance(value, torch.Tensor) or value.dim() == 0 or wanted == given:
        return value
    if len(value) % given != 0:
        return value
    return value[torch.arange(len(value) // given * wanted) % len(value)]


def absorb(block: Segment, other: Segment) -> None:
    block.forward.kernels += other.forward.kernels
    block.backward.kernels += other.backward.kernels
    block.weights += other.weights
    block.saved += other.saved
    block.fullest = max(block.fullest, other.fullest)


def blocks_of(step: Step) -> list[Segment]:
    """The input, each layer and the output. `fullest` becomes what each takes beyond the saved."""
    saved = 0
    for segment in step.segments:
        saved += segment.saved
        segment.fullest = max(segment.fullest - saved, 0)
    first, *middle, last = step.segments
    if not middle:
        raise InputError("no module with parameters was called; check the model's forward()")
    blocks = [first]
    for segment in middle:
        if segment.is_layer:
            blocks.append(segment)
        else:  # Such as a decoder's embedding, after the encoder's layers.
            absorb(first if segment.weights else blocks[-1], segment)
    first.weights += [each for each in step.weights.values() if storage_id(each) not in step.owners]
    # By the input's backward pass the layers have freed all, so only a gradient counts beside them.
    largest = max((each.grad.nbytes for each in first.weights if each.grad is not None), default=0)
    first.fullest = min(first.fullest, largest)
    return [*blocks, last]


def recording(block: Segment, step: Step, micro_batch: int) -> dict[str, Any]:
    return {
        "micro_batch": micro_batch,
        "numerics": step.numerics,
        "forward": block.forward.described(),
        "recompute": block.forward.until_last_gemm().described(),
        "backward": block.backward.described(),
        "saved_bytes": block.saved,
        "cached_bytes": block.cached,
        "output_bytes": block.output,
        "working_bytes": block.fullest,
        "frozen_bytes": sum(each.nbytes for each in block.weights if each.grad is None),
    }


def weights_of(block: Segment, tokens: int) -> dict[str, int]:
    sizes = [each.numel() for each in block.weights]
    grouped = [each for each in block.forward.kernels if isinstance(each, Gemm) and each.grouped]
    idle = sum(max(each.batch * (1 - each.m / tokens), 0) * each.n * each.k for each in grouped)
    borrowed = () if block.is_layer else block.borrowed.values()
    return {
        "parameters": sum(sizes),
        "active_parameters": max(sum(sizes) - round(idle), 0),
        "trained_parameters": sum(each.numel() for each in block.weights if each.grad is not None),
        "tied_parameters": sum(each.numel() for each in borrowed if each.grad is not None),
        "largest_module": max(sizes, default=0),
        "tensors": len(sizes),
    }


def sequence_of(batch: Any, layer: Segment, samples: int) -> tuple[int, int]:
    """A sample's tokens, and the width of one. Without ids, they are the first layer's."""
    shape = layer.input_shape or (samples,)
    tokens = math.prod(shape[:-1]) // samples if len(shape) == 3 else 1
    if isinstance(batch, Mapping) and torch.is_tensor(batch.get("input_ids")):
        tokens = batch["input_ids"].shape[-1]
    width = shape[-1] if len(shape) == 3 else math.prod(shape) // samples
    return max(tokens, 1), max(width, 1)


def doubts_of(steps: list[Step]) -> list[str]:
    doubts = sorted({doubt for step in steps for doubt in step.doubts})
    passes = [own for s in steps for each in s.segments for own in (each.forward, each.backward)]
    if unknown := sorted({name for own in passes for name in own.unknown}):
        doubts.append(f"the cost of {', '.join(unknown)} is unknown, and counts as its bytes alone")
    names = {type(module).__name__ for module in steps[0].model.modules()}
    if slow := sorted(name for name in names if any(word in name for word in FALLING_BACK)):
        doubts.append(
            f"{min(slow, key=len)} is traced as plain PyTorch, which is far slower and larger than "
            "its GPU kernels; name the model's config to price those"
        )
    if any(isinstance(module, torch.nn.RNNBase) for module in steps[0].model.modules()):
        doubts.append("its RNN is traced token by token, which is several times as slow as cuDNN")
    return doubts


def reduced(steps: list[tuple[int, Step]], batch: Any) -> dict[str, Any]:
    """Each step comes with its micro-batch."""
    traced = [blocks_of(step) for _, step in steps]
    if len({len(blocks) for blocks in traced}) > 1:
        raise InputError("the model calls other layers at each micro-batch; trace them one by one")
    tokens, width = sequence_of(batch, traced[0][1], steps[0][0])
    distinct: dict[str, dict[str, Any]] = {}
    order = []
    for same in zip(*traced, strict=True):
        block = {"name": same[0].name} | weights_of(same[0], steps[0][0] * tokens)
        recordings = [recording(own, step, n) for own, (n, step) in zip(same, steps, strict=True)]
        sizes = [each | {"working_bytes": 0} for each in recordings]
        key = json.dumps([block, sizes, same[0].is_layer])
        if key not in distinct:
            twins = sum(each["name"].split("#")[0] == block["name"] for each in distinct.values())
            name = f"{block['name']}#{twins + 1}" if twins else block["name"]
            distinct[key] = block | {"name": name, "recordings": recordings}
        for kept, own in zip(distinct[key]["recordings"], recordings, strict=True):
            kept["working_bytes"] = max(kept["working_bytes"], own["working_bytes"])
        order.append(list(distinct).index(key))
    return {
        "seq_len": tokens,
        "width": width,
        "checkpointed": steps[0][1].is_checkpointed,
        "doubts": doubts_of([step for _, step in steps]),
        "layers": order[1:-1],
        "blocks": list(distinct.values()),
    }
