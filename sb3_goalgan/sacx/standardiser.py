"""Put observations of any scale on one that the networks learn well from."""

import torch as th
from torch import nn

_CLIP = 5.0
#: Until a task has had about this many discoveries, they may lie close together by chance.
_PRIOR_DISCOVERIES = 3
#: In an input's own scale: no spread counts as less, which limits its emphasis to about 5.
_LEAST_SPREAD = 0.15


class Standardiser(nn.Module):
    """Centres and scales each input by running statistics, then magnifies those that the rewards depend on.

    From a handful of discoveries, a network that sees all inputs alike learns where the block lay in those episodes,
    and not that the gripper was at it. The inputs that matter are those on which a task's discoveries lie much closer
    together than states do in general.

    Row 0 of the statistics is over all states, and row 1 + k over the discoveries of task k.
    """

    counts: th.Tensor
    means: th.Tensor
    spreads: th.Tensor
    variance: th.Tensor
    gain: th.Tensor

    def __init__(self, n_inputs: int, n_tasks: int) -> None:
        super().__init__()
        self.register_buffer("counts", th.zeros(1 + n_tasks, 1, dtype=th.int64))
        self.register_buffer("means", th.zeros(1 + n_tasks, n_inputs))
        self.register_buffer("spreads", th.zeros(1 + n_tasks, n_inputs))
        self.register_buffer("variance", th.zeros(n_inputs))
        self.register_buffer("gain", th.ones(n_inputs))

    def update(self, inputs: th.Tensor, discovered: th.Tensor) -> None:
        """Take in states of shape (n, n_inputs), and which are discoveries, shape (n, n_tasks)."""
        members = th.cat([th.ones_like(discovered[:, :1]), discovered], dim=1).T[:, :, None]
        n_new = members.sum(1)
        self.counts += n_new
        weights = members / self.counts.clamp(min=1)[:, None]
        self.means += (weights * (inputs - self.means[:, None])).sum(1)
        deviations = (inputs - self.means[:, None]).abs()
        self.spreads += (weights * (deviations - self.spreads[:, None])).sum(1)
        self.variance += (weights[0] * (deviations[0].square() - self.variance)).sum(0)
        self.gain = self._gain()

    def forward(self, inputs: th.Tensor) -> th.Tensor:
        return ((inputs - self.means[0]) * self.gain).clamp(-_CLIP, _CLIP)

    def _gain(self) -> th.Tensor:
        overall, counts = self.spreads[0], self.counts[1:]
        # The size of a deviation when there is one. By its standard deviation, a rare contact would be magnified.
        scale = self.variance / overall.clamp(min=1e-20)
        # The floor keeps rounding error in a constant input from being magnified.
        scale += 1e-4 * self.means[0].abs() + 1e-8
        tightest = th.lerp(overall, self.spreads[1:], counts / (counts + _PRIOR_DISCOVERIES)).amin(0).minimum(overall)
        emphasis = (overall + _LEAST_SPREAD * scale) / (tightest + _LEAST_SPREAD * scale)
        # Emphasis is relative: were the state to grow as a whole, it would drown the action in the critic's input.
        sizes = self.variance.sqrt() / scale
        return emphasis / scale * (sizes.norm() + 1e-8) / ((emphasis * sizes).norm() + 1e-8)
