"""One training step on the meta device: what each part of the model ran, and the memory it took."""

import bisect
import copy
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from flopcast._core import InputError
from flopcast._measure import loss_of
from flopcast._meta_cuda import CudaOperators
from flopcast._meta_kernels import Pass
from flopcast._meta_values import Values, storage_id, tensors_in

# The caching allocator rounds every request up to this many bytes.
BLOCK_BYTES = 512
# From Hopper on, cuBLAS takes 32 MiB in each of two threads: the caller's and autograd's.
CUBLAS_WORKSPACE_BYTES = 2 * 32 * 2**20


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def allocated_for(tensor: torch.Tensor) -> int:
    return round_up(tensor.untyped_storage().nbytes(), BLOCK_BYTES)


def workspace_bytes(name: str, args: Any) -> int:
    """What a CUDA kernel allocates beside its results, and frees before it returns."""
    if not (name.startswith("_scaled_dot_product") and name.endswith("backward")):
        return 0
    query, key = args[1:3]
    batch, heads, length, head_dim = query.shape
    # The query's gradient is summed in fp32, beside one fp32 statistic for each row of scores.
    size: int = 4 * batch * heads * round_up(length, 128) * (round_up(head_dim, 32) + 1)
    if "flash" in name and key.shape[1] != heads:
        # Under GQA the gradients of keys and values are first made for every query head.
        size += 2 * batch * heads * key.shape[2] * head_dim * key.element_size()
    return size


def has_weights(module: torch.nn.Module) -> bool:
    return next(module.parameters(), None) is not None


def stacked_layers(module: torch.nn.Module, path: str = "") -> Iterator[tuple[str, Any]]:
    """The items of the outermost lists of modules, each with the path of its list."""
    children = [(name, child) for name, child in module.named_children() if has_weights(child)]
    kinds = [type(child) for _, child in children if next(child.children(), None) is not None]
    is_stack = isinstance(module, torch.nn.ModuleList | torch.nn.ModuleDict) or (
        isinstance(module, torch.nn.Sequential) and len(set(kinds)) < len(kinds)
    )
    for name, child in children:
        if is_stack and not isinstance(child, torch.nn.ModuleList | torch.nn.ModuleDict):
            yield path.rstrip("."), child
        else:
            yield from stacked_layers(child, f"{path}{name}.")


@dataclass(eq=False)
class Segment:
    """One call of a layer, or what runs before, between or after the layers."""

    name: str
    is_layer: bool = False
    forward: Pass = field(default_factory=Pass)
    backward: Pass = field(default_factory=Pass)
    weights: list[torch.Tensor] = field(default_factory=list)  # Those that it is the first to use.
    borrowed: dict[int, torch.Tensor] = field(default_factory=dict)
    input_shape: tuple[int, ...] = ()
    saved: int = 0  # Of what it allocated, the bytes that outlive the forward pass.
    cached: int = 0  # Of those, the copies of weights that autocast holds.
    output: int = 0
    fullest: int = 0  # While it ran, without model states.


