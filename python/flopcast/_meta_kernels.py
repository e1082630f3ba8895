"""Sorts PyTorch's operators into GEMMs, attention, and kernels that only stream their operands."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from flopcast._meta_values import tensors_in

LAUNCHES_NOTHING = {
    *("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "_unsafe_view"),
    *("lift_fresh", "_local_scalar_dense", "resize_", "set_", "scalar_tensor", "unsafe_split"),
}
READS_NOTHING = {
    *("zeros", "ones", "full", "arange", "zero_", "fill_", "zeros_like", "ones_like", "full_like"),
    *("new_zeros", "new_ones", "new_full", "rand", "randn", "rand_like", "randn_like", "randint"),
    *("uniform_", "normal_", "bernoulli_", "eye", "linspace", "nll_loss_backward"),
}
# They touch only as much of their first argument as they are given indices for.
GATHERS = {"embedding", "index", "index_select", "gather", "nll_loss_forward", "masked_select"}
SCATTERS = {"index_put_", "_index_put_impl_", "index_add_", "scatter_", "scatter_add_"}
# Beside what PyTorch tags as pointwise or as a reduction, and their backward passes.
STREAMS = (
    *("_to_copy", "copy", "clone", "cat", "stack", "repeat", "roll", "flip", "tril", "triu"),
    *("native_", "_native_", "_fused_rms_norm", "_softmax", "_log_softmax", "_safe_softmax"),
    *("constant_pad", "reflection_pad", "replication_pad", "upsample_", "pixel_", "im2col"),
    *("max_pool", "avg_pool", "_adaptive_avg_pool", "adaptive_max_pool", "col2im", "unfold"),
    *("embedding", "index", "scatter", "masked_", "slice", "select", "diagonal", "as_strided"),
    *("sort", "topk", "cum", "exponential", "histc", "bincount", "nonzero", "unique", "_unique"),
    *("gelu", "silu", "glu", "elu", "leaky_relu", "hard", "softplus", "mish", "log_sigmoid"),
    *("threshold", "sigmoid", "tanh", "mse_loss", "l1_loss", "smooth_l1", "huber", "nll_loss"),
    *("binary_cross", "linalg_vector_norm", "_weight_norm", "floor_divide", "isin", "equal", "mv"),
    *("searchsorted", "bucketize", "polar", "complex", "bernoulli", "dot", "rsub", "_prelu"),
)


class Gemm(NamedTuple):
    m: float
    n: float
    k: float
    batch: int
    fp32: bool
    grouped: bool = False


class Attention(NamedTuple):
    batch: int
    heads: int
    kv_heads: int
    queries: int
    keys: int
    qk_dim: int
    v_dim: int
    causal: bool
    backward: bool


Kernel = Gemm | Attention | int
"""The last is the bytes that it streams."""


def size_of(tensor: torch.Tensor) -> int:
    """An expanded tensor is read only once."""
    return int(min(tensor.numel() * tensor.element_size(), tensor.untyped_storage().nbytes()))


def is_wide(tensor: torch.Tensor) -> bool:
    return bool(tensor.element_size() > 2)


def gemm_of(left: torch.Tensor, right: torch.Tensor) -> Gemm:
    (m, k), n = left.shape[-2:], right.shape[-1]
    return Gemm(m, n, k, math.prod(left.shape[:-2]), is_wide(left))


def grouped_gemm_of(left: torch.Tensor, right: torch.Tensor, offsets: Any = None) -> Gemm:
    gemm = gemm_of(left, right)
    if offsets is None:
        return gemm._replace(grouped=True)
    # The offsets divide the side that the operands do not already have for each expert.
    experts = len(offsets)
    side = "m" if right.dim() == 3 else ("n" if left.dim() == 3 else "k")
    return gemm._replace(**{side: getattr(gemm, side) / experts}, batch=experts, grouped=True)


def convolution_of(image: Any, weight: Any, output: Any, transposed: bool, groups: int) -> Gemm:
    """As the implicit GEMM that cuDNN runs."""
    places = (image if transposed else output).numel() // weight.shape[0]
    return Gemm(places, weight.shape[0] // groups, weight[0].numel(), groups, is_wide(weight))


def attention_of(operator: Any, args: Any, kwargs: Any) -> Attention:
    names = [argument.name for argument in operator._schema.arguments]
    named = dict(zip(names, args, strict=False)) | kwargs
    batch, heads, queries, qk_dim = named["query"].shape
    kv_heads, keys, v_dim = named["value"].shape[1:]
    causal, backward = bool(named.get("is_causal")), "backward" in operator.__name__
    return Attention(batch, heads, kv_heads, queries, keys, qk_dim, v_dim, causal, backward)


def products_of(name: str, args: Any, kwargs: Any, result: Any) -> list[Gemm]:
    if name in ("mm", "bmm", "addmm", "baddbmm"):
        return [gemm_of(*args[-2:])]
    if name == "_grouped_mm":
        return [grouped_gemm_of(args[0], args[1], args[2] if args[2:] else kwargs.get("offs"))]
    if name == "convolution":
        return [convolution_of(args[0], args[1], result, args[6], args[8])]
    if name != "convolution_backward":
        return []
    gemm = convolution_of(args[1], args[2], args[0], args[7], args[9])
    both = gemm._replace(n=gemm.k, k=gemm.n), gemm._replace(m=gemm.k, k=gemm.m)
    return [each for each, is_needed in zip(both, args[10], strict=False) if is_needed]


def is_thin(name: str, args: Any, gemm: Gemm) -> bool:
    """Outer products and depthwise convolutions have no use for tensor cores."""
    return gemm.batch == args[0].shape[1] > 1 if "conv" in name else name == "bmm" and gemm.k == 1


def streamed(name: str, args: Any, result: Any, inputs: list[torch.Tensor]) -> int:
    written = sum(map(size_of, tensors_in(result)))
    if name in READS_NOTHING:
        return written
    if name in GATHERS:
        return 2 * written
    others = sum(size_of(each) for each in inputs if each is not args[0])
    if name in SCATTERS:
        return 3 * others
    return written + (others if name == "copy_" else sum(map(size_of, inputs)))


def is_known(operator: Any, name: str) -> bool:
    tags = {tag.name for tag in operator.tags}
    return bool(tags & {"pointwise", "reduction"}) or (
        name in READS_NOTHING | GATHERS | SCATTERS or name.startswith(STREAMS)
    )


@dataclass
class Pass:
    kernels: list[Kernel] = field(default_factory=list)
    unknown: set[str] = field(default_factory=set)

    def add(
        self, operator: Any, name: str, args: Any, kwargs: Any, result: Any, inputs: Any
    ) -> None:
        if name in LAUNCHES_NOTHING or torch.Tag.inplace_view in operator.tags:
            return
        if name.startswith("_scaled_dot_product"):
            self.kernels.append(attention_of(operator, args, kwargs))
            return
        products = products_of(name, args, kwargs, result)
        if products and not is_thin(name, args, products[0]):
            self.kernels += [each for each in products if all(each[:4])]
            return
        if not products and not is_known(operator, name):
            self.unknown.add(str(operator.overloadpacket))
        self.kernels.append(streamed(name, args, result, inputs))

    def until_last_gemm(self) -> "Pass":
        """What recomputation redoes: no gradient needs that GEMM's output."""
        gemms = [i for i, each in enumerate(self.kernels) if isinstance(each, Gemm)]
        is_needed = not gemms or getattr(self.kernels[gemms[-1]], "grouped", False)
        return self if is_needed else Pass(self.kernels[: gemms[-1]])

    def described(self) -> dict[str, Any]:
        def counted(kind: Any) -> list[dict[str, Any]]:
            found = Counter(each for each in self.kernels if isinstance(each, kind))
            return [each._asdict() | {"calls": calls} for each, calls in found.items()]

        streams = [each for each in self.kernels if isinstance(each, int)]
        return {
            "gemms": counted(Gemm),
            "attention": counted(Attention),
            "streamed_bytes": sum(streams),
            "kernels": len(streams),
        }
