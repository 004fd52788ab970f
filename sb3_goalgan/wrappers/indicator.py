"""The reward of envs whose goal is a ball: the indicator of thesis eq. 4.1."""

from typing import Any

import numpy as np

from sb3_goalgan.goals import EnvFacts, GoalSpace


class IndicatorGoals:
    """Gymnasium's goal-env functions for a reward of 1, and the end of the episode, within the tolerance.

    ``distance_weight`` adds the negative distance that chapter 5 of the thesis proposes.
    """

    goal_space: GoalSpace
    distance_weight: float

    @property
    def distance_threshold(self) -> np.ndarray:
        """The success radius along each axis, under the name that gymnasium-robotics gives it."""
        return self.goal_space.tolerance

    def compute_success(self, achieved_goal: np.ndarray, desired_goal: np.ndarray) -> np.ndarray:
        return self.goal_space.distance(achieved_goal, desired_goal) <= 1

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: Any = None) -> np.ndarray:
        reward = self.compute_success(achieved_goal, desired_goal).astype(np.float32)
        if self.distance_weight:
            reward -= np.float32(self.distance_weight * np.linalg.norm(achieved_goal - desired_goal, axis=-1))
        return reward

    def compute_terminated(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: Any = None) -> np.ndarray:
        return self.compute_success(achieved_goal, desired_goal)

    def _facts(self, starts: np.ndarray, task_goals: np.ndarray, walls: np.ndarray) -> EnvFacts:
        closed = np.zeros(self.goal_space.n_dims, dtype=bool)
        reward_range = None if self.distance_weight else (0.0, 1.0)
        return EnvFacts(self.goal_space, closed, starts, task_goals, reward_range, ends_at_goal=True, walls=walls)
