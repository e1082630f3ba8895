"""Runs the expert layers of a transformers model on flopcast's engine."""

from typing import Any, NoReturn

import torch

from flopcast import _core
from flopcast.sparse import Experts

_ACTIVATIONS: dict[str, Any] = {
    "relu": torch.relu,
    "gelu": torch.nn.functional.gelu,
    "gelu_tanh": lambda x: torch.nn.functional.gelu(x, approximate="tanh"),
    "silu": torch.nn.functional.silu,
}


def _activation(name: str, gated: Any) -> Any:
    """Told by what `gated(gate, up)` computes, since families name and clamp it in many ways."""
    gate = torch.linspace(-12, 12, 97)
    up = gate.flip(0) + 0.125
    for known, function in _ACTIVATIONS.items():
        if torch.allclose(gated(gate, up), function(gate) * up, rtol=1e-5, atol=2e-5):
            return known
    raise _core.InputError(f"{name} has an activation other than {', '.join(_ACTIVATIONS)}")


def _stacked_layer(name: str, module: Any, precision: Any) -> Experts:
    """Most families keep all experts' matrices in one tensor, with the gate above the up."""
    if module.has_bias or module.is_transposed or not (module.has_gate and module.is_concatenated):
        raise _core.InputError(
            f"{name} has biases, no gates, or transposed or interleaved weights, "
            "which the engine does not run"
        )
    activation = _activation(name, lambda gate, up: module._apply_gate(torch.cat([gate, up])))
    gate, up = module.gate_up_proj.chunk(2, dim=1)
    return Experts(up, module.down_proj, gate, activation=activation, precision=precision)


def _switch_layer(name: str, module: Any, precision: Any) -> Experts:
    experts = list(module.values())
    return Experts(
        [expert.wi.weight for expert in experts],
        [expert.wo.weight for expert in experts],
        activation=_activation(name, lambda gate, up: experts[0].act(gate) * up),
        precision=precision,
    )


def _is_switch(module: Any) -> bool:
    return isinstance(module, torch.nn.ModuleDict) and hasattr(module, "expert_0")


class _WithoutGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(_context: Any, layer: Experts, x: Any, chosen: Any, weights: Any) -> Any:
        routing = chosen.contiguous(), weights.float().contiguous()
        return layer(x.float().contiguous(), *routing, threads=torch.get_num_threads()).to(x.dtype)

    @staticmethod
    def backward(_context: Any, *_gradients: Any) -> NoReturn:
        raise RuntimeError("flopcast's expert layers are for inference; load the model anew")


def _routing(module: Any, chosen: Any) -> Any:
    """Switch's choices are one-hot, and all zero past the capacity."""
    return torch.where(chosen.any(-1), chosen.argmax(-1), -1) if _is_switch(module) else chosen


def _build(name: str, module: Any, precision: str | None) -> Experts:
    return (_switch_layer if _is_switch(module) else _stacked_layer)(name, module, precision)


def _check(name: str, module: Any) -> None:
    """Refuses a module whose own forward does more than the engine would, as with a norm."""
    is_switch = _is_switch(module)
    matrices = module["expert_0"].wi.weight if is_switch else module.gate_up_proj
    experts, tokens = len(module if is_switch else matrices), 4
    random = torch.Generator().manual_seed(0)
    x = torch.randn(tokens, matrices.shape[-1], generator=random).to(matrices.dtype)
    top_k = 1 if is_switch else min(2, experts)
    chosen = torch.rand(tokens, experts, generator=random).topk(top_k).indices
    weights = (0.25 + torch.rand(tokens, top_k, generator=random)).to(matrices.dtype)
    if is_switch:
        chosen = torch.nn.functional.one_hot(chosen, experts)
    modes = [(each, each.training) for each in module.modules()]
    try:
        with torch.no_grad():
            layer = _build(name, module, None)
            own = type(module).forward(module.eval(), x, chosen, weights).float()
            ours = _WithoutGradient.apply(layer, x, _routing(module, chosen), weights).float()
    except (TypeError, RuntimeError) as error:
        raise _core.InputError(f"{name} is not called as the engine would be: {error}") from error
    finally:
        for each, is_training in modes:
            each.training = is_training
    tolerance = max(8 * torch.finfo(matrices.dtype).eps, 1e-3)
    if own.shape != ours.shape or not (ours - own).norm() <= tolerance * own.norm():
        raise _core.InputError(
            f"{name} computes more than a weighted sum of its experts, which is all that the "
            "engine does; run this model without swap_experts"
        )


class _Forward:
    """Stands in for a module's forward. The weights stay the module's own."""

    def __init__(self, name: str, module: Any, precision: str | None) -> None:
        self._name, self._module, self._precision = name, module, precision
        _check(name, module)
        self._bind()

    def _weights(self) -> list[tuple[int, int]]:
        """Where each lies, and how often it has been written in place."""
        weights = self._module.parameters()
        return [(each.data_ptr(), 0 if each.is_inference() else each._version) for each in weights]

    def _bind(self) -> None:
        self._layer = _build(self._name, self._module, self._precision)
        self._bound: list[tuple[int, int]] | None = self._weights()

    def unbind(self, *_loading: Any) -> None:
        self._bound = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy of the model binds its own weights."""
        return self.__dict__ | {"_layer": None, "_bound": None}

    def __call__(self, hidden_states: Any, chosen: Any, weights: Any) -> Any:
        if self._bound != self._weights():  # As after model.to(dtype), or an edit.
            self._bind()
        routing = _routing(self._module, chosen)
        return _WithoutGradient.apply(self._layer, hidden_states, routing, weights)


def swap_experts(model: Any, precision: str | None) -> None:
    forwards = [
        (module, _Forward(name, module, precision))
        for name, module in model.named_modules()
        if _is_switch(module) or hasattr(module, "_apply_gate") and hasattr(module, "has_gate")
    ]
    if not forwards:
        raise _core.InputError(
            f"{type(model).__name__} has no expert layers of a known form; "
            "use a model with experts, from transformers 5"
        )
    for module, forward in forwards:
        module.forward = forward
        # Tensors that were made in inference mode do not count their writes.
        module.register_load_state_dict_post_hook(forward.unbind)
