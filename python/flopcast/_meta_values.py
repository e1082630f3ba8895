"""Runs operators on the meta device, and keeps real values for the small tensors among them.

Ids, masks and positions so decide a model's branches as they really would. A router's scores have
no values, and its choices are made up so that every expert gets as many tokens.
"""

import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

# The most elements that keep their values.
MOST_INTEGERS = 2**22
MOST_FLOATS = 2**16
# Their results' shapes, or their results on the host, follow from values.
NEEDS_VALUES = {
    *("_local_scalar_dense", "equal", "allclose", "is_nonzero", "nonzero", "masked_select"),
    *("_unique", "_unique2", "unique_dim", "unique_consecutive", "bincount", "repeat_interleave"),
}
CHOOSES = {"topk", "argmax", "max", "sort"}
TAKES_MASKS = {"index", "index_put", "index_put_", "_index_put_impl_"}


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def storage_id(tensor: torch.Tensor) -> int:
    return id(tensor.untyped_storage())


def signature(value: Any) -> Any:
    """All of an operator's argument that can decide the shapes of its results."""
    if isinstance(value, torch.Tensor):
        return value.shape, value.stride(), value.dtype, value.is_meta
    if isinstance(value, list | tuple):
        return tuple(map(signature, value))
    return type(value), value


def is_small(tensor: torch.Tensor) -> bool:
    return bool(tensor.numel() <= (MOST_FLOATS if tensor.is_floating_point() else MOST_INTEGERS))


def made_like(layout: Any) -> Any:
    if not isinstance(layout, torch.Tensor):
        return tuple(map(made_like, layout)) if isinstance(layout, tuple) else layout
    return torch.empty_strided(layout.shape, layout.stride(), dtype=layout.dtype, device="meta")


