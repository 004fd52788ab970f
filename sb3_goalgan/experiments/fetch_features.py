"""Goal features for gymnasium-robotics' Fetch envs that have a block. Models of 0.1.0's fetch-push-sac load them."""

from typing import Any

import gymnasium as gym
import torch as th

from sb3_goalgan.hindsight import GoalFeatures

_TABLE_CENTRE = [1.34, 0.75, 0.42]
#: The parts of the observation in order, each with its typical value and spread.
_PARTS = [
    (_TABLE_CENTRE, 0.1),  # gripper
    (_TABLE_CENTRE, 0.1),  # block
    ([0.0] * 3, 0.04),  # block from gripper
    ([0.0] * 2, 0.02),  # fingers
    ([0.0] * 3, 1.0),  # block's rotation
    ([0.0] * 3, 0.02),  # its velocity
    ([0.0] * 3, 0.1),  # its angular velocity
    ([0.0] * 5, 0.02),  # velocities of gripper and fingers
]


class FetchFeatures(GoalFeatures):
    """:class:`GoalFeatures` with the observation standardised: in metres, what matters in it is tiny."""

    typical: th.Tensor
    spread: th.Tensor

    def __init__(self, observation_space: gym.spaces.Dict, **kwargs: Any) -> None:
        super().__init__(observation_space, **kwargs)
        typical, spread = th.tensor([(value, spread) for values, spread in _PARTS for value in values]).T
        self.register_buffer("typical", typical, persistent=False)
        self.register_buffer("spread", spread, persistent=False)

    def forward(self, observations: dict[str, th.Tensor]) -> th.Tensor:
        state = ((observations["observation"] - self.typical) / self.spread).clamp(-5, 5)
        return super().forward({**observations, "observation": state})
