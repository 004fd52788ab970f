"""A features extractor for goal observations."""

import gymnasium as gym
import numpy as np
import torch as th
from numpy.typing import ArrayLike
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from sb3_goalgan.arguments import check_count
from sb3_goalgan.goals import GOAL_KEYS, GoalSpace
from sb3_goalgan.wrappers.goal_wrapper import goal_dims


class GoalFeatures(BaseFeaturesExtractor):
    """For ``features_extractor_class=`` of any ``MultiInputPolicy``.

    The features are the observation, both goals on one fixed scale, the direction from the achieved goal to the
    desired one, and their clipped difference on each axis.

    Without bounds, a curriculum callback supplies them when training first starts; with neither, goals keep
    their own units. The scale is saved with the weights.

    :param observation_space: A goal env's space
    :param low: Lower goal bounds
    :param high: Upper goal bounds
    :param tolerance: The success radius; within it, the direction shrinks to zero
    :param n_frequencies: Adds sines and cosines of both goals at this many scales, which helps among thin walls
    """

    centre: th.Tensor
    half_width: th.Tensor
    tolerance: th.Tensor
    has_scale: th.Tensor
    frequencies: th.Tensor

    def __init__(
        self,
        observation_space: gym.spaces.Dict,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        tolerance: ArrayLike | None = None,
        n_frequencies: int = 0,
    ) -> None:
        n_dims = goal_dims(observation_space)
        self._state_keys = [key for key in observation_space.spaces if key not in GOAL_KEYS[1:]]
        n_state = sum(gym.spaces.flatdim(observation_space[key]) for key in self._state_keys)
        n_frequencies = check_count("n_frequencies", n_frequencies, least=0)
        super().__init__(observation_space, n_state + n_dims * (4 + 4 * n_frequencies))
        self.register_buffer("centre", th.zeros(n_dims))
        self.register_buffer("half_width", th.full((n_dims,), 2.0))
        self.register_buffer("tolerance", th.ones(n_dims))
        self.register_buffer("has_scale", th.tensor(False))
        self.register_buffer("frequencies", np.pi / 2 * 2.0 ** th.arange(n_frequencies), persistent=False)
        if low is not None and high is not None and tolerance is not None:
            self.set_scale(GoalSpace.of(n_dims, low, high, tolerance))
        elif not (low is None and high is None and tolerance is None):
            raise ValueError("GoalFeatures got only some of `low`, `high` and `tolerance`. Give all three, or none.")

    def set_scale(self, space: GoalSpace) -> None:
        for name in ("centre", "half_width", "tolerance"):
            getattr(self, name).copy_(th.as_tensor(getattr(space, name)))
        self.has_scale.fill_(True)

    def scale(self, goals: th.Tensor) -> th.Tensor:
        """Map the goal box to [-2, 2]."""
        return (goals - self.centre) * (2 / self.half_width)

    def forward(self, observations: dict[str, th.Tensor]) -> th.Tensor:
        achieved, desired = observations["achieved_goal"], observations["desired_goal"]
        offset = (desired - achieved) / self.tolerance
        goals = th.cat([self.scale(achieved), self.scale(desired)], dim=1)
        parts = [observations[key].flatten(1) for key in self._state_keys]
        parts += [goals, offset / offset.norm(dim=1, keepdim=True).clamp(min=1)]
        # The direction alone would hide a small error on one axis behind a large one on another.
        parts += [(2 * offset).clamp(-3, 3)]
        if len(self.frequencies):
            phases = (goals[:, :, None] * self.frequencies).flatten(1)
            parts += [phases.sin(), phases.cos()]
        return th.cat(parts, dim=1)