class Step(TorchDispatchMode):  # type: ignore[misc]
    """Sits below autograd, and follows each storage until it is freed."""

    def __init__(self, model: Any, numerics: str, as_given: bool) -> None:
        """`as_given` keeps the model's own types and checkpointing."""
        super().__init__()
        self.numerics = numerics
        self.as_given = as_given
        self.values = Values()
        self.is_checkpointed = False
        self.model = self.meta_copy(model)
        self.weights = {storage_id(each): each for each in self.model.parameters()}
        self.owners: dict[int, Segment] = {}
        self.states = {*self.weights, *map(storage_id, self.model.buffers())}
        self.live: dict[int, tuple[int, Segment]] = {}
        self.allocated = 0
        self.gradients: dict[int, int] = {}
        self.gradient_bytes = 0
        self.peak, self.peak_at = 0, ""
        self.peak_beside_gradients, self.peak_beside_gradients_at = 0, ""
        self.segments = [Segment("input")]
        # Autograd numbers its nodes in order. From each of these numbers on, a segment made them.
        self.first_nodes = [0]
        self.in_backward = self.segments[0]
        self.depth = 0
        self.doubts: set[str] = set()
        self.watch_layers()

    def meta_like(self, tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        meta = torch.empty(tensor.shape, dtype=dtype, device="meta")
        if not tensor.is_meta and not isinstance(tensor, torch.nn.Parameter):
            self.values.remember(meta, tensor.detach().cpu())
        return meta

    def type_of(self, tensor: torch.Tensor, is_trained: bool = False) -> torch.dtype:
        if self.as_given or not tensor.is_floating_point():
            return tensor.dtype
        if self.numerics == "pure":
            return torch.bfloat16
        return torch.float32 if is_trained or self.numerics == "fp32" else tensor.dtype

    def meta_copy(self, model: Any) -> Any:
        copies: dict[int, Any] = {
            id(each): self.meta_like(each, self.type_of(each)) for each in model.buffers()
        }
        for each in model.parameters():
            meta = self.meta_like(each, self.type_of(each, each.requires_grad))
            copies[id(each)] = torch.nn.Parameter(meta, each.requires_grad)
        twin = copy.deepcopy(model, copies).train()
        for module in twin.modules():
            config = vars(module).get("config")
            if hasattr(config, "use_cache"):  # As Hugging Face's Trainer does.
                config.use_cache = False
            if "flash" in str(getattr(config, "_attn_implementation", "")):
                config._attn_implementation = "sdpa"
            for flag in ("gradient_checkpointing", "activation_checkpointing"):
                if vars(module).get(flag) is True:
                    self.is_checkpointed = True
                    setattr(module, flag, self.as_given)
        return twin

    def watch_layers(self) -> None:
        layers = list(stacked_layers(self.model))
        layers = layers or [each for each in self.model.named_children() if has_weights(each[1])]
        for path, layer in layers or [("model", self.model)]:
            name = path.replace(".", "/") or "layer"
            layer.register_forward_pre_hook(
                lambda _, *given, name=name: self.enter_layer(name, given), with_kwargs=True
            )
            layer.register_forward_hook(lambda _, __, output: self.leave_layer(output))
        for weight in self.weights.values():
            if weight.requires_grad:
                weight.register_post_accumulate_grad_hook(self.note_gradient)

    def begin(self, segment: Segment) -> None:
        self.segments.append(segment)
        self.first_nodes.append(torch.autograd._get_sequence_nr())

    def enter_layer(self, name: str, given: Any) -> None:
        if torch._C._current_autograd_node() is not None:
            self.doubts.add("it recomputes layers by itself, which counts as its backward pass")
            return
        self.depth += 1
        if self.depth == 1:
            first = next((each for each in tensors_in(given) if each.is_floating_point()), None)
            self.begin(Segment(name, True, input_shape=() if first is None else tuple(first.shape)))

    def leave_layer(self, output: Any) -> None:
        if torch._C._current_autograd_node() is not None:
            return
        self.depth -= 1
        if self.depth == 0:
            outputs = {storage_id(each) for each in tensors_in(output) if each.requires_grad}
            self.segments[-1].output = sum(self.live.get(each, (0,))[0] for each in outputs)
            self.begin(Segment("output"))

    def note_gradient(self, weight: Any) -> None:
        if id(weight) not in self.gradients:
            self.gradients[id(weight)] = allocated_for(weight.grad)
            self.gradient_bytes += self.gradients[id(weight)]

    def running(self) -> tuple[Segment, bool]:
        """And whether in the backward pass."""
        node = torch._C._current_autograd_node()
        if node is None:
            return self.segments[-1], False
        if not torch.is_grad_enabled() and node.name() != "torch::autograd::AccumulateGrad":
            self.in_backward = self.segments[
                bisect.bisect(self.first_nodes, node._sequence_nr()) - 1
            ]
        return self.in_backward, True

    def follow(self, tensor: torch.Tensor, segment: Segment) -> None:
        storage = tensor.untyped_storage()
        if id(storage) not in self.live and id(storage) not in self.states:
            self.live[id(storage)] = allocated_for(tensor), segment
            self.allocated += self.live[id(storage)][0]
            weakref.finalize(storage, self.free, id(storage))

    def free(self, storage: int) -> None:
        self.allocated -= self.live.pop(storage)[0]

    def note_weights(self, inputs: list[torch.Tensor], segment: Segment) -> None:
        for storage in map(storage_id, inputs):
            if storage not in self.weights:
                continue
            if storage not in self.owners:
                self.owners[storage] = segment
                segment.weights.append(self.weights[storage])
            elif self.owners[storage] is not segment:
                segment.borrowed[storage] = self.weights[storage]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.is_view:
            return func(*args, **kwargs)
        name = func.overloadpacket.__name__
        inputs = [each for each in tensors_in((args, kwargs)) if each.is_meta]
        segment, is_backward = self.running()
        result = self.values.run(func, name, args, kwargs, inputs)
        if self.values.has_guessed:
            self.values.has_guessed = False
            self.doubts.add(f"{name} reads values that only a real run has, and got zeros")
        outputs = [each for each in tensors_in(result) if each.is_meta]
        if not outputs:
            return result
        for each in outputs:
            self.follow(each, segment)
        if not is_backward:
            self.note_weights(inputs, segment)
        own = segment.backward if is_backward else segment.forward
        own.add(func, name, args, kwargs, result, inputs)

        allocated = self.allocated + workspace_bytes(name, args)
        beside_gradients = allocated - self.gradient_bytes
        segment.fullest = max(segment.fullest, beside_gradients)
        if allocated > self.peak or beside_gradients > self.peak_beside_gradients:
            at = f"{'backward' if is_backward else 'forward'} {segment.name} {name}"
            if allocated > self.peak:
                self.peak, self.peak_at = allocated, at
            if beside_gradients > self.peak_beside_gradients:
                self.peak_beside_gradients, self.peak_beside_gradients_at = beside_gradients, at
        return result

    def on_meta(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self.on_meta(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(self.on_meta, value))
        if not isinstance(value, torch.Tensor):
            return value
        meta = self.meta_like(value, self.type_of(value))
        self.follow(meta, self.segments[0])
        return meta

    def own_loss(self, output: Any) -> Any:
        given = output.get("loss") if isinstance(output, Mapping) else getattr(output, "loss", None)
        if given is None and not (torch.is_tensor(output) and output.dim() == 0):
            self.doubts.add("it returns no loss, so a mean stands for one; give labels, or `loss`")
        return loss_of(lambda: output, (), None)

    def run(self, batch: Any, loss: Callable[[Any], Any] | None) -> None:
        batch = self.on_meta(batch)
        operators = CudaOperators(self.numerics == "autocast")
        with torch.random.fork_rng(devices=[]), torch.enable_grad(), operators.following_regions():
            torch.default_generator.manual_seed(0)
            with self, operators:
                # As in a Trainer, only the loss outlives the forward pass: the logits do not.
                value = loss_of(self.model, batch, loss or self.own_loss)
                if not value.requires_grad:
                    raise InputError("the loss depends on no trained parameter; check `loss`")
                for cast in map(storage_id, (operators.weight_cache or {}).values()):
                    self.live[cast][1].cached += self.live[cast][0]
                operators.weight_cache = None
                for size, segment in self.live.values():
                    segment.saved += size
                # Tensor.backward() would leave the modes, and what is recomputed needs them.
                torch.autograd.graph._engine_run_backward(
                    (value,), (torch.ones_like(value),), False, False, (), True, True
                )

    def state_bytes(self) -> tuple[int, int]:
        """Of all weights and buffers, and of the weights that got a gradient."""
        trained = [each for each in self.weights.values() if id(each) in self.gradients]
        held = [*self.weights.values(), *self.model.buffers()]
        return sum(map(allocated_for, held)), sum(map(allocated_for, trained))
