"""Makes the meta device pick the operators that CUDA would, and cast as its autocast does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

aten = torch.ops.aten

# The entries of ATen/autocast_mode.h that models use, under their Python names.
AUTOCAST_TO_BF16 = {
    *("linear", "matmul", "__matmul__", "mm", "bmm", "addmm", "baddbmm", "einsum", "prelu"),
    *(f"{kind}{axes}d" for kind in ("conv", "conv_transpose") for axes in (1, 2, 3)),
    "scaled_dot_product_attention",
}
AUTOCAST_TO_FP32 = {
    *("pow", "__pow__", "rsqrt", "reciprocal", "exp", "log", "log1p", "softplus", "logsumexp"),
    *("layer_norm", "rms_norm", "group_norm", "cosine_similarity", "normalize"),
    *("nll_loss", "cross_entropy", "mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "kl_div"),
    "binary_cross_entropy_with_logits",
}
AUTOCAST_RESULT_TO_FP32 = {"softmax", "log_softmax", "sum", "cumsum"}


def attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    """SDPA as on CUDA: flash attention, or the memory-efficient kernel where there is a mask."""
    if query.dim() != 4:  # No fused kernel takes it.
        scores = query @ key.transpose(-1, -2)
        return dropout(scores.softmax(-1), dropout_p).to(value.dtype) @ value
    if attn_mask is None and query.shape[-1] == value.shape[-1]:
        flash: list[torch.Tensor] = aten._scaled_dot_product_flash_attention(
            query, key, value, dropout_p, is_causal, scale=scale
        )
        return flash[0]
    # Each call makes, and saves, an additive mask of its own.
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = torch.where(attn_mask, query.new_zeros(()), query.new_full((), -torch.inf))
    bias = None if attn_mask is None else attn_mask.expand(*query.shape[:3], key.shape[2])
    efficient: list[torch.Tensor] = aten._scaled_dot_product_efficient_attention(
        query, key, value, bias, True, dropout_p, is_causal, scale=scale
    )
    return efficient[0]


def dropout(
    input: torch.Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> torch.Tensor:
    """CUDA's fused dropout, which saves a mask of one byte an element."""
    return torch.native_dropout(input, p, True)[0] if training and p > 0 else input


def through_the_cpu(make: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """A literal that is made on the meta device would lose its values."""

    def made(data: Any, *args: Any, device: Any = None, **kwargs: Any) -> torch.Tensor:
        if isinstance(data, torch.Tensor) or device is None:
            return make(data, *args, device=device, **kwargs)
        real = tree_map_only(torch.Tensor, torch.Tensor.cpu, data)
        return make(real, *args, **kwargs).to(device)

    return made


REPLACED: dict[str, Callable[..., Any]] = {
    "scaled_dot_product_attention": attention,
    "dropout": dropout,
    "tensor": through_the_cpu(torch.tensor),
    "as_tensor": through_the_cpu(torch.as_tensor),
    "tolist": lambda tensor: tensor.cpu().tolist(),
    "cuda": lambda tensor, *_, **__: tensor.to("meta"),
}


def is_float_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


class CudaOperators(TorchFunctionMode):  # type: ignore[misc]
    """Sits above autograd. In the backward pass, only what is recomputed is cast."""

    def __init__(self, autocast: bool) -> None:
        super().__init__()
        self.autocast = [autocast]  # Of each region that is open.
        self.weight_cache: dict[int, torch.Tensor] | None = {}

    @contextmanager
    def following_regions(self) -> Iterator[None]:
        """Obeys the model's own `torch.autocast`, which knows no meta device."""

        def note(
            region: Any, device_type: str, dtype: Any = None, enabled: Any = True, **_: Any
        ) -> None:
            region.casts = None if device_type == "cpu" else enabled and dtype != torch.float32

        def enter(region: Any) -> None:
            self.autocast.append(self.autocast[-1] if region.casts is None else region.casts)

        def leave(*_: Any) -> None:
            self.autocast.pop()

        with mock.patch.multiple(torch.autocast, __init__=note, __enter__=enter, __exit__=leave):
            yield

    def cast(self, value: Any, dtype: torch.dtype) -> Any:
        if isinstance(value, list | tuple) and any(map(is_float_tensor, value)):
            return [self.cast(item, dtype) for item in value]
        if not is_float_tensor(value) or value.dtype == dtype or not value.is_meta:
            return value
        is_weight = value.is_leaf and value.requires_grad
        if dtype != torch.bfloat16 or not is_weight or self.weight_cache is None:
            return value.to(dtype)
        if id(value) not in self.weight_cache:
            self.weight_cache[id(value)] = value.to(dtype)
        return self.weight_cache[id(value)]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name == "multi_head_attention_forward":  # It is Python, with linear and SDPA inside.
            with self, mock.patch("torch.nn.functional.has_torch_function", lambda _: False):
                return func(*args, **kwargs)
        if self.autocast[-1] and (self.weight_cache is not None or torch.is_grad_enabled()):
            if name in AUTOCAST_TO_BF16 or name in AUTOCAST_TO_FP32:
                dtype = torch.bfloat16 if name in AUTOCAST_TO_BF16 else torch.float32
                args = [self.cast(value, dtype) for value in args]
                kwargs = {key: self.cast(value, dtype) for key, value in kwargs.items()}
            elif name in AUTOCAST_RESULT_TO_FP32 and args and is_float_tensor(args[0]):
                if not any(isinstance(value, torch.dtype) for value in (*args, *kwargs.values())):
                    kwargs = {**kwargs, "dtype": torch.float32}
        return REPLACED.get(name, func)(*args, **kwargs)
