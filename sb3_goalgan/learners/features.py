"""A features extractor for goal observations."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch as th
from numpy.typing import ArrayLike
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from sb3_goalgan import migrations
from sb3_goalgan.arguments import check_count
from sb3_goalgan.goals import ACHIEVED, DESIRED, GOAL_KEYS, GoalSpace
from sb3_goalgan.wrappers.spaces import goal_dims, require_goals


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
    periods: th.Tensor
    has_scale: th.Tensor
    frequencies: th.Tensor
    from_one_hot: th.Tensor | None

    def __init__(
        self,
        observation_space: gym.spaces.Dict,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        tolerance: ArrayLike | None = None,
        n_frequencies: int = 0,
    ) -> None:
        require_goals(observation_space)
        goals: Any = observation_space[DESIRED]
        n_frames = goals.shape[0] if len(goals.shape) == 2 else 1
        n_dims = n_frames * goal_dims(observation_space, n_frames)
        self._state_keys = [key for key in observation_space.spaces if key not in GOAL_KEYS]
        n_state = sum(gym.spaces.flatdim(observation_space[key]) for key in self._state_keys)
        n_frequencies = check_count("n_frequencies", n_frequencies, least=0)
        super().__init__(observation_space, n_state + n_dims * (4 + 4 * n_frequencies))
        self.register_buffer("centre", th.zeros(n_dims))
        self.register_buffer("half_width", th.full((n_dims,), 2.0))
        self.register_buffer("tolerance", th.ones(n_dims))
        self.register_buffer("periods", th.zeros(n_dims))
        self._register_load_state_dict_pre_hook(migrations.upgrade_goal_features)
        self.register_buffer("has_scale", th.tensor(False))
        self.register_buffer("frequencies", np.pi / 2 * 2.0 ** th.arange(n_frequencies), persistent=False)
        # SB3 hands over a MultiDiscrete one-hot, and this matrix undoes that.
        counts: Any = goals.nvec.ravel() if isinstance(goals, gym.spaces.MultiDiscrete) else []
        values = [th.arange(float(count))[:, None] for count in counts]
        self.register_buffer("from_one_hot", th.block_diag(*values) if values else None, persistent=False)
        if low is not None and high is not None and tolerance is not None:
            self.set_scale(GoalSpace.of(n_dims, low, high, tolerance))
        elif not (low is None and high is None and tolerance is None):
            raise ValueError("GoalFeatures got only some of `low`, `high` and `tolerance`. Give all three, or none.")

    def set_scale(self, space: GoalSpace) -> None:
        periods = np.array([dict(space.angles).get(axis, 0) for axis in range(space.n_dims)])
        scales = {name: getattr(space, name) for name in ("centre", "half_width", "tolerance")}
        for name, values in (scales | {"periods": periods}).items():
            # A stack of frames repeats the goal.
            getattr(self, name).copy_(th.as_tensor(np.resize(values, len(self.centre))))
        self.has_scale.fill_(True)

    def scale(self, goals: th.Tensor) -> th.Tensor:
        """Map the goal box to [-2, 2]."""
        return (goals - self.centre) * (2 / self.half_width)

    def goal(self, observations: dict[str, th.Tensor], key: str) -> th.Tensor:
        goal = observations[key].flatten(1)
        return goal if self.from_one_hot is None else goal @ self.from_one_hot

    def goal_inputs(self, observations: dict[str, th.Tensor]) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
        """Return both goals scaled, the direction from one to the other, and the clipped error on each axis."""
        # Goals may come in double precision, which they keep until they are small numbers.
        achieved, desired = self.goal(observations, ACHIEVED), self.goal(observations, DESIRED)
        way = (desired - achieved).float()
        if self.periods.any():
            way = way - self.periods * (way / self.periods).nan_to_num(0, 0, 0).round()
        offset = way / self.tolerance
        goals = th.cat([self.scale(achieved), self.scale(desired)], dim=1).float()
        # The direction alone would hide a small error on one axis behind a large one on another.
        return (
            goals,
            offset / th.linalg.vector_norm(offset, dim=1, keepdim=True).clamp(min=1),
            (2 * offset).clamp(-3, 3),
        )

    def waves(self, goals: th.Tensor) -> list[th.Tensor]:
        if not len(self.frequencies):
            return []
        phases = (goals[:, :, None] * self.frequencies).flatten(1)
        return [phases.sin(), phases.cos()]

    def forward(self, observations: dict[str, th.Tensor]) -> th.Tensor:
        goals, direction, errors = self.goal_inputs(observations)
        state = [observations[key].flatten(1) for key in self._state_keys]
        return th.cat([*state, goals, direction, errors, *self.waves(goals)], dim=1)
