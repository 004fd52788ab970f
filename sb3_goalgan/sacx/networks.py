"""Networks with one head for each intention, evaluated together."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch as th
from torch import nn

from sb3_goalgan.networks import Layers

LOG_STD_RANGE = (-3.0, 0.3)


class MultiHead(nn.Module):
    """A shared torso, with LayerNorm after its first layer, under ``n_heads`` linear heads."""

    def __init__(
        self, n_inputs: int, widths: Sequence[int], activation_fn: type[nn.Module], n_heads: int, n_outputs: int
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for fan_in, width in pairwise([n_inputs, *widths]):
            layers += [nn.Linear(fan_in, width), *([] if layers else [nn.LayerNorm(width)]), activation_fn()]
        self.torso = Layers(*layers)
        self.weight = nn.Parameter(0.003 * th.randn(n_heads, widths[-1], n_outputs))
        self.bias = nn.Parameter(th.zeros(n_heads, 1, n_outputs))

    def forward(self, inputs: th.Tensor, heads: th.Tensor) -> th.Tensor:
        """Map shape (m, ..., n_inputs) to (m, ..., n_outputs). ``heads`` has the head for each of the m."""
        hidden = self.torso(inputs.flatten(0, -2)).view(len(heads), -1, self.weight.shape[1])
        outputs = th.baddbmm(self.bias.index_select(0, heads), hidden, self.weight.index_select(0, heads))
        return outputs.view(*inputs.shape[:-1], -1)


class Gaussians:
    """Distributions of actions before they are squashed by tanh. The last axis is the action's."""

    def __init__(self, outputs: th.Tensor) -> None:
        self.mean, raw_log_std = outputs.chunk(2, dim=-1)
        lowest, highest = LOG_STD_RANGE
        self.log_std = lowest + (highest - lowest) * th.sigmoid(raw_log_std + 2)

    def sample(self) -> th.Tensor:
        return self.mean + self.log_std.exp() * th.randn_like(self.mean)

    def log_density(self, unsquashed: th.Tensor) -> th.Tensor:
        z = (unsquashed - self.mean) / self.log_std.exp()
        return -(0.5 * z.square() + self.log_std + 0.5 * math.log(2 * math.pi)).sum(-1)


def log_tanh_slope(unsquashed: th.Tensor) -> th.Tensor:
    """Return log(1 - tanh^2), summed over the action, in a form that stays finite when tanh saturates."""
    return 2 * (math.log(2) - unsquashed - nn.functional.softplus(-2 * unsquashed)).sum(-1)