def even_choices(shape: torch.Size, axis: int, choices: int, experts: int) -> torch.Tensor:
    """Each row takes the next so many experts in turn."""
    if not shape or shape.numel() == 0:
        return torch.zeros(shape, dtype=torch.long)
    moved = torch.empty(shape, device="meta").movedim(axis, -1).shape
    rows = torch.arange(shape.numel() // moved[-1]).unsqueeze(1)
    return ((rows * choices + torch.arange(moved[-1])) % experts).view(moved).movedim(-1, axis)


class Values:
    def __init__(self) -> None:
        self.known: dict[int, torch.UntypedStorage] = {}  # By the meta storage that each shadows.
        self.layouts: dict[Any, Any] = {}
        self.has_guessed = False

    def remember(self, meta: torch.Tensor, real: torch.Tensor) -> None:
        if is_small(meta):
            self.known[storage_id(meta)] = torch.UntypedStorage(meta.untyped_storage().nbytes())
            weakref.finalize(meta.untyped_storage(), self.known.pop, storage_id(meta), None)
            self.real(meta).copy_(real.detach())

    def real(self, value: Any) -> Any:
        """With zeros for what is unknown."""
        if isinstance(value, list | tuple):
            return [self.real(item) for item in value]
        if isinstance(value, torch.device):
            return torch.device("cpu")
        if not isinstance(value, torch.Tensor) or not value.is_meta:
            return value
        storage = self.known.get(storage_id(value))
        if storage is None:
            self.has_guessed = True
            return torch.zeros((), dtype=value.dtype).expand(value.shape)
        empty = torch.empty(0, dtype=value.dtype)
        return empty.set_(storage, value.storage_offset(), value.shape, value.stride())

    def on_meta(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self.on_meta, value))
        if not isinstance(value, torch.Tensor):
            return value
        meta = torch.empty(value.shape, dtype=value.dtype, device="meta")
        self.remember(meta, value)
        return meta

    def really(self, operator: Any, args: Any, kwargs: Any) -> Any:
        return operator(*self.real(args), **{key: self.real(kwargs[key]) for key in kwargs})

    def without_masks(self, indices: Any) -> list[Any]:
        plain: list[Any] = []
        for index in indices:
            is_mask = index is not None and index.dtype == torch.bool
            plain += self.on_meta(self.real(index).nonzero(as_tuple=True)) if is_mask else [index]
        return plain

    def shapes_only(self, operator: Any, args: Any, kwargs: Any, inputs: list[torch.Tensor]) -> Any:
        """Meta kernels are slow and layers repeat, so the layouts of results are remembered."""
        call = operator, signature(args), signature(tuple(kwargs.items()))
        if call in self.layouts:
            return args[0] if self.layouts[call] is None else made_like(self.layouts[call])
        result = operator(*args, **kwargs)
        outputs = list(tensors_in(result))
        if operator._schema.is_mutable:
            if result is args[0] and torch.Tag.inplace_view not in operator.tags:
                self.layouts[call] = None
        # `_unsafe_view` shares its argument's storage, though its schema does not say so.
        elif isinstance(result, torch.Tensor | tuple) and not (
            {*map(storage_id, outputs)} & {*map(storage_id, inputs)}
            or any(not each.is_meta for each in outputs)
        ):
            self.layouts[call] = made_like(result)
        return result

    def route_evenly(self, name: str, args: Any, result: Any) -> None:
        scores, indices = args[0], list(tensors_in(result))[-1]
        if indices.dtype != torch.long or scores.dim() == 0:
            return
        given = args[2:] if name == "topk" else args[1:]
        axis = given[0] if given and type(given[0]) is int else -1
        if indices.dim() < scores.dim():
            shape = torch.Size([indices.numel(), 1])
            choices = even_choices(shape, -1, 1, scores.shape[axis]).view(indices.shape)
        else:
            step = 1 if name == "sort" else indices.shape[axis]
            choices = even_choices(indices.shape, axis, step, scores.shape[axis])
        self.remember(indices, choices)

    def run(self, operator: Any, name: str, args: Any, kwargs: Any, inputs: list[Any]) -> Any:
        """`inputs` are the meta tensors among the arguments."""
        leaves = name == "_to_copy" and str(kwargs.get("device", "meta")) != "meta"
        if inputs and (leaves or (name == "copy_" and not args[0].is_meta)):
            return self.really(operator, args, kwargs)
        if inputs and name in NEEDS_VALUES:
            return self.on_meta(self.really(operator, args, kwargs))
        if name in TAKES_MASKS and args[0].is_meta:
            args = (args[0], self.without_masks(args[1]), *args[2:])
        elif (
            inputs
            and name != "copy_"
            and any(not each.is_meta and each.dim() > 0 for each in tensors_in(args))
        ):
            # Such as the targets in a loss of the user's.
            args = tree_map_only(torch.Tensor, lambda x: x if x.is_meta else self.on_meta(x), args)
            inputs = list(tensors_in((args, kwargs)))
        if not inputs and str(kwargs.get("device")) != "meta":
            return operator(*args, **kwargs)

        result = self.shapes_only(operator, args, kwargs, inputs)
        is_mutable = operator._schema.is_mutable
        outputs = list(tensors_in(args[0] if is_mutable else result))
        is_factory = name.startswith("new_") or name.endswith("_like")
        if not all(map(is_small, outputs)) or torch.Tag.inplace_view in operator.tags:
            pass
        elif is_factory and not is_mutable:
            stand_in = torch.empty(args[0].shape if "like" in name else 0, dtype=args[0].dtype)
            self.remember(result, self.really(operator, (stand_in, *args[1:]), kwargs))
        elif all(storage_id(each) in self.known for each in inputs):
            self.follow(operator, args, kwargs, outputs)
            return result
        elif name in CHOOSES:
            self.route_evenly(name, args, result)
        for each in outputs if is_mutable and torch.Tag.inplace_view not in operator.tags else ():
            self.known.pop(storage_id(each), None)
        return result

    def follow(self, operator: Any, args: Any, kwargs: Any, outputs: list[torch.Tensor]) -> None:
        try:
            real = self.really(operator, args, kwargs)
        except (RuntimeError, IndexError):  # The CPU lacks the operator, or this type of it.
            for each in outputs:
                self.known.pop(storage_id(each), None)
            return
        for meta, value in zip(outputs, tensors_in(real), strict=False):
            if meta.is_meta and storage_id(meta) not in self.known:
                self.remember(meta, value)
