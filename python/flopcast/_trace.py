"""Any PyTorch model, known by one training step that runs without a GPU and without weights."""

import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from flopcast._core import InputError


class Peak(NamedTuple):
    gib: float
    at: str
    """The pass, the block and the operator."""


class Trace(dict[str, Any]):
    """What a trace's file holds. `inspect`, `predict` and `plan` take it as their model."""

    def __init__(self, document: dict[str, Any], step_as_given: Callable[[], Any]) -> None:
        super().__init__(document)
        self._step_as_given = step_as_given

    def save(self, path: str | os.PathLike[str]) -> None:
        """For the command line, where the file stands in place of MODEL."""
        Path(path).write_text(json.dumps(self, indent=1) + "\n", encoding="utf-8")

    def peak(self, *, accumulates: bool = False, foreach: bool = False) -> Peak:
        """What `torch.cuda.max_memory_allocated` would say on one GPU under AdamW.

        It follows each tensor of another step, with the model's own types and checkpointing.

        accumulates: The gradients of an earlier micro-batch are there from the start
        foreach: AdamW is not fused, and so copies the weights in its update
        """
        from flopcast._meta_step import CUBLAS_WORKSPACE_BYTES

        step = self._step_as_given()
        weights, trained = step.state_bytes()
        moments = [(step.peak, step.peak_at), ((2 if foreach else 1) * trained, "update")]
        if accumulates:
            moments.append((step.peak_beside_gradients + trained, step.peak_beside_gradients_at))
        size, at = max(moments)
        return Peak((CUBLAS_WORKSPACE_BYTES + weights + 2 * trained + size) / 2**30, at)

    def __repr__(self) -> str:
        repeats = Counter(self["layers"])
        blocks = (f"{repeats[i] or 1} × {each['name']}" for i, each in enumerate(self["blocks"]))
        return f"<Trace of {self['model']} at {self['seq_len']} tokens: {', '.join(blocks)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or what another process gets, is a plain dict."""
        return dict, (dict(self),)


def _versions() -> dict[str, str]:
    loaded = (
        name for name in ("torch", "transformers", "diffusers", "peft") if name in sys.modules
    )
    return {name: str(sys.modules[name].__version__) for name in loaded}


def _numerics_of(model: Any, precision: str) -> list[str]:
    """Those to trace, with the model's own first."""
    if precision not in ("bf16", "fp16", "fp32"):
        raise InputError(f'precision is "{precision}"; use bf16, fp16 or fp32')
    trained = [each for each in model.parameters() if each.requires_grad]
    if not trained:
        raise InputError("the model has no parameter to train; call requires_grad_() on some")
    if not all(each.is_floating_point() for each in model.parameters()):
        raise InputError("the model has quantised weights, which cannot be traced; load it without")
    if precision == "fp32":
        return ["fp32"]
    wide = sum(each.numel() * (1 if each.element_size() > 2 else -1) for each in trained)
    return ["autocast", "pure"] if wide > 0 else ["pure", "autocast"]


def trace(
    model: Any,
    batch: Any,
    *,
    loss: Callable[[Any], Any] | None = None,
    micro_batches: Iterable[int] = (),
    precision: str = "bf16",
    name: str | None = None,
) -> Trace:
    """Runs one training step on the meta device, and reduces it to distinct blocks.

    The model may be on any device, the meta device too, and is left as it was.

    batch: One micro-batch with real ids and masks: the model's keywords as a mapping, its arguments
        as a tuple, or its one argument
    loss: Of the model's output; by default its `loss`, or else the mean of its first tensor
    micro_batches: The sizes to trace, for `plan` to choose among; by default the batch's
    precision: bf16 or fp16, which cost the same, or fp32
    name: By default the model's own, or its class's
    """
    from flopcast._meta_blocks import reduced, resized, size_of_batch  # These need PyTorch.
    from flopcast._meta_step import Step

    def traced(numerics: str, inputs: Any, as_given: bool = False) -> Step:
        step = Step(model, numerics, as_given)
        try:
            step.run(inputs, loss)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"the model fails on the meta device in {step.running()[0].name}, with "
                f"{type(error).__name__}: {error}; check that it takes this batch, and calls no "
                "GPU kernel of its own"
            ) from error
        return step

    all_numerics = _numerics_of(model, precision)
    given = size_of_batch(batch)
    sizes = sorted(set(micro_batches)) or [given]
    if sizes[0] < 1:
        raise InputError(f"micro_batches holds {sizes[0]}; give sizes of at least 1")
    steps = [
        (size, traced(numerics, resized(batch, given, size)))
        for size in sizes
        for numerics in all_numerics
    ]
    own_name = Path(getattr(model, "name_or_path", "") or "").name or type(model).__name__
    document = {
        "format": 1,
        "model": name or own_name,
        "traced_with": _versions(),
        "numerics": all_numerics[0],
    }
    return Trace(document | reduced(steps, batch), lambda: traced(all_numerics[0], batch, True))
