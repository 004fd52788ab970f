"""Ask an env what any step would have earned under any goal."""

from functools import cached_property
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.vec_envs import attribute_of
from sb3_goalgan.wrappers.rewards import SparseReward, read_sparse_reward


class Judge:
    """The goal functions of the first env of ``env``, for batches of goals.

    :param env: A goal env
    :param example_goal: Any valid goal
    """

    def __init__(self, env: VecEnv, example_goal: np.ndarray) -> None:
        self._env = env
        self._goal = example_goal
        self._no_infos = np.array([{}])

    @cached_property
    def sparse(self) -> SparseReward | None:
        return read_sparse_reward(
            lambda achieved, desired, _: self.rewards(achieved[None], desired[None]), self._goal, {}
        )

    @cached_property
    def ends_at_goal(self) -> bool | None:
        """What the env's ``compute_terminated`` says of a reached goal; None if it has none."""
        if not self._env.has_attr("compute_terminated"):
            return None
        return bool(self._call("compute_terminated", self._goal, self._goal, {}))

    @cached_property
    def _tolerance(self) -> Any:
        return attribute_of(self._env, "distance_threshold")

    def check_batched(self) -> None:
        remedy = (
            "Give the env a compute_reward(achieved_goal, desired_goal, info) that takes goals of shape (n, n_dims), "
            "needs nothing from `info`, and returns n rewards; np.linalg.norm(..., axis=-1) is the usual fix."
        )
        if not self._env.has_attr("compute_reward"):
            raise ValueError(f"HindsightReplayBuffer needs the env's `compute_reward`, and this env has none. {remedy}")
        # One goal more than there are axes, so that a result for each axis cannot pass for one for each goal.
        goals = np.tile(self._goal, (len(self._goal) + 1, 1))
        try:
            shape = self.rewards(goals, goals).shape
        except (ValueError, TypeError, LookupError, EOFError) as error:
            raise ValueError(f"The env's `compute_reward` failed on a batch of goals: {error!r}. {remedy}") from error
        if shape != (len(goals),):
            raise ValueError(
                f"The env's `compute_reward` is not batched: {len(goals)} goals gave shape {shape}. {remedy}"
            )

    def rewards(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        infos = np.broadcast_to(self._no_infos, len(achieved))
        return np.asarray(self._call("compute_reward", achieved, desired, infos), dtype=np.float32)

    def __call__(self, achieved: np.ndarray, desired: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the reward for each pair, and whether it is a success."""
        rewards = self.rewards(achieved, desired)
        if self.sparse is not None:
            return rewards, rewards == self.sparse.hit
        if self._tolerance is None:
            return rewards, np.zeros(len(rewards), dtype=bool)
        return rewards, np.linalg.norm((achieved - desired) / self._tolerance, axis=-1) <= 1

    def _call(self, method: str, *args: Any) -> Any:
        return self._env.env_method(method, *args, indices=[0])[0]
