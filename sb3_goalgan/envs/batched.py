"""A task as an SB3 ``VecEnv``, without a Python env step for each row."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvObs, VecEnvStepReturn

from sb3_goalgan.arguments import check_count
from sb3_goalgan.envs.task import Task, TaskEnv, observation_at


class BatchedEnv(VecEnv):
    """Build it with :func:`~sb3_goalgan.envs.make_batched`.

    :param task: Steps all rows at once
    :param envs: The single env over each row, which answers ``get_attr`` and ``env_method``
    :param horizon: Steps before an episode is truncated
    :param action_repeat: Steps for each action
    """

    def __init__(self, task: Task, envs: list[TaskEnv], horizon: int, action_repeat: int) -> None:
        self.task = task
        self.envs = envs
        self.horizon = check_count("max_episode_steps", horizon)
        self.action_repeat = check_count("action_repeat", action_repeat)
        super().__init__(task.n_envs, task.observation_space, task.action_space)
        self._all = np.arange(self.num_envs)
        self._awake = self._all
        self._steps = np.zeros(self.num_envs, dtype=int)
        self._returns = np.zeros(self.num_envs)
        self._successes = np.zeros(self.num_envs, dtype=bool)
        self._actions = np.empty(0)
        self._started = time.time()

    def reset(self) -> VecEnvObs:
        for row, (seed, options) in enumerate(zip(self._seeds, self._options, strict=True)):
            if seed is not None:
                self.task.seed(row, seed)
            self._reset_row(row, options)
        self._reset_seeds()
        self._reset_options()
        self._awake = self._all
        return self.task.observe(self._all)

    def step_only(self, rows: np.ndarray) -> None:
        """Leave all other rows as they are until the next reset, so that they cost no physics."""
        self._awake = rows

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = np.reshape(actions, (self.num_envs, *self.task.action_space.shape))

    def step_wait(self) -> VecEnvStepReturn:
        rewards = np.zeros(self.num_envs, dtype=np.float32)
        terminated = np.zeros(self.num_envs, dtype=bool)
        rows = self._awake
        for _ in range(self.action_repeat):
            before = self._successes[rows]
            rewards[rows], terminated[rows], self._successes[rows] = self.task.step(self._actions[rows], rows)
            self._steps[rows] += 1
            arrived = self._successes[rows] & ~before
            rows = rows[~(terminated[rows] | arrived) & (self._steps[rows] < self.horizon)]
            if not len(rows):
                break
        self._returns += rewards
        dones = terminated | (self._steps >= self.horizon)
        obs = self.task.observe(self._all)
        infos: list[dict[str, Any]] = [{"is_success": success} for success in self._successes.tolist()]
        if len(finished := np.flatnonzero(dones)):
            for row in finished.tolist():
                infos[row] |= {
                    "terminal_observation": observation_at(obs, row),
                    "TimeLimit.truncated": not terminated[row],
                    "episode": {"r": self._returns[row], "l": self._steps[row], "t": time.time() - self._started},
                }
                self._reset_row(row, {})
            _overwrite(obs, finished, self.task.observe(finished))
        return obs, rewards, dones, infos

    def _reset_row(self, row: int, options: dict[str, Any]) -> None:
        self.task.reset(row, options)
        self._steps[row], self._returns[row], self._successes[row] = 0, 0.0, False

    def close(self) -> None:
        self.task.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return [env.render() for env in self.envs]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs[row], attr_name) for row in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for row in self._get_indices(indices):
            setattr(self.envs[row], attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        # The infos hold Monitor's episode records, which is what SB3 asks this to find out.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def _overwrite(batch: Any, rows: np.ndarray, values: Any) -> None:
    if isinstance(batch, dict):
        for key in batch:
            batch[key][rows] = values[key]
    else:
        batch[rows] = values
