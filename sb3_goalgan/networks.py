"""Cheap small networks. At these sizes torch's Python costs as much as the arithmetic, so these classes skip it."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import torch as th
from torch import nn


@cache
def _identity(shape: tuple[int, ...], device: th.device) -> tuple[th.Tensor, th.Tensor]:
    """LayerNorm's CPU kernel is vectorised only if it is given a weight and a bias."""
    with th.inference_mode(False):
        return th.ones(shape, device=device), th.zeros(shape, device=device)


class Layers(nn.Sequential):
    """A ``Sequential`` that does not call the usual layers as modules."""

    def forward(self, inputs: th.Tensor, frozen: bool = False) -> th.Tensor:  # type: ignore[override]
        """``frozen`` spares the gradients of the weights."""
        layer: Any
        for layer in self._modules.values():
            kind, weights = type(layer), layer._parameters.values()
            if frozen:
                weights = [None if part is None else part.detach() for part in weights]
            if kind is nn.Linear:
                inputs = nn.functional.linear(inputs, *weights)
            elif kind is nn.LayerNorm:
                weights = weights if layer.elementwise_affine else _identity(layer.normalized_shape, inputs.device)
                inputs = th.layer_norm(inputs, layer.normalized_shape, *weights)
            else:
                inputs = inputs.relu_() if kind is nn.ReLU else layer(inputs)
        return inputs


class QuickAdam(th.optim.Adam):
    """Fused Adam, with the same numbers and the same saved state, that gathers its tensors only once."""

    def __init__(self, params: Iterable[Any], lr: float = 1e-3, **kwargs: Any) -> None:
        super().__init__(params, lr, **{**kwargs, "fused": True})
        self._moments: list[list[th.Tensor]] = []

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            for weights in group["params"]:
                weights.grad = None

    def step(self, closure: Any = None) -> Any:
        group: dict[str, Any] = self.param_groups[0]
        weights, gradients = group["params"], [part.grad for part in group["params"]]
        is_plain = closure is None and len(self.param_groups) == 1 and not (group["amsgrad"] or group["maximize"])
        if not is_plain or any(gradient is None for gradient in gradients):
            return super().step(closure)
        if not self._moments:
            super().step()  # It makes the state.
            self._moments = [[self.state[part][name] for part in weights] for name in ("exp_avg", "exp_avg_sq", "step")]
            return None
        means, squares, steps = self._moments
        settings = {name: group[name] for name in ("lr", "weight_decay", "eps", "amsgrad", "maximize")}
        with th.no_grad():
            th._foreach_add_(steps, 1)
            first, second = group["betas"]
            th._fused_adam_(weights, gradients, means, squares, [], steps, beta1=first, beta2=second, **settings)
        return None

    step.hooked = True  # type: ignore[attr-defined]  # Or torch would wrap it for its profiler.

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # `load_state_dict` comes through here too.
        self._moments = []
